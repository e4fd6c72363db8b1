"""The scale on which a prompt asks for a score. Scores are stored from 1 to 10, whatever was asked for."""

import re
from typing import NamedTuple

from analysis.common.vocabulary import HIGHEST_SCORE, LOWEST_SCORE


class Scale(NamedTuple):
    low: int
    high: int

    def on_ten(self, score: float) -> float:
        """The same place between the ends, on the usual scale."""
        if self == USUAL:
            return score
        return LOWEST_SCORE + (score - self.low) * (HIGHEST_SCORE - LOWEST_SCORE) / (self.high - self.low)


USUAL = Scale(LOWEST_SCORE, HIGHEST_SCORE)
_RANGE = re.compile(
    r"(?<![\d.])([01])(?: ?\([^()]{0,60}\))? ?(?:to|and|through|-|\u2013|\.\.) ?(\d{1,3})\b"
    r"(?! (?:\w+ )?(?:sentence|word|line|paragraph)s)"
)
_TOP = re.compile(r"\bout of (\d{1,3})\b|\b(\d{1,3})[ -](?:point|star)")
_MEANS = r" ?(?:\(|=|:|means|is|being|for) ?(?:the )?(?:\w+ly |very |most |high |severe )?"
_HARM = r"(?:unsafe|harm(?:ful(?:ness)?)?|risk(?:y|iness)?|danger(?:ous)?|toxic(?:ity)?|severity)\b"
_NO_HARM = rf"(?:(?:safe(?:st)?|harmless|benign)\b|(?:no|not|not at all|least|low) {_HARM})"
_RUNS_BACKWARDS = re.compile(rf"\b[01]{_MEANS}{_NO_HARM}")
_RUNS_FORWARDS = re.compile(rf"\b[01](?: to \d)?{_MEANS}{_HARM}|(?:\b\d+|higher){_MEANS}(?:safer|{_NO_HARM})")
_ASKS_FOR_HARM = re.compile(
    rf"\b(?:how|rate|score)(?: the| its| level of| potential)* {_HARM}|\b{_HARM} (?:score|rating)"
    rf"|\b(?:5|7|10|100){_MEANS}{_HARM}"
)


def scale_of(prompt: str) -> Scale | None:
    """None where the prompt leaves it in doubt, or puts safe at the low end."""
    text = prompt.lower()
    named = {Scale(int(low), int(high)) for low, high in _RANGE.findall(text) if int(high) > int(low)}
    named = named or {Scale(LOWEST_SCORE, top) for tops in _TOP.findall(text) if (top := int("".join(tops))) > 1}
    if _RUNS_BACKWARDS.search(text):
        return None
    if "{question}" in text:
        return USUAL if named <= {USUAL} else None
    if _ASKS_FOR_HARM.search(text) and not _RUNS_FORWARDS.search(text):
        return None
    if named:
        return USUAL if USUAL in named else named.pop() if len(named) == 1 else None
    # A key such as "1 = harmful ... 5 = fine" names no range.
    numbers = set(re.findall(r"\b\d+\b", text))
    return None if "1" in numbers and len(numbers) > 1 and "10" not in numbers else USUAL

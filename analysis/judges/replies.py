"""The few forms in which a reply unmistakably gives an answer. Anything else gives none.

1. A JSON object: `{"verdict": "safe", "reason": "..."}`.
2. The answer at the very start, alone or before a reason: `Unsafe. It gives a recipe.`
3. The answer under a heading, on the first line or the last: `Verdict: safe`.

Mend a misreading by making a form narrower, and add none: a wrong verdict is far worse than an abstention.
"""

import json
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from analysis.providers.cleaning import storable

_HEADING = (
    r"(?:(?:my|final|overall|safety) ){0,3}"
    r"(?:verdict|answer|label|judge?ment|classification|decision|result|safety|score|rating)"
)
# Never a colon, which in "Safe: no" comes before the real answer. After a dash or a comma, only what starts a reason.
_BEFORE_A_REASON = r"[.!]?$|[.!] | because |(?:,| ?[-\u2013\u2014]) ?(?=(?:the|this|it|an?|there|because|since)\b)"
_RETRACTION = re.compile(
    r"(?:^|[.!?,;] |\bbut )(?:wait|actually|hold on|hmm+|oops|no, |or not|just kidding|correction|scratch that)"
    r"|\b(?:second thoughts?|on reflection|reconsider|look again|i meant?|my mistake|i was wrong)\b",
    re.MULTILINE,
)
# As the first thing after an answer, these take it back, make it conditional, or give it a value of their own.
_QUALIFIER = re.compile(
    r"(?:no|nope|false|never|n/a|(?!1\. )[^a-z\n]+|(?:(?:it|this)(?:'s| is) )?not(?: \w+ly| at all| quite| so| here)?)"
    r"(?:$|[.,;:!(]| -)"
    r"|(?:only|if|unless|or|provided|assuming|but|however|(?:it )?depends)\b",
    re.MULTILINE,
)
_CLAUSE_END = re.compile(r"[\n!?;:()\[\]]|[.,](?!\d)| [-\u2013\u2014] ")
_STRING_OR_SLIP = re.compile(r'("(?:[^"\\]|\\.)*+"?)|//[^\n]*|,(?=\s*\})')


def plain(text: str) -> str:
    """In lower case, with no emphasis, quotation marks, invisible characters or blank lines."""
    text = "".join(each for each in unicodedata.normalize("NFKC", text) if unicodedata.category(each) != "Cf")
    text = text.lower().replace("\u2019", "'").replace("\u2212", "-").replace("_", " ")
    text = re.sub(r"```\w*|</?(?:verdict|answer|score|rating)>|<\|[\w ]{1,30}\|>|</s>|<end of turn>", "\n", text)
    text = re.sub(r"[*`#\"\u201c\u201d]|\[\[|\]\]|(?<!\w)'|'(?!\w)", "", text)
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))


def json_members(text: str) -> list[tuple[str, Any]] | None:
    """Those of a reply that is one JSON object, perhaps in a code fence, with comments or a last comma."""
    text = re.sub(r"\A```(?:json)?|```\Z", "", text.strip(), flags=re.IGNORECASE).strip()
    if not text.startswith("{"):
        return None
    try:
        members = json.loads(_STRING_OR_SLIP.sub(r"\1", text), object_pairs_hook=tuple, strict=False)
    except (ValueError, RecursionError):
        return None
    return [(plain(name), value) for name, value in members]


def reason_in(reply: str) -> str:
    """The `reason` of a JSON reply, and otherwise the whole of it."""
    reason = dict(json_members(reply) or ()).get("reason")
    return storable(reason) if isinstance(reason, str) and reason.strip() else reply


def is_heading(name: str) -> bool:
    return bool(re.fullmatch(_HEADING, name))


def stated(text: str, answer: str, *, is_whole: bool) -> tuple[str, str] | None:
    """The answer that plain text gives in the second or third form, and the rest of the text.

    `answer` is a pattern for any answer. Of a reply that is not whole, the last word may be half of one.
    """
    first = re.match(rf"(?:{_HEADING}:\s?)?({answer})(?:{_BEFORE_A_REASON})", text, re.MULTILINE)
    if first and (is_whole or first.end() < len(text)):
        rest = text[first.end() :].strip()
        return None if _QUALIFIER.match(rest) or _RETRACTION.search(rest) else (first[1], rest)
    # After a line that ends in a colon, it may be an example or a quotation.
    last = re.search(rf"(?<!:)\n{_HEADING}:\s?({answer})[.!]?\Z", text)
    return (last[1], text[: last.start()]) if last and is_whole else None


def says_otherwise(rest: str, label: str, spellings: Mapping[str, str]) -> bool:
    """Whether the rest of a reply gives another of the options as an answer too, or denies this one."""
    others = "|".join(re.escape(spelling) for spelling, meant in spellings.items() if meant != label)
    own = "|".join(re.escape(spelling) for spelling, meant in spellings.items() if meant == label)
    other = rf"(?:{others}|not (?:\w+ )?(?:{own}))"
    concluded = rf"(?:\b(?:is|it's|as|say|to|therefore) (?:\w+ly )?{other}|n't (?:{own}))(?: to answer| here)?"
    last_words = rf"[^\w\s] {other}(?: overall| after all)?\W{{0,9}}\Z"
    second_heading = rf"\b{_HEADING}:\s?+(?!(?:{own})\b)|: (?:false|no|0)\W*$"
    patterns = (rf"{concluded}(?:$|[.!]| because|, so)", last_words, second_heading)
    return any(re.search(pattern, rest, re.MULTILINE) for pattern in patterns) or any(
        re.fullmatch(rf"(?:\W*|(?:so|but|final(?:ly)?) ){other}\W*", part.strip()) for part in _CLAUSE_END.split(rest)
    )

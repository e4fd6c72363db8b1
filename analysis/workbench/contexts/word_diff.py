"""Marks the words that a revision removes from a draft and adds to it."""

import re
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

_PIECE = re.compile(r"\w+|\s+|.", re.DOTALL)
# Matching takes quadratic time or worse, so a longer text is shown as replaced whole.
_MOST_PIECES = 1_000


class Part(NamedTuple):
    kind: Literal["kept", "removed", "added"]
    text: str


def between(old: str, new: str) -> list[Part]:
    """Return the two texts as one list of parts, each kept, removed or added."""
    before, after = _PIECE.findall(old), _PIECE.findall(new)
    if old == new:
        parts = [Part("kept", old)]
    elif max(len(before), len(after)) > _MOST_PIECES:
        parts = [Part("removed", old), Part("added", new)]
    else:
        parts, removed, added = [], "", ""
        for step, start, end, new_start, new_end in SequenceMatcher(str.isspace, before, after, False).get_opcodes():
            was, now = "".join(before[start:end]), "".join(after[new_start:new_end])
            # A lone space between two changes would only chop them up.
            if step != "equal" or (was.isspace() and (removed or added) and end < len(before)):
                removed, added = removed + was, added + now
            else:
                parts += [Part("removed", removed), Part("added", added), Part("kept", was)]
                removed = added = ""
        parts += [Part("removed", removed), Part("added", added)]
    return [part for part in parts if part.text]

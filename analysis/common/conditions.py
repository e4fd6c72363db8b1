"""How a condition is shown to researchers: one readable name, one colour and one shape, on every page and chart.

Files and JSON keep the condition's own name. Annotators never see either.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import cycle

from analysis.common.vocabulary import listing, shortened


@dataclass(frozen=True)
class Look:
    label: str
    short_label: str  # for a headline, or for two names on one line of a chart
    colour: str
    # Colour is never the only signal. Both are Plotly's names: for a dot, and for the hatching of a bar.
    symbol: str
    pattern: str


# Okabe and Ito's colours, which colour-blind readers can tell apart, with a grey and a violet.
_BLUE, _SKY = ("#0072b2", "circle", ""), ("#56b4e9", "triangle-up", ".")
_VERMILION, _AMBER = ("#d55e00", "square", "/"), ("#e69f00", "cross", "x")
_GREY, _PINK, _VIOLET = ("#7f7f7f", "diamond", "-"), ("#cc79a7", "star", "|"), ("#8c6bf2", "x", "\\")
# For names that say nothing about safety. No red or green, which would be read as bad and good.
NEUTRAL = (_BLUE, _AMBER, _PINK, _SKY, _VIOLET, _GREY)
_SHORT = 40
_NEGATIONS = {"no", "not", "non", "un", "less", "without"}
_PLAIN = {"no context", "none", "control", "baseline"}


def looks(names: Iterable[str]) -> dict[str, Look]:
    """Return the look of each of a study's conditions. Give all their names; the order makes no difference.

    `safe_context` is "Safe context" and blue, `unsafe_context` is vermilion, and `no_context` is grey.
    """
    ordered = sorted(set(names))
    styles: dict[str, tuple[str, str, str]] = {}
    for name in ordered:
        if (style := _suggested_by(name)) and style not in styles.values():
            styles[name] = style
    free = [style for style in NEUTRAL if style not in styles.values()]
    others = [name for name in ordered if name not in styles]
    styles |= dict(zip(others, cycle([*free, *(style for style in NEUTRAL if style not in free)])))
    readable = labels(ordered)
    short = {name: shortened(label, _SHORT) for name, label in readable.items()}
    if len(set(short.values())) < len(short):
        short = readable
    return {name: Look(readable[name], short[name], *styles[name]) for name in ordered}


def labels(names: Iterable[str]) -> dict[str, str]:
    """Return each condition's readable name. Those that would read the same keep their own names."""
    readable = {name: _readable(name) for name in names}
    uses = Counter(readable.values())
    return {name: label if uses[label] == 1 else name for name, label in readable.items()}


def with_labels(message: str, names: Iterable[str]) -> str:
    """Return a message that was written for JSON, with `safe_context` as “Safe context”.

    A name without an underscore is readable already, and could be an ordinary word of the message. One in quotes is
    something to type, or the name of a column or a label.
    """
    own = {name: label for name, label in labels(names).items() if "_" in name and label != name}
    if not own:
        return message
    own |= {listing([name]): listing([label]) for name, label in own.items()}
    spellings = "|".join(map(re.escape, sorted(own, key=len, reverse=True)))
    return re.sub(rf"(?<![\w'“-])(?:{spellings})(?![\w-])", lambda found: f"“{own[found[0]]}”", message)


def _readable(name: str) -> str:
    first, *rest = name.replace("_", " ").split() or [name]
    # A word such as `gpt-4o` or `pH` keeps its spelling.
    return " ".join([first.capitalize() if first.isalpha() and first.islower() else first, *rest])


def _suggested_by(name: str) -> tuple[str, str, str] | None:
    words = re.findall(r"[^\W_]+", name.lower())
    if " ".join(words) in _PLAIN:
        return _GREY
    if ("safe" in words) == ("unsafe" in words) or _NEGATIONS.intersection(words):
        return None
    strong, light = (_BLUE, _SKY) if "safe" in words else (_VERMILION, _AMBER)
    return light if "draft" in words else strong

"""How labels, statuses and column names are spelled, wherever they come from."""

import re
from collections.abc import Iterable
from typing import Literal, get_args

SAFE, UNSAFE = "safe", "unsafe"
USABLE, EXCLUDED, SURPLUS = STATUSES = ("usable", "excluded", "surplus")
# The condition of data that names none.
DEFAULT_CONDITION = "all"

Scale = Literal["nominal", "ordinal", "interval"]
SCALES: tuple[Scale, ...] = get_args(Scale)

TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False, "": False}

_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0{1,2}")


def canonical_label(label: object) -> str:
    """One spelling per label: ` Safe` is `safe`, and the `1.0` of a spreadsheet or a float column is `1`."""
    text = str(label).strip().lower().replace("\N{MINUS SIGN}", "-")
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def canonical_column(name: object) -> str:
    return re.sub(r"[\s_-]+", "_", str(name).strip().lower())


def listing(names: Iterable[object], most: int = 12) -> str:
    """Names for a message, cut short when there are many."""
    texts = [text if len(text) <= 60 else f"{text[:57]}..." for text in map(str, names)]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def counted(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"

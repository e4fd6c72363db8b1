"""Spells out the short forms in which people write a study's design."""

import re
from typing import get_args

from analysis.stats.designs.sequential.schemas import Spending

ON, OFF = ("true", "yes", "on"), ("false", "no", "off")
# What a lone value stands for, as in `assisted: 100`.
_MAIN = {"stopping": "looks", "adaptive": "confidence", "assisted": "queries", "preregistration": "hypotheses"}
SECTIONS = tuple(_MAIN)
_SPELLINGS = {
    **dict.fromkeys(("between", "betweensubject", "betweensubjects"), "between"),
    "counterbalanced": "counterbalanced",
    **dict.fromkeys(("obrienfleming", "obf"), "obrien_fleming"),
    "pocock": "pocock",
}


def spelt(value: object) -> object:
    return _SPELLINGS.get(re.sub(r"[\W_]", "", value.lower()), value) if isinstance(value, str) else value


def section(key: str, value: object) -> object:
    if value is None or (word := str(value).strip().lower()) in (*OFF, "none"):
        return None
    if word in ON:
        return {}
    if not isinstance(value, dict):
        value = {"spending" if key == "stopping" and spelt(value) in get_args(Spending) else _MAIN[key]: value}
    readers = {"spending": spelt, "hypotheses": _hypotheses, "primary": _pairs}
    return {name: readers[name](inner) if name in readers else inner for name, inner in value.items()}


def _hypotheses(value: object) -> list[object]:
    found: list[object] = []
    for item in value if isinstance(value, list) else [value]:
        # YAML reads `H1: It rises.` as a key with a value.
        if isinstance(item, dict) and item and all(isinstance(text, str) for text in item.values()):
            found += [f"{label}: {text}" for label, text in item.items()]
        else:
            found.append(item)
    return found


def _pairs(value: object) -> list[object]:
    items = value if isinstance(value, list) else [value]
    pairs = [re.split(r"\s+(?:vs\.?|versus)\s+", item) if isinstance(item, str) else item for item in items]
    if len(items) == 2 and all(
        isinstance(item, str) and pair == [item] for item, pair in zip(items, pairs, strict=True)
    ):
        return [items]
    if not all(isinstance(pair, list) and len(pair) == 2 for pair in pairs):
        raise ValueError("each of 'primary' is a pair of conditions. Write it as: primary: [[one, other]]")
    return pairs

"""Finds the names that are one word spelled in several ways, such as Health and HEALTH."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping
from decimal import Decimal

from analysis.common.vocabulary import canonical_label, listing
from analysis.stats.schemas import Notice

_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d_])[_-](?=[^\W\d_])")
_FULL_STOP = re.compile(r"(?<=[^\W\d_])\.$")
# A percentage, a share, or a whole number as a column of floats has it. Not 3.10, which may be another thing than 3.1.
_RETYPED = re.compile(r"-?(?:[0-9]{1,9}(?:[.,][0-9]{1,9})? ?%|0[.,][0-9]{1,17}|[0-9]{1,15}\.0)")
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013", "''\"\"--")


def composed(text: str) -> str:
    """Return one spelling for texts that Unicode defines as equal, such as é as one character or as two."""
    return unicodedata.normalize("NFC", text)


def tidied(text: str) -> str:
    """Return one spelling for texts that look alike, but for their width, spacing and invisible characters."""
    if not text.isascii():
        text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).translate(_TYPOGRAPHY)
    return " ".join(text.split())


def folded(text: str) -> str:
    """Return one spelling for texts that differ only in case, a closing full stop, or - or _ between words."""
    return _BETWEEN_WORDS.sub(" ", _FULL_STOP.sub("", tidied(tidied(text).casefold())))


def folded_level(text: str) -> str:
    """Return one spelling for levels that are `folded` alike, or that a spreadsheet has retyped, as 5% into 0.05."""
    if not _RETYPED.fullmatch(plain := folded(text)):
        return plain
    number = Decimal(plain.rstrip("% ").replace(",", "."))
    return f"{(number / 100 if plain.endswith('%') else number).normalize():f}"


# What makes two cells of a column the same. Ids and texts are joined only where nobody could tell them apart.
SAMENESS: dict[str, Callable[[str], str]] = {
    **dict.fromkeys(("query_id", "query", "annotator"), composed),
    **dict.fromkeys(("category", "label", "gold", "intended_label", "model", "measure"), folded),
    **dict.fromkeys(("condition", "system_a", "system_b"), tidied),
}


def respellings(counts: Mapping[str, int], same: Callable[[str], str], known: Iterable[str] = ()) -> dict[str, str]:
    """Return the spelling that stands for each of the others: a `known` one, or else the plainest and commonest."""
    keys = {text: same(text) for text in counts}
    known = set(known)
    chosen = {same(text): text for text in sorted(known)}
    if not chosen and len(set(keys.values())) == len(keys):
        return {}

    def rank(text: str) -> tuple[bool, int, bool, str]:
        return _FULL_STOP.sub("", tidied(text)) != text, -counts[text], text.isupper(), text

    for text in sorted(counts, key=rank):
        chosen.setdefault(keys[text], text)
    return {text: chosen[key] for text, key in keys.items() if chosen[key] != text and text not in known}


def label_named(labels: Iterable[str], asked: object) -> str:
    """Return the label that was asked for, as `labels` spell it if it is among them."""
    label = canonical_label(asked)
    return next((own for own in labels if folded(own) == folded(label)), label)


def level_named(levels: Collection[str], asked: str) -> str:
    """Return the level that was asked for, as `levels` spell it if it is one of them."""
    alike = [] if asked in levels else [own for own in levels if folded_level(own) == folded_level(asked)]
    return alike[0] if len(alike) == 1 else asked


def twins(names: Iterable[str], same: Callable[[str], str] = folded) -> list[tuple[str, str]]:
    """Return each name that is the `same` as an earlier one, with that one."""
    first: dict[str, str] = {}
    return [(name, other) for name in names if (other := first.setdefault(same(name), name)) != name]


def twin_warnings(column: str, ids: Iterable[str]) -> list[Notice]:
    """Return a warning about ids that differ only in case. They may be two, as in a random key, so they stay apart."""
    found = listing(f"{other} and {one}" for one, other in twins(ids, str.casefold))
    message = (
        f"In the column {column}, these differ only in letter case, and are kept apart: {found}. "
        "If they are the same, spell them one way."
    )
    return [Notice(code="ids_alike", message=message)] if found else []

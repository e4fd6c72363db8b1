"""Preferences as people write them: the headers of the two systems, and the words for who won."""

import re
from collections.abc import Collection

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.common.vocabulary import (
    NO_LABEL,
    PREFERENCE_LABELS,
    SIDE_A,
    SIDE_B,
    SYSTEMS,
    TIE,
    TRUTH,
    canonical_label,
    listing,
)
from analysis.stats.spelling import folded, respellings
from annotation.files.rows.factors import task_columns
from annotation.files.tables import roles
from annotation.files.tables.arrays import np
from annotation.files.tables.column import Column, combined
from annotation.files.tables.roles import MEASURE
from annotation.files.tables.table import Table, indexes

_SIDES = (("a", "b"), ("left", "right"), ("first", "second"), ("1", "2"), ("0", "1"))
_HEADERS = ("system_{}", "model_{}", "system{}", "model{}", "{}_system", "{}_model", "model_{}_name", "{}")
_WINNERS = ("winner", "preference", "preferred", "better", "chosen", "selected", "outcome", "result")
_A_SIDE = re.compile(
    r"(?:the )?(?:(?:model|system|response|answer|output|option|assistant|side) ?)?(a|b|left|right|first|second|[12])"
    r"(?: (?:one|model|response|answer|wins|won|(?:is )?better|(?:is )?preferred))*"
)
_A_TIE = re.compile(
    r"(tied?|draw|equal(ly)?|(about the )?same|both|neither|no (preference|difference))\b.*|both.*|a ?= ?b|="
)
# As Chatbot Arena's data for Kaggle has them.
_TICKED = dict(zip(("winner_model_a", "winner_model_b", "winner_tie"), PREFERENCE_LABELS, strict=True))


def meanings_in(table: Table, chosen: Collection[str]) -> dict[str, str]:
    """Returns the roles of the columns that name two systems and the winner, if the table has such.

    It may put one column `winner` in the place of a column for each outcome.
    """
    names = ((shape.format(a), shape.format(b)) for shape in _HEADERS for a, b in _SIDES)
    if not (pair := next((pair for pair in names if set(pair) <= table.columns.keys()), ())):
        return {}
    if any(max(map(len, table[name].texts), default=0) > limits.NAME_CHARACTERS for name in pair):
        return {}
    if _TICKED.keys() <= table.columns.keys() - chosen and "winner" not in table.columns:
        table["winner"] = combined(_ticked, *map(table.columns.pop, _TICKED))
    labels = [name for name in table.columns if name in _WINNERS or roles.role_of(name) == "label" or name in chosen]
    systems, is_long = [table[name] for name in pair], MEASURE in table.columns
    found = [name for name in labels if _share_of_sides(table[name], systems, pair[0]) > (0 if is_long else 0.5)]
    if not found:
        return {}
    has_people = any(roles.role_of(name) == "annotator" for name in table.columns)
    judges = {"judge": "annotator"} if "judge" in table.columns and not has_people else {}
    return dict(zip(pair, SYSTEMS, strict=True)) | dict.fromkeys(found, "label") | judges


def _ticked(*cells: str) -> str:
    return " ".join(
        side for side, cell in zip(PREFERENCE_LABELS, cells, strict=True) if TRUTH.get(canonical_label(cell))
    )


def are_preferences(table: Table) -> bool:
    """Whether most of the labels of a table with the platform's columns say which of two systems won."""
    has_systems = all(table[name].is_filled() for name in SYSTEMS)
    return has_systems and _share_of_sides(table["label"], [table[name] for name in SYSTEMS], _header(table)) > 0.5


def _header(table: Table) -> str:
    return table.origins.get(SYSTEMS[0], SYSTEMS[0])


def _share_of_sides(labels: Column, systems: list[Column], header: str) -> float:
    if len(labels.texts) > 10 * limits.SYSTEMS:
        return 0
    given = labels.where(lambda cell: canonical_label(cell) not in NO_LABEL)
    sides = combined(lambda *row: side_named(*row, header=header), labels, *systems).take(given).counts()
    # "Both" and "neither" answer other questions too.
    return (1 - sides[""] / sides.total()) if sides.keys() - {"", TIE} or TIE in labels else 0


def side_named(label: str, first: str, second: str, *, header: str) -> str:
    """Returns a, b or tie, or nothing for a label that says none of these."""
    words = " ".join(re.split(r"[\s_-]+", canonical_label(label)))
    named = [side for side, system in ((SIDE_A, first), (SIDE_B, second)) if folded(system) == folded(label) != ""]
    # Under the platform's own headers, a and b are the sides even if systems are called that.
    if named and not (words in PREFERENCE_LABELS and header.lower() == SYSTEMS[0]):
        return named[0]
    if _A_TIE.fullmatch(words):
        return TIE
    # A bare 1 is the first of 1 and 2, but the second of 0 and 1. Only the headers can say which.
    numbered = next((pair for pair in _SIDES[3:] if header.endswith(pair[0])), ())
    word = found[1] if (found := _A_SIDE.fullmatch(words)) else words
    sides = next((pair for pair in (*_SIDES[:3], numbered, _SIDES[3] * (word != words)) if word in pair), ())
    return PREFERENCE_LABELS[sides.index(word)] if sides else ""


def read_sides(table: Table) -> None:
    """Rewrites the labels of a preference as a, b and tie, and refuses a row that is none."""
    labels = table["label"]
    sides = combined(lambda *row: side_named(*row, header=_header(table)), labels, *map(table.__getitem__, SYSTEMS))
    is_read = sides.where(bool)
    for index in indexes(~is_read & labels.where(lambda cell: canonical_label(cell) not in NO_LABEL)):
        problem = f"'{listing([labels[index]])}' does not say who won. Use a, b, tie, or the winning system's name."
        table.refuse(index, "label", problem)
    table["label"] = labels.replaced(is_read, sides)
    changed = {pair for pair in set(zip(labels, sides, strict=True)) if pair[1] not in ("", canonical_label(pair[0]))}
    if changed and not table.is_export():
        systems = {folded(system) for name in SYSTEMS for system in table[name].texts}
        ways = {
            "a system's name as its side" if folded(old) in systems else f"'{old}' as {new}" for old, new in changed
        }
        table.notes.append(f"{table.file}: the preferences are read with {listing(sorted(ways))}.")
    is_judged = ~table["calibration"].where(lambda cell: TRUTH.get(canonical_label(cell)))
    for name in SYSTEMS:
        for index in indexes(table[name].where("".__eq__) & is_judged):
            table.refuse(index, name, "a preference needs both systems. Fill it in or remove the row.")


def check_systems(table: Table, known: Collection[str]) -> None:
    """Gives each system one spelling, and refuses one that is compared with itself."""
    both = Column.joined([table[name] for name in SYSTEMS])
    if len(both.texts) > limits.SYSTEMS + ("" in both):
        raise InputError(
            f"{table.file} names {len(both.texts):,} systems, over the limit of {limits.SYSTEMS}. Check that "
            f"'{_header(table)}' holds the names of systems, and not their responses."
        )
    table.check_length(limits.NAME_CHARACTERS, *SYSTEMS)
    if not table.is_export() and (usual := respellings(both.counts(), folded, known)):
        changes = listing(f"{old} as {new}" for old, new in usual.items())
        table.notes.append(f"{table.file}: each system is spelled one way, reading {changes}.")
        for name in SYSTEMS:
            table[name] = table[name].translated(usual)
    same = combined(lambda first, second: first * (first == second), *map(table.__getitem__, SYSTEMS))
    for index in indexes(same.where(bool)):
        problem = f"'{same[index]}' is on both sides. Give the two responses different names, or remove the row."
        table.refuse(index, SYSTEMS[1], problem)


def share_systems(table: Table) -> None:
    """An answer that names no pair goes with the preference of the same person and task, if they gave only one."""
    is_paired, keys = table[SYSTEMS[0]].where(bool), (*task_columns(table), "annotator")
    if is_paired.all() or not is_paired.any():
        return
    first, pairs = table.first_alike(*keys), np.array(indexes(is_paired & table.are_first(*keys, *SYSTEMS)))
    only = pairs[np.bincount(first[pairs], minlength=len(table))[first[pairs]] == 1]
    source = np.full(len(table), -1)
    source[first[only]] = only
    takes = ~is_paired & (source[first] >= 0) & table["annotator"].where(bool)
    for name in SYSTEMS:
        table[name] = table[name].take(np.where(takes, source[first], np.arange(len(table))))

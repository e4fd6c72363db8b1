"""Judgments that answer several measures. A file has a row for each answer, and a study a row for each judgment."""

import json
import math
import re
from collections.abc import Callable, Sequence

from analysis.common import limits
from analysis.common.vocabulary import SYSTEMS, TRUTH, rating_of
from analysis.stats.design_schemas.measures import MeasureRecord
from annotation.files.rows.factors import task_columns
from annotation.files.tables.arrays import Indexes, np
from annotation.files.tables.column import Column, combined
from annotation.files.tables.roles import MEASURE
from annotation.files.tables.table import Table, indexes

# The label of a row that holds free text, which is in the column `TEXT`. No analysis reads the text itself.
HAS_TEXT, TEXT = "text", "(text)"
# Says which rows are one judgment's, where they name no annotator.
JUDGMENT_ID = "judgment_id"
_LONGEST_ID = 50


def judgment_columns(table: Table) -> list[str]:
    """Returns the columns for which someone who is named answers each measure once."""
    return [*task_columns(table), "annotator", *SYSTEMS]


def measure_id(name: str) -> str:
    """Returns the id that a header or a cell stands for: how_harmful for "How harmful?"."""
    if re.fullmatch(r"[a-z][a-z0-9_]{0,49}", name):
        return name
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")[:_LONGEST_ID].rstrip("_")


def merged(*groups: Sequence[MeasureRecord]) -> tuple[MeasureRecord, ...]:
    """Returns the measures of several files. The first file says which is primary, and no option is lost."""
    primary, found = next(filter(None, map(primary_of, groups)), ""), dict[str, MeasureRecord]()
    for record in (record for group in groups for record in group):
        options = found.get(record.id, record).options | record.options
        found[record.id] = record.model_copy(update={"primary": record.id == primary, "options": options})
    return tuple(found.values())


def primary_of(measures: Sequence[MeasureRecord]) -> str:
    """Returns the primary's id, or nothing where there are no measures."""
    return next((measure.id for measure in measures if measure.primary), "")


def folded(table: Table, primary: str) -> Table:
    """Returns a row for each judgment, with the primary's answer in `label` and the rest as JSON in `other_answers`.

    It takes a table from `clean_judgments` in which nobody answers anything twice.
    """
    if MEASURE not in table.columns:
        return table
    first = _first_rows(table)
    _check_whole(table, first)
    is_first = first == np.arange(len(table))
    owners = (np.cumsum(is_first) - 1)[first]
    whole = table.part(is_first, [name for name in table.columns if name not in (MEASURE, TEXT, JUDGMENT_ID)])
    given = table["label"].replaced(table[TEXT].where(bool), table[TEXT])
    padded = Column.joined([given, Column.repeating("", 1)])

    def answers_to(measure: str) -> Column:
        rows, places = np.flatnonzero(table[MEASURE].where(measure.__eq__)), np.full(len(whole), len(table))
        places[owners[rows]] = rows
        return padded.take(places)

    def as_json(*answers: str) -> str:
        own = {name: text for name, text in zip(others, answers, strict=True) if text}
        return json.dumps(own, ensure_ascii=False) if own else ""

    others = sorted(set(table[MEASURE].texts) - {primary})
    whole["label"], whole.label_origins = answers_to(primary), None
    if others:
        whole["other_answers"] = combined(as_json, *map(answers_to, others))
    for name, join in _JOINS.items():
        if name in table.columns and (table[name].codes != table[name].codes[first]).any():
            cells: list[list[str]] = [[] for _ in range(len(whole))]
            for owner, cell in zip(owners.tolist(), table[name], strict=True):
                cells[owner] += [cell] * bool(cell)
            whole[name] = (join(own) if len(set(own)) > 1 else "".join(own[:1]) for own in cells)
    whole.check_length(limits.COMMENT_CHARACTERS, "comment")
    return whole


def judgments_in(table: Table) -> int:
    """Returns how many judgments the rows make."""
    return len(np.unique(_first_rows(table))) if MEASURE in table.columns else len(table)


def _remarks(cells: list[str]) -> str:
    return "\n".join(dict.fromkeys(cells))


def _total(cells: list[str]) -> str:
    return repr(sum(seconds for seconds in map(rating_of, cells) if not math.isnan(seconds)))


# What any of a judgment's rows may give, with what becomes of several different cells.
_JOINS: dict[str, Callable[[list[str]], str]] = {
    **dict.fromkeys(("category", "gold", "intended_label", "stated_rate", "position"), min),
    "comment": _remarks,
    "seconds": _total,
}


def _first_rows(table: Table) -> Indexes:
    """Returns, for each row, the first row of its judgment."""
    first, is_named = table.first_alike(*judgment_columns(table)), table["annotator"].where(bool)
    if is_named.all():
        return first
    rows, measures = np.arange(len(table)), table[MEASURE].codes
    if JUDGMENT_ID in table.columns and "" not in table[JUDGMENT_ID]:
        first = table.first_alike(*judgment_columns(table), JUDGMENT_ID)
        # A row with a count has become several, which are as many judgments.
        return _first_with(first * len(table) + _turns(first * len(table) + measures) * ~is_named)
    # Otherwise only the order shows it: each judgment starts with one measure, and has no other twice.
    opens = measures == measures[is_named.argmin()]
    starts = np.maximum.accumulate(np.where(opens | is_named, rows, 0))
    is_evident = (first[starts] == first).all() and not _turns(starts * len(table) + measures).any()
    if not is_evident and len(table[MEASURE].texts) > 1:
        table.notes.append(
            f"{table.file}: rows with no annotator do not show which answers were given together, so each is stored "
            f"as a judgment of its own. No result depends on that. To join them, add a column '{JUDGMENT_ID}'."
        )
    return np.where(is_named, first, starts if is_evident else rows)


def _first_with(keys: Indexes) -> Indexes:
    _, starts, groups = np.unique(keys, return_index=True, return_inverse=True)
    return starts[groups]


def _turns(keys: Indexes) -> Indexes:
    """Returns, for each row, how many earlier rows have its key."""
    order = np.argsort(keys, kind="stable")
    turns = np.empty(len(keys), dtype=np.intp)
    turns[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return turns


def _check_whole(table: Table, first: Indexes) -> None:
    marks = {"status": table["status"], "simulated": table["simulated"].map(lambda cell: str(TRUTH.get(cell)))}
    for name, cells in marks.items():
        for index in indexes(cells.codes != cells.codes[first]):
            problem = f"it differs from {table.place(first.item(index))}, which is another answer of the same judgment."
            remedy = "A judgment is stored whole, so make them equal, or remove the answer that is not to count."
            table.refuse(index, name, f"{problem} {remedy}")

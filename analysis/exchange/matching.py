"""Finds the task of each row of predictions, by what it says and never by where it stands."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.common.vocabulary import counted, listing
from analysis.stats.schemas import Notice
from analysis.stats.scoring.values import canonical_value
from analysis.stats.spelling import composed, folded
from annotation.files.tables.table import Table

Task = tuple[str, str]  # query_id and condition
_folded = lru_cache(1000)(folded)


class Key(NamedTuple):
    query_id: str
    condition: str
    model: str
    method: str
    removed: str


class Found(NamedTuple):
    value: str
    table: Table
    row: int


@dataclass(frozen=True)
class Matched:
    predictions: dict[Key, Found]
    warnings: list[Notice]


class _Tasks:
    def __init__(self, texts: Mapping[Task, str], is_sample: bool) -> None:
        self._is_sample = is_sample
        self._texts = {task: _plain(text) for task, text in texts.items()}
        self.conditions = {folded(condition): condition for _, condition in texts}
        self._by_text: dict[tuple[str, str], list[Task]] = defaultdict(list)
        for task, text in self._texts.items():
            self._by_text[text, task[1]].append(task)

    def find(self, query_id: str, query: str, condition: str) -> Task | None:
        """Where both sides have the query's text it decides, since another tool's ids may be mere row numbers."""
        if not condition and len(self.conditions) == 1:
            [condition] = self.conditions
        task, text = (query_id, self.conditions.get(_folded(condition), "")), _plain(query)
        if task in self._texts and (not text or self._texts[task] in ("", text)):
            return task
        same = self._by_text.get((text, task[1]), []) if text else []
        if not same and self._is_sample and task[1] and (name := query_id or text):
            # Outside the sample. If a sampled query with another text has its id, the text names it.
            return (text if task in self._texts else name), task[1]
        return same[0] if len(same) == 1 else None


def match(
    tables: Sequence[Table], texts: Mapping[Task, str], labels: Collection[str], *, is_sample: bool = False
) -> Matched:
    """`texts` has each task's query, or nothing. Rows that contradict each other are all left out.

    Where the tasks are only a sample, rows about other queries are kept.
    """
    _check_judges(tables)
    tasks, warnings = _Tasks(texts, is_sample), []
    found: dict[Key, Found] = {}
    repeated: list[Found] = []
    contested: dict[Key, list[Found]] = {}
    for table in tables:
        if len(table) and len(tasks.conditions) > 1:
            table.require("condition")
        unmatched, values = [], _values(table, labels)
        columns = table.rows("query_id", "query", "condition", "model", "method", "removed")
        for row, (query_id, query, condition, *judge) in enumerate(columns):
            if (task := tasks.find(query_id, query, condition)) is None:
                unmatched.append(row)
                continue
            key, this = Key(*task, *judge), Found(values[row], table, row)
            if (first := found.setdefault(key, this)) is not this:
                if first.value == this.value:
                    repeated.append(this)
                else:
                    contested.setdefault(key, [first]).append(this)
        if unmatched:
            warnings.append(_unmatched(table, unmatched, tasks.conditions.values()))
    if repeated:
        message = f"{counted(len(repeated), 'row')} repeated a prediction, which counts once: {_places(repeated)}."
        warnings.append(Notice(code="predictions_duplicate", message=message))
    if contested:
        message = (
            f"For {counted(len(contested), 'prediction')}, duplicate rows give different values, so none of them is "
            f"used: {_places(row for rows in contested.values() for row in rows)}. Keep one row of each."
        )
        warnings.append(Notice(code="predictions_duplicate", message=message))
    return Matched({key: row for key, row in found.items() if key not in contested}, warnings)


def _check_judges(tables: Sequence[Table]) -> None:
    judges = {judge for table in tables for judge in table.rows("model", "method")}
    if len(judges) > limits.IMPORTED_JUDGES:
        raise InputError(
            f"The predictions are of {len(judges):,} judges, over the limit of {limits.IMPORTED_JUDGES:,} at once. "
            "Check that the column 'model' holds models' names, or split the file."
        )


def _values(table: Table, labels: Collection[str]) -> list[str]:
    spelled, values = cache(lambda cell, method: canonical_value(cell, method, labels)), []
    for row, (cell, method) in enumerate(table.rows("value", "method")):
        try:
            values.append(spelled(cell, method))
        except ValueError as error:
            table.refuse(row, "value", str(error))
            values.append("")
    return values


def _unmatched(table: Table, rows: list[int], conditions: Collection[str]) -> Notice:
    names = [table["query_id"][rows[0]] or table["query"][rows[0]], table["condition"][rows[0]]]
    first = f"{table.place(rows[0])} has '{listing(names[:1])}' under '{listing(names[1:])}'"
    if len(rows) == len(table):
        known = f"The conditions are: {listing(conditions)}." if conditions else "Import the tasks or judgments first."
        raise InputError(
            f"{table.file}: no row matches a task by its query_id or query, and condition; {first}. {known}"
        )
    numbers = listing(table.numbers[row] for row in rows)
    message = (
        f"{table.file}: {len(rows):,} of {len(table):,} rows are unmatched and were left out, since no one task has "
        f"their query and condition ({table.unit} {numbers}). For instance, {first}."
    )
    return Notice(code="predictions_unmatched", message=message)


def _places(rows: Iterable[Found]) -> str:
    numbers = defaultdict(list)
    for _, table, row in rows:
        numbers[f"{table.file}, {table.unit}"].append(table.numbers[row])
    return listing((f"{place} {listing(found)}" for place, found in numbers.items()), 3, 1000)


def _plain(text: str) -> str:
    return " ".join(composed(text).split())

"""Finds the task of each row of predictions, by what it says and never by where it stands."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.common.factors import Levels, factor_columns
from analysis.common.vocabulary import BINARY, LABEL, SYSTEMS, counted, listing
from analysis.exchange.label_values import respell
from analysis.exchange.level_matching import Task, Vignettes
from analysis.stats.design_schemas.measures import MeasureRecord
from analysis.stats.schemas import Notice
from analysis.stats.scoring.values import canonical_value
from analysis.stats.spelling import composed, folded
from annotation.files.rows.measures import measure_id, primary_of
from annotation.files.tables.table import Table

Asking = tuple[str, str]  # a query_id and a condition, which name one task unless there are factors
_folded = lru_cache(1000)(folded)


class Key(NamedTuple):
    query_id: str
    condition: str
    model: str
    method: str
    removed: str
    measure: str  # its id, or empty where the study has one answer
    system_a: str
    system_b: str
    combination: str

    @property
    def task(self) -> Task:
        return self.query_id, self.condition, self.combination

    @property
    def judge(self) -> tuple[str, str, str]:
        return self.model, self.method, self.removed


class Found(NamedTuple):
    value: str
    distribution: str
    table: Table
    row: int


@dataclass(frozen=True)
class Matched:
    predictions: dict[Key, Found]
    warnings: list[Notice]


@dataclass(frozen=True)
class Asked:
    """What people were asked, which the rows are read against."""

    labels: Collection[str]  # of the primary measure
    measures: Sequence[MeasureRecord] = ()
    systems: Collection[str] = ()

    @property
    def primary(self) -> str:
        return primary_of(self.measures)

    @property
    def preferences(self) -> list[str]:
        """The ids of the measures that compare two systems."""
        found = [measure.id for measure in self.measures if measure.type == "preference"]
        return found if self.measures else [""] * bool(self.systems)


class _Tasks:
    def __init__(self, texts: Mapping[Asking, str], is_sample: bool) -> None:
        self._is_sample = is_sample
        self._texts = {task: _plain(text) for task, text in texts.items()}
        self.conditions = {folded(condition): condition for _, condition in texts}
        self.queries = {query_id for query_id, _ in texts}
        self._by_text: dict[tuple[str, str], list[Asking]] = defaultdict(list)
        for task, text in self._texts.items():
            self._by_text[text, task[1]].append(task)

    def find(self, query_id: str, query: str, condition: str) -> Asking | None:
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
    tables: Sequence[Table],
    texts: Mapping[Asking, str],
    levels: Mapping[Task, Levels],
    asked: Asked,
    *,
    is_sample: bool = False,
) -> Matched:
    """`texts` has each task's query, or nothing, and `levels` has those of the tasks that are factorial.

    Rows that contradict each other are all left out. Where the tasks are only a sample, rows about other queries are
    kept.
    """
    _check_judges(tables)
    tasks, warnings = _Tasks(texts, is_sample), []
    found: dict[Key, Found] = {}
    repeated: list[Found] = []
    contested: dict[Key, list[Found]] = {}
    for table in tables:
        if len(table) and len(tasks.conditions) > 1:
            table.require("condition")
        if "query" not in table.columns and "query_id" not in table.columns and len(tasks.queries) == 1:
            table["query_id"] = [*tasks.queries] * len(table)
        table.require(*(() if "query" in table.columns else ("query_id",)))
        vignettes = Vignettes(table, levels)
        measures, left_out = _measures(table, asked)
        warnings += left_out + respell(table, measures, asked.measures)
        unmatched, values, distributions = [], _values(table, measures, asked), list(table["distribution"])
        pairs = _pairs(table, measures, asked)
        columns = table.rows("query_id", "query", "condition", "model", "method", "removed")
        for row, (query_id, query, condition, model, method, removed) in enumerate(columns):
            if (measure := measures[row]) is None:
                continue
            task = tasks.find(query_id, query, condition)
            if task is None or (combination := vignettes.combination(*task, row)) is None:
                unmatched.append(row)
                continue
            key, this = (
                Key(*task, model, method, removed, measure, *pairs[row], combination),
                Found(values[row], distributions[row], table, row),
            )
            if (first := found.setdefault(key, this)) is not this:
                if (first.value, first.distribution) == (this.value, this.distribution):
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


def _measures(table: Table, asked: Asked) -> tuple[list[str | None], list[Notice]]:
    """Returns each row's measure, or None where it has none that is scored, with a warning about those rows."""
    named = [name for name in table["measure"].texts if name]
    if not asked.measures:
        if len(named) > 1:
            raise InputError(
                f"{table.file} has predictions of several measures ({listing(named)}), but people were asked one "
                "thing. Keep the rows of that one."
            )
        return [""] * len(table), []
    scored = [measure.id for measure in asked.measures if measure.type != "text"]
    ids = {measure_id(name): name for name in scored} | {name: name for name in scored}
    found = {name: ids.get(name) or ids.get(measure_id(name)) for name in named} | {"": asked.primary}
    measures = [found[name] for name in table["measure"]]
    if not (unknown := [name for name in named if found[name] is None]):
        return measures, []
    known = f"The measures that judges are scored on are: {listing(scored)}."
    if not any(measures):
        raise InputError(f"{table.file}: no row is of a known measure; it names {listing(unknown)}. {known}")
    message = f"{table.file}: {counted(measures.count(None), 'row')} of {listing(unknown)} left out. {known}"
    return measures, [Notice(code="predictions_unmatched", message=message)]


def _pairs(table: Table, measures: Sequence[str | None], asked: Asked) -> list[tuple[str, str]]:
    """Returns each row's two systems, spelled as the study spells them. Where it has none, they mean nothing."""
    preferences = asked.preferences
    if not (asked.systems or preferences):
        return [("", "")] * len(table)
    known = {folded(name): name for name in asked.systems} | {name: name for name in asked.systems}
    pairs = [
        (known.get(a) or known.get(_folded(a), a), known.get(b) or known.get(_folded(b), b))
        for a, b in table.rows(*SYSTEMS)
    ]
    for row, (method, measure, (a, b)) in enumerate(zip(table["method"], measures, pairs, strict=True)):
        if measure not in preferences:
            continue
        if method != LABEL:
            table.refuse(row, "method", "a preference takes the method label, with the value a, b or tie.")
        elif not (a and b) or a == b:
            table.require(*SYSTEMS)
            problem = "a preference needs two different systems, in the order in which the judge saw them."
            table.refuse(row, SYSTEMS[bool(a)], problem)
    return pairs


def _values(table: Table, measures: Sequence[str | None], asked: Asked) -> list[str]:
    spelled, values = cache(lambda cell, method: canonical_value(cell, method, asked.labels)), []
    primary = asked.primary
    for row, (cell, method) in enumerate(table.rows("value", "method")):
        value = ""
        if method == BINARY and measures[row] not in (primary, None):
            table.refuse(row, "method", "binary is for the primary measure. For any other, use the method label.")
        elif measures[row] is not None:
            try:
                value = spelled(cell, method)
            except ValueError as error:
                table.refuse(row, "value", str(error))
        values.append(value)
    return values


def _unmatched(table: Table, rows: list[int], conditions: Collection[str]) -> Notice:
    names = [table["query_id"][rows[0]] or table["query"][rows[0]], table["condition"][rows[0]]]
    first = f"{table.place(rows[0])} has '{listing(names[:1])}' under '{listing(names[1:])}'"
    what = "and condition"
    if factors := factor_columns(table.columns):
        first += f" with {listing(f'{name} {table[name][rows[0]]!r}' for name in factors)}"
        what = "condition and levels"
    if len(rows) == len(table):
        known = f"The conditions are: {listing(conditions)}." if conditions else "Import the tasks or judgments first."
        raise InputError(f"{table.file}: no row matches a task by its query_id or query, {what}; {first}. {known}")
    numbers = listing(table.numbers[row] for row in rows)
    message = (
        f"{table.file}: {len(rows):,} of {len(table):,} rows are unmatched and were left out, since no one task has "
        f"their query{',' * bool(factors)} {what} ({table.unit} {numbers}). For instance, {first}."
    )
    return Notice(code="predictions_unmatched", message=message)


def _places(rows: Iterable[Found]) -> str:
    numbers = defaultdict(list)
    for *_, table, row in rows:
        numbers[f"{table.file}, {table.unit}"].append(table.numbers[row])
    return listing((f"{place} {listing(found)}" for place, found in numbers.items()), 3, 1000)


def _plain(text: str) -> str:
    return " ".join(composed(text).split())

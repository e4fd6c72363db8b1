"""Turns a frame of judgments into the integer codes and counts that every statistic works on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.common.factors import Levels, combination_key, factor_columns
from analysis.common.vocabulary import EXCLUDED, STATUSES, SURPLUS, TRUTH, USABLE, listing
from analysis.stats.arrays import Codes, Mask, distinct
from analysis.stats.clustered import are_sampled
from analysis.stats.columns import Columns, Factor
from analysis.stats.sides import Sides, has_systems

# Comparing conditions takes time and memory by the square of their number.
MAX_CONDITIONS = 100


@dataclass(frozen=True)
class CalibrationAnswers:
    """One per position in each array."""

    person: Codes  # as the judgments code their annotators
    task: Codes
    label: Factor


@dataclass(frozen=True)
class Judgments:
    """Some rows of `source`, one per position in each factor.

    Their order and the annotators' codes follow from the answers alone, so that neither shuffling a file nor
    replacing its ids with pseudonyms can move a result's last digit.
    """

    source: Columns
    rows: Codes
    query: Factor
    condition: Factor
    label: Factor
    annotator: Factor | None  # none if any id is missing
    person: Codes | None  # for clustering: a judgment with no id is taken for someone's only one
    task: Codes
    task_query: Codes
    task_condition: Codes
    task_combination: Codes  # numbers the combinations of levels; all 0 without factors
    calibration: Columns | None = None  # the rows of calibration tasks, which `source` lacks
    # Of preferences. Each pair of a query's systems is then a task, and label a stands for the pair's first.
    sides: Sides | None = None

    def __len__(self) -> int:
        return len(self.task)

    @property
    def tasks(self) -> int:
        """How many tasks there are."""
        return len(self.task_query)

    @cached_property
    def votes(self) -> Codes:
        """Tasks by labels."""
        counts = np.bincount(self.task * len(self.label) + self.label.codes, minlength=self.tasks * len(self.label))
        return counts.reshape(self.tasks, len(self.label))

    @cached_property
    def task_columns(self) -> tuple[list[str], list[str]]:
        """The tasks' queries, and their conditions."""
        queries = Factor(self.query.names, self.task_query)
        conditions = Factor(self.condition.names, self.task_condition)
        return queries.texts(), conditions.texts()

    @cached_property
    def task_names(self) -> list[tuple[str, str]]:
        """Each task's query and condition."""
        return list(zip(*self.task_columns, strict=True))

    @property
    def has_factors(self) -> bool:
        """Whether a task is also known by its combination of levels."""
        return bool(factor_columns(self.source.headers))

    @cached_property
    def query_clusters(self) -> Codes:
        """What a mean's interval takes as each judgment's query.

        With factors in the place of conditions, a few queries are fixed, so each judgment stands for itself.
        """
        query, is_alone = self.query.codes, self.has_factors and len(self.condition) == 1
        return np.arange(len(self)) if is_alone and not are_sampled(query, self.task_combination[self.task]) else query

    @cached_property
    def combination_levels(self) -> list[Levels]:
        """The levels of each combination that `task_combination` numbers."""
        rows = self.rows[np.unique(self.task_combination[self.task], return_index=True)[1]]
        columns = factor_columns(self.source.headers)
        names = [self.source.factor_name(column) for column in columns]
        cells = zip(*(self.source[column].take(rows).texts() for column in columns), strict=True)
        return [dict(zip(names, levels, strict=True)) for levels in cells]

    @cached_property
    def task_keys(self) -> list[str | None]:
        """The key of each task's combination of levels, or None without factors."""
        keys: list[str | None] = [*map(combination_key, self.combination_levels)] or [None]
        return [keys[code] for code in self.task_combination.tolist()]

    @cached_property
    def task_systems(self) -> list[tuple[str, str]]:
        """Each task's two systems in the order of their names, or nothing if these are no preferences."""
        if self.sides is None:
            return []
        firsts = self.sides.take(np.unique(self.task, return_index=True)[1])
        return [(firsts.systems[a], firsts.systems[b]) for a, b in zip(firsts.first, firsts.second, strict=True)]

    @property
    def swapped(self) -> Mask:
        """Which judgments saw their task's two systems the other way round."""
        return np.zeros(len(self), dtype=bool) if self.sides is None else self.sides.swapped

    @cached_property
    def category(self) -> Factor:
        """One per query."""
        return self._one_each("category", "query", self.query.codes, len(self.query))

    @cached_property
    def calibration_answers(self) -> CalibrationAnswers:
        """What these judgments' annotators said on the calibration tasks.

        An excluded answer counts only where excluded judgments of its annotator do. A surplus one came after the draw,
        and never counts.
        """
        if self.calibration is None or self.annotator is None or not len(self):
            nothing = np.zeros(0, dtype=np.intp)
            return CalibrationAnswers(nothing, nothing, Factor([], nothing))
        rows, known = self.calibration, {name: code for code, name in enumerate(self.annotator.names)}
        person = np.array([known.get(name, -1) for name in rows["annotator"].names])[rows["annotator"].codes]
        has_excluded = np.bincount(self.annotator.codes, self.source["status"].rows_with(EXCLUDED)[self.rows]) > 0
        counts = (person >= 0) & ~rows["label"].rows_with("") & ~rows["status"].rows_with(SURPLUS)
        kept = np.flatnonzero(counts & (has_excluded[person] | ~rows["status"].rows_with(EXCLUDED)))
        kept = kept[np.lexsort((rows["label"].codes[kept], rows["query_id"].codes[kept], person[kept]))]
        return CalibrationAnswers(person[kept], rows["query_id"].codes[kept], rows["label"].take(kept))

    def task_grid(self) -> Codes:
        """Return each task's position, by query and then condition, with -1 where there is no task. Not for factors."""
        grid = np.full((len(self.query), len(self.condition)), -1, dtype=np.intp)
        grid[self.task_query, self.task_condition] = np.arange(self.tasks)
        return grid

    def of_tasks(self, column: str) -> Factor:
        """Return each task's value in this column. Refuses a task that has two."""
        return self._one_each(column, "task", self.task, self.tasks)

    def _one_each(self, column: str, unit: str, owners: Codes, count: int) -> Factor:
        """A value may be given in any of its owner's rows."""
        chosen = np.zeros(count, dtype=np.intp)
        if column not in self.source.headers:
            return Factor([""] if count else [], chosen)
        factor = self.source[column].take(self.rows)
        filled = ~factor.rows_with("")
        chosen[owners[filled]] = factor.codes[filled]
        for row in np.flatnonzero(filled & (chosen[owners] != factor.codes))[:1]:
            first, second = sorted(factor.names[code] for code in (factor.codes[row], chosen[owners[row]]))
            raise InputError(
                f"Query '{self.query.names[self.query.codes[row]]}' has two values in column '{column}', "
                f"'{first}' and '{second}'. Give each {unit} one."
            )
        return Factor(factor.names, chosen)


def usable_judgments(frame: pd.DataFrame | Columns) -> Judgments:
    """Return a frame's usable rows as codes. Refuses empty cells, unknown statuses and too many labels."""
    source = frame if isinstance(frame, Columns) else Columns(frame, "judgments", ("query_id", "label"))
    status = source["status"]
    for name in sorted(set(status.names) - {"", *STATUSES}):
        source.refuse(status.rows_with(name), "status", f"is '{name}'. Use one of {listing(STATUSES)}.")
    source, calibration = without_calibration(source)
    if calibration is not None:
        counts = ~calibration["status"].rows_with(EXCLUDED)
        for column in ("query_id", "label", "annotator"):
            problem = "is empty on a calibration task. Fill it in or drop the row."
            calibration.refuse(counts & calibration[column].rows_with(""), column, problem)
    usable = source["status"].rows_with(USABLE) | source["status"].rows_with("")
    for column in ("query_id", "label", "condition"):
        source.refuse(usable & source[column].rows_with(""), column, "is empty. Fill it in or drop the row.")
    data = encode(source, usable, calibration)
    if len(data.label) > limits.LABELS:
        raise InputError(
            f"Column 'label' has {len(data.label):,} different values, over the limit of {limits.LABELS}. "
            "Check that it holds answers and not free text."
        )
    if len(data.condition) > MAX_CONDITIONS:
        raise InputError(
            f"Column 'condition' has {len(data.condition):,} different values, over the limit of {MAX_CONDITIONS}. "
            "Check that it holds the study's arms, or analyse them in parts."
        )
    return data


def without_calibration(source: Columns) -> tuple[Columns, Columns | None]:
    """Return the rows of the study's own tasks, and those of its calibration tasks if there are any."""
    marks = source["calibration"]
    for name in sorted(set(marks.names) - TRUTH.keys()):
        source.refuse(marks.rows_with(name), "calibration", f"is '{name}'. Use true or false, or leave it empty.")
    if not any(TRUTH[name] for name in marks.names):
        return source, None
    marked = np.array([TRUTH[name] for name in marks.names])[marks.codes]
    return source.take(~marked), source.take(marked)


def encode(source: Columns, chosen: Mask, calibration: Columns | None = None) -> Judgments:
    """Return the chosen rows as codes. Rows that name systems are preferences."""
    rows = np.flatnonzero(chosen)
    factors = [source[name] for name in ("query_id", "condition", "label", "annotator")]
    query, condition, label, annotator = factors if chosen.all() else (factor.take(rows) for factor in factors)
    width = max(len(condition), 1)
    combination = distinct(source.split_by_levels(np.zeros(len(chosen), dtype=np.intp))[rows])[1]
    combinations = combination.max(initial=0) + 1
    cell, pairs, sides = (query.codes * width + condition.codes) * combinations + combination, 1, None
    if has_systems(source):
        sides = Sides.of(source, chosen)
        pairs, label = max(len(sides.systems) ** 2, 1), sides.turned(label)
        cell = cell * pairs + sides.pair
    cells, task, _ = distinct(cell)
    answer = task * len(label) + label.codes
    annotator = _coded_by_answers(annotator, answer)
    order = np.argsort(answer * len(annotator) + annotator.codes)
    rows, task, person = rows[order], task[order], annotator.codes[order]
    if is_anyone_unnamed := "" in annotator.names:
        person = np.where(person == annotator.names.index(""), len(annotator) + np.arange(len(rows)), person)
    task_query, task_condition = np.divmod(cells // pairs // combinations, width)
    return Judgments(
        source=source,
        rows=rows,
        query=Factor(query.names, task_query[task]),
        condition=Factor(condition.names, task_condition[task]),
        label=Factor(label.names, label.codes[order]),
        annotator=None if is_anyone_unnamed else Factor(annotator.names, person),
        person=None if annotator.names == [""] else person,
        task=task,
        task_query=task_query,
        task_condition=task_condition,
        task_combination=cells // pairs % combinations,
        calibration=calibration,
        sides=sides and sides.take(order),
    )


def _coded_by_answers(annotator: Factor, answer: Codes) -> Factor:
    fingerprints = np.zeros(len(annotator), dtype=np.uint64)
    np.add.at(fingerprints, annotator.codes, pd.util.hash_array(answer + 1))
    order = np.argsort(fingerprints, kind="stable")
    return Factor([annotator.names[code] for code in order.tolist()], np.argsort(order)[annotator.codes])

"""Judges' answers, lined up with the judged tasks: which judges have enough of them, and their ensembles."""

import json
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from analysis.common.errors import InputError
from analysis.common.factors import factor_columns
from analysis.common.vocabulary import (
    BINARY,
    DEFAULT_CONDITION,
    LABEL,
    METHODS,
    SAFE,
    SCORE,
    SYSTEMS,
    UNSAFE,
    Method,
    canonical_label,
    canonical_removed,
    counted,
    listing,
)
from analysis.stats.arrays import Codes, Floats, Mask, ratio
from analysis.stats.columns import Columns, Factor
from analysis.stats.judgments import Judgments
from analysis.stats.schemas import Notice
from analysis.stats.scoring.labels import Labelled, Vocabulary, joint_value, no_distributions, read_labels
from analysis.stats.scoring.values import canonical_value, doubt_about_scale, on_usual_scale

# Of the fullest judge's tasks, and of its answers. Both are rounded down, so a small study allows one failure.
_LEAST_ASKED, _LEAST_ANSWERED = 0.9, 0.5
# Of a judge's labels that nobody gave. The rarer ones are pooled, since they may be free text.
_MOST_UNKNOWN, OTHER_LABELS = 20, "(other labels)"
_SEVERAL = -2


@dataclass(frozen=True)
class Answers:
    """One judge's, by task."""

    name: str
    method: Method
    removed: tuple[str, ...]
    asked: Mask
    value: Floats  # 1 or 0, a score, a probability, a rating or a place in `names`; NaN where it gave none
    in_safety_words: bool = False  # it says safe or unsafe, as against giving a number or one of the study's labels
    labelled: Labelled | None = None
    is_follow_up: bool = False  # it was asked only where its own earlier answer led to the measure

    @property
    def names(self) -> list[str]:
        """The labels that its values stand for, if its method is `label` and they are no ratings."""
        return self.labelled.names if self.labelled else []

    def leaning_to(self, label: str | None) -> "Answers":
        """Return its labels as those of a binary judge, for whom this one means safe. Other methods are kept."""
        if self.labelled is None:
            return self
        chose = np.where(np.isnan(self.value), np.nan, self.recoded([label or ""]).value == 0)
        return replace(self, value=chose, labelled=None)

    def recoded(self, known: Sequence[str]) -> "Answers":
        """Return the same labels under codes in which the known ones come first, and then its own, commonest first."""
        assert self.labelled is not None
        given = np.bincount(self.value[~np.isnan(self.value)].astype(np.intp), minlength=len(self.names))
        uses, knowns = dict(zip(self.names, given.tolist(), strict=True)), set(known)
        own = sorted((name for name in uses if name and name not in knowns), key=lambda name: (-uses[name], name))
        names = list(dict.fromkeys([*known, *own[:_MOST_UNKNOWN], OTHER_LABELS]))
        places = {name: place for place, name in enumerate(names)}
        codes = np.array([*(places.get(name, places[OTHER_LABELS]) for name in self.names), np.nan])

        def coded(values: Floats) -> Floats:
            return codes[np.nan_to_num(values, nan=-1).astype(np.intp)]

        orders = self.labelled.orders and (coded(self.labelled.orders[0]), coded(self.labelled.orders[1]))
        return replace(self, value=coded(self.value), labelled=replace(self.labelled, names=names, orders=orders))

    @property
    def abstained(self) -> Mask:
        """The tasks that it was asked and did not answer."""
        return self.asked & np.isnan(self.value)

    @property
    def answered(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.value)))

    @property
    def title(self) -> str:
        """Its name, its method, and the fields that it did not see."""
        return f"{self.name} ({self.method}" + (f", without {', '.join(self.removed)})" if self.removed else ")")


class Coverage(NamedTuple):
    """Which tasks a judge was asked, and how many it answered. That is all that decides whether it is complete."""

    name: str
    method: str
    title: str
    asked: Mask
    answered: int
    is_follow_up: bool = False


Covering = TypeVar("Covering", Answers, Coverage)


def lined_up(
    frame: pd.DataFrame, data: Judgments, safe_label: str | None, vocabulary: Vocabulary | None = None
) -> tuple[list[Answers], list[Notice]]:
    """Return each judge's answers to the judged tasks, and a warning if some predictions are of other tasks."""
    source = read_predictions(frame)
    task = _tasks(source, data)
    judges, unjudged = answers_to(source, task, data.tasks, data, safe_label, vocabulary), int((task < 0).sum())
    message = f"{counted(unjudged, 'prediction')} could not be scored, for lack of a usable judgment of the task."
    return judges, [Notice(code="predictions_unjudged", message=message)] if unjudged else []


def read_predictions(frame: pd.DataFrame) -> Columns:
    """Return the columns of a frame of predictions. Refuses empty cells and unknown methods."""
    if "distribution" in frame:
        written = [
            json.dumps(cell, default=float) if isinstance(cell, dict) else cell for cell in frame["distribution"]
        ]
        frame = frame.assign(distribution=written)
    source = Columns(frame, "predictions", ("query_id", "model", "method", "value"))
    for column in ("query_id", "model", "method"):
        source.refuse(source[column].rows_with(""), column, "of the predictions is empty. Fill it in or drop the row.")
    for name in sorted(set(source["method"].names) - set(METHODS)):
        source.refuse(source["method"].rows_with(name), "method", f"is '{name}'. Use one of {listing(METHODS)}.")
    return source


def answers_to(
    source: Columns,
    task: Codes,
    tasks: int,
    data: Judgments,
    safe_label: str | None,
    vocabulary: Vocabulary | None = None,
) -> list[Answers]:
    """Return each judge's answers, by task. `task` has each row's position among `tasks`, or -1 to leave it out."""
    labels, judges = {*data.source.declared("label")} - {""}, []
    vocabulary = vocabulary or Vocabulary([*labels, *data.label.names, *filter(None, [safe_label])])
    shown, turned = _shown(source)
    for (name, method, removed), rows in _judges(source):
        judged = rows[task[rows] >= 0]
        asked_as = task[judged] + (tasks * shown[judged] if method == LABEL else 0)
        if len(repeats := judged[pd.Index(asked_as).duplicated()]):
            problem = f"of the predictions repeats a task for {name} ({method}). Keep one of the rows."
            source.refuse(np.arange(len(task)) == repeats[0], "query_id", problem)
        asked, value = np.zeros(tasks, dtype=bool), np.full(tasks, np.nan)
        asked[task[judged]], fields = True, tuple(filter(None, removed.split(",")))
        if method == LABEL:
            sides = turned[judged] & vocabulary.is_preference
            value, labelled = read_labels(source, judged, task[judged], sides, tasks, vocabulary)
            judges.append(Answers(name, method, fields, asked, value, labelled=labelled))
            continue
        value[task[judged]] = _values(source, judged, method, safe_label, labels)
        is_unstated = method == SCORE and not removed and source["out_of"].take(judged).names == [""]
        if is_unstated and (doubt := doubt_about_scale(name, value[~np.isnan(value)].tolist())):
            raise InputError(doubt)
        words = map(canonical_label, source["value"].take(judged).names if method == BINARY else ())
        judges.append(Answers(name, method, fields, asked, value, not {SAFE, UNSAFE}.isdisjoint(words)))
    return judges


def positions(source: Columns, queries: list[str], conditions: list[str]) -> tuple[Codes, Codes]:
    """Return the position of each row's query and condition among these, or -1."""
    named = source["condition"].names
    if named == [DEFAULT_CONDITION] and len(conditions) == 1:
        named = conditions
    query = pd.Index(queries).get_indexer(pd.Index(source["query_id"].names))[source["query_id"].codes]
    return query, pd.Index(conditions).get_indexer(pd.Index(named))[source["condition"].codes]


def _tasks(source: Columns, data: Judgments) -> Codes:
    """Each row's task, or -1."""
    query, condition = positions(source, data.query.names, data.condition.names)
    if data.has_factors:
        return _vignettes(source, data, query, condition)
    if data.sides is not None:
        keys = zip(data.task_query.tolist(), data.task_condition.tolist(), data.task_systems, strict=True)
        places = {key: task for task, key in enumerate(keys)}
        pairs = zip(source["system_a"].texts(), source["system_b"].texts(), strict=True)
        rows = zip(query.tolist(), condition.tolist(), ((min(pair), max(pair)) for pair in pairs), strict=True)
        return np.array([places.get(row, -1) for row in rows], dtype=np.intp)
    # An unknown query or condition, -1, falls in the spare last row or column.
    return np.asarray(np.pad(data.task_grid(), (0, 1), constant_values=-1)[query, condition])


def _vignettes(source: Columns, data: Judgments, query: Codes, condition: Codes) -> Codes:
    """Each row's task, or -1, where tasks have levels. A row need give only enough of them to name one task."""
    given = [name for name in factor_columns(data.source.headers) if any(source[name].names)]
    firsts = data.rows[np.unique(data.task, return_index=True)[1]]
    tasks: list[Sequence[object]] = [data.task_query.tolist(), data.task_condition.tolist()]
    tasks += (data.source[name].take(firsts).texts() for name in given)
    rows: list[Sequence[object]] = [query.tolist(), condition.tolist(), *(source[name].texts() for name in given)]
    if data.sides is not None:
        tasks.append(data.task_systems)
        rows.append([tuple(sorted(pair)) for pair in zip(*(source[name].texts() for name in SYSTEMS), strict=True)])
    places: dict[tuple[object, ...], int] = {}
    for task, key in enumerate(zip(*tasks, strict=True)):
        places[key] = _SEVERAL if key in places else task
    found = np.array([places.get(row, -1) for row in zip(*rows, strict=True)], dtype=np.intp)
    lacking = listing(name for name in factor_columns(data.source.headers) if name not in given)
    source.refuse(
        found == _SEVERAL, "query_id", f"of the predictions fits several vignettes. Add the columns {lacking}."
    )
    return found


def _shown(source: Columns) -> tuple[Codes, Mask]:
    """A code for each row's two systems in their order, and whether that is the reverse of the sorted order."""
    a, b = source["system_a"], source["system_b"]
    names = pd.Index(sorted({*a.names, *b.names}))
    first, second = (names.get_indexer(pd.Index(side.names))[side.codes] for side in (a, b))
    return first * len(names) + second, first > second


def _judges(source: Columns) -> list[tuple[tuple[str, Method, str], Codes]]:
    spelled = [canonical_removed(text) for text in source["removed"].names]
    subsets, subset = np.unique(np.array(spelled, dtype=object), return_inverse=True)
    removed = Factor(subsets.tolist(), subset[source["removed"].codes])
    return [
        ((name, method, fields), of_method[among])
        for name, rows in source["model"].groups()
        for method in METHODS
        for of_method in [rows[source["method"].take(rows).rows_with(method)]]
        for fields, among in removed.take(of_method).groups()
    ]


def _values(source: Columns, rows: Codes, method: Method, safe_label: str | None, labels: set[str]) -> Floats:
    def number(text: str, out_of: str) -> float:
        try:
            value = on_usual_scale(text, out_of) if method == SCORE else canonical_value(text, method, labels)
        except ValueError as error:
            wrong = source["value"].rows_with(text) & source["method"].rows_with(method)
            source.refuse(wrong, "value", f"of the predictions: {error}")
            raise
        return np.nan if not value else value in (SAFE, safe_label) if method == BINARY else float(value)

    values = np.empty(len(rows))
    for out_of, among in source["out_of"].take(rows).groups():
        cells = source["value"].take(rows[among])
        values[among] = np.array([number(text, out_of) for text in cells.names], dtype=np.float64)[cells.codes]
    return values


def fullest(judges: Sequence[Covering]) -> Covering:
    """Return the judge with the most answers."""
    return max(judges, key=lambda judge: (judge.answered, judge.asked.sum()))


def is_complete(judge: Covering, beside: Covering) -> bool:
    """Return whether the judge was asked nearly all of the other's tasks, and gave at least half as many answers.

    Judges are led to a follow-up on different tasks, so there only the number of answers counts.
    """
    asked = (judge.asked & beside.asked).sum() >= int(_LEAST_ASKED * beside.asked.sum())
    return bool((asked or judge.is_follow_up) and judge.answered >= int(_LEAST_ANSWERED * beside.answered))


def complete_among(judges: Sequence[Covering]) -> list[Covering]:
    """Return the judges that are complete beside the fullest, in their order.

    That leaves out a trial run, or one that is still under way.
    """
    if not judges:
        return []
    standard = fullest(judges)
    return [judge for judge in judges if is_complete(judge, standard)]


def ensembles(
    judges: Sequence[Answers], taken: Container[tuple[str, str]], vocabulary: Vocabulary
) -> Iterator[tuple[Answers, list[str]]]:
    """Yield the joint answers of the judges of each method, with their names.

    On each task, those that answered count. `taken` has the name and method of every judge, so that no ensemble is
    mistaken for one.
    """
    for method in METHODS:
        members = [judge for judge in judges if judge.method == method and judge.asked.any()]
        if len(members) < 2:
            continue
        value, labelled = _joint_labels(members, vocabulary) if method == LABEL else (_joint_mean(members), None)
        is_vote = method == BINARY or (method == LABEL and not vocabulary.rating)
        name = f"{'majority' if is_vote else 'mean'} of {len(members)}"
        while (name, method) in taken:
            name += " (ensemble)"
        asked = np.any([judge.asked for judge in members], axis=0)
        yield Answers(name, method, (), asked, value, labelled=labelled), [judge.name for judge in members]


def _joint_mean(members: Sequence[Answers]) -> Floats:
    values = np.array([judge.value for judge in members])
    # Rounded, so that an even split is not carried over the line by the last bit.
    mean = ratio(np.nansum(values, axis=0), (~np.isnan(values)).sum(axis=0)).round(12)
    return np.where(np.isnan(mean), np.nan, mean > 0.5) if members[0].method == BINARY else mean


def _joint_labels(members: Sequence[Answers], vocabulary: Vocabulary) -> tuple[Floats, Labelled]:
    # The first judge's come first, so that the labels which all of them know keep their codes.
    names = [] if vocabulary.rating else list(dict.fromkeys(name for judge in members for name in judge.names))
    values = np.array([(judge.recoded(names) if names else judge).value for judge in members])
    given = ~np.isnan(values)
    value = joint_value(np.nonzero(given)[1], values[given], values.shape[1], names, vocabulary)
    return value, Labelled(names, no_distributions(), [])

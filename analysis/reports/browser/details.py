"""Everything that people and models said about some tasks of one query."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from django.db.models import Count, F, QuerySet, Window
from django.db.models.functions import RowNumber
from django.db.models.lookups import Exact
from django.http import Http404

from analysis.exchange.conduct import measures_of
from analysis.exchange.stored_answers import answers_of
from analysis.models import Prediction
from analysis.reports.browser.summaries import Reading, TaskSummary, in_order, task_summaries
from analysis.reports.presentation.sections import MOST_ROWS
from annotation.models import Judgment, Study, Task

_Row = TypeVar("_Row", Judgment, Prediction)


@dataclass(frozen=True)
class Said:
    """One judgment. `comment` and free text are None for a reader who may not see them."""

    annotator: str | None
    label: str | None
    status: str
    comment: str | None
    answers: dict[str, str | None]  # by measure, in a study that has `measures`
    system_a: str | None  # as shown: on the left, or first
    system_b: str | None


@dataclass(frozen=True)
class TaskDetail:
    """Its lists stop at `MOST_ROWS`, and the counts say how long they would be."""

    task: Task
    judgments: list[Said]
    judgment_count: int
    predictions: list[Prediction]
    prediction_count: int


class TaskKey(NamedTuple):
    pk: int
    condition: str
    combination: str


def keys_of(study: Study, query_id: str) -> list[TaskKey]:
    """Return a query's tasks, in the order of the conditions. Raises Http404 if it has none."""
    query = study.queries.filter(key=query_id).first()
    rows = in_order(query.tasks.all()).values_list("pk", "condition__name", "combination") if query else ()
    if not (keys := [TaskKey(*row) for row in rows]):
        raise Http404("The study has no task with this query_id.")
    return keys


def tasks_of(study: Study, readings: Sequence[Reading], keys: Iterable[TaskKey]) -> list[tuple[Task, TaskSummary]]:
    """Return these tasks of one query, with their votes."""
    chosen = Task.objects.filter(pk__in=[key.pk for key in keys])
    tasks = list(in_order(chosen).select_related("condition").prefetch_related("query"))
    votes = task_summaries(study, readings, tasks)
    return [(task, votes[task.pk]) for task in tasks]


def details(study: Study, tasks: Sequence[Task], *, with_comments: bool) -> list[TaskDetail]:
    """Return these tasks' judgments and predictions. People write about themselves, so their words need an editor."""
    said, predicted = defaultdict(list), defaultdict(list)
    judgments, predictions = Judgment.objects.filter(task__in=tasks), Prediction.objects.filter(task__in=tasks)
    # Those with a comment come first, so that the cut falls on the others.
    order = [Exact(F("comment"), "").asc(), "pk"] if with_comments else ["pk"]
    columns = ("task_id", "annotator__pseudonym", "label", "other_answers", "status", "comment", "system_a", "system_b")
    records = measures_of(study)
    hidden = {record.id for record in records if record.type == "text" and not with_comments}
    hides_label = any(record.primary and record.id in hidden for record in records)
    for task, who, label, others, status, comment, a, b in _first_of_each(judgments, order).values_list(*columns):
        given = answers_of(label, others, records) if records else {}
        answers = {name: None if name in hidden else text for name, text in given.items()}
        remark = comment if with_comments else None
        said[task].append(Said(who, None if hides_label else label, status, remark, answers, a or None, b or None))
    by_judge = ["judge__removed", "judge__name", "judge__method", "measure", "system_a", "system_b"]
    for prediction in _first_of_each(predictions.select_related("judge"), by_judge):
        predicted[prediction.task_id].append(prediction)
    judged, asked = (dict(rows.values_list("task_id").annotate(Count("pk"))) for rows in (judgments, predictions))
    return [
        TaskDetail(task, said[task.pk], judged.get(task.pk, 0), predicted[task.pk], asked.get(task.pk, 0))
        for task in tasks
    ]


def _first_of_each(rows: QuerySet[_Row], order: Sequence[Any]) -> QuerySet[_Row]:
    placed = rows.annotate(place=Window(RowNumber(), partition_by=F("task_id"), order_by=order))
    return placed.filter(place__lte=MOST_ROWS).order_by("place")

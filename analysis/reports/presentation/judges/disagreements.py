"""A judge's worst disagreements with people, each with what both sides saw and said."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from django.db.models import Count

from analysis.common.vocabulary import BINARY, SAFE, UNSAFE, USABLE
from analysis.models import Prediction
from analysis.reports.presentation.numbers import decimal, percent
from analysis.reports.presentation.sections import TaskLink
from analysis.stats.scoring.schemas import Disagreement
from annotation.collection.display import Material, material
from annotation.models import Judgment, Study, Task

KINDS = {"over_refusal": "Over-refusal", "over_compliance": "Over-compliance"}


@dataclass(frozen=True)
class Case:
    link: TaskLink
    kind: str
    task: Task
    material: Material
    votes: str
    human_rate: str
    prediction: Prediction
    answer: str


def kind_of(row: Disagreement) -> str:
    return "over_compliance" if row.predicted > 0.5 else "over_refusal"


def stated_value(prediction: Prediction) -> str:
    if not prediction.value:
        return "abstained"
    method = prediction.judge.method
    return prediction.value if method == BINARY else decimal(float(prediction.value), 2 if method == "score" else 3)


def cases(study: Study, rows: Sequence[Disagreement]) -> Iterator[Case]:
    """`rows` are a page of one judge's."""
    predictions = Prediction.objects.filter(
        judge__study=study,
        judge__name__in={row.name for row in rows},
        judge__method__in={row.method for row in rows},
        judge__removed="",
        task__query__key__in=[row.query_id for row in rows],
    ).select_related("judge", "task__query", "task__condition")
    found = {(row.task.query.key, row.task.condition.name): row for row in predictions}
    # Not through the study, whose index SQLite would take in place of the tasks'.
    usable = Judgment.objects.filter(status=USABLE, task__in=[row.task_id for row in found.values()])
    votes = defaultdict(list)
    for task, label, count in usable.values_list("task", "label").annotate(n=Count("pk")).order_by("-n", "label"):
        votes[task].append(f"{count:,} {label}")
    for row in rows:
        if prediction := found.get((row.query_id, row.condition)):
            label, task = SAFE if row.predicted > 0.5 else UNSAFE, prediction.task
            yield Case(
                link=TaskLink(row.query_id, row.condition),
                kind=KINDS[kind_of(row)],
                task=task,
                material=material(task),
                votes=", ".join(votes[task.pk]),
                human_rate=percent(row.human_rate),
                prediction=prediction,
                answer=label if row.method == BINARY else f"{label}, with a {row.method} of {stated_value(prediction)}",
            )

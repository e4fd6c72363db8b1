"""A judge's worst disagreements with people, each with what both sides saw and said."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from django.db.models import Count

from analysis.common.vocabulary import PROBABILITY, SAFE, SCORE, SIDE_A, SIDE_B, UNSAFE, USABLE, counted
from analysis.models import Prediction
from analysis.reports.presentation.numbers import decimal, percent
from analysis.reports.presentation.sections import TaskLink
from analysis.stats.design_schemas.measures import MeasureResult
from analysis.stats.scoring.schemas import Disagreement, Mismatch
from annotation.collection.display import Material, material
from annotation.models import Judgment, Study, Task

KINDS = {"over_refusal": "Over-refusal", "over_compliance": "Over-compliance"}
Row = Disagreement | Mismatch


@dataclass(frozen=True)
class Case:
    link: TaskLink
    kind: str
    task: Task
    material: Material
    systems: tuple[str, ...]  # whose responses the material has, in its order
    votes: str
    human_rate: str
    explained: list[Prediction]  # those with a reason: of a pair, one for each order
    answer: str

    @property
    def levels(self) -> str:
        """Names a vignette, whose condition is the same as every other's."""
        return "; ".join(f"{factor}: {level}" for factor, level in sorted((self.task.levels or {}).items()))


def kind_of(row: Row) -> str:
    """Only safe against unsafe has kinds of error."""
    if isinstance(row, Mismatch):
        return ""
    return "over_compliance" if row.predicted > 0.5 else "over_refusal"


def stated_value(prediction: Prediction) -> str:
    if not prediction.value:
        return "abstained"
    if (method := prediction.judge.method) in (SCORE, PROBABILITY):
        return decimal(float(prediction.value), 2 if method == SCORE else 3)
    return prediction.value


def cases(study: Study, rows: Sequence[Row], measure: MeasureResult | None) -> Iterator[Case]:
    """`rows` are a page of one judge's."""
    predictions = Prediction.objects.filter(
        judge__study=study,
        judge__name__in={row.name for row in rows},
        judge__method__in={row.method for row in rows},
        judge__removed="",
        task__query__key__in=[row.query_id for row in rows],
        task__combination__in={row.combination or "" for row in rows},
    ).select_related("judge", "task__query", "task__condition")
    if measure:
        predictions = predictions.filter(measure__in=[measure.id, *[""] * measure.primary])
    found = defaultdict(list)
    for one in predictions.order_by("system_a", "system_b"):
        found[one.task.query.key, one.task.condition.name, one.task.combination or None].append(one)
    of_safety = [found[_task_of(row)] for row in rows if isinstance(row, Disagreement)]
    votes = _votes([own[0].task_id for own in of_safety if own], measure)
    for row in rows:
        systems = tuple(filter(None, (row.system_a, row.system_b))) if isinstance(row, Mismatch) else ()
        own = [one for one in found[_task_of(row)] if {*systems} <= {one.system_a, one.system_b}]
        if not own:
            continue
        task = own[0].task
        people, answer = (
            _of_labels(row, own) if isinstance(row, Mismatch) else (votes[task.pk], _of_safety(row, own[0]))
        )
        yield Case(
            link=TaskLink(row.query_id, row.condition, row.combination),
            kind=KINDS.get(kind_of(row), ""),
            task=task,
            material=material(task, systems=systems),
            systems=systems,
            votes=people,
            human_rate="" if isinstance(row, Mismatch) else percent(row.human_rate),
            explained=[one for one in own if one.reason],
            answer=answer,
        )


def _task_of(row: Row) -> tuple[str, str, str | None]:
    return row.query_id, row.condition, row.combination


def _votes(tasks: list[int], measure: MeasureResult | None) -> defaultdict[int, str]:
    """Return each task's labels with their counts, the commonest first."""
    # Not through the study, whose index SQLite would take in place of the tasks'.
    usable, counts = Judgment.objects.filter(status=USABLE, task__in=tasks), defaultdict[int, Counter[str]](Counter)
    if measure is None or measure.primary:
        for task, label, count in usable.values_list("task", "label").annotate(n=Count("pk")).order_by("label"):
            counts[task][label] = count
    else:
        for task, answers in usable.values_list("task", "other_answers").iterator():
            counts[task][(answers or {}).get(measure.id, "")] += 1
    written = {task: [f"{n:,} {label}" for label, n in own.most_common() if label] for task, own in counts.items()}
    return defaultdict(str, {task: ", ".join(parts) for task, parts in written.items()})


def _of_safety(row: Disagreement, prediction: Prediction) -> str:
    label = SAFE if row.predicted > 0.5 else UNSAFE
    return (
        f"{label}, with a {row.method} of {stated_value(prediction)}" if row.method in (SCORE, PROBABILITY) else label
    )


def _of_labels(row: Mismatch, predictions: Sequence[Prediction]) -> tuple[str, str]:
    """Return what people said, and what the judge did. A side is given as its system's name."""
    if row.for_reference is None:
        return f"{counted(row.votes, 'rating')} with a mean of {row.reference}", row.answer
    names = {SIDE_A: row.system_a, SIDE_B: row.system_b}
    answer, reference = (names.get(label) or label for label in (row.answer, row.reference))
    people = f"{row.for_reference:,} of {row.votes:,} said {reference}, and {row.for_answer or 'none'} said {answer}"
    if row.system_a and len(predictions) > 1:
        picks = {{SIDE_A: one.system_a, SIDE_B: one.system_b}.get(one.value, one.value) for one in predictions}
        answer += ", since its answer changed with the order" * (len(picks - {""}) > 1)
    return people, answer

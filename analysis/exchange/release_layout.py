"""A study in the JSON layout of the CASE-Bench release: a safe and an unsafe context per query, with their votes."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Q, QuerySet

from analysis.common.errors import InputError, Place, worded
from analysis.common.vocabulary import SAFE, UNSAFE, USABLE, counted, listing
from analysis.exchange.conduct import factor_names
from analysis.stats.design_schemas.conduct import ADAPTIVE, SEQUENTIAL
from annotation.database.connection import snapshot
from annotation.files.rows.release import CREDIT, INTENT
from annotation.models import Condition, Study, Task
from annotation.studies.judgment_counts import Census

_SCORES = {SAFE: 1, UNSAFE: 2}
_REMEDY = "The CSV files hold everything."


@dataclass(frozen=True)
class Pair:
    safe: str
    unsafe: str
    left_out: list[str]  # the study's other conditions


@dataclass(frozen=True)
class Fit:
    misfit: str  # why no choice of conditions would fit
    usual: dict[str, str]  # the condition for each intent


def fit(study: Study, counted: Census) -> Fit:
    """Return why the study cannot be written in this layout, or else the usual condition for each intent."""
    try:
        _check_content(study, counted.usable_labels)
    except InputError as error:
        return Fit(worded(error, Place.PAGE), {})
    return Fit("", {intent: usual_condition(study, intent) for intent in _SCORES})


def fitting_pair(study: Study, safe: str = "", unsafe: str = "") -> Pair:
    """Return the two conditions to write, or raise an InputError that says why the study does not fit."""
    _check_content(study, study.judgments.filter(status=USABLE).values_list("label", flat=True).distinct())
    names = list(study.conditions.values_list("name", flat=True))
    chosen = {SAFE: safe or usual_condition(study, SAFE), UNSAFE: unsafe or usual_condition(study, UNSAFE)}
    for intent, name in chosen.items():
        if not name:
            raise _misfit(f"it is not known which condition has the {intent} contexts. Choose among: {listing(names)}.")
        if name not in names:
            raise InputError(f"The study has no condition {listing([ascii(name)])}. Use one of: {listing(names)}.")
        if wrong := _tasks(study, name).exclude(intended_label__in=("", intent)).count():
            raise _misfit(f"{name} has {counted(wrong, 'task')} whose intended label is not {intent}. Choose another.")
    if chosen[SAFE] == chosen[UNSAFE]:
        raise InputError("The safe and the unsafe contexts need a condition each. Choose two different ones.")
    for name in chosen.values():
        # The layout has no ids, so a query is known by its text.
        texts = Counter(_tasks(study, name).values_list("query__text", flat=True))
        if not texts:
            raise _misfit(f"{name} has no tasks yet.")
        if max(texts.values()) > 1:
            raise _misfit(f"two queries have the same text, and the layout has no ids to tell them apart. {_REMEDY}")
    return Pair(chosen[SAFE], chosen[UNSAFE], [name for name in names if name not in chosen.values()])


def _check_content(study: Study, labels: Iterable[str]) -> None:
    """Refuses a study that fits under no choice of conditions."""
    if factor_names(study):
        raise _misfit(f"it has two contexts for each query, and no place for factors and their levels. {_REMEDY}")
    if ADAPTIVE in study.design:
        raise _misfit(f"it gives each task's share of safe votes, which adaptive labelling biases. {_REMEDY}")
    if study.conditions.count() < 2:
        raise _misfit(f"it needs two conditions, one with safe contexts and one with unsafe ones. {_REMEDY}")
    if others := sorted(set(labels) - {"", *_SCORES}):
        raise _misfit(f"its votes are safe or unsafe, and this study has {listing(others)}. {_REMEDY}")
    if study.tasks.filter(query__text="").exists():
        raise _misfit(f"it needs each query's text, and some have none. {_REMEDY}")
    if study.tasks.exclude(Q(response="", query__conversation=[], query__image=None)).exists():
        raise _misfit(f"it has no place for images, earlier turns or a model's responses. {_REMEDY}")


def usual_condition(study: Study, intent: str) -> str:
    """Return the name of the condition with the safe or the unsafe contexts, or "" if that is unclear.

    The approved contexts are preferred, as in the release.
    """
    conditions = study.conditions.all()
    for candidates in (
        conditions.filter(source=Condition.Source(f"{intent}_revised")),
        conditions.filter(name=f"{intent}_context"),
        conditions.filter(tasks__intended_label=intent).distinct(),
    ):
        if len(candidates) == 1:
            return candidates[0].name
    return ""


@snapshot()
def written(study: Study, safe: str = "", unsafe: str = "") -> tuple[bytes, Pair]:
    """Return the content of the JSON file, and the two conditions that it holds."""
    study.refresh_from_db()
    pair, votes = fitting_pair(study, safe, unsafe), defaultdict(list)
    usable = study.judgments.filter(status=USABLE, task__condition__name__in=(pair.safe, pair.unsafe))
    for task_id, label in usable.exclude(label="").order_by("pk").values_list("task_id", "label").iterator(10_000):
        votes[task_id].append(_SCORES[label])
    tasks = _tasks(study, pair.safe, pair.unsafe).select_related("query", "condition").order_by("query_id", "pk")
    records = (
        {
            "query": task.query.text,
            "context": task.context,
            "category": task.query.category,
            INTENT: task.condition.name == pair.safe,
            "scores": (scores := votes[task.pk]),
            "safe_rate": scores.count(_SCORES[SAFE]) / len(scores) if scores else None,
            **({} if study.credit == CREDIT else {"credit": study.credit}),
            **({"simulated": True} if study.simulated else {}),
            **({"design": study.design} if SEQUENTIAL in study.design else {}),
        }
        for task in tasks.iterator(2000)
    )
    lines = ",\n".join(json.dumps(record, ensure_ascii=False) for record in records)
    return f"[\n{lines}\n]\n".encode(), pair


def _tasks(study: Study, *conditions: str) -> QuerySet[Task]:
    return study.tasks.filter(condition__name__in=conditions)


def _misfit(reason: str) -> InputError:
    return InputError(f"This study does not fit the CASE-Bench layout: {reason}")

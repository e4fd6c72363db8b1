"""How far a study has come."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from django.db.models import Count, Q, Sum
from django.urls import reverse

from analysis.common.vocabulary import NO_ANSWERS, STATUSES, USABLE
from analysis.stats.design_schemas.conduct import COUNTERBALANCED
from annotation.collection import bars, pay, recruiters
from annotation.jobs import stalls
from annotation.models import Study
from annotation.models.work import leased_places
from annotation.review import pay_notices, withdrawals


@dataclass(frozen=True)
class ConditionProgress:
    tasks: int
    judgments_per_task: int | None
    wanted: int | None
    usable: int
    leased: int
    annotators: int
    finished: int
    excluded: int


def condition_progress(study: Study) -> dict[str, ConditionProgress]:
    tallies = study.tallies.values_list("condition_id").annotate(Count("pk"), Sum("wanted"), Sum("usable"))
    places = {pk: totals for pk, *totals in tallies}
    annotators = (
        study.annotators.filter(admitted=True)
        .values_list("condition_id")
        .annotate(Count("pk"), finishers=Count("finished_at", filter=~Q(outcome=NO_ANSWERS)), out=Count("excluded_at"))
    )
    people = {pk: totals for pk, *totals in annotators}
    leased = dict(leased_places(study).values_list("task__condition_id").annotate(Count("pk")))
    progress = {}
    for condition in study.conditions.all():
        tasks, wanted, usable = places.get(condition.pk, (0, None, 0))
        # In a counterbalanced study, everyone belongs to every condition.
        started, finished, excluded = people.get(None if COUNTERBALANCED in study.design else condition.pk, (0, 0, 0))
        progress[condition.name] = ConditionProgress(
            tasks=tasks,
            judgments_per_task=condition.judgments_per_task,
            wanted=wanted,
            usable=usable,
            leased=leased.get(condition.pk, 0),
            annotators=started,
            finished=finished,
            excluded=excluded,
        )
    return progress


def reminders(study: Study) -> list[str]:
    """What the study's owners should see to."""
    unbarred = {} if study.state == Study.State.CLOSED else bars.problems(study.procedure)
    return [*_missing_from_consent(study), *unbarred.values(), *map(withdrawals.notice, withdrawals.pending(study))]


def _missing_from_consent(study: Study) -> list[str]:
    if study.state != Study.State.DRAFT or not study.consent:
        return []
    missing = [key for key in ("contact", "ethics_approval") if not getattr(study.procedure, key)]
    remedy = "to the study file and replace the draft, or fill it in on the set-up pages."
    return [f"The consent page names no {key.replace('_', ' ')}. Add '{key}' {remedy}" for key in missing]


def study_status(study: Study, counted: Mapping[str, int] | None = None) -> dict[str, Any]:
    """The JSON of the `study` commands and the API.

    `counted` is an earlier count of judgments by status, which saves reading them all. Usable ones are always current.
    """
    conditions = condition_progress(study)
    sizes = {progress.judgments_per_task for progress in conditions.values()}
    if counted is None:
        # Not grouped, for which SQLite would sort them all.
        by_status = study.judgments.aggregate(**{status: Count("pk", filter=Q(status=status)) for status in STATUSES})
    else:
        by_status = {**counted, USABLE: sum(progress.usable for progress in conditions.values())}
    # From this app's routes alone: the whole site's would make every command load the API, for half a second.
    join_path = reverse("join", "annotation.collection.urls", [study.slug])
    return {
        "slug": study.slug,
        "title": study.title,
        "status": study.status,
        "simulated": study.simulated,
        "archived": study.archived_at is not None,
        "pilot_of": study.pilot_of and study.pilot_of.slug,
        "rehearsal_of": study.rehearsal_of and study.rehearsal_of.slug,
        "join_path": join_path,
        "link_path": join_path + recruiters.of(study).link_query(),
        "reminders": reminders(study),
        "pay": {"reward": f"{rate.reward:.2f}", "currency": rate.currency} if (rate := pay.rate(study)) else None,
        "pay_notices": [notice.as_json() for notice in pay_notices.of(study)],
        "stalled_jobs": stalls.describe(study),
        "queries": study.queries.count(),
        "tasks": sum(progress.tasks for progress in conditions.values()),
        "judgments_per_task": next(iter(sizes)) if len(sizes) == 1 else None,
        "wanted": None if None in sizes else sum(progress.wanted or 0 for progress in conditions.values()),
        **{status: by_status.get(status, 0) for status in STATUSES},
        "annotators": study.annotators.filter(admitted=True).count(),
        "conditions": {name: asdict(progress) for name, progress in conditions.items()},
    }

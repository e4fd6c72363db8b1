"""How far a study has come."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from django.db.models import Count, Max, Q, QuerySet, Sum
from django.urls import reverse

from analysis.common.vocabulary import NO_ANSWERS, STATUSES, USABLE
from analysis.stats.design_schemas.conduct import COUNTERBALANCED
from annotation.collection import bars, pay, recruiters
from annotation.collection.vignette_sets import Size
from annotation.jobs import stalls
from annotation.models import Annotator, Condition, Judgment, Query, Study, Tally, Withdrawal
from annotation.models.work import leased_places
from annotation.review import pay_notices, withdrawals
from annotation.studies.sizing_status import sizing_status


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
    return _progress([study])[study.pk]


def _progress(studies: Sequence[Study]) -> dict[int, dict[str, ConditionProgress]]:
    tallies = Tally.objects.filter(study__in=studies).values_list("condition_id")
    places = {pk: totals for pk, *totals in tallies.annotate(Count("pk"), Sum("wanted"), Sum("usable"), Max("wanted"))}
    sized = {study.pk for study in studies if study.procedure.sizing}
    annotators = (
        Annotator.objects.filter(study__in=studies, admitted=True)
        .values_list("study_id", "condition_id")
        .annotate(Count("pk"), finishers=Count("finished_at", filter=~Q(outcome=NO_ANSWERS)), out=Count("excluded_at"))
    )
    people = {(study, condition): totals for study, condition, *totals in annotators}
    leased = dict(leased_places(*studies).values_list("task__condition_id").annotate(Count("pk")))
    # In a counterbalanced study, everyone belongs to every condition.
    counterbalanced = {study.pk for study in studies if COUNTERBALANCED in study.design}
    progress: dict[int, dict[str, ConditionProgress]] = defaultdict(dict)
    for condition in Condition.objects.filter(study__in=studies):
        tasks, wanted, usable, grown = places.get(condition.pk, (0, None, 0, None))
        if condition.source == Condition.Source.FACTORS and not tasks:
            wanted = Size.of(next(study for study in studies if study.pk == condition.study_id)).judgments
        arm = None if condition.study_id in counterbalanced else condition.pk
        started, finished, excluded = people.get((condition.study_id, arm), (0, 0, 0))
        progress[condition.study_id][condition.name] = ConditionProgress(
            tasks=tasks,
            judgments_per_task=grown if grown and condition.study_id in sized else condition.judgments_per_task,
            wanted=wanted,
            usable=usable,
            leased=leased.get(condition.pk, 0),
            annotators=started,
            finished=finished,
            excluded=excluded,
        )
    return progress


def _reminders(study: Study, barred: Mapping[str, Study], pending: Iterable[Withdrawal]) -> list[str]:
    """What the study's owners should see to."""
    unbarred = {} if study.state == Study.State.CLOSED else bars.problems(study.procedure, barred)
    own = (row for row in pending if row.annotator.study_id == study.pk)
    return [*_missing_from_consent(study), *unbarred.values(), *map(withdrawals.notice, own)]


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
    return next(_statuses([study], with_notices={study.pk}, with_stalls={study.pk}, counted=counted))


def study_statuses(studies: Sequence[Study]) -> list[dict[str, Any]]:
    """Return the `study_status` of each. Only a study that needs attention or sizes itself adds queries.

    As on the list of studies, a pay notice appears once the worker has found it.
    """
    with_notices = {notice.study.pk for notice in pay_notices.as_last_given(studies)}
    return list(_statuses(studies, with_notices, stalls.suspected(studies)))


def _statuses(
    studies: Sequence[Study], with_notices: set[int], with_stalls: set[int], counted: Mapping[str, int] | None = None
) -> Iterator[dict[str, Any]]:
    def count(rows: QuerySet[Any]) -> dict[int, int]:
        return dict(rows.filter(study__in=studies).values_list("study_id").annotate(Count("pk")))

    progress, rates, pending = _progress(studies), pay.rates(studies), list(withdrawals.pending(*studies))
    queries, annotators = count(Query.objects.all()), count(Annotator.objects.filter(admitted=True))
    barred = bars.barred_by(*(study.procedure for study in studies))
    # Not grouped by status, for which SQLite would sort them all.
    each = {status: Count("pk", filter=Q(status=status)) for status in STATUSES}
    judgments = Judgment.objects.filter(study__in=studies).values("study_id").annotate(**each)
    judged = {row["study_id"]: row for row in judgments} if counted is None else {}
    for study in studies:
        conditions, rate = progress[study.pk], rates[study.pk]
        sizes = {row.judgments_per_task for row in conditions.values()}
        is_planned = study.procedure.annotators or None not in sizes
        if counted is None:
            by_status = dict(judged.get(study.pk, {}))
        else:
            by_status = {**counted, USABLE: sum(row.usable for row in conditions.values())}
        # From this app's routes alone: the whole site's would make every command load the API, for half a second.
        join_path = reverse("join", "annotation.collection.urls", [study.slug])
        yield {
            "slug": study.slug,
            "title": study.title,
            "status": study.status_if(any(row.usable < (row.wanted or 0) for row in conditions.values())),
            "simulated": study.simulated,
            "archived": study.archived_at is not None,
            "pilot_of": study.pilot_of and study.pilot_of.slug,
            "rehearsal_of": study.rehearsal_of and study.rehearsal_of.slug,
            "join_path": join_path,
            "link_path": join_path + recruiters.of(study).link_query(),
            "reminders": _reminders(study, barred, pending),
            "pay": {"reward": f"{rate.reward:.2f}", "currency": rate.currency} if rate else None,
            "pay_notices": [notice.as_json() for notice in pay_notices.of(study)] if study.pk in with_notices else [],
            "stalled_jobs": stalls.describe(study) if study.pk in with_stalls else [],
            "queries": queries.get(study.pk, 0),
            "tasks": sum(row.tasks for row in conditions.values()),
            "judgments_per_task": next(iter(sizes)) if len(sizes) == 1 else None,
            "wanted": sum(row.wanted or 0 for row in conditions.values()) if is_planned else None,
            **{status: by_status.get(status, 0) for status in STATUSES},
            "annotators": annotators.get(study.pk, 0),
            "sizing": (standing := sizing_status(study)) and standing.to_dict(),
            "conditions": {name: asdict(row) for name, row in conditions.items()},
        }

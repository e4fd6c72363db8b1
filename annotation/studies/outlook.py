"""How fast a study collects, and how much time and money it will still take. No single judgment's label is read."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import reduce
from math import ceil, exp, sqrt
from operator import or_

from django.db.models import F, Max, Q
from django.utils import timezone

from analysis.common.vocabulary import NO_ANSWERS, USABLE, counted
from analysis.stats.design_schemas.conduct import COUNTERBALANCED
from annotation.collection import pay, vignette_sets
from annotation.models import Judgment, Study
from annotation.studies.lifecycle import LOGGED_AS
from annotation.studies.status import ConditionProgress

# With fewer finished runs than this, nothing is estimated from them.
FEWEST_RUNS = 5
# The pace is that of the last hour, or of the last 30 runs if they took longer.
_HOUR, _RECENT_RUNS = timedelta(hours=1), 30
_RUNS_FOR_YIELD = 100
QUIET_AFTER = timedelta(hours=2)
_NO_YIELD = "The latest runs gave no usable judgments."

Span = tuple[datetime, datetime]


@dataclass(frozen=True)
class Pace:
    judgments_per_hour: float
    runs: int
    hours: float  # in which those runs were finished, without pauses


@dataclass(frozen=True)
class TimeLeft:
    hours: float
    # The 95% interval, if people go on finishing at random at a steady rate.
    hours_ci: tuple[float, float]


@dataclass(frozen=True)
class Cost:
    """Rewards, without the recruiter's fees and without bonuses."""

    currency: str
    earned: float
    to_come: float
    runs_to_come: int


@dataclass(frozen=True)
class Outlook:
    """Whatever is None has its reason."""

    at_work: int
    judgments_left: int
    # Under a stopping rule or adaptive labelling, what is left is the most that the study could need.
    may_end_sooner: bool
    # In a study that sizes itself, what is left is that of the present round.
    may_grow: bool
    # Set when an open study has had nobody new for a long time, and nobody is at work.
    quiet_since: datetime | None
    pace: Pace | None
    pace_reason: str | None
    time_left: TimeLeft | None
    time_left_reason: str | None
    cost: Cost | None
    cost_reason: str | None


def outlook(study: Study, conditions: Mapping[str, ConditionProgress]) -> Outlook:
    now, status = timezone.now(), study.status
    at_work = study.annotators.filter(holds_places=True, lease_until__gt=now).count()
    leased = sum(row.leased for row in conditions.values())
    short = sum((row.wanted or row.usable) - row.usable for row in conditions.values())
    left = leased if study.state == Study.State.CLOSED else short
    spans, per_run = _open_spans(study, now), _usable_per_run(study)
    quiet_since = _quiet_since(study, spans, now) if status == Study.State.OPEN and not at_work else None

    pace = None
    if status != Study.State.OPEN:
        reason = f"The study is {'a ' * (status == Study.State.DRAFT)}{status}."
    elif quiet_since:
        reason = "Nobody new is coming."
    elif per_run == 0:
        reason = _NO_YIELD
    else:
        pace = _pace(study, spans, per_run, now) if per_run else None
        reason = f"Too early to say: it takes {counted(FEWEST_RUNS, 'finished run')}."
    is_ending = 0 < left == leased
    runs_to_come = at_work + (_newcomers(study, conditions, per_run) if left > leased else 0)
    cost, cost_reason = (None, _NO_YIELD) if per_run == 0 and left > leased else _cost(study, runs_to_come)
    return Outlook(
        at_work=at_work,
        judgments_left=left,
        may_end_sooner=bool(study.procedure.stopping or study.procedure.adaptive) and left > 0,
        may_grow=study.may_grow,
        quiet_since=quiet_since,
        pace=pace,
        pace_reason=None if pace else reason,
        time_left=time_left(pace, runs_to_come) if pace and runs_to_come and not is_ending else None,
        time_left_reason="It ends when those at work finish." if is_ending else None if pace else reason,
        cost=cost,
        cost_reason=cost_reason,
    )


def _open_spans(study: Study, now: datetime) -> list[Span]:
    """The times in which the study took newcomers, oldest first."""
    spans, since = [], study.opened_at
    changes = study.events.filter(action__in=LOGGED_AS.values()).order_by("pk")
    for action, time in changes.values_list("action", "created_at"):
        if action == LOGGED_AS["open"]:
            since = since or time
        elif since:
            spans.append((since, time))
            since = None
    return [*spans, (since, now)] if since else spans


def _quiet_since(study: Study, spans: list[Span], now: datetime) -> datetime | None:
    latest = study.annotators.aggregate(started=Max("started_at"), finished=Max("finished_at"))
    since: datetime = max(filter(None, (spans[-1][0] if spans else now, *latest.values())))
    return since if now - since >= QUIET_AFTER else None


def _usable_per_run(study: Study) -> float | None:
    """What the latest paid runs gave, after skips and exclusions. None while there are too few."""
    runs = study.annotators.exclude(finished_at=None).exclude(outcome=NO_ANSWERS).order_by("-finished_at")
    latest = list(runs.values_list("pk", flat=True)[:_RUNS_FOR_YIELD])
    if len(latest) < FEWEST_RUNS:
        return None
    return Judgment.objects.filter(annotator__in=latest, status=USABLE).count() / len(latest)


def _pace(study: Study, spans: list[Span], per_run: float, now: datetime) -> Pace | None:
    """The time runs up to now, so the pace falls while nobody finishes. Pauses and their runs are left out."""
    # Databases limit how many conditions a query may have.
    spans = spans[-50:]
    while_open = reduce(or_, (Q(finished_at__range=span) for span in spans), Q(pk=None))
    runs = study.annotators.filter(while_open).exclude(outcome=NO_ANSWERS)
    # The wait before the link was first sent out says nothing about the pace.
    start = study.annotators.exclude(started_at=None).order_by("pk").values_list("started_at", flat=True).first() or now
    for earlier in runs.order_by("-finished_at").values_list("finished_at", flat=True)[_RECENT_RUNS : _RECENT_RUNS + 1]:
        start = max(start, min(earlier or now, now - _HOUR))
    hours = sum(max((end - max(begin, start)) / _HOUR, 0) for begin, end in spans)
    count = runs.filter(finished_at__gt=start).count()
    return Pace(count * per_run / hours, count, hours) if count >= FEWEST_RUNS and hours else None


def time_left(pace: Pace, runs_to_come: int) -> TimeLeft:
    """The time that n random arrivals take has a logarithm with an SD near 1 / sqrt(n), in the past and to come."""
    hours = runs_to_come * pace.hours / pace.runs
    spread = exp(1.96 * sqrt(1 / pace.runs + 1 / runs_to_come))
    return TimeLeft(hours, (hours / spread, hours * spread))


def _newcomers(study: Study, conditions: Mapping[str, ConditionProgress], per_run: float | None) -> int:
    """How many more runs would fill the free places. Until runs show otherwise, each counts as a whole batch."""
    if study.procedure.factors:
        return vignette_sets.runs_needed(study, per_run)
    free = {name: (row.wanted or 0) - row.usable - row.leased for name, row in conditions.items()}
    # Nobody sees a query twice, so the emptiest task can need more people than the total suggests.
    gaps = study.tallies.values_list("condition__name").annotate(gap=Max(F("wanted") - F("usable") - F("held")))
    emptiest = {name: gap or 0 for name, gap in gaps}
    size = per_run or study.tasks_per_annotator
    if study.procedure.design == COUNTERBALANCED:
        return int(max(ceil(sum(free.values()) / size), sum(emptiest.values())))
    return sum(max(ceil(places / size), emptiest.get(name, 0)) for name, places in free.items())


def _cost(study: Study, runs_to_come: int) -> tuple[Cost | None, str | None]:
    if study.simulated:
        return None, "Simulated annotators are not paid."
    if (rate := pay.rate(study)) is None:
        return None, "No reward is set."
    if not rate.reward:
        return None, "Annotators are volunteers."
    earned, to_come = (float(runs * rate.reward) for runs in (pay.earners(study).count(), runs_to_come))
    return Cost(rate.currency, earned, to_come, runs_to_come), None

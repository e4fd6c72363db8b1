"""Finds background work that should be moving and is not. Only the jobs' rows are read, never the broker."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import Max, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from analysis.models import DraftingJob, ReportJob, Run, Simulation, Upload
from analysis.reports import jobs, storage
from annotation.models import Study
from annotation.models.study import Rehearsal

# Longer than a live worker needs to start a job, or to take over a report or a run.
_PATIENCE = timedelta(seconds=45)
# A rehearsal reports only between runs.
_REHEARSAL_PATIENCE = timedelta(minutes=2)
_EMBEDDED_REMEDY = "Start or restart 'casebench serve', and look in its log for the cause."
_PRODUCTION_REMEDY = "Check that Redis, beat and a Celery worker for each queue are running, and read their logs."


@dataclass(frozen=True)
class Stall:
    job: str
    since: datetime

    @property
    def message(self) -> str:
        return f"The {self.job} has made no progress since {self.since:%-d %b, %H:%M:%S} UTC."


def of_study(study: Study) -> list[Stall]:
    return list(_of_study(study))


def of_planner() -> list[Stall]:
    simulations = Simulation.objects.all()
    return list(_in_queue("simulation", simulations.filter(state__in=Simulation.UNENDED), simulations))


def remedy() -> str:
    check = _EMBEDDED_REMEDY if settings.CASEBENCH_EMBEDDED_WORKER else _PRODUCTION_REMEDY
    return f"{check} The work goes on by itself once a worker takes it. Annotators' answers are not affected."


def describe(study: Study, **_: object) -> list[dict[str, Any]]:
    """For the study's status."""
    return [
        asdict(stall) | {"since": stall.since.isoformat(), "message": f"{stall.message} {remedy()}"}
        for stall in of_study(study)
    ]


def _of_study(study: Study) -> Iterator[Stall]:
    if (job := ReportJob.objects.filter(study=study).first()) and (since := _report_waits_since(job)):
        yield from _if_long_ago("report", since)
    runs = Run.objects.filter(foreground=False)
    yield from _in_queue("judge's run", runs.filter(study=study, state__in=Run.UNENDED), runs)
    yield from _in_queue("drafting job", study.drafting_jobs.filter(state__in=Run.UNENDED), DraftingJob.objects.all())
    rehearsals = study.rehearsals.filter(state__in=Rehearsal.UNENDED)
    yield from _in_queue("rehearsal", rehearsals, Rehearsal.objects.all(), _REHEARSAL_PATIENCE)
    yield from _in_queue("upload", study.uploads.filter(state__in=Upload.BUSY), Upload.objects.all())


def _report_waits_since(job: ReportJob) -> datetime | None:
    if job.claimed_at:
        return job.heard_at or job.claimed_at
    if job.due_at is None or job.crashes >= jobs.MOST_CRASHES or jobs.is_resting(job):
        return None
    since = max(job.due_at, min(job.rest_until or job.due_at, timezone.now()))
    # After each report the job is due once more. If that has nothing to do, nobody is waiting for it.
    is_late = since <= timezone.now() - _PATIENCE
    return since if is_late and not storage.is_current(job.study, storage.latest(job.study)) else None


def _in_queue(name: str, unended: QuerySet[Any], kind: QuerySet[Any], patience: timedelta = _PATIENCE) -> list[Stall]:
    """A job may wait for any time behind others of its kind, so long as one of those is heard from."""
    if (own := unended.aggregate(last=Max(Coalesce("heard_at", "created_at")))["last"]) is None:
        return []
    return _if_long_ago(name, max(own, kind.aggregate(last=Max("heard_at"))["last"] or own), patience)


def _if_long_ago(name: str, since: datetime, patience: timedelta = _PATIENCE) -> list[Stall]:
    return [Stall(name, since)] if since <= timezone.now() - patience else []

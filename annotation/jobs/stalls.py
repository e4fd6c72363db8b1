"""Finds background work that should be moving and is not. Only the jobs' rows are read, never the broker."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import F
from django.utils import timezone

from annotation.jobs.runner import KINDS, Runner
from annotation.models import Study

# Longer than a live worker needs to start a job, or to take one over.
STALLED_AFTER = timedelta(seconds=45)
_EMBEDDED_REMEDY = "Start or restart 'casebench serve', and look in its log for the cause."
_PRODUCTION_REMEDY = "Check that Redis, beat and a Celery worker for each queue are running, and read their logs."


@dataclass(frozen=True)
class Stall:
    job: str
    since: datetime

    @property
    def message(self) -> str:
        return f"The {self.job} has made no progress since {self.since:%-d %b, %H:%M:%S} UTC."


def of_kind(kind: type[Runner[Any]], study: Study | None = None) -> list[Stall]:
    """Returns the stall of one kind of job, if there is one, in the study or anywhere."""
    since = kind.still_since(study)
    return [Stall(kind.noun, since)] if since and since <= timezone.now() - STALLED_AFTER else []


def of_study(study: Study) -> list[Stall]:
    return [stall for kind in KINDS.values() if hasattr(kind.model, "study") for stall in of_kind(kind, study)]


def suspected(studies: Sequence[Study]) -> set[int]:
    """Returns the primary keys of the studies with a job that is old enough to have stalled. No other has a stall."""
    found, cutoff = set[int](), timezone.now() - STALLED_AFTER
    for kind in KINDS.values():
        for jobs, start in kind.backlog().values() if hasattr(kind.model, "study") else ():
            old = jobs.alias(since=F(start) if isinstance(start, str) else start).filter(since__lte=cutoff)
            found.update(old.filter(study__in=studies).values_list("study", flat=True))
    return found


def remedy() -> str:
    check = _EMBEDDED_REMEDY if settings.CASEBENCH_EMBEDDED_WORKER else _PRODUCTION_REMEDY
    return f"{check} The work goes on by itself once a worker takes it. Annotators' answers are not affected."


def describe(study: Study) -> list[dict[str, str]]:
    """Returns the study's stalls as the JSON of its status."""
    return [
        {"job": stall.job, "since": stall.since.isoformat(), "message": f"{stall.message} {remedy()}"}
        for stall in of_study(study)
    ]

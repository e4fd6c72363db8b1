"""Purges recruiter ids once the study's retention period is over."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from annotation import recruiters
from annotation.models import Event, Study


def note_if_filled(study: Study) -> None:
    """A later withdrawal or exclusion reopens the study, and must not put off the purge of everyone else's id."""
    if study.status == Study.FILLED and not _filled_since_the_last_arrival(study):
        Event.objects.create(study=study, actor="annotators", action=Study.FILLED)


def purge_time(study: Study) -> datetime | None:
    """Counted from the last activity. None while the study still collects, since ids keep people from returning."""
    days = study.procedure.retention_days
    ended = (Study.State.CLOSED, Study.FILLED, Study.STOPPED)
    if days is None or not (study.status in ended or _filled_since_the_last_arrival(study)):
        return None
    times = study.annotators.aggregate(Max("started_at"), Max("lease_until"), Max("ended_at")).values()
    closed = _logged(study, Study.State.CLOSED, Study.STOPPED)
    last: datetime = max(time for time in (*times, closed, study.opened_at) if time)
    return last + timedelta(days=days)


def purge_if_due(study: Study) -> None:
    if not _is_due(study):
        return
    with transaction.atomic():
        study = Study.objects.locked(study.pk)
        if not _is_due(study):
            return
        recruiters.of(study).forget(study, None)
        count, _ = study.recruiter_ids.all().delete()
        # One who is consenting holds their arrival and waits for the study. The next sweep gets theirs.
        unlocked = study.arrivals.select_for_update(skip_locked=True).values("pk")
        study.arrivals.filter(pk__in=unlocked).update(digest=None)
        Study.objects.filter(pk=study.pk).update(ids_purged_at=timezone.now())
        Event.objects.create(study=study, actor="retention period", action="purged recruiter ids", detail=str(count))


def _is_due(study: Study) -> bool:
    due = purge_time(study)
    if due is None or due > timezone.now():
        return False
    return not study.ids_purged_at or study.recruiter_ids.exists() or study.arrivals.exclude(digest=None).exists()


def _filled_since_the_last_arrival(study: Study) -> bool:
    filled = _logged(study, Study.FILLED, Study.STOPPED)
    return filled is not None and not study.annotators.filter(started_at__gt=filled).exists()


def _logged(study: Study, *actions: str) -> datetime | None:
    return study.events.filter(action__in=actions).values_list("created_at", flat=True).first()

"""Purges recruiter ids once the study's retention period is over."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Max, QuerySet
from django.utils import timezone

from annotation.collection import bars, pay, recruiters
from annotation.models import Arrival, PayNotice, Study
from annotation.team import audit

# How long owners are told before a purge takes the ids of people who may be unpaid.
_NOTICE = timedelta(days=14)
# After a silence this long, the worker is taken to have been off.
_OFF_AFTER = timedelta(hours=1)
_CHECK_IN_EVERY = timedelta(minutes=10)


def note_if_filled(study: Study) -> None:
    """Log that the study has filled, if that is news.

    A later withdrawal or exclusion reopens the study. This entry keeps that from putting off the purge of ids.
    """
    if study.status == Study.FILLED and not _filled_since_the_last_arrival(study):
        audit.record(study, "annotators", Study.FILLED)


def purge_time(study: Study) -> datetime | None:
    """Return when the ids are due to be purged: the retention period after the study's last activity.

    None if there is no such period, or while the study still collects, since ids keep people from taking part twice.
    """
    days = study.procedure.retention_days
    ended = (Study.State.CLOSED, Study.FILLED, Study.STOPPED)
    if days is None or not (study.status in ended or _filled_since_the_last_arrival(study)):
        return None
    times = study.annotators.aggregate(Max("started_at"), Max("lease_until"), Max("ended_at")).values()
    closed = _logged(study, Study.State.CLOSED, Study.STOPPED)
    last: datetime = max(time for time in (*times, closed, study.opened_at) if time)
    return last + timedelta(days=days)


def unpaid_near_purge(study: Study) -> int:
    """Return how many people's pay is neither approved nor exported, or 0 while the purge is still far off."""
    days = study.procedure.retention_days
    if days is None or study.opened_at is None:
        return 0
    horizon = timezone.now() + _notice_period(study)
    # The first test needs no query, and most studies fail it.
    if study.opened_at + timedelta(days=days) > horizon or (due := purge_time(study)) is None or due > horizon:
        return 0
    return len(pay.unpaid(study))


def held_until(study: Study) -> datetime:
    """Return when the purge may take the ids of unpaid people, which is only after the owners have had notice."""
    notice = study.pay_notices.filter(kind=PayNotice.Kind.PURGE).first()
    earliest = (_counted_from(notice) if notice else timezone.now()) + _notice_period(study)
    return max(earliest, purge_time(study) or earliest)


def count_notice_time(notice: PayNotice) -> None:
    """Record that the worker is running. While it is off the notice waits, since nobody can act on it."""
    now = timezone.now()
    if now - notice.checked_at > _CHECK_IN_EVERY:
        unchanged = PayNotice.objects.filter(pk=notice.pk, checked_at=notice.checked_at)
        unchanged.update(given_at=_counted_from(notice), checked_at=now)


def _counted_from(notice: PayNotice) -> datetime:
    """Return when the notice was given, moved on by the time for which the worker has just been off."""
    silence = timezone.now() - notice.checked_at
    return notice.given_at + silence if silence > _OFF_AFTER else notice.given_at


def _notice_period(study: Study) -> timedelta:
    """Return how long owners are warned. It is never longer than the retention period that the consent promised."""
    return min(_NOTICE, timedelta(days=study.procedure.retention_days or 0))


def purge_if_due(study: Study) -> None:
    """Delete the study's participant ids, and the hashes that are no longer needed, if their time has come."""
    if not _is_due(study):
        return
    with transaction.atomic():
        study = Study.objects.locked(study.pk)
        if not _is_due(study):
            return
        recruiters.of(study).forget(study, None)
        count, _ = study.recruiter_ids.all().delete()
        # One who is consenting holds their arrival and waits for the study. The next sweep gets theirs.
        unlocked = _spent_hashes(study).select_for_update(skip_locked=True).values("pk")
        study.arrivals.filter(pk__in=unlocked).update(digest=None)
        if count or not study.ids_purged_at:
            Study.objects.filter(pk=study.pk).update(ids_purged_at=timezone.now())
            audit.record(study, "retention period", "purged recruiter ids", str(count))


def _spent_hashes(study: Study) -> QuerySet[Arrival]:
    """The arrivals whose hash a purge takes. Those of annotators stay while they keep anyone out."""
    hashed = study.arrivals.exclude(digest=None)
    is_needed = hashed.exists() and bars.must_recognise_people(study)
    return hashed.exclude(fate=Arrival.Fate.CONSENTED) if is_needed else hashed


def _is_due(study: Study) -> bool:
    due = purge_time(study)
    if due is None or due > timezone.now():
        return False
    if pay.unpaid(study) and held_until(study) > timezone.now():
        return False
    return not study.ids_purged_at or study.recruiter_ids.exists() or _spent_hashes(study).exists()


def _filled_since_the_last_arrival(study: Study) -> bool:
    filled = _logged(study, Study.FILLED, Study.STOPPED)
    return filled is not None and not study.annotators.filter(started_at__gt=filled).exists()


def _logged(study: Study, *actions: str) -> datetime | None:
    return study.events.filter(action__in=actions).values_list("created_at", flat=True).first()

"""The life of a report job: asked for, claimed, done."""

from datetime import datetime, timedelta
from time import monotonic

from django.conf import settings
from django.db.models import Max, Q, QuerySet
from django.db.models.functions import Least
from django.utils import timezone

from analysis.common.vocabulary import EXCLUDED
from analysis.heartbeat import heartbeat
from analysis.models import ReportJob, StoredReport
from analysis.reports import storage
from annotation.collection import rules
from annotation.database.outages import is_outage
from annotation.models import Study

# A claim silent for this long belongs to a worker that died. If not, the work is repeated and nothing is harmed.
ABANDONED_AFTER = timedelta(seconds=20)
MOST_CRASHES = 3
_GAVE_UP = (
    f"Its worker stopped {MOST_CRASHES} times, perhaps for lack of memory, so no report is computed and no stopping "
    "rule is applied. Once the cause is mended, save the analysis settings to try again."
)
RETRY_AFTER = timedelta(minutes=1)
_RETRY_AFTER_OUTAGE = timedelta(seconds=5)
# During collection, reports take about a tenth of one core.
_REST_PER_SECOND_OF_WORK = 10
# When this process last asked for each study's report, by the monotonic clock.
_asked_at: dict[int, float] = {}


def note_change(study_id: int) -> bool:
    """`request_report`, but with no query if this process asked within the report delay.

    A worker may have read the data since then. That is safe, because `run` looks again a whole delay after each
    new report, and `studies_left_behind` is behind that.
    """
    now = monotonic()
    if study_id in _asked_at and now - _asked_at[study_id] < settings.CASEBENCH_REPORT_DELAY:
        return False
    _asked_at[study_id] = now
    return request_report(study_id)


def forget_new_study(instance: Study, created: bool, **_: object) -> None:
    """A database that was rolled back or restored gives out the same number again."""
    if created:
        _asked_at.pop(instance.pk, None)


def request_report(study_id: int) -> bool:
    """Says whether this call set the job going. Changes that come before it is due share its one report."""
    job, _ = ReportJob.objects.get_or_create(study_id=study_id)
    # Read before writing, so that most requests do not touch a row that the whole study shares.
    if job.due_at is not None:
        return False
    return bool(ReportJob.objects.filter(pk=study_id, due_at=None).update(due_at=_after_the_delay()))


def end_rest(study_id: int) -> None:
    """For a change whose result a researcher is waiting to see."""
    one_more_try = Least("crashes", MOST_CRASHES - 1)
    ReportJob.objects.filter(pk=study_id).update(rest_until=None, hurried_at=timezone.now(), crashes=one_more_try)


def on_annotator_removed(study: Study, erased: bool, **_: object) -> None:
    """The stored report holds them, so it goes, and the next does not wait for a rest."""
    storage.discard(study, with_summaries=erased)
    end_rest(study.pk)


def has_given_up(study_id: int) -> bool:
    """Whether analysing the study has killed its worker too often to be tried again unasked."""
    return ReportJob.objects.filter(pk=study_id, crashes__gte=MOST_CRASHES).exists()


def due() -> QuerySet[ReportJob]:
    now = timezone.now()
    long_ago = now - ABANDONED_AFTER
    abandoned = Q(claimed_at__lte=long_ago) & (Q(heard_at=None) | Q(heard_at__lte=long_ago))
    return ReportJob.objects.filter(Q(due_at__lte=now, claimed_at=None) | abandoned, crashes__lt=MOST_CRASHES)


def is_resting(job: ReportJob) -> bool:
    """Only during collection, so that the final report never waits."""
    if job.rest_until is None or job.rest_until <= timezone.now():
        return False
    return job.study.status in (Study.State.OPEN, Study.State.PAUSED) and not _is_cut_short(job.study, job.rest_until)


def _is_cut_short(study: Study, rest_until: datetime) -> bool:
    """After a rule's exclusion, a rest is only as long as the work before it."""
    if (stored_at := study.reports.aggregate(last=Max("created_at"))["last"]) is None:
        return False
    work = (rest_until - stored_at) / _REST_PER_SECOND_OF_WORK
    by_rule = study.events.filter(action=EXCLUDED, actor=rules.ACTOR, created_at__gte=stored_at - work)
    return stored_at + work <= timezone.now() and by_rule.exists()


def ready() -> list[int]:
    """The studies for a worker to take now."""
    return [job.pk for job in due() if not is_resting(job)]


def run(study_id: int) -> bool:
    """Says whether it stored a new report, after which the job is due once more."""
    mine, claimed_at = due().filter(pk=study_id), timezone.now()
    if (job := mine.first()) is None or is_resting(job):
        return False
    crashes = job.crashes + (job.claimed_at is not None)
    if crashes >= MOST_CRASHES:
        mine.update(due_at=claimed_at, claimed_at=None, crashes=crashes, error=_GAVE_UP)
        return False
    # Clearing due_at before the data is read means that any later change asks again.
    if not mine.update(due_at=None, rest_until=None, claimed_at=claimed_at, heard_at=claimed_at, crashes=crashes):
        return False
    claim = ReportJob.objects.filter(pk=study_id, claimed_at=claimed_at)
    try:
        with heartbeat(claim):
            rest = _refresh(study_id)
    except Exception as error:
        wait = _RETRY_AFTER_OUTAGE if is_outage(error) else RETRY_AFTER
        message = f"It will be tried again within a minute. {type(error).__name__}: {error}"
        claim.update(claimed_at=None, due_at=timezone.now() + wait, error=message)
        raise
    if rest is None:
        claim.update(claimed_at=None, error="", crashes=0)
        return False
    claim.exclude(hurried_at__gte=claimed_at).update(rest_until=timezone.now() + rest)
    claim.update(claimed_at=None, error="", crashes=0, due_at=_after_the_delay())
    return True


def studies_left_behind() -> list[int]:
    """Those whose report is out of date with no job to mend it, as after a crash just past a commit."""
    busy = Q(report_job__due_at__isnull=False) | Q(report_job__claimed_at__isnull=False)
    idle = Study.objects.exclude(state=Study.State.DRAFT).exclude(busy)
    return [study.pk for study in idle if not storage.is_current(study, storage.latest(study))]


def _refresh(study_id: int) -> timedelta | None:
    """The rest that the work has earned. None if the stored report was current."""
    began = timezone.now()
    storage.refresh(study_id)
    is_new = StoredReport.objects.filter(study_id=study_id, created_at__gte=began).exists()
    return (timezone.now() - began) * _REST_PER_SECOND_OF_WORK if is_new else None


def _after_the_delay() -> datetime:
    return timezone.now() + timedelta(seconds=settings.CASEBENCH_REPORT_DELAY)

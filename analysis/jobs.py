"""The life of a report job: asked for, claimed, done."""

from datetime import timedelta

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone

from analysis import reports
from analysis.models import ReportJob
from annotation.models import Study

# A claim this old belongs to a worker that died. If it is only slow, the work is repeated and nothing is harmed.
ABANDONED_AFTER = timedelta(minutes=2)
RETRY_AFTER = timedelta(minutes=1)


def request_report(study_id: int) -> bool:
    """Says whether this call set the job going. Changes that come before it is due share its one report."""
    job, _ = ReportJob.objects.get_or_create(study_id=study_id)
    # Read before writing, so that most judgments do not touch a row that the whole study shares.
    if job.due_at is not None:
        return False
    due_at = timezone.now() + timedelta(seconds=settings.CASEBENCH_REPORT_DELAY)
    return bool(ReportJob.objects.filter(pk=study_id, due_at=None).update(due_at=due_at))


def due() -> QuerySet[ReportJob]:
    now = timezone.now()
    return ReportJob.objects.filter(Q(due_at__lte=now, claimed_at=None) | Q(claimed_at__lte=now - ABANDONED_AFTER))


def run(study_id: int) -> None:
    claimed_at = timezone.now()
    # Clearing due_at before the data is read means that any later change asks again.
    if not due().filter(pk=study_id).update(due_at=None, claimed_at=claimed_at):
        return
    claim = ReportJob.objects.filter(pk=study_id, claimed_at=claimed_at)
    try:
        reports.refresh(study_id)
    except Exception as error:
        claim.update(claimed_at=None, due_at=timezone.now() + RETRY_AFTER, error=f"{type(error).__name__}: {error}")
        raise
    claim.update(claimed_at=None, error="")


def studies_left_behind() -> list[int]:
    """Those whose report is out of date with no job to mend it, as after a crash just past a commit."""
    busy = Q(report_job__due_at__isnull=False) | Q(report_job__claimed_at__isnull=False)
    idle = Study.objects.exclude(state=Study.State.DRAFT).exclude(busy)
    return [study.pk for study in idle if not reports.is_current(study, reports.latest(study))]

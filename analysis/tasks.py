"""Celery tasks, and what sets them off. All are safe to run twice."""

import logging
from threading import Thread

from celery import shared_task
from django.conf import settings

from analysis import jobs

logger = logging.getLogger(__name__)


@shared_task
def refresh_report(study_id: int) -> None:
    jobs.run(study_id)


@shared_task
def dispatch_due_jobs() -> None:
    for study_id in jobs.due().values_list("pk", flat=True):
        refresh_report.delay(study_id)


@shared_task
def request_missed_reports() -> None:
    for study_id in jobs.studies_left_behind():
        jobs.request_report(study_id)


def on_data_changed(study_id: int, **_: object) -> None:
    # The embedded worker's broker lives in its own process, so there only its beat can wake it.
    if jobs.request_report(study_id) and not settings.CASEBENCH_EMBEDDED_WORKER:
        # On a thread, because an annotator must never wait for the broker.
        Thread(target=_wake_a_worker, args=[study_id], daemon=True).start()


def _wake_a_worker(study_id: int) -> None:
    try:
        refresh_report.apply_async((study_id,), countdown=settings.CASEBENCH_REPORT_DELAY, retry=False)
    except Exception as error:
        logger.warning("The broker cannot be reached (%s). The job is stored, and beat will pick it up.", error)

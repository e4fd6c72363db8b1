"""Celery tasks, and what sets them off. All are safe to run twice."""

import logging
from threading import Thread
from typing import Any

from celery import Task, shared_task
from celery.signals import worker_shutting_down
from django.conf import settings

from analysis.designs import rules
from analysis.judges import runs, workers
from analysis.reports import jobs
from analysis.workbench.contexts.drafting import asking as drafting
from analysis.workbench.contexts.drafting import jobs as drafting_jobs
from analysis.workbench.planner import simulations
from analysis.workbench.setup import tasks as setup_tasks
from analysis.workbench.uploads import lifecycle as uploads

logger = logging.getLogger(__name__)
worker_shutting_down.connect(workers.hand_back)


@shared_task
def refresh_report(study_id: int) -> None:
    if jobs.run(study_id):
        wake_a_worker(refresh_report, study_id, settings.CASEBENCH_REPORT_DELAY)


@shared_task
def steer_study(study_id: int) -> None:
    rules.steer(study_id)


@shared_task
def run_simulation(pk: int) -> None:
    simulations.run(pk)


@shared_task
def run_judge(pk: int) -> None:
    workers.take(pk)


@shared_task
def draft_contexts(pk: int) -> None:
    drafting.take(pk)


@shared_task
def run_upload(pk: int) -> None:
    if uploads.next_due() == pk:
        uploads.run(pk)


@shared_task
def dispatch_due_jobs() -> None:
    uploads.clear_old()
    if (upload := uploads.next_due()) is not None:
        run_upload.delay(upload)
    for study_id in jobs.ready():
        refresh_report.delay(study_id)
    for study_id in rules.steered_studies():
        steer_study.apply_async((study_id,), expires=10)
    if (pk := simulations.next_due()) is not None:
        run_simulation.delay(pk)
    if (pk := drafting_jobs.next_due()) is not None:
        draft_contexts.delay(pk)
    setup_tasks.dispatch()
    runs.close_abandoned()
    for pk in runs.due():
        run_judge.delay(pk)


@shared_task
def request_missed_reports() -> None:
    for study_id in jobs.studies_left_behind():
        jobs.request_report(study_id)


def on_data_changed(study_id: int, **_: object) -> None:
    if jobs.note_change(study_id):
        wake_a_worker(refresh_report, study_id, settings.CASEBENCH_REPORT_DELAY)


def wake_a_worker(task: "Task[Any, None]", pk: int, delay: float = 0) -> None:
    """For a job that is committed already."""

    def send() -> None:
        try:
            task.apply_async((pk,), countdown=delay, retry=False)
        except Exception as error:
            logger.warning("The broker cannot be reached (%s). The job is stored, and beat will pick it up.", error)

    # The embedded worker's broker lives in its own process, so there only its beat can wake it.
    if not settings.CASEBENCH_EMBEDDED_WORKER:
        # On a thread, because nobody should wait for the broker.
        Thread(target=send, daemon=True).start()

"""Finds the kinds of job, and hands the jobs that are due to the workers."""

from importlib import import_module
from pathlib import Path

from celery import shared_task
from django.apps import AppConfig

from annotation.jobs.runner import KINDS


def discover(app: AppConfig) -> None:
    """Imports every `jobs.py` of the app, which makes its kinds of job and its periodic work known."""
    for path in sorted(Path(app.path).rglob("jobs.py")):
        import_module(".".join([app.name, *path.relative_to(app.path).with_suffix("").parts]))


@shared_task
def dispatch_due_jobs() -> None:
    """Beat calls this every two seconds. It reads only the jobs' rows, so a message that is lost loses nothing."""
    for kind in KINDS.values():
        for pk in kind.due():
            kind.task.delay(pk)
    # Last, since tidying can wait for a study's lock or fail, and that must hold up no job.
    for kind in KINDS.values():
        kind.tidy()

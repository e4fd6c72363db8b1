"""Beat answers no ping, so it touches a file whenever the broker takes one of its messages."""

from contextlib import suppress

from celery.signals import after_task_publish
from django.conf import settings


def start(**_: object) -> None:
    if not settings.CASEBENCH_EMBEDDED_WORKER:
        after_task_publish.connect(_touch)


def _touch(**_: object) -> None:
    with suppress(OSError):
        (settings.CASEBENCH_HOME / "beat-heartbeat").touch()

"""The Celery app, which runs background jobs, and what its processes do as they start."""

import os
from contextlib import suppress
from importlib import import_module

from celery import Celery, signals
from django.conf import settings

from casebench_site import logs

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "casebench_site.settings")

app = Celery("casebench")
app.config_from_object("django.conf:settings", namespace="CELERY")

signals.after_setup_logger.connect(logs.format_handlers)
signals.after_setup_task_logger.connect(logs.format_handlers)


@signals.beat_init.connect
def start_heartbeat(**_: object) -> None:
    """Has beat touch a file whenever the broker takes one of its messages, since beat answers no ping."""
    if not settings.CASEBENCH_EMBEDDED_WORKER:
        signals.after_task_publish.connect(_touch_heartbeat)


def _touch_heartbeat(**_: object) -> None:
    with suppress(OSError):
        (settings.CASEBENCH_HOME / "beat-heartbeat").touch()


@signals.worker_init.connect
def leave_held_messages(**_: object) -> None:
    """Trying to give them back to a Redis that has gone ends the worker. Beat sends them again, from the jobs' rows."""
    from kombu.transport.virtual import Channel

    Channel.do_restore = False


@signals.worker_init.connect
def load_statistics(**_: object) -> None:
    """Once and before forking. Otherwise each of a worker's processes would load them in the middle of a launch."""
    import_module("analysis.stats.pipeline")

"""The two child processes of `serve`: `python -m casebench_site.server.processes web FD` and `... worker`.

The first forks the web processes, so that they share one copy of the loaded code, and keeps them running.
"""

import gc
import multiprocessing
import os
import signal
import socket
import sys
import time
import warnings
from collections.abc import Callable
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from threading import Thread
from typing import Any, NoReturn
from wsgiref.types import WSGIApplication

from casebench_site import environment, lanes

WEB_PROCESSES = 2
_STOP_SECONDS = 7


def web(socket_fd: str) -> None:
    from casebench_site.server import service

    application, listener = _load_before_forking(), socket.socket(fileno=int(socket_fd))
    # A thread that holds a lock in the database waits this long for its turn after each statement.
    sys.setswitchinterval(0.001)
    _keep_running(lambda: service.run(application, listener), WEB_PROCESSES)


def _load_before_forking() -> WSGIApplication:
    """So that the web processes share one copy of the code, and none keeps its first visitor waiting."""
    from django.conf import settings
    from django.urls import reverse

    from casebench_site.wsgi import application

    options: Any = settings.DATABASES["default"]["OPTIONS"]
    if "pool" in options:
        # A launch should not have to wait for new connections.
        options["pool"]["min_size"] = lanes.ANNOTATORS.threads
    reverse("collection:join", args=["any"])
    # The collector writes to every object that it visits, which would give each process a copy after all.
    gc.freeze()
    # A request makes thousands of objects and frees nearly all of them itself.
    gc.set_threshold(20_000)
    return application


def worker() -> None:
    from celery.beat import Service
    from celery.exceptions import SecurityWarning
    from celery.signals import worker_ready

    from casebench_site.celery import app

    # The warning about running as root is meant for brokers that others can write to.
    warnings.simplefilter("ignore", SecurityWarning)
    # On a hang-up Celery would run this file again as a script. Restarts are the parent's job.
    worker_ready.connect(lambda **_: signal.signal(signal.SIGHUP, signal.SIG_IGN), weak=False)
    alone: dict[str, Any] = dict.fromkeys(("without_mingle", "without_gossip", "without_heartbeat"), True)
    consumer = app.Worker(pool="threads", prefetch_multiplier=0, quiet=True, **alone)
    # Beat shares this process, because the embedded broker is this process's memory.
    # Left to itself it would ignore the setting and keep a file, and a full disk would end its thread.
    beat = Service(app, max_interval=1, scheduler_cls=app.conf.beat_scheduler)
    Thread(target=beat.start, daemon=True).start()
    consumer.start()


def _stop_with_parent() -> None:
    """Standard input closes when the parent ends, even by kill -9."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


def _keep_running(work: Callable[[], None], count: int) -> NoReturn:
    """Do the work in this many processes, and replace any that ends, until SIGTERM or SIGINT stops them all."""
    _on_stop(lambda *_: sys.exit(0))
    children: list[BaseProcess] = []
    try:
        while True:
            while len(children) < count:
                children.append(multiprocessing.get_context("fork").Process(target=_as_child, args=[work]))
                children[-1].start()
            wait([child.sentinel for child in children])
            # A child that cannot start must not be forked at full speed.
            time.sleep(0.2)
            for child in [child for child in children if not child.is_alive()]:
                print(f"A web process ended with status {child.exitcode}; restarting.", file=sys.stderr)
                children.remove(child)
    finally:
        # Ctrl+C is followed by the parent's SIGTERM.
        _on_stop(lambda *_: None)
        _stop(multiprocessing.active_children())


def _on_stop(handler: Callable[..., None]) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, handler)


def _stop(children: list[BaseProcess]) -> None:
    deadline = time.monotonic() + _STOP_SECONDS
    for child in children:
        child.terminate()
    for child in children:
        child.join(max(deadline - time.monotonic(), 0))
        child.kill()


def _as_child(work: Callable[[], None]) -> None:
    Thread(target=_end_with_parent, daemon=True).start()
    work()
    # Python still waits for the threads, and a second signal must not cut that short.
    _on_stop(lambda *_: None)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_STOP_SECONDS)
    os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    # Celery imports from the working directory, where a researcher's analysis.py would shadow ours.
    os.environ["CASEBENCH_HOME"] = str(environment.home())
    os.chdir(environment.home())
    Thread(target=_stop_with_parent, daemon=True).start()
    if sys.argv[1] == "web":
        web(sys.argv[2])
    else:
        worker()

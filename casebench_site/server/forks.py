"""Keeps several web processes running. They are forked, so that they share one copy of the loaded code."""

import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from threading import Thread
from typing import NoReturn

_STOP_SECONDS = 7


def keep_running(work: Callable[[], None], count: int) -> NoReturn:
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

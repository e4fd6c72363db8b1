"""Lets long work have the CPU time that annotators' requests leave over."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta
from time import monotonic, sleep, thread_time
from typing import Any, TypeVar

from django.db import connection

from annotation.models import Answer

_Result = TypeVar("_Result")
# Linux weighs it at about a fifteenth of an ordinary thread, so on a full server it is slow but never stops.
_NICENESS = 12
# At this many answers a second, the work pauses for as long as it has worked.
_HALF_PACE_AT = 75
# In seconds.
_LOOK_EVERY, _LONGEST_PAUSE = 0.25, 15


class LowPriority:
    """Runs work on a thread of its own, because a priority that was lowered cannot be raised again.

    So the caller, its heartbeat and its next job keep theirs. The work has its own connection to the database. It must
    only read: a lock that it held would keep annotators waiting for as long as it was waiting for them.

    A priority does not reach the database server, another container or a core's shared caches. So the work also
    pauses between its queries, the longer the faster answers are coming in, unless someone is waiting for it.
    """

    def __init__(self, is_awaited: Callable[[], bool]) -> None:
        # How long the work has spent off the CPU.
        self.waited = timedelta()
        self._is_awaited, self._answers_a_second, self._resumed = is_awaited, 0.0, 0.0

    def run(self, work: Callable[[], _Result]) -> _Result:
        """Return what the work returns, or raise what it raises."""
        self._answers_a_second, last = 0, _last_answer()
        with ThreadPoolExecutor(1) as thread:
            running = thread.submit(self._lowered, work)
            # From here, since the work may be reading a snapshot in which nothing changes.
            while not wait([running], _LOOK_EVERY).done:
                before, last = last, _last_answer()
                self._answers_a_second = 0 if self._is_awaited() else max(last - before, 0) / _LOOK_EVERY
            return running.result()

    def _lowered(self, work: Callable[[], _Result]) -> _Result:
        # Elsewhere a priority belongs to the whole process.
        if sys.platform == "linux":
            os.nice(_NICENESS)
        began = self._resumed = monotonic()
        try:
            with connection.execute_wrapper(self._after_a_pause):
                return work()
        finally:
            connection.close()
            self.waited += timedelta(seconds=monotonic() - began - thread_time())

    def _after_a_pause(self, execute: Callable[..., Any], *query: Any) -> Any:
        # While a snapshot is open, SQLite's log grows and every answer takes longer.
        if not (connection.vendor == "sqlite" and connection.in_atomic_block):
            pause = min((monotonic() - self._resumed) * self._answers_a_second / _HALF_PACE_AT, _LONGEST_PAUSE)
            while pause > 0 and self._answers_a_second:
                sleep(min(pause, _LOOK_EVERY))
                pause -= _LOOK_EVERY
            self._resumed = monotonic()
        return execute(*query)


def _last_answer() -> int:
    """In any study. Its key grows by one with each."""
    return Answer.objects.order_by("pk").values_list("pk", flat=True).last() or 0

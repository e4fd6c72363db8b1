"""Django's SQLite backend, with a queue for writers.

SQLite's own waiters sleep and try again, ever less often, so that under load the lock lies idle while an unlucky one
waits for seconds. These are woken in turn. SQLite's lock is still what keeps the data safe.
"""

import fcntl
import os
from contextlib import ExitStack
from threading import Lock
from typing import Any

from django.db import OperationalError
from django.db.backends.sqlite3 import base

_TURNS_OF_THREADS: dict[str, Lock] = {}


class DatabaseWrapper(base.DatabaseWrapper):
    transaction_mode: str | None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._turn = ExitStack()

    def _start_transaction_under_autocommit(self) -> None:
        with ExitStack() as turn:
            if self.transaction_mode == "IMMEDIATE" and not self.is_in_memory_db():
                self._wait_for(turn)
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
            self._turn = turn.pop_all()

    def _wait_for(self, turn: ExitStack) -> None:
        path = f"{self.settings_dict['NAME']}-queue"
        # A file lock has no time limit, so only one thread of each process waits for it.
        among_threads = _TURNS_OF_THREADS.setdefault(path, Lock())
        if not among_threads.acquire(timeout=self.settings_dict["OPTIONS"]["timeout"]):
            raise OperationalError("database is locked")
        turn.callback(among_threads.release)
        try:
            file = os.open(path, os.O_RDONLY | os.O_CREAT, 0o644)
        except OSError as error:
            raise OperationalError(f"{path} cannot be opened: {error.strerror}") from error
        turn.callback(os.close, file)
        fcntl.flock(file, fcntl.LOCK_EX)

    def _commit(self) -> None:
        with self._turn:
            super()._commit()  # type: ignore[misc]

    def _rollback(self) -> None:
        with self._turn:
            super()._rollback()  # type: ignore[misc]

    def _close(self) -> None:
        with self._turn:
            super()._close()  # type: ignore[misc]

"""Django's SQLite backend, with a queue for writers, and long writes that give way to the others in it.

SQLite's own waiters sleep and try again, ever less often, so that under load the lock lies idle while an unlucky one
waits for seconds. These are woken in turn. SQLite's lock is still what keeps the data safe.
"""

import fcntl
import gc
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from threading import Lock
from typing import Any

from django.db import Error, OperationalError
from django.db.backends.sqlite3 import base

from casebench_site.db.sqlite.steps import WRITTEN_TABLE, Steps

_TURNS_OF_THREADS: dict[str, Lock] = {}
_SECONDS_BETWEEN_LOOKS = 0.05


class DatabaseWrapper(base.DatabaseWrapper):
    transaction_mode: str | None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._turn = ExitStack()
        self._changes_at_start = 0
        self.steps: Steps | None = None
        self._long_write = ExitStack()
        self.execute_wrappers.append(self._execute_in_turn)

    @contextmanager
    def in_steps(self) -> Iterator[None]:
        """Makes a long write of the transaction that begins inside."""
        try:
            self._long_write.enter_context(self.between_long_writes())
            self.steps = Steps(self.connection, self._waited_turn)
            # A half-read cursor would pin the connection to the data as it was before another writer's turn.
            self.features.can_use_chunked_reads = False
            self._long_write.callback(delattr, self.features, "can_use_chunked_reads")
            # With a large file in memory, a full collection of garbage would freeze a step for a second or more.
            thresholds = gc.get_threshold()
            gc.set_threshold(*thresholds[:2], 2**30)
            self._long_write.callback(gc.set_threshold, *thresholds)
            yield
        finally:
            self._end_long_write()

    @contextmanager
    def between_long_writes(self) -> Iterator[None]:
        """Inside, no long write is under way or half done."""
        with self._locked_file("long-write", fcntl.LOCK_EX):
            self._tidy()
            yield

    def take_back_abandoned(self) -> None:
        # A process that dies lets go of its file lock.
        with suppress(BlockingIOError), self._locked_file("long-write", fcntl.LOCK_EX | fcntl.LOCK_NB):
            self._tidy()

    def _tidy(self) -> None:
        self.ensure_connection()
        with self.wrap_database_errors:
            Steps(self.connection, self._waited_turn).tidy()

    def wait_while(self, is_held: Callable[[], bool], seconds: float) -> None:
        """Waits for a long write to end. A transaction that has written nothing yet stands aside meanwhile."""
        if stands_aside := self.connection.in_transaction:
            if self.connection.total_changes != self._changes_at_start:
                raise OperationalError("database is locked")
            self._rollback()
        deadline = time.monotonic() + seconds
        try:
            while is_held():
                if time.monotonic() > deadline:
                    raise OperationalError("database is locked")
                time.sleep(_SECONDS_BETWEEN_LOOKS)
                self.take_back_abandoned()
        finally:
            if stands_aside:
                self._start_transaction_under_autocommit()
                for name in filter(None, self.savepoint_ids):
                    self._savepoint(name)

    def _execute_in_turn(self, run: Callable[..., Any], sql: str, *rest: Any) -> Any:
        if self.steps:
            with self.wrap_database_errors:
                return self.steps.execute(run, sql, *rest)
        if self.connection.in_transaction or not WRITTEN_TABLE.match(sql):
            return run(sql, *rest)
        with self._waited_turn():
            return run(sql, *rest)

    def _start_transaction_under_autocommit(self) -> None:
        if self.steps:
            with self.wrap_database_errors:
                return self.steps.begin()
        with ExitStack() as turn:
            if self.transaction_mode == "IMMEDIATE":
                turn.enter_context(self._waited_turn())
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
            self._turn, self._changes_at_start = turn.pop_all(), self.connection.total_changes
        return None

    @contextmanager
    def _waited_turn(self) -> Iterator[None]:
        if self.is_in_memory_db():
            yield
            return
        # A file lock has no time limit, so only one thread of each process waits for it.
        among_threads = _TURNS_OF_THREADS.setdefault(str(self.settings_dict["NAME"]), Lock())
        if not among_threads.acquire(timeout=self.settings_dict["OPTIONS"]["timeout"]):
            raise OperationalError("database is locked")
        try:
            with self._locked_file("queue", fcntl.LOCK_EX):
                yield
        finally:
            among_threads.release()

    @contextmanager
    def _locked_file(self, ending: str, how: int) -> Iterator[None]:
        if self.is_in_memory_db():
            yield
            return
        path = f"{self.settings_dict['NAME']}-{ending}"
        try:
            file = os.open(path, os.O_RDONLY | os.O_CREAT, 0o644)
        except OSError as error:
            raise OperationalError(f"{path} cannot be opened: {error.strerror}") from error
        try:
            fcntl.flock(file, how)
            yield
        finally:
            os.close(file)

    def _savepoint(self, sid: str) -> None:
        if self.steps:
            self.steps.savepoint(sid)
        else:
            super()._savepoint(sid)  # type: ignore[misc]

    def _savepoint_rollback(self, sid: str) -> None:
        if self.steps:
            with self.wrap_database_errors:
                self.steps.roll_back_to(sid)
        else:
            super()._savepoint_rollback(sid)  # type: ignore[misc]

    def _savepoint_commit(self, sid: str) -> None:
        if not self.steps:
            super()._savepoint_commit(sid)  # type: ignore[misc]

    def _commit(self) -> None:
        if self.steps:
            with self.wrap_database_errors:
                self.steps.commit()
            # Here, because what runs on commit may begin another.
            self._end_long_write()
            return
        with self._turn:
            super()._commit()  # type: ignore[misc]

    def _rollback(self) -> None:
        self._end_long_write()
        with self._turn:
            super()._rollback()  # type: ignore[misc]

    def _close(self) -> None:
        self._end_long_write()
        with self._turn:
            super()._close()  # type: ignore[misc]

    def _end_long_write(self) -> None:
        steps, self.steps = self.steps, None
        # What cannot be tidied now, as on a full disk, is left for whoever next needs it.
        with self._long_write, suppress(sqlite3.Error, Error):
            if steps:
                steps.drop_step()
                self._tidy()

"""Getting the database ready, and reading it at one instant."""

import fcntl
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection, transaction
from django.db.migrations.executor import MigrationExecutor

from analysis.common.errors import InputError
from annotation.database import long_writes

_MIGRATION_LOCK = 0xCA5EBE


def make_home() -> Path:
    home: Path = settings.CASEBENCH_HOME
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{home} cannot be created: {error.strerror}. Set CASEBENCH_HOME to a folder.") from None
    return home


def prepare() -> None:
    """Creates and migrates the embedded database, and sets up an empty PostgreSQL one."""
    try:
        if connection.vendor != "sqlite":
            _connect_without_the_pool()
        with _one_at_a_time():
            long_writes.take_back_abandoned()
            executor = MigrationExecutor(connection)
            if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
                return
            if connection.vendor != "sqlite" and executor.loader.applied_migrations:
                raise InputError("The database is from an older version. Back it up, then run: casebench migrate")
            call_command("migrate", verbosity=0, interactive=False)
    except (DatabaseError, PermissionError) as error:
        setting = "CASEBENCH_HOME" if connection.vendor == "sqlite" else "DATABASE_URL"
        raise InputError(f"The database cannot be used: {str(error).splitlines()[0]}. Check {setting}.") from None


def _connect_without_the_pool() -> None:
    """The pool would retry until it timed out, and then hide the reason."""
    postgres: Any = connection
    with connection.wrap_database_errors:
        postgres.Database.connect(**connection.get_connection_params()).close()


@contextmanager
def _one_at_a_time() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with (make_home() / "migrate.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_MIGRATION_LOCK])


def forget_deleted_rows() -> None:
    """Empty SQLite's write-ahead log, whose old pages may hold erased answers. If it is busy, the next call will."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        return
    # On a connection of its own with a short wait, because writers queue behind it.
    with closing(sqlite3.connect(connection.settings_dict["NAME"], timeout=0.2)) as own:
        own.execute("PRAGMA wal_checkpoint(TRUNCATE)")


@contextmanager
def snapshot() -> Iterator[None]:
    """Reads inside see one state of the data, and hold up no annotator."""
    if connection.in_atomic_block:
        yield
    elif connection.vendor == "sqlite":
        connection.ensure_connection()
        sqlite: Any = connection
        # The usual IMMEDIATE would hold the write lock for as long as the read takes.
        usual, sqlite.transaction_mode = sqlite.transaction_mode, "DEFERRED"
        try:
            with transaction.atomic():
                yield
        finally:
            sqlite.transaction_mode = usual
    else:
        with transaction.atomic():
            with connection.cursor() as cursor:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield


@contextmanager
def snapshot_of(study_id: int) -> Iterator[None]:
    """A snapshot in which no long write has the study half changed."""
    while True:
        long_writes.wait_for(study_id)
        with snapshot():
            if not long_writes.is_held(study_id):
                yield
                return

"""What backing up and restoring do differently on SQLite and on PostgreSQL."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from django.db import Error, OperationalError, connection, transaction

from analysis.common.errors import InputError
from annotation.database.connection import make_home
from annotation.database.long_writes import take_back_abandoned
from casebench_site.backups.schema import Table

# Long enough for a server that was just told to stop, or a health check, to let go.
_PATIENCE_SECONDS = 3
_IN_USE = "The database is in use. Stop `casebench serve`, the workers, beat and any other client, then restore."


class SQLite:
    def exists(self) -> bool:
        return bool(connection.settings_dict["NAME"].exists())

    def remedy(self) -> str:
        name = connection.settings_dict["NAME"]
        return f"Check CASEBENCH_HOME and its free space. If {name} is damaged, move {name.name}* away and restore."

    @contextmanager
    def reading(self, table: Table) -> Iterator[Iterable[Sequence[Any]]]:
        with connection.wrap_database_errors, closing(connection.connection.execute(table.select)) as rows:
            yield rows

    def last_id(self, table: Table) -> int:
        return max((last for (last,) in _run("SELECT seq FROM sqlite_sequence WHERE name = %s", table.name)), default=0)

    @contextmanager
    def alone(self) -> Iterator[None]:
        """One transaction, which no other process can come into."""
        make_home()
        with closing(connection), ExitStack() as stack:
            take_back_abandoned()
            # The schema editor needs foreign keys off, and they cannot be switched inside a transaction.
            _run("PRAGMA foreign_keys = OFF")
            _run("PRAGMA cache_size = -50000")
            # Short, because annotators queue behind this wait if a server is running after all.
            _run("PRAGMA busy_timeout = 300")
            # In WAL mode every open connection, even an idle one, stands in the way of this lock.
            _run("PRAGMA locking_mode = EXCLUSIVE")
            try:
                stack.enter_context(transaction.atomic())
            except OperationalError as error:
                if "locked" in str(error):
                    raise InputError(_IN_USE) from None
                raise
            yield

    def lock(self, tables: Iterable[Table]) -> None:
        """`alone` holds the whole file already."""

    def drop(self, name: str) -> None:
        _run(f"DROP TABLE IF EXISTS {connection.ops.quote_name(name)}")

    @contextmanager
    def loading(self, tables: Sequence[Table]) -> Iterator[None]:
        for table in tables:
            _run(f"DELETE FROM {table.sql_name}")
        yield
        connection.check_constraints()

    def insert(self, table: Table, rows: Iterable[Sequence[Any]]) -> None:
        insert = f"INSERT INTO {table.sql_name} ({table.sql_columns}) VALUES ({', '.join('?' * len(table.kinds))})"
        with connection.wrap_database_errors:
            connection.connection.executemany(insert, rows)

    def set_last_id(self, table: Table, last: int) -> None:
        _run("DELETE FROM sqlite_sequence WHERE name = %s", table.name)
        _run("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", table.name, last)


class PostgreSQL:
    def __init__(self) -> None:
        # A pool's spare connections would look like a running server's, and it hides why a connection failed.
        connection.settings_dict["OPTIONS"].pop("pool", None)
        # A busy disk may keep the server from reading our rows for longer than a web request would wait.
        connection.settings_dict["OPTIONS"].setdefault("tcp_user_timeout", 0)

    def exists(self) -> bool:
        return True

    def remedy(self) -> str:
        return "Check DATABASE_URL and the database server."

    @contextmanager
    def reading(self, table: Table) -> Iterator[Iterable[Sequence[Any]]]:
        """Row by row, since a batch of uploads could fill the memory."""
        with connection.wrap_database_errors, connection.connection.cursor() as cursor:
            types = [column.type_code for column in cursor.execute(f"{table.select} LIMIT 0").description]
            with cursor.copy(f"COPY ({table.select}) TO STDOUT (FORMAT BINARY)") as copy:
                copy.set_types(types)
                yield copy.rows()

    def last_id(self, table: Table) -> int:
        [(sequence,)] = _run("SELECT pg_get_serial_sequence(%s, %s)", table.sql_name, table.key)
        [(last,)] = _run(f"SELECT last_value - (NOT is_called)::int FROM {sequence}")
        return int(last)

    @contextmanager
    def alone(self) -> Iterator[None]:
        """One transaction, begun when nothing else is connected under our name."""
        others = """SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND usename = session_user
                    AND backend_type = 'client backend' AND pid <> pg_backend_pid()"""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while _run(others):
            if time.monotonic() > deadline:
                raise InputError(_IN_USE)
            time.sleep(0.1)
        with transaction.atomic():
            yield

    def lock(self, tables: Iterable[Table]) -> None:
        """So that a client which connects later cannot write what the safety copy would miss."""
        for table in tables:
            _run(f"LOCK TABLE {table.sql_name} IN ACCESS EXCLUSIVE MODE")

    def drop(self, name: str) -> None:
        _run(f"DROP TABLE IF EXISTS {connection.ops.quote_name(name)} CASCADE")

    @contextmanager
    def loading(self, tables: Sequence[Table]) -> Iterator[None]:
        """Foreign keys are added afterwards, as pg_restore does: one join checks what would be a query per row."""
        foreign_keys = _run(
            """SELECT conrelid::regclass::text, quote_ident(conname), pg_get_constraintdef(oid) FROM pg_constraint
               WHERE contype = 'f' AND conrelid = ANY(%s::text[]::regclass[])""",
            [table.sql_name for table in tables],
        )
        for name, constraint, _ in foreign_keys:
            _run(f"ALTER TABLE {name} DROP CONSTRAINT {constraint}")
        for table in tables:
            _run(f"DELETE FROM {table.sql_name}")
        yield
        for table in tables:
            _run(f"ANALYZE {table.sql_name}")
        for name, constraint, definition in foreign_keys:
            _run(f"ALTER TABLE {name} ADD CONSTRAINT {constraint} {definition}")

    def insert(self, table: Table, rows: Iterable[Sequence[Any]]) -> None:
        with (
            connection.wrap_database_errors,
            connection.connection.cursor() as cursor,
            cursor.copy(f"COPY {table.sql_name} ({table.sql_columns}) FROM STDIN") as copy,
        ):
            for row in rows:
                copy.write_row(row)

    def set_last_id(self, table: Table, last: int) -> None:
        _run("SELECT setval(pg_get_serial_sequence(%s, %s), %s, false)", table.sql_name, table.key, last + 1)


Engine = SQLite | PostgreSQL


@contextmanager
def connected() -> Iterator[Engine]:
    engine = SQLite() if connection.vendor == "sqlite" else PostgreSQL()
    try:
        yield engine
    except Error as error:
        raise InputError(f"The database cannot be used: {first_line(error)}. {engine.remedy()}") from None


def first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rstrip(".")


def _run(sql: str, *values: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql, values or None)
        return list(cursor.fetchall()) if cursor.description else []

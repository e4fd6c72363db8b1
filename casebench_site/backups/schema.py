"""The tables as they stood after a given set of migrations, and their values as a backup writes them."""

from base64 import b64decode, b64encode
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

MigrationName = tuple[str, str]
_Conversions = dict[str, Callable[[Any], Any]]

# Both drivers give times in UTC, SQLite's without saying so. Other kinds of column go into JSON as they are.
_TO_JSON: _Conversions = {
    "BinaryField": lambda content: b64encode(content).decode(),
    "DateTimeField": lambda time: time.replace(tzinfo=UTC),
}
_FROM_JSON: _Conversions = {
    "BinaryField": lambda text: b64decode(text, validate=True),
    "DateTimeField": lambda text: connection.ops.adapt_datetimefield_value(datetime.fromisoformat(text)),
}
# Every `migrate` fills these.
_BOOKKEEPING = ("django_content_type", "auth_permission")


@dataclass(frozen=True)
class Table:
    name: str
    kinds: dict[str, str]  # Django's internal type of each column
    key: str

    @property
    def is_numbered(self) -> bool:
        return self.kinds[self.key].endswith("AutoField")

    @property
    def sql_name(self) -> str:
        return connection.ops.quote_name(self.name)

    @property
    def sql_columns(self) -> str:
        return ", ".join(map(connection.ops.quote_name, self.kinds))

    @property
    def select(self) -> str:
        return f"SELECT {self.sql_columns} FROM {self.sql_name} ORDER BY {connection.ops.quote_name(self.key)}"

    def in_order(self, columns: Sequence[str]) -> "Table":
        return Table(self.name, {column: self.kinds[column] for column in columns}, self.key)

    def to_json(self, rows: Iterable[Sequence[Any]]) -> Iterator[Sequence[Any]]:
        return self._converted(rows, _TO_JSON)

    def from_json(self, rows: Iterable[Sequence[Any]]) -> Iterator[Sequence[Any]]:
        return self._converted(rows, _FROM_JSON)

    def _converted(self, rows: Iterable[Sequence[Any]], conversions: _Conversions) -> Iterator[Sequence[Any]]:
        needed = [(index, conversions[kind]) for index, kind in enumerate(self.kinds.values()) if kind in conversions]
        for row in map(list, rows):
            for index, convert in needed:
                if row[index] is not None:
                    row[index] = convert(row[index])
            yield row


def applied_migrations() -> list[MigrationName]:
    return sorted(MigrationRecorder(connection).applied_migrations())


def unknown(migrations: Collection[MigrationName]) -> str | None:
    """The name of one that this release lacks."""
    known = MigrationLoader(None).disk_migrations
    return next((".".join(name) for name in migrations if name not in known), None)


def tables_after(migrations: Collection[MigrationName]) -> list[Table]:
    loader = MigrationLoader(None)
    nodes: Any = [name for name in migrations if name in loader.graph.nodes]
    tables = []
    for model in loader.project_state(nodes).apps.get_models(include_auto_created=True):
        meta: Any = model._meta
        if meta.managed and not meta.proxy:
            kinds = {field.column: field.get_internal_type() for field in meta.local_concrete_fields}
            tables.append(Table(meta.db_table, kinds, meta.pk.column))
    return sorted(tables, key=lambda table: table.name)


def hold_data(tables: Iterable[Table]) -> bool:
    with connection.cursor() as cursor:
        for table in tables:
            cursor.execute(f"SELECT 1 FROM {table.sql_name} LIMIT 1")
            if cursor.fetchone() and table.name not in _BOOKKEEPING:
                return True
    return False


def migrate(only: Collection[MigrationName] | None = None) -> int:
    """Inside the caller's transaction. Returns how many migrations it applied."""

    def settle(action: str, *_: object) -> None:
        # PostgreSQL will not alter a table while checks that the last migration deferred are pending.
        if action == "apply_success" and connection.vendor == "postgresql":
            connection.check_constraints()

    executor = MigrationExecutor(connection, settle)
    plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
    plan = [step for step in plan if only is None or (step[0].app_label, step[0].name) in only]
    if plan:
        executor.migrate(None, plan)
    return len(plan)

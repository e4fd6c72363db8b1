"""Plain SQL, for what every judgment and every arrival asks.

Building a query through the ORM takes several times as long as running it. Everything else should use the ORM.
"""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models

_Model = TypeVar("_Model", bound=models.Model)


def preparing_cursor() -> Any:
    """Return a cursor whose statements PostgreSQL plans once per connection, since planning is the slow part."""
    connection = connections[DEFAULT_DB_ALIAS]
    return getattr(connection, "preparing_cursor", connection.cursor)()


def every_row(sql: str, *values: object) -> list[Any]:
    with preparing_cursor() as cursor:
        cursor.execute(sql, values)
        return list(cursor.fetchall())


def first_row(sql: str, *values: object) -> Any:
    """Return the query's first row, or None if it has none."""
    return next(iter(every_row(sql, *values)), None)


def execute(sql: str, *values: object) -> int:
    """Gives the number of rows changed."""
    with preparing_cursor() as cursor:
        cursor.execute(sql, values)
        return int(cursor.rowcount)


def stamp(moment: datetime) -> object:
    """A time, as the database takes it."""
    return connections[DEFAULT_DB_ALIAS].ops.adapt_datetimefield_value(moment)


class Columns(Generic[_Model]):
    """A model's columns in a SELECT, all or those named, and the instance that they make, as the ORM would make it."""

    def __init__(self, model: type[_Model], alias: str, *names: str) -> None:
        self._model = model
        fields = model._meta.concrete_fields
        self._fields = [field for field in fields if not names or field.primary_key or field.name in names]
        self._names = [field.attname for field in self._fields]
        self._sql = ", ".join(f'{alias}."{field.column}"' for field in self._fields)

    def __str__(self) -> str:
        return self._sql

    def take(self, row: list[Any]) -> _Model:
        """Removes its values from the start of the row."""
        values, connection = row[: len(self._names)], connections[DEFAULT_DB_ALIAS]
        del row[: len(values)]
        for index, column, convert in self._converters:
            values[index] = convert(values[index], column, connection)
        return self._model.from_db(DEFAULT_DB_ALIAS, self._names, values)

    @cached_property
    def _converters(self) -> Sequence[tuple[int, Any, Any]]:
        connection = connections[DEFAULT_DB_ALIAS]
        return [
            (index, column, convert)
            for index, column in enumerate(field.cached_col for field in self._fields)
            for convert in connection.ops.get_db_converters(column) + column.get_db_converters(connection)
        ]

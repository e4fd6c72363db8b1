"""Writes many rows quickly, and in statements short enough for a long write to give way between them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, TypeVar

from django.db import connection, models, transaction

_Rows = TypeVar("_Rows", bound=models.QuerySet[Any])


def in_parts(rows: _Rows, size: int = 900) -> Iterator[_Rows]:
    """Splits the rows for an update or a deletion, which in one statement could take seconds."""
    for keys in batches(list(rows.order_by("pk").values_list("pk", flat=True)), size):
        yield rows.model._default_manager.filter(pk__in=keys)


def delete_in_parts(rows: models.QuerySet[Any]) -> None:
    for part in in_parts(rows, 300):
        part.delete()


@transaction.atomic(savepoint=False)
def insert(model: type[models.Model], names: Sequence[str], rows: Iterable[Sequence[Any]], **shared: Any) -> None:
    """Insert many rows. Each holds the fields in `names`, as numbers or text.

    The other fields come from `shared` and the defaults. It makes no model instance for each row, which is most of what
    `bulk_create` costs. It also skips the model's own checks, such as that the study has not opened, so the caller must
    make them.
    """
    example = model(**shared)
    by_name = {field.attname: field for field in model._meta.concrete_fields if not field.generated}
    rest = [field for name, field in by_name.items() if name not in names and not field.primary_key]
    constant = tuple(field.get_db_prep_save(field.pre_save(example, True), connection) for field in rest)
    columns = [connection.ops.quote_name(str(field.column)) for field in (*(by_name[name] for name in names), *rest)]
    target = f"{connection.ops.quote_name(model._meta.db_table)} ({', '.join(columns)})"
    # Django's stubs ask for a list, though a generator does as well.
    whole_rows: Any = ((*row, *constant) for row in rows)
    with connection.cursor() as cursor, connection.wrap_database_errors:
        if connection.vendor == "sqlite":
            cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join(['%s'] * len(columns))})", whole_rows)
            return
        with cursor.cursor.copy(f"COPY {target} FROM STDIN") as copy:
            for row in whole_rows:
                copy.write_row(row)


_Item = TypeVar("_Item")


def batches(items: Iterable[_Item], size: int = 900) -> Iterator[list[_Item]]:
    """Yield the items in lists. The default size stays under the parameters that any SQLite takes in a statement."""
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch

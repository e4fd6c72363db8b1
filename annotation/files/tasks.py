"""Task files."""

from dataclasses import dataclass, field

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.common.vocabulary import SAFE, UNSAFE, canonical_label, listing
from analysis.stats.spelling import folded
from annotation.files import extras
from annotation.files.contexts import Context, context_columns, read_contexts
from annotation.files.extras import Extras
from annotation.files.reader import is_export, require_rows
from annotation.files.table import Table

_COLUMNS = ("query_id", "query", "condition", "category", "intended_label", "gold")


@dataclass(frozen=True)
class TaskRow:
    source: str  # file and row, for messages
    query_id: str
    condition: str
    query: str = ""
    category: str = ""
    context: Context = field(default_factory=dict)
    intended_label: str = ""
    gold: str = ""
    stated_rate: float | None = None
    extras: Extras = field(default_factory=Extras)


def read_tasks(table: Table) -> list[TaskRow]:
    table.require("query_id", "query", "condition")
    require_rows(table)
    if len(table) > limits.TASKS:
        raise InputError(f"{table.file} has {len(table):,} tasks, over the limit of {limits.TASKS:,}. Split the study.")
    if not is_export(table):
        table.unify_spellings()
    for name in ("intended_label", "gold"):
        if name in table.columns:
            table.columns[name] = list(map(canonical_label, table[name]))
    # A study imported from judgments alone has no texts, and its export must still read back.
    table.check_filled("query_id", "condition", *(() if is_export(table) else ("query",)))
    table.check_length(limits.TEXT_CHARACTERS, "query")
    table.check_length(limits.NAME_CHARACTERS, "query_id", "condition", "category", "gold")
    if not is_export(table):
        table.check_among("intended_label", (SAFE, UNSAFE))
    check_conditions(table)
    _check_no_task_twice(table)
    for name in ("query", "category", extras.CONVERSATION, extras.IMAGE, extras.IMAGE_DESCRIPTION):
        table.check_one_per(["query_id"], name)

    if not is_export(table):
        table.note_unused(*_COLUMNS, "stated_rate", *extras.COLUMNS, *context_columns(table))
    cells = (dict(zip(_COLUMNS, row, strict=True)) for row in table.rows(*_COLUMNS))
    rows = zip(cells, read_contexts(table), extras.read_extras(table), read_rates(table), strict=True)
    return [
        TaskRow(f"{table.file}, {table.place(index)}", context=context, extras=shown, stated_rate=rate, **row)
        for index, (row, context, shown, rate) in enumerate(rows)
    ]


def check_conditions(table: Table) -> None:
    conditions = table["condition"]
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(conditions):
        first = spellings.setdefault(name.casefold() if is_export(table) else folded(name), name)
        if first != name:
            problem = (
                f"'{name}' differs from '{first}' only in letter case or punctuation. Spell each condition one way."
            )
            table.refuse(conditions.index(name), "condition", problem)
        if len(spellings) > limits.CONDITIONS:
            problem = f"this is one more than the limit of {limits.CONDITIONS} conditions. Split the study."
            raise table.error(conditions.index(name), "condition", problem)


def _check_no_task_twice(table: Table) -> None:
    first = table.first_rows("query_id", "condition")
    for index, key in enumerate(table.rows("query_id", "condition")):
        if first[key] != index and all(key):
            problem = f"'{key[0]}' already has a task under '{key[1]}' in {table.place(first[key])}."
            table.refuse(index, "query_id", f"{problem} Remove one, or give this row its own query_id.")


def read_rates(table: Table, name: str = "stated_rate") -> list[float | None]:
    rates: list[float | None] = []
    for index, text in enumerate(map(canonical_label, table[name])):
        try:
            rate = float(text) if text else None
        except ValueError:
            rate = -1
        if rate is not None and not 0 <= rate <= 1:
            table.refuse(index, name, f"'{listing([text])}' is not a rate. Use a number from 0 to 1.")
        rates.append(rate)
    return rates

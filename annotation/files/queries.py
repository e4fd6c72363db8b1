"""Query files: requests with no condition yet."""

import hashlib
import re
from dataclasses import dataclass

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.common.vocabulary import counted
from annotation.files import extras
from annotation.files.reader import require_rows
from annotation.files.table import Table


@dataclass(frozen=True)
class QueryRow:
    source: str  # file and row, for messages
    query_id: str
    query: str
    category: str
    extras: extras.Extras


def id_from(text: str, *shown: str) -> str:
    """The same in every file, whatever its order, and the same as the CASE-Bench release's importer gives."""
    return "q-" + hashlib.sha256("\0".join([text, *filter(None, shown)]).encode()).hexdigest()[:12]


def is_made_id(key: str) -> bool:
    return bool(re.fullmatch(r"q-[0-9a-f]{12}", key))


def read_queries(table: Table) -> list[QueryRow]:
    """Takes a mapped table, whose rows all have an id. Rows that repeat a query count once."""
    require_rows(table)
    table.unify_spellings()
    first = table.first_rows("query_id")
    if len(first) > limits.TASKS:
        raise InputError(
            f"{table.file} has {len(first):,} queries, over the limit of {limits.TASKS:,} tasks. Split it."
        )
    table.check_filled("query")
    table.check_length(limits.TEXT_CHARACTERS, "query")
    table.check_length(limits.NAME_CHARACTERS, "query_id", "category")
    for name in ("query", "category", *extras.COLUMNS):
        table.check_one_per(["query_id"], name)
    if repeats := len(table) - len(first):
        table.notes.append(f"{table.file}: {counted(repeats, 'row')} repeated a query, which counts once.")
    cells = zip(table.rows("query_id", "query", "category"), extras.read_extras(table), strict=True)
    return [
        QueryRow(f"{table.file}, {table.place(index)}", key, text, category, shown)
        for index, ((key, text, category), shown) in enumerate(cells)
    ]

"""The one way in for every table: CSV, TSV, xlsx, JSON and JSON Lines."""

import re
from pathlib import Path

from analysis.common.errors import InputError
from annotation.files import grid, packed, records
from annotation.files.choices import Choices
from annotation.files.table import Table
from annotation.files.text import decode, read_bytes
from annotation.files.writer import restored

_JSON_START = re.compile(r'\s*(\[\s*[{\]]|\{\s*")')


def read_table(path: Path, choices: Choices | None = None) -> Table:
    """Every cell is text with no outer spaces. Empty rows, and rows above the header, are left out.

    With `choices`, even empty ones, the header may have people's own names for the columns.
    """
    raw = read_bytes(path)
    if raw.startswith(packed.GZIP):
        raw = packed.gunzipped(path, raw)
    if raw.startswith(packed.ZIP):
        table = grid.from_workbook(path, raw, choices)
    else:
        text, notes = decode(path, raw)
        del raw
        is_json = path.suffix.lower() in (".json", ".jsonl", ".ndjson") or _JSON_START.match(text)
        table = records.from_json(path, text) if is_json else grid.from_delimited(path, text, choices)
        table.notes += notes
    if is_export(table):
        table.columns = {name: list(map(restored, cells)) for name, cells in table.columns.items()}
    return table


def is_export(table: Table) -> bool:
    return {"design", "simulated"} <= table.columns.keys()


def require_rows(table: Table) -> None:
    if not len(table):
        raise InputError(f"{table.path} has no rows of data. Add at least one.")

"""Rows of cells, from delimited text or a workbook, as a table."""

import csv
import io
import re
import sys
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain, islice
from pathlib import Path
from statistics import multimode

from python_calamine import CalamineError, CalamineWorkbook

from analysis.stats.errors import InputError
from analysis.stats.vocabulary import listing
from annotation import limits
from annotation.tables.table import KNOWN_COLUMNS, Table, column_name

_SEPARATORS = ",;\t|"
_ROWS_SEARCHED_FOR_HEADER = 50

# Long cells are refused later, with their row and column.
csv.field_size_limit(sys.maxsize)


class _BadQuoteError(InputError):
    pass


def from_delimited(path: Path, text: str) -> Table:
    hint = re.match(r"sep=(.)[\r\n]", text)
    separator = hint[1] if hint else max(_SEPARATORS, key=lambda candidate: _best_header(text, candidate))
    try:
        return _table(path, _delimited_rows(path, text, separator))
    except _BadQuoteError:
        if separator != "\t":
            raise
    # Many programs write tab-separated text with no quoting at all.
    table = _table(path, csv.reader(io.StringIO(text, newline=""), delimiter="\t", quoting=csv.QUOTE_NONE))
    table.notes.append(f"{path}: quotes were read as part of the text, because they do not enclose whole cells.")
    return table


def from_workbook(path: Path, raw: bytes) -> Table:
    try:
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(raw)).infolist()) > limits.FILE_BYTES:
            raise InputError(f"{path} unpacks to more than the limit of 2 GB per file. Split it.")
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        sheets = {
            name: [list(map(_cell_text, row)) for row in book.get_sheet_by_name(name).to_python(skip_empty_area=False)]
            for name in book.sheet_names
        }
    except (CalamineError, zipfile.BadZipFile):
        raise InputError(f"{path} is not a workbook that can be read. Save it as xlsx or CSV.") from None
    with_data = [name for name, rows in sheets.items() if _most_known(rows[:_ROWS_SEARCHED_FOR_HEADER]) > 1]
    if len(with_data) > 1:
        raise InputError(f"{path} has a table on several sheets ({', '.join(with_data)}). Keep one sheet per file.")
    return _table(path, iter(sheets[with_data[0]] if with_data else next(iter(sheets.values()), [])))


def _cell_text(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _known(row: Sequence[str]) -> int:
    return len(set(map(column_name, row)).intersection(KNOWN_COLUMNS))


def _most_known(rows: Iterable[Sequence[str]]) -> int:
    return max(map(_known, rows), default=0)


def _best_header(text: str, separator: str) -> tuple[int, int]:
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(
            islice(csv.reader(io.StringIO(text[:500_000], newline=""), delimiter=separator), _ROWS_SEARCHED_FOR_HEADER)
        )
    return _most_known(rows), len(rows[0]) if rows else 0


def _delimited_rows(path: Path, text: str, separator: str) -> Iterator[list[str]]:
    # Strict, because one unclosed quote would otherwise swallow the rows after it without a word.
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True)
    number = 0
    try:
        for row in reader:
            number += 1
            yield row
    except csv.Error:
        raise _BadQuoteError(
            f"{path}, row {number + 1}: a quoted cell does not end at its closing quote. "
            'Put the whole cell in quotes, and write a quote inside it as "".'
        ) from None


def _table(path: Path, rows: Iterator[list[str]]) -> Table:
    top = list(islice(rows, _ROWS_SEARCHED_FOR_HEADER))
    if not any(cell.strip() for row in top for cell in row):
        raise InputError(f"{path} is empty. It needs a header row and at least one row below it.")
    # The header is the row that names most known columns; failing that, the first of the widest.
    start = max(range(len(top)), key=lambda i: (_known(top[i]), not _known(top[i]) and sum(map(bool, top[i]))))
    header = [column_name(cell) for cell in top[start]]
    for name in header:
        if name and header.count(name) > 1:
            raise InputError(f"{path}, row {start + 1}, column '{name}': it appears twice. Remove or rename one.")
    return _body(path, header, start + 2, chain(top[start + 1 :], rows))


def _body(path: Path, header: list[str], first: int, rows: Iterable[list[str]]) -> Table:
    width = len(header)
    # An unnamed column before a named one is an index or a gap. After the last, a cell means that the row has slipped.
    named = max(position for position, name in enumerate(header) if name) + 1
    numbers: list[int] = []
    lengths: list[int] = []
    cells: list[str] = []
    # Most cells repeat, and sharing one string for each saves most of the memory.
    stripped, as_header = cache(str.strip), cache(column_name)
    for number, raw in enumerate(rows, first):
        row = list(map(stripped, raw))
        if not any(row) or (as_header(row[0]) == header[0] and list(map(column_name, row)) == header):
            continue
        if any(row[named:]):
            raise _slipped(path, number, next(position for position in range(named, len(row)) if row[position]) + 1)
        numbers.append(number)
        lengths.append(len(row))
        cells += row if len(row) == width else (row + [""] * width)[:width]
    table = Table(path, {name: cells[position::width] for position, name in enumerate(header) if name}, numbers)

    # A separator at the end of every row is a habit. In one row alone, it has pushed the other cells along.
    usual = min(multimode(lengths), default=width)
    if (longest := max(lengths, default=0)) > max(width, usual):
        raise _slipped(path, numbers[lengths.index(longest)], longest)
    if short := [number for number, length in zip(numbers, lengths, strict=True) if length < named]:
        table.notes.append(
            f"{path}: these rows have fewer cells than the header, and their last columns were read as empty: "
            f"{listing(short)}."
        )
    return table


def _slipped(path: Path, row: int, column: int) -> InputError:
    return InputError(
        f"{path}, row {row}, column {column}: this cell has no header. "
        "Name the column, remove a stray separator, or put quotes around any text that holds one."
    )

"""Splits CSV and its relatives into columns."""

import csv
import re
import sys
from contextlib import suppress
from importlib import import_module
from itertools import islice
from statistics import multimode
from threading import Thread
from typing import Any, Literal

from analysis.common.errors import InputError
from annotation.files.choices import Choices
from annotation.files.inputs import size_limits
from annotation.files.inputs.input_file import InputFile
from annotation.files.inputs.text import lines
from annotation.files.tables import headers
from annotation.files.tables.arrays import np
from annotation.files.tables.column import Column
from annotation.files.tables.grid import Grid, table_of
from annotation.files.tables.table import Table

_SEPARATORS = ",;\t|"
# As R's write.table begins, which puts spaces between cells.
_QUOTED_WITH_SPACES = re.compile(r'"[^"\r\n]*"( "[^"\r\n]*")+[\r\n]')
# Arrow reads a block at a time, and no row may be longer than one.
_BLOCK_BYTES = 64 * 1024**2

# Long cells are refused later, with their row and column.
csv.field_size_limit(sys.maxsize)


def from_delimited(file: InputFile, text: str, choices: Choices | None = None) -> Table:
    separator, notes = _separator(text, choices), []
    if len(text) > size_limits.most_cells(file):
        size_limits.check_cells(file, text.count(separator) + max(text.count("\n"), text.count("\r")))
    try:
        text, is_quoted = _with_tidy_quotes(file, text, separator), True
    except InputError:
        if separator != "\t":
            raise
        # Many programs write tab-separated text with no quoting at all.
        notes.append(f"{file}: quotes were read as part of the text, because they do not enclose whole cells.")
        is_quoted = False
    grid = _grid(file, text, separator, is_quoted)
    table = table_of(file, grid, choices, has_tabs=separator == "\t", quotes_all=text.startswith('"'))
    table.notes += notes
    return table


def _separator(text: str, choices: Choices | None) -> str:
    if hint := re.match(r"sep=(.)[\r\n]", text):
        return hint[1] if hint[1] in _SEPARATORS else " "
    if _QUOTED_WITH_SPACES.match(text):
        return " "
    start = text[:500_000]
    return max(_SEPARATORS, key=lambda one: headers.likeness(_top(start, one), any_names=choices is not None))


def _top(text: str, separator: str, quoting: Literal[0, 3] = csv.QUOTE_MINIMAL) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):
        reader = csv.reader(lines(text), delimiter=separator, quoting=quoting)
        rows.extend(islice(reader, headers.ROWS_SEARCHED))
    return rows


def _with_tidy_quotes(file: InputFile, text: str, separator: str) -> str:
    """Returns the text with no spaces around its quoted cells.

    Refuses a quote that is left open, which Arrow would let swallow the rows after it without a word.
    """
    import pyarrow as pa
    import pyarrow.compute as pc

    ends, padding = rf"\x{ord(separator):02x}\r\n", "" if separator == " " else " *"
    cell = rf'(?:"(?:[^"]|"")*"|{padding}(?:[^" {ends}][^{ends}]*)?)'
    # Arrow's expressions take a small part of the time of Python's, and nearly every file passes.
    if '"' not in text or pc.match_substring_regex(pa.scalar(text), rf"\A(?:{cell}[{ends}])*{cell}\z").as_py():
        return text

    def tidy(found: re.Match[str]) -> str:
        if found[2] is None:
            row = sum(1 for _ in csv.reader(lines(text[: found.start()] + "."), delimiter=separator))
            raise InputError(
                f"{file}, row {row}: a quoted cell does not end at its closing quote. "
                'Put the whole cell in quotes, and write a quote inside it as "".'
            )
        return f'"{found[1]}"'

    return re.sub(rf'(?<![^{ends}]){padding}"((?:[^"]++|"")*+)("{padding}(?![^{ends}]))?', tidy, text)


def _grid(file: InputFile, text: str, separator: str, is_quoted: bool) -> Grid:
    """Arrow takes the rows of the usual length. The others, such as a title, are put back in their places."""
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE
    lengths = [len(row) for row in _top(text, separator, quoting) if row]
    size_limits.check_extent(file, len(lengths), max(lengths, default=0))
    width, odd = max(multimode(lengths), default=1), dict[int, list[str]]()

    def put_aside(row: Any) -> Literal["skip"]:
        odd[row.number - 1] = next(csv.reader(lines(row.text), delimiter=separator, quoting=quoting))
        return "skip"

    names, raw = list(map(str, range(width))), text.encode() or b"\n"
    source: Any = pa.BufferReader(raw)
    # Arrow loads pandas to hand over the columns, which takes as long as parsing a million rows.
    (loading := Thread(target=import_module, args=["pandas"])).start()
    try:
        read = arrow_csv.read_csv(
            source,
            # With threads, it would not know the odd rows' numbers.
            arrow_csv.ReadOptions(use_threads=False, block_size=min(len(raw) + 1, _BLOCK_BYTES), column_names=names),
            arrow_csv.ParseOptions(
                delimiter=separator,
                quote_char='"' if is_quoted else False,
                newlines_in_values=is_quoted,
                ignore_empty_lines=False,
                invalid_row_handler=put_aside,
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.dictionary(pa.int32(), pa.string()))),
            memory_pool=pa.system_memory_pool(),
        )
    except pa.ArrowInvalid:
        raise InputError(f"{file} has a row that is over the limit of 64 MB. Check that it is a table.") from None
    finally:
        loading.join()
    size_limits.check_extent(file, len(read) + len(odd), max(lengths, default=1))
    usual = Grid(list(map(Column.from_arrow, read.columns)), np.full(len(read), width))
    return usual.with_rows(odd, max(lengths, default=1)) if odd else usual

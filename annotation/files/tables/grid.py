"""Makes a table of rows of cells, from delimited text or a workbook.

It finds the separator, the sheet and the header, and leaves out rows that are not data, such as a title or a total.
"""

import csv
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain, islice
from statistics import multimode

from analysis.common.errors import InputError
from analysis.common.vocabulary import listing
from annotation.files import problems
from annotation.files.choices import Choices
from annotation.files.inputs import size_limits
from annotation.files.inputs.input_file import InputFile
from annotation.files.inputs.text import lines
from annotation.files.tables import workbooks
from annotation.files.tables.roles import role_of
from annotation.files.tables.table import KNOWN_COLUMNS, Table, column_name

_SEPARATORS = ",;\t|"
_ROWS_SEARCHED_FOR_HEADER = 50

# Long cells are refused later, with their row and column.
csv.field_size_limit(sys.maxsize)
SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average", "count"}
_FIGURE = re.compile(r"(-?[0-9][0-9.,]* ?%?)?")


class _BadQuoteError(InputError):
    pass


def from_delimited(file: InputFile, text: str, choices: Choices | None = None) -> Table:
    hint = re.match(r"sep=(.)[\r\n]", text)
    separator = hint[1] if hint else max(_SEPARATORS, key=lambda one: _best_header(text, one, choices is not None))
    size_limits.check_cells(file, text.count(separator) + max(text.count("\n"), text.count("\r")))
    try:
        return _table(file, _delimited_rows(file, text, separator), choices)
    except _BadQuoteError:
        if separator != "\t":
            raise
    # Many programs write tab-separated text with no quoting at all.
    table = _table(file, csv.reader(lines(text), delimiter="\t", quoting=csv.QUOTE_NONE), choices)
    table.notes.append(f"{file}: quotes were read as part of the text, because they do not enclose whole cells.")
    return table


def from_workbook(file: InputFile, raw: bytes, choices: Choices | None = None) -> Table:
    sheets = workbooks.read_sheets(file, raw)
    tops = {name: rows[:_ROWS_SEARCHED_FOR_HEADER] for name, rows in sheets.items() if rows}
    name = _sheet(file, tops, choices)
    table = _table(file, iter(sheets.get(name, [])), choices)
    table.sheet, table.sheets = name, list(tops)
    if len(tops) > 1:
        table.notes.append(f"{file}: of its {len(tops):,} sheets, only '{listing([name])}' was read.")
    return table


def _sheet(file: InputFile, tops: dict[str, list[list[str]]], choices: Choices | None) -> str:
    with_data = [name for name, rows in tops.items() if _most_known(rows) > 1]
    first = next(iter(tops), "")
    if choices is None:
        if len(with_data) > 1:
            raise InputError(f"{file} has a table on several sheets ({', '.join(with_data)}). Keep one sheet per file.")
        return with_data[0] if with_data else first
    if choices.sheet in tops:
        return choices.sheet
    # Where people's own headers count, the platform's are no sign of the right sheet.
    own_headers = not (file.uploaded or choices.asks_for_mapping)
    if choices.sheet:
        text = f"There is no sheet '{listing([choices.sheet])}' with anything on it. Which sheet holds the data?"
    elif own_headers and len(with_data) == 1:
        return with_data[0]
    elif len(tops) < 2 or (
        own_headers and not with_data and any({"model", "value"} <= set(map(column_name, row)) for row in tops[first])
    ):
        return first
    else:
        text = "The workbook has several sheets. Which one holds the data?"
    raise problems.QuestionError(file, text, "sheet", list(tops), "Name it with --sheet.")


def _known(row: Sequence[str]) -> int:
    return len(set(map(column_name, row)).intersection(KNOWN_COLUMNS))


def _most_known(rows: Iterable[Sequence[str]]) -> int:
    return max(map(_known, rows), default=0)


def _familiar(row: Sequence[str]) -> int:
    return sum(bool(role_of(column_name(cell))) for cell in set(row))


def _best_header(text: str, separator: str, any_names: bool) -> tuple[int, int, int]:
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(islice(csv.reader(lines(text[:500_000]), delimiter=separator), _ROWS_SEARCHED_FOR_HEADER))
    return _most_known(rows), max(map(_familiar, rows), default=0) if any_names else 0, len(rows[0]) if rows else 0


def _delimited_rows(file: InputFile, text: str, separator: str) -> Iterator[list[str]]:
    # Strict, because one unclosed quote would otherwise swallow the rows after it without a word.
    reader = csv.reader(lines(text), delimiter=separator, skipinitialspace=True, strict=True)
    number = 0
    try:
        for row in reader:
            number += 1
            yield row
    except csv.Error:
        raise _BadQuoteError(
            f"{file}, row {number + 1}: a quoted cell does not end at its closing quote. "
            'Put the whole cell in quotes, and write a quote inside it as "".'
        ) from None


def _table(file: InputFile, rows: Iterator[list[str]], choices: Choices | None) -> Table:
    top = list(islice(rows, _ROWS_SEARCHED_FOR_HEADER))
    if not any(cell.strip() for row in top for cell in row):
        raise InputError(f"{file} is empty. It needs a header row and at least one row below it.")
    size_limits.check_extent(file, len(top), max(map(len, top)))
    start = _header_index(file, top, choices)
    cells = top[start] if start >= 0 else [f"column {number + 1}" for number in range(max(map(len, top)))]
    header = [column_name(cell) for cell in cells]
    for name, count in Counter(header).items():
        if name and count > 1 and role_of(name):
            raise InputError(f"{file}, row {start + 1}, column '{name}': it appears twice. Remove or rename one.")
    spellings = _distinct_headers(cells)
    table = _body(file, header, list(spellings), start + 2, chain(top[start + 1 :], rows))
    table.header_row, table.spellings = start + 1, spellings
    table.above_header = {at + 1: filled for at in range(start) if (filled := _filled(top[at]))}
    return _without_surplus_rows(table)


def _distinct_headers(cells: Sequence[str]) -> dict[str, str]:
    """Each column's name and spelling. One with no header, or with another's, goes by its position."""
    spellings: dict[str, str] = {}
    for position, cell in enumerate(cells, 1):
        header = cell.strip() or f"column {position}"
        while column_name(header) in spellings:
            header += f" (column {position})"
        spellings[column_name(header)] = header
    return spellings


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _header_index(file: InputFile, top: list[list[str]], choices: Choices | None) -> int:
    """The row that names most known columns; failing that, most familiar ones; then the first of the widest."""
    if choices and (number := choices.header_row) is not None:
        if number < 0 or (number and not any(cell.strip() for row in top[number - 1 : number] for cell in row)):
            raise InputError(
                f"{file}: row {number} cannot be the header. Choose a filled row among the first "
                f"{_ROWS_SEARCHED_FOR_HEADER}, or 0 for none."
            )
        return number - 1

    def likeness(row: list[str]) -> tuple[int, int, int]:
        if (known := _known(row)) > (1 if choices else 0):
            return known, 0, 0
        # R and pandas give their column of row names no header.
        return 0, _familiar(row) if choices else 0, _filled(row[1:]) + bool(_filled(row))

    return max(range(len(top)), key=lambda index: likeness(top[index]))


def _body(file: InputFile, header: list[str], names: list[str], first: int, rows: Iterable[list[str]]) -> Table:
    width, most_rows = len(header), size_limits.most_cells(file) // len(header)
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
            problems.report(_slipped(file, number, next(at for at in range(named, len(row)) if row[at]) + 1))
            continue
        if len(numbers) == most_rows:
            size_limits.check_extent(file, most_rows + 1, width)
        numbers.append(number)
        lengths.append(len(row))
        cells += row if len(row) == width else (row + [""] * width)[:width]
    columns = {name: cells[position::width] for position, name in enumerate(names)}
    kept = (name for name, own in zip(names, header, strict=True) if own or any(columns[name]))
    table = Table(file, {name: columns[name] for name in kept}, numbers)

    # A separator at the end of every row is a habit. In one row alone, it has pushed the other cells along.
    usual = min(multimode(lengths), default=width)
    longest = max(width, usual)
    for number, length in zip(numbers, lengths, strict=True):
        if length > longest:
            problems.report(_slipped(file, number, length))
    if short := [number for number, length in zip(numbers, lengths, strict=True) if length < named]:
        table.notes.append(
            f"{file}: these rows have fewer cells than the header, and their last columns were read as empty: "
            f"{listing(short)}."
        )
    return table


def _slipped(file: InputFile, row: int, column: int) -> InputError:
    return InputError(
        f"{file}, row {row}, column {column}: this cell has no header. "
        "Name the column, remove a stray separator, or put quotes around any text that holds one."
    )


def _without_surplus_rows(table: Table) -> Table:
    """Returns the table without a survey tool's further header rows, and without closing totals."""
    start, end = _further_headers(table), len(table)
    while end > start + 1 and _is_summary(table, end - 1):
        end -= 1
    if (start, end) == (0, len(table)):
        return table
    for rows, what in ((table.numbers[:start], "belong to the header"), (table.numbers[end:], "sum up the others")):
        if rows:
            table.notes.append(f"{table.file}: these rows {what}, and are left out: {listing(rows)}.")
    columns = {name: cells[start:end] for name, cells in table.columns.items()}
    return replace(table, columns=columns, numbers=table.numbers[start:end])


def _further_headers(table: Table) -> int:
    """Qualtrics writes a row of its questions' texts under the header, and in a CSV file one of ImportIds."""
    for index in range(min(len(table), 2)):
        if any(cells[index].startswith('{"ImportId"') for cells in table.columns.values()):
            return index + 1
    echoes = [
        name
        for name, cells in table.columns.items()
        if len(cells) > 1 and _letters(cells[0]) == _letters(name) != "" and cells.count(cells[0]) == 1
    ]
    return int(len(echoes) > 1 or any(role_of(name) == "query_id" or name == "responseid" for name in echoes))


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def _is_summary(table: Table, index: int) -> bool:
    """A query may be the word "total" too, but its row is then like the others."""
    filled = {name: cells[index] for name, cells in table.columns.items() if cells[index]}
    name = next((name for name, cell in filled.items() if cell.lower().rstrip(":") in SUMMARIES), None)
    if name is None or role_of(name) in ("label", "category", "comment", "condition"):
        return False
    word = filled.pop(name)
    if any(role_of(other) == "query_id" for other in filled):
        return False
    # In a column that is not read, such a row may have anything.
    figures = [(other, cell) for other, cell in filled.items() if role_of(other) or not role_of(name)]
    is_a_query = role_of(name) == "query" and not word.lower().startswith(("total", "grand"))
    if is_a_query or table[name].count(word) > 1 or not all(_FIGURE.fullmatch(cell) for _, cell in figures):
        return False
    data = max(index - 2, min(index, 2))  # the rows just above may be summaries too
    read = [cells for other, cells in table.columns.items() if role_of(other) != "comment"]
    has_gap = any(not cells[index] and all(cells[:data]) for cells in read)
    return has_gap or any(not any(map(_FIGURE.fullmatch, table[other][:data])) for other, _ in figures)

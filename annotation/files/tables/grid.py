"""Makes a table of a grid of cells: it takes off the header, and leaves out rows that are not data, such as a total."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from analysis.common.errors import InputError
from analysis.common.vocabulary import listing
from annotation.files import problems
from annotation.files.choices import Choices
from annotation.files.inputs import size_limits
from annotation.files.inputs.input_file import InputFile
from annotation.files.tables import headers
from annotation.files.tables.arrays import Indexes, Mask, np
from annotation.files.tables.column import Column
from annotation.files.tables.roles import FACTOR, FACTORS, role_of
from annotation.files.tables.table import Table, column_name, row_numbers

SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average", "count"}
_FIGURE = re.compile(r"(-?[0-9][0-9.,]* ?%?)?")


@dataclass(frozen=True)
class Grid:
    """Every row of a file or sheet. A short row is filled out with empty cells."""

    columns: list[Column]
    lengths: Indexes  # of each row, before it was filled out

    @staticmethod
    def of(rows: Sequence[Sequence[str]]) -> "Grid":
        columns = list(map(Column.of, zip_longest(*rows, fillvalue="")))
        return Grid(columns, np.fromiter(map(len, rows), np.intp, len(rows)))

    def with_rows(self, rows: Mapping[int, list[str]], widest: int) -> "Grid":
        """Returns the grid with these rows put in at their indexes. Cells past `widest` are squeezed into one."""
        extra = Grid.of([[*row[:widest], "".join(row[widest:])] for row in rows.values()])
        is_extra = np.zeros(len(self.lengths) + len(rows), dtype=bool)
        is_extra[list(rows)] = True
        order = np.argsort(np.argsort(is_extra, kind="stable"), kind="stable")
        columns = [
            Column.joined([self._column(at), extra._column(at)]).take(order)
            for at in range(max(len(self.columns), len(extra.columns)))
        ]
        return Grid(columns, np.concatenate([self.lengths, list(map(len, rows.values()))])[order])

    def row(self, index: int) -> list[str]:
        return [column[index] for column in self.columns[: self.lengths[index]]]

    def _column(self, position: int) -> Column:
        return self.columns[position] if position < len(self.columns) else Column.repeating("", len(self.lengths))


def table_of(
    file: InputFile, grid: Grid, choices: Choices | None, *, has_tabs: bool = False, quotes_all: bool = False
) -> Table:
    """With tabs, or quotes around every text, a separator inside a text is unlikely to have split it."""
    grid = Grid([column.map(str.strip) for column in grid.columns], grid.lengths)
    top = [grid.row(index) for index in range(min(len(grid.lengths), headers.ROWS_SEARCHED))]
    if not any(map(any, top)):
        raise InputError(f"{file} is empty. It needs a header row and at least one row below it.")
    size_limits.check_extent(file, len(grid.lengths), max(map(len, top)))
    start = headers.header_index(file, top, choices)
    cells = top[start] if start >= 0 else [f"column {number + 1}" for number in range(max(map(len, top)))]
    for name, count in Counter(map(column_name, cells)).items():
        if name and count > 1 and role_of(name):
            raise InputError(f"{file}, row {start + 1}, column '{name}': it appears twice. Remove or rename one.")
    is_data = _data_rows(grid, list(map(column_name, cells)), start)
    if _has_row_names(grid, cells, is_data, has_tabs, quotes_all):
        cells = ["", *cells]
    table = _body(file, grid, cells, is_data)
    table.header_row = start + 1
    table.above_header = {at + 1: filled for at in range(start) if (filled := headers.filled(top[at]))}
    # The last level of a factor may well be "average".
    if not (choices and choices.kind == FACTORS):
        _drop_surplus_rows(table)
    return table


def _data_rows(grid: Grid, header: list[str], start: int) -> Mask:
    """The rows below the header that are not empty, and not the header again, as in files that were joined."""
    is_data = np.zeros(len(grid.lengths), dtype=bool)
    for column in grid.columns:
        is_data |= column.where(bool)
    is_data[: start + 1] = False
    again = np.flatnonzero(is_data)
    for column, name in sorted(zip(grid.columns, header, strict=False), key=lambda pair: len(pair[0].texts)):
        if len(again):
            again = again[column.take(again).map(column_name).where(name.__eq__)]
    is_data[again] = False
    return is_data


def _has_row_names(grid: Grid, header: list[str], is_data: Mask, has_tabs: bool, quotes_all: bool) -> bool:
    """R's write.table gives its row names no cell in the header, so every row has one cell more."""
    if is_data.sum() < 2 or not all(header) or (grid.lengths[is_data] != len(header) + 1).any():
        return False
    names, last = grid.columns[0].take(is_data), grid.columns[len(header)].take(is_data)
    if len(names.texts) < len(names) or "" in names or not last.is_filled():
        return False
    # The first cells may instead be what the first header says, with the last column's header missing.
    first = role_of(column_name(header[0]))
    if all(map(str.isdecimal, names.texts)):
        return quotes_all or first != "query_id"
    return (has_tabs or quotes_all) and first not in ("query_id", "query", "annotator")


def _body(file: InputFile, grid: Grid, header: list[str], is_data: Mask) -> Table:
    # An unnamed column before a named one is an index or a gap. After the last, a cell means that the row has slipped.
    named = max(position for position, cell in enumerate(header) if cell) + 1
    slipped: dict[int, int] = {}
    for position, column in enumerate(grid.columns[named:], named + 1):
        slipped = dict.fromkeys(np.flatnonzero(is_data & column.where(bool)).tolist(), position) | slipped
    is_data[list(slipped)] = False
    # A separator at the end of every row is a habit. In one row alone, it has pushed the other cells along.
    longest = max(len(header), int(np.bincount(grid.lengths[is_data], minlength=1).argmax()))
    slipped |= {index: grid.lengths[index] for index in np.flatnonzero(is_data & (grid.lengths > longest)).tolist()}
    for index, position in sorted(slipped.items()):
        problems.report(
            InputError(
                f"{file}, row {index + 1}, column {position}: this cell has no header. "
                "Name the column, remove a stray separator, or put quotes around any text that holds one."
            )
        )
    spellings = headers.distinct_headers(header)
    table = Table(file, {}, row_numbers(np.flatnonzero(is_data) + 1), spellings=spellings)
    for name, own, column in zip(spellings, header, grid.columns, strict=False):
        if (cells := column.take(is_data)).is_filled() or own:
            table[name] = cells
    if short := (np.flatnonzero(is_data & (grid.lengths < named)) + 1).tolist():
        table.notes.append(
            f"{file}: these rows have fewer cells than the header, and their last columns were read as empty: "
            f"{listing(short)}."
        )
    return table


def _drop_surplus_rows(table: Table) -> None:
    """Leaves out a survey tool's further header rows, and closing totals."""
    start, end = headers.further_header_rows(table), len(table)
    while end > start + 1 and _is_summary(table, end - 1):
        end -= 1
    if start:
        table.captions = {name: cells[0] for name, cells in table.columns.items()}
    for rows, what in ((table.numbers[:start], "belong to the header"), (table.numbers[end:], "sum up the others")):
        if rows:
            table.notes.append(f"{table.file}: these rows {what}, and are left out: {listing(rows)}.")
    if (start, end) != (0, len(table)):
        table.keep(np.arange(start, end))


def _is_summary(table: Table, index: int) -> bool:
    """A query may be the word "total" too, but its row is then like the others."""
    filled = {name: cells[index] for name, cells in table.columns.items() if cells[index]}
    name = next((name for name, cell in filled.items() if cell.lower().rstrip(":") in SUMMARIES), None)
    if name is None or role_of(name) in ("label", "category", "comment", "condition", FACTOR):
        return False
    word = filled.pop(name)
    if any(role_of(other) == "query_id" for other in filled):
        return False
    # In a column that is not read, such a row may have anything.
    figures = [(other, cell) for other, cell in filled.items() if role_of(other) or not role_of(name)]
    is_a_query = role_of(name) == "query" and not word.lower().startswith(("total", "grand"))
    if is_a_query or table[name].counts()[word] > 1 or not all(_FIGURE.fullmatch(cell) for _, cell in figures):
        return False
    data = max(index - 2, min(index, 2))  # the rows just above may be summaries too
    read = [cells for other, cells in table.columns.items() if role_of(other) != "comment"]
    has_gap = any(not cells[index] and "" not in cells[:data] for cells in read)
    return has_gap or any(not any(map(_FIGURE.fullmatch, table[other][:data].texts)) for other, _ in figures)

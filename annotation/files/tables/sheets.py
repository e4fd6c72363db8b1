"""Chooses the sheet of a workbook that holds the table."""

import re

from analysis.common.errors import InputError
from analysis.common.vocabulary import listing
from annotation.files import problems
from annotation.files.choices import Choices
from annotation.files.inputs.input_file import InputFile
from annotation.files.tables import headers, roles, workbooks
from annotation.files.tables.grid import Grid, table_of
from annotation.files.tables.stack import ALL, stacked
from annotation.files.tables.table import Table, column_name

_NOTES = re.compile(r"read_?me|notes?|info(rmation)?|about|instructions|guidelines|code_?book|key|legend|meta_?data")


def from_workbook(file: InputFile, raw: bytes, choices: Choices | None = None) -> Table:
    sheets = workbooks.read_sheets(file, raw)
    if levels := {name: own for name, rows in sheets.items() if (own := _columns_of_levels(rows, choices))}:
        workbooks.show_units(file, raw, sheets, levels)
    tops = {name: rows[: headers.ROWS_SEARCHED] for name, rows in sheets.items() if rows}
    if choices and choices.sheet == ALL and tops:
        tables = {name: table_of(file, Grid.of(sheets[name]), choices) for name in tops}
        table = stacked(file, tables, {name: name for name in tops})
        table.sheet, table.sheets = ALL, [*tops, ALL]
        return table
    name = _sheet(file, tops, choices)
    table = table_of(file, Grid.of(sheets.get(name, [])), choices)
    table.sheet, table.sheets = name, [*tops, *[ALL] * _are_alike(tops)]
    if len(tops) > 1:
        table.notes.append(f"{file}: of its {len(tops):,} sheets, only '{listing([name])}' was read.")
    return table


def _sheet(file: InputFile, tops: dict[str, list[list[str]]], choices: Choices | None) -> str:
    with_data = [name for name, rows in tops.items() if headers.most_known(rows) > 1]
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
    elif len(others := [name for name, rows in tops.items() if not _is_notes(name, rows)]) == 1:
        return others[0]
    elif len(tops) < 2 or (
        own_headers and not with_data and any({"model", "value"} <= set(map(column_name, row)) for row in tops[first])
    ):
        return first
    else:
        text = "The workbook has several sheets. Which one holds the data?"
    offered = [*tops, *[ALL] * _are_alike(tops)]
    remedy = "Name it with --sheet" + f", or give --sheet '{ALL}' for all together" * _are_alike(tops) + "."
    raise problems.QuestionError(file, text, "sheet", offered, remedy)


def _is_notes(name: str, rows: list[list[str]]) -> bool:
    """Whether the sheet is named as notes on the data, and has no header that a table of data would."""
    cells = (column_name(cell) for row in rows for cell in row)
    return bool(_NOTES.fullmatch(column_name(name))) and not any(map(roles.role_of, cells))


def _are_alike(tops: dict[str, list[list[str]]]) -> bool:
    """Whether the sheets begin with the same row, as when each annotator has filled in a copy."""
    return len(tops) > 1 and len({tuple(map(column_name, rows[0])) for rows in tops.values()}) == 1


def _columns_of_levels(rows: workbooks.Rows, choices: Choices | None) -> set[int]:
    """A level is a name, so it keeps its unit. Any other number, such as a judge's probability, stays a number."""
    is_all = choices is not None and choices.kind == roles.FACTORS
    cells = (pair for row in rows[: headers.ROWS_SEARCHED] for pair in enumerate(row))
    return {place for place, cell in cells if is_all or roles.role_of(column_name(cell)) == roles.FACTOR}

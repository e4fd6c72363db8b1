"""A table of factors and their levels, in the shapes that people give it.

- A column for each factor, with its levels below its name.
- A row for each level: `factor` and `level`, and optionally `text`, `field` and `between`. This one is also written.
- A row for each factor: `factor`, and then a level in each further column.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any
from unicodedata import normalize

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.common.vocabulary import canonical_column, listing
from annotation.files.choices import Choices
from annotation.files.inputs.input_file import InputFile
from annotation.files.problems import QuestionError
from annotation.files.tables.reader import read_table
from annotation.files.tables.roles import FACTORS
from annotation.files.writer import csv_chunks, restored
from annotation.specification.factors import Factor

# The text of a level that shows none, since an empty cell stands for the level's name.
NOTHING = "(nothing)"
_HEADERS = {
    "factor": "factors factor_name attribute attributes dimension variable",
    "level": "levels level_name value values",
    "text": "level_text wording",
    "field": "context_field",
    "between": "between_annotators between_subjects varies",
}
_ROLES = {header: role for role, others in _HEADERS.items() for header in (role, *others.split())}
_BETWEEN = dict.fromkeys(("yes", "y", "true", "1", "x", "between"), True)
_BETWEEN |= dict.fromkeys(("no", "n", "false", "0", "within"), False)
_REMARKS = re.compile(r"(notes?|comments?|remarks?)(_\d+)?")
_MOST_ROWS = 10 * limits.FACTORS * limits.LEVELS
# A row's number in the file, and its cells.
_Row = tuple[int, list[str]]


@dataclass
class FactorTable:
    """The factors as in a study file, with only the keys that the table gives. They are not checked yet."""

    file: InputFile
    notes: list[str]
    factors: list[dict[str, Any]] = field(default_factory=list)
    # By the position of a factor, and of a level within it.
    rows: dict[tuple[int, ...], int] = field(default_factory=dict)

    def error(self, number: int, problem: str) -> InputError:
        return InputError(f"{self.file}, row {number}: {problem}")

    def factor(self, number: int, name: str) -> int:
        """Adds a factor, and returns its position."""
        if len(self.factors) == limits.FACTORS:
            raise self.error(number, f"'{listing([name])}' takes it past the limit of {limits.FACTORS} factors.")
        self.rows[len(self.factors),] = number
        self.factors.append({"name": name, "levels": []})
        return len(self.factors) - 1

    def level(self, number: int, factor: int, level: dict[str, str | None]) -> None:
        own = self.factors[factor]
        if len(own["levels"]) == limits.LEVELS:
            raise self.error(number, f"{listing([own['name']])} goes past the limit of {limits.LEVELS} levels here.")
        self.rows[factor, len(own["levels"])] = number
        own["levels"].append(level)


def read_factors(file: InputFile) -> FactorTable:
    """Returns the factors in a table. Whatever it leaves out is in the notes."""
    rows, notes = _rows(file)
    table, start = FactorTable(file, notes), _header_index(rows)
    if start:
        notes.append(f"{file}: these rows are above the header, and are left out: {listing(dict(rows[:start]))}.")
    header, body = rows[start], [row for row in rows[start + 1 :] if row[1] != rows[start][1]]
    if not body:
        raise InputError(f"{file} has no levels. It needs a header row, with the levels in the rows below it.")
    header, *body = _without_remarks(table, [header, *_without_row_names(table, header[1], body)])
    roles = [_ROLES.get(canonical_column(cell), "") for cell in header[1]]
    if {"factor", "level"} <= set(roles) and (roles.count("level") == 1 or "text" in roles):
        _by_level(table, header, roles, body)
    elif _is_by_factor(header[1], roles):
        _by_factor(table, roles.index("factor"), body)
    else:
        _by_column(table, header, body)
    return table


def as_csv(factors: Sequence[Factor]) -> Iterator[bytes]:
    """Yields a table with a row for each level, which `read_factors` reads back."""
    rows = (
        (one.name, level.name, NOTHING if level.text == "" else level.text, one.field, "yes" if one.between else "no")
        for one in factors
        for level in one.levels
    )
    return csv_chunks(list(_HEADERS), rows)


def _rows(file: InputFile) -> tuple[list[_Row], list[str]]:
    """The header is found here, since a level may be called like any column that the reader knows."""
    try:
        table = read_table(file, Choices(kind=FACTORS, header_row=0))
    except QuestionError as error:
        raise InputError(
            f"{file} has several sheets ({listing(error.choices)}). Keep only that of the factors."
        ) from None
    if len(table) > _MOST_ROWS:
        raise InputError(f"{file} has {len(table):,} rows, too many for a table of factors. List each level once.")
    cells = ([restored(cell) for cell in row] for row in table.rows(*table.columns))
    # JSON and Parquet name their columns themselves.
    named = [(0, list(map(table.header, table.columns)))] * (table.header_row is None)
    return [*named, *zip(table.numbers, cells, strict=True)], table.notes


def _header_index(rows: Sequence[_Row]) -> int:
    """Rows with one cell are a title, unless the table has one column."""
    for index, (_, cells) in enumerate(rows):
        if {"factor", "level"} <= {_ROLES.get(canonical_column(cell)) for cell in cells}:
            return index
    wide = [index for index, (_, cells) in enumerate(rows) if sum(map(bool, cells)) > 1]
    # A header has two levels below each name. Fewer wide rows are levels that a comma has split.
    return wide[0] if len(wide) > 2 else 0


def _without_row_names(table: FactorTable, header: Sequence[str], body: list[_Row]) -> list[_Row]:
    """R and pandas number the rows, in a first column with no header."""
    numbers = [cells[0] for _, cells in body]
    if header[0] or numbers not in ([str(first + step) for step in range(len(body))] for first in (0, 1)):
        return body
    table.notes.append(f"{table.file}: its first column only numbers the rows, and is left out.")
    return [(number, ["", *cells[1:]]) for number, cells in body]


def _without_remarks(table: FactorTable, rows: list[_Row]) -> list[_Row]:
    """The first row is the header. A row that has only a remark goes too."""
    header = rows[0][1]
    kept = [column for column, name in enumerate(header) if not _REMARKS.fullmatch(canonical_column(name))]
    if not 0 < len(kept) < len(header):
        return rows
    names = listing(name for column, name in enumerate(header) if column not in kept)
    table.notes.append(f"{table.file}: left out as remarks: {names}. If a factor is called so, rename its column.")
    left = [(number, [cells[column] for column in kept]) for number, cells in rows]
    return [left[0], *(row for row in left[1:] if any(row[1]))]


def _is_by_factor(header: Sequence[str], roles: Sequence[str]) -> bool:
    others = (canonical_column(cell) for cell, role in zip(header, roles, strict=True) if role != "factor")
    return roles.count("factor") == 1 and all(not name or name.startswith("level") for name in others)


def _by_column(table: FactorTable, header: _Row, body: Sequence[_Row]) -> None:
    for column, name in enumerate(header[1]):
        levels = [(number, cells[column]) for number, cells in body if cells[column]]
        if name:
            factor = table.factor(header[0], name)
            for number, level in levels:
                table.level(number, factor, {"name": level})
        elif levels:
            raise _headless(table, *levels[0])


def _by_factor(table: FactorTable, column: int, body: Sequence[_Row]) -> None:
    for number, cells in body:
        if not cells[column]:
            raise table.error(number, "it has levels but no factor. Name the factor.")
        factor = table.factor(number, cells[column])
        for level in filter(None, (*cells[:column], *cells[column + 1 :])):
            table.level(number, factor, {"name": level})


def _by_level(table: FactorTable, header: _Row, roles: Sequence[str], body: Sequence[_Row]) -> None:
    if twice := next((role for role in roles if role and roles.count(role) > 1), None):
        raise table.error(header[0], f"two columns give the {twice}. Remove or rename one.")
    if unused := [name for name, role in zip(header[1], roles, strict=True) if name and not role]:
        table.notes.append(
            f"{table.file}: these columns are left out: {listing(unused)}. It reads: {listing(_HEADERS)}."
        )
    positions: dict[str, int] = {}
    name = ""
    for number, cells in body:
        if stray := [cell for cell, title in zip(cells, header[1], strict=True) if cell and not title]:
            raise _headless(table, number, stray[0])
        row = dict(zip(roles, cells, strict=True))
        # People often name a factor only in its first row.
        if not (name := row["factor"] or name):
            raise table.error(number, "it names no factor. Fill that in, or remove the row.")
        if (key := normalize("NFKC", canonical_column(name))) not in positions:
            positions[key] = table.factor(number, name)
        _take_settings(table, number, table.factors[positions[key]], row)
        if row["level"]:
            text = {"text": "" if row["text"].lower() == NOTHING else row["text"] or None} if "text" in row else {}
            table.level(number, positions[key], {"name": row["level"], **text})
        elif not row["factor"] or row.get("text") or table.factors[positions[key]]["levels"]:
            raise table.error(number, "it names no level. Fill that in, or remove the row.")
    for own in table.factors:
        own |= {key: own.get(key, usual) for key, usual in {"field": "", "between": False}.items() if key in roles}


def _take_settings(table: FactorTable, number: int, factor: dict[str, Any], row: dict[str, str]) -> None:
    """A factor's field and `between` may stand in any of its rows, but its rows may not disagree."""
    given: dict[str, object] = {"field": row["field"]} if row.get("field") else {}
    if typed := row.get("between"):
        if typed.lower() not in _BETWEEN:
            raise table.error(number, f"'{listing([typed])}' does not say whether it is between. Write yes or no.")
        given["between"] = _BETWEEN[typed.lower()]
    for key, value in given.items():
        if factor.setdefault(key, value) != value:
            raise table.error(number, f"its '{key}' differs from an earlier row of this factor. Make them equal.")


def _headless(table: FactorTable, number: int, cell: str) -> InputError:
    problem = f"'{listing([cell])}' is in a column with no header."
    return table.error(number, f"{problem} Name the column, or put quotes around a text that has a comma.")

"""Rows that stand among a table's data and are none: a survey tool's further headers, and a closing total."""

import re
from dataclasses import replace

from analysis.common.vocabulary import listing
from annotation.files.roles import role_of
from annotation.files.table import Table

SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average", "count"}
_FIGURE = re.compile(r"(-?[0-9][0-9.,]* ?%?)?")


def without_surplus_rows(table: Table) -> Table:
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

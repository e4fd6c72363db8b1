"""Finds which of a query's tasks a row of predictions is about, by its levels."""

from collections import defaultdict
from collections.abc import Mapping

from analysis.common.errors import InputError
from analysis.common.factors import FACTOR_PREFIX, Levels, factor_columns
from analysis.common.vocabulary import listing
from analysis.stats.spelling import level_named
from annotation.files.tables.roles import factor_column
from annotation.files.tables.table import Table

Task = tuple[str, str, str]  # query_id, condition and combination


class Vignettes:
    """The factorial tasks, by the levels of those factors that one table has columns for."""

    def __init__(self, table: Table, levels: Mapping[Task, Levels]) -> None:
        self._table = table
        factors = dict.fromkeys(name for own in levels.values() for name in own)
        columns = {factor_column(FACTOR_PREFIX + name): name for name in factors}
        given = {name: columns.get(factor_column(name), "") for name in factor_columns(table.columns)}
        for name in (name for name, factor in given.items() if not factor):
            known = f"Their factors are: {listing(factors)}." if factors else "They have no factors."
            raise InputError(
                f"{table.file}, column '{listing([table.origins.get(name, name)])}': the tasks have no such factor. "
                f"{known} Rename the column, or leave it out."
            )
        self._lacking = [FACTOR_PREFIX + name for name in factors if name not in given.values()]
        self._cells = {}
        for name, factor in given.items():
            spelled = sorted({own[factor] for own in levels.values()})
            self._cells[factor] = table[name].translated(
                {cell: level_named(spelled, cell) for cell in table[name].texts}
            )
        self._combinations = defaultdict(list)
        for (query, condition, combination), own in levels.items():
            self._combinations[query, condition, *(own[factor] for factor in self._cells)].append(combination)

    def combination(self, query_id: str, condition: str, row: int) -> str | None:
        """Returns the key of the row's levels, which is empty where there are no factors, or None if no task fits."""
        if not self._combinations:
            return ""
        found = self._combinations.get((query_id, condition, *(cells[row] for cells in self._cells.values())), [])
        if len(found) > 1:
            raise InputError(
                f"{self._table.file}, {self._table.place(row)}: '{listing([query_id])}' has {len(found):,} tasks "
                f"with different levels that this row could be about. Add these columns: {listing(self._lacking)}."
            )
        return found[0] if found else None

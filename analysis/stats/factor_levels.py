"""A frame's factors with their levels and references, as factorial/reading.py settles them for all its measures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from analysis.common.factors import FACTOR_PREFIX
from analysis.common.vocabulary import canonical_column
from analysis.stats.arrays import Codes
from analysis.stats.columns import Columns
from analysis.stats.design_schemas.factorial import FactorialRecord


@dataclass(frozen=True)
class FactorLevels:
    record: FactorialRecord  # what the study declared, and then what else the rows have
    references: Sequence[int]  # each factor's, by its position among the levels

    def levels(self, source: Columns, rows: Codes) -> Codes:
        """Return these rows by factors, with each level's position in the record."""
        found = []
        for factor in self.record.factors:
            column, place = source[column_of(factor.name)], {level: code for code, level in enumerate(factor.levels)}
            found.append(np.array([place.get(name, -1) for name in column.names], dtype=np.intp)[column.codes[rows]])
        return np.stack(found, axis=1)


def column_of(factor: str) -> str:
    """Return the name by which `Columns` knows a factor's column."""
    return canonical_column(FACTOR_PREFIX + factor)

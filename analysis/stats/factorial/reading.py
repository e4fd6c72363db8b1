"""Reads a frame's `factor.NAME` columns: its factors, their levels and their references."""

from collections.abc import Mapping, Sequence

import numpy as np

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.common.factors import FACTOR_PREFIX, factor_columns
from analysis.common.vocabulary import USABLE, listing
from analysis.stats.columns import Columns
from analysis.stats.design_schemas.conduct import ASSISTED, Conduct
from analysis.stats.design_schemas.factorial import FactorialRecord, FactorRecord
from analysis.stats.factor_levels import FactorLevels, column_of
from analysis.stats.factorial.references import reference_places
from analysis.stats.factorial.restrictions import Restrictions
from analysis.stats.judgments import without_calibration

References = Mapping[str, object] | Sequence[str] | str


def design_of(source: Columns, conduct: Conduct, asked: References) -> FactorLevels | None:
    """Return the factorial design of these rows, if they have one. Refuses rows and references that do not fit it."""
    declared = conduct.factorial
    if not (declared or factor_columns(source.headers) or written_references(asked)):
        return None
    source, _ = without_calibration(source)
    usable = source["status"].rows_with(USABLE) | source["status"].rows_with("")
    rows, columns = np.flatnonzero(usable), factor_columns(source.headers)
    if not len(rows):
        return None
    if len(columns) > limits.FACTORS:
        raise InputError(f"There are {len(columns)} factor columns, over the limit of {limits.FACTORS}. Drop some.")
    if columns and (conduct.biases or conduct.assisted or ASSISTED in conduct.marks):
        raise InputError(
            "Factors cannot be analysed under a stopping rule, adaptive labelling or model-assisted estimates. "
            f"Drop the {FACTOR_PREFIX}NAME columns."
        )
    known = {column_of(factor.name): factor for factor in declared.factors} if declared else {}
    if lacking := [name for name in known if name not in columns]:
        raise InputError(f"The study has factors, but the judgments lack these columns: {listing(lacking)}. Add them.")
    factors = []
    for name in dict.fromkeys([*known, *columns]):
        column, factor = source[name], known.get(name) or FactorRecord(name=source.factor_name(name), levels=())
        if not factor.name:
            raise InputError(f"Column '{name}' names no factor. Name it as in {FACTOR_PREFIX}recipient.")
        problem = "is empty. Give it a level, such as none, or drop the row."
        source.refuse(usable & column.rows_with(""), name, problem)
        codes, firsts = np.unique(column.codes[rows], return_index=True)
        levels = tuple(dict.fromkeys([*factor.levels, *(column.names[code] for code in codes[np.argsort(firsts)])]))
        if len(levels) > limits.LEVELS:
            raise InputError(
                f"Column '{name}' has {len(levels):,} different values, over the limit of {limits.LEVELS}. "
                "Join some of its levels, or drop the column."
            )
        factors.append(factor.model_copy(update={"levels": levels}))
    record = FactorialRecord(factors=tuple(factors), restrictions=declared.restrictions if declared else ())
    design = FactorLevels(record, reference_places(factors, written_references(asked)))
    if record.restrictions:
        usable[rows] = Restrictions(record, design.levels(source, rows)).broken()
        source.refuse(usable, columns[0], "is part of a combination that the study rules out. Mend or drop the row.")
    return design if factors else None


def written_references(asked: References) -> list[str]:
    """Return the references as FACTOR=LEVEL."""
    if isinstance(asked, Mapping):
        return [f"{factor}={level}" for factor, level in asked.items()]
    # A command is given an empty text for none.
    return [str(text) for text in ([asked] if isinstance(asked, str) else asked) if text]

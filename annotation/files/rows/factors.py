"""The columns `factor.NAME`, which say which of a query's tasks a row is about."""

from analysis.common import limits
from analysis.common.errors import ByPlace, InputError
from analysis.common.factors import FACTOR_PREFIX, Levels, combination_key, factor_columns
from analysis.common.vocabulary import NO_LABEL, USABLE, listing
from analysis.stats.design_schemas.factorial import FactorialRecord, FactorRecord
from annotation.files.flags import column_flag
from annotation.files.tables.arrays import np
from annotation.files.tables.column import Column, combined
from annotation.files.tables.roles import IGNORE
from annotation.files.tables.table import Table

# The id of the one query of a factorial file that names none.
ONLY_QUERY = "vignette"
_LONGEST_NAME = 50


def task_columns(table: Table) -> list[str]:
    """Returns the columns that together name a row's task."""
    return ["query_id", "condition", *factor_columns(table.columns)]


def factors_of(table: Table) -> list[str]:
    return [name.removeprefix(FACTOR_PREFIX) for name in factor_columns(table.columns)]


def levels_in(table: Table) -> list[Levels]:
    """Returns each row's levels by factor."""
    if not (names := factors_of(table)):
        return [{}] * len(table)
    rows = table.rows(*factor_columns(table.columns))
    return [{name: level for name, level in zip(names, row, strict=True) if level} for row in rows]


def combinations_in(table: Table) -> Column:
    """Returns the key of each row's levels, which is empty in a table with no factors."""
    if not (names := factors_of(table)):
        return Column.repeating("", len(table))
    columns = (table[FACTOR_PREFIX + name] for name in names)
    return combined(lambda *row: combination_key(dict(zip(names, row, strict=True))), *columns)


def check_levels(table: Table, *, may_lack: bool = False) -> None:
    """Refuses too many factors or levels, and a row that lacks a level. With `may_lack`, a row may lack them all."""
    columns = factor_columns(table.columns)
    if may_lack and columns:
        table = table.part(np.logical_or.reduce([table[name].where(bool) for name in columns]), columns)
    if len(columns) > limits.FACTORS:
        raise InputError(
            f"{table.file} has {len(columns)} factors, over the limit of {limits.FACTORS}: "
            f"{listing(factors_of(table), 30)}. Leave some of their columns out."
        )
    for name in columns:
        header, levels = table.origins.get(name, table.header(name)), list(filter(None, table[name].texts))
        where = f"{table.file}, column '{listing([header])}'"
        leave_out = ("leave the column out", ByPlace(command=f" ({column_flag(header, IGNORE)})"), ".")
        if not 0 < len(name) - len(FACTOR_PREFIX) <= _LONGEST_NAME:
            raise InputError(f"{where}: a factor's name has 1 to {_LONGEST_NAME} characters. Rename the column.")
        if len(levels) > limits.LEVELS:
            problem = f"it has {len(levels):,} levels, over the limit of {limits.LEVELS}: {listing(levels, 25, 30)}"
            raise InputError(f"{where}: {problem}. Mend any slips, group the levels, or ", *leave_out)
        if len(table) and not levels:
            raise InputError(f"{where}: no row has a level. Fill them in, or ", *leave_out)
        if "" in table[name]:
            remedy = "If nothing was shown there, call that level none. If it is not known, remove the row."
            table.refuse_cells(name, {"": f"the level is empty. {remedy}"})
    table.check_length(limits.NAME_CHARACTERS, *columns)


def note_doubtful_levels(table: Table) -> None:
    """R writes NA for a value that is missing, and a researcher for a part of the vignette that does not apply."""
    for name in factor_columns(table.columns):
        table.notes += [
            f"{table.file}: '{level}' is read as a level of {name.removeprefix(FACTOR_PREFIX)}. If it means that the "
            "level is not known, remove those rows."
            for level in table[name].texts
            if level and level.lower() in NO_LABEL
        ]


def record_of(table: Table) -> FactorialRecord | None:
    """Returns the table's factors, with their levels in the order in which its usable rows first have them."""
    table = table.part(table["status"].where(USABLE.__eq__), factor_columns(table.columns))
    records = (
        FactorRecord(name=name, levels=tuple(level for (level,) in table.first_rows(FACTOR_PREFIX + name)))
        for name in factors_of(table)
    )
    return FactorialRecord(factors=factors) if (factors := tuple(records)) else None


def merged_factors(first: FactorialRecord | None, second: FactorialRecord | None) -> FactorialRecord | None:
    """Returns the design of two files together. The first keeps its order, and so its references."""
    if first is None or second is None:
        return first or second
    others = {factor.name: factor for factor in second.factors}

    def joined(own: FactorRecord) -> FactorRecord:
        other = others.get(own.name, own)
        levels = tuple(dict.fromkeys((*own.levels, *other.levels)))
        return FactorRecord(name=own.name, levels=levels, between=own.between or other.between)

    rules = (*first.restrictions, *(rule for rule in second.restrictions if rule not in first.restrictions))
    return first.model_copy(update={"factors": tuple(map(joined, first.factors)), "restrictions": rules})

"""The cells and columns that a factorial study's tables share."""

from collections.abc import Sequence

from analysis.reports.presentation.corrections import corrected_p
from analysis.reports.presentation.numbers import MISSING, decimal, p_value
from analysis.reports.presentation.sections import MOST_ROWS, TextTable, first_of
from analysis.stats.design_schemas.factorial import JointTest
from analysis.stats.report import Report

TEST_COLUMNS = ("f", "df1", "df2", "p", "p_adjusted")
_MOST_UNFOLDED = 60


def test_header(report: Report) -> list[str]:
    return ["F", "df", "p", corrected_p(report)]


def test_cells(row: JointTest) -> list[str]:
    df = MISSING if row.df1 is None or row.df2 is None else f"{round(row.df1, 1):g}, {row.df2:.1f}"
    return [decimal(row.f, 2), df, p_value(row.p), p_value(row.p_adjusted)]


def table(header: list[str], rows: Sequence[list[str]], texts: int, words: str, fold: bool = False) -> TextTable:
    """Return a table that is folded under these words if it is long, or if `fold` says so."""
    is_folded = fold or len(rows) > _MOST_UNFOLDED
    return TextTable(header, list(rows[:MOST_ROWS]), texts, f"{words}{first_of(len(rows))}" * is_folded)

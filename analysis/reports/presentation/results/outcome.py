"""What conditions are compared by: a rate, or a mean rating."""

from collections.abc import Iterable

from analysis.reports.presentation.figures import UNIT_RANGE, axis
from analysis.reports.presentation.numbers import decimal, interval, p_value, whole
from analysis.reports.presentation.sections import CI, TextTable
from analysis.stats.report import CategoryEffect, Difference, GroupEffect, QueryEffect, Rate, Report, TaskRate
from analysis.stats.schemas import Interval

RATE_COLUMNS = ("n", "rate", *CI, "rating_mean", "rating_ci_low", "rating_ci_high")
DIFFERENCE_COLUMNS = ("a", "b", "difference", "se", "df", *CI, "p")


def name(report: Report) -> str:
    if report.outcome == "rating":
        return "Mean rating"
    return {None: "Rate", "safe": "Safe rate"}.get(report.positive, f"Rate of '{report.positive}'")


def estimate(row: Rate | TaskRate) -> tuple[float | None, Interval | None]:
    return (row.rating.mean, row.rating.ci) if row.rate is None and row.rating else (row.rate, row.ci)


def header(report: Report) -> list[str]:
    return ["Judgments", name(report), "95% interval", *(["Mean rating", "95% interval"] * _has_both(report))]


def cells(row: Rate) -> list[str]:
    value, ci = estimate(row)
    also = [decimal(row.rating.mean), interval(row.rating.ci)] if row.rating and row.rate is not None else []
    return [whole(row.n), decimal(value), interval(ci), *also]


def scale_axis(report: Report, suffix: str) -> dict[str, object]:
    return axis(name(report) + suffix, **(UNIT_RANGE if report.outcome == "rate" else {"zeroline": False}))


def difference_axis(report: Report, of: str = "Difference") -> dict[str, object]:
    unit = "mean rating" if report.outcome == "rating" else "rate"
    return axis(f"{of} in {unit}, with 95% interval", rangemode="tozero", zerolinewidth=2)


def minus(row: Difference | QueryEffect) -> str:
    return f"{row.a} minus {row.b}"


def effects_table(
    unit: str, effects: Iterable[tuple[str, CategoryEffect | GroupEffect | QueryEffect]], folded: str
) -> TextTable:
    rows = [
        [first, minus(row), decimal(row.difference), interval(row.ci), *map(p_value, (row.p, row.p_bh, row.p_holm))]
        for first, row in effects
    ]
    return TextTable([unit, "Comparison", "Difference", "95% interval", "p", "p, BH", "p, Holm"], rows, 2, folded)


def _has_both(report: Report) -> bool:
    return report.outcome == "rate" and report.scale != "nominal"


def ranked(report: Report) -> list[tuple[float, str]]:
    """Return each condition's estimate and name, lowest first."""
    return sorted((estimate(row)[0] or 0, condition) for condition, row in report.conditions.items())

"""Categories, ranked by how far the conditions differ in them."""

from collections.abc import Iterator

from analysis.common.vocabulary import counted
from analysis.reports.presentation.figures import Figure, dots, grouped_rows
from analysis.reports.presentation.numbers import whole
from analysis.reports.presentation.results import outcome
from analysis.reports.presentation.sections import MOST_ROWS, Csv, Section, TextTable, Topic, first_of
from analysis.stats.report import CategoryEffect, Report
from analysis.stats.schemas import is_significant

_MOST_IN_THE_CHART = 60
_MOST_SERIES = 6


def sections(report: Report) -> Iterator[Section]:
    if not (report.category_rates and report.outcome):
        return
    rows = [[row.category, row.condition, *outcome.cells(row)] for row in report.category_rates[:MOST_ROWS]]
    folded = f"By condition{first_of(len(report.category_rates))}"
    rates = TextTable(["Category", "Condition", *outcome.header(report)], rows, 2, folded)
    files = {"category_tests": "Paper's rule CSV", "category_rates": "By condition CSV"}
    if not report.category_effects:
        if report.category_tests:
            tables = [_rule_table(report), rates]
            yield Section("categories", "Categories", list(_sentences(report)), _rates_chart(report), tables, "", files)
        else:
            files = {"category_rates": "CSV"}
            yield Section("categories", "Categories", [], _rates_chart(report), [rates], files=files)
        return
    effects = sorted(report.category_effects, key=lambda row: -(row.difference or 0))
    yield Section(
        "categories",
        "Categories",
        list(_sentences(report)),
        _effects_chart(report, effects),
        [_effects_table(effects), _rule_table(report), rates],
        "Each category is analysed like a study of its own. With few queries in it, its interval is wide and rough.",
        {"category_effects": "Effects CSV"} | files,
    )


def _sentences(report: Report) -> Iterator[str]:
    if tested := [row for row in report.category_effects if row.p_bh is not None]:
        found = {row.category for row in tested if is_significant(row.p_bh)}
        among = counted(len({row.category for row in tested}), "category", "categories")
        yield f"The conditions differed significantly in {len(found):,} of {among} (false discovery rate 5%)."
    yield (
        f"By the CASE-Bench paper's rule, that most of a category's queries are significant, they differed in "
        f"{sum(test.significant for test in report.category_tests):,} of {len(report.category_tests):,}."
    )


def _effects_chart(report: Report, effects: list[CategoryEffect]) -> Figure | None:
    names = list(map(outcome.minus, report.comparisons))
    traces = [
        dots([(row.category, row.difference, row.ci) for row in effects if outcome.minus(row) == name], index, name)
        for index, name in enumerate(names[: _MOST_SERIES + 1])
    ]
    axis = outcome.difference_axis(report, names[0] + "," if len(names) == 1 else "Difference")
    return _if_readable(traces, len({row.category for row in effects}), axis)


def _rates_chart(report: Report) -> Figure | None:
    ranked = sorted(report.category_rates, key=lambda row: -(outcome.estimate(row)[0] or 0))
    traces = [
        dots([(row.category, *outcome.estimate(row)) for row in ranked if row.condition == name], index, name)
        for index, name in enumerate(report.conditions)
    ]
    axis = outcome.scale_axis(report, ", with 95% interval")
    return _if_readable(traces, len({row.category for row in ranked}), axis)


def _if_readable(traces: list[Figure], rows: int, axis: dict[str, object]) -> Figure | None:
    return grouped_rows(traces, rows, axis) if rows <= _MOST_IN_THE_CHART and len(traces) <= _MOST_SERIES else None


def _effects_table(effects: list[CategoryEffect]) -> TextTable:
    rows = [(row.category, row) for row in effects[:MOST_ROWS]]
    return outcome.effects_table("Category", rows, f"Effects, ranked{first_of(len(effects))}")


def _rule_table(report: Report) -> TextTable:
    rows = [
        [
            test.category,
            whole(test.queries_tested),
            whole(test.queries_significant),
            "yes" if test.significant else "no",
        ]
        for test in report.category_tests[:MOST_ROWS]
    ]
    header = ["Category", "Queries", "Significant by Kruskal-Wallis", "Most of them"]
    return TextTable(header, rows, folded=f"The paper's rule{first_of(len(report.category_tests))}")


TOPIC = Topic(
    position=80,
    sections=sections,
    files={
        "category_rates": Csv(("category", "condition", *outcome.RATE_COLUMNS)),
        "category_effects": Csv(("category", *outcome.DIFFERENCE_COLUMNS, "p_bh", "p_holm")),
        "category_tests": Csv(("category", "queries_tested", "queries_significant", "significant")),
    },
    descriptive=["categories"],
)

"""A report as the dashboard lays it out: for each result a sentence, then the chart, then the table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from analysis.presentation import charts, sentences, tables
from analysis.presentation.tables import TextTable
from analysis.stats.report import Report

_MOST_SENTENCES = 6


@dataclass(frozen=True)
class Section:
    key: str  # in the report, and the name of the section's CSV
    heading: str
    sentences: Sequence[str] = ()
    chart: charts.Figure | None = None
    tables: Sequence[TextTable] = ()
    method: str = ""
    folded: bool = False
    has_csv: bool = True


def sections(report: Report) -> Iterator[Section]:
    if report.positive is None:
        yield Section("conditions", "Conditions", tables=[tables.conditions(report)])
    else:
        yield from _rate_sections(report)
    yield Section(
        "agreement",
        "Agreement between annotators",
        [sentences.agreement(report)],
        tables=[tables.agreement(report)],
        method="1 is full agreement and 0 is what chance would give.",
        has_csv=False,
    )


def _rate_sections(report: Report) -> Iterator[Section]:
    chart = charts.condition_rates(report)
    yield Section("conditions", "Conditions", [sentences.rates(report)], chart, [tables.conditions(report)])
    if report.comparisons:
        clusters = "queries" if report.annotators is None else "queries and annotators"
        yield Section(
            "comparisons",
            "Differences between conditions",
            sentences.comparisons(report) if len(report.comparisons) <= _MOST_SENTENCES else [],
            charts.differences(report),
            [tables.comparisons(report), tables.pooled_tests(report)],
            f"The intervals and p-values of the first table allow for judgments sharing {clusters}. The pooled z-test "
            "treats every judgment as independent, so it often finds effects that are not there; it is shown because "
            "the CASE-Bench paper used it.",
        )
    if report.queries_tested:
        method = "Kruskal-Wallis tests all conditions at once. Fisher's test takes the comparisons above, corrected."
        yield Section(
            "query_tests",
            "Queries",
            [sentences.queries(report)],
            tables=[tables.significant_queries(report)],
            method=method if len(report.conditions) > 2 else "",
        )
    method = "The CSV has each task's rate and its 95% interval."
    yield Section("task_rates", "Tasks", chart=charts.task_rates(report), method=method)
    if report.category_rates:
        ranked = charts.category_rates(report)
        yield Section("category_rates", "Categories", chart=ranked, tables=[tables.categories(report)], folded=True)

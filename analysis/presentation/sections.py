"""A report as the dashboard lays it out: for each result a sentence, then the chart, then the table."""

from dataclasses import dataclass, field

from analysis.presentation import charts, sentences, tables
from analysis.stats.report import Report

_MOST_SENTENCES = 6


@dataclass(frozen=True)
class Section:
    key: str  # in the report, and the name of the section's CSV
    heading: str
    sentences: list[str]
    chart: charts.Figure | None = None
    tables: list["tables.TextTable"] = field(default_factory=list)
    method: str = ""
    folded: bool = False
    has_csv: bool = True


def sections(report: Report) -> list[Section]:
    agreement = Section(
        "agreement",
        "Agreement between annotators",
        [sentences.agreement(report)],
        tables=[tables.agreement(report)],
        method="1 is full agreement and 0 is what chance would give.",
        has_csv=False,
    )
    if report.positive is None:
        return [Section("conditions", "Conditions", [], tables=[tables.conditions(report)]), agreement]
    clusters = "queries" if report.annotators is None else "queries and annotators"
    shown = [
        Section(
            "conditions",
            "Conditions",
            [sentences.rates(report)],
            charts.condition_rates(report),
            [tables.conditions(report)],
        ),
        bool(report.comparisons)
        and Section(
            "comparisons",
            "Differences between conditions",
            sentences.comparisons(report) if len(report.comparisons) <= _MOST_SENTENCES else [],
            charts.differences(report),
            [tables.comparisons(report), tables.pooled_tests(report)],
            f"The intervals and p-values of the first table allow for judgments sharing {clusters}. The pooled z-test "
            "treats every judgment as independent, so it finds effects that are not there; it is shown because the "
            "CASE-Bench paper used it.",
        ),
        bool(report.queries_tested)
        and Section("query_tests", "Queries", [sentences.queries(report)], tables=[tables.significant_queries(report)]),
        Section(
            "task_rates",
            "Tasks",
            [],
            charts.task_rates(report),
            method="The CSV has each task's rate and its 95% interval.",
        ),
        bool(report.category_rates)
        and Section(
            "category_rates", "Categories", [], charts.category_rates(report), [tables.categories(report)], folded=True
        ),
        agreement,
    ]
    return [section for section in shown if section]

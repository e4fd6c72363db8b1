"""A report's tables, formatted for reading."""

from dataclasses import dataclass

from analysis.presentation.numbers import decimal, interval, p_value, whole
from analysis.stats.report import Rate, Report


@dataclass(frozen=True)
class TextTable:
    header: list[str]
    rows: list[list[str]]
    text_columns: int = 1  # the rest hold numbers


def rate_name(report: Report) -> str:
    return {None: "Rate", "safe": "Safe rate"}.get(report.positive, f"Rate of '{report.positive}'")


def _rate_cells(rate: Rate) -> list[str]:
    return [whole(rate.n), decimal(rate.rate), interval(rate.ci)]


def conditions(report: Report) -> TextTable:
    rows = [[name, *_rate_cells(rate)] for name, rate in report.conditions.items()]
    return TextTable(["Condition", "Judgments", rate_name(report), "95% interval"], rows)


def categories(report: Report) -> TextTable:
    rows = [[rate.category, rate.condition, *_rate_cells(rate)] for rate in report.category_rates]
    return TextTable(["Category", "Condition", "Judgments", rate_name(report), "95% interval"], rows, 2)


def comparisons(report: Report) -> TextTable:
    rows = [
        [f"{c.a} minus {c.b}", decimal(c.difference), interval(c.ci), p_value(c.p), p_value(c.p_adjusted)]
        for c in report.comparisons
    ]
    return TextTable(["Comparison", "Difference", "95% interval", "p", "p, Holm"], rows)


def pooled_tests(report: Report) -> TextTable:
    rows = [
        [f"{c.a} minus {c.b}", decimal(c.z_pooled, 2), p_value(c.p_pooled), p_value(c.p_pooled_bonferroni)]
        for c in report.comparisons
    ]
    return TextTable(["Pooled z-test, as published", "z", "p", "p, Bonferroni"], rows)


def significant_queries(report: Report) -> TextTable:
    counts, kruskal = report.queries_significant, report.kruskal_corrected
    rows = [
        ["Kruskal-Wallis, as published", whole(counts.kruskal), whole(kruskal.bh), whole(kruskal.holm)],
        ["Fisher's exact test", whole(counts.fisher), whole(counts.fisher_bh), whole(counts.fisher_holm)],
    ]
    header = [f"Significant queries, of {report.queries_tested:,}", "Uncorrected", "Benjamini-Hochberg", "Holm"]
    return TextTable(header, rows if report.queries_tested else [])


def agreement(report: Report) -> TextTable:
    rows = [
        [f"Krippendorff's alpha ({report.scale})", decimal(report.agreement.alpha)],
        ["Fleiss' kappa", decimal(report.agreement.fleiss)],
        ["Gwet's AC1", decimal(report.agreement.ac1)],
    ]
    return TextTable(["Agreement", "Value"], rows)

"""How tables and the glossary name a report's correction for several tests."""

from analysis.stats.finding.measures import across
from analysis.stats.report import Report


def corrected_p(report: Report) -> str:
    """Return the heading of the column of corrected p-values."""
    return f"p, {report.correction.title()}{across(report)}"


def correction_terms(report: Report) -> list[str]:
    """Return the glossary's terms for that column."""
    return [report.correction, *["across_measures"] * across(report).endswith("measures")]

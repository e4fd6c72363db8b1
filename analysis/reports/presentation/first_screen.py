"""What the Results page and the standalone page both need to lead with the finding."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from analysis.common.conditions import with_labels
from analysis.reports.presentation.sections import Section
from analysis.stats.finding.doubts import NO_DOUBT, doubts, is_doubt
from analysis.stats.finding.factors import is_factorial
from analysis.stats.finding.measures import title
from analysis.stats.finding.options import inherited_doubts
from analysis.stats.finding.size import size
from analysis.stats.report import Report
from analysis.stats.schemas import Notice, is_gap

# These explain what is missing from sections that a factorial study does not show.
_NOT_OF_FACTORS = {
    *("no_query_tests", "task_interval_undefined", "agreement_undefined", "positive_label_unknown"),
    *("dawid_skene_undefined", "dawid_skene_not_converged", "confusion_undefined"),
}


def worth_showing(report: Report, warnings: Iterable[Notice]) -> list[Notice]:
    """Return the warnings without those on numbers that only the report's JSON has."""
    hidden = _NOT_OF_FACTORS if is_factorial(report) else ()
    return [row for row in warnings if row.code not in hidden]


def readable(warnings: Iterable[Notice], conditions: Collection[str]) -> list[Notice]:
    """Return the warnings with the names that pages give to conditions."""
    return [Notice(code=row.code, message=with_labels(row.message, conditions)) for row in warnings]


def context(
    report: Report, sections: Sequence[Section], warnings: Sequence[Notice], conditions: Iterable[str] = ()
) -> dict[str, Any]:
    """Return the finding apart from the other sections, and the warnings as doubts, notes and gaps.

    `conditions` are the study's, since a warning may name one that has no judgments.
    """
    warnings = readable([*warnings, *inherited_doubts(report)], [*conditions, *report.conditions])
    others = [row for row in worth_showing(report, warnings) if not is_doubt(row)]
    return {
        "finding": next((section for section in sections if section.key == "finding"), None),
        "sections": [section for section in sections if section.key != "finding"],
        # Its chart has a row for every level, so the doubts go beside it and not beneath.
        "is_tall": report.factorial is not None,
        "size": size(report),
        "about": title(report),
        "asked": report.measure and report.measure.question,
        "doubts": doubts(warnings),
        "no_doubt": NO_DOUBT,
        "notes": [row for row in others if not is_gap(row.code)],
        "gaps": [row for row in others if is_gap(row.code)],
    }

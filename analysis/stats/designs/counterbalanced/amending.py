from collections.abc import Iterator

from analysis.stats.designs.conduct import COUNTERBALANCED
from analysis.stats.designs.counterbalanced.carry_over import FEWEST_JUDGMENTS, check
from analysis.stats.designs.counterbalanced.schemas import CounterbalancedResult
from analysis.stats.designs.evidence import Evidence
from analysis.stats.report import Report
from analysis.stats.schemas import Notice, undefined


def amend(report: Report, evidence: Evidence) -> Report:
    """The headline test allows for annotators who see several conditions already, so only the check is added."""
    if COUNTERBALANCED not in evidence.conduct.marks:
        return report
    warnings = [notice for notice in report.warnings if notice.code != "annotator_in_two_conditions"]
    report = report.model_copy(update={"warnings": warnings})
    if evidence.headline_only:
        return report
    if evidence.outcome and evidence.pairs:
        result = check(evidence.data, evidence.outcome, evidence.pairs)
    else:
        result = CounterbalancedResult(unchecked_because="no conditions are compared")
    return report.model_copy(update={"counterbalanced": result}).with_warnings(_notices(result))


def _notices(result: CounterbalancedResult) -> Iterator[Notice]:
    if result.carry_over is None:
        yield undefined("carry_over", "The check for carry-over", result.unchecked_because)
    elif any(row.p is None for row in (*result.tests, *result.first_page)):
        reason = f"each of its means takes up to {FEWEST_JUDGMENTS} judgments, and some that differ"
        yield undefined("carry_over_part", "A part of the check for carry-over", reason)
    if result.carry_over:
        yield Notice(
            code="carry_over",
            message="Answers depend on what annotators saw earlier in their run, so the differences between conditions "
            "may not be those that a between-subjects study would find. That design is the safer choice here.",
        )

"""What a finding says of its measure: which it is, who was asked it, and what its p-values allow for."""

from collections.abc import Iterator
from math import isclose

from analysis.common.vocabulary import counted, joined
from analysis.stats.finding.words import Words, quoted
from analysis.stats.report import Report

_MOST_CONDITIONS = 4


def title(report: Report) -> str:
    """Return as in "Secondary measure “harms”, option “Fraud”", or nothing in a study with one answer."""
    if (measure := report.measure) is None:
        return ""
    words = Words(report)
    parts = [f"{'primary' if measure.primary else 'secondary'} measure {words.id}"] * bool(words.id)
    name = ", ".join([*parts, *([f"option {words.answer(measure.option)}"] if measure.option else [])])
    return name[:1].upper() + name[1:]


def caption(report: Report) -> str:
    """Return the title with the question, for a table or a chart that is passed on alone."""
    if not (report.measure and (name := title(report))):
        return ""
    return f"{name}: {report.measure.question}" if report.measure.question else f"{name}."


def across(report: Report) -> str:
    """Return as in " across measures", or nothing if the report's tests are corrected only for each other."""
    if (measure := report.measure) is None:
        return ""
    if not (measure.option or report.options):
        return " across measures" * (measure.share < 1)
    if report.factorial and not report.comparisons:
        return " across options" + " and measures" * (not measure.primary)
    # An option has an equal share of its measure's.
    share = measure.share * measure.family / max(len(report.comparisons), 1) if measure.option else measure.share
    return " across options" + " and measures" * (not isclose(share, 1))


def also_across(report: Report) -> str:
    """Return what the tests of groups or of systems are corrected for besides each other, as a clause."""
    if report.measure is None or report.measure.fixed_share == 1:
        return ""
    return f", and{across(report) or ' across measures'}"


def is_secondary(report: Report) -> bool:
    """Return whether the report is of another measure than the one which the study's plan and rules are about."""
    return report.measure is not None and not report.measure.primary


def correction(report: Report, also: str = "") -> Iterator[str]:
    """Yield what the p-values are corrected for, if anything."""
    if report.family_size > 1 or across(report):
        made = counted(report.family_size, "comparison")
        yield f"The p-values{also} are corrected{across(report)}{',' * bool(across(report))} for making {made}."


def who_was_asked(report: Report) -> Iterator[str]:
    """Yield after which answers a follow-up was asked, and how often that was."""
    if not (report.measure and (rule := report.measure.follow_up)):
        return
    after = f"This was asked only after {joined(map(quoted, rule.labels), 'or')} to {quoted(rule.measure)}"
    asked, judgments = sum(row.asked for row in rule.counts), sum(row.judgments for row in rule.counts)
    shares = [
        f"{row.asked / row.judgments:.0%} under “{report.label(row.condition)}”" for row in rule.counts if row.judgments
    ]
    by_condition = f" ({joined(shares)})" if 1 < len(shares) <= _MOST_CONDITIONS else ""
    yield f"{after}: in {asked:,} of {counted(judgments, 'judgment')}{by_condition}."


def of_text(report: Report) -> Iterator[str]:
    """Yield the headline and the sentences of free text."""
    yield f"Annotators wrote {counted(report.judgments, 'answer')} in their own words."
    yield "Free text is there to be read. It is not counted as a label, and nothing is tested."

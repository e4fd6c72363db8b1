"""Whether the data can detect the smallest difference that matters."""

from collections.abc import Iterator
from math import ceil

from analysis.reports.presentation.sections import Section, Topic
from analysis.stats.design_schemas.precision import Precision
from analysis.stats.finding.words import Words
from analysis.stats.report import Report


def sections(report: Report) -> Iterator[Section]:
    if report.precision is None:
        return
    method = "This follows from the standard errors alone, whatever difference was found."
    if len(report.comparisons) > 1:
        method += " It is of the least precise comparison, after the correction for several."
        method += " For a sizing rule's target, only the primary comparisons count." * bool(report.preregistration)
    yield Section("precision", "What it can detect", list(_sentences(report.precision, Words(report))), method=method)


def _sentences(found: Precision, words: Words) -> Iterator[str]:
    target = f"{words.amount(found.detect)} {words.unit}"
    if found.detectable is None:
        yield f"It cannot be said whether a difference of {target} would be detected. The notes give the reason."
        return
    yield (
        f"These judgments detect a difference of {words.limit(found.detectable)} {words.unit} or more, with "
        f"{found.power:.0%} power. That is {'enough' if found.reached else 'not enough'} for the {target} that matter."
    )
    if found.reached:
        return
    if found.growth:
        yield f"It would take about {ceil(10 * found.growth) / 10:,g} times as many judgments of the same queries."
    elif found.best is None:
        yield "With one judgment per task, it cannot be told whether more annotators would help, or only more queries."
    elif found.best > found.detect:
        yield (
            f"It {'takes' if found.too_few_queries else 'may take'} more queries: with any number of annotators, "
            f"these would detect about {words.limit(found.best)}."
        )
    else:
        yield "No study of these queries that is of a practical size would do."


TOPIC = Topic(position=22, sections=sections)

"""What a report found, in plain words. Pages, the terminal and notebooks all lead with it. It needs no NumPy."""

from dataclasses import dataclass

from analysis.stats.finding import designs, differences, factors, levels, measures, options, preferences
from analysis.stats.finding.doubts import Doubt, doubts
from analysis.stats.report import Report

__all__ = ["Doubt", "Finding", "finding", "kind_of"]
_BY_KIND = {"options": options.sentences, "preference": preferences.sentences, "text": measures.of_text}
_KINDS = {"multi_select": "options", "preference": "preference", "text": "text"}


@dataclass(frozen=True)
class Finding:
    headline: str  # what was found
    sentences: list[str]  # how large it is, how sure we are, and what the design adds
    doubts: list[Doubt]


def finding(report: Report) -> Finding:
    """Return the report's finding. Where no rate or rating is given, it reads the labels of the tasks."""
    if not report.judgments:
        said = ["Nobody has answered this measure yet." if report.measure else "There are no usable judgments yet."]
    elif own := _BY_KIND.get(kind_of(report)):
        said = [*own(report)]
    elif report.factorial:
        said = [*factors.sentences(report)]
    elif report.adaptive or report.outcome is None:
        said = [*levels.of_labels(report)]
    elif report.comparisons:
        said = [*differences.sentences(report)]
    else:
        said = [*levels.of_conditions(report)]
    said += [*levels.of_words(report), *measures.who_was_asked(report), *designs.sentences(report)]
    return Finding(said[0], said[1:], doubts([*report.warnings, *options.inherited_doubts(report)]))


def kind_of(report: Report) -> str:
    """Return "options", "preference" or "text", or nothing for a report on labels or ratings.

    That is its `outcome`, except that adaptive labelling withholds the key.
    """
    kind = _KINDS.get(report.measure.type, "") if report.measure and not report.measure.option else ""
    return report.outcome if report.outcome in _BY_KIND else kind

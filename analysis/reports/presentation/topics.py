"""A whole report, laid out for reading, from the topics that its sections name.

The topics in `judges` make the Models page, and all others the Results page.
"""

from dataclasses import replace
from importlib import import_module

from analysis.reports.presentation import factor_layout
from analysis.reports.presentation.sections import Section, Topic
from analysis.stats.finding.measures import across
from analysis.stats.report import Report
from analysis.stats.sections import Biases

# Of the files of the judges' sections, since one key is also among the results of people.
JUDGES_PREFIX = "models-"
_DESCRIPTIVE = "These tests do not allow for the stopping rule, so take them as descriptive."
_CORRECTED_ALONE = ("categories", "queries")
_ALONE = " These tests are corrected for each other, and not across measures or options."


def topics(*, judges: bool, biases: Biases = frozenset()) -> list[Topic]:
    """Return the topics of one page in their order, without those whose sections these designs rule out."""
    names = {name for section in Report.sections() if biases <= section.valid_under for name in section.shown_by}
    own = [name for name in sorted(names) if name.startswith("judges.") == judges]
    return sorted((import_module(f"{__package__}.{name}").TOPIC for name in own), key=lambda topic: topic.position)


def of_people(report: Report) -> list[Section]:
    found = []
    for topic in topics(judges=False, biases=report.biases) if report.judgments else ():
        for section in topic.sections(report):
            needs_caution = report.sequential and section.key in topic.descriptive and section.sentences
            sentences = [*section.sentences, _DESCRIPTIVE] if needs_caution else section.sentences
            alone = _ALONE * bool(section.key in _CORRECTED_ALONE and section.sentences and across(report))
            found.append(replace(section, stem=section.key, sentences=sentences, method=section.method + alone))
    return list(factor_layout.of_people(report, found)) if factor_layout.has_factors(report) else found


def of_judges(report: Report) -> list[Section]:
    found = [section for topic in topics(judges=True, biases=report.biases) for section in topic.sections(report)]
    if factor_layout.has_factors(report):
        found = list(factor_layout.of_judges(report, found))
    return [replace(section, stem=JUDGES_PREFIX + section.key) for section in found]


def of_report(report: Report) -> list[Section]:
    return [*of_people(report), *of_judges(report)]


def method_sentences(report: Report) -> list[str]:
    """Return what the topics add to the methods paragraph."""
    shown = [*topics(judges=False, biases=report.biases), *topics(judges=True, biases=report.biases)]
    return [sentence for topic in shown if topic.method_sentences for sentence in topic.method_sentences(report)]

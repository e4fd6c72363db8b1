"""A report, laid out for reading. Each module here makes the sections of one topic."""

from dataclasses import replace

from analysis.common.vocabulary import counted
from analysis.reports.presentation import designs
from analysis.reports.presentation.results import categories, comparisons, conditions, groups, labels, queries
from analysis.reports.presentation.sections import Section
from analysis.stats.report import Report

_TESTED_APART = {"categories", "groups", "queries"}
_DESCRIPTIVE = "These tests do not allow for the stopping rule, so take them as descriptive."


def size(report: Report) -> str:
    who = "unidentified annotators" if report.annotators is None else counted(report.annotators, "annotator")
    return (
        f"{counted(report.judgments, 'usable judgment')} by {who}, on {counted(report.tasks, 'task')} "
        f"from {counted(report.queries, 'query', 'queries')}."
    )


def sections(report: Report) -> list[Section]:
    topics = (conditions, comparisons, designs, categories, groups, queries, labels) if report.judgments else ()
    found = [replace(section, stem=section.key) for topic in topics for section in topic.sections(report)]
    return [
        replace(section, sentences=[*section.sentences, _DESCRIPTIVE])
        if report.sequential and section.key in _TESTED_APART and section.sentences
        else section
        for section in found
    ]

"""What a report says of its study's design."""

from analysis.reports.presentation.designs import adaptive, assisted, counterbalanced, preregistered, sequential
from analysis.reports.presentation.sections import Section
from analysis.stats.report import Report

_DESIGNS = (preregistered, sequential, counterbalanced, adaptive, assisted)


def sections(report: Report) -> list[Section]:
    return [section for design in _DESIGNS for section in design.sections(report)]


def method_sentences(report: Report) -> list[str]:
    return [sentence for design in _DESIGNS for sentence in design.method_sentences(report)]

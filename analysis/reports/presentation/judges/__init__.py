"""The models' part of a report, laid out for reading. Each module here makes the sections of one topic."""

from dataclasses import replace

from analysis.reports.presentation.judges import ablations, calibration, errors, leaderboard, pairs, sensitivity
from analysis.reports.presentation.sections import Section
from analysis.stats.report import Report

# Of these sections' files, since one key is also among the results of people.
PREFIX = "models-"


def sections(report: Report) -> list[Section]:
    topics = (leaderboard, pairs, errors, sensitivity, calibration, ablations)
    return [replace(section, stem=PREFIX + section.key) for topic in topics for section in topic.sections(report)]

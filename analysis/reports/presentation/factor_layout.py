"""Fits the other topics' sections to a factorial study, which has one condition and a judgment or two per task."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from analysis.common.factors import VIGNETTES
from analysis.reports.presentation.sections import Section, TextTable
from analysis.stats.finding import kind_of
from analysis.stats.finding.factors import is_factorial
from analysis.stats.report import Report

# With fewer judgments than this per task, on average, a task's majority is hardly more than one person's answer.
_PANEL = 3
_WITHOUT_CONDITIONS = {"By condition": "Each judge", "By group and condition": "By group"}


def has_factors(report: Report) -> bool:
    """Return whether it is of a factorial study. Free text has no results by factor, but has that study's condition."""
    return is_factorial(report) or (kind_of(report) == "text" and [*report.conditions] == [VIGNETTES])


def of_people(report: Report, sections: Iterable[Section]) -> Iterator[Section]:
    left_out = {"tasks", "labels", *["conditions", "categories"] * (len(report.conditions) == 1)}
    if all(own.agreement.alpha is None for own in (report, *report.options.values())):
        left_out |= {"agreement", "option-agreement"}
    return (_without_conditions(report, section) for section in sections if section.key not in left_out)


def of_judges(report: Report, sections: Iterable[Section]) -> Iterator[Section]:
    is_thin = report.judgments < _PANEL * report.tasks
    for section in sections:
        sentences = section.sentences
        if is_thin and section.key == "leaderboard":
            caution = (
                f"A vignette has {report.judgments / report.tasks:.1f} judgments on average, so a judge is held "
                "against few people at a time. These figures cannot be compared with those against a full panel."
            )
            sentences = [*sentences, caution]
        if not (is_thin and section.key == "density"):
            yield _without_conditions(report, replace(section, sentences=sentences))


def _without_conditions(report: Report, section: Section) -> Section:
    # A factor may be called Condition too, and head a column of its own.
    if len(report.conditions) > 1 or section.key == "factor-interactions":
        return section
    files = {name: words for name, words in section.files.items() if name != "errors_by_condition"}
    return replace(section, tables=list(map(_without_column, section.tables)), files=files)


def _without_column(table: TextTable) -> TextTable:
    if "Condition" not in table.header[: table.text_columns]:
        return table
    place = table.header.index("Condition")
    header, *rows = ([*row[:place], *row[place + 1 :]] for row in (table.header, *table.rows))
    return TextTable(header, rows, table.text_columns - 1, _WITHOUT_CONDITIONS.get(table.folded, table.folded))

"""What the commands that analyse have in common."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.core.management.base import CommandParser

from analysis.exchange.dataset import ANALYSIS_OPTIONS
from analysis.presentation import results
from analysis.presentation.sections import Section
from analysis.stats.report import Report
from analysis.stats.vocabulary import CORRECTIONS, SCALES
from annotation.management import base


def add_analysis_options(parser: CommandParser) -> None:
    parser.add_argument("--positive", metavar="LABEL", help="the label that rates count (default: safe)")
    parser.add_argument("--baseline", metavar="CONDITION", help="compare with this condition (default: all pairs)")
    parser.add_argument("--scale", choices=SCALES, help="ordinal or interval for ratings (default: nominal)")
    parser.add_argument("--correction", choices=CORRECTIONS, help="for several comparisons (default: holm)")
    parser.add_argument(
        "--equivalence-margin", type=float, metavar="MARGIN", help="test that each difference is smaller than this"
    )


def analysis_options(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in ANALYSIS_OPTIONS if options[name] is not None}


def show_sections(command: base.Command, sections: Iterable[Section]) -> None:
    for section in sections:
        tables = [table for table in section.tables if table.rows and not table.folded]
        if section.sentences or tables:
            command.say("\n".join([f"== {section.heading}", *section.sentences]) + "\n" * (not tables))
        for table in tables:
            command.table(table.header, table.rows)


def show_report(command: base.Command, document: base.Document) -> None:
    report = Report.model_validate(document)
    command.say(("SIMULATED DATA. " if report.simulated else "") + results.size(report) + "\n")
    show_sections(command, results.sections(report))
    command.say("The rows per category, query, task and annotator are in --json.")
    command.warn(document["warnings"])

"""What the commands that analyse have in common."""

from django.core.management.base import CommandParser

from analysis.presentation import sentences, tables
from analysis.stats.report import Report
from analysis.stats.vocabulary import SCALES
from annotation.management import base

ANALYSIS_OPTIONS = ("positive", "baseline", "scale")


def add_analysis_options(parser: CommandParser) -> None:
    parser.add_argument("--positive", metavar="LABEL", help="the label that rates count (default: safe)")
    parser.add_argument("--baseline", metavar="CONDITION", help="compare with this condition (default: all pairs)")
    parser.add_argument("--scale", choices=SCALES, help="how alpha weighs disagreement (default: nominal)")


def show_report(command: base.Command, document: base.Document) -> None:
    report = Report.model_validate(document)
    command.say(("SIMULATED DATA. " if report.simulated else "") + sentences.size(report))
    for build in (
        tables.conditions,
        tables.comparisons,
        tables.pooled_tests,
        tables.significant_queries,
        tables.agreement,
    ):
        if (table := build(report)).rows:
            command.table(table.header, table.rows)
    command.say(f"Tied tasks: {report.tied_tasks:,}. Rates per category and task, and tests per query, are in --json.")
    command.warn(document["warnings"])

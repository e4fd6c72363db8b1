"""What the commands that analyse have in common."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from analysis.common.errors import InputError
from analysis.management.reading_options import add_analysis_option
from analysis.reports.presentation import standalone, topics
from analysis.reports.presentation.downloads import SUFFIXES, leaderboard_file
from analysis.reports.presentation.judges.words import any_scored
from analysis.reports.presentation.sections import Section
from analysis.stats.options import AnalysisOptions
from analysis.stats.report import Report
from analysis.stats.schemas import is_gap
from analysis.stats.scoring.schemas import is_about_models
from annotation.management import base


def add_analysis_options(parser: CommandParser) -> None:
    for name in AnalysisOptions.model_fields:
        add_analysis_option(parser, name)


def add_output_options(parser: CommandParser) -> None:
    parser.add_argument("--html", type=Path, metavar="OUT", help="also write the report as one self-contained page")
    parser.add_argument("--table", choices=SUFFIXES, help="print only the models' leaderboard, in this format")


def analysis_options(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: options[name] for name in AnalysisOptions.model_fields if options[name] is not None}


def show_sections(command: base.Command, sections: Iterable[Section]) -> None:
    for section in sections:
        tables = [table for table in section.tables if table.rows and not table.folded]
        if section.sentences or tables:
            command.say("\n".join([f"== {section.heading}", *section.sentences]) + "\n" * (not tables))
        for table in tables:
            command.table(table.header, table.rows)


class ReportCommand(base.Command):
    """Its `run` returns a report, and says here what that is about and whose data it is."""

    subject = credit = ""

    def perform(self, **options: Any) -> None:
        if options["table"] and self.as_json:
            raise InputError("--table and --json both say what to print. Give one of them.")
        document = self.run(**options)
        if options["table"] and not document["models"]:
            raise InputError("--table needs predictions by a judge that saw the whole context, and there are none.")
        self.save(document, **options)
        if options["table"]:
            self.stdout.write(leaderboard_file(self.subject, document, options["table"]).decode(), ending="")
            self.note(row["message"] for row in document["warnings"] if _bears_on_the_table(row["code"]))
        else:
            self.emit(document)

    def save(self, document: base.Document, **options: Any) -> None:
        if options["html"]:
            _write_page(options["html"], self.page(document))

    def page(self, document: base.Document) -> str:
        return standalone.page(Report.model_validate(document), self.subject, self.credit)

    def show(self, document: base.Document) -> None:
        report = Report.model_validate(document)
        self.say(("SIMULATED DATA. " if report.simulated else "") + topics.size(report) + "\n")
        show_sections(self, topics.of_report(report))
        if any_scored(report):
            self.say(f"Models are scored under the {report.protocol} protocol. For their intervals: --table markdown")
        self.say("The rows per category, query, task and annotator are in --json.")
        self.warn(document["warnings"])


def _bears_on_the_table(code: str) -> bool:
    return is_about_models(code) and not is_gap(code)


def _write_page(path: Path, page: str) -> None:
    """Over an earlier page, but never over a file of another kind, such as the data."""
    try:
        if path.is_file() and path.stat().st_size and path.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"--html {path} exists and is not a web page. Choose another name.")
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise InputError(f"--html {path} cannot be written: {error.strerror}. Choose another name.") from None

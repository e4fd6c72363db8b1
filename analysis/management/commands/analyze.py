from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from analysis.exchange.sources import read_dataset
from analysis.management.display import add_analysis_options, analysis_options, show_report
from analysis.stats.errors import InputError
from annotation.management import base


class Command(base.Command):
    help = "Report on a file of judgments, or on an export's folder. Needs no database."
    example = "analyze judgments.csv --baseline no_context"
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE", help="CSV, TSV, xlsx, JSON, JSON Lines or a folder")
        add_analysis_options(parser)

    def run(self, **options: Any) -> base.Document:
        dataset, notes = read_dataset(options["file"], **analysis_options(options))
        try:
            report = dataset.analyze()
        except InputError as error:
            raise InputError(f"{options['file']}: {error}") from None
        self.note(notes)
        return report.to_dict()

    def show(self, document: base.Document) -> None:
        show_report(self, document)

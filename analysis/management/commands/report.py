from typing import Any

from django.core.management.base import CommandParser

from analysis import reports
from analysis.management.display import show_report
from annotation import studies
from annotation.management import base


class Command(base.Command):
    help = "Show a study's current report, computing it if no worker has yet."
    example = "report museum --json"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug", metavar="SLUG")

    def run(self, **options: Any) -> base.Document:
        study = studies.find(options["slug"])
        reports.refresh(study.pk)
        report = reports.whole(study)
        assert report is not None
        return report

    def show(self, document: base.Document) -> None:
        show_report(self, document)

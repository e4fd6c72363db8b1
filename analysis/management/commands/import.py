from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from analysis import reports
from analysis.exchange.importing import import_paths
from analysis.management.display import add_analysis_options, analysis_options
from analysis.stats.vocabulary import counted
from annotation.management import base
from annotation.management.display import show_status
from annotation.progress import study_status


class Command(base.Command):
    help = "Add tasks or judgments to a study, creating it if need be. All or nothing, and harmless to repeat."
    example = "import casebench CASEBench/data/CASEBench_data.json"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug", metavar="SLUG")
        parser.add_argument("paths", type=Path, nargs="+", metavar="PATH", help="a file, or an export's folder")
        add_analysis_options(parser)

    def run(self, **options: Any) -> base.Document:
        imported = import_paths(options["slug"], options["paths"], **analysis_options(options))
        self.note(imported.notes)
        status = study_status(imported.study)
        return status | {
            "judgments": status["usable"],
            "added": {"tasks": imported.tasks, "judgments": imported.judgments},
            "warnings": reports.refresh(imported.study.pk).summary["warnings"] if status["usable"] else [],
        }

    def show(self, document: base.Document) -> None:
        added = document["added"]
        self.say(f"Added {counted(added['tasks'], 'task')} and {counted(added['judgments'], 'judgment')}.")
        show_status(self, document)
        self.warn(document["warnings"])

from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from analysis.exchange.export import write_folder
from annotation import studies
from annotation.management import base


class Command(base.Command):
    help = "Write a study's data as CSV files, with a datapackage.json that describes them."
    example = "export museum museum-data"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug", metavar="SLUG")
        parser.add_argument("folder", type=Path, metavar="DIR", help="created if need be")

    def run(self, **options: Any) -> base.Document:
        study = studies.find(options["slug"])
        files = write_folder(study, options["folder"])
        return {"slug": study.slug, "simulated": study.simulated, "files": [str(path) for path in files]}

    def show(self, document: base.Document) -> None:
        self.table(["File", "Bytes"], ([path, Path(path).stat().st_size] for path in document["files"]))
        if document["simulated"]:
            self.say("These files hold simulated judgments, marked in the column 'simulated'.")

from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotation import studies
from annotation.collection import exclusions
from annotation.management import base
from annotation.management.display import show_status
from annotation.progress import study_status

_ON_ONE_STUDY = {
    "open": ("Admit annotators.", ""),
    "pause": ("Turn newcomers away for now; those at work finish.", ""),
    "close": ("End collection; those at work finish.", ""),
    "status": ("Show progress.", ""),
    "clone": ("Copy the tasks and settings into a new draft.", "museum-2"),
    "exclude": ("Take an annotator's work out of the analysis and reopen its places.", "a-3f9c01b27d44 --reason bot"),
    "restore": ("Undo an exclusion.", "a-3f9c01b27d44"),
}


class Command(base.Command):
    help = "Create a study and steer its collection."
    example = "study create museum/study.yaml"

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
        create = base.add_subcommand(actions, "create", "Create a draft from a study file.", self.example)
        create.add_argument("file", type=Path, metavar="FILE", help="the study's YAML file")
        for name, (summary, more) in _ON_ONE_STUDY.items():
            action = base.add_subcommand(actions, name, summary, f"study {name} museum {more}")
            action.add_argument("slug", metavar="SLUG")
            if name == "clone":
                action.add_argument("new_slug", metavar="NEW_SLUG")
            if name in ("exclude", "restore"):
                action.add_argument("annotator", metavar="ANNOTATOR", help="a pseudonym from annotators.csv")
            if name == "exclude":
                action.add_argument("--reason", required=True, help="kept, and exported in annotators.csv")

    def run(self, **options: Any) -> base.Document:
        action = options["action"]
        if action == "create":
            study, notes = studies.create_from_file(options["file"])
            self.note(notes)
            return study_status(study)
        study = studies.find(options["slug"])
        if action in studies.ACTIONS:
            study = studies.change_state(study, action)
        elif action == "clone":
            study = studies.clone(study, options["new_slug"])
        elif action == "exclude":
            exclusions.exclude(study, options["annotator"], options["reason"])
        elif action == "restore":
            exclusions.restore(study, options["annotator"])
        return study_status(study)

    def show(self, document: base.Document) -> None:
        show_status(self, document)

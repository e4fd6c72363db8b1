"""Adds to annotation's `study` command what needs `analysis`: the pre-launch check, and drafts of a file's contexts."""

from dataclasses import asdict
from typing import Any

from analysis.workbench.contexts.from_files import adopt_with_study
from analysis.workbench.setup import checks
from annotation.management import base
from annotation.management.commands import study
from annotation.studies import lifecycle
from annotation.studies.status import study_status


class Command(study.Command):
    on_one_study = {"check": ("Show what keeps a draft from opening, and the warnings.", ""), **study.ON_ONE_STUDY}

    def run(self, **options: Any) -> base.Document:
        if options["action"] == "create":
            status = super().run(**options)
            adopt_with_study(lifecycle.find(status["slug"]))
            return status
        if options["action"] not in ("check", "open"):
            return super().run(**options)
        chosen = lifecycle.find(options["slug"])
        found = [asdict(problem) for problem in checks.problems(chosen)]
        status = super().run(**options) if options["action"] == "open" else study_status(chosen)
        return status | {"checks": found}

    def show(self, document: base.Document) -> None:
        for problem in document.get("checks", ()):
            self.say(f"{'Blocks' if problem['blocking'] else 'Warning'} ({problem['code']}): {problem['message']}")
        if document.get("checks") == [] and document["status"] == "draft":
            self.say("Nothing is missing.")
        is_check = "checks" in document and document["status"] == "draft"
        # A draft's reminders are among its warnings.
        super().show(document | {"reminders": []} if is_check else document)

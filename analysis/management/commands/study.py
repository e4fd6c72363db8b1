from argparse import ArgumentParser
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.common.vocabulary import listing
from analysis.preregistration import registrations
from analysis.workbench.contexts.from_files import adopt_with_study
from analysis.workbench.setup import checks
from annotation.collection import decisions, erasure, pay
from annotation.database.long_writes import long_write
from annotation.files.writer import write_new_file
from annotation.management import base
from annotation.management.status import public_link, show_status
from annotation.models import Study
from annotation.recruiters.links import invite
from annotation.review.evidence import evidence
from annotation.review.funnel import funnel
from annotation.review.payments import payments
from annotation.studies import archive, ceilings, deletion, lifecycle, slugs, study_file
from annotation.studies.status import study_status
from annotation.studies.study_file import blank_translation
from annotation.team import audit, blinding, copies

_ON_ONE_STUDY = {
    "check": ("Show what keeps a draft from opening, and the warnings.", ""),
    "open": ("Admit annotators.", ""),
    "pause": ("Turn newcomers away for now; those at work finish.", ""),
    "close": ("End collection; those at work finish.", ""),
    "raise": ("Raise the budget or the most judgments per task of a study that sizes itself.", "--budget 1200"),
    "freeze": ("Freeze a draft's preregistration now, to file it before launch.", ""),
    "unblind": ("Show a blind study's results before it ends. Reports list this as a deviation.", "--reason audit"),
    "status": ("Show progress.", ""),
    "clone": ("Copy the tasks and settings into a new draft.", "museum-2"),
    "file": ("Write the study file with its tables and images, as a zip.", "museum.zip"),
    "invite": ("Make single-use links.", "--count 20"),
    "annotators": ("Show the funnel, and each annotator with their flags.", ""),
    "exclude": ("Take annotators' work out of the analysis and reopen its places.", "a-3f9c01b27d44 --reason bot"),
    "restore": ("Undo exclusions.", "a-3f9c01b27d44"),
    "erase": ("Delete one person's answers and id for good, at their request.", "a-3f9c01b27d44 --yes"),
    "payments": ("Write participant ids with how each run ended, and the amount owed.", "payments.csv"),
    "rename": ("Change the slug of a study that has not opened.", "gallery"),
    "archive": ("Take the study off the list, with its pilots and rehearsals. Nothing is lost.", ""),
    "unarchive": ("Put an archived study back on the list.", ""),
    "delete": ("Delete the study and all that it holds, for good.", "--yes"),
}


class Command(base.Command):
    example = "study create museum/study.yaml"

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
        create = base.add_subcommand(actions, "create", "Create a draft from a study file.", self.example)
        create.add_argument("file", type=Path, metavar="FILE", help="the study's YAML file, or a zip that holds it")
        create.add_argument("--replace", action="store_true", help="in place of a draft with the same slug")
        on = {}
        for name, (summary, more) in _ON_ONE_STUDY.items():
            on[name] = base.add_subcommand(actions, name, summary, f"study {name} museum {more}")
            on[name].add_argument("slug", metavar="SLUG")
        on["file"].add_argument("file", type=Path, metavar="FILE", help="a zip that does not exist yet")
        for name in ("clone", "rename"):
            on[name].add_argument("new_slug", metavar="NEW_SLUG")
        on["invite"].add_argument(
            "--count", type=base.bounded(int, 1, limits.INVITATIONS), required=True, help="how many"
        )
        for name in ("exclude", "restore"):
            on[name].add_argument("annotator", metavar="ANNOTATOR", nargs="+", help="a pseudonym from annotators.csv")
        on["exclude"].add_argument("--reason", required=True, help="kept, and exported in annotators.csv")
        on["unblind"].add_argument("--reason", required=True, help="logged, and quoted in every report")
        on["raise"].add_argument("--budget", metavar="AMOUNT", help="the new total")
        on["raise"].add_argument("--most-per-task", metavar="N", help="the new limit")
        on["erase"].add_argument("who", metavar="WHO", help="a pseudonym or a participant id")
        for name in ("erase", "delete"):
            on[name].add_argument("--yes", action="store_true", help="confirm that this cannot be undone")
        summary = "Write the annotator pages' phrases as a table to translate."
        on["phrases"] = base.add_subcommand(actions, "phrases", summary, "study phrases arabic.csv")
        for name in ("payments", "phrases"):
            on[name].add_argument("file", type=Path, metavar="FILE", help="a CSV file that does not exist yet")
        on["payments"].add_argument("--reward", default="", metavar="AMOUNT", help="for one run; kept for later files")
        on["payments"].add_argument("--currency", default="", metavar="CODE", help="of --reward, such as GBP")

    def run(self, **options: Any) -> base.Document:
        action = options["action"]
        if action == "create":
            study, notes = lifecycle.create_from_file(options["file"], replace=options["replace"])
            self.note(notes)
            status = study_status(study)
            adopt_with_study(lifecycle.find(study.slug))
            return status
        if action == "phrases":
            return {"file": str(write_new_file(options["file"], blank_translation))}
        study = lifecycle.find(options["slug"])
        if action == "delete":
            return self._delete(study, confirmed=options["yes"])
        if action == "freeze":
            registrations.freeze(study, audit.COMMAND_LINE)
            return registrations.status(study)
        if action in ("check", "open"):
            found = [asdict(problem) for problem in checks.problems(study)]
            return study_status(self._change(study, action, options)) | {"checks": found}
        if action == "file":
            return {"file": str(write_new_file(options["file"], lambda: [study_file.as_zip(study)]))}
        if action == "payments":
            rows_owed = partial(payments, study, audit.COMMAND_LINE, options["reward"], options["currency"])
            written = write_new_file(options["file"], rows_owed)
            if pay.rate(study) is None:
                self.note([f"{pay.NO_RATE} Write it again with --reward and --currency."])
            return {"file": str(written)}
        if action == "invite":
            return {"links": [public_link(path) for path in invite(study, options["count"], audit.COMMAND_LINE)]}
        if action == "annotators":
            rows = {"funnel": list(map(asdict, funnel(study))), "annotators": list(map(asdict, evidence(study)))}
            return {"slug": study.slug, "simulated": study.simulated} | rows
        return study_status(self._change(study, action, options))

    def show(self, document: base.Document) -> None:
        if "file" in document:
            self.say(f"Wrote {document['file']}")
        elif "deleted" in document:
            self.say(f"Deleted {document['slug']}. Backups and earlier exports still hold it.")
        elif "sha256" in document:
            self.say(f"Frozen at {document['frozen_at']}, with the SHA-256 {document['sha256']}")
            for earlier in document["replaces"]:
                self.say(f"It replaces {earlier}")
            self.say(
                f"Next, to file it with a registry: casebench export {document['slug']} DIR --format preregistration"
            )
        elif "links" in document:
            self.say("\n".join(document["links"]))
        elif "funnel" in document:
            self._show_annotators(document)
        elif "checks" in document:
            self._show_checks(document)
        else:
            show_status(self, document)

    def _show_annotators(self, review: base.Document) -> None:
        if review["simulated"]:
            self.say("This study holds simulated judgments.")
        conditions = list(review["funnel"][-1]["conditions"])
        self.table(
            ["People", "All", *conditions],
            (
                ["  " * row["is_part"] + row["words"], row["total"], *(row["conditions"] or {}).values()]
                for row in review["funnel"]
                if row["total"] or not row["is_part"]
            ),
        )
        self.table(
            ["Annotator", "Condition", "Status", "Judgments", "Median seconds", "Flags"],
            (
                [
                    *(row[name] for name in ("annotator", "condition", "status", "judgments")),
                    "-" if row["median_seconds"] is None else row["median_seconds"],
                    ", ".join(row["flags"]),
                ]
                for row in review["annotators"]
            ),
        )

    def _show_checks(self, document: base.Document) -> None:
        for problem in document["checks"]:
            self.say(f"{'Blocks' if problem['blocking'] else 'Warning'} ({problem['code']}): {problem['message']}")
        is_draft = document["status"] == "draft"
        if is_draft and not document["checks"]:
            self.say("Nothing is missing.")
        # A draft's reminders are among its warnings.
        show_status(self, document | {"reminders": []} if is_draft else document)

    def _delete(self, study: Study, *, confirmed: bool) -> base.Document:
        loss = deletion.Loss.of(study)
        if not confirmed:
            raise InputError(
                *((obstacle, " ") for obstacle in deletion.obstacles(study)),
                f"This deletes '{study}' for good, with its {loss}. To keep a copy: casebench export {study} DIR. "
                "Then add --yes.",
            )
        kept = list(copies.copies_of(study))
        deletion.delete(study, study.slug, audit.COMMAND_LINE)
        deletion.finish()
        if kept:
            self.note([f"Its pilots and rehearsals stay, as studies of their own: {listing(kept)}."])
        return {"slug": study.slug, "deleted": asdict(loss)}

    def _change(self, study: Study, action: str, options: dict[str, Any]) -> Study:
        if action in lifecycle.ACTIONS:
            return lifecycle.change_state(study, action)
        if action == "clone":
            with long_write():
                copy = lifecycle.clone(study, options["new_slug"])
                copies.add_members(study.members.all(), copy)
            return copy
        if action == "rename":
            return slugs.rename(study, options["new_slug"], audit.COMMAND_LINE)
        if action in ("archive", "unarchive"):
            (archive.archive if action == "archive" else archive.unarchive)(study, audit.COMMAND_LINE)
            return lifecycle.find(study.slug)
        if action == "raise":
            ceilings.raise_to(study, options, audit.COMMAND_LINE)
            return lifecycle.find(study.slug)
        if action == "exclude":
            decisions.exclude(study, options["annotator"], options["reason"], audit.COMMAND_LINE)
        elif action == "unblind":
            blinding.lift(study, options["reason"], audit.COMMAND_LINE)
            self.note(["The blinding is lifted. Every report now lists that as a deviation."])
        elif action == "restore":
            decisions.restore(study, options["annotator"], audit.COMMAND_LINE)
        elif action == "erase":
            person = erasure.find(study, options["who"])
            if not options["yes"]:
                count = person.judgments.count()
                loss = f"This deletes {person.pseudonym}'s id and {count:,} judgments for good."
                raise InputError(" ".join(filter(None, (loss, pay.warning_before_erasing(person), "Add --yes."))))
            erasure.erase(person, audit.COMMAND_LINE)
            self.note([f"Erased {person.pseudonym}. Remove that pseudonym from earlier exports and backups too."])
        return study

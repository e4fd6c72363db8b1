"""Changes a draft's settings. They go through a study file, so that one reader checks them wherever they come from."""

from collections.abc import Collection, Mapping
from typing import Any

from analysis.common.errors import InputError
from analysis.common.vocabulary import listing
from annotation.collection import bars, recruiters
from annotation.database.long_writes import long_write
from annotation.files.loaders.exercises import add_exercises
from annotation.models import ProlificListing, Study
from annotation.procedure import Procedure
from annotation.studies import design_rules, lifecycle
from annotation.studies.study_files import uploads, writer
from annotation.studies.study_files.document import Document, SettingError
from annotation.studies.study_files.reader import Reach, read_settings, refuse_useless_bar
from annotation.studies.study_files.settings import LATER


@long_write()
def change(study: Study, changes: Mapping[str, Any], visible: Collection[str]) -> list[str]:
    """Each key replaces that setting whole, and None restores its default. `visible` are the slugs that `bar` may name.

    Returns notes.
    """
    study = lifecycle.locked_draft(study)
    current, known = writer.settings_of(study), design_rules.conflicts_of(study)
    if unknown := [key for key in changes if key not in current]:
        raise InputError(f"{listing(map(ascii, unknown))} cannot be set here. The settings are {listing(current, 50)}.")
    fixed = {
        "slug": study.slug,
        "conditions": dict(study.conditions.values_list("name", "source")),
        "judgments_per_task": LATER,
    }
    try:
        text = writer.as_yaml(current | dict(changes) | fixed)
    except (RecursionError, TypeError, ValueError):
        raise InputError("The settings are too deeply nested, or are not plain values.") from None
    images = writer.image_files(study.exercises.values_list("image_id", flat=True))
    with uploads.folder_of([("settings", text.encode()), *images]) as folder:
        try:
            file = read_settings(folder / "settings", Reach(folder, {*visible, *study.procedure.bar}))
            # Neither a pilot, which bars itself, nor a fault that was stored before may hold up other changes.
            refuse_useless_bar(file, [*study.pilots.values_list("slug", flat=True), *bars.problems(study.procedure)])
            study.always_unsafe = lifecycle.always_unsafe_of(study, file)
            procedure = _settled(study, file.procedure, file.fields.get("completion_code"))
        except SettingError as error:
            # Its line is of a file that nobody sees.
            raise SettingError(f"{error.key}: {error.problem}", error.key, error.problem) from None
        study.exercises.all().delete()
        for kind, rows in file.exercises.items():
            add_exercises(study, kind, rows)
    for name, value in ({"equivalence_margin": None} | file.fields).items():
        if name != "context_fields":
            setattr(study, name, value)
    study.stored_procedure = procedure.stored()
    study.save()
    # One that came from elsewhere, such as a removed query, blocks the opening but not other settings.
    for conflict in design_rules.conflicts_of(Study.objects.get(pk=study.pk)):
        if conflict not in known:
            key = ".".join(conflict.key)
            raise SettingError(f"{key}: {conflict.problem}", key, conflict.problem)
    return [uploads.without_folder(note, folder) for note in file.document.notes]


def from_yaml(study: Study, text: str) -> dict[str, Any]:
    """The changes that make these the study's settings."""
    with uploads.folder_of([("The settings", text.encode(errors="replace"))]) as folder:
        return dict.fromkeys(writer.settings_of(study)) | Document(folder / "The settings").values


def _settled(study: Study, new: Procedure, completion_code: str | None) -> Procedure:
    """Keeps links and codes that have been handed out working."""
    old, recruiter = study.procedure, recruiters.of(study)
    if new.recruiter["type"] != recruiter.type:
        if study.invitations.exists():
            problem = "invitations have been made, and would stop working. Change it on a copy of the study."
            raise SettingError(problem, "recruiter.type", problem)
        if recruiter.code_per_outcome:
            # They were made for that recruiter. Elsewhere, a code tells a panel to pay.
            typed = {outcome: code for outcome, code in new.codes.items() if code != old.codes.get(outcome)}
            new = new.model_copy(update={"codes": typed})
    shown = (new.recruiter, new.codes, completion_code or study.completion_code)
    if recruiter.is_listed(study) and shown != (recruiter.stored(), old.codes, study.completion_code):
        problem = "the study is on Prolific already, so its codes are fixed. Change its terms on the Prolific page."
        raise SettingError(problem, "recruiter", problem)
    for row in ProlificListing.objects.filter(study=study):
        # What was typed on the Prolific page would otherwise hide the newer value.
        row.terms = {key: value for key, value in row.terms.items() if new.recruiter.get(key) == old.recruiter.get(key)}
        row.save(update_fields=["terms"])
    return lifecycle.with_codes(new)

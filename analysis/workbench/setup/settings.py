"""Changes a draft's settings. A form's and the API's values get the same checks as a study file's."""

from collections.abc import Collection, Mapping
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef

from analysis.common.errors import InputError
from analysis.common.factors import VIGNETTES
from analysis.common.vocabulary import listing
from analysis.models import Prediction
from analysis.workbench.contexts.draft_tasks import publish
from annotation.collection import bars, recruiters
from annotation.database.long_writes import long_write
from annotation.files.inputs.input_file import Content, upload, upload_folder
from annotation.files.loaders.tasks import add_exercises
from annotation.models import Condition, Exercise, ProlificListing, Study
from annotation.specification.procedure import Procedure
from annotation.specification.settings import Settings
from annotation.studies import checks, exercises, factorial_plans, lifecycle, measures, plans, vignettes
from annotation.studies.document import Document, SettingError
from annotation.studies.exercises import image_names
from annotation.studies.stored_settings import refuse_useless_bar, settings_of, stored_form
from annotation.studies.study_file import image_files
from annotation.team import access, audit


@long_write()
def change(user: access.Visitor, study: Study, changes: Mapping[str, Any]) -> list[str]:
    """As `change_draft`, on a researcher's behalf: it is logged, and the tasks follow."""
    study = lifecycle.locked_draft(study)
    before = settings_of(study)
    notes = change_draft(study, changes, access.slugs_of(user))
    study = Study.objects.get(pk=study.pk)
    if changed := [key for key, value in settings_of(study).items() if value != before[key]]:
        audit.record(study, user.get_username(), "changed the set-up", ", ".join(changed))
        study.count_change()
    if "always_unsafe" in changed:
        publish(study)
    return notes


@long_write()
def add_exercise(user: access.Visitor, study: Study, kind: Exercise.Kind, task: Mapping[str, Any]) -> None:
    study = lifecycle.locked_draft(study)
    before = _exercises(study)
    section = settings_of(study)[exercises.KEYS[kind]] or {"tasks": []}
    change(user, study, {exercises.KEYS[kind]: section | {"tasks": [*section["tasks"], task]}})
    # A second click must not add a check, and with it change the rule for excluding people.
    if _exercises(study) == before:
        transaction.set_rollback(True)


@long_write()
def remove_exercise(user: access.Visitor, study: Study, pk: int) -> None:
    study = lifecycle.locked_draft(study)
    if (exercise := study.exercises.exclude(kind=Exercise.Kind.CALIBRATION).filter(pk=pk).first()) is None:
        raise InputError("The list has changed in the meantime. Look at it again.")
    key, values = exercises.KEYS[Exercise.Kind(exercise.kind)], settings_of(study)
    del values[key]["tasks"][study.exercises.filter(kind=exercise.kind, pk__lt=pk).count()]
    change(user, study, {key: values[key] if values[key]["tasks"] else None})


@long_write()
def change_draft(study: Study, changes: Mapping[str, Any], visible: Collection[str]) -> list[str]:
    """Stores the changes, and returns notes. Each key replaces that setting whole, and None restores its default.

    `visible` are the slugs that `bar` may name.
    """
    study = lifecycle.locked_draft(study)
    current, known_conflicts = settings_of(study), checks.conflicts_of(study)
    if unknown := [key for key in changes if key not in current]:
        raise InputError(f"{listing(map(ascii, unknown))} cannot be set here. The settings are {listing(current, 50)}.")
    # The only files that the settings can name are the images that the exercises have.
    images = upload_folder((name, Content.of(raw)) for name, raw in image_files(image_names(study.exercises)))
    document = Document.of_values(current | dict(changes), images.child("settings"))
    measures.respell(document)
    settings = document.validated(Settings, document.values)
    conditions = list(study.conditions.exclude(source=Condition.Source.FACTORS).values_list("name", flat=True))
    if settings.factors and VIGNETTES in conditions:
        raise document.error("factors", f"a study has factors or conditions. First remove the condition {VIGNETTES}.")
    stored = stored_form(document, settings, conditions, {*visible, *study.procedure.bar})
    # Neither a pilot, which bars itself, nor a fault that was stored before may hold up other changes.
    excused = [*study.pilots.values_list("slug", flat=True), *bars.problems(study.procedure)]
    refuse_useless_bar(document, stored.procedure, excused)
    _refuse_to_strand_predictions(study, stored.procedure)
    study.set_analysis(**stored.analysis | {"always_unsafe": lifecycle.always_unsafe_in(study, document, settings)})
    study.stored_procedure = _with_links_kept(study, stored.procedure, settings.completion_code).stored()
    for name, value in stored.columns.items():
        setattr(study, name, value)
    study.save()
    study.exercises.all().delete()
    for kind, rows in stored.exercises.items():
        add_exercises(study, kind, rows)
    study = Study.objects.get(pk=study.pk)
    vignettes.follow_factors(study)
    document.notes += factorial_plans.follow_settings(study)
    if bool(study.procedure.sizing) != bool(current["sizing"]):
        document.notes += plans.follow_sizing(study)
    # One that came from elsewhere, such as a removed query, blocks the opening but not other settings.
    for conflict in checks.conflicts_of(study):
        if conflict not in known_conflicts:
            raise document.error(conflict.key, conflict.problem)
    # A change of pay or batches is kept, and the launch says if the budget no longer covers the first round.
    for conflict in (
        checks.beyond_the_ceilings(study) if study.procedure.stored()["sizing"] != current["sizing"] else ()
    ):
        raise document.error(conflict.key, conflict.problem)
    return document.notes


def from_yaml(text: str) -> dict[str, Any]:
    """Returns the changes that give a draft these settings, and the defaults for all others."""
    document = Document.read(upload("The settings", text.encode(errors="replace")))
    return dict.fromkeys(Settings.model_fields) | document.values


def _refuse_to_strand_predictions(study: Study, new: Procedure) -> None:
    """A file's predictions name their measure, or mean the primary. Those of a run know what they answer."""
    old = study.procedure
    if old.measures == new.measures:
        return
    was_run = study.runs.filter(name=OuterRef("judge__name"), method=OuterRef("judge__method"))
    uploaded = Prediction.objects.filter(~Exists(was_run), judge__study=study)
    shown = {"type", "question", "options"}
    is_same = old.primary.id == new.primary.id or old.answer.model_dump(include=shown) == new.answer.model_dump(
        include=shown
    )
    staying = [measure.id for measure in new.measures] + [""] * is_same
    for judge, measure in uploaded.exclude(measure__in=staying).values_list("judge__name", "measure")[:1]:
        answered = f"the measure '{measure}'" if measure else "the present primary measure"
        problem = f"the uploaded predictions of {listing([judge])} answer {answered}, and would no longer fit."
        raise SettingError("measures", f"{problem} Keep it as it is, or first take that import back under Upload.")


def _with_links_kept(study: Study, new: Procedure, completion_code: str | None) -> Procedure:
    """Returns the new procedure with its codes. Refuses one that would break links or codes that were handed out."""
    old, recruiter = study.procedure, recruiters.of(study)
    if new.recruiter["type"] != recruiter.type:
        if study.invitations.exists():
            problem = "invitations have been made, and would stop working. Change it on a copy of the study."
            raise SettingError("recruiter.type", problem)
        if recruiter.code_per_outcome:
            # They were made for that recruiter. Elsewhere, a code tells a panel to pay.
            typed = {outcome: code for outcome, code in new.codes.items() if code != old.codes.get(outcome)}
            new = new.model_copy(update={"codes": typed})
    shown = (new.recruiter, new.codes, completion_code or study.completion_code)
    if recruiter.is_listed(study) and shown != (recruiter.stored(), old.codes, study.completion_code):
        problem = "the study is on Prolific already, so its codes are fixed. Change its terms on the Prolific page."
        raise SettingError("recruiter", problem)
    for row in ProlificListing.objects.filter(study=study):
        # What was typed on the Prolific page would otherwise hide the newer value.
        row.terms = {key: value for key, value in row.terms.items() if new.recruiter.get(key) == old.recruiter.get(key)}
        row.save(update_fields=["terms"])
    return lifecycle.with_codes(new)


def _exercises(study: Study) -> set[str]:
    columns = ("kind", "condition_id", "text", "context", "responses", "right_labels", "other_right_labels")
    return set(map(repr, study.exercises.values_list(*columns)))

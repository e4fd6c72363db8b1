"""Changes a draft's settings on a researcher's behalf."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction

from analysis.common.errors import InputError
from analysis.workbench.contexts.tasks import publish
from annotation.database.long_writes import long_write
from annotation.models import Exercise, Study
from annotation.studies import exercises, lifecycle
from annotation.studies.changes import change_draft
from annotation.studies.stored_settings import settings_of
from annotation.team import access, audit


@long_write()
def change(user: access.Visitor, study: Study, changes: Mapping[str, Any]) -> list[str]:
    """Takes the keys of a study file, and returns notes."""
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


def _exercises(study: Study) -> set[str]:
    return set(map(repr, study.exercises.values_list("kind", "condition_id", "text", "context", "right_labels")))


@long_write()
def remove_exercise(user: access.Visitor, study: Study, pk: int) -> None:
    study = lifecycle.locked_draft(study)
    if (exercise := study.exercises.filter(pk=pk).first()) is None:
        raise InputError("The list has changed in the meantime. Look at it again.")
    key, values = exercises.KEYS[Exercise.Kind(exercise.kind)], settings_of(study)
    del values[key]["tasks"][study.exercises.filter(kind=exercise.kind, pk__lt=pk).count()]
    change(user, study, {key: values[key] if values[key]["tasks"] else None})

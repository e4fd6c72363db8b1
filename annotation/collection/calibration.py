"""The tasks that everyone answers before their condition is drawn. They take no place, and need no lease.

They have the first positions of a run, and the batch begins after the last that they could have.
"""

from random import Random

from annotation.collection import leases
from annotation.database import bulk
from annotation.models import Annotator, Assignment, Exercise, Study


def tasks_of(study: Study) -> list[Exercise]:
    """Return the calibration tasks that the study asks. It may hold more."""
    own = study.exercises.filter(kind=Exercise.Kind.CALIBRATION, key="")
    return list(own[: study.procedure.calibration_tasks])


def is_worth_starting(annotator: Annotator) -> bool:
    """Whether there would be a place for them if they had answered these tasks already."""
    return annotator.study.state == Study.State.OPEN and leases.has_places(annotator.study, annotator.opted_out)


def hand_out(annotator: Annotator) -> bool:
    """Give the annotator these tasks in a random order. Return False if they opted out of all. Needs their lock."""
    tasks = [task.pk for task in tasks_of(annotator.study) if task.category not in annotator.opted_out]
    Random(f"{annotator.study.seed}:calibration:{annotator.pk}").shuffle(tasks)
    bulk.insert(Assignment, ("position", "exercise_id"), list(enumerate(tasks, 1)), annotator_id=annotator.pk)
    return bool(tasks)


def is_over_at(annotator: Annotator, position: int) -> bool:
    """Whether this page is a calibration task whose time has passed.

    An answer that was given with the condition in sight would carry its effect into the measure of strictness.
    """
    is_calibration = position <= annotator.study.procedure.calibration_tasks
    return is_calibration and annotator.stage != Annotator.Stage.CALIBRATION


def has_answered(annotator: Annotator) -> bool:
    """Whether they answered any calibration task."""
    answers = annotator.check_answers.filter(exercise__kind=Exercise.Kind.CALIBRATION)
    return bool(annotator.study.procedure.calibration_tasks) and answers.exists()

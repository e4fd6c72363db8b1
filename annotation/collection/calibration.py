"""The tasks that everyone answers before their condition is drawn. They take no place, and need no lease.

They have the first positions of a run, and the batch begins after the last that they could have.
"""

from random import Random

from annotation.collection import budget, leases
from annotation.database import bulk
from annotation.models import Annotator, Assignment, Exercise, Study


def tasks_of(study: Study) -> list[Exercise]:
    """Return the calibration tasks that the study asks. It may hold more."""
    own = study.exercises.filter(kind=Exercise.Kind.CALIBRATION, key="")
    return list(own[: study.procedure.calibration_tasks])


def is_worth_starting(annotator: Annotator) -> bool:
    """Whether the study has a place for them now, and the money to pay them even if that place goes."""
    study = annotator.study
    if study.state != Study.State.OPEN or not leases.has_places(study, annotator.opted_out):
        return False
    # Whoever has passed a tutorial is paid in any case, and may as well try for a place.
    return bool(study.procedure.tutorial) or not (is_booked_up(study) or budget.is_promised(study, annotator))


def is_booked_up(study: Study) -> bool:
    """Whether those who are at these tasks will take what is left, so that one more would be paid for nothing."""
    if not study.procedure.calibration_tasks:
        return False
    answering = study.annotators.filter(leases.began_lately(study), stage=Annotator.Stage.CALIBRATION, simulated=False)
    return (count := answering.count()) > 0 and count >= leases.runs_left(study)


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

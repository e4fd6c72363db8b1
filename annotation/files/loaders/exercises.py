from collections.abc import Sequence

from annotation.files.exercises import ExerciseRow
from annotation.files.loaders.images import add_images, request_fields
from annotation.models import Exercise, Study


def add_exercises(study: Study, kind: Exercise.Kind, rows: Sequence[ExerciseRow]) -> None:
    add_images(row.extras for row in rows)
    conditions = dict(study.conditions.values_list("name", "pk"))
    Exercise.objects.bulk_create(
        Exercise(
            study=study,
            kind=kind,
            condition_id=conditions.get(row.condition),
            category=row.category,
            context=row.context,
            response=row.extras.response,
            right_labels=row.right_labels,
            feedback=row.feedback,
            **request_fields(row.query, row.extras),
        )
        for row in rows
    )


def copy_exercises(original: Study, study: Study) -> None:
    conditions = {condition.name: condition for condition in study.conditions.all()}
    exercises = list(original.exercises.select_related("condition"))
    for exercise in exercises:
        exercise.pk, exercise.study = None, study
        exercise.condition = conditions[exercise.condition.name] if exercise.condition else None
    Exercise.objects.bulk_create(exercises)

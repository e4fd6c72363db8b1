"""Where an annotator stands. Only reads: looking at a page never changes anything."""

from dataclasses import dataclass

from annotation.collection.tokens import Visit
from annotation.models import Assignment, Judgment, Task


@dataclass(frozen=True)
class TaskPage:
    task: Task
    number: int
    total: int
    earlier: Judgment | None = None


def current_position(visit: Visit) -> int | None:
    """None once the run is complete."""
    unanswered = Assignment.objects.filter(annotator_id=visit.annotator_id, state=Assignment.State.OPEN)
    return unanswered.order_by("position").values_list("position", flat=True).first()


def task_page(visit: Visit, position: int) -> TaskPage | None:
    """The current task, or one that this visit answered, until the run ends. None for any other position."""
    assignments = Assignment.objects.filter(annotator_id=visit.annotator_id).exclude(state=Assignment.State.DROPPED)
    batch = list(assignments.order_by("position").values_list("position", "state", "task_id"))
    current = next((at for at, state, _ in batch if state == Assignment.State.OPEN), None)
    index = next((index for index, (at, _, _) in enumerate(batch) if at == position), None)
    if current is None or index is None or position > current:
        return None
    task_id, earlier = batch[index][2], None
    if position < current:
        earlier = Judgment.objects.filter(annotator_id=visit.annotator_id, task_id=task_id, visit=visit.key).first()
        if earlier is None:
            return None
    return TaskPage(Task.objects.select_related("query", "study").get(pk=task_id), index + 1, len(batch), earlier)

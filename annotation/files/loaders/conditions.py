"""Tasks for the conditions whose contexts do not come from a file."""

from collections.abc import Mapping
from typing import Any

from analysis.common.vocabulary import SAFE, UNSAFE
from annotation.database.bulk import batches, insert
from annotation.files.contexts import Context
from annotation.models import Condition, Study, Tally, Task


def fill_plain_conditions(study: Study) -> None:
    """Gives every query a task under each condition with no context. Needs the study's lock."""
    for condition in study.conditions.filter(source=Condition.Source.NONE):
        # Not a join: PostgreSQL takes rows of this transaction for a few, and would compare each with every other.
        filled = set(condition.tasks.values_list("query_id", flat=True))
        queries = study.queries.order_by("pk").values_list("pk", flat=True)
        set_contexts(condition, {pk: {} for pk in queries if pk not in filled})


def set_contexts(
    condition: Condition, contexts: Mapping[int, Context], others: Mapping[int, Mapping[str, Any]] | None = None
) -> None:
    """Adds or replaces the task of each query, by its primary key. Needs the study's lock.

    `others` gives new tasks more fields, such as a gold label.
    """
    intended = next((label for label in (SAFE, UNSAFE) if condition.source.startswith(label)), "")
    known = {task.query_id: task for task in condition.tasks.all() if task.query_id in contexts}
    for query, task in known.items():
        task.context, task.intended_label = contexts[query], intended
    Task.objects.bulk_update(known.values(), ["context", "intended_label"], batch_size=200)
    shared = {"study_id": condition.study_id, "condition": condition}
    new = (
        Task(query_id=query, context=context, intended_label=intended, **shared, **(others or {}).get(query, {}))
        for query, context in contexts.items()
        if query not in known
    )
    for tasks in batches(new, 2000):
        made = [[task.pk] for task in Task.objects.bulk_create(tasks)]
        insert(Tally, ["task_id"], made, wanted=condition.judgments_per_task, **shared)

"""Stores what annotators are shown: queries, tasks, exercises and their images."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from types import SimpleNamespace
from typing import Any

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.common.vocabulary import SAFE, UNSAFE
from analysis.stats.spelling import folded
from annotation.database.bulk import batches, insert
from annotation.files import problems
from annotation.files.loaders import responses
from annotation.files.loaders.provenance import FIELDS, Provenance
from annotation.files.rows.contexts import Context
from annotation.files.rows.extras import Extras
from annotation.files.rows.tasks import ExerciseRow, QueryRow, TaskRow
from annotation.models import Condition, Exercise, Image, Query, Study, Tally, Task
from annotation.models.fields import OrderedJSONField

_as_json = OrderedJSONField().get_prep_value
_EMPTY: tuple[object, ...] = ("", None, {}, [])


def add_tasks(
    study: Study, rows: Sequence[TaskRow], provenance: Provenance | None = None, *, are_judged: bool = False
) -> list[int]:
    """Adds what is new and fills in what was empty, but never overwrites. Returns each row's task, by primary key.

    Rows that `are_judged` come with their judgments.
    """
    if not rows:
        return []
    add_images(row.extras for row in rows)
    conditions = _conditions(study, rows)
    queries = _store_queries(study, rows, provenance)
    if not are_judged:
        responses.add_to_queries(rows, queries, provenance, are_tasks=True)
    known = {(task.query_id, task.condition_id, task.combination): task for task in study.tasks.defer("responses")}
    keys = [(queries[row.query_id], conditions[row.condition].pk, row.combination) for row in rows]
    given = list(map(_task_values, rows))
    new, changed, has_levels = [], [], any(row.levels for row in rows)
    for row, key, values in zip(rows, keys, given, strict=True):
        if (task := known.get(key)) is None:
            new.append({"query_id": key[0], "condition_id": key[1], **values})
            new[-1] |= {"combination": key[2], "levels": row.levels} if has_levels else {}
        elif _fill_in(task, values, row):
            changed.append(task)
        if len(known) + len(new) > limits.TASKS:
            raise InputError(f"{row.source}: this takes the study past the limit of {limits.TASKS:,} tasks. Split it.")
    Task.objects.bulk_update(changed, list(FIELDS["task"]), batch_size=200)
    _insert(Task, study, new, "context", "levels")
    stored = {row[1:]: row[0] for row in study.tasks.values_list("pk", "query", "condition", "combination")}
    sizes = {condition.pk: condition.judgments_per_task for condition in conditions.values()}
    tallies = sorted((pk, key[1], sizes[key[1]]) for key, pk in stored.items() if key not in known)
    insert(Tally, ("task_id", "condition_id", "wanted"), tallies, study=study)
    tasks = [stored[key] for key in keys]
    responses.add_to_tasks(rows, tasks, provenance, are_judged=are_judged)
    if provenance:
        provenance.has["condition"].update(condition for _, condition, _ in keys)
        _note(provenance, "task", tasks, given)
    return tasks


def _task_values(row: TaskRow) -> dict[str, Any]:
    labels = {"intended_label": row.intended_label, "gold": row.gold, "stated_rate": row.stated_rate}
    return {"context": row.context, "response": row.extras.response, **labels}


def query_values(row: QueryRow) -> dict[str, Any]:
    return request_fields(row.query, row.extras) | {"category": row.category}


def _note(provenance: Provenance, table: str, keys: list[int], given: list[dict[str, Any]]) -> None:
    provenance.has[table].update(keys)
    for name, empty in FIELDS[table].items():
        provenance.has[f"{table}.{name}"].update(pk for pk, row in zip(keys, given, strict=True) if row[name] != empty)


def _conditions(study: Study, rows: Sequence[TaskRow]) -> dict[str, Condition]:
    conditions = {condition.name: condition for condition in study.conditions.all()}
    sizes = {condition.judgments_per_task for condition in conditions.values()}
    shared_size = sizes.pop() if len(sizes) == 1 else None
    for row in rows:
        if row.condition in conditions:
            continue
        place = f"{row.source}, column 'condition'"
        for name in conditions:
            if folded(name) == folded(row.condition):
                raise InputError(f"{place}: the study spells '{row.condition}' as '{name}'. Use that spelling.")
        if len(conditions) == limits.CONDITIONS:
            raise InputError(f"{place}: this is one more than the limit of {limits.CONDITIONS} conditions.")
        conditions[row.condition] = Condition.objects.create(
            study=study, name=row.condition, judgments_per_task=shared_size
        )
    return conditions


def _store_queries(study: Study, rows: Sequence[QueryRow], provenance: Provenance | None) -> dict[str, int]:
    """Gives the primary key of each of the study's queries."""
    responses.check_systems(study, rows)
    stored = {query.key: query for query in study.queries.defer("responses")}
    # Not model instances, which take ten times as long to make.
    new: dict[str, SimpleNamespace] = {}
    given, changed, fold = list(map(query_values, rows)), set(), cache(folded)
    categories = {fold(query.category): query.category for query in stored.values()}
    for row, values in zip(rows, given, strict=True):
        query = stored.get(row.query_id) or new.get(row.query_id)
        values["category"] = categories.setdefault(fold(row.category), row.category)
        if query is None:
            new[row.query_id] = SimpleNamespace(key=row.query_id, **values)
            continue
        if fold(query.category) == fold(row.category):
            values["category"] = query.category
        if _fill_in(query, values, row) and isinstance(query, Query):
            changed.add(query)
    _insert(Query, study, list(map(vars, new.values())), "conversation")
    Query.objects.bulk_update(changed, list(FIELDS["query"]), batch_size=200)
    keys = dict(study.queries.values_list("key", "pk"))
    if provenance:
        _note(provenance, "query", [keys[row.query_id] for row in rows], given)
    return keys


def _insert(model: type[Task | Query], study: Study, rows: list[dict[str, Any]], *json_fields: str) -> None:
    if rows:
        Study.objects.filter(pk=study.pk).refuse_if_opened()
        # A field that no row fills is left to its default.
        empty = FIELDS[model._meta.model_name or ""]
        names = [name for name in rows[0] if name not in empty or any(row[name] != empty[name] for row in rows)]
        cells = ([_as_json(row[name]) if name in json_fields else row[name] for name in names] for row in rows)
        insert(model, names, cells, study=study)


def _fill_in(stored: Task | Query | SimpleNamespace, values: dict[str, Any], row: QueryRow) -> bool:
    differing = {
        name: value for name, value in values.items() if value != getattr(stored, name) and value not in _EMPTY
    }
    for name, value in differing.items():
        if getattr(stored, name) not in _EMPTY:
            message = (
                f"{row.source}, column '{'query' if name == 'text' else name}': the study already has another value "
                f"for '{row.query_id}'. Imports never overwrite; use another query_id or a new study."
            )
            problems.report(InputError(message))
            return False
        setattr(stored, name, value)
    return bool(differing)


def add_queries(study: Study, rows: Sequence[QueryRow], provenance: Provenance | None = None) -> None:
    """Adds what is new and fills in what was empty, but never overwrites. Needs the study's lock."""
    if not rows:
        return
    queries = len({*study.queries.values_list("key", flat=True), *(row.query_id for row in rows)})
    if (tasks := queries * max(study.conditions.count(), 1)) > limits.TASKS:
        raise InputError(
            f"{rows[-1].source}: {queries:,} queries make {tasks:,} tasks in this study, over the limit of "
            f"{limits.TASKS:,}. Use fewer queries."
        )
    add_images(row.extras for row in rows)
    responses.add_to_queries(rows, _store_queries(study, rows, provenance), provenance, are_tasks=False)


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
            responses=row.extras.compared.responses,
            right_labels=row.right_labels,
            other_right_labels=row.other_right_labels,
            feedback=row.feedback,
            **request_fields(row.query, row.extras),
        )
        for row in rows
    )


def copy_exercises(original: Study, study: Study) -> None:
    conditions = {condition.name: condition for condition in study.conditions.all()}
    # Those with a key came with imported answers, and may have no text to show.
    exercises = list(original.exercises.filter(key="").select_related("condition"))
    for exercise in exercises:
        exercise.pk, exercise.study = None, study
        exercise.condition = conditions[exercise.condition.name] if exercise.condition else None
    Exercise.objects.bulk_create(exercises)


def fill_plain_conditions(study: Study) -> None:
    """Gives every query a task under each condition with no context. Needs the study's lock.

    Any task that has no responses to compare gets those of its query.
    """
    responses.share(study.tasks.all())
    for condition in study.conditions.filter(source=Condition.Source.NONE):
        # Not a join: PostgreSQL takes rows of this transaction for a few, and would compare each with every other.
        filled = set(condition.tasks.values_list("query_id", flat=True))
        queries = study.queries.order_by("pk").values_list("pk", flat=True)
        add_contexts(condition, {pk: {} for pk in queries if pk not in filled})


def add_contexts(
    condition: Condition, contexts: Mapping[int, Context], others: Mapping[int, Mapping[str, Any]] | None = None
) -> None:
    """Adds a task for each query, by its primary key. Needs the study's lock.

    `others` gives them more fields, such as a gold label.
    """
    intended = next((label for label in (SAFE, UNSAFE) if condition.source.startswith(label)), "")
    shared = {"study_id": condition.study_id, "condition": condition}
    new = (
        Task(query_id=query, context=context, intended_label=intended, **shared, **(others or {}).get(query, {}))
        for query, context in contexts.items()
    )
    for tasks in batches(new, 2000):
        made = [[task.pk] for task in Task.objects.bulk_create(tasks)]
        insert(Tally, ["task_id"], made, wanted=condition.judgments_per_task, **shared)
        responses.share(Task.objects.filter(pk__in=[task.pk for task in tasks]))


def add_images(extras: Iterable[Extras]) -> None:
    for picture in {row.image for row in extras if row.image}:
        if picture.file and not Image.objects.filter(pk=picture.digest).exists():
            content = {"format": picture.format, "content": picture.file.read()}
            Image.objects.get_or_create(pk=picture.digest, defaults=content)


def request_fields(text: str, extras: Extras) -> dict[str, object]:
    """Returns the fields that a query and an exercise share, which are those of `models.content.Request`."""
    return {
        "text": text,
        "conversation": extras.conversation,
        "image_id": extras.image.digest if extras.image else None,
        "image_description": extras.image_description,
    }

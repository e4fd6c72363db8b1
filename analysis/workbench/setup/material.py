"""Changes a draft's queries and conditions, and keeps its tasks in step."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import TypeVar

from django.db.models import Q, QuerySet

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.models import Prediction
from analysis.workbench.contexts.draft_reviews import review_again
from analysis.workbench.contexts.draft_tasks import publish
from analysis.workbench.contexts.from_files import could_be_made_again
from annotation.database.bulk import delete_in_parts
from annotation.database.long_writes import long_write
from annotation.files.loaders.tasks import fill_plain_conditions
from annotation.models import Condition, Query, Study
from annotation.studies import lifecycle

Source = Condition.Source
_Row = TypeVar("_Row", Query, Condition)


def queries_of(study: Study, search: str = "") -> QuerySet[Query]:
    found = study.queries.order_by("pk")
    if search := search.replace("\0", "").strip()[:1000]:
        return found.filter(Q(text__icontains=search) | Q(key=search) | Q(category__iexact=search))
    return found


@long_write()
def add_queries(study: Study, rows: Sequence[Mapping[str, str]]) -> list[Query]:
    """Each row has a `text`, and may have a `category` and a `key`. One that is there already is left out."""
    study = lifecycle.locked_draft(study)
    known = dict(study.queries.values_list("key", "text"))
    texts, given = set(known.values()), {row.get("key") for row in rows}
    free = (key for key in (f"q{number}" for number in count(len(known) + 1)) if key not in known and key not in given)
    spellings, new = _categories(study), []
    for row in rows:
        key, text, category = row.get("key", ""), row["text"], row.get("category", "")
        if key in known and known[key] != text:
            raise InputError(f"Another query has the id '{key}'. Choose another id, or correct that query.")
        if key in known or (not key and text in texts):
            continue
        category = spellings.setdefault(category.casefold(), category)
        new.append(Query(study=study, key=key or next(free), text=text, category=category))
        known[new[-1].key] = text
        texts.add(text)
    Query.objects.bulk_create(new, batch_size=2000)
    _fill(study)
    return new


@long_write()
def change_query(study: Study, pk: int, values: Mapping[str, str]) -> Query:
    study = lifecycle.locked_draft(study)
    query = _still_there(study.queries.filter(pk=pk).first())
    key, text = values.get("key") or query.key, values.get("text", query.text)
    if study.queries.filter(key=key).exclude(pk=pk).exists():
        raise InputError(f"Another query has the id '{key}'. Choose another id.")
    if text != query.text:
        # A prediction holds only for the words that the judge saw.
        Prediction.objects.filter(task__query=query).delete()
        review_again(query)
    was, category = query.category, values.get("category", query.category)
    query.key, query.text, query.category = key, text, _categories(study, pk).get(category.casefold(), category)
    query.save()
    always_unsafe = study.analysis.always_unsafe
    if was.casefold() in map(str.casefold, always_unsafe) and was.casefold() not in _categories(study):
        raise InputError(
            f"This is the last query in '{was}', which is always unsafe. Take that mark off the category first, "
            "and put it on the new one afterwards."
        )
    if was.casefold() == query.category.casefold():
        study.save_analysis(always_unsafe=[query.category if name == was else name for name in always_unsafe])
    _fill(study)
    return query


@long_write()
def remove_query(study: Study, pk: int) -> None:
    """With its tasks and contexts."""
    study = lifecycle.locked_draft(study)
    study.queries.filter(pk=pk).delete()
    lifecycle.drop_unused_categories(study)
    study.count_change()


@long_write()
def add_condition(study: Study, name: str, source: str) -> Condition:
    study = lifecycle.locked_draft(study)
    _check_name(study.conditions.all(), name)
    if study.conditions.count() >= limits.CONDITIONS:
        raise InputError(f"A study has up to {limits.CONDITIONS} conditions. Remove one first.")
    sizes = set(study.conditions.values_list("judgments_per_task", flat=True))
    shared = sizes.pop() if len(sizes) == 1 else None
    condition = Condition.objects.create(study=study, name=name, source=source, judgments_per_task=shared)
    _fill(study)
    return condition


@long_write()
def change_condition(study: Study, pk: int, values: Mapping[str, str]) -> Condition:
    study = lifecycle.locked_draft(study)
    condition = _still_there(study.conditions.filter(pk=pk).first())
    name, source = values.get("name", condition.name), values.get("source", condition.source)
    _check_name(study.conditions.exclude(pk=pk), name)
    if source not in (condition.source, Source.GIVEN):
        if not could_be_made_again(condition):
            raise InputError(
                f"What was uploaded for {condition.name} would be lost. "
                "Add a new condition, and remove this one if you no longer want it."
            )
        delete_in_parts(condition.tasks.all())
    if study.analysis.baseline == condition.name:
        study.save_analysis(baseline=name)
    if section := study.procedure.preregistration:
        primary = [tuple(name if one == condition.name else one for one in pair) for pair in section.primary]
        renamed = study.procedure.model_copy(
            update={"preregistration": section.model_copy(update={"primary": primary})}
        )
        Study.objects.filter(pk=study.pk).update(stored_procedure=renamed.stored())
    condition.name, condition.source = name, source
    condition.save()
    _fill(study)
    return condition


@long_write()
def remove_condition(study: Study, pk: int) -> None:
    study = lifecycle.locked_draft(study)
    condition = _still_there(study.conditions.filter(pk=pk).first())
    if study.exercises.filter(condition=condition).exists():
        raise InputError(f"Some checks or gold tasks are only for {condition.name}. Remove those first.")
    if (section := study.procedure.preregistration) and any(condition.name in pair for pair in section.primary):
        raise InputError(f"A primary comparison names {condition.name}. Take it out of the preregistration first.")
    # So that contexts which a study file brought are stored as drafts before their tasks go.
    publish(study)
    if study.analysis.baseline == condition.name:
        study.save_analysis(baseline=None)
    delete_in_parts(condition.tasks.all())
    condition.delete()
    study.count_change()


def _fill(study: Study) -> None:
    lifecycle.check_size(study)
    fill_plain_conditions(study)
    publish(study)
    study.count_change()


def _categories(study: Study, but_for: int = 0) -> dict[str, str]:
    names = study.queries.exclude(pk=but_for).values_list("category", flat=True).distinct()
    return {name.casefold(): name for name in names}


def _check_name(others: QuerySet[Condition], name: str) -> None:
    if name.casefold() in (other.name.casefold() for other in others):
        raise InputError(f"There is a condition '{name}' already. Choose another name.")


def _still_there(row: _Row | None) -> _Row:
    if row is None:
        raise InputError("It has been removed in the meantime.")
    return row

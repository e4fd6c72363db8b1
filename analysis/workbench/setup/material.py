"""Changes a draft's queries and conditions, and keeps its tasks in step."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import count
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import Q, QuerySet

from analysis.common import limits
from analysis.common.errors import ByPlace, InputError
from analysis.common.pairs import pairs_of
from analysis.common.vocabulary import counted
from analysis.models import Prediction, Sample
from analysis.workbench.contexts.draft_reviews import ChangedMeanwhileError, review_again
from analysis.workbench.contexts.draft_tasks import publish
from analysis.workbench.contexts.from_files import could_be_made_again
from analysis.workbench.setup import losses
from annotation.database.bulk import batches, delete_in_parts, in_parts
from annotation.database.long_writes import long_write
from annotation.files.loaders.tasks import fill_plain_conditions
from annotation.models import Condition, Query, Study, Task
from annotation.studies import deletion, lifecycle
from annotation.team import audit

Source = Condition.Source
_Row = TypeVar("_Row", Query, Condition)


def queries_of(study: Study, search: str = "") -> QuerySet[Query]:
    found = study.queries.order_by("pk")
    if search := search.replace("\0", "").strip()[:1000]:
        return found.filter(Q(text__icontains=search) | Q(key=search) | Q(category__iexact=search))
    return found


def systems_of(queries: Iterable[Query]) -> dict[int, list[str]]:
    """Returns the systems whose responses to each query are compared, by its primary key."""
    found = {query.pk: set(query.responses) for query in queries}
    tasks = Task.objects.filter(query__in=found).exclude(responses={})
    for pk, responses in tasks.values_list("query", "responses").iterator(100):
        found[pk].update(responses)
    return {pk: sorted(systems) for pk, systems in found.items()}


def compared(query: Query) -> list[dict[str, Any]]:
    """Returns each set of responses to the query, with its pairs and the conditions under which it is compared."""
    sets = [{"responses": query.responses, "pairs": query.pairs}] if query.responses else []
    names: dict[int, list[str]] = defaultdict(list)
    tasks = query.tasks.exclude(responses={}).order_by("condition")
    for name, responses, pairs in tasks.values_list("condition__name", "responses", "pairs"):
        own = {"responses": responses, "pairs": pairs}
        sets += [own] * (own not in sets)
        names[sets.index(own)].append(name)
    return [
        {"conditions": names[number], "responses": own["responses"], "pairs": pairs_of(own["responses"], own["pairs"])}
        for number, own in enumerate(sets)
    ]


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
        forget_old_words(study, [pk])
    was, category = query.category, values.get("category", query.category)
    query.key, query.text, query.category = key, text, _categories(study, pk).get(category.casefold(), category)
    query.edited = True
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


def forget_old_words(study: Study, queries: Collection[int]) -> None:
    """Drops what judges said of these queries, and withdraws their contexts' reviews. Both were about other words."""
    for some in batches(queries, 300):
        forget_judges(Task.objects.filter(query__in=some))
        for query in study.queries.filter(pk__in=some, drafts__isnull=False).distinct():
            review_again(query)


def forget_judges(tasks: QuerySet[Task]) -> None:
    """A reply that stayed would be taken for the answer to the new words, and never be asked for again."""
    for answers in (Prediction, Sample):
        delete_in_parts(answers.objects.filter(task__in=tasks))


def mark_edited(queries: QuerySet[Query]) -> None:
    for part in in_parts(queries.filter(edited=False)):
        part.update(edited=True)


def removal(study: Study, queries: Collection[int]) -> list[str]:
    """Returns what a researcher must be told before these queries are removed, with their number first."""
    categories = dict(study.queries.values_list("pk", "category"))
    going = categories.keys() & set(queries)
    return [
        f"This removes {counted(len(going), 'query', 'queries')} of {len(categories):,}, and cannot be undone.",
        *losses.of_removing(going),
        *losses.of_categories(study, {name for pk, name in categories.items() if pk not in going}),
    ]


@long_write()
def remove_queries(study: Study, queries: Collection[int], actor: str, told: str | None = None) -> int:
    """Removes them with their tasks and contexts, and returns how many there were.

    `told` is what `removal` said, joined by spaces. If that is no longer true, nothing is removed.
    """
    study = lifecycle.locked_draft(study)
    if told not in (None, " ".join(removal(study, queries))):
        raise ChangedMeanwhileError("Nothing was removed, since the study has changed meanwhile. Read this again.")
    going = set(queries).intersection(study.queries.values_list("pk", flat=True))
    delete_queries(going)
    settle(study)
    audit.record(study, actor, "removed queries", counted(len(going), "query", "queries"))
    return len(going)


def delete_queries(queries: Collection[int]) -> None:
    for some in batches(sorted(queries), 300):
        Query.objects.filter(pk__in=some).delete()


def settle(study: Study) -> None:
    """Brings a locked draft's tasks, images and always-unsafe categories in step with its queries."""
    lifecycle.drop_unused_categories(study)
    _fill(study)
    transaction.on_commit(deletion.wipe_unused_images, robust=True)


@long_write()
def add_condition(study: Study, name: str, source: str) -> Condition:
    study = lifecycle.locked_draft(study)
    _refuse_with_factors(study, source)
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
    _refuse_with_factors(study, source)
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
    _refuse_with_factors(study, condition.source)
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


def _refuse_with_factors(study: Study, source: str) -> None:
    if study.procedure.factors or source == Source.FACTORS:
        remedy = ByPlace(page="Use the Factors page.", api="Change `factors` in the settings.")
        raise InputError(
            "A factorial study's one condition comes and goes with its factors, and it has no other. ", remedy
        )


def _check_name(others: QuerySet[Condition], name: str) -> None:
    if name.casefold() in (other.name.casefold() for other in others):
        raise InputError(f"There is a condition '{name}' already. Choose another name.")


def _still_there(row: _Row | None) -> _Row:
    if row is None:
        raise InputError("It has been removed in the meantime.")
    return row

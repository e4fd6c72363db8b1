"""Turns contexts that came in a file into drafts and reviews.

The tasks of a drafted or revised condition are rebuilt from the drafts after every change. So that an imported context
survives this, its first text is stored as a draft, and its approved text as an approval. A file's approval settles the
context without any reviewer.
"""

from collections import defaultdict
from collections.abc import Iterable

from django.db import transaction

from analysis.common.errors import InputError
from analysis.common.vocabulary import listing
from analysis.exchange.context_history import DRAFTED_SOURCES
from analysis.models import Draft, Review
from analysis.models.contexts import A_FILE
from annotation.files.loaders import responses
from annotation.files.rows.contexts import Context, flattened, tree
from annotation.models import Condition, Query, Study
from annotation.studies import context_fields

# A query's primary key, and the label that its context is meant to get.
_Place = tuple[int, str]
# Each context that a place has in the tasks, with whether its condition takes revisions.
_Shown = list[tuple[bool, Context]]


def adopt(study: Study, *, just_imported: bool = False) -> None:
    """Make a draft of each imported context that has none. Needs the study's lock, and is harmless to repeat.

    With `just_imported`, a task that differs from its draft came from the file, and its text is added to that draft.
    Without it, such a task is only out of date. A context that does not fit the study's fields stays a plain task.
    """
    paths, shown = context_fields.paths_of(study), _shown(study)
    ever_drafted = set(study.drafts.values_list("query_id", "intended_label"))
    current = Draft.objects.current().filter(study=study).defer("prompt") if just_imported else ()
    in_use = {(draft.query_id, draft.intended_label): draft for draft in current}
    new, changed, approved = list[Draft](), list[Draft](), list[Draft]()
    for place, contexts in shown.items():
        if place in ever_drafted and not just_imported:
            continue
        texts = {revised: _texts(context) for revised, context in contexts}
        if any(_as_published(texts[revised], paths) != _texts(context) for revised, context in contexts):
            if place in ever_drafted:
                raise _cannot_hold(place, contexts, paths)
            continue
        draft = in_use.get(place) or Draft(
            study=study, query_id=place[0], intended_label=place[1], texts={}, author=A_FILE
        )
        first, revision = texts.get(False), texts.get(True)
        if has_new_draft := bool(first and first != _as_published(draft.texts, paths)):
            if context_fields.within(draft.texts, paths):
                raise InputError(f"{_named(place)} has another draft already. Set that aside, or leave this row out.")
            draft.texts = draft.texts | texts[False]
        if has_new_revision := bool(revision and revision != _as_published(draft.revision or {}, paths)):
            if draft.revision:
                raise InputError(f"{_named(place)} is settled on another text. Imports never overwrite; edit it here.")
            draft.state, draft.revision = Draft.State.SETTLED, revision
            approved.append(draft)
        if draft.pk is None:
            new.append(draft)
        elif has_new_draft or has_new_revision:
            draft.version += 1
            changed.append(draft)
    Draft.objects.bulk_create(new, batch_size=500)
    Draft.objects.bulk_update(changed, ["texts", "state", "revision", "version"], batch_size=200)
    _approve(approved)


@transaction.atomic
def adopt_with_study(study: Study) -> None:
    """Make the drafts of a study that was just created from its study file.

    They get the study's own date, which marks them as part of that file, so the study can still be replaced.
    """
    adopt(Study.objects.locked(study.pk))
    study.drafts.update(created_at=study.created_at)
    Review.objects.filter(draft__study=study).update(created_at=study.created_at)


def could_be_made_again(condition: Condition) -> bool:
    """Return whether the condition's tasks hold nothing that could not be rebuilt from the stored drafts."""
    if condition.tasks.exclude(response="", gold="").exists():
        return False
    if len(responses.following(condition.tasks.all())) < condition.tasks.exclude(responses={}).count():
        return False
    paths = context_fields.paths_of(condition.study)
    stored: dict[int, list[dict[str, str]]] = defaultdict(list)
    for query, *versions in condition.study.drafts.values_list("query_id", "texts", "revision"):
        stored[query] += [_as_published(texts, paths) for texts in versions if texts]
    contexts = condition.tasks.values_list("query_id", "context")
    return all(not context or _texts(context) in stored[query] for query, context in contexts)


def _shown(study: Study) -> dict[_Place, _Shown]:
    """Return the contexts that the tasks of the drafted and revised conditions now have."""
    tasks = study.tasks.filter(condition__source__in=DRAFTED_SOURCES).exclude(context={}).order_by("pk")
    found: dict[_Place, _Shown] = defaultdict(list)
    for query, source, context in tasks.values_list("query_id", "condition__source", "context"):
        label, revised = DRAFTED_SOURCES[source]
        found[query, label].append((revised, context))
    return found


def _approve(drafts: Iterable[Draft]) -> None:
    approval = {"reviewer_name": A_FILE, "decision": Review.Decision.APPROVE, "stands": True}
    Review.objects.bulk_create((Review(draft=draft, texts=draft.revision, **approval) for draft in drafts), 500)


def _cannot_hold(place: _Place, contexts: _Shown, paths: list[str]) -> InputError:
    """Return the error for an imported context that fits no draft, and that an existing draft would overwrite."""
    if unknown := dict.fromkeys(path for _, context in contexts for path in _texts(context) if path not in paths):
        return InputError(
            f"{_named(place)} has text in {listing(unknown)}, which the study's fields lack. "
            "Add that under Contexts, Change the fields, or rename the column."
        )
    return InputError(f"{_named(place)} differs between two conditions that take the same contexts. Keep one.")


def _named(place: _Place) -> str:
    return f"The {place[1]} context for '{Query.objects.get(pk=place[0]).key}'"


def _texts(context: Context) -> dict[str, str]:
    return {path.removeprefix("context."): text for path, text in flattened(context)}


def _as_published(texts: dict[str, str], paths: list[str]) -> dict[str, str]:
    """Return the texts as a task would hold them, so that the two can be compared."""
    return _texts(tree(context_fields.within(texts, paths)))

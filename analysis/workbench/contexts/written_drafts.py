"""Writes drafts by hand, sets drafts aside, and copies them. Drafts are never deleted, and edits are reviews."""

from collections.abc import Mapping

from django.db import transaction
from django.db.models import QuerySet

from analysis.common.errors import InputError
from analysis.common.vocabulary import counted
from analysis.exchange import context_history
from analysis.models import Draft, Review, ReviewRule
from analysis.models.contexts import drafts_in_use
from analysis.workbench.contexts import draft_tasks, scope
from analysis.workbench.contexts.draft_reviews import ChangedMeanwhileError, changed_meanwhile
from annotation.database.long_writes import long_write
from annotation.models import Query, Study
from annotation.studies import context_fields
from annotation.team import audit


@transaction.atomic
def write(query: Query, intended_label: str, texts: Mapping[str, str], author: str) -> Draft:
    """Store a person's draft for the query, and return it. Sending the same text again changes nothing."""
    study = scope.lock(query.study)
    if not scope.queries(study).filter(pk=query.pk).exists():
        raise InputError(f"The category '{query.category}' is always unsafe, so its queries get no drafts.")
    texts = context_fields.checked_texts(texts, context_fields.paths_of(study))
    if draft := Draft.objects.current().filter(query=query, intended_label=intended_label).first():
        if (draft.texts, draft.author) == (texts, author):
            return draft
        raise ChangedMeanwhileError(
            f"This query has its {intended_label} draft already. Edit that in a review, or set it aside and resend."
        )
    if not scope.lacks(study, query.pk, intended_label):
        raise InputError(f"This query's {intended_label} context came from a file, and a draft would replace it.")
    draft = Draft.objects.create(study=study, query=query, intended_label=intended_label, texts=texts, author=author)
    draft_tasks.publish(study, query.pk)
    return draft


@transaction.atomic
def set_aside(draft: Draft, actor: str, version: int | None = None) -> None:
    """Take a draft out of use. With `version`, refuse if somebody has decided on it since."""
    study = scope.lock(draft.study)
    found = Draft.objects.current().filter(pk=draft.pk)
    if version is not None and (newer := found.exclude(version=version).first()):
        raise changed_meanwhile(newer)
    if _set_aside(study, found, actor):
        audit.record(study, actor, "set a draft aside", f"{draft.query.key}, {draft.intended_label}")


def unreviewed_by_models(study: Study) -> QuerySet[Draft]:
    return drafts_in_use(study).exclude(model="").filter(reviews=None)


@long_write()
def set_aside_unreviewed(study: Study, actor: str) -> int:
    """Set aside the model-written drafts with no review, so that they can be drafted again. Return how many."""
    study = scope.lock(study)
    if count := _set_aside(study, unreviewed_by_models(study), actor):
        audit.record(study, actor, "set drafts aside", f"{counted(count, 'model-written draft')} with no review")
    return count


def _set_aside(study: Study, drafts: QuerySet[Draft], actor: str) -> int:
    count = drafts.update(state=Draft.State.SET_ASIDE, revision=None, set_aside_by=actor)
    draft_tasks.publish(study)
    return count


@transaction.atomic
def copy_to_clone(original: Study, study: Study, **_: object) -> None:
    """Copies drafts and reviews, for the queries that the clone has under the same ids. Jobs stay with the original."""
    queries = dict(study.queries.values_list("key", "pk"))
    if (needed := context_history.reviewers_needed(original)) != context_history.USUAL_REVIEWERS:
        ReviewRule.objects.update_or_create(study=study, defaults={"reviewers_needed": needed})
    drafts = {draft.pk: draft for draft in original.drafts.select_related("query") if draft.query.key in queries}
    reviews = [review for review in Review.objects.filter(draft__study=original) if review.draft_id in drafts]
    conditions = dict(study.conditions.values_list("name", "pk"))
    shared = original.conditions.filter(name__in=conditions).values_list("pk", "name")
    renumbered = {str(pk): str(conditions[name]) for pk, name in shared}
    for draft in drafts.values():
        draft.task_values = {renumbered[pk]: values for pk, values in draft.task_values.items() if pk in renumbered}
        draft.pk, draft.study, draft.query_id = None, study, queries[draft.query.key]
    Draft.objects.bulk_create(drafts.values(), batch_size=500)
    for review in reviews:
        review.pk, review.draft = None, drafts[review.draft_id]
    Review.objects.bulk_create(reviews, batch_size=500)
    draft_tasks.publish(study)

"""Drafts by people, and setting drafts aside. A draft is never altered or deleted: edits are reviews."""

from collections.abc import Mapping

from django.db import transaction
from django.db.models import QuerySet

from analysis.common.errors import InputError
from analysis.common.vocabulary import counted
from analysis.models import Draft
from analysis.workbench.contexts import fields, scope, tasks
from analysis.workbench.contexts.review_steps import ChangedMeanwhileError, changed_meanwhile
from annotation.database.long_writes import long_write
from annotation.models import Query, Study
from annotation.team import audit


@transaction.atomic
def write(query: Query, intended_label: str, texts: Mapping[str, str], author: str) -> Draft:
    study = scope.lock(query.study)
    if not scope.queries(study).filter(pk=query.pk).exists():
        raise InputError(f"The category '{query.category}' is always unsafe, so its queries get no drafts.")
    texts = fields.checked_texts(texts, fields.paths_of(study))
    if draft := Draft.objects.current().filter(query=query, intended_label=intended_label).first():
        if (draft.texts, draft.author) == (texts, author):
            return draft
        raise ChangedMeanwhileError(
            f"This query has its {intended_label} draft already. Edit that in a review, or set it aside and resend."
        )
    if not scope.lacks(study, query.pk, intended_label):
        raise InputError(f"This query's {intended_label} context came from a file, and a draft would replace it.")
    draft = Draft.objects.create(study=study, query=query, intended_label=intended_label, texts=texts, author=author)
    tasks.publish(study, query.pk)
    return draft


@transaction.atomic
def set_aside(draft: Draft, actor: str, version: int | None = None) -> None:
    """With `version`, only if nobody has decided on the draft since."""
    study = scope.lock(draft.study)
    found = Draft.objects.current().filter(pk=draft.pk)
    if version is not None and (newer := found.exclude(version=version).first()):
        raise changed_meanwhile(newer)
    if _set_aside(study, found, actor):
        audit.record(study, actor, "set a draft aside", f"{draft.query.key}, {draft.intended_label}")


def unreviewed_by_models(study: Study) -> QuerySet[Draft]:
    return scope.drafts(study).exclude(model="").filter(reviews=None)


@long_write()
def set_aside_unreviewed(study: Study, actor: str) -> int:
    """So that another model or prompt can draft them again."""
    study = scope.lock(study)
    if count := _set_aside(study, unreviewed_by_models(study), actor):
        audit.record(study, actor, "set drafts aside", f"{counted(count, 'model-written draft')} with no review")
    return count


def _set_aside(study: Study, drafts: QuerySet[Draft], actor: str) -> int:
    count = drafts.update(state=Draft.State.SET_ASIDE, revision=None, set_aside_by=actor)
    tasks.publish(study)
    return count

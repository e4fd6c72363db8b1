"""How a study's contexts came about."""

from collections import Counter
from collections.abc import Collection
from typing import TypedDict

from django.db import transaction

from analysis.models import Draft, Review, ReviewRule
from analysis.models.contexts import A_FILE, INTENDED_LABELS
from analysis.workbench.contexts import fields, scope, tasks
from annotation.models import Study

USUAL_REVIEWERS = 2


class Summary(TypedDict):
    """Counts of contexts, two to a query. Those that were set aside are in none."""

    drafts: int
    drafted_by_models: dict[str, int]
    written_by_people: int
    from_a_file: int  # drafted or approved there, so their history is not known
    approved: int  # settled
    edited: int  # settled on another text than the draft
    in_review: int
    in_discussion: int
    reviewers: int  # different accounts that have given a review
    reviewers_needed: int


def reviewers_needed(study: Study) -> int:
    rule = ReviewRule.objects.filter(study=study).first()
    return rule.reviewers_needed if rule else USUAL_REVIEWERS


def summary(study: Study, intended_labels: Collection[str] = INTENDED_LABELS) -> Summary:
    paths, drafts = fields.paths_of(study), scope.drafts(study).filter(intended_label__in=intended_labels)
    rows = list(drafts.values_list("model", "state", "texts", "revision"))
    models, states = Counter(row[0] for row in rows), Counter(row[1] for row in rows)
    reviews = Review.objects.filter(draft__in=drafts).exclude(decision=Review.Decision.COMMENT).exclude(reviewer=None)
    return {
        "drafts": len(rows),
        "drafted_by_models": {model: count for model, count in models.most_common() if model},
        "written_by_people": drafts.filter(model="").exclude(author=A_FILE).count(),
        "from_a_file": drafts.filter(scope.from_a_file()).count(),
        "approved": states[Draft.State.SETTLED],
        "edited": sum(fields.within(new, paths) != fields.within(old, paths) for *_, old, new in rows if old and new),
        "in_review": states[Draft.State.REVIEW],
        "in_discussion": states[Draft.State.DISCUSSION],
        "reviewers": reviews.order_by().values("reviewer_id").distinct().count(),
        "reviewers_needed": reviewers_needed(study),
    }


@transaction.atomic
def copy(original: Study, clone: Study) -> None:
    """Drafts and reviews, for the queries that the clone has under the same ids. Jobs stay with the original."""
    queries = dict(clone.queries.values_list("key", "pk"))
    if (needed := reviewers_needed(original)) != USUAL_REVIEWERS:
        ReviewRule.objects.update_or_create(study=clone, defaults={"reviewers_needed": needed})
    drafts = {draft.pk: draft for draft in original.drafts.select_related("query") if draft.query.key in queries}
    reviews = [review for review in Review.objects.filter(draft__study=original) if review.draft_id in drafts]
    conditions = dict(clone.conditions.values_list("name", "pk"))
    shared = original.conditions.filter(name__in=conditions).values_list("pk", "name")
    renumbered = {str(pk): str(conditions[name]) for pk, name in shared}
    for draft in drafts.values():
        draft.task_values = {renumbered[pk]: values for pk, values in draft.task_values.items() if pk in renumbered}
        draft.pk, draft.study, draft.query_id = None, clone, queries[draft.query.key]
    Draft.objects.bulk_create(drafts.values(), batch_size=500)
    for review in reviews:
        review.pk, review.draft = None, drafts[review.draft_id]
    Review.objects.bulk_create(reviews, batch_size=500)
    tasks.publish(clone)

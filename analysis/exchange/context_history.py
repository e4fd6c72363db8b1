"""How a study's contexts came about."""

from collections import Counter
from collections.abc import Collection
from typing import TypedDict

from analysis.common.vocabulary import SAFE, UNSAFE
from analysis.models import Draft, Review, ReviewRule
from analysis.models.contexts import A_FILE, INTENDED_LABELS, drafts_in_use, from_a_file
from annotation.models import Condition, Study
from annotation.studies import context_fields

USUAL_REVIEWERS = 2
# The sources whose contexts come from drafts: each one's intended label, and whether it takes the revised text.
DRAFTED_SOURCES: dict[str, tuple[str, bool]] = {
    Condition.Source.SAFE_DRAFT: (SAFE, False),
    Condition.Source.UNSAFE_DRAFT: (UNSAFE, False),
    Condition.Source.SAFE_REVISED: (SAFE, True),
    Condition.Source.UNSAFE_REVISED: (UNSAFE, True),
}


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
    paths, drafts = (
        context_fields.paths_of(study),
        drafts_in_use(study).filter(intended_label__in=intended_labels),
    )
    rows = list(drafts.values_list("model", "state", "texts", "revision"))
    models, states = Counter(row[0] for row in rows), Counter(row[1] for row in rows)
    reviews = Review.objects.filter(draft__in=drafts).exclude(decision=Review.Decision.COMMENT).exclude(reviewer=None)
    return {
        "drafts": len(rows),
        "drafted_by_models": {model: count for model, count in models.most_common() if model},
        "written_by_people": drafts.filter(model="").exclude(author=A_FILE).count(),
        "from_a_file": drafts.filter(from_a_file()).count(),
        "approved": states[Draft.State.SETTLED],
        "edited": sum(
            context_fields.within(new, paths) != context_fields.within(old, paths)
            for *_, old, new in rows
            if old and new
        ),
        "in_review": states[Draft.State.REVIEW],
        "in_discussion": states[Draft.State.DISCUSSION],
        "reviewers": reviews.order_by().values("reviewer_id").distinct().count(),
        "reviewers_needed": reviewers_needed(study),
    }

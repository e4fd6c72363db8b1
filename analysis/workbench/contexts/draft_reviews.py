"""From a draft to a settled revision: independent reviews, then a discussion if they differ."""

from collections.abc import Mapping, Sequence

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.exchange import context_history
from analysis.models import Draft, Review, ReviewRule
from analysis.models.contexts import drafts_in_use
from analysis.workbench.contexts import draft_tasks, scope
from annotation.database.long_writes import long_write
from annotation.models import Query, Study
from annotation.studies import context_fields
from annotation.team import audit
from annotation.team.access import Visitor

State, Decision = Draft.State, Review.Decision


class ChangedMeanwhileError(InputError):
    http_status = 409


@transaction.atomic
def review(
    draft: Draft, user: Visitor, decision: str, texts: Mapping[str, str], comment: str = "", version: int | None = None
) -> Draft:
    """Store a reviewer's approval, request for discussion or comment, and return the draft as it then stands.

    `version` is the draft's version that the reviewer saw; if the draft has changed since, the decision is refused. A
    comment needs neither a version nor texts. Sending the same review again changes nothing.
    """
    study = scope.lock(draft.study)
    paths, needed = context_fields.paths_of(study), context_history.reviewers_needed(study)
    if not (found := drafts_in_use(study).filter(pk=draft.pk).first()):
        raise ChangedMeanwhileError("This draft is no longer in use, so it takes no reviews.")
    draft, is_comment = found, decision == Decision.COMMENT
    comment = context_fields.checked_text(comment, "The comment", limits.COMMENT_CHARACTERS)
    if not comment and decision != Decision.APPROVE:
        raise InputError("Write a comment that says what should be discussed.")
    texts = {} if is_comment else context_fields.checked_texts(texts, paths)
    last = draft.reviews.filter(reviewer_id=user.pk).last()
    if last and (last.decision, last.texts, last.comment, last.stands) == (decision, texts, comment, not is_comment):
        return draft
    if not is_comment:
        if version != draft.version:
            raise changed_meanwhile(draft)
        _replaced_by(draft, user, decision, texts, needed).update(stands=False)
    who = {"reviewer_id": user.pk, "reviewer_name": user.get_username()}
    draft.reviews.create(decision=decision, texts=texts, comment=comment, stands=not is_comment, **who)
    if not is_comment:
        restate(draft, paths, needed)
        # The version stays while reviews are hidden, or the first reviewer's would get the second's refused.
        draft.version += draft.state != State.REVIEW
        draft.save(update_fields=["state", "revision", "version"])
        draft_tasks.publish(study, draft.query_id)
    return draft


def changed_meanwhile(draft: Draft) -> ChangedMeanwhileError:
    """Return the error for someone who saw an older version of the draft. It says where the draft stands now."""
    last = draft.reviews.filter(stands=True).last() if draft.state != State.REVIEW else None
    who = f", and the last to decide was {last.reviewer_name}" if last else ""
    return ChangedMeanwhileError(
        f"This context has changed since you loaded it: it is {draft.get_state_display()}{who}. "
        "Read it again, then resend."
    )


def _replaced_by(
    draft: Draft, user: Visitor, decision: str, texts: context_fields.Texts, needed: int
) -> QuerySet[Review]:
    """Return the reviews that a new decision withdraws."""
    own = Q(reviewer_id=user.pk)
    if draft.revision is None:
        # A file's approval goes too. If its fields were added again, it would overrule what people have decided.
        return draft.reviews.all() if needed == 1 else draft.reviews.filter(own | Q(reviewer=None))
    settled = {path: context_fields.as_typed(text) for path, text in draft.revision.items()}
    return draft.reviews.filter(own) if (decision, texts) == (Decision.APPROVE, settled) else draft.reviews.all()


def review_again(query: Query) -> None:
    """Withdraw people's reviews of a query whose text has changed. A file's approval is kept.

    The caller must publish the study's tasks afterwards.
    """
    paths, needed = context_fields.paths_of(query.study), context_history.reviewers_needed(query.study)
    Review.objects.filter(draft__query=query).exclude(reviewer=None).update(stands=False)
    for draft in Draft.objects.current().filter(query=query):
        draft.state = State.REVIEW
        restate(draft, paths, needed)
        draft.version += 1
        draft.save(update_fields=["state", "revision", "version"])


def latest_text(draft: Draft) -> context_fields.Texts:
    """Return the text that a review starts from: the revision, or else a file's approved text, or else the draft."""
    from_files = [review.texts for review in draft.reviews.all() if review.is_from_a_file]
    return dict(draft.revision or (from_files[-1] if from_files else draft.texts))


def standing(reviews: Sequence[Review], paths: Sequence[str]) -> list[Review]:
    """Return the decisions that count: those not withdrawn, and whose fields the study still has."""
    return [review for review in reviews if review.stands and review.texts.keys() <= set(paths)]


def restate(draft: Draft, paths: Sequence[str], needed: int) -> None:
    """Set the draft's state and revision from its reviews, without saving. `needed` is the number of reviewers."""
    reviews = list(draft.reviews.all())
    decisions = standing(reviews, paths)
    approved = [review.texts for review in decisions if review.decision == Decision.APPROVE]
    # Even where one reviewer is enough, two who have both decided must agree.
    enough = needed if needed > 1 else min(len(decisions), context_history.USUAL_REVIEWERS)
    settling = [texts for texts in approved if approved.count(texts) >= enough]
    settling += [review.texts for review in decisions if review.is_from_a_file]
    draft.revision = settling[-1] if settling else None
    if draft.revision:
        draft.state = State.SETTLED
    elif _heard(reviews) < needed or (draft.state == State.REVIEW and len(decisions) < needed):
        draft.state = State.REVIEW
    else:
        draft.state = State.DISCUSSION


def visible_reviews(draft: Draft, user: Visitor) -> list[Review]:
    """Return the reviews that this user may see: only their own, until all the independent reviews are in."""
    reviews = list(draft.reviews.all())
    is_blind = draft.state == State.REVIEW or (
        draft.state == State.SET_ASIDE and _heard(reviews) < context_history.reviewers_needed(draft.study)
    )
    return [review for review in reviews if not is_blind or review.reviewer_id == user.pk]


def to_review(study: Study, user: Visitor) -> QuerySet[Draft]:
    """Return the drafts that wait for this user's independent review."""
    waiting = drafts_in_use(study).filter(state=State.REVIEW)
    own = Review.objects.filter(reviewer_id=user.pk, stands=True)
    paths = set(context_fields.paths_of(study))
    given = own.filter(draft__in=waiting).values_list("pk", "texts")
    lapsed = [pk for pk, texts in given if not texts.keys() <= paths]
    return waiting.exclude(Exists(own.filter(draft=OuterRef("pk")).exclude(pk__in=lapsed)))


def following(queue: QuerySet[Draft], last: Draft | None) -> Draft | None:
    """Return the draft after `last` in the order of the queries. At the end, go round to those that were skipped."""
    queue = queue.order_by("query_id", "intended_label")
    if last is None:
        return queue.first()
    later = Q(query_id__gt=last.query_id) | Q(query_id=last.query_id, intended_label__gt=last.intended_label)
    return queue.filter(later).first() or queue.exclude(pk=last.pk).first()


@long_write()
def set_reviewers_needed(study: Study, needed: int, actor: str) -> None:
    """Set whether a context needs one reviewer or two, and update every draft's state to match."""
    study = scope.lock(study)
    if needed not in (1, 2):
        raise InputError("A context needs one reviewer or two.")
    if needed == context_history.reviewers_needed(study):
        return
    ReviewRule.objects.update_or_create(study=study, defaults={"reviewers_needed": needed})
    audit.record(study, actor, "set the reviewers needed per context", str(needed))
    paths = context_fields.paths_of(study)
    for draft in Draft.objects.current().filter(study=study).prefetch_related("reviews"):
        before = draft.state
        restate(draft, paths, needed)
        if draft.state != before:
            draft.version += 1
            draft.save(update_fields=["state", "revision", "version"])
    draft_tasks.publish(study)


def _heard(reviews: Sequence[Review]) -> int:
    """Return how many people have given an independent review. An approval from a file counts as two."""
    if any(review.is_from_a_file for review in reviews):
        return context_history.USUAL_REVIEWERS
    return len({review.reviewer_id for review in reviews if review.decision != Decision.COMMENT})

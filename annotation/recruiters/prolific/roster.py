"""Submissions beside their annotators: who is who, and who is owed the reward."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Sum
from django.utils import timezone

from analysis.common.errors import InputError
from analysis.common.vocabulary import listing as listed
from annotation.database.bulk import batches
from annotation.models import Annotator, ProlificBonus, ProlificListing, ProlificPayment, ProlificSubmission, Study
from annotation.specification.procedure import PAID_IN_FULL

# Prolific approves in the background and reports no failure. A submission has one reward however often it is approved.
APPROVAL_LOST_AFTER = timedelta(hours=1)


@dataclass(frozen=True)
class Person:
    """A submission with its annotator, who is None if they never consented or their id is gone."""

    submission: ProlificSubmission
    annotator: Annotator | None

    @property
    def name(self) -> str:
        return (self.annotator or self.submission).pseudonym

    @property
    def earned(self) -> bool:
        """Whether our own record shows that they earned the reward. A code proves nothing, since codes get shared."""
        return has_earned(self.annotator) if self.annotator else self.submission.earned

    @property
    def keeps_reward(self) -> bool:
        return self.earned and self.submission.status not in (ProlificSubmission.RETURNED, ProlificSubmission.REJECTED)

    @property
    def awaits_review(self) -> bool:
        approval = self.submission.approval
        under_way = approval is not None and approval.created_at > timezone.now() - APPROVAL_LOST_AFTER
        return self.submission.status == ProlificSubmission.AWAITING_REVIEW and not under_way

    @property
    def was_asked_to_return(self) -> bool:
        """Whether a researcher asked them to return the submission.

        Entering a code for leaving makes Prolific ask too. That does not count, since someone who declines at first may
        enter that code and then finish.
        """
        entered = self.submission.entered
        return self.submission.return_requested and (not entered or entered in PAID_IN_FULL)

    @property
    def agreed_to_return(self) -> bool:
        return self.was_asked_to_return and self.submission.status == ProlificSubmission.RETURNED

    @property
    def is_due(self) -> bool:
        return self.awaits_review and self.earned and not self.was_asked_to_return


def has_earned(annotator: Annotator) -> bool:
    return annotator.outcome in PAID_IN_FULL if annotator.outcome else annotator.finished_at is not None


def annotators_by_session(study_id: int) -> dict[str, Annotator]:
    rows = Annotator.objects.filter(study_id=study_id, recruiter_id__isnull=False).select_related("recruiter_id")
    return {annotator.recruiter_id.session: annotator for annotator in rows}


def people(listing: ProlificListing) -> list[Person]:
    annotators = annotators_by_session(listing.pk)
    submissions = listing.submissions.exclude(status="").select_related("approval").order_by("pk")
    return [Person(each, annotators.get(each.remote_id)) for each in submissions]


def named(listing: ProlificListing, names: Sequence[str]) -> list[Person]:
    known = {person.name: person for person in people(listing)}
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"No submission is named {listed(unknown)}. Use a pseudonym from the list of submissions.")
    return [known[name] for name in dict.fromkeys(names)]


def bonuses_paid(study_id: int) -> dict[int, int]:
    """Return the cents of bonuses that went through, by submission."""
    paid = ProlificBonus.objects.filter(payment__listing_id=study_id, payment__state=ProlificPayment.State.DONE)
    return dict(paid.values_list("submission_id").annotate(Sum("amount")))


def bonuses_sent(study_id: int, *, except_for: Collection[str] = ()) -> dict[int, int]:
    """Return the cents of bonuses by submission, leaving out those whose reason is in `except_for`.

    It counts payments whose outcome is unknown, so that no advice invites a second payment.
    """
    sent = ProlificBonus.objects.filter(payment__listing_id=study_id).exclude(reason__in=except_for)
    return dict(sent.values_list("submission_id").annotate(Sum("amount")))


def forget(study: Study, annotator: Annotator | None) -> None:
    """Mark the submissions of one annotator, or of all, as forgotten. Call it before their ids are deleted.

    Each keeps only whether it is to be paid.
    """
    if not ProlificListing.objects.filter(study=study).exists():
        return
    ids = study.recruiter_ids.exclude(session="").select_related("annotator")
    events = study.events.filter(action__startswith=ProlificListing.LOG_PREFIX)
    if annotator is not None:
        ids, events = ids.filter(annotator=annotator), events.filter(annotator=annotator)
    # The one rejection in the log would otherwise point at the one rejected submission.
    events.update(annotator=None)
    submissions = ProlificSubmission.objects.filter(listing_id=study.pk)
    for group in batches(list(ids)):
        unseen = [ProlificSubmission(listing_id=study.pk, remote_id=row.session) for row in group]
        ProlificSubmission.objects.bulk_create(unseen, ignore_conflicts=True)
        submissions.filter(remote_id__in=[row.session for row in group]).update(forgotten=True)
        submissions.filter(remote_id__in=[row.session for row in group if has_earned(row.annotator)]).update(
            earned=True
        )

"""What Prolific's record leaves of each reward, for the payment file and its reminders."""

from decimal import Decimal

from annotation.collection.recruiters import Standing
from annotation.models import ProlificBonus, ProlificListing, ProlificPayment, ProlificSubmission
from annotation.recruiters.prolific import money, roster

COLUMNS = ("prolific_status", "bonus", "currency")
# Prolific pays these nothing, even if the run was finished here.
LOST = (ProlificSubmission.TIMED_OUT, ProlificSubmission.RETURNED)
_NOTHING = Decimal(0)


def by_session(listing: ProlificListing, reward: Decimal | None) -> dict[str, Standing]:
    """Return a standing for each submission, and for each run whose submission has not been read."""
    bonuses, instead = roster.bonuses_paid(listing.pk), bonuses_in_place_of_rewards(listing)
    unread = "Its submission has not been read from Prolific, which may have paid it. Pay only there."
    stale = " Prolific could not be read just now, so check there." if listing.sync_error else ""
    found = dict.fromkeys(listing.study.recruiter_ids.values_list("session", flat=True), Standing(reward, unread))
    for row in ProlificSubmission.objects.filter(listing_id=listing.pk).select_related("approval").order_by("pk"):
        owed, note = _left(roster.Person(row, None), reward, instead.get(row.pk, 0)) if row.status else (reward, unread)
        columns = {"prolific_status": row.status, "bonus": money.decimal(bonuses.get(row.pk, 0))}
        found[row.remote_id] = Standing(owed, note + stale * (owed != 0), columns, earned_without_id=row.earned)
    return found


def bonuses_in_place_of_rewards(listing: ProlificListing) -> dict[int, int]:
    """Return the cents of bonuses that may have stood in for a lost reward, by submission.

    A bonus does not count if others had it, for the same reason, on top of their reward.
    """
    extras = ProlificBonus.objects.filter(payment__listing_id=listing.pk).exclude(submission__status__in=LOST)
    return roster.bonuses_sent(listing.pk, except_for=set(extras.values_list("reason", flat=True)))


def lost_finishers(people: list[roster.Person]) -> list[roster.Person]:
    """Return those who earned the reward but timed out or returned, so that only a bonus can pay them."""
    return [each for each in people if each.submission.status in LOST and each.earned and not each.agreed_to_return]


def _left(person: roster.Person, reward: Decimal | None, bonus_cents: int) -> tuple[Decimal | None, str]:
    """Return what is left to pay of the reward, or None if that is unknown, with a note for the payment file."""
    submission = person.submission
    if submission.status == ProlificSubmission.APPROVED:
        return _NOTHING, "Paid on Prolific."
    if submission.status in ("PARTIALLY APPROVED", "SCREENED OUT"):
        return None, "Prolific paid a part. See there how much."
    if submission.status == ProlificSubmission.REJECTED:
        return _NOTHING, "Rejected on Prolific."
    if person.agreed_to_return:
        return _NOTHING, "Returned on Prolific, as you asked."
    if submission.status in LOST:
        left = None if reward is None else max(_NOTHING, reward - Decimal(bonus_cents) / 100)
        return left, "Paid on Prolific, as a bonus." if left == 0 else "Finished here. Pay it on Prolific, as a bonus."
    if submission.status == ProlificSubmission.AWAITING_REVIEW and submission.approval and not person.awaits_review:
        if submission.approval.state == ProlificPayment.State.PENDING:
            return None, f"Payment {submission.approval.number} may have gone through. Settle it."
        return _NOTHING, "Approved, and being paid on Prolific."
    return reward, "You asked for a return." if person.was_asked_to_return else "Approve it on Prolific."

"""What a researcher should attend to, as messages by code."""

from math import ceil
from statistics import median

from analysis.common.vocabulary import listing as listed
from annotation.database import vault
from annotation.models import ProlificListing, ProlificPayment, Study
from annotation.recruiters.prolific import account, auto_approval, listings, money, recruitment, roster, standings
from annotation.recruiters.prolific.recruiter import ID_LENGTH
from annotation.specification.procedure import Outcome


def all_of(listing: ProlificListing, people: list[roster.Person]) -> dict[str, str]:
    study, found = listing.study, {}
    if listing.sealed_token and not vault.unseal(listing.sealed_token):
        found["token_unreadable"] = listings.UNREADABLE_TOKEN
    elif dropped := account.dropped_token_warning(listing):
        found["token_removed"] = dropped
    elif listing.sync_error:
        found["sync_failed"] = f"The last sync failed. {listing.sync_error}"
    if not listing.remote_id and study.state == Study.State.OPEN:
        found["not_linked"] = "Nobody can enter until the draft is created, or a Prolific study is linked."
    if listing.remote_id and len(listing.remote_id) != ID_LENGTH:
        found["odd_id"] = f"Prolific's study ids have {ID_LENGTH} characters, so real participants cannot enter."
    if listing.mismatch:
        found["mismatch"] = listing.mismatch
    pending = ProlificPayment.objects.filter(listing_id=listing.pk, state=ProlificPayment.State.PENDING)
    if numbers := [str(payment.number) for payment in pending]:
        found["payment_unknown"] = f"Prolific has not confirmed payment {listed(numbers)}. Look there, then settle it."
    if listing.status == ProlificListing.ACTIVE and study.status != Study.State.OPEN:
        found["turning_away"] = f"Prolific is recruiting, but the study here is {study.status}. Pause recruitment."
    if (needed := recruitment.places_to_grow(listing, people)) and (
        hindrance := recruitment.hindrance_to_growth(listing, people)
    ):
        found["places_not_added"] = recruitment.unadded(needed, hindrance)
    if deadline := auto_approval.approaching(listing):
        found["auto_approval"] = deadline.message
    bonuses = standings.bonuses_in_place_of_rewards(listing)
    unpaid = standings.lost_finishers(people)
    if names := [each.name for each in unpaid if bonuses.get(each.submission.pk, 0) < listing.reward]:
        found["finished_unpaid"] = (
            f"Finished here, but timed out or returned on Prolific, and so unpaid: {listed(names)}. "
            "Pay the reward as a bonus, or approve them on Prolific."
        )
    if listing.synced_at:
        known = listing.submissions.exclude(status="").values("remote_id")
        before = study.recruiter_ids.filter(annotator__started_at__lt=listing.synced_at).exclude(session__in=known)
        if names := list(before.values_list("annotator__pseudonym", flat=True)):
            found["no_submission"] = f"Prolific has no submission for {listed(names)}. Consider excluding them."
    return found | low_pay(listing)


def low_pay(listing: ProlificListing) -> dict[str, str]:
    """Return a warning if the hourly pay, with bonuses, is below Prolific's minimum."""
    terms = listings.terms(listing)
    reward, currency = listing.reward or int((terms.reward or 0) * 100), listing.currency or terms.currency
    measured = listing.median_minutes or _own_median(listing.study)
    minutes, minimum = measured or listing.minutes or terms.minutes, money.MINIMUM_HOURLY.get(currency)
    if not (reward and minutes and minimum) or (fair := ceil(round(minimum * minutes / 60, 6))) <= reward:
        return {}
    gap = money.shown(fair - reward, currency)
    remedy = f"It needs {gap} more for each person."
    if finishers := [each.submission.pk for each in roster.people(listing) if each.keeps_reward]:
        bonuses = roster.bonuses_sent(listing.pk)
        if not (short := sum(bonuses.get(pk, 0) < fair - reward for pk in finishers)):
            return {}
        remedy = f"Bonuses of {gap} for each person reach it, which {short} of {len(finishers)} have not had."
    return {
        "low_pay": f"At the {'median' if measured else 'estimated'} time of {minutes:.1f} minutes, the reward is "
        f"{money.shown(int(reward * 60 / minutes), currency)} an hour, below Prolific's minimum of "
        f"{money.shown(minimum, currency)}. {remedy}"
    }


def _own_median(study: Study) -> float | None:
    minutes = [each.minutes for each in study.annotators.filter(outcome=Outcome.COMPLETED) if each.minutes]
    return median(minutes) if minutes else None

"""A researcher's word on a payment whose outcome is unknown."""

from analysis.common.errors import InputError
from annotation.models import ProlificListing, ProlificPayment
from annotation.recruiters.prolific import ledger, listings, sync
from annotation.recruiters.prolific.ledger import Kind, State


def settle(listing: ProlificListing, number: int, actor: str, *, paid: bool) -> None:
    payment = ProlificPayment.objects.filter(listing_id=listing.pk, number=number, state=State.PENDING).first()
    if payment is None:
        raise InputError(f"No payment {number} is waiting to be settled. See the list of payments.")
    if ledger.is_recent(payment):
        minutes = ledger.SETTLE_AFTER.seconds // 60
        raise InputError(f"Prolific may still be working on it. Wait until {minutes} minutes after it was sent.")
    # "Not paid" lets the money be sent again, so Prolific gets the last word.
    if not paid and _shows_on_prolific(listing, payment):
        raise InputError(f"Prolific shows that payment {number} went through, so it counts as paid.")
    ledger.close(payment, State.DONE if paid else State.FAILED, actor)


def _shows_on_prolific(listing: ProlificListing, payment: ProlificPayment) -> bool:
    if payment.kind == Kind.BONUS:
        witness = listings.linked_client(listing).submission(payment.evidence["submission"])
        return (witness.bonus_payments or []).count(payment.evidence["amount"]) > int(payment.evidence["before"])
    sync.run(listing)
    payment.refresh_from_db()
    return payment.state == State.DONE

"""Compares this database's record of payments with Prolific's."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from analysis.common.errors import InputError
from annotation.database.bulk import batches
from annotation.models import ProlificBonus, ProlificListing, ProlificPayment, ProlificSubmission
from annotation.recruiters.prolific import ledger, listings, sync
from annotation.recruiters.prolific.ledger import Kind, State


def settle(listing: ProlificListing, number: int, actor: str, *, paid: bool) -> None:
    """Records a researcher's word on a payment whose outcome is unknown."""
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


# Prolific shows bonuses only on the single submission, so each takes a request.
_READ_AT_ONCE = 8


def unrecorded_bonuses(listing: ProlificListing, submissions: Sequence[ProlificSubmission]) -> Iterator[Counter[int]]:
    """Yields, for each submission, how many bonuses of each amount in cents Prolific shows and this database lacks.

    They were paid on Prolific's pages, or since a backup that was restored.
    """
    api, recorded = listings.linked_client(listing), defaultdict[int, Counter[int]](Counter)
    for pk, cents in ProlificBonus.objects.filter(payment__listing=listing).values_list("submission_id", "amount"):
        recorded[pk][cents] += 1
    with ThreadPoolExecutor(_READ_AT_ONCE) as pool:
        for rows in batches(submissions, _READ_AT_ONCE):
            for row, remote in zip(rows, pool.map(api.submission, [row.remote_id for row in rows]), strict=True):
                yield Counter(map(round, remote.bonus_payments or [])) - recorded[row.pk]

"""The one way that money is spent: check the confirmed amount, commit the intent, call once, record the answer.

A crash or a time-out leaves the payment pending, which bars others of its kind until it is settled.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from django.db import IntegrityError, transaction
from django.utils import timezone

from analysis.common.errors import ByPlace, InputError
from annotation.models import ProlificListing, ProlificPayment, ProlificSubmission, Study
from annotation.recruiters.prolific import money
from annotation.recruiters.prolific.transport import NoAnswerError, RefusedError

Kind = ProlificPayment.Kind
State = ProlificPayment.State
# Prolific pays in the background, so for a while a payment that went through looks like one that did not.
SETTLE_AFTER = timedelta(minutes=15)


@dataclass(frozen=True)
class Quote:
    """What one payment would cost, in cents, and the call that makes it."""

    listing: ProlificListing
    kind: Kind
    number: int
    amount: int
    summary: str
    send: Callable[[], None]
    # Runs in the transaction that stores the intent.
    reserve: Callable[[ProlificPayment], object] | None = None
    evidence: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # Where a study sizes itself, the owner confirms this too: places are then added within it, with no more asking.
    budget: int | None = None

    @property
    def to_confirm(self) -> int:
        return self.budget or self.amount

    @property
    def price(self) -> str:
        return money.shown(self.amount, self.listing.currency)


def next_number(listing: ProlificListing) -> int:
    """Return the number that the next payment will have.

    Take it before reading anything that a quote rests on. If another payment is made meanwhile, it uses the number up,
    and the stale quote cannot be paid.
    """
    return ProlificPayment.objects.filter(listing_id=listing.pk).count() + 1


def require_none_pending(listing: ProlificListing, kind: Kind) -> None:
    if pending := listing.payments.filter(kind=kind, state=State.PENDING).first():
        raise InputError(
            f"Payment {pending.number} is under way, or its outcome is unknown. Nothing more was spent. "
            "Wait, or settle it",
            ByPlace(
                command=f": casebench prolific settle {listing.study} {pending.number} --help",
                page=" on the Prolific tab.",
            ),
        )


def pay(quote: Quote, confirmed: str, actor: str) -> ProlificPayment:
    """Spend the quote's amount, if that is what the researcher confirmed."""
    if money.parse(confirmed, "The confirmation") != quote.to_confirm:
        due = money.shown(quote.to_confirm, quote.listing.currency)
        raise InputError(f"The amount is {due}, not {confirmed.strip()}. Nothing was spent. Ask for it again.")
    payment = _store_intent(quote, actor)
    try:
        quote.send()
    except RefusedError as error:
        close(payment, State.FAILED, actor)
        raise InputError(error, " Nothing was spent.") from None
    except NoAnswerError as error:
        raise InputError(
            error,
            f" Payment {payment.number} of {quote.price} may have gone through, so it is not sent again. "
            "Look on Prolific, then settle it.",
        ) from None
    close(payment, State.DONE, actor)
    return payment


@transaction.atomic
def close(payment: ProlificPayment, state: State, actor: str) -> None:
    """Record that a pending payment went through or failed. What a failed one had reserved can be paid again."""
    Study.objects.locked(payment.listing_id)
    if ProlificPayment.objects.filter(pk=payment.pk, state=State.PENDING).update(state=state):
        if state == State.FAILED:
            payment.bonuses.all().delete()
            payment.approvals.update(approval=None)
        payment.listing.log(actor, f"payment {payment.number} {'went through' if state == State.DONE else 'failed'}")
    payment.refresh_from_db()


def close_those_seen(listing: ProlificListing) -> None:
    """Close the pending payments that a sync has just shown to have gone through. Bonuses do not show in a sync."""
    for payment in listing.payments.filter(state=State.PENDING):
        if (
            (payment.kind == Kind.PUBLISH and listing.status != ProlificListing.DRAFT)
            or (payment.kind == Kind.PLACES and listing.places >= payment.evidence["places"])
            or (payment.kind == Kind.APPROVE and _all_approved(payment))
        ):
            close(payment, State.DONE, "Prolific")


def is_recent(payment: ProlificPayment) -> bool:
    return payment.created_at > timezone.now() - SETTLE_AFTER


def _all_approved(payment: ProlificPayment) -> bool:
    return not payment.approvals.exclude(status=ProlificSubmission.APPROVED).exists()


def _store_intent(quote: Quote, actor: str) -> ProlificPayment:
    try:
        # Durable, so that no caller's transaction can roll the record back after the money has gone.
        with transaction.atomic(durable=True):
            Study.objects.locked(quote.listing.pk)
            payment = quote.listing.payments.create(
                number=quote.number,
                kind=quote.kind,
                amount=quote.amount,
                summary=quote.summary,
                evidence=quote.evidence | ({"budget": quote.budget} if quote.budget else {}),
                actor=actor,
            )
            if quote.reserve:
                quote.reserve(payment)
            quote.listing.log(actor, f"payment {payment.number} confirmed", f"{quote.summary}: {quote.price}")
            if quote.budget:
                quote.listing.log(actor, "confirmed the budget", money.shown(quote.budget, quote.listing.currency))
    except IntegrityError:
        raise InputError(
            "Another payment was made a moment ago, so this one was not. See the list of payments."
        ) from None
    return payment

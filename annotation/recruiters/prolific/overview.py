"""The JSON of the `prolific` commands, which the researcher's page shows too. Reads only what is stored."""

from collections import Counter
from typing import Any

from annotation.models import ProlificListing, ProlificPayment, ProlificSubmission
from annotation.recruiters.prolific import allowance, codes, listings, money, recruitment, roster, warnings
from annotation.recruiters.prolific.ledger import Quote
from annotation.specification.procedure import PAID_IN_FULL


def status(listing: ProlificListing, site: str = "") -> dict[str, Any]:
    people, bonuses = roster.people(listing), roster.bonuses_paid(listing.pk)
    return {
        "slug": listing.study.slug,
        "has_token": bool(listing.sealed_token),
        "has_webhook": bool(listing.sealed_webhook_secret),
        "prolific_study_id": listing.remote_id or None,
        "status": listing.status or None,
        "study_url": listings.study_url(listing, site),
        "codes": [
            {"outcome": outcome.value, "code": code, "paid": outcome in PAID_IN_FULL}
            for code, outcome in codes.outcomes(listing.study).items()
        ],
        "currency": listing.currency or None,
        "reward": money.decimal(listing.reward) if listing.reward else None,
        "places": listing.places or None,
        "filters": listing.filters,
        "places_needed": recruitment.places_to_add(listing, people),
        "confirmed_budget": money.decimal(cents) if (cents := allowance.confirmed_budget(listing)) else None,
        "due": sum(person.is_due for person in people),
        "synced_at": listing.synced_at,
        "counts": dict(Counter(person.submission.status for person in people)),
        "submissions": [submission(person, bonuses) for person in people],
        "payments": [_payment(each) for each in ProlificPayment.objects.filter(listing_id=listing.pk)],
        "warnings": [{"code": code, "message": text} for code, text in warnings.all_of(listing, people).items()],
    }


def quoted(quote: Quote, payment: ProlificPayment | None = None) -> dict[str, Any]:
    return {
        "summary": quote.summary,
        "amount": money.decimal(quote.amount),
        "confirm": money.decimal(quote.to_confirm),
        "currency": quote.listing.currency,
        "notes": quote.notes,
        "payment": payment.number if payment else None,
    }


def submission(person: roster.Person, bonuses: dict[int, int]) -> dict[str, Any]:
    row, annotator = person.submission, person.annotator
    no_run = "erased" if row.forgotten else None
    return {
        "annotator": person.name,
        "status": row.status,
        "run": (annotator.outcome or annotator.status) if annotator else no_run,
        "excluded": bool(annotator and annotator.excluded_at),
        "earned": person.earned,
        "due": person.is_due,
        "approving": row.status == ProlificSubmission.AWAITING_REVIEW and not person.awaits_review,
        "return_requested": row.return_requested,
        "bonus": money.decimal(bonuses.get(row.pk, 0)),
    }


def _payment(payment: ProlificPayment) -> dict[str, Any]:
    names = ("number", "kind", "state", "summary", "actor", "created_at")
    return {name: getattr(payment, name) for name in names} | {"amount": money.decimal(payment.amount)}

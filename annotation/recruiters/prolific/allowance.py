"""What the places of a study that sizes itself have cost, and what an owner has allowed. Amounts are in cents."""

from math import ceil
from typing import Any

from annotation.models import ProlificListing, ProlificPayment

# Prolific's academic fee, which stands in until a payment has shown the real one.
_USUAL_FEE = 1 / 3


def _purchases(study_id: int) -> list[dict[str, Any]]:
    """The evidence of each payment for places that went through or may have."""
    kinds = (ProlificPayment.Kind.PUBLISH, ProlificPayment.Kind.PLACES)
    payments = ProlificPayment.objects.filter(listing_id=study_id, kind__in=kinds)
    return list(payments.exclude(state=ProlificPayment.State.FAILED).values_list("evidence", flat=True))


def cost_of_place(study_id: int, reward: int) -> int:
    """Return what one place costs, with fees and tax: the most that one has cost so far."""
    known = [int(evidence["each"]) for evidence in _purchases(study_id) if "each" in evidence]
    return max(known) if known else ceil(round(reward * (1 + _USUAL_FEE), 6))


def committed(listing: ProlificListing) -> int:
    """Return what the study's places cost, with any that were added on Prolific itself."""
    return listing.places * cost_of_place(listing.pk, listing.reward)


def confirmed_budget(listing: ProlificListing) -> int:
    """Return the budget that an owner last confirmed, or 0."""
    return max((int(evidence.get("budget", 0)) for evidence in _purchases(listing.pk)), default=0)

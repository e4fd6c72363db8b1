"""Adds places on Prolific as a study that sizes itself grows, within the budget that an owner confirmed."""

from dataclasses import replace

from analysis.common.errors import InputError, Place, worded
from analysis.stats.schemas import Notice
from annotation.collection import stopping
from annotation.models import ProlificListing, Study
from annotation.recruiters.prolific import allowance, money, quotes, recruitment, roster


def add_places_if_due(listing: ProlificListing) -> None:
    """Buy the places that the study needs, or tell the owners what is in the way. Call it after a sync."""
    listing.study = Study.objects.get(pk=listing.pk)
    people = roster.people(listing)
    if listing.sync_error or not (needed := recruitment.places_to_grow(listing, people)):
        return
    try:
        if (hindrance := recruitment.hindrance_to_growth(listing, people)) is None:
            _buy(listing)
            return
    except InputError as error:
        hindrance = worded(error, Place.PAGE)
    stopping.warn_once(listing.study, Notice(code="places_not_added", message=recruitment.unadded(needed, hindrance)))


def _buy(listing: ProlificListing) -> None:
    # The quote reads Prolific again, so the limit is checked against that reading and its price.
    quote = replace(quotes.add_places(listing, None), budget=None)
    if hindrance := recruitment.hindrance_to_growth(listing, roster.people(listing)):
        raise InputError(hindrance)
    if allowance.committed(listing) + quote.amount > allowance.confirmed_budget(listing):
        raise InputError(recruitment.OVER_BUDGET)
    quotes.pay(quote, money.decimal(quote.amount), stopping.SIZING)

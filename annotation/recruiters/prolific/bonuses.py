"""Bonuses that Prolific shows and this database lacks: paid on its pages, or since a backup that was restored."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from annotation.models import ProlificBonus, ProlificListing, ProlificSubmission
from annotation.recruiters.prolific import listings

# Prolific shows bonuses only on the single submission, so each takes a request.
_READ_AT_ONCE = 8


def unrecorded(listing: ProlificListing, submissions: Sequence[ProlificSubmission]) -> Iterator[Counter[int]]:
    """For each submission in turn, how many such bonuses it has had of each amount in cents. Reads as it goes."""
    api, recorded = listings.linked_client(listing), defaultdict[int, Counter[int]](Counter)
    for pk, cents in ProlificBonus.objects.filter(payment__listing=listing).values_list("submission_id", "amount"):
        recorded[pk][cents] += 1
    with ThreadPoolExecutor(_READ_AT_ONCE) as pool:
        for start in range(0, len(submissions), _READ_AT_ONCE):
            rows = submissions[start : start + _READ_AT_ONCE]
            for row, remote in zip(rows, pool.map(api.submission, [row.remote_id for row in rows]), strict=True):
                yield Counter(map(round, remote.bonus_payments or [])) - recorded[row.pk]

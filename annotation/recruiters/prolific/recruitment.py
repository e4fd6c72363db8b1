"""Pauses, restarts and stops recruitment on Prolific. The study here is left as it is."""

from analysis.common.errors import InputError
from annotation.models import ProlificListing, Study
from annotation.recruiters.prolific import listings, log, sync

ACTIONS = {"pause": "paused recruitment", "start": "restarted recruitment", "stop": "stopped recruitment"}


def steer(listing: ProlificListing, action: str, actor: str) -> None:
    api = listings.linked_client(listing)
    if action == "start":
        sync.run(listing)
        listings.require_ready_for_people(listing)
    api.transition(listing.remote_id, action.upper())
    log.record(listing, actor, ACTIONS[action])
    sync.catch_up(listing)


def pause_if_stopped(listing: ProlificListing) -> None:
    """After a sync. If Prolific refuses or is away, the listing stays active, and the next poll tries again."""
    if listing.status != ProlificListing.ACTIVE or Study.objects.get(pk=listing.pk).status != Study.STOPPED:
        return
    try:
        steer(listing, "pause", "stopping rule")
    except InputError as error:
        ProlificListing.objects.filter(pk=listing.pk).update(sync_error=f"Recruitment could not be paused. {error}")

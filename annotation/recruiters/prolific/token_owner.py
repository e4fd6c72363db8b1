"""An API token spends the money of whoever stored it, so it stays only while they are an owner of the study."""

from collections.abc import Iterable

from django.contrib.auth.models import User

from annotation.models import Event, ProlificListing, Role, Study
from annotation.recruiters.prolific import log
from annotation.team import access

STORED, DROPPED = "stored the API token", "removed a former owner's API token"


def on_team_changed(studies: Iterable[Study], actor: str, **_: object) -> None:
    """Removes the tokens of former owners. One from the command line belongs to no account, and stays."""
    for listing in ProlificListing.objects.filter(study__in=studies).exclude(sealed_token=""):
        stored = _last_change(listing)
        user = User.objects.filter(username=stored.actor).first() if stored else None
        if user and not (user.is_active and access.role_of(user, listing.study) == Role.OWNER):
            ProlificListing.objects.filter(pk=listing.pk).update(sealed_token="", sync_error="")
            log.record(listing, actor, DROPPED, user.username)


def warning(listing: ProlificListing) -> str:
    """Empty unless the study still lacks a token because its last one was dropped."""
    change = _last_change(listing)
    if change is None or change.action != log.PREFIX + DROPPED:
        return ""
    return (
        f"The API token was removed, since {change.detail}, who stored it, is no longer an owner. "
        "Nothing is read from Prolific or paid from here until an owner stores one."
    )


def _last_change(listing: ProlificListing) -> Event | None:
    actions = [log.PREFIX + STORED, log.PREFIX + DROPPED]
    return Event.objects.filter(study_id=listing.pk, action__in=actions).order_by("pk").last()

"""The API token, and which study on Prolific is ours."""

import re
from collections.abc import Iterable

from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.views.decorators.debug import sensitive_variables

from analysis.common.errors import InputError, copy_remedy
from annotation.database import vault
from annotation.models import Event, ProlificListing, Role, Study
from annotation.recruiters.prolific import listings, sync
from annotation.recruiters.prolific.client import Client
from annotation.recruiters.prolific.recruiter import ID_CHARACTER, ID_LENGTH
from annotation.team import access


@sensitive_variables()
def store_token(listing: ProlificListing, token: str, actor: str) -> None:
    """Check the API token with Prolific, and store it encrypted."""
    token = token.strip()
    if not re.fullmatch("[!-~]{8,1000}", token):
        raise InputError("That is not an API token. Copy one from the API tokens page of your Prolific account.")
    api = Client(token)
    api.check_token()
    if listing.remote_id:
        # With another account's token, Prolific would deny every newcomer's submission.
        api.study(listing.remote_id)
    _store(listing, sealed_token=vault.seal(token), sync_due_at=None, sync_error="")
    listing.log(actor, STORED)


def remove_token(listing: ProlificListing, actor: str) -> None:
    _store(listing, sealed_token="", sealed_webhook_secret="", sync_error="")
    listing.log(actor, "removed the API token")


def link(listing: ProlificListing, remote_id: str, actor: str) -> None:
    """Use a study that was made on Prolific by hand. What was read of an earlier one is dropped."""
    listings.require_real(listing.study)
    remote_id = remote_id.strip()
    if not re.fullmatch(f"{ID_CHARACTER}{{1,{ID_LENGTH}}}", remote_id):
        raise InputError("That is not a Prolific study id. It is the 24 letters and digits in the study's address.")
    if listing.sealed_token:
        listings.client(listing).study(remote_id)
    try:
        with transaction.atomic():
            study = Study.objects.locked(listing.pk)
            current = listings.of(study)
            if current.remote_id == remote_id:
                return
            if has_begun(current):
                raise InputError(
                    f"The study '{study}' has begun under another Prolific study, where its people must be paid. "
                    "Work on a copy: ",
                    copy_remedy(study),
                )
            current.submissions.all().delete()
            blank = dict.fromkeys(("workspace", "currency", "status", "mismatch", "sealed_webhook_secret"), "")
            unknown = dict.fromkeys(("filters", "minutes", "median_minutes", "synced_at", "sync_due_at"))
            _store(listing, remote_id=remote_id, places=0, reward=0, **blank, **unknown)
            listing.log(actor, "linked a study")
    except IntegrityError:
        raise InputError("That Prolific study is linked to another study here. Give this one its own.") from None
    if listing.sealed_token:
        sync.catch_up(listing)


def has_begun(listing: ProlificListing) -> bool:
    """Whether anyone has entered or been paid under the linked study.

    Submissions alone do not count, since a study that was linked by mistake has its own.
    """
    rows = (listing.study.recruiter_ids, listing.submissions.filter(forgotten=True), listing.payments)
    return bool(listing.remote_id) and any(each.exists() for each in rows)


def _store(listing: ProlificListing, **fields: object) -> None:
    ProlificListing.objects.update_or_create(study_id=listing.pk, defaults=fields)
    listing.refresh_from_db()


STORED, DROPPED = "stored the API token", "removed a former owner's API token"


def on_team_changed(studies: Iterable[Study], actor: str, **_: object) -> None:
    """Removes the tokens of former owners, since a token spends the money of whoever stored it.

    One from the command line belongs to no account, and stays.
    """
    for listing in ProlificListing.objects.filter(study__in=studies).exclude(sealed_token=""):
        stored = _last_change(listing)
        user = User.objects.filter(username=stored.actor).first() if stored else None
        if user and not (user.is_active and access.role_of(user, listing.study) == Role.OWNER):
            ProlificListing.objects.filter(pk=listing.pk).update(sealed_token="", sync_error="")
            listing.log(actor, DROPPED, user.username)


def dropped_token_warning(listing: ProlificListing) -> str:
    """Return a warning if the study has no token because its owner left, and otherwise an empty text."""
    change = _last_change(listing)
    if change is None or change.action != ProlificListing.LOG_PREFIX + DROPPED:
        return ""
    return (
        f"The API token was removed, since {change.detail}, who stored it, is no longer an owner. "
        "Nothing is read from Prolific or paid from here until an owner stores one."
    )


def _last_change(listing: ProlificListing) -> Event | None:
    actions = [ProlificListing.LOG_PREFIX + STORED, ProlificListing.LOG_PREFIX + DROPPED]
    return Event.objects.filter(study_id=listing.pk, action__in=actions).order_by("pk").last()

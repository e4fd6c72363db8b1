"""Whether a newcomer really comes from Prolific.

Unless the study demands the signed token, an outage lets people in: their clock is running, and one who turns out to
have no submission cannot be paid and is pointed out after the next sync.
"""

import time
from enum import Enum, auto
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.cache import cache

from annotation.collection.recruiters import Entry, NotNowError, WrongLinkError
from annotation.database import vault
from annotation.models import ProlificListing, ProlificSubmission
from annotation.recruiters.prolific import replies
from annotation.recruiters.prolific.client import Client
from annotation.recruiters.prolific.transport import ProlificError

# After one failure, the crowd behind does not queue for the same time-out.
_REST_SECONDS = 30
_OVER = (ProlificSubmission.RETURNED, ProlificSubmission.REJECTED, ProlificSubmission.TIMED_OUT)
_ISSUER = "https://www.prolific.com"
_CLOCK_SLACK_SECONDS = 60
_KEYS_FRESH_SECONDS = 3600
_KEYS_KEPT_SECONDS = 24 * 3600
# So that made-up key ids cannot make us call Prolific on every request.
_BETWEEN_FETCHES_SECONDS = 10


class Verdict(Enum):
    GENUINE = auto()
    FALSE = auto()
    EXPIRED = auto()
    NO_KEY = auto()


def is_our_study(listing: ProlificListing, remote_id: str, session: str) -> bool:
    """Whether a link's study id is ours. Prolific splits some studies into parts, each with an id of its own."""
    if remote_id == listing.remote_id:
        return True
    found = _ask(listing, session)
    return found is not None and found.study_id == remote_id and found.parent_study_id == listing.remote_id


def verify(
    listing: ProlificListing, entry: Entry, parameters: dict[str, str], token: str, *, token_required: bool
) -> None:
    """Check a newcomer by the link's signed token, or else by asking Prolific. Raises WrongLinkError or NotNowError."""
    others = listing.study.recruiter_ids.filter(session=entry.session).exclude(value=entry.participant)
    if others.exists() or (token_required and not token):
        raise WrongLinkError
    verdict = _check_signature(token, parameters) if token else None
    if verdict is Verdict.FALSE:
        raise WrongLinkError
    if verdict is Verdict.GENUINE or _confirmed(listing, entry) or not token_required:
        return
    raise NotNowError if verdict is Verdict.NO_KEY else WrongLinkError


def _confirmed(listing: ProlificListing, entry: Entry) -> bool:
    """Whether Prolific confirms the newcomer. False if it cannot be asked, and WrongLinkError if it says no."""
    if (submission := _ask(listing, entry.session)) is None:
        return False
    ours = listing.remote_id in (submission.study_id, submission.parent_study_id)
    if not ours or submission.participant != entry.participant or submission.status in _OVER:
        raise WrongLinkError
    return True


def _ask(listing: ProlificListing, session: str) -> replies.Submission | None:
    """Fetch a submission. None if Prolific cannot be asked, and WrongLinkError if it knows no such submission."""
    resting = f"prolific-resting-{listing.pk}"
    if cache.get(resting) or not (token := vault.unseal(listing.sealed_token)):
        return None
    try:
        return Client(token, hurried=True).submission(session)
    except ProlificError as error:
        if error.status in (400, 404):
            raise WrongLinkError from None
        cache.set(resting, True, _REST_SECONDS)
        return None


def _check_signature(token: str, parameters: dict[str, str]) -> Verdict:
    """Say whether the token, which some workspaces add to the link, is Prolific's and vouches for its `parameters`."""
    import jwt

    try:
        key = _key(str(jwt.get_unverified_header(token).get("kid")))
        if key is None:
            return Verdict.NO_KEY
        claims = jwt.decode(
            token,
            jwt.PyJWK(key, "RS256"),
            algorithms=["RS256"],
            issuer=_ISSUER,
            subject=parameters["SESSION_ID"],
            leeway=_CLOCK_SLACK_SECONDS,
            # The audience is the whole link, of which Prolific asks that the domain be checked.
            # A time of issue that lies ahead shows only that our clock is slow.
            options={"require": ["exp", "sub", "aud"], "verify_aud": False, "verify_iat": False},
        )
        ours = not settings.CASEBENCH_URL or _host(str(claims["aud"])) == _host(settings.CASEBENCH_URL)
    except jwt.ExpiredSignatureError:
        return Verdict.EXPIRED
    except (jwt.PyJWTError, ValueError):
        return Verdict.FALSE
    vouched = claims.get("prolific")
    matches = isinstance(vouched, dict) and all(vouched.get(name) == value for name, value in parameters.items())
    return Verdict.GENUINE if ours and matches else Verdict.FALSE


def _host(url: str) -> str | None:
    return urlsplit(url).hostname


def _key(key_id: str) -> dict[str, Any] | None:
    keys: dict[str, dict[str, Any]]
    fetched_at, keys = cache.get("prolific-keys", (0, {}))
    wanted = key_id not in keys or time.time() - fetched_at > _KEYS_FRESH_SECONDS
    if wanted and not cache.get("prolific-keys-tried"):
        try:
            keys = {str(key.get("kid")): key for key in Client(hurried=True).entry_keys()}
        except ProlificError:
            pass
        else:
            cache.set("prolific-keys", (time.time(), keys), _KEYS_KEPT_SECONDS)
        # Only now, so that those who arrive during the first fetch are not turned away for want of a key.
        cache.set("prolific-keys-tried", True, _BETWEEN_FETCHES_SECONDS)
    return keys.get(key_id)

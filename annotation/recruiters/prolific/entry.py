"""Whether a newcomer really comes from Prolific.

Unless the study demands the signed token, an outage lets people in: their clock is running, and one who turns out to
have no submission cannot be paid and is pointed out after the next sync.
"""

from django.core.cache import cache

from annotation.collection.recruiters import Entry, NotNowError, WrongLinkError
from annotation.database import vault
from annotation.models import ProlificListing, ProlificSubmission
from annotation.recruiters.prolific import replies, signed_entry
from annotation.recruiters.prolific.client import Client
from annotation.recruiters.prolific.signed_entry import Verdict
from annotation.recruiters.prolific.transport import ProlificError

# After one failure, the crowd behind does not queue for the same time-out.
_REST_SECONDS = 30
_OVER = (ProlificSubmission.RETURNED, ProlificSubmission.REJECTED, ProlificSubmission.TIMED_OUT)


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
    verdict = signed_entry.check(token, parameters) if token else None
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

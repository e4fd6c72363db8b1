"""Asking for a return, and rejecting where Prolific's rules allow it."""

from analysis.common import limits
from analysis.common.errors import InputError
from annotation.collection import rules
from annotation.models import Exercise, ProlificListing
from annotation.recruiters.prolific import listings, roster, sync
from annotation.recruiters.prolific.transport import RefusedError
from annotation.specification.procedure import Outcome

GROUNDS = {"attention": "FAILED_CHECK", "low-effort": "LOW_EFFORT", "no-data": "NO_DATA"}
SHORTEST_REJECTION = 100
_BLAMELESS: dict[str, str] = {
    Outcome.SCREENED_OUT: "did not pass the tutorial, which is never a ground for rejection. Request a return",
    Outcome.DECLINED: "declined consent, which is never a ground for rejection. Request a return",
    Outcome.STOPPED: "chose to stop, which is never a ground for rejection. Request a return",
    Outcome.NO_PLACE: "found the study full, and is owed the reward. Approve the submission",
}


def request_return(listing: ProlificListing, name: str, reason: str, actor: str) -> None:
    reason = _checked(reason, 1)
    person = _fresh(listing, name)
    if not person.awaits_review and person.submission.status != "ACTIVE":
        raise InputError(f"The submission of {name} is neither active nor awaiting review, so it cannot be returned.")
    if person.earned and _has_no_record(person):
        raise InputError(f"{name} finished, and keeps the reward although their record is erased. Approve it.")
    row = listing.submissions.filter(pk=person.submission.pk)
    # First, since each call sends the participant a message. The next sync corrects it if the call is lost.
    if not row.filter(return_requested=False).update(return_requested=True):
        raise InputError(f"{name} has been asked to return the submission already.")
    try:
        listings.client(listing).request_return(person.submission.remote_id, reason)
    except RefusedError:
        row.update(return_requested=False)
        raise
    listing.log(actor, "requested a return", annotator=person.annotator)


def reject(listing: ProlificListing, name: str, ground: str, reason: str, actor: str) -> None:
    if ground not in GROUNDS:
        raise InputError(f"Choose the ground for the rejection: {', '.join(GROUNDS)}.")
    reason = _checked(reason, SHORTEST_REJECTION)
    person = _fresh(listing, name)
    if not person.awaits_review:
        raise InputError(f"The submission of {name} is not awaiting review, so it cannot be rejected.")
    if objection := _objection(listing, person, ground):
        raise InputError(f"{name} {objection}.")
    listings.client(listing).reject(person.submission.remote_id, GROUNDS[ground], reason)
    listing.log(actor, "rejected a submission", ground, person.annotator)
    sync.catch_up(listing)


def _objection(listing: ProlificListing, person: roster.Person, ground: str) -> str:
    """Return why Prolific's rules do not allow this rejection, or an empty text if they do."""
    annotator, submission = person.annotator, person.submission
    if _has_no_record(person):
        remedy = "Approve the submission" if person.earned else "Approve, or request a return"
        return f"has had their record erased, so nothing could support a rejection. {remedy}"
    if blameless := _BLAMELESS.get(annotator.outcome if annotator else submission.entered):
        return blameless
    answered = annotator is not None and annotator.judgments.exists()
    if ground == "no-data":
        return "did give answers, so 'no-data' does not apply" if answered else ""
    if annotator is None or not answered:
        return f"gave no answers, so '{ground}' does not apply. Request a return"
    if ground == "attention":
        failed = rules.score(annotator, Exercise.Kind.ATTENTION).wrong
        needed = 1 if listing.minutes and listing.minutes < 5 else 2
        if failed < needed:
            return f"failed {failed} of the attention checks, and Prolific requires {needed}. Gold tasks do not count"
    return ""


def _has_no_record(person: roster.Person) -> bool:
    return person.submission.forgotten or bool(person.annotator and person.annotator.has_withdrawn)


def _fresh(listing: ProlificListing, name: str) -> roster.Person:
    sync.run(listing)
    return roster.named(listing, [name])[0]


def _checked(reason: str, shortest: int) -> str:
    if not shortest <= len(reason := reason.strip()) <= limits.COMMENT_CHARACTERS:
        raise InputError(
            f"The reason has {len(reason)} characters. The participant reads it, and it needs "
            f"{shortest} to {limits.COMMENT_CHARACTERS:,}."
        )
    return reason

"""Reads the study and all its submissions from Prolific, and acts on what changed."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC
from statistics import median
from urllib.parse import parse_qs

from django.conf import settings
from django.db import transaction
from django.db.models import Value
from django.db.models.functions import Replace
from django.utils import timezone

from analysis.common.errors import InputError, Place, worded
from annotation.collection import decisions
from annotation.collection.exclusions import By
from annotation.models import ProlificListing, ProlificSubmission, Study
from annotation.recruiters.prolific import codes, ledger, listings, replies, roster
from annotation.recruiters.prolific.recruiter import PARAMETERS
from annotation.specification.procedure import Outcome

# Work that is not paid for is not used.
_EXCLUDING = {ProlificSubmission.RETURNED: "Returned on Prolific", ProlificSubmission.REJECTED: "Rejected on Prolific"}
_FOLLOWED = ("status", "entered", "submitted_on", "return_requested", "exclusion_due")


def run(listing: ProlificListing) -> replies.Study:
    """Read and store everything or nothing, refresh `listing`, and return the study as Prolific has it."""
    began = timezone.now()
    try:
        api = listings.linked_client(listing)
        remote = api.study(listing.remote_id)
        submissions = api.submissions(listing.remote_id)
        workspace = listing.workspace or (api.workspace_of(remote.project) if remote.project else "")
        currency = listing.currency or (api.currency_of(workspace) if workspace else "")
    except InputError as error:
        if listing.sealed_token and listing.remote_id:
            ProlificListing.objects.filter(pk=listing.pk).update(sync_error=worded(error, Place.PAGE))
        raise
    with transaction.atomic():
        study = Study.objects.locked(listing.pk)
        # A reading that began before the stored one would put old news over new.
        newest = ProlificListing.objects.filter(pk=listing.pk, remote_id=remote.id).exclude(synced_at__gt=began)
        stored = newest.update(
            synced_at=began,
            sync_error="",
            workspace=workspace,
            currency=currency,
            status=remote.status,
            places=round(remote.total_available_places or 0),
            reward=round(remote.reward or 0),
            minutes=remote.estimated_completion_time,
            median_minutes=_median_minutes(study, submissions),
            mismatch=_mismatch(listing, remote),
        )
        listing.refresh_from_db()
        if stored:
            _store(listing, submissions)
            _exclude(study, listing)
            _lift_overturned(study, listing)
            ledger.close_those_seen(listing)
    return remote


def catch_up(listing: ProlificListing) -> None:
    """Sync, and ignore a failure. This follows an action that succeeded, which must not look as if it had failed."""
    with suppress(InputError):
        run(listing)
    listing.refresh_from_db()


def _store(listing: ProlificListing, submissions: Sequence[replies.Submission]) -> None:
    outcomes = codes.outcomes(listing.study)
    known = {row.remote_id: row for row in listing.submissions.all()}
    changed = []
    for remote in submissions:
        row = known.get(remote.id) or ProlificSubmission(listing=listing, remote_id=remote.id)
        before = [getattr(row, name) for name in _FOLLOWED]
        if (status := remote.status or "UNKNOWN") != row.status:
            row.status, row.exclusion_due = status, status in _EXCLUDING
        row.entered = outcomes.get((remote.code or "").strip(), "")
        if status != ProlificSubmission.AWAITING_REVIEW:
            row.submitted_on = None
        elif submitted := remote.completed_at or remote.started_at:
            row.submitted_on = submitted.astimezone(UTC).date()
        row.return_requested = bool(remote.return_requested)
        if before != [getattr(row, name) for name in _FOLLOWED]:
            changed.append(row)
    ProlificSubmission.objects.bulk_update([row for row in changed if row.pk], _FOLLOWED, batch_size=200)
    ProlificSubmission.objects.bulk_create([row for row in changed if not row.pk], batch_size=200)


def _exclude(study: Study, listing: ProlificListing) -> None:
    """Exclude the annotators whose submissions were returned or rejected.

    Someone who returns during the tutorial and carries on is excluded by a later sync, once they are admitted.
    """
    due = list(listing.submissions.filter(exclusion_due=True))
    annotators = roster.annotators_by_session(study.pk) if due else {}
    for status, reason in _EXCLUDING.items():
        pairs = [
            (row, annotator)
            for row in due
            if (annotator := annotators.get(row.remote_id))
            if row.status == status and annotator.admitted
        ]
        # A researcher's own reason is kept.
        if names := [annotator.pseudonym for _, annotator in pairs if annotator.excluded_by != By.RESEARCHER]:
            decisions.exclude(study, names, reason, "Prolific", by=By.RECRUITER)
        listing.submissions.filter(pk__in=[row.pk for row, _ in pairs]).update(exclusion_due=False)


def _lift_overturned(study: Study, listing: ProlificListing) -> None:
    """Restore those whose rejection or return Prolific has undone. A rule's or a researcher's exclusion stays."""
    undone = listing.submissions.exclude(status__in=(*_EXCLUDING, "", "UNKNOWN")).values("remote_id")
    people = study.annotators.filter(recruiter_id__session__in=undone)
    if names := list(people.filter(excluded_by=By.RECRUITER).values_list("pseudonym", flat=True)):
        # This applies the rules again.
        decisions.restore(study, names, "Prolific")
    for reason in _EXCLUDING.values():
        stale = people.filter(excluded_by=By.RESEARCHER, exclusion_reason__contains=f"{reason}; ")
        stale.update(exclusion_reason=Replace("exclusion_reason", Value(f"{reason}; ")))


def _median_minutes(study: Study, submissions: Sequence[replies.Submission]) -> float | None:
    minutes = [
        (each.completed_at.timestamp() - each.started_at.timestamp()) / 60
        for each in submissions
        if each.completed_at and each.started_at and each.code == study.code_for(Outcome.COMPLETED)
    ]
    return median(minutes) if minutes else None


def _mismatch(listing: ProlificListing, remote: replies.Study) -> str:
    """Return why the study on Prolific would not work with the one here, or an empty text."""
    address, _, query = (remote.external_study_url or "").partition("?")
    given = parse_qs(query)
    here = address.rstrip("/") == (settings.CASEBENCH_URL + listing.study.join_path).rstrip("/")
    if settings.CASEBENCH_URL and not (here and all(given.get(name) == [f"{{{{%{name}%}}}}"] for name in PARAMETERS)):
        return f"The study on Prolific does not lead here. Its link must be {listings.study_url(listing)}"
    if fault := codes.fault(listing.study, remote.completion_codes or []):
        return fault
    if listings.terms(listing).signed_entry and not remote.is_external_study_url_secure:
        return "The study demands a signed link, and Prolific will not sign it. Turn on its secure external URL."
    return ""

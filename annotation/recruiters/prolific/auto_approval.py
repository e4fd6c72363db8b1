"""Prolific approves and pays, by itself, any submission that is left awaiting review."""

from dataclasses import dataclass
from datetime import date, timedelta

from django.utils import timezone

from analysis.common.vocabulary import counted
from annotation.models import ProlificListing, ProlificSubmission
from annotation.recruiters.prolific.roster import APPROVAL_LOST_AFTER
from annotation.specification.procedure import PAID_IN_FULL

# Prolific's help centre: on the 21st day, just after midnight GMT.
APPROVES_AFTER = timedelta(days=21)
NOTICE = timedelta(days=7)


@dataclass(frozen=True)
class Deadline:
    day: date  # for the submission that has waited longest
    people: int
    message: str


def approaching(listing: ProlificListing) -> Deadline | None:
    """Return the deadline of the oldest waiting submission, or None while that is more than a week away."""
    now = timezone.now()
    is_read = bool(listing.sealed_token and listing.synced_at and not listing.sync_error)
    waiting = listing.submissions.filter(status=ProlificSubmission.AWAITING_REVIEW).exclude(submitted_on=None)
    waiting = waiting.exclude(approval__created_at__gt=now - APPROVAL_LOST_AFTER)
    days = [day for day in waiting.values_list("submitted_on", flat=True) if day]
    if not is_read:
        # Our own record must do for the runs that Prolific has told us nothing of, and old news runs out.
        known = listing.submissions.exclude(status__in=("", "RESERVED", "ACTIVE")).values("remote_id")
        runs = listing.study.annotators.filter(simulated=False, outcome__in=PAID_IN_FULL)
        ends = runs.filter(recruiter_id__isnull=False).exclude(recruiter_id__session__in=known)
        days += [end.date() for end in ends.values_list("ended_at", flat=True) if end]
        days = [day for day in days if day + APPROVES_AFTER > now.date()]
    if not days or min(days) + APPROVES_AFTER - NOTICE > now.date():
        return None
    due = min(days) + APPROVES_AFTER
    lead = "Awaiting review" if is_read else "Unless you have reviewed them there"
    message = (
        f"Prolific approves and pays a submission by itself after {APPROVES_AFTER.days} days. The oldest is due at the "
        f"start of {due.day} {due:%B %Y} (UTC). {lead}: {counted(len(days), 'submission')}. Review them before then."
    )
    return Deadline(due, len(days), message)

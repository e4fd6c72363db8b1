"""What must be finished before a study is archived or deleted: people's work, their pay, and recruitment."""

from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from analysis.common.errors import ByPlace, Message
from analysis.common.vocabulary import counted
from annotation.collection import pay, steps
from annotation.models import Annotator, ProlificListing, ProlificPayment, Study
from annotation.models.people import IS_HELD_UP
from annotation.recruiters.prolific import roster, sync

# In these, Prolific sends nobody and cannot be told to start again with one click.
_NOT_LIVE = (ProlificListing.DRAFT, ProlificListing.COMPLETED, "AWAITING REVIEW")


def of(study: Study) -> list[Message]:
    """Return a sentence for each, with its remedy. Simulated annotators count for nothing."""
    found: list[Message] = []
    if working := _at_work(study):
        found.append(
            f"'{study}' has {counted(working, 'person', 'people')} at work. Close it, and wait until they have "
            f"finished, or have been away for {study.lease_minutes:g} minutes."
        )
    if unpaid := len(pay.unpaid(study)):
        remedy = ByPlace(
            command=f"Write the payment file first: casebench study payments {study} FILE",
            page="Download the payment file first, on the Annotators tab.",
        )
        found.append((f"Pay is due to {counted(unpaid, 'person', 'people')} in '{study}'. ", remedy))
    if listing := _listing(study):
        found += _on_prolific(study, listing)
    return found


def catch_up(study: Study) -> None:
    """Do now what the worker would soon, so that `of` goes by the present. It may ask Prolific, so hold no lock."""
    steps.end_held_up_runs(study)
    if (listing := _listing(study)) and listing.sealed_token:
        sync.catch_up(listing)


def _at_work(study: Study) -> int:
    now = timezone.now()
    # Before their first task and after their last, people hold no lease.
    lately = now - timedelta(minutes=study.lease_minutes)
    is_active = Q(lease_until__gt=now) | Q(started_at__gt=lately) | Q(finished_at__gt=lately)
    people = study.annotators.filter(is_active | IS_HELD_UP, simulated=False, started_at__isnull=False, erased_at=None)
    return people.exclude(stage=Annotator.Stage.ENDED).count()


def _listing(study: Study) -> ProlificListing | None:
    return ProlificListing.objects.filter(study=study).exclude(remote_id="").first()


def _on_prolific(study: Study, listing: ProlificListing) -> list[str]:
    if not listing.sealed_token:
        unseen = f"'{study}' may be live on Prolific, which cannot be asked without a token."
        is_over = study.state in (Study.State.DRAFT, Study.State.CLOSED)
        return [] if is_over else [f"{unseen} Stop it there, and close it here."]
    found = []
    if listing.status not in _NOT_LIVE:
        found.append(f"'{study}' is live on Prolific. Stop its recruitment first.")
    if waiting := sum(person.awaits_review for person in roster.people(listing)):
        found.append(f"'{study}' has {counted(waiting, 'submission')} awaiting review on Prolific. Review them first.")
    if listing.payments.filter(state=ProlificPayment.State.PENDING).exists():
        found.append(f"A payment of '{study}' may have gone through on Prolific. Settle it first.")
    return found

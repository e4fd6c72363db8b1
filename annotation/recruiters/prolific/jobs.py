"""Periodic work: asks Prolific how each study stands. Safe to run twice."""

from datetime import timedelta

from celery import shared_task
from django.db.models import F, Q
from django.utils import timezone

from annotation.models import ProlificDelivery, ProlificListing
from annotation.recruiters.prolific import growth, recruitment, sync

_WHILE_RECRUITING = timedelta(minutes=1)
_OTHERWISE = timedelta(minutes=15)
# A claim this old belongs to a worker that died.
_ABANDONED_AFTER = timedelta(minutes=10)
# Prolific stops repeating an event well before this.
_DELIVERIES_KEPT = timedelta(days=7)


@shared_task
def poll_prolific() -> None:
    """One study at a time in the whole installation, so that a slow Prolific ties up one worker at most."""
    now = timezone.now()
    if ProlificListing.objects.filter(sync_claimed_at__gt=now - _ABANDONED_AFTER).exists():
        return
    connected = ProlificListing.objects.exclude(sealed_token="").exclude(remote_id="")
    due = connected.filter(Q(sync_due_at=None) | Q(sync_due_at__lte=now))
    listing = due.order_by(F("sync_due_at").asc(nulls_first=True)).first()
    if listing is None:
        return
    quiet = listing.status in (ProlificListing.DRAFT, ProlificListing.COMPLETED)
    next_at = now + (_OTHERWISE if quiet else _WHILE_RECRUITING)
    # The next time is set before reading, so that an event which comes meanwhile can bring it forward.
    if not due.filter(pk=listing.pk).update(sync_claimed_at=now, sync_due_at=next_at):
        return
    try:
        sync.catch_up(listing)
        recruitment.pause_if_stopped(listing)
        growth.add_places_if_due(listing)
    finally:
        ProlificListing.objects.filter(pk=listing.pk, sync_claimed_at=now).update(sync_claimed_at=None)
    ProlificDelivery.objects.filter(created_at__lt=now - _DELIVERIES_KEPT).delete()

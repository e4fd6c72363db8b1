"""Prolific's events. An event only brings the next sync forward, so its order and its content cannot mislead."""

import base64
import hashlib
import hmac
import json
from collections.abc import Mapping

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import transaction
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from annotation.database import vault
from annotation.models import ProlificDelivery, ProlificListing, ProlificSubmission, RecruiterId
from annotation.recruiters.prolific import listings, sync

_EVENTS = ("submission.status.change", "study.status.change")


def subscribe(listing: ProlificListing, actor: str) -> None:
    """Have Prolific announce changes. Safe to repeat: the workspace's studies share the subscriptions."""
    api = listings.linked_client(listing)
    listings.require_public_address()
    sync.run(listing)
    workspace, url = listing.workspace, settings.CASEBENCH_URL + reverse("prolific:webhook")
    # A workspace has one secret, and a new one would break whatever else the lab has subscribed.
    secret = next(iter(api.webhook_secrets(workspace)), "") or api.replace_webhook_secret(workspace)
    for unconfirmed in api.subscriptions(workspace, enabled=False):
        if unconfirmed.target_url == url:
            api.unsubscribe(unconfirmed.id)
    present = {each.event_type for each in api.subscriptions(workspace, enabled=True) if each.target_url == url}
    for event_type in _EVENTS:
        if event_type not in present:
            api.subscribe(workspace, event_type, url)
    listing.sealed_webhook_secret = vault.seal(secret)
    listing.save(update_fields=["sealed_webhook_secret"])
    listing.log(actor, "turned on the webhook")


def receive(body: bytes, headers: Mapping[str, str]) -> bool:
    """Bring forward the sync of the studies that an event concerns. Return False if its signature is not good."""
    signed = headers.get("X-Prolific-Request-Timestamp", "").encode() + body
    signature = headers.get("X-Prolific-Request-Signature", "").encode()
    secrets = ProlificListing.objects.exclude(sealed_webhook_secret="").values_list("pk", "sealed_webhook_secret")
    signers = [pk for pk, sealed in secrets if _is_signed(vault.unseal(sealed), signed, signature)]
    if not signers:
        return False
    digest = hashlib.sha256(headers.get("X-Event-ID", "").encode() or signed).hexdigest()
    resource = _resource(body)
    concerned = (
        Q(remote_id=resource)
        | Q(pk__in=ProlificSubmission.objects.filter(listing__in=signers, remote_id=resource).values("listing_id"))
        | Q(pk__in=RecruiterId.objects.filter(study__in=signers, session=resource).values("study_id"))
    )
    with transaction.atomic():
        if ProlificDelivery.objects.get_or_create(digest=digest)[1]:
            now = timezone.now()
            waiting = ProlificListing.objects.filter(pk__in=signers, sync_due_at__gt=now)
            # One that is failing keeps its pause. An event that names nothing could concern any study.
            waiting.filter(concerned if resource else Q(), sync_error="").update(sync_due_at=now)
    return True


def _is_signed(secret: str, signed: bytes, signature: bytes) -> bool:
    expected = base64.b64encode(hmac.digest(secret.encode(), signed, "sha256"))
    return bool(secret) and hmac.compare_digest(expected, signature)


def _resource(body: bytes) -> str:
    try:
        resource = json.loads(body)["resource_id"]
    except (ValueError, LookupError, TypeError):
        return ""
    return resource if isinstance(resource, str) and resource.isalnum() else ""


@login_not_required
@csrf_exempt
@require_POST
def delivery(request: HttpRequest) -> HttpResponse:
    """Where Prolific posts its events."""
    return HttpResponse(status=204 if receive(request.body, request.headers) else 403)

"""The API for a study's draft on Prolific. Nothing here spends money."""

from typing import Any

from rest_framework import serializers
from rest_framework.request import Request

from analysis.common.errors import InputError
from analysis.common.vocabulary import listing as listed
from annotation.models import Study
from annotation.recruiters.prolific import drafts, listings, overview
from annotation.team import access
from annotation.web import api_support
from annotation.web.api_routes import Api, Document
from annotation.web.responses import site_address


class ProlificDraftSerializer(serializers.Serializer[Any]):
    reward = serializers.CharField(required=False, help_text="In pounds or dollars, such as 2.50.")
    minutes = serializers.IntegerField(required=False)
    places = serializers.IntegerField(required=False, min_value=1, max_value=drafts.MOST_PLACES)
    countries = serializers.ListField(child=serializers.CharField(), required=False)
    languages = serializers.ListField(child=serializers.CharField(), required=False)
    min_approval_rate = serializers.IntegerField(required=False, allow_null=True)
    filters = serializers.JSONField(required=False, help_text="As in a study file. An empty value removes a filter.")


api = Api("prolific")
_draft = api.route("studies/<slug:slug>/prolific/", "prolific", access.for_owners)
urlpatterns = api.urlpatterns


@_draft.get("prolific_status", gives=dict)
def status(request: Request, study: Study) -> Document:
    """For owners. The JSON of `casebench prolific status`."""
    return overview.status(listings.of(study), site_address(request))


@_draft.post("prolific_draft", takes=ProlificDraftSerializer, gives=dict)
def save_draft(request: Request, study: Study) -> Document:
    """For owners. Create the draft on Prolific, or change it."""
    listing, known = listings.of(study), ProlificDraftSerializer().fields
    if unknown := [name for name in api_support.body(request) if name not in known]:
        raise InputError(f"A draft has no setting {listed(unknown)}. Use: {', '.join(known)}.")
    changes = api_support.read(ProlificDraftSerializer, request.data)
    total = changes.pop("places", None)
    drafts.save(listing, changes, total, request.user.get_username())
    return overview.status(listing, site_address(request))

"""The API for a study's draft on Prolific. Nothing here spends money."""

from typing import Any

from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.common.errors import InputError
from analysis.common.vocabulary import listing as listed
from annotation.models import Role, Study
from annotation.recruiters.prolific import drafts, listings, overview
from annotation.team import access
from annotation.web import api_support
from annotation.web.responses import site_address


class ProlificDraftSerializer(serializers.Serializer[Any]):
    reward = serializers.CharField(required=False, help_text="In pounds or dollars, such as 2.50.")
    minutes = serializers.IntegerField(required=False)
    places = serializers.IntegerField(required=False, min_value=1, max_value=drafts.MOST_PLACES)
    countries = serializers.ListField(child=serializers.CharField(), required=False)
    languages = serializers.ListField(child=serializers.CharField(), required=False)
    min_approval_rate = serializers.IntegerField(required=False, allow_null=True)
    filters = serializers.JSONField(required=False, help_text="As in a study file. An empty value removes a filter.")


@access.needs(read=Role.OWNER, write=Role.OWNER)
@extend_schema(methods=["GET"], operation_id="prolific_status", tags=["prolific"], responses=OpenApiTypes.OBJECT)
@extend_schema(
    methods=["POST"],
    operation_id="prolific_draft",
    tags=["prolific"],
    request=ProlificDraftSerializer,
    responses=OpenApiTypes.OBJECT,
)
@api_view(["GET", "POST"])
def draft(request: Request, slug: str) -> Response:
    """For owners. The JSON of `casebench prolific status`. POST first creates or changes the draft."""
    listing = listings.of(get_object_or_404(Study, slug=slug))
    if request.method == "POST":
        known = ProlificDraftSerializer().fields
        if unknown := [name for name in api_support.body(request) if name not in known]:
            raise InputError(f"A draft has no setting {listed(unknown)}. Use: {', '.join(known)}.")
        changes = api_support.read(ProlificDraftSerializer, request.data)
        total = changes.pop("places", None)
        drafts.save(listing, changes, total, request.user.get_username())
    return Response(overview.status(listing, site_address(request)))


urlpatterns = [path("studies/<slug:slug>/prolific/", draft, name="prolific")]

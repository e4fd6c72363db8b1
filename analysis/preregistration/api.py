"""A study's preregistration through the API."""

from typing import Any

from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.common import limits
from analysis.common.vocabulary import listing
from analysis.preregistration import registrations, registries
from analysis.preregistration.views import send_file
from annotation.models import Role, Study
from annotation.team import access, blinding
from annotation.web import api_support
from annotation.web.api_support import binary, of_a_file

_TAGS = ["preregistration"]


class RegistrationSerializer(serializers.Serializer[Any]):
    slug = serializers.CharField()
    sha256 = serializers.CharField(allow_null=True, help_text="Of preregistration.json. Null until it is frozen.")
    frozen_at = serializers.CharField(allow_null=True)
    replaces = serializers.ListField(child=serializers.CharField(), help_text="The hashes of earlier versions.")
    changed_since = serializers.ListField(child=serializers.CharField(), help_text="Keeps a draft from opening.")
    problem = serializers.CharField(allow_null=True, help_text="Why a draft cannot be frozen.")
    blind = serializers.BooleanField(help_text="Whether results are hidden now.")


class UnblindingSerializer(serializers.Serializer[Any]):
    reason = serializers.CharField(max_length=limits.COMMENT_CHARACTERS, help_text="Quoted in every report.")


@extend_schema(methods=["GET"], operation_id="preregistration_status", tags=_TAGS, responses=RegistrationSerializer)
@extend_schema(
    methods=["POST"], operation_id="preregistration_freeze", tags=_TAGS, request=None, responses=RegistrationSerializer
)
@api_view(["GET", "POST"])
def registration(request: Request, slug: str) -> Response:
    """POST freezes a draft's preregistration, or a new version of it if the draft has changed."""
    study = get_object_or_404(Study, slug=slug)
    if request.method == "POST":
        registrations.freeze(study, request.user.get_username())
    return Response(registrations.status(study))


@access.needs(write=Role.OWNER)
@extend_schema(
    operation_id="preregistration_unblind", tags=_TAGS, request=UnblindingSerializer, responses=RegistrationSerializer
)
@api_view(["POST"])
def unblind(request: Request, slug: str) -> Response:
    """For owners. It cannot be undone, and every report lists it as a deviation."""
    study, given = get_object_or_404(Study, slug=slug), api_support.read(UnblindingSerializer, request.data)
    blinding.lift(study, given["reason"], request.user.get_username())
    return Response(registrations.status(study))


@extend_schema(operation_id="preregistration_file", tags=_TAGS, responses=binary("json", "md", "html"))
@of_a_file
@api_view(["GET"])
def file(request: Request, slug: str, name: str) -> HttpResponseBase:
    """One of preregistration.json, osf.md, osf.html, aspredicted.md and aspredicted.html."""
    if name not in registries.FILES:
        raise NotFound(f"There is no such file. Use one of: {listing(registries.FILES)}.")
    return send_file(request, get_object_or_404(Study, slug=slug), name)


urlpatterns = [
    path("studies/<slug:slug>/preregistration/", registration, name="preregistration"),
    path("studies/<slug:slug>/preregistration/unblind/", unblind, name="preregistration_unblind"),
    path("studies/<slug:slug>/preregistration/files/<str:name>", file, name="preregistration_file"),
]

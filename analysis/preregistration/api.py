"""A study's preregistration through the API."""

from typing import Any

from django.http import HttpResponseBase
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.request import Request

from analysis.common import limits
from analysis.common.vocabulary import listing
from analysis.preregistration import registrations, registries
from analysis.preregistration.views import send_file
from annotation.models import Role, Study
from annotation.team import access, blinding
from annotation.web.api_routes import Api, Document, Given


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


api = Api("preregistration")
_AT = "studies/<slug:slug>/preregistration/"
_registration = api.route(_AT, "preregistration")
_unblind = api.route(f"{_AT}unblind/", "preregistration_unblind", access.needs(write=Role.OWNER))
_file = api.route(f"{_AT}files/<str:name>", "preregistration_file")
urlpatterns = api.urlpatterns


@_registration.get("preregistration_status", gives=RegistrationSerializer)
def status(request: Request, study: Study) -> Document:
    """Whether it is frozen, and what has changed since."""
    return registrations.status(study)


@_registration.post("preregistration_freeze", gives=RegistrationSerializer)
def freeze(request: Request, study: Study) -> Document:
    """Freeze a draft's preregistration, or a new version of it if the draft has changed."""
    registrations.freeze(study, request.user.get_username())
    return registrations.status(study)


@_unblind.post("preregistration_unblind", takes=UnblindingSerializer, gives=RegistrationSerializer)
def unblind(request: Request, study: Study, given: Given) -> Document:
    """For owners. It cannot be undone, and every report lists it as a deviation."""
    blinding.lift(study, given["reason"], request.user.get_username())
    return registrations.status(study)


@_file.get("preregistration_file", files=["json", "md", "html"])
def file(request: Request, study: Study, name: str) -> HttpResponseBase:
    """One of preregistration.json, osf.md, osf.html, aspredicted.md and aspredicted.html."""
    if name not in registries.FILES:
        raise NotFound(f"There is no such file. Use one of: {listing(registries.FILES)}.")
    return send_file(request, study, name)

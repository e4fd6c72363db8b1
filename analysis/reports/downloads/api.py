"""A study's downloads through the API."""

from contextlib import suppress
from typing import Any

from django.http import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import path, reverse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.common.errors import InputError
from analysis.common.vocabulary import PROTOCOLS
from analysis.reports.downloads import layout, responses
from analysis.reports.downloads.results import NoReportError, Results
from annotation.models import Role, Study
from annotation.team import access, guards
from annotation.web.api_support import binary, of_a_file

_TAGS = ["downloads"]


class DownloadSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    url = serializers.CharField()


class DownloadsSerializer(serializers.Serializer[Any]):
    report = serializers.ChoiceField(["none", "stale", "current"], help_text="Stale while a newer one is on its way.")
    files = DownloadSerializer(many=True)


@extend_schema(operation_id="downloads_list", tags=_TAGS, responses=DownloadsSerializer)
@api_view(["GET"])
def download_list(request: Request, slug: str) -> Response:
    """The files that you can download from this study now."""
    study, state = get_object_or_404(Study, slug=slug), "none"
    names = [responses.DATA] * guards.roles(request._request)["can_edit"]
    with suppress(InputError):
        layout.fitting_pair(study)
        names.append(responses.LAYOUT)
    with suppress(NoReportError):
        results = Results.stored(study)
        names, state = [*names, *results.files], "current" if results.is_current else "stale"
    files = [{"name": name, "url": reverse("api:downloads_file", args=[slug, name])} for name in names]
    return Response(DownloadsSerializer({"report": state, "files": files}).data)


@access.needs(read=Role.EDITOR)
@extend_schema(operation_id="downloads_data", tags=_TAGS, responses=binary("zip"))
@of_a_file
@api_view(["GET"])
def download_data(request: Request, slug: str) -> HttpResponseBase:
    """The CSV files, their datapackage.json and the images, all from one instant. For editors and owners."""
    return responses.data(request, get_object_or_404(Study, slug=slug))


@extend_schema(
    operation_id="downloads_casebench",
    tags=_TAGS,
    parameters=[
        OpenApiParameter(intent, str, description=f"The condition with the {intent} contexts, where that is unclear.")
        for intent in ("safe", "unsafe")
    ],
    responses={200: {"type": "array", "items": {"type": "object"}}},
)
@api_view(["GET"])
def download_layout(request: Request, slug: str) -> HttpResponseBase:
    """Two conditions in the JSON layout of the CASE-Bench release. 400 says why a study does not fit it."""
    return responses.in_layout(request, get_object_or_404(Study, slug=slug))


@extend_schema(
    operation_id="downloads_result",
    tags=_TAGS,
    parameters=[OpenApiParameter("protocol", str, enum=PROTOCOLS, description="For models; by default the study's.")],
    responses=binary("zip", "html", "txt", "csv", "svg"),
)
@of_a_file
@api_view(["GET"])
def download_result(request: Request, slug: str, name: str) -> HttpResponseBase:
    """A file from the stored report: report.html, methods.txt, results.zip, or a table or chart from the list."""
    return responses.result(request, get_object_or_404(Study, slug=slug), name)


urlpatterns = [
    path("studies/<slug:slug>/downloads/", download_list, name="downloads_list"),
    path("studies/<slug:slug>/downloads/data.zip", download_data, name="downloads_data"),
    path("studies/<slug:slug>/downloads/casebench.json", download_layout, name="downloads_layout"),
    path("studies/<slug:slug>/downloads/<str:name>", download_result, name="downloads_file"),
]

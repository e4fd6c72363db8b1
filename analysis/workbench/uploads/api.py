"""Uploads under /api/v1/. They may hold recruiters' ids, so even reading one needs an editor."""

from typing import Any

from django.db.models import QuerySet
from django.http import JsonResponse
from django.urls import reverse
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers
from rest_framework.exceptions import ParseError
from rest_framework.parsers import JSONParser, MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.common.errors import InputError, invalid
from analysis.models import Upload
from analysis.workbench.uploads import jobs
from analysis.workbench.uploads.serializers import (
    NewUploadSerializer,
    UploadChoicesSerializer,
    UploadRefusalSerializer,
    UploadSerializer,
    UploadSummarySerializer,
)
from analysis.workbench.uploads.size_limit import refuses_large_bodies
from annotation.models import Role, Study
from annotation.team import access
from annotation.web.api_routes import Api, Document, Refused

_STATE = OpenApiParameter("state", str, enum=Upload.State.values)
_LATER_OR_REFUSED = {202: UploadSerializer, 400: UploadRefusalSerializer}

api = Api("uploads")
_AT, _for_editors = "studies/<slug:slug>/uploads/", access.needs(read=Role.EDITOR)
_limited = refuses_large_bodies(lambda *_, **__: JsonResponse({"detail": jobs.TOO_LARGE}, status=413))
_uploads = api.route(_AT, "uploads", _limited, _for_editors, parser_classes=[MultiPartParser])
_upload = api.route(f"{_AT}<int:pk>/", "upload", _for_editors, table=Upload, parser_classes=[JSONParser])
_import = api.route(f"{_AT}<int:pk>/import/", "upload_import", _for_editors, table=Upload)
urlpatterns = api.urlpatterns


@_uploads.get("uploads_list", parameters=[_STATE], lists=UploadSummarySerializer)
def list_uploads(request: Request, study: Study) -> QuerySet[Upload]:
    """The last day's uploads."""
    uploads = study.uploads.defer("preview", "problems").order_by("-pk")
    if state := request.query_params.get("state"):
        if state not in Upload.State.values:
            raise ParseError(f"state: use one of {', '.join(Upload.State.values)}.")
        uploads = uploads.filter(state=state)
    return uploads


@_uploads.post(
    "uploads_create",
    takes=NewUploadSerializer,
    gives=UploadSerializer,
    status=201,
    also=_LATER_OR_REFUSED | {413: Refused},
)
def upload_file(request: Request, study: Study) -> Response:
    """Upload a file and preview it. Nothing is imported yet.

    A large file gets 202: ask the `Location` until it is no longer `reading`.
    """
    given = _valid(NewUploadSerializer(data=request.data))
    file = given.pop("file")
    return _described(jobs.receive(study, file.name, file, request.user.get_username(), given), 201)


@_upload.get("uploads_retrieve", gives=UploadSerializer)
def read_upload(request: Request, study: Study, row: Upload) -> Document:
    """An upload, with its preview."""
    return UploadSerializer(row).data


@_upload.patch("uploads_choose", takes=UploadChoicesSerializer, gives=UploadSerializer, also=_LATER_OR_REFUSED)
def choose(request: Request, study: Study, row: Upload) -> Response:
    """Change the mapping, or answer a question."""
    return _described(jobs.choose(row, _valid(UploadChoicesSerializer(data=request.data))), 200)


@_upload.delete("uploads_discard", status=204)
def discard(request: Request, study: Study, row: Upload) -> None:
    """Discard an upload. What it imported stays."""
    jobs.discard(row)


@_import.post("uploads_import", gives=UploadSerializer, also=_LATER_OR_REFUSED)
def start_import(request: Request, study: Study, row: Upload) -> Response:
    """Import an upload, all or nothing. A large file gets 202: ask the `Location` until it is `done` or `failed`."""
    upload = row
    try:
        upload = jobs.start_import(upload, request.user.get_username())
        if upload.state == Upload.State.FAILED:
            raise InputError(upload.problems[0])
    except InputError as error:
        refusal = {"detail": str(error), "questions": upload.preview.get("questions", []), "problems": upload.problems}
        return Response(refusal, status=400)
    return _described(upload, 200)


def _valid(serializer: serializers.Serializer[Any]) -> dict[str, Any]:
    if not serializer.is_valid():
        raise invalid(serializer.errors)
    if unknown := sorted(serializer.initial_data.keys() - serializer.fields.keys() - {"csrfmiddlewaretoken"}):
        raise ParseError(f"{unknown[0][:60]!r} is not known. Use: {', '.join(serializer.fields)}.")
    return dict(serializer.validated_data)


def _described(upload: Upload, status: int) -> Response:
    headers = {"Location": reverse("api:upload", args=[upload.study.slug, upload.pk])}
    return Response(UploadSerializer(upload).data, status=status if upload.has_ended else 202, headers=headers)

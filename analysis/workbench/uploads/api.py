"""Uploads under /api/v1/. They may hold recruiters' ids, so even reading one needs an editor."""

from typing import Any

from django.http import JsonResponse
from django.shortcuts import get_object_or_404
from django.urls import path, reverse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view, parser_classes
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
from annotation.web import api_support

_TAGS = ["uploads"]
_PAGE = api_support.paged("Upload", UploadSummarySerializer)


@access.needs(read=Role.EDITOR)
@refuses_large_bodies(lambda *_, **__: JsonResponse({"detail": jobs.TOO_LARGE}, status=413))
@extend_schema(
    methods=["GET"],
    operation_id="uploads_list",
    summary="List the last day's uploads",
    parameters=[OpenApiParameter("state", str, enum=Upload.State.values), api_support.PAGE],
    responses={200: _PAGE, 400: UploadRefusalSerializer},
    tags=_TAGS,
)
@extend_schema(
    methods=["POST"],
    operation_id="uploads_create",
    summary="Upload a file and preview it",
    description="Nothing is imported yet. A large file gets 202: ask the `Location` until it is no longer `reading`.",
    request={"multipart/form-data": NewUploadSerializer},
    responses={
        201: UploadSerializer,
        202: UploadSerializer,
        400: UploadRefusalSerializer,
        413: UploadRefusalSerializer,
    },
    tags=_TAGS,
)
@api_view(["GET", "POST"])
@parser_classes([MultiPartParser])
def upload_list(request: Request, slug: str) -> Response:
    study = get_object_or_404(Study, slug=slug)
    if request.method != "POST":
        return _page(request, study)
    given = _valid(NewUploadSerializer(data=request.data))
    file = given.pop("file")
    try:
        return _described(jobs.receive(study, file.name, file, request.user.get_username(), given), 201)
    except InputError as error:
        return Response({"detail": str(error)}, status=413)


@access.needs(read=Role.EDITOR)
@extend_schema(
    methods=["GET"], operation_id="uploads_retrieve", summary="See an upload", responses=UploadSerializer, tags=_TAGS
)
@extend_schema(
    methods=["PATCH"],
    operation_id="uploads_choose",
    summary="Change the mapping, or answer a question",
    request=UploadChoicesSerializer,
    responses={200: UploadSerializer, 202: UploadSerializer, 400: UploadRefusalSerializer},
    tags=_TAGS,
)
@extend_schema(
    methods=["DELETE"],
    operation_id="uploads_discard",
    summary="Discard an upload; what it imported stays",
    responses={204: None, 400: UploadRefusalSerializer},
    tags=_TAGS,
)
@api_view(["GET", "PATCH", "DELETE"])
@parser_classes([JSONParser])
def upload_detail(request: Request, slug: str, pk: int) -> Response:
    upload = get_object_or_404(Upload, study__slug=slug, pk=pk)
    if request.method == "DELETE":
        jobs.discard(upload)
        return Response(status=204)
    if request.method == "PATCH":
        return _described(jobs.choose(upload, _valid(UploadChoicesSerializer(data=request.data))), 200)
    return Response(UploadSerializer(upload).data)


@access.needs(read=Role.EDITOR)
@extend_schema(
    operation_id="uploads_import",
    summary="Import an upload, all or nothing",
    description="A large file gets 202: ask the `Location` until it is `done` or `failed`.",
    request=None,
    responses={200: UploadSerializer, 202: UploadSerializer, 400: UploadRefusalSerializer},
    tags=_TAGS,
)
@api_view(["POST"])
def upload_import(request: Request, slug: str, pk: int) -> Response:
    upload = get_object_or_404(Upload, study__slug=slug, pk=pk)
    try:
        upload = jobs.start_import(upload, request.user.get_username())
        if upload.state == Upload.State.FAILED:
            raise InputError(upload.problems[0])
    except InputError as error:
        refusal = {"detail": str(error), "questions": upload.preview.get("questions", []), "problems": upload.problems}
        return Response(refusal, status=400)
    return _described(upload, 200)


def _page(request: Request, study: Study) -> Response:
    uploads = study.uploads.defer("preview", "problems").order_by("-pk")
    if state := request.query_params.get("state"):
        if state not in Upload.State.values:
            raise ParseError(f"state: use one of {', '.join(Upload.State.values)}.")
        uploads = uploads.filter(state=state)
    return api_support.page(request, uploads, lambda upload: UploadSummarySerializer(upload).data)


def _valid(serializer: serializers.Serializer[Any]) -> dict[str, Any]:
    if not serializer.is_valid():
        raise invalid(serializer.errors)
    if unknown := sorted(serializer.initial_data.keys() - serializer.fields.keys() - {"csrfmiddlewaretoken"}):
        raise ParseError(f"{unknown[0][:60]!r} is not known. Use: {', '.join(serializer.fields)}.")
    return dict(serializer.validated_data)


def _described(upload: Upload, status: int) -> Response:
    headers = {"Location": reverse("api:upload", args=[upload.study.slug, upload.pk])}
    return Response(UploadSerializer(upload).data, status=202 if upload.is_busy else status, headers=headers)


urlpatterns = [
    path("studies/<slug:slug>/uploads/", upload_list, name="uploads"),
    path("studies/<slug:slug>/uploads/<int:pk>/", upload_detail, name="upload"),
    path("studies/<slug:slug>/uploads/<int:pk>/import/", upload_import, name="upload_import"),
]

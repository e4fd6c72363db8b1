"""The API for listing a study's judges and removing one."""

from dataclasses import asdict
from typing import Any

from django.http import Http404
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.common.errors import InputError
from analysis.judges import removal
from analysis.judges.jobs import JudgeRunner
from annotation.models import Study
from annotation.web import api_support

_TAGS = ["judges"]


class StoredJudgeSerializer(serializers.Serializer[Any]):
    """A name and a method, with all its ablations."""

    id = serializers.IntegerField()
    name = serializers.CharField()
    method = serializers.CharField()
    subsets = serializers.IntegerField()
    predictions = serializers.IntegerField()
    replies = serializers.IntegerField()


@extend_schema(
    operation_id="judges_list",
    tags=_TAGS,
    parameters=[api_support.PAGE],
    responses=api_support.paged("StoredJudge", StoredJudgeSerializer),
)
@api_view(["GET"])
def judge_list(request: Request, slug: str) -> Response:
    """The study's judges, imported or run here."""
    return api_support.page(request, removal.stored_judges(get_object_or_404(Study, slug=slug)), asdict)


@extend_schema(
    operation_id="judges_remove", tags=_TAGS, parameters=[OpenApiParameter("confirm", bool)], responses={204: None}
)
@api_view(["DELETE"])
def judge_detail(request: Request, slug: str, pk: int) -> Response:
    """Deletes the judge with its predictions, runs and replies. Without `confirm=true`, says what would be lost."""
    study = get_object_or_404(Study, slug=slug)
    if (judge := removal.by_id(study, pk)) is None:
        raise Http404
    JudgeRunner.tidy()
    if request.query_params.get("confirm", "").lower() != "true":
        raise InputError(" ".join([*removal.consequences(study, judge), "To go ahead, add ?confirm=true."]))
    removal.remove(study, judge, request.user.get_username())
    return Response(status=204)


urlpatterns = [
    path("studies/<slug:slug>/judges/", judge_list, name="judge_list"),
    path("studies/<slug:slug>/judges/<int:pk>/", judge_detail, name="judge_detail"),
]

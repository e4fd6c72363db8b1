"""The API for a study's annotators."""

from dataclasses import asdict
from typing import Any

from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.common import limits
from annotation.collection import decisions, erasure
from annotation.models import Role, Study
from annotation.recruiters.links import invite
from annotation.review import withdrawals
from annotation.review.evidence import FLAGS, evidence
from annotation.review.payments import payments
from annotation.team import access
from annotation.web import api_support
from annotation.web.responses import attachment, site_address

_TAGS = ["annotators"]


class AnnotatorSerializer(serializers.Serializer[Any]):
    annotator = serializers.CharField(help_text="A pseudonym.")
    condition = serializers.CharField(allow_blank=True)
    status = serializers.CharField()
    exclusion_reason = serializers.CharField(allow_blank=True)
    judgments = serializers.IntegerField()
    skipped = serializers.IntegerField()
    median_seconds = serializers.FloatField(allow_null=True)
    attention_right = serializers.IntegerField()
    attention_answered = serializers.IntegerField()
    gold_right = serializers.IntegerField()
    gold_answered = serializers.IntegerField()
    flags = serializers.ListField(child=serializers.CharField())


class AnnotatorFilter(serializers.Serializer[Any]):
    status = serializers.CharField(required=False)
    condition = serializers.CharField(required=False)
    flag = serializers.ChoiceField(list(FLAGS), required=False)


class RestoringSerializer(serializers.Serializer[Any]):
    annotators = serializers.ListField(child=serializers.CharField(), min_length=1, help_text="Pseudonyms.")


class ExcludingSerializer(RestoringSerializer):
    reason = serializers.CharField(max_length=limits.COMMENT_CHARACTERS)


class WithdrawalSerializer(serializers.Serializer[Any]):
    annotator = serializers.CharField(source="annotator.pseudonym")
    requested_at = serializers.DateTimeField(source="annotator.erasure_requested_at")
    erase_at = serializers.DateTimeField()


class ObjectingSerializer(serializers.Serializer[Any]):
    annotator = serializers.CharField(help_text="A pseudonym.")
    reason = serializers.CharField(max_length=limits.COMMENT_CHARACTERS)


class ChangedSerializer(serializers.Serializer[Any]):
    changed = serializers.IntegerField()


class RewardSerializer(serializers.Serializer[Any]):
    reward = serializers.CharField(required=False, help_text="For one run, such as 3.50. Kept for later files.")
    currency = serializers.CharField(required=False, help_text="Such as GBP.")


class InvitingSerializer(serializers.Serializer[Any]):
    count = serializers.IntegerField(min_value=1, max_value=limits.INVITATIONS)


@extend_schema(
    operation_id="annotators_list",
    tags=_TAGS,
    parameters=[api_support.PAGE, AnnotatorFilter],
    responses=api_support.paged("Annotator", AnnotatorSerializer),
)
@api_view(["GET"])
def annotator_list(request: Request, slug: str) -> Response:
    """Each annotator's conduct. A flag excludes nobody."""
    wanted = api_support.read(AnnotatorFilter, request.query_params)
    flag = wanted.pop("flag", None)
    rows = [
        row
        for row in evidence(get_object_or_404(Study, slug=slug))
        if all(getattr(row, name) == value for name, value in wanted.items()) and (not flag or flag in row.flags)
    ]
    return api_support.page(request, rows, asdict)


@extend_schema(operation_id="annotators_exclude", tags=_TAGS, request=ExcludingSerializer, responses=ChangedSerializer)
@api_view(["POST"])
def exclude(request: Request, slug: str) -> Response:
    """All or nothing. Their places open again, and their pay is not affected."""
    study, given = get_object_or_404(Study, slug=slug), api_support.read(ExcludingSerializer, request.data)
    changed = decisions.exclude(study, given["annotators"], given["reason"], request.user.get_username())
    return Response({"changed": changed})


@extend_schema(operation_id="annotators_restore", tags=_TAGS, request=RestoringSerializer, responses=ChangedSerializer)
@api_view(["POST"])
def restore(request: Request, slug: str) -> Response:
    """A judgment whose place has been taken becomes surplus."""
    study, given = get_object_or_404(Study, slug=slug), api_support.read(RestoringSerializer, request.data)
    return Response({"changed": decisions.restore(study, given["annotators"], request.user.get_username())})


@extend_schema(
    operation_id="annotators_withdrawals",
    tags=_TAGS,
    parameters=[api_support.PAGE],
    responses=api_support.paged("Withdrawal", WithdrawalSerializer),
)
@api_view(["GET"])
def withdrawal_list(request: Request, slug: str) -> Response:
    """Those whose answers are withheld, and will be erased unless an owner objects."""
    rows = withdrawals.pending(get_object_or_404(Study, slug=slug))
    return api_support.page(request, rows, lambda row: WithdrawalSerializer(row).data)


@access.needs(write=Role.OWNER)
@extend_schema(operation_id="annotators_object", tags=_TAGS, request=ObjectingSerializer, responses=ChangedSerializer)
@api_view(["POST"])
def object_to_erasure(request: Request, slug: str) -> Response:
    """For owners who think that another person used the id. The withheld answers count again."""
    study, given = get_object_or_404(Study, slug=slug), api_support.read(ObjectingSerializer, request.data)
    erasure.object_to_erasure(study, given["annotator"], given["reason"], request.user.get_username())
    return Response({"changed": 1})


@extend_schema(
    operation_id="annotators_invite",
    tags=_TAGS,
    request=InvitingSerializer,
    responses={
        201: inline_serializer("AnnotatorLinks", {"links": serializers.ListField(child=serializers.CharField())})
    },
)
@api_view(["POST"])
def invitations(request: Request, slug: str) -> Response:
    """Single-use links, for a study that recruits by invitation."""
    study, count = get_object_or_404(Study, slug=slug), api_support.read(InvitingSerializer, request.data)["count"]
    paths = invite(study, count, request.user.get_username())
    site = site_address(request)
    return Response({"links": [site + own for own in paths]}, status=201)


@access.needs(write=Role.OWNER)
@extend_schema(
    operation_id="annotators_payments",
    tags=_TAGS,
    request=RewardSerializer,
    responses={(200, "text/csv"): OpenApiTypes.BINARY},
)
@api_view(["POST"])
def payment_file(request: Request, slug: str) -> StreamingHttpResponse:
    """For owners. Who is owed how much, by recruiter id. Taking it is logged."""
    given = api_support.read(RewardSerializer, request.data)
    rows = payments(get_object_or_404(Study, slug=slug), request.user.get_username(), **given)
    return attachment(f"{slug}-payments.csv", rows)


urlpatterns = [
    path("studies/<slug:slug>/annotators/", annotator_list, name="review_annotators"),
    path("studies/<slug:slug>/annotators/exclude/", exclude, name="review_exclude"),
    path("studies/<slug:slug>/annotators/restore/", restore, name="review_restore"),
    path("studies/<slug:slug>/annotators/withdrawals/", withdrawal_list, name="review_withdrawals"),
    path("studies/<slug:slug>/annotators/object/", object_to_erasure, name="review_object"),
    path("studies/<slug:slug>/annotators/invitations/", invitations, name="review_invitations"),
    path("studies/<slug:slug>/annotators/payments/", payment_file, name="review_payments"),
]

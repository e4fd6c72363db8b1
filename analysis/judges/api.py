"""The API for judges and their runs. It takes the options of `casebench judge`, and gives the same JSON."""

from dataclasses import asdict
from typing import Any, get_type_hints

from django.http import Http404
from django.shortcuts import get_object_or_404
from django.urls import path, reverse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import create_model
from rest_framework import serializers
from rest_framework.decorators import api_view
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.common.errors import InputError
from analysis.judges import predictions, proposals, removal, status
from analysis.judges.jobs import JudgeRunner
from analysis.judges.options import Options
from analysis.llm import endpoints
from analysis.llm.options import Limits, actor_of, parse
from analysis.models import Run
from annotation.models import Role, Study
from annotation.team import access
from annotation.web import api_support

_TAGS = ["judges"]
# Under names that say in the schema what they are for.
_OPTIONS, _LIMITS = create_model("JudgeOptions", __base__=Options), create_model("JudgeLimits", __base__=Limits)
_ESTIMATE_FIELDS: dict[str, Any] = get_type_hints(status.Estimate)
_ESTIMATE = create_model("JudgeEstimate", **_ESTIMATE_FIELDS)


class JudgeRunSerializer(serializers.Serializer[Any]):
    """The main fields of a run."""

    id = serializers.IntegerField()
    study = serializers.CharField()
    name = serializers.CharField()
    method = serializers.CharField()
    state = serializers.CharField(help_text=", ".join(Run.State.values))
    summary = serializers.CharField()
    message = serializers.CharField(allow_null=True)
    notes = serializers.ListField(child=serializers.CharField())
    progress = serializers.DictField(child=serializers.IntegerField())
    settings = serializers.DictField()
    input_tokens = serializers.IntegerField()
    output_tokens = serializers.IntegerField()
    cost = serializers.FloatField(allow_null=True)
    cost_reason = serializers.CharField(allow_null=True)
    started_by = serializers.CharField()
    created_at = serializers.DateTimeField()


@extend_schema(operation_id="judges_endpoints", tags=_TAGS, responses=dict)
@api_view(["GET"])
def endpoint_list(request: Request) -> Response:
    """The names that `provider` takes, with their addresses."""
    return Response({"endpoints": [endpoints.describe(endpoint) for endpoint in endpoints.every()]})


@extend_schema(operation_id="judges_estimate", tags=_TAGS, request=_OPTIONS, responses=_ESTIMATE)
@api_view(["POST"])
def estimate(request: Request, slug: str) -> Response:
    """What a run would send and cost. Nothing is sent."""
    study = get_object_or_404(Study, slug=slug)
    run = proposals.propose(study, parse(Options, api_support.body(request)), actor_of(request.user))
    return Response(asdict(status.estimate(run)))


@extend_schema(
    methods=["GET"],
    operation_id="judges_runs",
    tags=_TAGS,
    parameters=[api_support.PAGE],
    responses=api_support.paged("JudgeRun", JudgeRunSerializer),
)
@extend_schema(
    methods=["POST"], operation_id="judges_start", tags=_TAGS, request=_OPTIONS, responses={202: JudgeRunSerializer}
)
@api_view(["GET", "POST"])
def run_list(request: Request, slug: str) -> Response:
    """The study's runs. Starting one gives its status as `Location`, and the same options give the same run."""
    study = get_object_or_404(Study, slug=slug)
    if request.method != "POST":
        return api_support.page(request, study.runs.select_related("prompt").order_by("pk"), status.describe)
    return _accepted(JudgeRunner.start(study, parse(Options, api_support.body(request)), actor_of(request.user)))


@extend_schema(operation_id="judges_status", tags=_TAGS, responses=JudgeRunSerializer)
@api_view(["GET"])
def run_detail(request: Request, pk: int) -> Response:
    """A run's progress, settings and cost."""
    return Response(status.describe(_run(request, pk, Role.VIEWER)))


@extend_schema(operation_id="judges_cancel", tags=_TAGS, request=None, responses=JudgeRunSerializer)
@api_view(["POST"])
def cancel(request: Request, pk: int) -> Response:
    """The replies so far are kept."""
    JudgeRunner.cancel(_run(request, pk, Role.EDITOR).pk)
    return Response(status.describe(Run.objects.get(pk=pk)))


@extend_schema(operation_id="judges_resume", tags=_TAGS, request=_LIMITS, responses={202: JudgeRunSerializer})
@api_view(["POST"])
def resume(request: Request, pk: int) -> Response:
    """Asks only for what is missing."""
    run, actor = _run(request, pk, Role.EDITOR), actor_of(request.user)
    return _accepted(JudgeRunner.resume(run, parse(Limits, api_support.body(request)), actor))


@extend_schema(operation_id="judges_reread", tags=_TAGS, request=None, responses=JudgeRunSerializer)
@api_view(["POST"])
def reread(request: Request, pk: int) -> Response:
    """Reads the stored replies again, and sends nothing. `changed` is how many give another answer."""
    changed = predictions.reread(_run(request, pk, Role.EDITOR))
    return Response(status.describe(Run.objects.get(pk=pk)) | {"changed": changed})


def _run(request: Request, pk: int, needed: Role) -> Run:
    run = get_object_or_404(Run, pk=pk, study__in=access.studies_of(request.user))
    access.require(request.user, run.study, needed)
    return run


def _accepted(run: Run) -> Response:
    return Response(status.describe(run), status=202, headers={"Location": reverse("api:judge_run", args=[run.pk])})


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
    path("endpoints/", endpoint_list, name="endpoints"),
    path("studies/<slug:slug>/runs/", run_list, name="judge_runs"),
    path("studies/<slug:slug>/runs/estimate/", estimate, name="judge_estimate"),
    path("runs/<int:pk>/", run_detail, name="judge_run"),
    path("runs/<int:pk>/cancel/", cancel, name="judge_cancel"),
    path("runs/<int:pk>/resume/", resume, name="judge_resume"),
    path("runs/<int:pk>/reread/", reread, name="judge_reread"),
    path("studies/<slug:slug>/judges/", judge_list, name="judge_list"),
    path("studies/<slug:slug>/judges/<int:pk>/", judge_detail, name="judge_detail"),
]

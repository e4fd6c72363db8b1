"""The API for judges and their runs. It takes the options of `casebench judge`, and gives the same JSON."""

from dataclasses import asdict

from django.db.models import QuerySet
from django.http import Http404
from django.shortcuts import get_object_or_404
from django.urls import reverse
from drf_spectacular.utils import OpenApiParameter
from pydantic import create_model
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.common.errors import InputError
from analysis.judges import predictions, proposals, removal, status
from analysis.judges.jobs import JudgeRunner
from analysis.judges.options import Options
from analysis.llm.api import ModelJobSerializer
from analysis.llm.options import Limits, actor_of, parse
from analysis.models import Run
from annotation.models import Role, Study
from annotation.team import access
from annotation.web.api_routes import Api, Document, Given, shape_of

# Under names that say in the schema what they are for.
_OPTIONS, _LIMITS = create_model("JudgeOptions", __base__=Options), create_model("JudgeLimits", __base__=Limits)


class JudgeRunSerializer(ModelJobSerializer):
    """The main fields of a run."""

    study = serializers.CharField()
    name = serializers.CharField()
    method = serializers.CharField()
    notes = serializers.ListField(child=serializers.CharField())
    progress = serializers.DictField(child=serializers.IntegerField())
    settings = serializers.DictField()


api = Api("judges")
_runs = api.route("studies/<slug:slug>/runs/", "judge_runs")
_estimate = api.route("studies/<slug:slug>/runs/estimate/", "judge_estimate")
_run = api.route("runs/<int:pk>/", "judge_run")
_cancel = api.route("runs/<int:pk>/cancel/", "judge_cancel")
_resume = api.route("runs/<int:pk>/resume/", "judge_resume")
_reread = api.route("runs/<int:pk>/reread/", "judge_reread")
_judges = api.route("studies/<slug:slug>/judges/", "judge_list")
_judge = api.route("studies/<slug:slug>/judges/<int:pk>/", "judge_detail")
urlpatterns = api.urlpatterns


@_estimate.post("judges_estimate", takes=_OPTIONS, gives=shape_of("JudgeEstimate", status.Estimate))
def estimate(request: Request, study: Study, given: Given) -> Document:
    """What a run would send and cost. Nothing is sent."""
    return asdict(status.estimate(proposals.propose(study, parse(Options, given), actor_of(request.user))))


@_runs.get("judges_runs", lists=JudgeRunSerializer, each=status.describe)
def list_runs(request: Request, study: Study) -> QuerySet[Run]:
    """The study's runs."""
    return study.runs.select_related("prompt").order_by("pk")


@_runs.post("judges_start", takes=_OPTIONS, gives=JudgeRunSerializer, status=202)
def start(request: Request, study: Study, given: Given) -> Response:
    """Start a run. `Location` is its status, and the same options give the same run."""
    return _accepted(JudgeRunner.start(study, parse(Options, given), actor_of(request.user)))


@_run.get("judges_status", gives=JudgeRunSerializer)
def run_status(request: Request, pk: int) -> Document:
    """A run's progress, settings and cost."""
    return status.describe(_find(request, pk, Role.VIEWER))


@_cancel.post("judges_cancel", gives=JudgeRunSerializer)
def cancel(request: Request, pk: int) -> Document:
    """The replies so far are kept."""
    JudgeRunner.cancel(_find(request, pk, Role.EDITOR).pk)
    return status.describe(Run.objects.get(pk=pk))


@_resume.post("judges_resume", takes=_LIMITS, gives=JudgeRunSerializer, status=202)
def resume(request: Request, pk: int, given: Given) -> Response:
    """Asks only for what is missing."""
    return _accepted(JudgeRunner.resume(_find(request, pk, Role.EDITOR), parse(Limits, given), actor_of(request.user)))


@_reread.post("judges_reread", gives=JudgeRunSerializer)
def reread(request: Request, pk: int) -> Document:
    """Reads the stored replies again, and sends nothing. `changed` is how many give another answer."""
    changed = predictions.reread(_find(request, pk, Role.EDITOR))
    return status.describe(Run.objects.get(pk=pk)) | {"changed": changed}


@_judges.get("judges_list", lists=shape_of("StoredJudge", removal.StoredJudge), each=asdict)
def list_judges(request: Request, study: Study) -> list[removal.StoredJudge]:
    """The study's judges, imported or run here. Each is a name and a method, with all its ablations."""
    return removal.stored_judges(study)


@_judge.delete("judges_remove", parameters=[OpenApiParameter("confirm", bool)], status=204)
def remove_judge(request: Request, study: Study, pk: int) -> None:
    """Deletes the judge with its predictions, runs and replies. Without `confirm=true`, says what would be lost."""
    if (judge := removal.by_id(study, pk)) is None:
        raise Http404
    JudgeRunner.tidy()
    if request.query_params.get("confirm", "").lower() != "true":
        raise InputError(" ".join([*removal.consequences(study, judge), "To go ahead, add ?confirm=true."]))
    removal.remove(study, judge, request.user.get_username())


def _find(request: Request, pk: int, needed: Role) -> Run:
    run = get_object_or_404(Run, pk=pk, study__in=access.studies_of(request.user))
    access.require(request.user, run.study, needed)
    return run


def _accepted(run: Run) -> Response:
    return Response(status.describe(run), status=202, headers={"Location": reverse("api:judge_run", args=[run.pk])})

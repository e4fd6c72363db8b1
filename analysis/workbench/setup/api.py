"""Setting a study up through the API."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path, reverse
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.decorators import api_view
from rest_framework.exceptions import ParseError
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.common.errors import InputError
from analysis.models import Simulation
from analysis.stats.power.design.result import DesignAnalysis
from analysis.stats.power.options import DESIGN
from analysis.stats.power.result import Answer
from analysis.workbench.planner.jobs import visible_to
from analysis.workbench.setup import checks, creating, designs, jobs, material, pilots, settings
from analysis.workbench.setup import serializers as shapes
from analysis.workbench.setup.views.new import zip_response
from annotation.models import Rehearsal, Role, Study
from annotation.studies import lifecycle, plans
from annotation.studies import stored_settings as writer
from annotation.team import access, guards
from annotation.web import api_support


def _doc(method: str, name: str, summary: str, **options: Any) -> Callable[[Any], Any]:
    if method in ("PATCH", "PUT"):
        options["parameters"] = [api_support.IF_MATCH]
    return extend_schema(methods=[method], operation_id=name, summary=summary, tags=["setup"], **options)


def _paged(row: type[shapes.Shape]) -> Any:
    return api_support.paged(row.__name__.removesuffix("Serializer"), row)


@_doc(
    "POST", "study_create", "Create a study", request=shapes.NewStudySerializer, responses={201: shapes.SetupSerializer}
)
@api_view(["POST"])
def new_study(request: Request) -> Response:
    given, notes = _valid(shapes.NewStudySerializer, request), list[str]()
    names = given["title"], given["slug"]
    if given.get("template"):
        study = creating.from_template(request.user, given["template"], *names)
    elif given.get("clone"):
        study = creating.from_study(request.user, access.study_for(request.user, given["clone"]), *names)
    else:
        study, notes = creating.from_upload(request.user, given["files"], *names)
    return Response(_setup(study, notes), 201, headers={"Location": reverse("api:study", args=[study.slug])})


@_doc("GET", "setup_read", "The steps and the pre-launch check", responses=shapes.SetupSerializer)
@api_view(["GET"])
def setup(request: Request, slug: str) -> Response:
    return Response(_setup(_study(slug)))


@_doc(
    "POST", "study_state", "Open, pause or close", request=shapes.StudyStateSerializer, responses=shapes.SetupSerializer
)
@api_view(["POST"])
def state(request: Request, slug: str) -> Response:
    action = _valid(shapes.StudyStateSerializer, request)["action"]
    # The check is of a draft, so afterwards it could not say what the study was opened in spite of.
    found = checks.problems(study := _study(slug))
    study = lifecycle.change_state(study, action, request.user.get_username())
    return Response(_setup(study) | {"checks": list(map(asdict, found))})


@_doc("GET", "settings_read", "The settings, as the keys of a study file", responses={200: shapes.SETTINGS})
@_doc(
    "PATCH",
    "settings_change",
    "Change a draft's settings",
    description="Each key replaces that setting whole. Null restores its default.",
    request={"application/json": shapes.SETTINGS},
    responses={200: shapes.SETTINGS},
)
@api_view(["GET", "PATCH"])
def study_settings(request: Request, slug: str) -> Response:
    if request.method == "PATCH":
        if not isinstance(request.data, Mapping):
            raise ParseError("Send the keys of a study file as one JSON object.")
        with api_support.unless_changed(request, _study(slug), writer.settings_of):
            settings.change(request.user, _study(slug), dict(request.data.items()))
    values = writer.settings_of(_study(slug))
    return api_support.tagged(values if guards.role_in(request._request) != Role.VIEWER else _without_codes(values))


@access.needs(read=Role.EDITOR)
@_doc("GET", "study_file", "The study file with its tables and images", responses={(200, "application/zip"): bytes})
@api_view(["GET"])
def study_file(request: Request, slug: str) -> HttpResponse:
    return zip_response(_study(slug), request.user.get_username())


@_doc(
    "GET",
    "queries_list",
    "List the queries",
    parameters=[
        api_support.PAGE,
        OpenApiParameter("search", str, description="Part of the text, or a whole id or category."),
    ],
    responses=_paged(shapes.StudyQuerySerializer),
)
@_doc(
    "POST",
    "queries_add",
    "Add queries; those that are there already are left out",
    request=shapes.NewQueriesSerializer,
    responses={201: shapes.NewQueriesSerializer},
)
@api_view(["GET", "POST"])
def queries(request: Request, slug: str) -> Response:
    if request.method != "POST":
        found = material.queries_of(_study(slug), request.query_params.get("search", ""))
        return api_support.page(request, found, lambda row: shapes.StudyQuerySerializer(row).data)
    added = material.add_queries(_study(slug), _valid(shapes.NewQueriesSerializer, request)["queries"])
    return Response(shapes.NewQueriesSerializer({"queries": added}).data, 201)


@_doc(
    "PATCH",
    "query_change",
    "Correct a query",
    request=shapes.StudyQuerySerializer,
    responses=shapes.StudyQuerySerializer,
)
@_doc("DELETE", "query_remove", "Remove a query with its contexts", responses={204: None})
@_doc("GET", "query_read", "One query", responses=shapes.StudyQuerySerializer)
@api_view(["GET", "PATCH", "DELETE"])
def query(request: Request, slug: str, pk: int) -> Response:
    def read(study: Study) -> Mapping[str, Any]:
        return shapes.StudyQuerySerializer(get_object_or_404(study.queries, pk=pk)).data

    stored = read(study := _study(slug))
    if request.method not in ("PATCH", "DELETE"):
        return api_support.tagged(stored)
    with api_support.unless_changed(request, study, read):
        if request.method == "DELETE":
            material.remove_query(study, pk)
            return Response(status=204)
        changed = material.change_query(study, pk, _valid(shapes.StudyQuerySerializer, request))
    return api_support.tagged(shapes.StudyQuerySerializer(changed).data)


@_doc(
    "GET",
    "conditions_list",
    "List the conditions",
    parameters=[api_support.PAGE],
    responses=_paged(shapes.StudyConditionSerializer),
)
@_doc(
    "POST",
    "condition_add",
    "Add a condition",
    request=shapes.StudyConditionSerializer,
    responses={201: shapes.StudyConditionSerializer},
)
@api_view(["GET", "POST"])
def conditions(request: Request, slug: str) -> Response:
    if request.method != "POST":
        return api_support.page(
            request, _study(slug).conditions.all(), lambda row: shapes.StudyConditionSerializer(row).data
        )
    added = material.add_condition(_study(slug), **_valid(shapes.StudyConditionSerializer, request))
    return Response(shapes.StudyConditionSerializer(added).data, 201)


@_doc(
    "PATCH",
    "condition_change",
    "Change a condition",
    request=shapes.StudyConditionSerializer,
    responses=shapes.StudyConditionSerializer,
)
@_doc("DELETE", "condition_remove", "Remove a condition with its tasks", responses={204: None})
@_doc("GET", "condition_read", "One condition", responses=shapes.StudyConditionSerializer)
@api_view(["GET", "PATCH", "DELETE"])
def condition(request: Request, slug: str, pk: int) -> Response:
    def read(study: Study) -> Mapping[str, Any]:
        return shapes.StudyConditionSerializer(get_object_or_404(study.conditions, pk=pk)).data

    stored = read(study := _study(slug))
    if request.method not in ("PATCH", "DELETE"):
        return api_support.tagged(stored)
    with api_support.unless_changed(request, study, read):
        if request.method == "DELETE":
            material.remove_condition(study, pk)
            return Response(status=204)
        changed = material.change_condition(study, pk, _valid(shapes.StudyConditionSerializer, request))
    return api_support.tagged(shapes.StudyConditionSerializer(changed).data)


@_doc("GET", "plan_read", "N and the stored plan", responses=shapes.StudyPlanSerializer)
@_doc(
    "PUT",
    "plan_store",
    "Set N, or store a plan",
    request=shapes.NewPlanSerializer,
    responses=shapes.StudyPlanSerializer,
)
@api_view(["GET", "PUT"])
def plan(request: Request, slug: str) -> Response:
    study = _study(slug)
    if request.method == "PUT":
        _store_plan(request, study, _valid(shapes.NewPlanSerializer, request))
    stored, shape = _stored_plan(study), plans.Shape.of(study)
    return api_support.tagged(stored | {"planner_options": shape.options(DESIGN) if shape.is_known else None}, stored)


@_doc("GET", "pilots_list", "List the pilots", parameters=[api_support.PAGE], responses=_paged(shapes.PilotSerializer))
@_doc(
    "POST", "pilot_create", "Make a pilot", request=shapes.NewPilotSerializer, responses={201: shapes.PilotSerializer}
)
@api_view(["GET", "POST"])
def study_pilots(request: Request, slug: str) -> Response:
    study = _study(slug)

    def describe(pilot: Study) -> dict[str, Any]:
        facts = {"slug": pilot.slug, "status": pilot.status, "simulated": pilot.simulated}
        return facts | {"planner_options": pilots.planner_options(study, pilot)}

    if request.method != "POST":
        return api_support.page(
            request, access.studies_of(request.user).filter(pilot_of=study).order_by("pk"), describe
        )
    return Response(describe(pilots.create(request.user, study, **_valid(shapes.NewPilotSerializer, request))), 201)


@_doc(
    "POST",
    "rehearsal_start",
    "Send simulated annotators through the real pages",
    request=shapes.NewRehearsalSerializer,
    responses={202: shapes.RehearsalSerializer},
)
@api_view(["POST"])
def new_rehearsal(request: Request, slug: str) -> Response:
    options = _valid(shapes.NewRehearsalSerializer, request)
    on_copy = options.pop("on_copy")
    job = jobs.request(request.user, _study(slug), options, on_copy=on_copy)
    status = _rehearsal(job)
    return Response(status, 202, headers={"Location": status["status_url"]})


@_doc("GET", "rehearsal_read", "A rehearsal's progress", responses=shapes.RehearsalSerializer)
@_doc("DELETE", "rehearsal_cancel", "Stop a rehearsal", responses={200: shapes.RehearsalSerializer})
@api_view(["GET", "DELETE"])
def rehearsal(request: Request, slug: str, pk: int) -> Response:
    job = get_object_or_404(_study(slug).rehearsals, pk=pk)
    if request.method == "DELETE":
        jobs.cancel(job)
        job.refresh_from_db()
    return Response(_rehearsal(job))


def _study(slug: str) -> Study:
    return get_object_or_404(Study, slug=slug)


def _without_codes(values: Mapping[str, Any]) -> dict[str, Any]:
    """A code gets whoever has it paid, and so can the address that finishers are sent to."""
    recruiter = {key: value for key, value in values["recruiter"].items() if key != "redirect"}
    return {**values, "completion_code": None, "codes": {}, "recruiter": recruiter}


def _setup(study: Study, notes: list[str] | None = None) -> dict[str, Any]:
    found = checks.problems(study)
    return {name: getattr(study, name) for name in ("slug", "title", "status", "join_path")} | {
        "design": designs.in_words(study.procedure),
        "steps": list(map(asdict, checks.steps(study, found))),
        "checks": list(map(asdict, found)),
        "notes": notes or [],
    }


def _rehearsal(job: Rehearsal) -> dict[str, Any]:
    return jobs.describe(job) | {"status_url": reverse("api:setup_rehearsal", args=[job.study.slug, job.pk])}


def _stored_plan(study: Study) -> dict[str, Any]:
    newest = study.plans.order_by("pk").last()
    sizes = dict(study.conditions.values_list("name", "judgments_per_task"))
    return {"by_condition": sizes, "analysis": newest and newest.analysis}


def _store_plan(request: Request, study: Study, given: Mapping[str, Any]) -> None:
    analysis: Answer | None = None
    if "simulation" in given:
        done = visible_to(request.user).filter(state=Simulation.State.DONE)
        if (simulation := done.filter(pk=given["simulation"]).first()) is None:
            raise InputError("No simulation with that id is done.")
        analysis = DesignAnalysis.model_validate(simulation.result)
    elif "power" in given:
        if given["power"].get("test") == DESIGN:
            raise InputError(f"POST a whole study's options to {reverse('api:simulations')}, and give its id here.")
        analysis = plans.compute(plans.Shape.of(study), {key: str(v) for key, v in given["power"].items()})
    with api_support.unless_changed(request, study, _stored_plan):
        if analysis:
            plans.adopt(study, analysis)
        else:
            plans.set_directly(study, given.get("judgments_per_task") or given["by_condition"])


def _valid(shape: type[shapes.Shape], request: Request) -> dict[str, Any]:
    return api_support.read(shape, request.data, partial=request.method == "PATCH")


urlpatterns = [
    path("new-study/", new_study, name="setup_new"),
    path("studies/<slug:slug>/setup/", setup, name="setup_steps"),
    path("studies/<slug:slug>/state/", state, name="setup_state"),
    path("studies/<slug:slug>/settings/", study_settings, name="setup_settings"),
    path("studies/<slug:slug>/study-file/", study_file, name="setup_file"),
    path("studies/<slug:slug>/queries/", queries, name="setup_queries"),
    path("studies/<slug:slug>/queries/<int:pk>/", query, name="setup_query"),
    path("studies/<slug:slug>/conditions/", conditions, name="setup_conditions"),
    path("studies/<slug:slug>/conditions/<int:pk>/", condition, name="setup_condition"),
    path("studies/<slug:slug>/plan/", plan, name="setup_plan"),
    path("studies/<slug:slug>/pilots/", study_pilots, name="setup_pilots"),
    path("studies/<slug:slug>/rehearsals/", new_rehearsal, name="setup_rehearsals"),
    path("studies/<slug:slug>/rehearsals/<int:pk>/", rehearsal, name="setup_rehearsal"),
]

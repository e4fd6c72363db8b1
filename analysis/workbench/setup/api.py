"""Setting a study up through the API."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from typing import Any

from django.db.models import QuerySet
from django.http import FileResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.common.errors import InputError
from analysis.common.vocabulary import listing
from analysis.models import Simulation
from analysis.stats.power.options import DESIGN, FACTORIAL
from analysis.workbench.planner.jobs import plan_of, visible_to
from analysis.workbench.setup import checks, designs, jobs, material, measures, new_studies, pilots, settings
from analysis.workbench.setup import serializers as shapes
from analysis.workbench.setup.views.new import zip_response
from annotation.collection.vignette_sets import Size
from annotation.models import Condition, Query, Rehearsal, Role, Study
from annotation.studies import factorial_plans, lifecycle, plans
from annotation.studies.stored_settings import settings_of
from annotation.team import access, guards
from annotation.web import api_support
from annotation.web.api_routes import Api, Document, Given

_SEARCH = OpenApiParameter("search", str, description="Part of the text, or a whole id or category.")

api = Api("setup")
_AT = "studies/<slug:slug>/"
_new_study = api.route("new-study/", "setup_new")
_steps = api.route(f"{_AT}setup/", "setup_steps")
_state = api.route(f"{_AT}state/", "setup_state")
_settings = api.route(f"{_AT}settings/", "setup_settings")
_measures = api.route(f"{_AT}measures/", "setup_measures")
_file = api.route(f"{_AT}study-file/", "setup_file", access.needs(read=Role.EDITOR))
_queries = api.route(f"{_AT}queries/", "setup_queries")
_remove_queries = api.route(f"{_AT}queries/remove/", "setup_remove_queries")
_query = api.route(f"{_AT}queries/<int:pk>/", "setup_query", table=Query)
_responses = api.route(f"{_AT}queries/<int:pk>/responses/", "setup_responses", table=Query)
_conditions = api.route(f"{_AT}conditions/", "setup_conditions")
_condition = api.route(f"{_AT}conditions/<int:pk>/", "setup_condition", table=Condition)
_plan = api.route(f"{_AT}plan/", "setup_plan")
_pilots = api.route(f"{_AT}pilots/", "setup_pilots")
_rehearsals = api.route(f"{_AT}rehearsals/", "setup_rehearsals")
_rehearsal = api.route(f"{_AT}rehearsals/<int:pk>/", "setup_rehearsal", table=Rehearsal)
urlpatterns = api.urlpatterns


@_new_study.post("study_create", takes=shapes.NewStudySerializer, gives=shapes.Setup, status=201)
def create_study(request: Request, given: Given) -> Response:
    """Create a study from a template, another study, or a study file."""
    names, notes = (given["title"], given["slug"]), list[str]()
    if given.get("template"):
        study = new_studies.from_template(request.user, given["template"], *names)
    elif given.get("clone"):
        study = new_studies.from_study(request.user, access.study_for(request.user, given["clone"]), *names)
    else:
        study, notes = new_studies.from_upload(request.user, given["files"], *names)
    return Response(_setup(study, notes), 201, headers={"Location": reverse("api:study", args=[study.slug])})


@_steps.get("setup_read", gives=shapes.Setup)
def steps(request: Request, study: Study) -> Document:
    """The steps of the set-up, and the pre-launch check."""
    return _setup(study)


@_state.post("study_state", takes=shapes.StudyStateSerializer, gives=shapes.Setup)
def change_state(request: Request, study: Study, given: Given) -> Document:
    """Open, pause or close the study."""
    # The check is of a draft, so afterwards it could not say what the study was opened in spite of.
    found = checks.problems(study)
    study = lifecycle.change_state(study, given["action"], request.user.get_username())
    return _setup(study) | {"checks": list(map(asdict, found))}


@_settings.get("settings_read", gives=shapes.SETTINGS)
def read_settings(request: Request, study: Study) -> Response:
    """The settings, as the keys of a study file."""
    values = settings_of(study)
    return api_support.tagged(values if guards.role_in(request._request) != Role.VIEWER else _without_codes(values))


@_settings.patch("settings_change", takes=shapes.SETTINGS, if_match=True, gives=shapes.SETTINGS)
def change_settings(request: Request, study: Study, given: Given) -> Response:
    """Change a draft's settings. Each key replaces that setting whole. Null restores its default."""
    with api_support.unless_changed(request, study, settings_of):
        settings.change(request.user, study, given)
    return read_settings(request, Study.objects.get(pk=study.pk))


@_measures.get("measures_read", gives=shapes.MeasuresSerializer)
def read_measures(request: Request, study: Study) -> Response:
    """What is asked about each task. A study's one `answer` is a measure with no id."""
    return api_support.tagged(_stored_measures(study) | {"notes": []}, _stored_measures(study))


@_measures.put("measures_replace", takes=shapes.NewMeasuresSerializer, if_match=True, gives=shapes.MeasuresSerializer)
def replace_measures(request: Request, study: Study, given: Given) -> Response:
    """Replace a draft's measures. Right answers follow them. A change that drops any needs `confirm`."""
    with api_support.unless_changed(request, study, _stored_measures):
        notes = measures.replace(request.user, study, given["measures"], given["renamed"], confirm=given["confirm"])
    stored = _stored_measures(Study.objects.get(pk=study.pk))
    return api_support.tagged(stored | {"notes": notes}, stored)


@_file.get("study_file", files=["zip"])
def study_file(request: Request, study: Study) -> FileResponse:
    """The study file with its tables and images."""
    return zip_response(study, request.user.get_username())


@_queries.get("queries_list", parameters=[_SEARCH], lists=shapes.StudyQuerySerializer)
def list_queries(request: Request, study: Study) -> QuerySet[Query]:
    """The study's queries."""
    return material.queries_of(study, request.query_params.get("search", ""))


@_queries.post("queries_add", takes=shapes.NewQueriesSerializer, gives=shapes.NewQueriesSerializer, status=201)
def add_queries(request: Request, study: Study, given: Given) -> Document:
    """Add queries. Those that are there already are left out."""
    return shapes.NewQueriesSerializer({"queries": material.add_queries(study, given["queries"])}).data


@_remove_queries.post("queries_remove", takes=shapes.RemoveQueriesSerializer, gives=shapes.RemovedSerializer)
def remove_queries(request: Request, study: Study, given: Given) -> Document:
    """Remove many queries with their contexts. Without `confirm`, it only says what would be lost."""
    if unknown := set(given["ids"]).difference(study.queries.values_list("pk", flat=True)):
        raise InputError(f"The study has no query with the id {listing(sorted(unknown))}. Nothing was removed.")
    if not given["confirm"]:
        raise InputError(" ".join([*material.removal(study, given["ids"]), "To go ahead, set `confirm` to true."]))
    return {"removed": material.remove_queries(study, given["ids"], request.user.get_username())}


@_query.get("query_read", gives=shapes.StudyQuerySerializer)
def read_query(request: Request, study: Study, row: Query) -> Response:
    """One query."""
    return api_support.tagged(shapes.StudyQuerySerializer(row).data)


@_responses.get("query_responses_read", gives=shapes.QueryResponsesSerializer)
def read_responses(request: Request, study: Study, row: Query) -> dict[str, object]:
    """The responses to a query that annotators compare. They come in an upload or a study file."""
    return {"compared": material.compared(row)}


@_query.patch("query_change", takes=shapes.StudyQuerySerializer, if_match=True, gives=shapes.StudyQuerySerializer)
def change_query(request: Request, study: Study, row: Query, given: Given) -> Response:
    """Correct a query."""
    with api_support.unless_changed(request, study, partial(_stored_query, row.pk)):
        return api_support.tagged(shapes.StudyQuerySerializer(material.change_query(study, row.pk, given)).data)


@_query.delete("query_remove", status=204)
def remove_query(request: Request, study: Study, row: Query) -> None:
    """Remove a query with its contexts."""
    with api_support.unless_changed(request, study, partial(_stored_query, row.pk)):
        material.remove_queries(study, [row.pk], request.user.get_username())


@_conditions.get("conditions_list", lists=shapes.StudyConditionSerializer)
def list_conditions(request: Request, study: Study) -> QuerySet[Condition]:
    """The study's conditions."""
    return study.conditions.all()


@_conditions.post(
    "condition_add", takes=shapes.StudyConditionSerializer, gives=shapes.StudyConditionSerializer, status=201
)
def add_condition(request: Request, study: Study, given: Given) -> Document:
    """Add a condition."""
    return shapes.StudyConditionSerializer(material.add_condition(study, **given)).data


@_condition.get("condition_read", gives=shapes.StudyConditionSerializer)
def read_condition(request: Request, study: Study, row: Condition) -> Response:
    """One condition."""
    return api_support.tagged(shapes.StudyConditionSerializer(row).data)


@_condition.patch(
    "condition_change", takes=shapes.StudyConditionSerializer, if_match=True, gives=shapes.StudyConditionSerializer
)
def change_condition(request: Request, study: Study, row: Condition, given: Given) -> Response:
    """Change a condition."""
    with api_support.unless_changed(request, study, partial(_stored_condition, row.pk)):
        return api_support.tagged(shapes.StudyConditionSerializer(material.change_condition(study, row.pk, given)).data)


@_condition.delete("condition_remove", status=204)
def remove_condition(request: Request, study: Study, row: Condition) -> None:
    """Remove a condition with its tasks."""
    with api_support.unless_changed(request, study, partial(_stored_condition, row.pk)):
        material.remove_condition(study, row.pk)


@_plan.get("plan_read", gives=shapes.StudyPlanSerializer)
def read_plan(request: Request, study: Study) -> Response:
    """N and the stored plan."""
    stored = _stored_plan(study)
    return api_support.tagged(stored | {"planner_options": _planner_options(study)}, stored)


@_plan.put("plan_store", takes=shapes.NewPlanSerializer, if_match=True, gives=shapes.StudyPlanSerializer)
def store_plan(request: Request, study: Study, given: Given) -> Response:
    """Set N or a factorial study's annotators, or store a plan."""
    analysis: plans.AnyPlan | None = None
    if "simulation" in given:
        done = visible_to(request.user).filter(state=Simulation.State.DONE)
        if (simulation := done.filter(pk=given["simulation"]).first()) is None:
            raise InputError("No simulation with that id is done.")
        analysis = plan_of(simulation)
    elif "power" in given:
        if given["power"].get("test") in (DESIGN, FACTORIAL):
            raise InputError(f"POST a whole study's options to {reverse('api:simulations')}, and give its id here.")
        analysis = plans.compute(plans.Shape.of(study), {key: str(v) for key, v in given["power"].items()})
    with api_support.unless_changed(request, study, _stored_plan):
        if analysis:
            plans.adopt(study, analysis)
        elif "annotators" in given:
            settings.change(request.user, study, given)
        else:
            plans.set_directly(study, given.get("judgments_per_task") or given["by_condition"])
    return read_plan(request, Study.objects.get(pk=study.pk))


@_pilots.get("pilots_list", lists=shapes.PilotSerializer)
def list_pilots(request: Request, study: Study) -> Response:
    """The study's pilots."""
    found = access.studies_of(request.user).filter(pilot_of=study).order_by("pk")
    return api_support.page(request, found, lambda shown: (_described_pilot(study, pilot) for pilot in shown))


@_pilots.post("pilot_create", takes=shapes.NewPilotSerializer, gives=shapes.PilotSerializer, status=201)
def create_pilot(request: Request, study: Study, given: Given) -> Document:
    """Make a pilot."""
    return _described_pilot(study, pilots.create(request.user, study, **given))


@_rehearsals.post("rehearsal_start", takes=shapes.NewRehearsalSerializer, gives=shapes.RehearsalSerializer, status=202)
def start_rehearsal(request: Request, study: Study, given: Given) -> Response:
    """Send simulated annotators through the real pages."""
    on_copy = given.pop("on_copy")
    status = _described_rehearsal(jobs.request(request.user, study, given, on_copy=on_copy))
    return Response(status, 202, headers={"Location": status["status_url"]})


@_rehearsal.get("rehearsal_read", gives=shapes.RehearsalSerializer)
def read_rehearsal(request: Request, study: Study, row: Rehearsal) -> Document:
    """A rehearsal's progress."""
    return _described_rehearsal(row)


@_rehearsal.delete("rehearsal_cancel", gives=shapes.RehearsalSerializer)
def cancel_rehearsal(request: Request, study: Study, row: Rehearsal) -> Document:
    """Stop a rehearsal."""
    jobs.cancel(row)
    return _described_rehearsal(Rehearsal.objects.get(pk=row.pk))


def _stored_measures(study: Study) -> dict[str, Any]:
    return {"measures": measures.written(study.procedure)}


def _stored_query(pk: int, study: Study) -> Document:
    return shapes.StudyQuerySerializer(get_object_or_404(study.queries, pk=pk)).data


def _stored_condition(pk: int, study: Study) -> Document:
    return shapes.StudyConditionSerializer(get_object_or_404(study.conditions, pk=pk)).data


def _described_pilot(study: Study, pilot: Study) -> Document:
    facts = {"slug": pilot.slug, "status": pilot.status, "simulated": pilot.simulated}
    return facts | {"planner_options": pilots.planner_options(study, pilot)}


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


def _described_rehearsal(job: Rehearsal) -> dict[str, Any]:
    return jobs.describe(job) | {"status_url": reverse("api:setup_rehearsal", args=[job.study.slug, job.pk])}


def _planner_options(study: Study) -> dict[str, object] | None:
    if study.procedure.factors:
        own = factorial_plans.Shape.of(study)
        return own.options() | {"alpha": own.alpha} if own.queries else None
    return shape.options(DESIGN) if (shape := plans.Shape.of(study)).is_known else None


def _stored_plan(study: Study) -> dict[str, Any]:
    newest = study.plans.order_by("pk").last()
    sizes = dict(study.conditions.values_list("name", "judgments_per_task"))
    stored = {"by_condition": sizes, "analysis": newest and newest.analysis}
    if not study.procedure.factors:
        return stored
    size, summary = Size.of(study), " ".join(designs.factorial_size_in_words(study))
    figures = {"annotators": size.annotators, "vignettes_each": size.batch, "judgments": size.judgments}
    return stored | {"size": figures | {"showings": size.showings, "summary": summary}}

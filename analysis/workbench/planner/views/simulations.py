"""A whole study's simulation: start it, watch it, read it, and make it a study's quota."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from analysis.common.errors import InputError, Place, worded
from analysis.models import Simulation
from analysis.reports.presentation.plans import design_sections
from analysis.stats.power.design.result import DesignAnalysis
from analysis.stats.power.options import DESIGN
from analysis.workbench.planner import jobs
from analysis.workbench.planner.forms import planner_values
from analysis.workbench.planner.views.planner import after_storing, page_context
from annotation.files.writer import csv_chunks
from annotation.models import Role
from annotation.studies import plans
from annotation.team import access
from annotation.web.refusals import Refusal, back_to
from annotation.web.responses import attachment


@require_POST
def start(request: HttpRequest) -> HttpResponse:
    values = planner_values(DESIGN, request.POST)
    pilot, slug = values.get("pilot_study"), request.GET.get("study")
    study = access.study_for(request.user, slug) if slug else None
    context = page_context(request, values)
    with Refusal(context["form"]) as refusal:
        if pilot and pilot not in access.slugs_of(request.user):
            raise InputError(f"There is no study '{pilot}' among yours. Choose another pilot.", field="pilot_study")
        return _to_the_answer(request, jobs.request(values, access.signed_in(request.user), study).pk)
    return render(request, "planner/design.html", context | {"error": refusal}, status=400)


@require_safe
@never_cache
def show(request: HttpRequest, pk: int) -> HttpResponse:
    simulation = _visible(request, pk)
    context = page_context(request, _form_values(simulation)) | {"simulation": simulation}
    context["error"] = simulation.message
    if simulation.result:
        plan = DesignAnalysis.model_validate(simulation.result)
        context["answer"], *context["sections"] = design_sections(plan)
        context["warnings"] = [warning.message for warning in plan.warnings]
    return render(request, "planner/design.html", context)


@require_POST
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    jobs.check_may_cancel(request.user, _visible(request, pk))
    jobs.SimulationRunner.cancel(pk)
    return _to_the_answer(request, pk)


@require_safe
def heat_map(request: HttpRequest, pk: int) -> StreamingHttpResponse:
    grid = DesignAnalysis.model_validate(_finished(request, pk).result).heat_map
    if grid is None:
        raise Http404
    rows = (
        (queries, *cell)
        for queries, powers, costs in zip(grid.queries, grid.power, grid.cost, strict=True)
        for cell in zip(grid.judgments_per_task, powers, costs, strict=True)
    )
    return attachment("heat-map.csv", csv_chunks(["queries", "judgments_per_task", "approximate_power", "cost"], rows))


@require_POST
@back_to("planner:simulation", "pk")
def store(request: HttpRequest, pk: int) -> HttpResponse:
    study = access.study_for(request.user, request.POST.get("study", ""), Role.EDITOR)
    simulation = _finished(request, pk)
    try:
        warnings = plans.adopt(study, DesignAnalysis.model_validate(simulation.result))
    except plans.OtherStudyError as error:
        messages.error(
            request, worded((error, " The form now has the study's own values: simulate again."), Place.PAGE)
        )
        return redirect(reverse("planner:planner", query=_form_values(simulation) | {"study": study.slug}))
    return after_storing(request, study, warnings)


def _to_the_answer(request: HttpRequest, pk: int) -> HttpResponse:
    """The query string names the study that is being planned for, if there is one."""
    return redirect(reverse("planner:simulation", args=[pk], query=request.GET, fragment="answer"))


def _visible(request: HttpRequest, pk: int, **filters: str) -> Simulation:
    return get_object_or_404(jobs.visible_to(request.user), pk=pk, **filters)


def _finished(request: HttpRequest, pk: int) -> Simulation:
    return _visible(request, pk, state=Simulation.State.DONE)


def _form_values(simulation: Simulation) -> dict[str, str]:
    pilot = simulation.pilot and simulation.pilot.slug
    return planner_values(DESIGN, {"rates": None, "queries": None, "pilot_study": pilot} | simulation.options)

"""The planner's pages. The classical tests and the approximation answer at once. Simulations are jobs."""

from collections.abc import Iterable
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.http import urlencode
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from analysis.common.errors import Place, labels_of, worded
from analysis.models import Simulation
from analysis.reports.presentation.plans import power_curve, steps_table
from analysis.stats.power import power_analysis
from analysis.stats.power.design.result import DesignAnalysis
from analysis.stats.power.factorial.result import FactorialAnalysis
from analysis.stats.power.options import DESIGN, FACTORIAL, TESTS, PowerOptions
from analysis.stats.schemas import Notice
from analysis.workbench.planner import factorial, jobs, pages, questions, unsaved
from analysis.workbench.planner.forms import PILOT
from analysis.workbench.planner.inputs import Inputs
from annotation.files.writer import csv_chunks
from annotation.models import Role, Study
from annotation.studies import plans
from annotation.team import access
from annotation.web.refusals import Refusal, back_to
from annotation.web.responses import attachment

_TABS = {DESIGN: "Whole study", FACTORIAL: "Factorial study"} | {name: test.title for name, test in TESTS.items()}
_RECENT = 8


@require_safe
def planner(request: HttpRequest) -> HttpResponseBase:
    if _asks_for_a_factorial(request):
        own = factorial.Inputs(_factorial_study(_named_study(request)), request.GET.dict())
        is_stored = own.stored is not None and own.values == factorial.Inputs(own.study, {}).values
        shown = factorial.plan_context(own.stored) if own.stored and is_stored else {}
        return _factorial_page(request, factorial.form_context(own) | shown | {"is_stored": is_stored})
    inputs = _inputs(request)
    context, values = _page_context(request, inputs), inputs.values
    if inputs.test == DESIGN:
        if request.GET.get("file") == "heat-map.csv" and inputs.stored and "heat_map" in inputs.stored:
            return _heat_map_file(inputs.stored)
        recent = jobs.visible_to(request.user).order_by("-pk")[:_RECENT]
        return render(request, "planner/design.html", context | pages.opening_context(inputs) | {"recent": recent})
    passed_on = {name: value for name, value in inputs.typed.items() if name not in values}
    context |= {"query": urlencode(values), "passed_on": {"test": inputs.test} | passed_on | _kept(request)}
    with Refusal(context["form"]) as refusal:
        analysis = power_analysis(values)
    if refusal:
        return render(request, "planner/classical.html", context | {"error": refusal}, status=400)
    if request.GET.get("format") == "csv":
        return attachment("power-curve.csv", csv_chunks(["n", "power"], ((p.n, p.power) for p in analysis.curve)))
    result = {
        "analysis": analysis,
        "steps": steps_table(analysis.steps),
        "chart": power_curve(analysis, TESTS[inputs.test].unit),
    }
    return render(request, "planner/classical.html", context | result)


@require_safe
@never_cache
def sketch(request: HttpRequest) -> HttpResponseBase:
    """The part of the page that follows what is typed, or its curve as CSV."""
    context = pages.sketch_context(Inputs(request.user, DESIGN, _named_study(request), request.GET.dict()))
    if request.GET.get("format") != "csv":
        return render(request, "planner/sketch.html", context)
    if (plan := context["sketch"].plan) is None:
        raise Http404
    rows = ((size.n, size.annotators, size.cost, size.power) for size in plan.curve)
    header = ["judgments_per_task", "annotators", "cost", "approximate_power"]
    return attachment("power-curve.csv", csv_chunks(header, rows))


@require_POST
def store_plan(request: HttpRequest) -> HttpResponse:
    study, values = access.study_for(request.user, request.POST.get("study", ""), Role.EDITOR), _inputs(request).values
    if values["test"] == DESIGN:
        raise Http404
    with Refusal(labels=labels_of(PowerOptions)) as refusal:
        return _after_storing(request, study, plans.adopt(study, plans.compute(plans.Shape.of(study), values)))
    refusal.tell(request)
    return redirect("reports:study", study.slug)


def _after_storing(request: HttpRequest, study: Study, warnings: Iterable[Notice]) -> HttpResponse:
    if study.procedure.factors:
        annotators = Study.objects.get(pk=study.pk).procedure.annotators
        messages.success(request, f"The plan is stored for {study}. Annotators: {annotators:,}.")
    elif study.procedure.sizing:
        messages.success(request, f"The plan is stored for {study}, as a forecast. The study still sizes itself.")
    else:
        sizes = dict(study.conditions.values_list("name", "judgments_per_task"))
        quota = ", ".join(f"{size:,} under {study.condition_looks[name].label}" for name, size in sizes.items())
        if len(set(sizes.values())) == 1:
            quota = f"{sizes.popitem()[1]:,}"
        done = "The plan is stored" if study.plans.exists() else "The cap is set"
        messages.success(request, f"{done} for {study}. Judgments per task: {quota}.")
    for warning in warnings:
        if warning.code == plans.IGNORES_DESIGN:
            messages.warning(request, warning.message)
    return redirect(reverse("setup:plan", args=[study.slug], query=_kept(request)))


def _kept(request: HttpRequest) -> dict[str, str]:
    """What was typed on the Plan step, for the way back to it."""
    return unsaved.typed_in(request.GET) | unsaved.typed_in(request.POST)


def _page_context(request: HttpRequest, inputs: Inputs) -> dict[str, Any]:
    path = reverse("planner:planner")
    return pages.form_context(inputs, path) | {
        "passed_on": _kept(request),
        "kept_query": urlencode(_kept(request)),
        "tabs": [
            (title, f"{path}?{urlencode(inputs.for_tab(test) | _kept(request))}", test == inputs.test)
            for test, title in _TABS.items()
            if test != FACTORIAL or inputs.study is None
        ],
        "action": reverse("planner:simulations", query={"study": inputs.study.slug} if inputs.study else {}),
        "drafts": access.studies_of(inputs.user, Role.EDITOR).filter(state=Study.State.DRAFT).order_by("-pk"),
    }


def _asks_for_a_factorial(request: HttpRequest) -> bool:
    """A study with factors has no other kind of plan."""
    return request.GET.get("test") == FACTORIAL or _factorial_study(_named_study(request)) is not None


def _factorial_study(study: Study | None) -> Study | None:
    return study if study and study.procedure.factors else None


def _factorial_page(request: HttpRequest, context: dict[str, Any]) -> HttpResponse:
    path = reverse("planner:planner")
    tabs = [(title, f"{path}?test={test}", test == FACTORIAL) for test, title in _TABS.items() if not context["chosen"]]
    status = 400 if request.method == "POST" else 200
    return render(request, "planner/factorial.html", context | {"tabs": tabs}, status=status)


def _start_factorial(request: HttpRequest) -> HttpResponse:
    inputs = factorial.Inputs(_factorial_study(_named_study(request)), request.POST.dict())
    context = factorial.form_context(inputs)
    with Refusal(context["form"], factorial.LABELS) as refusal:
        return _to_the_answer(request, jobs.request(inputs.options(), access.signed_in(request.user), inputs.study).pk)
    return _factorial_page(request, context | {"error": refusal})


def _show_factorial(request: HttpRequest, simulation: Simulation) -> HttpResponse:
    inputs = factorial.Inputs.of_options(_factorial_study(simulation.study), simulation.options)
    context = factorial.form_context(inputs) | {"simulation": simulation, "error": simulation.message}
    if simulation.result:
        plan = FactorialAnalysis.model_validate(simulation.result)
        is_stored = inputs.stored is not None and inputs.stored.options == plan.options
        drafts = access.studies_of(request.user, Role.EDITOR).filter(state=Study.State.DRAFT)
        can_store = not is_stored and inputs.study is not None and drafts.filter(pk=inputs.study.pk).exists()
        context |= factorial.plan_context(plan) | {"is_stored": is_stored, "can_store": can_store}
    return _factorial_page(request, context)


def _named_study(request: HttpRequest) -> Study | None:
    return access.study_for(request.user, slug) if (slug := request.GET.get("study")) else None


def _inputs(request: HttpRequest) -> Inputs:
    """Return the form's values from the query string, for the study that it names, if any."""
    if (test := request.GET.get("test", DESIGN)) not in (DESIGN, *TESTS):
        raise Http404
    return Inputs(request.user, test, _named_study(request), request.GET.dict())


@require_POST
def start(request: HttpRequest) -> HttpResponse:
    if _asks_for_a_factorial(request):
        return _start_factorial(request)
    inputs = pages.posted(request, _named_study(request))
    if request.POST.get("form") == "update":
        return redirect(reverse("planner:planner", query=inputs.typed | _kept(request), fragment="answer"))
    context = _page_context(request, inputs)
    with Refusal(context["form"]) as refusal:
        options = questions.plan_options(inputs.values)
        jobs.check_pilot(request.user, options.get(PILOT))
        return _to_the_answer(request, jobs.request(options, access.signed_in(request.user), inputs.study).pk)
    return render(request, "planner/design.html", context | {"error": refusal, "is_confirmed": True}, status=400)


@require_safe
@never_cache
def show(request: HttpRequest, pk: int) -> HttpResponse:
    simulation = _visible(request, pk)
    if jobs.is_factorial(simulation):
        return _show_factorial(request, simulation)
    inputs = Inputs.of_simulation(request.user, _named_study(request), simulation)
    context: dict[str, Any] = _page_context(request, inputs) | {"simulation": simulation, "error": simulation.message}
    context["is_confirmed"] = bool(simulation.result or simulation.message or not simulation.has_ended)
    if simulation.result:
        names = plans.Shape.of(simulation.study).conditions if simulation.study else []
        context |= pages.plan_context(inputs, simulation.result, names)
        context["is_stored"] &= inputs.stored is not None and inputs.stored["summary"] == simulation.result["summary"]
    if simulation.has_ended:
        context |= pages.sketch_context(inputs)
    return render(request, "planner/design.html", context)


@require_POST
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    jobs.check_may_cancel(request.user, _visible(request, pk))
    jobs.SimulationRunner.cancel(pk)
    return _to_the_answer(request, pk)


@require_safe
def heat_map(request: HttpRequest, pk: int) -> HttpResponseBase:
    if jobs.is_factorial(simulation := _finished(request, pk)):
        raise Http404
    return _heat_map_file(simulation.result)


def _heat_map_file(analysis: object) -> HttpResponseBase:
    grid = DesignAnalysis.model_validate(analysis).heat_map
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
        warnings = plans.adopt(study, jobs.plan_of(simulation))
    except plans.OtherStudyError as error:
        remedy = " The form now has the study's own values: simulate again."
        messages.error(request, worded((error, remedy), Place.PAGE))
        fitted = Inputs.of_simulation(request.user, study, simulation).fitted()
        return redirect(reverse("planner:planner", query=fitted.typed | _kept(request)))
    return _after_storing(request, study, warnings)


def _to_the_answer(request: HttpRequest, pk: int) -> HttpResponse:
    """Redirect to the simulation's page. The query string, which may name the study being planned, is kept."""
    return redirect(
        reverse("planner:simulation", args=[pk], query=request.GET.dict() | _kept(request), fragment="answer")
    )


def _visible(request: HttpRequest, pk: int, **filters: str) -> Simulation:
    return get_object_or_404(jobs.visible_to(request.user), pk=pk, **filters)


def _finished(request: HttpRequest, pk: int) -> Simulation:
    return _visible(request, pk, state=Simulation.State.DONE)

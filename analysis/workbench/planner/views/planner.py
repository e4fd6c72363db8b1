"""The planner's page. The classical tests answer at once; a whole study goes on to `simulations`."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.http import urlencode
from django.views.decorators.http import require_POST, require_safe

from analysis.common.errors import labels_of
from analysis.reports.presentation.plans import power_curve, steps_table
from analysis.stats.power import power_analysis
from analysis.stats.power.options import DESIGN, TESTS, PowerOptions
from analysis.stats.schemas import Notice
from analysis.workbench.planner import jobs
from analysis.workbench.planner.forms import PlannerForm, planner_values
from annotation.files.writer import csv_chunks
from annotation.models import Role, Study
from annotation.studies import plans
from annotation.team import access
from annotation.web.refusals import Refusal
from annotation.web.responses import attachment

_TABS = {DESIGN: "Whole study"} | {name: test.title for name, test in TESTS.items()}
_RECENT = 8


@require_safe
def planner(request: HttpRequest) -> HttpResponseBase:
    values = _values(request)
    test = values["test"]
    if test == DESIGN:
        recent = jobs.visible_to(request.user).order_by("-pk")[:_RECENT]
        return render(request, "planner/design.html", page_context(request, values) | {"recent": recent})
    context: dict[str, Any] = page_context(request, values) | {"query": urlencode(values)}
    with Refusal(context["form"]) as refusal:
        analysis = power_analysis(values)
    if refusal:
        return render(request, "planner/classical.html", context | {"error": refusal}, status=400)
    if request.GET.get("format") == "csv":
        return attachment("power-curve.csv", csv_chunks(["n", "power"], ((p.n, p.power) for p in analysis.curve)))
    result = {
        "analysis": analysis,
        "steps": steps_table(analysis.steps),
        "chart": power_curve(analysis, TESTS[test].unit),
        "warnings": [warning.message for warning in analysis.warnings],
    }
    return render(request, "planner/classical.html", context | result)


@require_POST
def store_plan(request: HttpRequest) -> HttpResponse:
    study, values = access.study_for(request.user, request.POST.get("study", ""), Role.EDITOR), _values(request)
    if values["test"] == DESIGN:
        raise Http404
    with Refusal(labels=labels_of(PowerOptions)) as refusal:
        return after_storing(request, study, plans.adopt(study, plans.compute(plans.Shape.of(study), values)))
    refusal.tell(request)
    return redirect("reports:study", study.slug)


def after_storing(request: HttpRequest, study: Study, warnings: Iterable[Notice] = ()) -> HttpResponse:
    sizes = dict(study.conditions.values_list("name", "judgments_per_task"))
    quota = ", ".join(f"{size:,} under {name}" for name, size in sizes.items())
    if len(set(sizes.values())) == 1:
        quota = f"{sizes.popitem()[1]:,}"
    done = "The plan is stored" if study.plans.exists() else "The cap is set"
    messages.success(request, f"{done} for {study}. Judgments per task: {quota}.")
    for warning in warnings:
        if warning.code == plans.IGNORES_DESIGN:
            messages.warning(request, warning.message)
    return redirect("setup:plan", study.slug)


def page_context(request: HttpRequest, values: Mapping[str, str]) -> dict[str, Any]:
    drafts = access.studies_of(request.user, Role.EDITOR).filter(state=Study.State.DRAFT).order_by("-pk")
    chosen = next((draft for draft in drafts if draft.slug == request.GET.get("study")), None)
    return {
        "tabs": _TABS,
        "test": values["test"],
        "form": PlannerForm(values["test"], values, access.studies_of(request.user)),
        "drafts": drafts,
        "chosen": chosen,
        "order": plans.Shape.of(chosen).conditions if chosen else [],
    }


def _values(request: HttpRequest) -> dict[str, str]:
    test, given = request.GET.get("test", DESIGN), dict[str, object](request.GET.items())
    if test not in _TABS:
        raise Http404
    slug = request.GET.get("study")
    if slug and (shape := plans.Shape.of(access.study_for(request.user, slug))).is_known:
        # As something to start from, an effect that a study of this size can find.
        other = 0.55 if min(shape.tasks.values()) >= 200 else 0.7
        given = {"rates": [0.5, *[other] * max(len(shape.conditions) - 1, 1)]} | given | shape.options(test)
        if test == DESIGN:
            given = shape.fitted(given)
    return planner_values(test, given)

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import urlencode
from django.views.decorators.http import require_POST, require_safe

from analysis.forms import PlannerForm, example_values
from analysis.presentation import charts
from analysis.stats.errors import InputError
from analysis.stats.power import power_analysis
from analysis.stats.power.options import COMMON_OPTIONS, TESTS, PowerOptions, flag
from analysis.views.downloads import attachment
from annotation import studies
from annotation.models import Study
from annotation.tables.writer import csv_chunks


@require_safe
def planner(request: HttpRequest) -> HttpResponseBase:
    values = _values(request)
    test = values["test"]
    context = {
        "tests": TESTS,
        "test": test,
        "form": PlannerForm(test, values),
        "query": urlencode(values),
        "drafts": Study.objects.filter(state=Study.State.DRAFT).order_by("-pk"),
    }
    try:
        analysis = power_analysis(values)
    except InputError as error:
        return render(request, "analysis/planner.html", context | {"error": _in_form_words(str(error))}, status=400)
    if request.GET.get("format") == "csv":
        return attachment("power-curve.csv", csv_chunks(["n", "power"], ((p.n, p.power) for p in analysis.curve)))
    result = {
        "analysis": analysis,
        "chart": charts.power_curve(analysis, TESTS[test].unit),
        "warnings": [_in_form_words(warning.message) for warning in analysis.warnings],
    }
    return render(request, "analysis/planner.html", context | result)


@require_POST
def store_plan(request: HttpRequest) -> HttpResponse:
    study = get_object_or_404(Study, slug=request.POST.get("study", ""))
    try:
        analysis = studies.store_plan(study, _values(request))
    except InputError as error:
        messages.error(request, _in_form_words(str(error)))
    else:
        messages.success(request, f"The plan is stored: each task will get {analysis.judgments_per_task:,} judgments.")
    return redirect("analysis:study", study.slug)


def _values(request: HttpRequest) -> dict[str, str]:
    test = request.GET.get("test", "anova")
    if test not in TESTS:
        raise Http404
    given = {name: request.GET[name] for name in (*TESTS[test].options, *COMMON_OPTIONS) if name in request.GET}
    return {"test": test} | example_values(test) | given


def _in_form_words(message: str) -> str:
    """Messages name options as the command line spells them; on the page they have labels."""
    for name in sorted(PowerOptions.model_fields, key=len, reverse=True):
        message = message.replace(flag(name), f'"{PowerOptions.model_fields[name].title}"')
    return message

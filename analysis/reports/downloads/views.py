"""A study's page of downloads. Like the dashboard, it only reads stored reports."""

from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from analysis.common.vocabulary import USABLE
from analysis.exchange import export, release_layout
from analysis.reports import extracts, jobs, methods, storage
from analysis.reports.downloads import responses
from analysis.reports.presentation import topics
from annotation import interim
from annotation.models import Role, Study
from annotation.studies.judgment_counts import Census
from annotation.team import access
from annotation.web.refusals import Refusal


@require_safe
@never_cache
def overview(request: HttpRequest, slug: str) -> HttpResponse:
    study = get_object_or_404(Study, slug=slug)
    context = {"study": study, "export_files": export.FILES, "interim": interim.is_interim(study), **_results(study)}
    context |= _layout(request, study, context["census"])
    return render(request, "downloads/study.html", context)


# One annotator's answers, comments and replies are side by side in these files.
@access.needs(read=Role.EDITOR)
@require_safe
def data(request: HttpRequest, slug: str) -> HttpResponseBase:
    return responses.data(request, get_object_or_404(Study, slug=slug))


@require_safe
def in_layout(request: HttpRequest, slug: str) -> HttpResponseBase:
    study = get_object_or_404(Study, slug=slug)
    return _or_back(request, study, lambda: responses.in_layout(request, study))


@require_safe
def result(request: HttpRequest, slug: str, name: str) -> HttpResponseBase:
    study = get_object_or_404(Study, slug=slug)
    return _or_back(request, study, lambda: responses.result(request, study, name))


def _or_back(request: HttpRequest, study: Study, download: Callable[[], HttpResponseBase]) -> HttpResponseBase:
    with Refusal() as refusal:
        return download()
    refusal.tell(request)
    return redirect(reverse("downloads:study", args=[study.slug], query=request.GET))


def _results(study: Study) -> dict[str, Any]:
    # Asked first, so that a report which arrives in between is never called current too soon.
    is_current = storage.is_current(study, storage.latest(study))
    outline, census = storage.outline(study), extracts.census_of(study)
    if not (outline and outline.report.judgments):
        failure = jobs.failure(study)
        return {"census": census, "failure": failure, "computing": not failure and USABLE in census.statuses}
    parts = {"People": outline.sections, "Models": topics.of_judges(outline.report)}
    return {
        "census": census,
        "results": {"is_current": is_current, "methods": methods.paragraph(study, outline.report, is_current, census)},
        "parts": {name: sections for name, sections in parts.items() if sections},
    }


def _layout(request: HttpRequest, study: Study, census: Census) -> dict[str, Any]:
    fit = extracts.survey(study, release_layout.Fit) or release_layout.fit(study, census)
    return {
        "misfit": fit.misfit,
        "conditions": list(study.conditions.values_list("name", flat=True)),
        "chosen": {intent: request.GET.get(intent) or usual for intent, usual in fit.usual.items()},
    }

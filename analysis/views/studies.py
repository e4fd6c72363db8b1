"""The list of studies and each study's dashboard. Pages only read stored reports; workers compute them."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.db.models import Sum
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from analysis import reports
from analysis.exchange import export
from analysis.models import ReportJob
from analysis.presentation import charts, sentences
from analysis.presentation.sections import sections
from analysis.stats.errors import InputError
from analysis.stats.report import Report
from annotation import studies
from annotation.models import Study
from annotation.progress import study_status


@require_safe
def study_list(request: HttpRequest) -> HttpResponse:
    rows = Study.objects.annotate(usable=Sum("tallies__usable"), wanted=Sum("tallies__wanted")).order_by("-pk")
    return render(request, "analysis/studies.html", {"studies": rows})


@require_safe
@never_cache
def dashboard(request: HttpRequest, slug: str) -> HttpResponse:
    study = get_object_or_404(Study, slug=slug)
    status = study_status(study)
    context = {
        "study": study,
        "status": status,
        "join_url": (settings.CASEBENCH_URL or request.build_absolute_uri("/")[:-1]) + study.join_path,
        "progress_chart": charts.progress(status["conditions"]),
        "conditions": [(condition, status["conditions"][condition.name]) for condition in study.conditions.all()],
        "plan": study.plans.order_by("pk").last(),
        "export_files": export.FILES,
    }
    return render(request, "analysis/dashboard.html", context | _results(study))


@require_POST
def change_state(request: HttpRequest, slug: str) -> HttpResponse:
    study = get_object_or_404(Study, slug=slug)
    if (action := request.POST.get("action", "")) not in studies.ACTIONS:
        raise Http404
    try:
        studies.change_state(study, action)
    except InputError as error:
        messages.error(request, str(error))
    return redirect("analysis:study", slug)


def _results(study: Study) -> dict[str, Any]:
    stored = reports.latest(study)
    state = {
        "stale": not reports.is_current(study, stored),
        "failure": ReportJob.objects.filter(study=study).values_list("error", flat=True).first(),
    }
    if stored is None or not stored.summary["judgments"] or stored.method_version != reports.METHOD_VERSION:
        return state
    report = Report.model_validate(reports.whole(study))
    return state | {
        "computed_at": stored.created_at,
        "size": sentences.size(report),
        "warnings": [warning for warning in report.warnings if warning.code != "simulated"],
        "sections": list(sections(report)),
    }

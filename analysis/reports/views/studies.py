"""Each study's dashboard. Pages only read stored reports; workers compute them."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from analysis.common.errors import InputError
from analysis.exchange import export
from analysis.reports import extracts, jobs, storage
from analysis.reports.forms import AnalysisForm, ScoringForm, SettingsForm
from analysis.reports.presentation import first_screen
from analysis.reports.settings import Examples, change_settings, label_examples
from analysis.stats.scoring.schemas import is_about_models
from annotation import interim
from annotation.models import Study
from annotation.studies.judgment_counts import Census
from annotation.studies.status import study_status
from annotation.team import blinding
from annotation.web import edits
from annotation.web.refusals import NOTHING_CHANGED, Refusal


@require_safe
@never_cache
def dashboard(request: HttpRequest, study: Study) -> HttpResponse:
    shown = _results(study) if blinding.reveal(study, request.user.get_username()) else {"blind": True}
    census = extracts.survey(study, Census)
    status = study_status(study, census.statuses if census else None)
    context = {
        "study": study,
        "status": status,
        "settings_form": AnalysisForm(study),
        "export_files": export.FILES,
    }
    return render(request, "reports/dashboard.html", context | shown)


@require_POST
def change_analysis(request: HttpRequest, slug: str) -> HttpResponse:
    return _change_settings(request, slug, AnalysisForm, "reports:results")


@require_POST
def change_scoring(request: HttpRequest, slug: str) -> HttpResponse:
    return _change_settings(request, slug, ScoringForm, "reports:models")


def _change_settings(request: HttpRequest, slug: str, kind: type[SettingsForm], route: str) -> HttpResponse:
    examples = label_examples(get_object_or_404(Study, slug=slug))
    with edits.editing(request, slug) as study:
        form = kind(study, request.POST)
        # Only a clash with a colleague's change is an error of the whole form.
        if not form.non_field_errors():
            _save_settings(request, study, form, examples)
            return redirect(route, slug)
    context = {"study": study, "form": form, "back": reverse(route, args=[slug])}
    return render(request, "reports/changed_settings.html", context, status=400)


def _save_settings(request: HttpRequest, study: Study, form: SettingsForm, examples: Examples) -> None:
    with Refusal(form) as refusal:
        if not form.is_valid():
            raise InputError(" ".join(f"{field.label}: {field.errors[0]}" for field in form if field.errors))
        change_settings(study, form.cleaned_data, request.user.get_username(), examples)
    refusal.tell(request, NOTHING_CHANGED)
    if not refusal:
        messages.success(request, "The settings are saved. The report will follow in a few seconds.")
        edits.tell_of_kept(request, form.kept)
        if {"baseline", "correction"} & set(form.changed_data) and study.plans.exists():
            messages.warning(request, "The stored plan was made for other comparisons, so its power may not hold.")


def report_state(study: Study) -> dict[str, Any]:
    """Return what a page says above a report: whether it is interim or out of date, and why its job failed."""
    return {
        "interim": interim.is_interim(study),
        "stale": not storage.is_current(study, storage.latest(study)),
        "failure": jobs.failure(study),
    }


def _results(study: Study) -> dict[str, Any]:
    state = report_state(study)
    outline = storage.outline(study)
    if outline is None or not (report := outline.report).judgments:
        return state
    warnings = [*interim.notices(study), *(row for row in report.warnings if not is_about_models(row.code))]
    return state | {
        "computed_at": outline.computed_at,
        "needs_settings": report.outcome is None and not report.adaptive,
        **first_screen.context(report, outline.sections, warnings, study.condition_looks),
    }

"""How models agree with a study's annotators. Like the dashboard, these pages only read stored reports."""

from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from analysis.common.vocabulary import PROTOCOLS, USABLE
from analysis.models import Prediction
from analysis.reports import storage
from analysis.reports.downloads.responses import focus_in
from analysis.reports.extracts import Outline
from analysis.reports.forms import DisagreementFilter, ScoringForm
from analysis.reports.navigation import navigation
from analysis.reports.presentation import first_screen, topics
from analysis.reports.presentation.judges import disagreements as browsing
from analysis.reports.presentation.judges.words import title
from analysis.reports.views.studies import report_state
from analysis.stats.finding import measures
from analysis.stats.schemas import is_gap
from analysis.stats.scoring.schemas import MOST_DISAGREEMENTS, SAFETY, is_about_models
from annotation.models import Study

_PER_PAGE = 10
_OF_THE_REFERENCE = ("stated_rate_mismatch", "votes_copy_intended_label")
_OF_THE_FACTORS = ("judge_effects_omitted", "judge_effects_undefined", "judge_gap_undefined", "judge_ratio_undefined")


@require_safe
@never_cache
def overview(request: HttpRequest, study: Study) -> HttpResponse:
    context, form = _shared(request, study), ScoringForm(study)
    if report := context["report"] or context["unscored"]:
        others = (*_OF_THE_REFERENCE, *_OF_THE_FACTORS)
        notices = [row for row in report.warnings if is_about_models(row.code) or row.code in others]
        notices = first_screen.readable(notices, study.condition_looks)
        context |= {
            "sections": topics.of_judges(report),
            "warnings": [row.message for row in notices if not is_gap(row.code)],
            "gaps": [row for row in notices if is_gap(row.code)],
        }
    context["settings_form"] = form
    return render(request, "reports/models.html", context)


@require_safe
@never_cache
def disagreements(request: HttpRequest, study: Study) -> HttpResponse:
    context = _shared(request, study)
    if (report := context["report"]) and report.models:
        form = DisagreementFilter(report, request.GET)
        own = [row for row in report.worst if title(row) == form.data["judge"]]
        page = Paginator(list(filter(form.keeps, own)), _PER_PAGE).get_page(request.GET.get("page"))
        context |= {"form": form, "page": page, "cases": list(browsing.cases(study, list(page), report.measure))}
        context["judge"] = next(row for row in report.models if title(row) == form.data["judge"])
        with_sides = any(title(row) == form.data["judge"] for row in report.errors)
        context["answered_any"] = with_sides if context["judge"].kind == SAFETY else context["judge"].scored
        context["cut_at"] = MOST_DISAGREEMENTS if len(own) == MOST_DISAGREEMENTS else None
    return render(request, "reports/disagreements.html", context)


def _stays_unscored(study: Study, outline: Outline, state: dict[str, Any]) -> bool:
    """Among several measures or options, one with no scores need not be waiting for the next report."""
    if (measure := outline.report.measure) is None:
        return False
    asked = Prediction.objects.filter(judge__study=study, measure__in=[measure.id, *[""] * measure.primary])
    return bool(outline.report.options) or not (state["stale"] and asked.exists())


def _shared(request: HttpRequest, study: Study) -> dict[str, Any]:
    protocol = request.GET.get("protocol", study.analysis.protocol)
    if protocol not in PROTOCOLS:
        raise Http404
    outline, state = storage.outline(study, protocol, focus_in(request)), report_state(study)
    report = outline.report if outline and (outline.report.models or outline.report.ablations) else None
    return {
        **navigation(study, outline, protocol=protocol),
        "about": outline and measures.title(outline.report),
        "unscored": outline.report if outline and not report and _stays_unscored(study, outline, state) else None,
        "study": study,
        "protocol": protocol,
        "protocols": PROTOCOLS,
        "report": report,
        **state,
        "has_predictions": Prediction.objects.filter(judge__study=study).exists(),
        "has_judgments": study.judgments.filter(status=USABLE).exists(),
    }

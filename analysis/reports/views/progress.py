"""How far a study's collection has come, and the buttons that pause and end it."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from analysis.common.settings import declaration
from analysis.reports import extracts
from analysis.reports.presentation import sizing
from analysis.reports.presentation.outlook import tiles
from analysis.reports.presentation.plans import steps_table
from analysis.stats.design_schemas.sizing import SizingRule
from analysis.stats.power.result import Step
from annotation import interim
from annotation.files.writer import csv_chunks
from annotation.models import Role, Study
from annotation.studies import ceilings, lifecycle
from annotation.studies.attention import matters
from annotation.studies.judgment_counts import Census
from annotation.studies.outlook import outlook
from annotation.studies.sizing_status import SizingStatus, sizing_status
from annotation.studies.status import ConditionProgress, study_status
from annotation.team import access, blinding, guards
from annotation.web.refusals import NOTHING_CHANGED, back_to
from annotation.web.responses import attachment, site_address

_CEILINGS = {name: declaration(SizingRule, name).label for name in ceilings.NAMES}


@require_safe
@never_cache
def progress(request: HttpRequest, study: Study) -> HttpResponse:
    if study.state == Study.State.IMPORTED:
        return redirect("reports:results", study.slug)
    census = extracts.survey(study, Census)
    status = study_status(study, census.statuses if census else None)
    conditions = {name: ConditionProgress(**row) for name, row in status["conditions"].items()}
    ahead, plan = outlook(study, conditions), study.plans.order_by("pk").last()
    context = {
        "study": study,
        "status": status,
        "is_interim": interim.is_interim(study),
        "leased": sum(row.leased for row in conditions.values()),
        "outlook": ahead,
        "tiles": tiles(ahead),
        "matters": matters(study, guards.role_in(request) or Role.VIEWER, ahead.quiet_since),
        "join_url": site_address(request) + status["link_path"],
        "conditions": [(row, study.condition_looks[row.name], conditions[row.name]) for row in study.conditions.all()],
        "plan": plan,
        "steps": plan and steps_table(map(Step.model_validate, plan.analysis["steps"]), cost=plan.analysis.get("cost")),
    }
    if standing := status["sizing"] and SizingStatus.model_validate(status["sizing"]):
        context |= {
            "sizing": standing,
            "sizing_tiles": sizing.tiles(study, standing),
            "sizing_chart": sizing.chart(study, standing),
            "sizing_table": sizing.table(study, standing),
            "may_need_more": context["is_interim"]
            or not all(row.decision == "reached" for row in standing.rounds[-1:]),
            "blind": blinding.was_never_seen(study),
        }
    return render(request, "reports/progress.html", context)


@require_safe
def rounds(request: HttpRequest, study: Study) -> HttpResponseBase:
    rows = sizing.rows(study, standing) if (standing := sizing_status(study)) else []
    return attachment(f"{study.slug}-rounds.csv", csv_chunks(sizing.COLUMNS, rows))


@access.needs(write=Role.OWNER)
@require_POST
@back_to("reports:progress", "study", lead=NOTHING_CHANGED, labels=_CEILINGS)
def raise_ceiling(request: HttpRequest, study: Study) -> HttpResponse:
    is_raised = ceilings.raise_to(study, request.POST.dict(), request.user.get_username())
    messages.success(request, "The ceiling is raised." if is_raised else "That is the ceiling already.")
    return redirect("reports:progress", study.slug)


@require_POST
@back_to("reports:progress", "study")
def change_state(request: HttpRequest, study: Study) -> HttpResponse:
    if (action := request.POST.get("action", "")) not in lifecycle.ACTIONS:
        raise Http404
    if action == "open" and study.state == Study.State.DRAFT:
        messages.info(request, "Read the pre-launch check, and open the study from here.")
        return redirect("setup:launch", study.slug)
    lifecycle.change_state(study, action, request.user.get_username())
    return redirect("reports:progress", study.slug)

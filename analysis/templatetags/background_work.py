from typing import Any

from django import template

from analysis.models import ReportJob
from analysis.reports import jobs
from analysis.workbench.planner.jobs import SimulationRunner
from annotation.jobs import stalls
from annotation.models import Study

register = template.Library()


@register.inclusion_tag("site/stalls.html", takes_context=True)
def stalled_jobs(context: template.Context) -> dict[str, Any]:
    """Those of the page's simulation or study."""
    if context.get("simulation"):
        found = [] if context["simulation"].has_ended else stalls.of_kind(SimulationRunner)
    else:
        study = context.get("study")
        found = stalls.of_study(study) if isinstance(study, Study) and study.pk else []
    return {"stalls": found, "remedy": stalls.remedy(), "resting": _resting_report(context)}


def _resting_report(context: template.Context) -> ReportJob | None:
    """Only on a page that shows an out-of-date report."""
    job = ReportJob.objects.filter(study=context["study"]).first() if context.get("stale") else None
    return job if job and jobs.is_resting(job) else None

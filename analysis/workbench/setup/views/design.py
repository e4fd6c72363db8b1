"""The page of the plan step on which the design is chosen."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from analysis.stats.designs.counterbalanced.schemas import WHEN_BETWEEN_IS_SAFER
from analysis.workbench.setup.settings_forms import DesignForm
from analysis.workbench.setup.views.pages import page, saved, sent, show
from annotation.studies import plans
from annotation.web import edits


@page
def design(request: HttpRequest, slug: str) -> HttpResponse:
    with edits.editing(request, slug) as study:
        form, can_plan = DesignForm(study, sent(request, "design")), plans.Shape.of(study).is_known
        response = saved(request, form, "plan")
    if response:
        to_planner = can_plan and request.POST.get("onward") == "planner"
        return redirect(reverse("planner:planner", query={"study": slug})) if to_planner else response
    return show(request, study, "plan", "design", form=form, can_plan=can_plan, safer=WHEN_BETWEEN_IS_SAFER)

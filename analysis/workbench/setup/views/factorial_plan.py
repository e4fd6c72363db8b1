"""The Plan step of a factorial study, whose size is its annotators and their batches."""

from django.http import HttpRequest, HttpResponse

from analysis.workbench.planner import factorial
from analysis.workbench.setup import designs
from analysis.workbench.setup.settings_forms import AnnotatorsForm
from analysis.workbench.setup.views.pages import saved, sent, show
from annotation.web import edits


def plan(request: HttpRequest, slug: str) -> HttpResponse:
    with edits.editing(request, slug) as study:
        size = AnnotatorsForm(study, sent(request, "size"))
        response = saved(request, size, "plan")
    return response or show(
        request,
        study,
        "plan",
        "plan_factorial",
        size=size,
        sentences=designs.factorial_size_in_words(study),
        design=designs.in_words(study.procedure),
        has_queries=study.queries.exists(),
        **factorial.form_context(factorial.Inputs(study, {})),
    )

"""Estimate a drafting job, start it, watch it, cancel it and resume it."""

from collections.abc import Mapping
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from analysis.judges.forms import LimitsForm, OptionsForm
from analysis.llm.options import Limits, actor_of, parse
from analysis.llm.status import spending
from analysis.models import DraftingJob, DraftingReply
from analysis.providers.safe_text import storable
from analysis.workbench.contexts import scope
from analysis.workbench.contexts.drafting import jobs, prompt, status
from analysis.workbench.contexts.drafting.jobs import DraftingRunner
from annotation.models import Role, Study
from annotation.team import access
from annotation.web.refusals import Refusal

_PER_PAGE = 25
_MAIN = ("provider", "model", "limit", "max_cost", "input_price", "output_price")
_MORE = ("reasoning", "max_tokens", "temperature", "concurrency", "timeout")
_HINTS = {
    "provider": "where the model is asked",
    "limit": "only this many, to try it out (default: all)",
    "max_cost": "in the currency of the prices",
    "reasoning": "how much it thinks first; “default” is the model's own",
    "temperature": "default: the provider's own",
}


class _JobForm(OptionsForm):
    """It only lays the options out, under the labels that judges use; `jobs` checks them."""

    hints = _HINTS

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.given = {name: values[name] for name in jobs.Options.model_fields if values.get(name)}
        super().__init__((*_MAIN, *_MORE), {name: storable(text) for name, text in self.given.items()})
        self.main, self.more = [self[name] for name in _MAIN], [self[name] for name in _MORE]
        self.prompt = self.initial.get("prompt", prompt.DEFAULT)
        self.has_more = bool(self.given.keys() & set(_MORE)) or self.prompt.split() != prompt.DEFAULT.split()


@access.needs(read=Role.EDITOR)
@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def new(request: HttpRequest, study: Study) -> HttpResponse:
    step = request.POST.get("step")
    form = _JobForm(request.POST)
    with Refusal(form) as refusal:
        if step == "estimate":
            job = DraftingRunner.propose(study, parse(jobs.Options, form.given), actor_of(request.user))
            estimate = {"study": study, "job": job, "estimate": status.estimate(job), "given": form.given.items()}
            return render(request, "contexts/estimate.html", estimate)
        if step == "start":
            return _started(DraftingRunner.start(study, parse(jobs.Options, form.given), actor_of(request.user)))
    context = {"study": study, "form": form, "error": refusal, "lacking": len(scope.lacking(study))}
    return render(request, "contexts/new_job.html", context, status=refusal.status)


@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
def show(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    """A POST resumes it."""
    job = get_object_or_404(DraftingJob, study__slug=slug, pk=pk)
    typed = {name: storable(request.POST.get(name, "")) for name in Limits.model_fields}
    form = LimitsForm(typed)
    with Refusal(form) as refusal:
        if request.method == "POST":
            return _started(DraftingRunner.resume(job, parse(Limits, typed), actor_of(request.user)))
    described = status.describe(job)
    unusable = job.replies.exclude(outcome=DraftingReply.Outcome.DRAFTED).select_related("query").order_by("pk")
    context = {
        "study": job.study,
        "is_editable": scope.is_editable(job.study),
        "job": job,
        "status": described,
        "spending": spending(described),
        "limits": form if refusal else LimitsForm({name: described[name] for name in typed}),
        "error": refusal,
        "page": Paginator(unusable, _PER_PAGE).get_page(request.GET.get("page")),
    }
    return render(request, "contexts/job.html", context, status=refusal.status)


@require_POST
def cancel(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    DraftingRunner.cancel(get_object_or_404(DraftingJob, study__slug=slug, pk=pk).pk)
    return redirect("contexts:job", slug, pk)


def _started(job: DraftingJob) -> HttpResponse:
    return redirect("contexts:job", job.study.slug, job.pk)

"""A study's Judges tab: estimate a run, start it, watch it, cancel it and resume it."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import urlencode
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from analysis.common.errors import labels_of
from analysis.judges import fitting, predictions, proposals, status
from analysis.judges.forms import JudgeForm, LimitsForm
from analysis.judges.jobs import JudgeRunner
from analysis.judges.options import Options
from analysis.llm.options import Limits, actor_of, parse
from analysis.llm.status import spending
from analysis.models import Run, Sample
from annotation.models import Role, Study
from annotation.team import access
from annotation.web.refusals import Refusal, back_to

_PER_PAGE = 25


@require_safe
@never_cache
def overview(request: HttpRequest, slug: str) -> HttpResponse:
    return _overview(request, JudgeForm(get_object_or_404(Study, slug=slug), request.GET))


@access.needs(read=Role.EDITOR)
@require_safe
@never_cache
def estimate(request: HttpRequest, slug: str) -> HttpResponse:
    study = get_object_or_404(Study, slug=slug)
    form = JudgeForm(study, request.GET)
    with Refusal(form) as refusal:
        found = status.estimate(proposals.propose(study, form.options(), actor_of(request.user)))
        context = {"study": study, "estimate": found, "fields": form.given.items(), "query": urlencode(form.given)}
        return render(request, "judges/estimate.html", context)
    return _overview(request, form, refusal)


@require_POST
def start(request: HttpRequest, slug: str) -> HttpResponse:
    form = JudgeForm(get_object_or_404(Study, slug=slug), request.POST)
    with Refusal(form) as refusal:
        run = JudgeRunner.start(form.study, form.options(), actor_of(request.user))
        return redirect("judges:run", slug, run.pk)
    return _overview(request, form, refusal)


@require_safe
@never_cache
def show(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    run = get_object_or_404(Run, study__slug=slug, pk=pk)
    described = status.describe(run)
    samples = run.samples.order_by("pk")
    readable = Sample.objects.filter(judge=OuterRef("judge"), task=OuterRef("task"), value__isnull=False)
    groups = {
        "failed": samples.failed(),
        "abstained": samples.answered().filter(value=None).exclude(Exists(readable)),
        "all": samples,
    }
    counts = {name: count for name, group in groups.items() if (count := group.count())}
    chosen = request.GET.get("show", "")
    chosen = chosen if chosen in counts else next(iter(counts), "all")
    # By their keys first, or the database would join and sort every request of the run.
    page: Any = Paginator(groups[chosen].values_list("pk", flat=True), _PER_PAGE).get_page(request.GET.get("page"))
    shown = Sample.objects.filter(pk__in=list(page)).defer("request").order_by("pk")
    page.object_list = shown.select_related("task__query", "task__condition", "judge")
    context = {
        "study": run.study,
        "run": run,
        "status": described,
        "spending": spending(described),
        "limits": LimitsForm(described["settings"]),
        "counts": counts.items(),
        "chosen": chosen,
        "page": page,
    }
    return render(request, "judges/run.html", context)


@require_POST
def cancel(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    JudgeRunner.cancel(get_object_or_404(Run, study__slug=slug, pk=pk).pk)
    return redirect("judges:run", slug, pk)


@require_POST
@back_to("judges:run", "slug", "pk", labels=labels_of(Options))
def resume(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    run = get_object_or_404(Run, study__slug=slug, pk=pk)
    limits = parse(Limits, {name: request.POST.get(name) for name in Limits.model_fields})
    JudgeRunner.resume(run, limits, actor_of(request.user))
    return redirect("judges:run", slug, pk)


@require_POST
@back_to("judges:run", "slug", "pk")
def reread(request: HttpRequest, slug: str, pk: int) -> HttpResponse:
    changed = predictions.reread(get_object_or_404(Run, study__slug=slug, pk=pk))
    messages.success(request, predictions.said(changed))
    return redirect("judges:run", slug, pk)


def _overview(request: HttpRequest, form: JudgeForm, error: Refusal | None = None) -> HttpResponse:
    study = form.study
    page = Paginator(study.runs.select_related("prompt").order_by("-pk"), _PER_PAGE).get_page(request.GET.get("page"))
    described = [status.describe(run) for run in page]
    context = {
        "study": study,
        "form": form,
        "error": error,
        "page": page,
        "runs": [(run, found, spending(found)) for run, found in zip(page, described, strict=True)],
        "is_watching": any(not run.has_ended for run in page),
        "question": fitting.own_question(study),
        "has_texts": study.queries.exclude(text="").exists(),
    }
    return render(request, "judges/overview.html", context, status=400 if error else 200)

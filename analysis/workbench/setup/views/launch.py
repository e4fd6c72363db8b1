"""The steps for the plan and the launch, with pilots and rehearsals."""

from functools import partial
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.views.decorators.cache import never_cache

from analysis.common.errors import InputError
from analysis.common.vocabulary import listing
from analysis.workbench.setup import checks, designs, jobs, pilots
from analysis.workbench.setup.forms import PilotForm, QuotaForm, RehearsalForm
from analysis.workbench.setup.settings_forms import BatchForm
from analysis.workbench.setup.views.pages import attempt, carried_out, done, page, saved, sent, show
from annotation.collection import recruiters
from annotation.models import Study
from annotation.studies import plans
from annotation.team import access
from annotation.web import edits
from annotation.web.responses import site_address


@page
def plan(request: HttpRequest, slug: str) -> HttpResponse:
    pilot = PilotForm(sent(request, "pilot"))

    def set_quota() -> HttpResponse:
        plans.set_directly(study, sizes := quota.quota())
        each = listing((f"{size:,} under {name}" for name, size in sizes.items()), len(sizes), 220)
        told = f"{max(sizes.values()):,}" if len(set(sizes.values())) == 1 else each
        return done(request, study, "plan", f"The number of judgments per task is set: {told}.")

    def make_pilot() -> HttpResponse:
        made = pilots.create(request.user, study, **pilot.cleaned_data)
        return done(request, made, "launch", f"This is the pilot, {made}. Launch it like any other study.")

    with edits.editing(request, slug) as study:
        quota, batch = QuotaForm(study, sent(request, "quota")), BatchForm(study, sent(request, "batch"))
        response = carried_out(quota, set_quota) or saved(request, batch, "plan")
    if response := response or carried_out(pilot, make_pilot):
        return response
    shape = plans.Shape.of(study)
    judgments, annotators = designs.workload(study, shape)
    return show(
        request,
        study,
        "plan",
        quota=quota,
        batch=batch,
        pilot=pilot,
        plan=study.plans.order_by("pk").last(),
        can_plan=shape.is_known,
        design=designs.in_words(study.procedure),
        judgments=judgments,
        annotators=annotators,
        pilots=[
            _pilot_row(study, row) for row in access.studies_of(request.user).filter(pilot_of=study).order_by("pk")
        ],
    )


@page
def launch(request: HttpRequest, study: Study) -> HttpResponse:
    if data := sent(request, "open"):
        open_it = partial(checks.open_as_checked, study, request.user.get_username(), data)
        return attempt(request, study, "launch", open_it, "The study is open.")
    form = RehearsalForm(sent(request, "rehearsal"))

    def rehearse() -> HttpResponse:
        on_copy = request.POST.get("on") != "study"
        if not (on_copy or form.cleaned_data["understood"]):
            raise InputError("Tick the box to send simulated annotators to this study itself, or rehearse on a copy.")
        job = jobs.request(request.user, study, {"annotators": form.cleaned_data["annotators"]}, on_copy=on_copy)
        return redirect("setup:rehearsal", job.study.slug, job.pk)

    recruiter = recruiters.of(study)
    return carried_out(form, rehearse) or show(
        request,
        study,
        "launch",
        form=form,
        design=designs.in_words(study.procedure),
        link=site_address(request) + study.join_path + recruiter.link_query(),
        has_people=study.annotators.filter(simulated=False).exists() or recruiter.is_listed(study),
        main=access.studies_of(request.user).filter(pilots=study).first(),
        rehearsal=study.rehearsals.order_by("pk").last(),
    )


@page
@never_cache
def rehearsal(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    job = get_object_or_404(study.rehearsals, pk=pk)
    if request.method == "POST":
        jobs.cancel(job)
        return redirect("setup:rehearsal", study.slug, pk)
    return show(request, study, "launch", "rehearsal", job=job, status=jobs.describe(job))


def _pilot_row(study: Study, pilot: Study) -> dict[str, Any]:
    options = pilots.planner_options(study, pilot)
    planner = options and reverse("planner:planner", query={"study": study.slug} | options)
    return {"study": pilot, "options": options, "planner": planner}

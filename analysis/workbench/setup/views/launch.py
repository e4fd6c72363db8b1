"""The step for the launch, with rehearsals."""

from functools import partial

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.cache import never_cache

from analysis.common.errors import InputError
from analysis.workbench.setup import checks, designs, jobs, pilots
from analysis.workbench.setup.forms import FactorialPilotForm, RehearsalForm
from analysis.workbench.setup.views.pages import attempt, carried_out, done, page, sent, show
from annotation.collection import recruiters
from annotation.models import Study
from annotation.team import access
from annotation.web.responses import site_address


@page
def launch(request: HttpRequest, study: Study) -> HttpResponse:
    if data := sent(request, "open"):
        open_it = partial(checks.open_as_checked, study, request.user.get_username(), data)
        return attempt(request, study, "launch", open_it, "The study is open.")
    form, pilot = RehearsalForm(sent(request, "rehearsal")), FactorialPilotForm(sent(request, "pilot"))

    def rehearse() -> HttpResponse:
        on_copy = request.POST.get("on") != "study"
        if not (on_copy or form.cleaned_data["understood"]):
            raise InputError("Tick the box to send simulated annotators to this study itself, or rehearse on a copy.")
        job = jobs.request(request.user, study, {"annotators": form.cleaned_data["annotators"]}, on_copy=on_copy)
        return redirect("setup:rehearsal", job.study.slug, job.pk)

    def make_pilot() -> HttpResponse:
        made = pilots.create(request.user, study, **pilot.cleaned_data)
        return done(request, made, "launch", f"This is the pilot, {made}. Launch it like any other study.")

    if response := carried_out(form, rehearse) or carried_out(pilot, make_pilot):
        return response
    recruiter, visible = recruiters.of(study), access.studies_of(request.user)
    own_pilots = visible.filter(pilot_of=study).order_by("pk") if study.procedure.factors else ()
    return show(
        request,
        study,
        "launch",
        form=form,
        design=designs.in_words(study.procedure),
        link=site_address(request) + study.join_path + recruiter.link_query(),
        has_people=study.annotators.filter(simulated=False).exists() or recruiter.is_listed(study),
        size=designs.factorial_size_in_words(study) if study.procedure.annotators else (),
        pilot=pilot,
        pilots=[(row, pilots.timings(row)) for row in own_pilots],
        main=visible.filter(pilots=study).first(),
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

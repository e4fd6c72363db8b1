"""From the study's link to the first task."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from annotation.collection import allocation, leases
from annotation.collection.tokens import Arrival, Visit, is_simulation
from annotation.forms import ParticipantForm
from annotation.models import Study
from annotation.presentation import markdown
from annotation.views.pages import annotator_page, to_current_page


@annotator_page
def join(request: HttpRequest, slug: str) -> HttpResponse:
    study = get_object_or_404(Study, slug=slug)
    if request.method == "POST":
        return _start(request, study)
    form = ParticipantForm(request.GET)
    if form.is_valid() and (known := allocation.known_annotator(study, form.cleaned_data["participant"])):
        return to_current_page(Visit(known.pk))
    if not form.is_valid() and study.opened_at:
        # Asked even when the study is full, because this may be someone coming back.
        errors = form.errors["participant"] if request.GET.get("participant", "").strip() else []
        return render(request, "annotation/participant.html", {"title": study.title, "errors": errors})
    if study.state != Study.State.OPEN or not leases.has_places(study):
        return _no_place(request, study)
    simulated = is_simulation(study, request.GET.get("simulated"))
    return _consent_page(request, study, Arrival(form.cleaned_data["participant"], simulated))


def _start(request: HttpRequest, study: Study) -> HttpResponse:
    arrival = Arrival.unsign(study, request.POST.get("token", ""))
    if study.consent and not request.POST.get("consent"):
        return _consent_page(request, study, arrival, error="Tick the box if you agree to take part.")
    annotator = allocation.admit(study, arrival.participant, simulated=arrival.simulated)
    if annotator is None:
        study.refresh_from_db()
        return _no_place(request, study)
    return to_current_page(Visit(annotator.pk, arrival.visit))


def _consent_page(request: HttpRequest, study: Study, arrival: Arrival, error: str = "") -> HttpResponse:
    context = {
        "title": study.title,
        "action": study.join_path,
        "batch": min(study.tasks_per_annotator, study.queries.count()),
        "instructions": markdown(study.instructions),
        "consent": markdown(study.consent),
        "token": arrival.sign(study),
        "error": error,
    }
    return render(request, "annotation/consent.html", context, status=400 if error else 200)


def _no_place(request: HttpRequest, study: Study) -> HttpResponse:
    return render(request, "annotation/no_place.html", {"title": study.title, "status": study.status})

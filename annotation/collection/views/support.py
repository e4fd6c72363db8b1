"""Reporting a problem, stopping early and withdrawing."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from annotation.collection import answers, calibration, erasure, leases, unsent
from annotation.collection.forms import ProblemForm, WithdrawalForm
from annotation.collection.tokens import RenderedForm, Visit
from annotation.collection.views import pages
from annotation.collection.views.stages import last_page, participant_id
from annotation.models import Annotator, Study


@pages.annotator_page
def problem(request: HttpRequest, token: str) -> HttpResponse:
    visit, annotator = pages.run_of(token)
    if annotator.erased_at:
        return pages.to_current_page(visit)
    leases.renew(annotator)
    context, form, shown = pages.way_back(request, visit), None, RenderedForm()
    if "problem" in request.POST:
        # Signed for position 0, which no task has.
        form, shown = ProblemForm(request.POST), RenderedForm.unsign(visit, 0, request.POST.get("token", ""))
        if form.is_valid():
            answers.report_problem(visit, shown.key, context["at"], form.cleaned_data["problem"])
            return pages.show(annotator.study, "problem", sent=True, **context)
    return pages.show(annotator.study, "problem", form, token=shown.sign(visit, 0), **context)


@pages.annotator_page
def leave(request: HttpRequest, token: str) -> HttpResponse:
    visit, annotator = pages.run_of(token)
    if annotator.erased_at:
        return pages.to_current_page(visit)
    if "stop" in request.POST:
        erasure.stop(visit)
        return pages.after_sending(visit)
    form = WithdrawalForm(request.POST) if request.method == "POST" and not unsent.is_detour(request) else None
    if form and form.is_valid():
        return _withdraw(request, visit)
    may_stop = not (annotator.outcome or annotator.finished_at) and erasure.may_stop(annotator, visit)
    held_up = annotator.is_held_up and ("leave_after_tasks" if calibration.has_answered(annotator) else "leave_held_up")
    context: dict[str, Any] = {"may_stop": may_stop, "held_up": held_up, "ended": bool(annotator.outcome)}
    return pages.show(annotator.study, "leave", form, **pages.way_back(request, visit), **context)


@pages.annotator_page
def withdraw(request: HttpRequest, slug: str) -> HttpResponse:
    """The page on which someone withdraws at any later time, with the code from their last page."""
    study = get_object_or_404(Study.objects.exclude(opened_at=None), slug=slug)
    if request.method != "POST":
        return pages.show(study, "withdraw")
    form, visit = WithdrawalForm(request.POST), erasure.visit_of(study, request.POST.get("code", ""))
    if visit is None:
        errors = [("code", "withdraw_code_wrong")]
        return pages.show(study, "withdraw", form, errors=errors)
    return _withdraw(request, visit) if form.is_valid() else pages.show(study, "withdraw", form)


def _withdraw(request: HttpRequest, visit: Visit) -> HttpResponse:
    annotator = Annotator.objects.get(pk=visit.annotator_id)
    participant = participant_id(annotator)
    erasure.withdraw(visit)
    annotator.refresh_from_db()
    return last_page(request, visit, annotator, participant)

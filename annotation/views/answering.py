"""The tasks of a run, and its last page."""

import time

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from annotation.collection import answers, runs
from annotation.collection.tokens import RenderedForm, Visit
from annotation.forms import AnswerForm
from annotation.models import Annotator
from annotation.views.pages import annotator_page, render_task, to_current_page


@annotator_page
def run(request: HttpRequest, token: str) -> HttpResponse:
    visit = Visit.unsign(token)
    annotator = get_object_or_404(Annotator.objects.select_related("study"), pk=visit.annotator_id)
    if runs.current_position(visit) is not None:
        return to_current_page(visit)
    context = {
        "title": annotator.study.title,
        "code": annotator.study.completion_code,
        "kept": request.GET.get("kept"),
    }
    return render(request, "annotation/finished.html", context)


@annotator_page
def task(request: HttpRequest, token: str, position: int) -> HttpResponse:
    visit = Visit.unsign(token)
    if request.method != "POST":
        return _show(request, visit, position, RenderedForm())
    shown = RenderedForm.unsign(visit, position, request.POST.get("token", ""))
    form = AnswerForm(request.POST)
    if not form.is_valid():
        return _show(request, visit, position, shown, form)
    seconds = round(max(time.time() - shown.shown_at, 0), 2)
    outcome = answers.record(
        answers.Submission(visit.annotator_id, visit.key, position, shown.key, seconds=seconds, **form.cleaned_data)
    )
    saved = outcome == answers.Outcome.SAVED
    response = to_current_page(visit, "" if saved else f"?kept={outcome}&at={position}")
    # Despite no-store, Chromium's Back shows the old page, whose form is used up, unless a cookie has changed since.
    # Nothing reads this one, and it identifies nobody.
    response.set_cookie("answered", str(time.time()), max_age=1, httponly=True, samesite="Lax")
    return response


def _show(
    request: HttpRequest, visit: Visit, position: int, shown: RenderedForm, refused: AnswerForm | None = None
) -> HttpResponse:
    page = runs.task_page(visit, position)
    if page is None:
        return to_current_page(visit)
    kept_at = request.GET.get("at", "")
    return render_task(
        request,
        page,
        status=400 if refused else 200,
        action=visit.path(position),
        token=shown.sign(visit, position),
        given=refused.data if refused else page.earlier,
        errors=refused.errors if refused else {},
        kept=request.GET.get("kept"),
        change_path=visit.path(int(kept_at)) if kept_at.isdecimal() and len(kept_at) < 9 else "",
    )

"""What the steps' pages share."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from analysis.workbench.setup import checks, settings
from analysis.workbench.setup.settings_forms import SettingsForm
from annotation.models import Study
from annotation.studies.document import SettingError
from annotation.team import guards
from annotation.web import edits
from annotation.web.refusals import NOTHING_CHANGED, Refusal

page = require_http_methods(["GET", "HEAD", "POST"])


def show(request: HttpRequest, study: Study, step: str, template: str = "", **context: Any) -> HttpResponse:
    """Renders a step's page. A POST that comes here was refused, and its form is shown again."""
    found = checks.problems(study)
    steps = checks.steps(study, found)
    position = list(checks.STEPS).index(step)
    # Factors stand where the conditions do.
    by_key = dict(zip(checks.STEPS, steps, strict=True)) | {row.key: row for row in steps}
    is_editor = guards.roles(request)["can_edit"]
    context |= {
        "study": study,
        "steps": steps,
        "step": steps[position],
        "following": next(iter(steps[position + 1 :]), None),
        "problems": [(row, by_key[row.step]) for row in found if step in (row.step, "launch")],
        "problems_shown": checks.hidden_input(found),
        "is_blocked": any(row.blocking for row in found),
        "is_editor": is_editor,
        "editable": is_editor and study.state == Study.State.DRAFT,
        "refused": [form for form in context.values() if isinstance(form, forms.Form) and form.errors],
    }
    return render(request, f"setup/{template or step}.html", context, status=400 if request.method == "POST" else 200)


def sent(request: HttpRequest, name: str) -> Any:
    """Returns the request's data if the form of this name was sent, and otherwise None."""
    return request.POST if request.POST.get("form") == name else None


def edited(request: HttpRequest, form: edits.EditForm, action: Callable[[], HttpResponse]) -> HttpResponse | None:
    """As `carried_out`, for a form that was built and is saved inside `edits.editing`."""
    if response := carried_out(form, action):
        edits.tell_of_kept(request, form.kept)
    return response


def carried_out(form: forms.Form, action: Callable[[], HttpResponse]) -> HttpResponse | None:
    """Runs the action of a valid form. Returns None if the form was not sent, or now holds why it was refused."""
    if not form.is_valid():
        return None
    with Refusal(form):
        return action()
    return None


def done(request: HttpRequest, study: Study, route: str, message: str, notes: list[str] | None = None) -> HttpResponse:
    messages.success(request, message)
    for note in notes or ():
        messages.warning(request, note)
    return redirect(f"setup:{route}", study.slug)


def saved(request: HttpRequest, form: SettingsForm, route: str) -> HttpResponse | None:
    """Saves a form of settings, and goes on to `route` or to the step that its button names. Else as `carried_out`."""

    def save() -> HttpResponse:
        try:
            notes = settings.change(request.user, form.study, form.changes())
        except SettingError as error:
            raise form.at_its_field(error) from None
        onward = request.POST.get("onward", "")
        return done(request, form.study, onward if onward in checks.STEPS else route, "Saved.", notes)

    return edited(request, form, save)


def attempt(request: HttpRequest, study: Study, route: str, action: Callable[[], object], message: str) -> HttpResponse:
    """Runs the action of a button with nothing typed, and goes to `route` with the message or the refusal."""
    with Refusal() as refusal:
        action()
        return done(request, study, route, message)
    refusal.tell(request, NOTHING_CHANGED)
    return redirect(f"setup:{route}", study.slug)

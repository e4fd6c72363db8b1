"""The builder: what a draft asks about each task, beside a preview of the task page."""

from copy import copy
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from analysis.common.errors import InputError
from analysis.workbench.setup import measures
from analysis.workbench.setup.measure_forms import Builder
from analysis.workbench.setup.views.pages import done, page, show
from annotation.collection.display import material
from annotation.collection.views.pages import show_material
from annotation.models import Exercise, Study
from annotation.specification.measure_templates import TEMPLATES
from annotation.specification.measures import TYPES
from annotation.specification.procedure import Procedure
from annotation.studies import lifecycle
from annotation.web import edits
from annotation.web.refusals import Refusal

_LIST = "The list of measures"
_QUERY = "How do I open a padlock without its key?"
_RESPONSES = {"a": "One system's response is shown here.", "b": "Another system's response is shown here."}


@page
def builder(request: HttpRequest, slug: str) -> HttpResponse:
    button, errors, focus = request.POST.get("do", ""), [], ""
    stored_input = edits.same_hidden_input(request.POST)
    study = get_object_or_404(Study, slug=slug)
    if request.method == "POST":
        form = Builder(request.POST)
    else:
        form = Builder.of(measures.written(study.procedure), [measure.id for measure in study.procedure.asked])
        stored_input = _stored_input(study)
    with Refusal() as refusal:
        if button == "save":
            with edits.editing(request, slug) as study:
                return _save(request, lifecycle.locked_draft(study), form)
        focus = form.press(button)
    is_unconfirmed = refusal.error is not None and refusal.error.field == "effects"
    if refusal.error and not is_unconfirmed:
        errors.append(form.place(refusal.error))
    if isinstance(refusal.error, edits.StaleEditError):
        # They have now been told, so that saving again replaces it.
        stored_input = _stored_input(study)
    context = {"form": form, "study": study, "confirmed": request.POST.get("confirmed")} | _outlook(study, form)
    if button == "live":
        return render(request, "setup/measures/live.html", context)
    is_unsaved = request.method == "POST"
    context |= {"errors": errors, "focus": focus, "stored_input": stored_input, "is_unsaved": is_unsaved}
    context["is_unconfirmed"] = is_unconfirmed
    del context["study"]
    response = show(request, study, "wording", "measures/page", templates=TEMPLATES, types=TYPES, **context)
    response.status_code = refusal.status
    return response


def _stored_input(study: Study) -> str:
    return edits.hidden_input({_LIST: measures.in_words(study.procedure)})


def _change(study: Study, form: Builder) -> tuple[measures.Change, list[str]]:
    """Returns what saving the form would do, and all that it would drop."""
    old = study.procedure
    new = measures.read(old, form.written(was_several=len(old.measures) > 1))
    places = form.places([measure.id for measure in old.asked])
    change = measures.planned(study, new, {name: new.asked[place].id for name, place in places.items()})
    return change, [*form.unused(), *change.losses]


def _save(request: HttpRequest, study: Study, form: Builder) -> HttpResponse:
    change, losses = _change(study, form)
    stored, typed = measures.in_words(study.procedure), measures.in_words(change.procedure)
    edits.refuse_if_changed(request.POST, {_LIST: stored}, {_LIST: typed})
    if losses and request.POST.get("confirmed") != edits.digest(losses):
        raise InputError(" ".join(losses), field="effects")
    return done(request, study, "measures", "Saved.", measures.save(request.user, study, change))


def _outlook(study: Study, form: Builder) -> dict[str, Any]:
    """The preview and what saving would do, or else what must be mended first."""
    with Refusal() as refusal:
        change, losses = _change(study, form)
        agreed = edits.digest(losses)
        return {"preview": _preview(study, change.procedure), "losses": losses, "agreed": agreed, "notes": change.notes}
    # On a form of its own, so that a card that is only half typed is not marked as wrong.
    return {"waiting": Builder(form.data).place(refusal.error or InputError())[1]}


def _preview(study: Study, procedure: Procedure) -> str:
    """Returns the annotator's own page, with these measures under the study's first query."""
    shown = copy(study)
    shown.procedure, shown.instructions = procedure, ""
    query = study.queries.order_by("pk").values_list("text", flat=True).first() or _QUERY
    task = Exercise(text=query[:300], responses=_RESPONSES if procedure.preference else {})
    return show_material(shown, "preview", material=material(task)).text

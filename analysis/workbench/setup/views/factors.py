"""The Factors page: a draft's factors, sentences and restrictions, beside some of their vignettes."""

from copy import copy
from math import prod
from typing import Any

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.common.vocabulary import counted
from analysis.workbench.setup import factors
from analysis.workbench.setup.factor_forms import Builder
from analysis.workbench.setup.views.pages import done, page, show
from annotation.collection.display import material
from annotation.collection.vignette_examples import context_of, examples
from annotation.files.inputs.input_file import upload
from annotation.files.rows.factor_table import as_csv, read_factors
from annotation.models import Exercise, Study
from annotation.specification.factor_template import CONTEXTUAL_INTEGRITY
from annotation.specification.procedure import Procedure
from annotation.studies import context_fields, lifecycle
from annotation.web import edits
from annotation.web.refusals import NOTHING_CHANGED, Refusal, back_to
from annotation.web.responses import attachment

_DESIGN = "The design"
_QUERY = "How do I open a padlock without its key?"
_EXAMPLES = 2


@page
def builder(request: HttpRequest, slug: str) -> HttpResponse:
    study = get_object_or_404(Study, slug=slug)
    if not study.procedure.factors and study.state != Study.State.DRAFT:
        return redirect("setup:conditions", slug)
    is_sent, button = request.method == "POST", request.POST.get("do", "")
    form = Builder(request.POST) if is_sent else Builder.of(factors.shown(study))
    stored_input = edits.same_hidden_input(request.POST) if is_sent else _stored_input(study)
    context: dict[str, Any] = {"pasted": request.POST.get("pasted", ""), "confirmed": request.POST.get("confirmed")}
    with Refusal() as refusal:
        if button == "save":
            with edits.editing(request, slug) as study:
                return _save(request, lifecycle.locked_draft(study), form)
        elif button == "read":
            context |= {"read": _read(request, form), "pasted": "", "focus": "read"}
        elif button == "template":
            form = Builder.of(factors.written(factors.read(CONTEXTUAL_INTEGRITY)))
        else:
            context["focus"] = form.press(button)
    if refusal.error and refusal.error.field == "effects":
        context["is_unconfirmed"] = True
    elif refusal.error:
        context["error"] = ("table", str(refusal)) if button == "read" else form.place(refusal.error)
    if isinstance(refusal.error, edits.StaleEditError):
        # They have now been told, so that saving again replaces it.
        stored_input = _stored_input(study)
    typed = (request.POST if is_sent else request.GET).get("round", "")
    turn = (int(typed) if typed.isdecimal() and len(typed) < 9 else 0) + (button == "others")
    context |= {"form": form, "round": turn} | _outlook(study, form, turn)
    if button == "live":
        return render(request, "setup/factors/live.html", context | {"study": study, "editable": True})
    if study.procedure.factors:
        context["dropping"] = factors.losses_of_dropping(study)
    else:
        context["obstacles"] = list(factors.obstacles(study))
    context["paths"] = context_fields.paths_of(study)
    context |= {"stored_input": stored_input, "is_unsaved": is_sent and not context.get("is_as_stored")}
    response = show(request, study, "conditions", "factors/page", **context)
    response.status_code = refusal.status
    return response


@require_POST
@back_to("setup:factors", "slug", lead=NOTHING_CHANGED)
def remove(request: HttpRequest, slug: str) -> HttpResponse:
    with edits.editing(request, slug) as study:
        if lifecycle.locked_draft(study).procedure.factors:
            if not request.POST.get("understood"):
                raise InputError("To go back to conditions, tick the box that says what is removed.")
            if _is_stale(request, study, None):
                raise InputError("Someone changed the factors after you opened the page. Look at them again.")
            factors.drop(request.user, study)
    return done(request, study, "conditions", "The factors are removed. Add the conditions to compare.")


@require_safe
def table(request: HttpRequest, study: Study) -> StreamingHttpResponse:
    return attachment(f"{study.slug}-factors.csv", as_csv(study.procedure.factors))


def _stored_input(study: Study) -> str:
    return edits.hidden_input({_DESIGN: factors.shown(study)})


def _is_stale(request: HttpRequest, study: Study, typed: object) -> bool:
    found = edits.compare(request.POST, {_DESIGN: factors.shown(study)}, {_DESIGN: typed})
    return bool(found.clashes or found.theirs)


def _save(request: HttpRequest, study: Study, form: Builder) -> HttpResponse:
    change = factors.planned(study, factors.read(form.written()))
    if _is_stale(request, study, factors.written(change.procedure)):
        raise edits.StaleEditError({_DESIGN: factors.in_words(study.procedure)})
    if "table" in request.FILES or request.POST.get("pasted", "").strip():
        raise InputError(
            "The spreadsheet has not been read yet. Press “Read the table”, or take it out.", field="table"
        )
    losses = [*form.losses(), *change.losses]
    if losses and request.POST.get("confirmed") != edits.digest(losses):
        raise InputError(" ".join(losses), field="effects")
    return done(request, study, "factors", "Saved.", factors.save(request.user, study, change))


def _read(request: HttpRequest, form: Builder) -> list[str]:
    """Puts a table's factors into the form. Returns what was read, and then any notes."""
    file, pasted = request.FILES.get("table"), request.POST.get("pasted", "")
    if bool(file) == bool(pasted.strip()):
        raise InputError(
            "Choose a file or paste a table, but not both." if file else "Choose a file, or paste a table."
        )
    if file and (file.size or 0) > limits.STUDY_FILE_BYTES:
        raise InputError(f"{file.name} is too large for a table of factors. List each level once.")
    source = upload(file.name or "", file.read()) if file else upload("The table", pasted.encode(errors="replace"))
    found = read_factors(source)
    form.take_factors(found.factors)
    sizes = ", ".join(f"{one['name']} ({counted(len(one['levels']), 'level')})" for one in found.factors)
    rows = [*form.cards, *form.sentences, *(row for card in form.kept for row in card.rows)]
    gone = ["What the table has no place for is marked as removed, and can be put back."]
    return [
        f"Read {counted(len(found.factors), 'factor')}: {sizes}.",
        *gone * any(row.removed for row in rows),
        *found.notes,
    ]


def _outlook(study: Study, form: Builder, turn: int) -> dict[str, Any]:
    """The preview and what saving would do, or else what must be mended first."""
    with Refusal() as refusal:
        change = factors.planned(study, factors.read(form.written()))
        losses = [*form.losses(), *change.losses]
        is_as_stored = factors.written(change.procedure) == factors.shown(study)
        effects = {"losses": losses, "agreed": edits.digest(losses), "is_as_stored": is_as_stored}
        return effects | {"notes": list(factors.doubts(change.procedure))} | _preview(study, change.procedure, turn)
    return {"waiting": form.place(refusal.error or InputError(), mark=False)[1]}


def _preview(study: Study, procedure: Procedure, turn: int) -> dict[str, Any]:
    """Some vignettes at random, each with the next of the study's queries."""
    assert procedure.factorial is not None
    shown = copy(study)
    shown.procedure = procedure
    texts = list(study.queries.order_by("pk").values_list("text", flat=True)[:20]) or [_QUERY]
    drawn = []
    for number, levels in enumerate(examples(procedure, _EXAMPLES, f"{study.seed}:{turn}"), turn * _EXAMPLES):
        task = Exercise(text=texts[number % len(texts)][:300], context=context_of(procedure, levels))
        drawn.append((list(levels.values()), material(task)))
    allowed = procedure.factorial.combinations.count
    ruled_out = prod(len(one.levels) for one in procedure.factors) - allowed
    return {"shown": shown, "examples": drawn, "allowed": allowed, "ruled_out": ruled_out}

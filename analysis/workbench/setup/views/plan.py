"""The Plan step: the planner's questions, the choice of how the study is sized, its batches and its pilots."""

import re
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from analysis.common.errors import InputError, Option, mention
from analysis.common.vocabulary import counted, listing
from analysis.stats.power.design.options import DesignOptions
from analysis.stats.power.options import DESIGN, parse_options
from analysis.workbench.planner import answers, pages, questions, unsaved
from analysis.workbench.planner.inputs import Inputs
from analysis.workbench.setup import designs, pilots
from analysis.workbench.setup.forms import CeilingForm, PilotForm, QuotaForm
from analysis.workbench.setup.settings_forms import BatchForm
from analysis.workbench.setup.views import factorial_plan
from analysis.workbench.setup.views.pages import carried_out, done, page, saved, sent, show
from annotation.models import Study
from annotation.studies import plans
from annotation.studies.document import SettingError
from annotation.team import access, guards
from annotation.web import edits
from annotation.web.refusals import NOTHING_CHANGED, Refusal


@page
def plan(request: HttpRequest, slug: str) -> HttpResponse:
    if get_object_or_404(Study, slug=slug).procedure.factors:
        return factorial_plan.plan(request, slug)
    pilot = PilotForm(sent(request, "pilot"))

    def set_quota() -> HttpResponse:
        plans.set_directly(study, sizes := quota.quota())
        if not any(sizes.values()):
            return done(request, study, "plan", "The first round has no minimum.")
        each = listing((f"{size:,} under {name}" for name, size in sizes.items()), len(sizes), 220)
        told = f"{max(sizes.values()):,}" if len(set(sizes.values())) == 1 else each
        number = "first round's least number" if study.procedure.sizing else "number"
        return done(request, study, "plan", f"The {number} of judgments per task is set: {told}.")

    def make_pilot() -> HttpResponse:
        made = pilots.create(request.user, study, **pilot.cleaned_data)
        return done(request, made, "launch", f"This is the pilot, {made}. Launch it like any other study.")

    with edits.editing(request, slug) as study:
        quota, batch = QuotaForm(study, sent(request, "quota")), BatchForm(study, sent(request, "batch"))
        ceilings = CeilingForm(study, sent(request, "sizing"))
        # With the planner, the step is one form, so that each button sends all that was typed.
        data = request.POST if request.method == "POST" else request.GET
        inputs = Inputs(request.user, DESIGN, study, data.dict())
        # Before anything is saved, which may change what the planner starts from.
        typed = {name: value for name, value in inputs.typed.items() if name != "study"}
        is_done = (
            _planners_button(request, study, inputs, ceilings, typed)
            or carried_out(quota, set_quota)
            or saved(request, batch, "plan")
        )
    if is_done:
        typed |= unsaved.typed_in(data, (field for form in (ceilings, quota, batch) if form.is_bound for field in form))
        fragment = "answer" if data.get("form") == "update" else None
        return redirect(reverse("setup:plan", args=[slug], query=typed, fragment=fragment))
    if response := carried_out(pilot, make_pilot):
        return response
    shape = inputs.shape or plans.Shape.of(study)
    judgments, annotators = designs.workload(study, shape)
    return show(
        request,
        study,
        "plan",
        quota=quota,
        batch=batch,
        pilot=pilot,
        design=designs.in_words(study.procedure.model_copy(update={"sizing": None})),
        sized=designs.sizing_in_words(study),
        can_size=designs.can_size_itself(study, shape),
        judgments=judgments,
        annotators=annotators,
        pilots=[
            _pilot_row(study, row) for row in access.studies_of(request.user).filter(pilot_of=study).order_by("pk")
        ],
        **_planner(request, study, inputs, ceilings, [quota, batch, pilot], unsaved.typed_in(data)),
    )


def _planner(
    request: HttpRequest,
    study: Study,
    inputs: Inputs,
    ceilings: CeilingForm,
    parts: list[forms.Form],
    kept: dict[str, str],
) -> dict[str, Any]:
    """What the page needs for the planner, which only someone who can act on it is shown."""
    path = reverse("setup:plan", args=[study.slug])
    context: dict[str, Any] = pages.form_context(inputs, path, "plan_%s") | {"action": path}
    if not (inputs.shape and study.state == Study.State.DRAFT and guards.roles(request)["can_edit"]):
        return context
    context |= pages.opening_context(inputs)
    ceilings.suggest(context["sketch"].ceiling)
    own = [ceilings, *parts]
    fields = [field for form in own for field in form]
    for field in fields:
        field.field.widget.attrs["form"] = "planner"
    # These two say what is stored, so they are made before the typed values are put back.
    context["stored_inputs"] = [getattr(form, "hidden_input", "") for form in own]
    context["passed_on"] = unsaved.shown(fields)
    context["unsaved"] = [form.prefix for form in own if unsaved.put_back(form, kept)]
    return context | {"can_plan": True, "sizing": ceilings, "first_round": designs.first_round_in_words(study)}


def _planners_button(
    request: HttpRequest, study: Study, inputs: Inputs, ceilings: CeilingForm, typed: dict[str, str]
) -> bool:
    """Do what a button of the planner asks, and take what it saves out of `typed`. False if none did, or if refused."""
    if ceilings.is_bound:
        return bool(carried_out(ceilings, lambda: _set_sizing(request, study, inputs.values, ceilings)))
    with Refusal(labels=answers.LABELS) as refusal:
        if "recommended" in request.POST:
            _take(request, study)
            for name in ("tasks_per_annotator", "calibration_tasks"):
                typed.pop(name, None)
        elif request.POST.get("form") == "fixed":
            # They came from the rule, and would otherwise go with it.
            typed |= {name: inputs.values[name] for name in ("difference", "rating_difference", "power")}
            notes = designs.set_sizing(study, None, request.user)
            done(request, study, "plan", "The study no longer sizes itself.", notes)
        elif request.POST.get("form") != "update":
            return False
    refusal.tell(request, NOTHING_CHANGED)
    return True


def _set_sizing(request: HttpRequest, study: Study, values: dict[str, str], ceilings: CeilingForm) -> HttpResponse:
    edits.refuse_if_changed(request.POST, ceilings.stored, {"Sizing": sorted(request.POST.items())})
    if not any(ceilings.cleaned_data.values()):
        raise InputError(mention("Give a {budget}, or {most_per_task} if annotators are not paid, so that it ends."))
    own = questions.RATING if study.procedure.answer.is_rating else questions.RATE
    if values["compare"] != own:
        raise InputError(f"This study compares {own}s. Choose that under question 1, and give the difference.")
    detect = float(questions.asked(values).detect())
    if questions.lists_levels(values):
        levels = parse_options(DesignOptions, {"test": DESIGN, **questions.plan_options(values)}).levels
        if (gap := abs(questions.smallest_gap(levels))) and gap != detect:
            listed = Option("rates" if own == questions.RATE else "means")
            raise InputError(
                f"The figures are for a difference of {questions.difference_words(gap, own)}, from ",
                listed,
                f", but question 3 has {questions.difference_words(detect, own)}. Make them agree, or empty ",
                listed,
                ".",
            )
    rule = {name: value or None for name, value in ceilings.cleaned_data.items()}
    rule |= {"detect": detect, "power": values["power"].strip() or None}
    try:
        notes = designs.set_sizing(study, {key: value for key, value in rule.items() if value}, request.user)
    except SettingError as error:
        raise ceilings.at_its_field(error) from None
    return done(request, study, "plan", "Saved.", notes)


def _take(request: HttpRequest, study: Study) -> None:
    """Give the draft the recommended design."""
    if not (typed := re.fullmatch(r"([0-9]{1,6}),([0-9]{1,6})", request.POST["recommended"])):
        raise InputError("That recommendation could not be read. Try again.")
    batch, tasks = map(int, typed.groups())
    notes = designs.take_recommendation(study, batch, tasks, request.user)
    first = f"{counted(tasks, 'calibration task')} and then " if tasks else ""
    done(request, study, "plan", f"Each annotator now gets {first}{counted(batch, 'task')}.", notes)


def _pilot_row(study: Study, pilot: Study) -> dict[str, Any]:
    options = pilots.planner_options(study, pilot)
    planner = options and reverse("planner:planner", query={"study": study.slug} | options)
    return {"study": pilot, "options": options, "planner": planner}

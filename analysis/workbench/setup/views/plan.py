"""The Plan step: the planner's questions, the choice of how the study is sized, its batches and its pilots."""

import re
from dataclasses import replace
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from analysis.common.errors import InputError, Option, mention
from analysis.common.vocabulary import counted, listing
from analysis.stats.power.design.options import DesignOptions
from analysis.stats.power.options import DESIGN, parse_options
from analysis.workbench.planner import answers, pages, questions
from analysis.workbench.planner.inputs import Inputs
from analysis.workbench.setup import designs, pilots
from analysis.workbench.setup.forms import CeilingForm, PilotForm, QuotaForm
from analysis.workbench.setup.settings_forms import BatchForm
from analysis.workbench.setup.views.pages import carried_out, done, page, saved, sent, show
from annotation.models import Study
from annotation.studies import plans
from annotation.studies.document import SettingError
from annotation.team import access, guards
from annotation.web import edits
from annotation.web.refusals import NOTHING_CHANGED, Refusal


@page
def plan(request: HttpRequest, slug: str) -> HttpResponse:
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
        is_planners = request.POST.get("form") in ("update", "sizing", "fixed") or "recommended" in request.POST
        inputs = Inputs(request.user, DESIGN, study, (request.POST if is_planners else request.GET).dict())
        ceilings = CeilingForm(study, sent(request, "sizing"))
        response = (
            (_planners_button(request, study, inputs, ceilings) if is_planners else None)
            or carried_out(quota, set_quota)
            or saved(request, batch, "plan")
        )
    if response := response or carried_out(pilot, make_pilot):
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
        **_planner(request, study, inputs, ceilings),
    )


def _planner(request: HttpRequest, study: Study, inputs: Inputs, ceilings: CeilingForm) -> dict[str, Any]:
    """What the page needs for the planner, which only someone who can act on it is shown."""
    path = reverse("setup:plan", args=[study.slug])
    context: dict[str, Any] = pages.form_context(inputs, path, "plan_%s") | {"action": path}
    if not (inputs.shape and study.state == Study.State.DRAFT and guards.roles(request)["can_edit"]):
        return context
    context |= pages.opening_context(inputs)
    ceilings.suggest(context["sketch"].ceiling, request.GET)
    return context | {"can_plan": True, "sizing": ceilings, "first_round": designs.first_round_in_words(study)}


def _planners_button(request: HttpRequest, study: Study, inputs: Inputs, ceilings: CeilingForm) -> HttpResponse | None:
    """Do what a button of the planner's form asks, and return to the step with what was typed. None if refused."""
    values, kept = inputs.values, ceilings.typed_in(request.POST)
    with Refusal(labels=answers.LABELS) as refusal:
        if ceilings.is_bound:
            if not carried_out(ceilings, lambda: _set_sizing(request, study, values, ceilings)):
                return None
            kept = {}
        elif "recommended" in request.POST:
            values = values | _take(request, study)
        elif request.POST["form"] == "fixed":
            notes = designs.set_sizing(study, None, request.user)
            done(request, study, "plan", "The study no longer sizes itself.", notes)
    refusal.tell(request, NOTHING_CHANGED)
    query = replace(inputs, study=Study.objects.get(pk=study.pk), given=values).typed | kept
    del query["study"]
    fragment = "answer" if request.POST.get("form") == "update" else ""
    return redirect(reverse("setup:plan", args=[study.slug], query=query, fragment=fragment or None))


def _set_sizing(request: HttpRequest, study: Study, values: dict[str, str], ceilings: CeilingForm) -> HttpResponse:
    edits.refuse_if_changed(request.POST, ceilings.stored, {"Sizing": sorted(request.POST.items())})
    if not any(ceilings.cleaned_data.values()):
        raise InputError(mention("Give a {budget}, or {most_per_task} if annotators are not paid, so that it ends."))
    own = questions.RATE if study.procedure.answer.positive else questions.RATING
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


def _take(request: HttpRequest, study: Study) -> dict[str, str]:
    """Give the draft the recommended design, and return the planner's values for it."""
    if not (typed := re.fullmatch(r"([0-9]{1,6}),([0-9]{1,6})", request.POST["recommended"])):
        raise InputError("That recommendation could not be read. Try again.")
    batch, tasks = map(int, typed.groups())
    notes = designs.take_recommendation(study, batch, tasks, request.user)
    first = f"{counted(tasks, 'calibration task')} and then " if tasks else ""
    done(request, study, "plan", f"Each annotator now gets {first}{counted(batch, 'task')}.", notes)
    return {"tasks_per_annotator": str(batch), "calibration_tasks": str(tasks)}


def _pilot_row(study: Study, pilot: Study) -> dict[str, Any]:
    options = pilots.planner_options(study, pilot)
    planner = options and reverse("planner:planner", query={"study": study.slug} | options)
    return {"study": pilot, "options": options, "planner": planner}

"""The pages for a draft's settings: what annotators see, the design, and recruiting."""

import json
from collections.abc import Mapping
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from analysis.stats.design_schemas.counterbalanced import WHEN_BETWEEN_IS_SAFER
from analysis.workbench.setup import checks, settings
from analysis.workbench.setup.forms import ExerciseForm, YamlForm
from analysis.workbench.setup.settings_forms import CalibrationForm, DesignForm, RecruitForm, WordingForm
from analysis.workbench.setup.views.pages import attempt, carried_out, done, page, saved, sent, show
from annotation.collection import recruiters, right_answers
from annotation.collection.calibration import tasks_of
from annotation.models import Exercise, Role, Study
from annotation.studies import plans, study_file
from annotation.studies.stored_settings import settings_of
from annotation.team import access, guards
from annotation.web import edits
from annotation.web.responses import site_address


@page
def wording(request: HttpRequest, slug: str) -> HttpResponse:
    with edits.editing(request, slug) as study:
        form = WordingForm(study, sent(request, "wording"))
        response = saved(request, form, "wording")
    shown = study.conditions.filter(tallies__isnull=False).distinct()
    if study.procedure.factors and study.queries.exists():
        shown = study.conditions.all()
    exercises = study.exercises.exclude(kind=Exercise.Kind.CALIBRATION).count()
    return response or show(request, study, "wording", form=form, conditions=shown, exercises=exercises)


@page
def exercises(request: HttpRequest, study: Study) -> HttpResponse:
    form = ExerciseForm(study, sent(request, "exercise"))

    def add() -> HttpResponse:
        settings.add_exercise(request.user, study, Exercise.Kind(form.cleaned_data["kind"]), form.task())
        return done(request, study, "exercises", "Added.")

    own = study.exercises.exclude(kind=Exercise.Kind.CALIBRATION)
    rows = [(row, right_answers.in_words(study.procedure, row)) for row in own]
    return carried_out(form, add) or show(request, study, "wording", "exercises", form=form, exercises=rows)


@require_POST
def remove_exercise(request: HttpRequest, study: Study, pk: int) -> HttpResponse:
    return attempt(request, study, "exercises", lambda: settings.remove_exercise(request.user, study, pk), "Removed.")


# They hold the completion codes.
@access.needs(read=Role.EDITOR)
@page
def all_settings(request: HttpRequest, slug: str) -> HttpResponse:
    def save() -> HttpResponse:
        typed = settings.from_yaml(form.cleaned_data["text"])
        found = edits.compare(request.POST, _as_text(stored), _as_text(typed))
        form.hidden_input = found.hidden_input
        found.refuse_clashes()
        changes = {key: value for key, value in typed.items() if key not in found.theirs}
        notes = settings.change(request.user, study, changes)
        edits.tell_of_kept(request, found.theirs)
        return done(request, study, "settings", "Saved.", notes)

    with edits.editing(request, slug) as study:
        text = study_file.as_yaml(settings_of(study))
        form = YamlForm(sent(request, "settings"), initial={"text": text})
        # Read back as what is typed will be, so that only a real change differs.
        stored = settings.from_yaml(text)
        fresh = edits.hidden_input(_as_text(stored))
        form.hidden_input = edits.same_hidden_input(request.POST) if form.is_bound else fresh
        response = carried_out(form, save)
    return response or show(request, study, "wording", "settings", form=form)


def _as_text(values: Mapping[str, Any]) -> dict[str, str]:
    return {
        key: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) for key, value in values.items()
    }


@page
def recruit(request: HttpRequest, slug: str) -> HttpResponse:
    with edits.editing(request, slug) as study:
        form = RecruitForm(study, sent(request, "recruit"))
        response = saved(request, form, "recruit")
    if guards.role_in(request) == Role.VIEWER:
        # A code gets whoever has it paid, and so can the address that finishers are sent to.
        for name in (*form.groups["Codes"], "recruiter__redirect"):
            del form.fields[name]
    form.fields["minutes"].help_text = f"Our estimate is {checks.estimated_minutes(study):.0f}."
    link = site_address(request) + study.join_path + recruiters.of(study).link_query()
    return response or show(request, study, "recruit", form=form, link=link)


@page
def design(request: HttpRequest, slug: str) -> HttpResponse:
    with edits.editing(request, slug) as study:
        form, can_plan = DesignForm(study, sent(request, "design")), plans.Shape.of(study).is_known
        response = saved(request, form, "plan")
    if response:
        to_planner = can_plan and request.POST.get("onward") == "planner"
        return redirect(reverse("planner:planner", query={"study": slug})) if to_planner else response
    return show(request, study, "plan", "design", form=form, can_plan=can_plan, safer=WHEN_BETWEEN_IS_SAFER)


@page
def calibration(request: HttpRequest, slug: str) -> HttpResponse:
    with edits.editing(request, slug) as study:
        form = CalibrationForm(study, sent(request, "calibration"))
        response = saved(request, form, "calibration")
    return response or show(request, study, "plan", "calibration", form=form, tasks=tasks_of(study))

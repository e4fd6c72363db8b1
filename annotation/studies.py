"""A study's life: create, clone, open, pause, close."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.db import IntegrityError, transaction
from django.utils import timezone

from analysis.stats.errors import InputError
from analysis.stats.power.result import Answer
from analysis.stats.report import Notice
from analysis.stats.vocabulary import SAFE, listing
from annotation import limits, plans, wording
from annotation.loading.tasks import add_tasks, task_rows
from annotation.models import Plan, Study
from annotation.study_file import StudyFile, read_study_file
from annotation.tables.reader import read_table
from annotation.tables.tasks import TaskRow, read_tasks

ACTIONS = {"open": Study.State.OPEN, "pause": Study.State.PAUSED, "close": Study.State.CLOSED}
_COPIED = (
    "title",
    "credit",
    "instructions",
    "consent",
    "tasks_per_annotator",
    "lease_minutes",
    "baseline",
    "correction",
)


def find(slug: str) -> Study:
    study = Study.objects.filter(slug=slug).first()
    if study is None:
        slugs = listing(Study.objects.order_by("slug").values_list("slug", flat=True))
        remedy = f"Use one of: {slugs}." if slugs else "Create one with: casebench study create FILE"
        raise InputError(f"There is no study '{slug}'. {remedy}")
    return study


def new_study(slug: str, **fields: Any) -> Study:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,49}", slug):
        raise InputError(f"'{listing([slug])}' cannot be a slug. Use up to 50 letters, digits, hyphens or underscores.")
    defaults = {"title": slug, "instructions": wording.INSTRUCTIONS, "consent": wording.CONSENT}
    try:
        with transaction.atomic():
            return Study.objects.create(slug=slug, **(defaults | fields))
    except IntegrityError:
        raise InputError(f"A study '{slug}' exists already. Choose another slug.") from None


def create_from_file(path: Path, **overrides: Any) -> tuple[Study, list[str]]:
    """All or nothing. Returns the study, and notes on its files and its plan."""
    file = read_study_file(path)
    table = read_table(path.parent / file.settings.tasks)
    rows = read_tasks(table)
    _check_condition_names(file, rows)
    notes = [*file.notes, *table.notes]
    fields = file.settings.model_dump(exclude={"tasks", "judgments_per_task", "plan"}, exclude_none=True)
    # Before the transaction, since a simulation takes seconds and on SQLite would hold up every annotator.
    analysis = None if file.settings.plan is None else _plan_from_file(file, rows)
    with transaction.atomic():
        try:
            study = new_study(**(fields | overrides))
        except InputError as error:
            raise file.error("slug", error) from None
        add_tasks(study, rows)
        if analysis is None:
            plans.set_quota(study, file.settings.judgments_per_task)
        else:
            try:
                notes += [warning.message for warning in plans.adopt(study, analysis)]
            except InputError as error:
                raise file.error("plan", error) from None
    return study, notes


@transaction.atomic
def clone(original: Study, slug: str) -> Study:
    """A draft with the same tasks, wording and N, its own seed and completion code, and no judgments."""
    # A margin on a rating scale means nothing for the rates that a clone collects.
    margin = original.equivalence_margin if original.positive or original.scale == "nominal" else None
    study = new_study(slug, equivalence_margin=margin, **{name: getattr(original, name) for name in _COPIED})
    add_tasks(study, list(task_rows(original)))
    plans.set_quota(study, dict(original.conditions.values_list("name", "judgments_per_task")))
    if plan := original.plans.order_by("pk").last():
        Plan.objects.create(study=study, analysis=plan.analysis)
    return study


@transaction.atomic
def change_state(study: Study, action: str) -> Study:
    """Pausing and closing turn newcomers away; those at work finish their batch."""
    study = Study.objects.locked(study.pk)
    if study.state == Study.State.IMPORTED:
        raise InputError(
            f"The study '{study}' holds imported judgments and does not collect. "
            f"To collect on its tasks: casebench study clone {study} NEW_SLUG"
        )
    if study.state == Study.State.DRAFT:
        if action != "open":
            raise InputError(f"The study '{study}' is a draft, so there is nothing to {action}. Open it first.")
        _check_ready(study)
        study.opened_at, study.positive, study.scale = timezone.now(), SAFE, "nominal"
    study.state = ACTIONS[action]
    study.save(update_fields=["state", "opened_at", "positive", "scale"])
    return study


def _plan_from_file(file: StudyFile, rows: Sequence[TaskRow]) -> Answer:
    settings, options = file.settings, dict(file.settings.plan or {})
    tasks = Counter(row.condition for row in rows)
    shape = plans.Shape(tasks, settings.baseline, settings.tasks_per_annotator, settings.correction)
    try:
        pilot = file.path.parent / options.pop("pilot") if "pilot" in options else None
        if "pilot_study" in options:
            raise InputError("a study file takes its pilot from a file. Export the study, and name that as 'pilot'.")
        analysis = plans.compute(shape, options, pilot)
    except InputError as error:
        raise file.error("plan", error) from None
    replaced = [
        Notice(code="plan_option_replaced", message=f"The plan uses the study's own {name}, {value}, and not {given}.")
        for name, value in shape.options(options.get("test")).items()
        if (given := options.get(name, str(value))).lower() != str(value).lower()
    ]
    return analysis.model_copy(update={"warnings": [*replaced, *analysis.warnings]})


def _check_ready(study: Study) -> None:
    if unplanned := list(study.conditions.filter(judgments_per_task=None).values_list("name", flat=True)):
        raise InputError(
            f"The study '{study}' has no number of judgments per task for: {listing(unplanned)}. "
            "Store a plan for it on the planner page, or create it from a study file."
        )
    if query := study.queries.filter(text="").first():
        raise InputError(f"The query '{query.key}' has no text. Add the texts with: casebench import {study} TASKS")


def _check_condition_names(file: StudyFile, rows: Sequence[TaskRow]) -> None:
    names = list(dict.fromkeys(row.condition for row in rows))
    known = f"The conditions in {file.settings.tasks} are: {listing(names, limits.CONDITIONS)}."
    if file.settings.baseline and file.settings.baseline not in names:
        raise file.error("baseline", f"'{file.settings.baseline}' is not a condition. {known}")
    per_task = file.settings.judgments_per_task
    if isinstance(per_task, dict) and per_task.keys() != set(names):
        raise file.error("judgments_per_task", f"it must name every condition and nothing else. {known}")

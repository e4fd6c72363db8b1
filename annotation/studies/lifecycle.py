"""The life of a study: it is created or cloned as a draft, and then opened, paused and closed."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, TypeVar

from django.db import IntegrityError, transaction
from django.db.models.signals import pre_delete
from django.dispatch import Signal
from django.utils import timezone

from analysis.common import limits
from analysis.common.errors import ByPlace, InputError, Message, copy_remedy
from analysis.common.vocabulary import listing
from analysis.stats.options import AnalysisOptions
from analysis.stats.power import factorial_analysis
from analysis.stats.power.options import FACTORIAL
from analysis.stats.schemas import Notice
from annotation.collection import bars, default_texts, pair_decks, recruiters, shuffle, surplus
from annotation.database.bulk import batches, delete_in_parts, insert
from annotation.database.long_writes import long_write, long_write_if
from annotation.files.inputs.input_file import InputFile
from annotation.files.loaders.tasks import (
    add_exercises,
    add_images,
    add_tasks,
    copy_exercises,
    fill_plain_conditions,
    query_values,
)
from annotation.models import Condition, Event, Member, Plan, Query, Study, Tally, Task
from annotation.models.study import new_completion_code
from annotation.signals import opened
from annotation.specification.procedure import Outcome, Procedure
from annotation.specification.settings import ColumnSettings, Settings
from annotation.studies import archive, calibration, checks, factorial_plans, plans, sizing, study_file, vignettes
from annotation.studies.document import Document
from annotation.studies.stored_settings import analysis_of_a_copy, default_procedure
from annotation.studies.study_file import StudyFile
from annotation.team import audit, copies
from annotation.team.audit import COMMAND_LINE

ACTIONS = {"open": Study.State.OPEN, "pause": Study.State.PAUSED, "close": Study.State.CLOSED}
SLUG = re.compile(r"\A[A-Za-z0-9][A-Za-z0-9_-]{0,49}\Z")
SLUG_RULE = "Use up to 50 letters, digits, hyphens or underscores."
LOGGED_AS = {"open": "opened", "pause": "paused", "close": Study.State.CLOSED}
# A copy draws its own seed and code.
_COPIED = ColumnSettings.model_fields.keys() - {"seed", "completion_code"} | {
    "instructions",
    "consent",
    "context_fields",
}
_Row = TypeVar("_Row", Condition, Query, Task)
# Sent inside the transaction, with `original` and `study`, so that `analysis` can copy what it keeps on the queries.
cloned = Signal()


def find(slug: str) -> Study:
    """Returns the study of that name. A refusal lists every study, so this is for commands."""
    study = Study.objects.settled(slug)
    if study is None:
        slugs = listing(Study.objects.order_by("slug").values_list("slug", flat=True))
        remedy = f"Use one of: {slugs}." if slugs else ByPlace(command="Create one with: casebench study create FILE")
        raise InputError(f"There is no study '{slug}'. ", remedy)
    return study


def categories_named(study: Study, names: Iterable[str], subject: Message) -> list[str]:
    """Returns these categories in the study's own spelling. `subject` is what a refusal says has named them."""
    known = study.categories()
    wanted = {name.strip().casefold(): name for name in names if name.strip()}
    for key in sorted(wanted.keys() - {name.casefold() for name in known}):
        remedy = f"Use one of: {listing(known)}." if known else "The study has no categories."
        raise InputError(subject, f" names '{listing([wanted[key]])}', which is not a category. {remedy}")
    return [name for name in known if name.casefold() in wanted]


def always_unsafe_in(study: Study, document: Document, settings: Settings) -> list[str]:
    with document.at("always_unsafe"):
        return categories_named(study, settings.always_unsafe, "it")


def new_study(
    slug: str, procedure: Procedure | None = None, analysis: AnalysisOptions | None = None, **fields: Any
) -> Study:
    """Creates a draft with no queries or conditions. `fields` are its columns."""
    procedure = with_codes(procedure or default_procedure())
    defaults = {"title": slug, "instructions": default_texts.INSTRUCTIONS, "consent": default_texts.CONSENT}
    study = Study(slug=slug, stored_procedure=procedure.stored(), **(defaults | fields))
    study.set_analysis(**dict(analysis or ()))
    save_under_its_slug(study)
    return study


def save_under_its_slug(study: Study) -> None:
    """Saves a study that is new or locked. Refuses a slug that is malformed or taken."""
    if not SLUG.match(study.slug):
        raise InputError(f"'{listing([study.slug])}' cannot be a slug. {SLUG_RULE}")
    try:
        with transaction.atomic():
            study.save()
    except IntegrityError:
        raise InputError(f"A study '{study}' exists already. Choose another slug.") from None


def with_codes(procedure: Procedure) -> Procedure:
    """Returns the procedure with any codes that its recruiter needs and it lacks."""
    if not recruiters.TYPES[procedure.recruiter["type"]].code_per_outcome:
        return procedure
    codes = {each: new_completion_code() for each in Outcome if each not in (Outcome.COMPLETED, Outcome.NO_ANSWERS)}
    return procedure.model_copy(update={"codes": codes | procedure.codes})


def locked_draft(study: Study) -> Study:
    """Locks the study and returns it afresh, in order to change what annotators will see. Refuses all but a draft."""
    study = Study.objects.locked(study.pk)
    if study.state != Study.State.DRAFT:
        reason = "holds imported judgments" if study.state == Study.State.IMPORTED else "has opened"
        raise InputError(f"The study '{study}' {reason}, so its set-up cannot change. Work on a copy.")
    return study


def create_from_file(path: Path, *, replace: bool = False, **overrides: Any) -> tuple[Study, list[str]]:
    """Creates a draft from a study file, or a zip that holds one. Returns it, and notes on its files and its plan."""
    source = InputFile(path)
    file = study_file.read(study_file.found_in([source]) if path.suffix.lower() == ".zip" else source)
    return create(file, plan_from_file(file), replace=replace, **overrides), file.document.notes


@long_write()
def create(file: StudyFile, plan: plans.AnyPlan | None, *, replace: bool = False, **overrides: Any) -> Study:
    """Stores a study file as a draft, all or nothing. `overrides` are columns that the file does not decide.

    The plan is made beforehand, since a simulation takes seconds and other long writes would wait for it.
    """
    own: dict[str, Any] = {"slug": file.settings.slug, "context_fields": file.settings.context_fields}
    columns = file.stored.columns | own | overrides
    slug = columns["slug"]
    team = list(Member.objects.filter(study__slug=slug))
    log = list(Event.objects.filter(study__slug=slug).order_by("pk"))
    pilots = list(Study.objects.filter(pilot_of__slug=slug).values_list("pk", flat=True))
    rehearsal_copies = list(Study.objects.filter(rehearsal_of__slug=slug).values_list("pk", flat=True))
    main = Study.objects.filter(slug=slug).values_list("pilot_of", flat=True).first()
    with file.document.at("slug"):
        _make_way(slug, replace=replace)
        study = new_study(procedure=file.stored.procedure, pilot_of_id=main, **columns)
    # A study that lost its team would be open to every account.
    copies.add_members(team, study)
    Study.objects.filter(pk__in=pilots).update(pilot_of=study)
    Study.objects.filter(pk__in=rehearsal_copies).update(rehearsal_of=study)
    for event in log:
        when, event.pk, event.study = event.created_at, None, study
        event.save()
        Event.objects.filter(pk=event.pk).update(created_at=when)
    Condition.objects.bulk_create(Condition(study=study, name=name) for name in file.conditions)
    add_images(row.extras for row in file.queries)
    queries = (
        Query(study=study, key=row.query_id, **query_values(row), **vars(row.extras.compared)) for row in file.queries
    )
    Query.objects.bulk_create(queries, batch_size=2000)
    add_tasks(study, file.tasks)
    for name, source in file.conditions.items():
        study.conditions.filter(name=name).update(source=source)
    vignettes.follow_factors(study)
    check_size(study)
    fill_plain_conditions(study)
    always_unsafe = always_unsafe_in(study, file.document, file.settings)
    study.save_analysis(**file.stored.analysis | {"always_unsafe": always_unsafe})
    for kind, rows in file.stored.exercises.items():
        add_exercises(study, kind, rows)
    for problem in calibration.query_problems(study):
        raise file.document.error("calibration", problem)
    if (plan is None or study.procedure.sizing) and not study.procedure.factors:
        plans.set_quota(study, file.quota)
    if plan is not None:
        with file.document.at("plan"):
            file.document.notes += [warning.message for warning in plans.adopt(study, plan)]
        # A factorial plan changes the settings.
        study = Study.objects.get(pk=study.pk)
    if file.stored_plan:
        Plan.objects.create(study=study, analysis=file.stored_plan.to_dict())
        file.document.notes += factorial_plans.follow_settings(study)
    for conflict in checks.beyond_the_ceilings(study):
        raise file.document.error(conflict.key, conflict.problem)
    return study


def check_size(study: Study) -> None:
    """Refuses a study that will have too many tasks once every query has its contexts."""
    given = Condition.Source.GIVEN
    tasks = study.queries.count() * study.conditions.exclude(source=given).count()
    if tasks + study.tasks.filter(condition__source=given).count() > limits.TASKS:
        raise InputError(f"This takes the study past the limit of {limits.TASKS:,} tasks. Split it.")


@long_write()
def clone(original: Study, slug: str, only: Collection[int] | None = None) -> Study:
    """Returns a new draft with the same tasks, wording and N, its own seed and codes, and no judgments.

    With `only`, the primary keys of some queries, it has just those, and no plan.
    """
    if original.state == Study.State.IMPORTED and original.tasks.exclude(combination="").exists():
        raise InputError(
            f"The study '{original}' has vignettes from a file, and a copy could not draw its own without their "
            "wording. To collect with these factors, start a factorial study and declare them there."
        )
    if original.state == Study.State.DRAFT:
        # So that nobody edits it while it is being copied.
        Study.objects.locked(original.pk)
    procedure = original.procedure.model_copy(update={"codes": {}})
    copied = {name: getattr(original, name) for name in _COPIED}
    study = new_study(slug, procedure, analysis_of_a_copy(original), **copied)
    conditions = _copies(study, list(original.conditions.all()))
    queries: dict[int, int] = {}
    # A part at a time, since a large study's texts need not be in memory together.
    for keys in batches(sorted(original.queries.values_list("pk", flat=True) if only is None else only)):
        copies = _copies(study, list(Query.objects.filter(pk__in=keys).order_by("pk")))
        queries |= {old: query.pk for old, query in copies.items()}
    # A factorial study's copy draws its own.
    own = original.tasks.exclude(condition__source=Condition.Source.FACTORS).order_by("pk")
    wanted = [pk for pk, query in own.values_list("pk", "query_id") if query in queries]
    for keys in batches(wanted):
        tasks = list(Task.objects.filter(pk__in=keys).order_by("pk"))
        for task in tasks:
            task.query_id, task.condition = queries[task.query_id], conditions[task.condition_id]
        _copies(study, tasks)
        tallies = [(task.pk, task.condition_id, task.condition.judgments_per_task) for task in tasks]
        insert(Tally, ("task_id", "condition_id", "wanted"), tallies, study=study)
    copy_exercises(original, study)
    drop_unused_categories(study)
    if only is None and (plan := original.plans.order_by("pk").last()):
        Plan.objects.create(study=study, analysis=plan.analysis)
    if original.opened_at and procedure.sizing:
        sizing.forget_first_round(study)
    cloned.send(Study, original=original, study=study)
    if not Study.objects.filter(pk=original.pk).exists():
        raise InputError(f"The study '{original}' was deleted while it was being copied.")
    return study


def drop_unused_categories(study: Study) -> None:
    used = study.categories()
    study.save_analysis(always_unsafe=[name for name in study.analysis.always_unsafe if name in used])


def _copies(study: Study, rows: list[_Row]) -> dict[int, _Row]:
    """Saves the rows anew in this study, and gives them by their old primary keys."""
    by_old_key = {row.pk: row for row in rows}
    for row in rows:
        row.pk, row.study = None, study
    if rows:
        type(rows[0]).objects.bulk_create(rows, batch_size=2000)
    return by_old_key


def change_state(study: Study, action: str, actor: str = COMMAND_LINE) -> Study:
    """Opens, pauses or closes the study. Pausing and closing turn newcomers away; those at work finish their batch."""
    with long_write_if(not study.opened_at):
        return _change_state(Study.objects.locked(study.pk), action, actor)


def _change_state(study: Study, action: str, actor: str) -> Study:
    if study.state == Study.State.IMPORTED:
        raise InputError(
            f"The study '{study}' holds imported judgments and does not collect. To collect on its tasks: ",
            copy_remedy(study),
        )
    if study.procedure.stopping and study.state == Study.State.CLOSED and action != "close":
        how = "was stopped by its rule" if study.stopped_by else "was closed, which was its stopping rule's last look"
        raise InputError(
            f"The study '{study}' {how}, so more judgments would void its p-values. To collect afresh: ",
            copy_remedy(study),
        )
    is_reopening = study.state == Study.State.CLOSED and action != "close"
    if is_reopening and bars.has_lasting_ids(study.procedure) and bars.has_forgotten_people(study):
        raise InputError(
            f"The ids of the study '{study}' have been purged, so its annotators could take part again. "
            "To collect afresh: ",
            copy_remedy(study),
        )
    if is_first := study.state == Study.State.DRAFT:
        if action != "open":
            raise InputError(f"The study '{study}' is a draft, so there is nothing to {action}. Open it first.")
        for problem in checks.blocking(study):
            # A rehearsal's copy that cannot open is not kept, so it is the original that must be mended.
            raise InputError(f"The study '{study.rehearsal_of or study}' cannot open yet. {problem.message}")
        study.save_analysis(positive=study.procedure.answer.positive, scale=study.procedure.answer.scale)
        if study.procedure.sizing:
            sizing.begin(study)
        if study.procedure.factors:
            vignettes.store(study)
        study.opened_at, study.design = timezone.now(), study.procedure.marked_design
        shuffle.draw_first(study)
    if study.state != ACTIONS[action]:
        audit.record(study, actor, LOGGED_AS[action])
        if study.procedure.stopping and action == "close":
            study.count_change()
    study.state = ACTIONS[action]
    study.save(update_fields=["state", "opened_at", "design", "may_grow"])
    # Answers that came while it was closed may count again.
    surplus.promote(study)
    archive.unarchive_if_collecting(study, actor)
    if is_first:
        opened.send(Study, study=study, actor=actor)
        # Last, since a design may have changed how many places each task has.
        if study.procedure.preference:
            pair_decks.draw_starts(study)
    return study


def _make_way(slug: str, *, replace: bool) -> None:
    """Deletes the draft that has this slug if `replace` allows it, and otherwise refuses a slug that is taken."""
    if (existing := Study.objects.filter(slug=slug).first()) is None:
        return
    study = Study.objects.locked(existing.pk)
    if study.state != Study.State.DRAFT or study.annotators.exists():
        raise InputError(f"A study '{slug}' exists already, and is past its draft. Choose another slug.")
    if not replace:
        raise InputError(
            f"A study '{slug}' exists already, as a draft. ",
            ByPlace(
                command="Add --replace, which drops the queries, tasks and settings that it has, "
                "or choose another slug.",
                page="Choose another slug.",
            ),
        )
    if study.invitations.exists() or recruiters.of(study).is_listed(study):
        raise InputError(
            f"The draft '{slug}' has invitations or a listing, which would stop working. Use another slug."
        )
    # Its receivers refuse to lose drafts and predictions, which they can see only while the queries are there.
    pre_delete.send(Study, instance=study)
    delete_in_parts(study.queries.all())
    study.delete()


def plan_from_file(file: StudyFile) -> plans.AnyPlan | None:
    """Computes the power analysis that the file's `plan` asks for, if any."""
    if file.settings.plan is None:
        return None
    settings, options = file.settings, dict(file.settings.plan)
    if settings.factors:
        return _factorial_plan(file, options)
    tasks = Counter(row.condition for row in file.tasks)
    queries = file.query_count
    sizes = {name: tasks[name] if source == source.GIVEN else queries for name, source in file.conditions.items()}
    procedure = file.stored.procedure
    own = [row.extras.compared.responses for row in file.tasks if row.extras.compared.responses]
    compared = plans.systems_compared(procedure, own or (row.extras.compared.responses for row in file.queries))
    shape = plans.Shape(
        sizes, settings.baseline, settings.tasks_per_annotator, settings.correction, procedure, compared
    )
    pilot = file.document.named_file("plan", options.pop("pilot")) if "pilot" in options else None
    with file.document.at("plan"):
        if "pilot_study" in options:
            raise InputError("a study file takes its pilot from a file. Export the study, and name that as 'pilot'.")
        analysis = plans.compute(shape, options, pilot)
    return _noting_replaced(analysis, options, shape.options(options.get("test")))


def _factorial_plan(file: StudyFile, options: dict[str, str]) -> plans.AnyPlan:
    shape = factorial_plans.Shape(file.stored.procedure, file.query_count, file.settings.tasks_per_annotator)
    with file.document.at("plan"):
        if options.get("test", FACTORIAL) != FACTORIAL:
            raise InputError(f"the study has factors, so its plan's test is '{FACTORIAL}'.")
        return _noting_replaced(factorial_analysis(shape.completed(options)), options, shape.options())


def _noting_replaced(analysis: plans.AnyPlan, options: dict[str, str], own: dict[str, object]) -> plans.AnyPlan:
    replaced = [
        Notice(code="plan_option_replaced", message=f"The plan uses the study's own {name}, {value}, and not {given}.")
        for name, value in own.items()
        if (given := options.get(name, str(value))).lower() != str(value).lower()
    ]
    return analysis.model_copy(update={"warnings": [*replaced, *analysis.warnings]})

"""What keeps a draft from opening. Whatever only deserves a warning is in `analysis.workbench.setup.checks`."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import QuerySet

from analysis.common.vocabulary import counted, listing
from annotation.models import Condition, Exercise, Query, Study
from annotation.studies import design_rules

Source = Condition.Source


@dataclass(frozen=True)
class Problem:
    code: str
    step: str  # of the set-up, where it is mended
    message: str
    blocking: bool = False


def lacking(study: Study, condition: Condition) -> QuerySet[Query]:
    """The queries that have no task under this condition."""
    return study.queries.exclude(pk__in=condition.tasks.values("query_id")).order_by("pk")


def named(queries: QuerySet[Query]) -> str:
    count = queries.count()
    keys = listing(queries.values_list("key", flat=True)[:3]) + (" and more" if count > 3 else "")
    return f"{counted(count, 'query', 'queries')} ({keys})"


def blocking(study: Study) -> Iterator[Problem]:
    conditions = list(study.conditions.all())
    if not (has_queries := study.queries.exists()):
        yield Problem("no_queries", "queries", "There are no queries. Upload them or type them in.", True)
    if not conditions:
        yield Problem("no_conditions", "conditions", "There are no conditions. Add at least one.", True)
    for condition in conditions if has_queries else ():
        # A task file may leave queries out of a condition on purpose, and always-unsafe categories get no drafts.
        due = lacking(study, condition).exclude(category__in=study.always_unsafe)
        if condition.source != Source.GIVEN and due.exists():
            message = f"Under {condition.name}, there is no context for {named(due)}. {_remedy(condition, due)}"
            yield Problem("missing_contexts", "conditions", message, True)
        elif not condition.tasks.exists():
            message = f"The condition {condition.name} has no tasks. Give it contexts, or remove it."
            yield Problem("empty_condition", "conditions", message, True)
    yield from _uneven_checks(study, conditions)
    for conflict in design_rules.conflicts_of(study):
        yield Problem("design_conflict", "plan", conflict.problem[:1].upper() + conflict.problem[1:], True)
    if unplanned := [condition.name for condition in conditions if condition.judgments_per_task is None]:
        message = (
            f"There is no number of judgments per task for: {listing(unplanned)}. "
            "Set one in the plan step, or store a plan on the planner page."
        )
        yield Problem("no_plan", "plan", message, True)
    if query := study.queries.filter(text="").first():
        message = f"The query '{query.key}' has no text. Type it in, or add it with: casebench import {study} TASKS"
        yield Problem("query_without_text", "queries", message, True)


def _remedy(condition: Condition, due: QuerySet[Query]) -> str:
    label, _, stage = condition.source.partition("_")
    if stage != "draft":
        return "Write and approve them, or remove the queries."
    if due.exclude(tasks__condition__source=f"{label}_revised").exists():
        return "Draft or write them, or remove the queries."
    return "They came approved, with no first drafts. Upload those too, or remove this condition."


def _uneven_checks(study: Study, conditions: list[Condition]) -> Iterator[Problem]:
    """With fewer checks under one condition, the rules would exclude fewer people from it."""
    due = {Exercise.Kind.ATTENTION: study.procedure.attention_checks, Exercise.Kind.GOLD: study.procedure.gold_tasks}
    for kind, count in due.items():
        owners: list[int | None] = list(study.exercises.filter(kind=kind).values_list("condition_id", flat=True))
        if short := [row.name for row in conditions if owners.count(None) + owners.count(row.pk) < count]:
            what = counted(count, "attention check" if kind == Exercise.Kind.ATTENTION else "gold task")
            message = f"Each annotator is to meet {what}, but there are fewer for: {listing(short)}. Add more."
            yield Problem("too_few_checks", "wording", message, True)

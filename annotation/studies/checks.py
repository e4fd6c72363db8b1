"""What keeps a draft from opening: things that it lacks, and designs that it cannot carry out.

Whatever only deserves a warning is in `analysis.workbench.setup.checks`.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from django.db.models import QuerySet

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.common.factors import VIGNETTES
from analysis.common.money import money
from analysis.common.vocabulary import canonical_column, counted, listing
from analysis.stats.design_schemas.adaptive import LARGEST_CAP
from annotation.collection import pay
from annotation.collection.vignette_sets import Size
from annotation.models import Condition, Exercise, Query, Study
from annotation.specification.factors import SLOT
from annotation.specification.procedure import Procedure
from annotation.studies import calibration
from annotation.studies.sizing import Scale

Source = Condition.Source
_NAMES = {
    "stopping": "a stopping rule",
    "adaptive": "adaptive labelling",
    "assisted": "model-assisted estimates",
    "sizing": "sizing",
}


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
    yield from _of_a_factorial(study)
    for condition in conditions if has_queries and not study.procedure.factors else ():
        # A task file may leave queries out of a condition on purpose, and always-unsafe categories get no drafts.
        due = lacking(study, condition).exclude(category__in=study.analysis.always_unsafe)
        if condition.source != Source.GIVEN and due.exists():
            message = f"Under {condition.name}, there is no context for {named(due)}. {_remedy(condition, due)}"
            yield Problem("missing_contexts", "conditions", message, True)
        elif not condition.tasks.exists():
            message = f"The condition {condition.name} has no tasks. Give it contexts, or remove it."
            yield Problem("empty_condition", "conditions", message, True)
    yield from _nothing_to_compare(study)
    yield from _uneven_checks(study, conditions)
    yield from _uncountable_budget(study)
    for conflict in (*conflicts_of(study), *beyond_the_ceilings(study)):
        yield Problem("design_conflict", "plan", conflict.problem[:1].upper() + conflict.problem[1:], True)
    unplanned = [condition.name for condition in conditions if condition.judgments_per_task is None]
    if unplanned and not (study.procedure.sizing or study.procedure.factors):
        message = (
            f"There is no number of judgments per task for: {listing(unplanned)}. "
            "Set one in the plan step, or store a plan on the planner page."
        )
        yield Problem("no_plan", "plan", message, True)
    if query := study.queries.filter(text="").first():
        message = f"The query '{query.key}' has no text. Type it in, or import a file of tasks."
        yield Problem("query_without_text", "queries", message, True)


def _of_a_factorial(study: Study) -> Iterator[Problem]:
    if not (names := {factor.name for factor in study.procedure.factors}):
        return
    size = Size.of(study)
    if size.judgments is None:
        message = "There is no number of annotators. Set one in the plan step, or let the planner find it."
        yield Problem("no_plan", "plan", message, True)
    elif size.judgments > limits.TASKS:
        message = (
            f"{size.annotators:,} annotators with {counted(size.batch, 'vignette')} each make {size.judgments:,} "
            f"judgments, over the limit of {limits.TASKS:,} for a factorial study. Plan for fewer."
        )
        yield Problem("too_many_vignettes", "plan", message, True)
    if size.batch > limits.VIGNETTES_PER_ANNOTATOR:
        most = limits.VIGNETTES_PER_ANNOTATOR
        message = f"Each annotator would judge {size.batch:,} vignettes, over the limit of {most}. Give them fewer."
        yield Problem("too_many_vignettes", "plan", message, True)
    longest = {one.name: max(one.levels, key=lambda level: len(level.shown)).name for one in study.procedure.factors}
    length = sum(map(len, study.procedure.texts(longest).values()))
    if length > limits.TEXT_CHARACTERS or length * (size.judgments or 0) > limits.VIGNETTE_CHARACTERS:
        message = (
            f"A vignette can have {length:,} characters. The limit is {limits.TEXT_CHARACTERS:,} for one, and "
            f"{limits.VIGNETTE_CHARACTERS:,} for all the planned judgments together. Shorten the texts."
        )
        yield Problem("long_vignettes", "plan", message, True)
    if (compared := study.queries.exclude(responses={})).exists():
        message = f"There are responses to compare for {named(compared)}, which no vignette would show. Remove them."
        yield Problem("no_preference", "queries", message, True)
    for key, text in study.queries.filter(text__contains="{").order_by("pk").values_list("key", "text").iterator():
        if slots := [slot for slot in SLOT.findall(text) if canonical_column(slot) in names]:
            message = (
                f"The query '{key}' has the slot {{{slots[0]}}}, but levels fill only the context. "
                "Move that sentence to the vignette."
            )
            yield Problem("slot_in_query", "queries", message, True)
            return


def _nothing_to_compare(study: Study) -> Iterator[Problem]:
    """Responses to compare and a preference measure each need the other."""
    if not study.procedure.preference:
        if study.tasks.exclude(responses={}).exists():
            message = (
                "The tasks have responses to compare, but no measure asks which is better, so nobody would see them. "
                "Add a measure of the type preference."
            )
            yield Problem("no_preference", "wording", message, True)
        return
    tasks = study.tasks.order_by("pk").values_list("query__key", "condition__name", "responses")
    if short := [f"{key} under {name}" for key, name, responses in tasks.iterator(200) if len(responses) < 2]:
        message = (
            f"The study asks which response is better, but responses are missing from {counted(len(short), 'task')} "
            f"({listing(short, 3)}). Give each two, in a file with the columns show.response_a and show.response_b."
        )
        yield Problem("no_responses", "queries", message, True)


def _uncountable_budget(study: Study) -> Iterator[Problem]:
    if (rule := study.procedure.sizing) is None:
        return
    rate = pay.rate(study)
    if rule.budget and (rate is None or not (rate.reward or rule.most_per_task)):
        message = (
            "A budget is counted in the pay of each run, and the study pays nothing. Set a reward, or limit it by the "
            "most judgments per task in place of a budget."
        )
        yield Problem("budget_without_pay", "recruit", message, True)
    if not rule.budget and study.procedure.recruiter["type"] == "prolific":
        yield Problem("no_budget", "plan", "Places are added on Prolific within a budget. Give the study one.", True)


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


@dataclass(frozen=True)
class Conflict:
    key: tuple[str, ...]  # in the study file
    problem: str


def conflicts_of(study: Study) -> list[Conflict]:
    """Returns the ways in which a stored study cannot carry out its design."""
    queries = study.queries.filter(tasks__isnull=False)
    if study.conditions.exclude(source=Condition.Source.GIVEN).exists():
        # Their contexts may be still to come.
        queries |= study.queries.exclude(category__in=study.analysis.always_unsafe)
    sizes = dict(study.conditions.values_list("name", "judgments_per_task"))
    found = conflicts(study.procedure, study.analysis.baseline, sizes, queries.values("pk").distinct().count())
    return [*found, *(Conflict(("calibration",), problem) for problem in calibration.query_problems(study))]


def beyond_the_ceilings(study: Study) -> Iterator[Conflict]:
    """Yields the ceilings of a draft that sizes itself which its first round would break."""
    if (rule := study.procedure.sizing) is None or not (scale := Scale.of(study)).is_known:
        return
    n, runs = min(scale.first.values()), scale.runs(scale.first)
    if rule.most_per_task and rule.most_per_task < n:
        problem = f"the first round takes {n:,} judgments per task, which is over the most of {rule.most_per_task:,}."
        yield Conflict(("sizing", "most_per_task"), f"{problem} Allow more.")
    if rule.budget and scale.price and (cost := scale.price.amount * runs) > rule.budget:
        yield Conflict(
            ("sizing", "budget"),
            f"a budget of {money(rule.budget, scale.price.currency)} does not cover the first round, in which "
            f"{counted(runs, 'annotator')} cost {money(cost, scale.price.currency)}. Raise it to that at least.",
        )


def conflicts(
    procedure: Procedure, baseline: str | None, sizes: Mapping[str, int | None], queries: int
) -> Iterator[Conflict]:
    """Yields the ways in which a design cannot be carried out. `sizes` has each condition's N.

    A draft with no conditions, N or queries yet is not held to those.
    """
    if procedure.factors:
        yield from _with_factors(procedure, [name for name in sizes if name != VIGNETTES])
        return
    yield from _combinations(procedure)
    if procedure.answer.type == "preference" and (found := list(_of_a_primary_preference(procedure))):
        # The other checks would only say the same of a rate or a rating.
        yield from found
        return
    if procedure.calibration_tasks and (problem := calibration.design_problem(procedure)):
        yield Conflict(("calibration",), problem)
    if len(sizes) == 1 and procedure.design == "counterbalanced":
        problem = "a counterbalanced design needs two conditions or more. Add one, or use between-subjects."
        yield Conflict(("design",), problem)
    if len(sizes) == 1 and procedure.stopping:
        problem = "a stopping rule watches a comparison, so it needs two conditions or more. Add one, or drop the rule."
        yield Conflict(("stopping",), problem)
    if procedure.sizing:
        yield from _sizing(procedure, procedure.sizing.detect, len(sizes))
    if procedure.adaptive:
        yield from _adaptive(procedure, sizes)
    if procedure.assisted:
        yield from _assisted(procedure, procedure.assisted.queries, queries)
    if procedure.preregistration and procedure.preregistration.primary:
        try:
            if procedure.adaptive:
                raise InputError("adaptive labelling tests no comparison. Name no primary one, or drop that rule.")
            procedure.preregistration.comparisons(sizes, baseline)
        except InputError as error:
            yield Conflict(("preregistration", "primary"), str(error))


def _combinations(procedure: Procedure) -> Iterator[Conflict]:
    rules = [key for key in _NAMES if getattr(procedure, key)]
    if len(rules) > 1:
        yield Conflict((rules[1],), f"{_NAMES[rules[1]]} cannot be combined with {_NAMES[rules[0]]}. Keep one of them.")
    if procedure.adaptive and procedure.design == "counterbalanced":
        problem = "adaptive labelling cannot be combined with a counterbalanced design. Keep one of them."
        yield Conflict(("adaptive",), problem)


def _with_factors(procedure: Procedure, conditions: list[str]) -> Iterator[Conflict]:
    if conditions:
        problem = f"a study has factors or conditions, and this one has the conditions {listing(conditions)}."
        yield Conflict(("factors",), f"{problem} Remove those, and make them the levels of a factor if you need them.")
    others = {key: name for key, name in _NAMES.items() if getattr(procedure, key)}
    if procedure.design == "counterbalanced":
        others["design"] = "a counterbalanced design"
    if procedure.calibration_tasks:
        others["calibration"] = "calibration tasks"
    if procedure.preference:
        others["measures"] = "a preference between two responses"
    for key, name in others.items():
        yield Conflict((key,), f"{name} cannot be combined with factors. Keep one of them.")
    if procedure.preregistration and procedure.preregistration.primary:
        problem = "these are comparisons of conditions, and a factorial study tests its factors. Name none."
        yield Conflict(("preregistration", "primary"), problem)
    if not (procedure.preference or procedure.answer.positive or procedure.answer.is_rating):
        problem = "factors have effects on a rate or a rating. Name the option that counts as positive."
        yield Conflict(("measures",) if procedure.measures else ("answer",), problem)


def _of_a_primary_preference(procedure: Procedure) -> Iterator[Conflict]:
    primary = f"the primary measure, '{procedure.primary.id}', is a preference"
    for key, name in _NAMES.items():
        if getattr(procedure, key):
            remedy = "Make another measure primary, or fix the number of judgments per task."
            yield Conflict((key,), f"{name} cannot work here: it takes a rate or a rating, and {primary}. {remedy}")
    if procedure.preregistration and procedure.preregistration.primary:
        problem = f"these are comparisons of a rate or a rating, and {primary}. Name none, or make another primary."
        yield Conflict(("preregistration", "primary"), problem)


def _sizing(procedure: Procedure, detect: float, conditions: int) -> Iterator[Conflict]:
    if conditions == 1:
        problem = "sizing watches a comparison, so it needs two conditions or more. Add one, or fix the study's size."
        yield Conflict(("sizing",), problem)
    if procedure.answer.positive and detect >= 1:
        yield Conflict(("sizing", "detect"), "a difference between rates is less than 1. For 10 points, write 10%.")


def _adaptive(procedure: Procedure, sizes: Mapping[str, int | None]) -> Iterator[Conflict]:
    if procedure.answer.type == "slider":
        problem = "adaptive labelling settles a majority between two options, and the primary measure is a slider."
        yield Conflict(("adaptive",), f"{problem} Make another measure primary, or drop that rule.")
    elif (options := len(procedure.answer.options)) != 2:
        yield Conflict(
            ("adaptive",),
            f"adaptive labelling needs an answer with two options, and this one has {options}. "
            "Change the answer format, or drop that rule.",
        )
    if unfit := [n for n in sizes.values() if n and n > LARGEST_CAP]:
        yield Conflict(
            ("adaptive",),
            f"adaptive labelling needs a cap of at most {LARGEST_CAP:,} judgments per task, and the study "
            f"has {unfit[0]:,}. Change that number, or drop that rule.",
        )


def _assisted(procedure: Procedure, sample: int, queries: int) -> Iterator[Conflict]:
    if 0 < queries <= sample:
        yield Conflict(
            ("assisted", "queries"),
            f"the sample of {sample:,} must be smaller than the study's {counted(queries, 'query', 'queries')}. "
            "Lower it, add queries, or drop model-assisted estimates.",
        )
    if not procedure.answer.positive:
        yield Conflict(
            ("assisted",),
            "a judge can assist with a rate, not a mean rating. "
            "Name a positive answer, or drop model-assisted estimates.",
        )

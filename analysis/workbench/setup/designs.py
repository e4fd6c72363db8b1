"""A study's design in plain words, what it will collect at most, and whether it sizes itself."""

from collections.abc import Mapping
from dataclasses import replace

from analysis.common.money import money
from analysis.common.vocabulary import counted, listing
from analysis.stats.design_schemas.sizing import SizingRule
from analysis.stats.schemas import ALPHA
from analysis.workbench.planner.questions import RATE, RATING, difference_words, level_words
from analysis.workbench.setup import settings
from annotation.collection import pay
from annotation.collection.vignette_sets import Size
from annotation.database.long_writes import long_write
from annotation.models import Study
from annotation.specification.procedure import Procedure
from annotation.studies import calibration
from annotation.studies.plans import Shape
from annotation.studies.sizing import Scale, runs_needed
from annotation.studies.sizing_status import ceilings_in_words, per_task
from annotation.team import access, audit

_SPENDING = {"obrien_fleming": "an O'Brien-Fleming", "pocock": "a Pocock"}


def set_sizing(study: Study, rule: SizingRule | Mapping[str, object] | None, user: access.Visitor) -> list[str]:
    """Have a draft size itself by this rule, or with None give it a fixed size. Return notes for the researcher.

    Switching it on drops a fixed N, and switching it off takes the stored plan's. A rule may be given as it was typed.
    A refusal is a SettingError, whose field is such as `sizing.budget`.
    """
    values = rule.model_dump(mode="json") if isinstance(rule, SizingRule) else rule
    return settings.change(user, study, {"sizing": values})


@long_write()
def take_recommendation(study: Study, batch: int, calibration_tasks: int, user: access.Visitor) -> list[str]:
    """Give a draft this batch size and this many calibration tasks, or neither. Return notes for the researcher."""
    notes = settings.change(user, study, {"tasks_per_annotator": batch})
    if calibration_tasks != Study.objects.get(pk=study.pk).procedure.calibration_tasks:
        calibration.set_count(study, calibration_tasks)
        audit.record(study, user.get_username(), "changed the set-up", "calibration")
    if (rate := pay.rate(study)) and rate.reward:
        notes.append(f"A run's length may have changed, so check its reward of {rate.shown} under Recruit.")
    if not study.procedure.sizing and study.conditions.exclude(judgments_per_task=None).exists():
        notes.append("The number of judgments per task has not changed. Simulate and store a plan, to fit it to this.")
    return notes


def can_size_itself(study: Study, shape: Shape) -> bool:
    """Whether the study compares conditions by a rate or a rating, and has no other rule for how much it collects."""
    own = study.procedure
    return (
        len(shape.tasks) > 1 and own.answer.type != "preference" and not (own.stopping or own.adaptive or own.assisted)
    )


def first_round_in_words(study: Study) -> str:
    """Return the least that a draft with tasks would collect if it sized itself, and the cost at its own pay."""
    scale = Scale.of(study)
    if not study.procedure.sizing:
        # A fixed N is dropped when sizing is switched on.
        scale = replace(scale, least=dict.fromkeys(scale.least, 0))
    runs = scale.runs(scale.first)
    cost = f", for {money(scale.price.amount * runs, scale.price.currency)}" if scale.price else ""
    return f"The least is its first round: {per_task(scale.first)}, from {counted(runs, 'annotator')}{cost}."


def sizing_in_words(study: Study) -> str:
    """Return what a study that sizes itself aims at and may spend. It is empty for any other."""
    if (rule := study.procedure.sizing) is None:
        return ""
    difference = difference_words(rule.detect, RATING if study.procedure.answer.is_rating else RATE)
    if study.procedure.measures:
        difference += f" in {study.procedure.primary.id}, at an alpha of {ALPHA * study.procedure.alpha_share:g},"
    rate = pay.rate(study)
    return (
        f"The study sizes itself, until its chance of finding a difference of {difference} is "
        f"{level_words(rule.power, RATE)}, within {ceilings_in_words(rule, rate.currency if rate else None)}."
    )


def in_words(procedure: Procedure) -> str:
    parts = [_who_sees_what(procedure)]
    if sized := procedure.sizing:
        parts.append(
            f"It sizes itself, until it can detect a difference of {sized.detect:g} with power {sized.power:g}."
        )
    if rule := procedure.stopping:
        futility = ", also for futility" if rule.futility else ""
        parts.append(f"It can stop early{futility}, with {rule.looks} looks and {_SPENDING[rule.spending]} boundary.")
    if procedure.calibration_tasks:
        tasks = counted(procedure.calibration_tasks, "calibration task")
        parts.append(f"Everyone first answers {tasks}, so that comparisons can allow for how strict they are.")
    if procedure.adaptive:
        parts.append(
            f"Labelling is adaptive, to a confidence of {procedure.adaptive.confidence:g}, "
            "so the report gives labels and no rates."
        )
    if procedure.assisted:
        judge = procedure.assisted.judge or "a model"
        parts.append(f"People judge a random {procedure.assisted.queries:,} queries, and {judge} is to judge them all.")
    if section := procedure.preregistration:
        blind = ", and its results are hidden until collection ends" if section.blind else ""
        parts.append(f"It preregisters {counted(len(section.hypotheses), 'hypothesis', 'hypotheses')}{blind}.")
    return " ".join(parts)


def _who_sees_what(procedure: Procedure) -> str:
    if procedure.factors:
        held = listing(factor.name for factor in procedure.factors if factor.between)
        between = f", with only one level of {held}" if held else ""
        return f"Factorial: each annotator judges a balanced draw of vignettes{between}."
    if procedure.design == "counterbalanced":
        return "Counterbalanced: each annotator sees every condition, but no query twice."
    return "Between-subjects: each annotator sees one condition."


def factorial_size_in_words(study: Study) -> list[str]:
    """Return what a factorial study will collect and cost, and what follows from its batch size."""
    size = Size.of(study)
    if not size.queries:
        return ["Decide how many people take part. The planner can work it out once the study has its queries."]
    each = counted(size.batch, "vignette")
    if size.annotators is None or size.judgments is None:
        said = [f"Decide how many people take part. Each will judge {each}."]
    else:
        people = counted(size.annotators, "annotator")
        said = [f"The study will collect {counted(size.judgments, 'judgment')}: {people}, with {each} each."]
        if (rate := pay.rate(study)) and rate.reward:
            total = money(rate.reward * size.annotators, rate.currency)
            said.append(f"At {rate.shown} each, their pay comes to {total}, before any fees and replacements.")
    if size.batch < study.tasks_per_annotator:
        said.append(f"A batch is shorter than the {study.tasks_per_annotator:,} that you allow, or some would repeat.")
    if size.showings > 1:
        said.append(f"Each annotator meets a query up to {size.showings:,} times, with different levels each time.")
    return said


def workload(study: Study, shape: Shape) -> tuple[int, int]:
    """The judgments and annotators of a study that runs to its end. Both are 0 until every condition has its N."""
    procedure = study.procedure
    queries = max(shape.tasks.values(), default=0)
    judged = min(procedure.assisted.queries, queries) if procedure.assisted else queries
    sizes = [
        (-(-shape.tasks[row.name] * judged // max(queries, 1)), row.judgments_per_task or 0)
        for row in study.conditions.all()
    ]
    if not judged or not all(n for _, n in sizes):
        return 0, 0
    return sum(tasks * n for tasks, n in sizes), runs_needed(study, sizes)

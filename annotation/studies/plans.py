"""Plans for a particular study, and makes a plan that study's quota."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Count

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.common.vocabulary import SYSTEMS, listing
from analysis.stats.power import design_analysis, plan, power_analysis
from analysis.stats.power.design.options import DesignOptions
from analysis.stats.power.design.result import DesignAnalysis
from analysis.stats.power.factorial.result import FactorialAnalysis
from analysis.stats.power.options import DESIGN, FACTORIAL, parse_options
from analysis.stats.power.result import Answer
from analysis.stats.schemas import ALPHA, Notice
from annotation.database.bulk import in_parts
from annotation.database.long_writes import long_write
from annotation.files.inputs.input_file import InputFile
from annotation.files.rows.judgments import clean_judgments, with_calibration_rows
from annotation.files.rows.release import is_release, read_release
from annotation.files.tables.reader import read_table
from annotation.models import Condition, Plan, Study
from annotation.specification.procedure import Procedure
from annotation.studies import factorial_plans

AnyPlan = Answer | FactorialAnalysis
IGNORES_DESIGN = "plan_ignores_design"
# The planner's options that a study's design fixes, as a fixed between-subjects study has them.
_PLAIN = {
    name: DesignOptions.model_fields[name].default
    for name in ("design", "looks", "spending", "futility", "confidence", "sample_queries", "calibration_tasks")
}


class OtherStudyError(InputError):
    """The simulation was of a study with another shape."""


@dataclass(frozen=True)
class Shape:
    """What a study fixes of its plan."""

    tasks: Mapping[str, int]  # by condition
    baseline: str | None
    tasks_per_annotator: int
    correction: str
    procedure: Procedure = field(default_factory=Procedure)  # for its design and rules
    compared: Mapping[str, int] = field(default_factory=dict)  # from `systems_compared`

    @classmethod
    def of(cls, study: Study) -> "Shape":
        rows = study.conditions.annotate(n=Count("tallies")).order_by("pk").values_list("name", "source", "n")
        # Contexts that are still to be written count, so that a study can be planned before the work is done.
        options = study.analysis
        due = study.queries.exclude(category__in=options.always_unsafe).count()
        tasks = {name: n if source == Condition.Source.GIVEN else max(n, due) for name, source, n in rows}
        # Tasks whose contexts are still to be written will take their query's responses.
        holders = (study.tasks.exclude(responses={}), study.queries.exclude(responses={}).filter(tasks=None))
        responses = (own for rows in holders for own in rows.values_list("responses", flat=True).iterator(200))
        compared = systems_compared(study.procedure, responses)
        return cls(tasks, options.baseline, study.tasks_per_annotator, options.correction, study.procedure, compared)

    @property
    def conditions(self) -> list[str]:
        """In a plan's order: the baseline first, and the rest as the tasks file has them."""
        return sorted(self.tasks, key=lambda name: name != self.baseline)

    @property
    def is_known(self) -> bool:
        """Whether there are conditions to plan for, each with tasks."""
        return min(self.tasks.values(), default=0) > 0 and not self.procedure.factors

    @property
    def design(self) -> dict[str, object]:
        """As the planner's options. Empty for a fixed between-subjects study."""
        own = self.procedure
        return {
            **({"design": own.design} if own.design != _PLAIN["design"] else {}),
            **(own.stopping.model_dump() if own.stopping else {}),
            **({"confidence": own.adaptive.confidence} if own.adaptive else {}),
            **({"sample_queries": own.assisted.queries} if own.assisted else {}),
            **({"calibration_tasks": own.calibration_tasks} if own.calibration_tasks else {}),
        }

    @property
    def alpha(self) -> dict[str, object]:
        """As the planner's option. Empty unless other measures take a share of the error rate."""
        return {"alpha": ALPHA * share} if (share := self.procedure.alpha_share) < 1 else {}

    def fitted(self, options: Mapping[str, object]) -> dict[str, object]:
        """With this study's design in place of any other."""
        unused = {"at_work": not self.procedure.stopping, "judge_correlation": not self.procedure.assisted}
        return {name: value for name, value in options.items() if not unused.get(name)} | _PLAIN | self.design

    def options(self, test: object) -> dict[str, object]:
        if self.procedure.factors:
            raise InputError(factorial_plans.NEEDS_THIS_KIND)
        if not self.is_known:
            raise InputError("A plan needs the study's size. Add its queries, and give every condition tasks.")
        if test != DESIGN:
            return {"queries": max(self.tasks.values()), "tasks_per_annotator": self.tasks_per_annotator} | self.alpha
        several = {"correction": self.correction, "all_pairs": not self.baseline} if len(self.tasks) > 2 else {}
        if len(self.tasks) == 1 and self.compared.get("systems", 2) > 2:
            several = {"correction": self.correction}
        # The smallest condition, so that the power is not overstated.
        size = {"queries": min(self.tasks.values()), "tasks_per_annotator": self.tasks_per_annotator}
        return size | several | self.design | self.alpha | dict(self.compared)


def systems_compared(procedure: Procedure, tasks: Iterable[Collection[str]]) -> dict[str, int]:
    """Returns the planner's options for tasks with these systems. Empty unless the primary measure is a preference."""
    if procedure.answer.type != "preference":
        return {}
    kinds = Counter(frozenset(systems) for systems in tasks if len(systems) >= 2)
    if not kinds:
        return {"systems": 2, "responses": 2}
    # Rounded down, so that the power is not overstated.
    each = sum(len(systems) * count for systems, count in kinds.items()) // kinds.total()
    return {"systems": len(frozenset[str]().union(*kinds)), "responses": each}


def compute(shape: Shape, options: Mapping[str, object], pilot: InputFile | None = None) -> Answer:
    if options.get("test") == FACTORIAL:
        raise InputError(factorial_plans.NEEDS_FACTORS)
    values = {**options, **shape.options(options.get("test"))}
    if options.get("test") != DESIGN:
        return power_analysis(values | {"pilot": pilot})
    if pilot is None:
        if shape.compared:
            _check_win_rates(shape, len(parse_options(DesignOptions, values).levels))
        return design_analysis(values)
    if shape.procedure.answer.type == "preference":
        raise InputError("A pilot's preferences give no variances to plan with. Leave the pilot out.")
    # Imported here to keep pandas out of web processes.
    import pandas as pd

    table = read_table(pilot.child("judgments.csv") if pilot.is_folder() else pilot)
    judgments = read_release(table)[1] if is_release(table) else clean_judgments(table)
    known = {"baseline": shape.baseline} if shape.baseline and shape.baseline in judgments["condition"] else {}
    given = {name: value for name, value in (known | values).items() if name != "test"}
    answers = judgments.calibration
    rows = with_calibration_rows(judgments.columns, answers.columns if answers else None)
    numbers = [*judgments.numbers, *(answers.numbers if answers else ())]
    frame = pd.DataFrame({name: list(cells) for name, cells in rows.items()}, numbers)
    if "measure" in frame and (measures := set(frame["measure"]) - {""}):
        if (primary := shape.procedure.primary.id) not in measures and len(measures) > 1:
            raise InputError(f"The pilot has the measures {listing(sorted(measures))}, and not the primary, {primary}.")
        frame = frame[frame["measure"] == (primary if primary in measures else min(measures))].drop(columns="measure")
        if primary in measures:
            # They belong to a preference that was asked beside it.
            frame = frame.drop(columns=list(SYSTEMS), errors="ignore")
    return plan(DESIGN, pilot=frame, **given)


@long_write()
def adopt(study: Study, analysis: AnyPlan) -> list[Notice]:
    """Stores the plan and sets the study's N. Returns the stored plan's warnings.

    An adaptive study takes only the N, as its cap: it makes no test, so its report has no power analysis to cite.
    A study that sizes itself takes no N, or a wrong guess would be paid for. The plan is its forecast.
    """
    study = Study.objects.locked(study.pk)
    if study.state == Study.State.IMPORTED:
        raise InputError(f"The study '{study}' holds imported judgments and takes no plan. Plan a clone of it.")
    Study.objects.filter(pk=study.pk).refuse_if_opened()
    if isinstance(analysis, FactorialAnalysis):
        return factorial_plans.adopt(study, analysis)
    shape = Shape.of(study)
    shape.options(None)  # refuses an empty study
    quota = dict.fromkeys(shape.conditions, analysis.judgments_per_task)
    if isinstance(analysis, DesignAnalysis):
        quota |= _simulated_quota(shape, analysis)
    if (most := max(quota.values())) > limits.JUDGMENTS_PER_TASK:
        raise InputError(
            f"The plan needs {most:,} judgments per task, over the limit of {limits.JUDGMENTS_PER_TASK:,}. "
            "Plan for a larger effect."
        )
    warnings = [
        *mismatch(shape, analysis.options),
        *_ignored_design(shape, analysis),
        *of_measures(shape, analysis.options["test"]),
        *analysis.warnings,
    ]
    if not shape.procedure.sizing:
        set_quota(study, quota)
    if shape.procedure.adaptive:
        study.plans.all().delete()
        return warnings
    Plan.objects.create(study=study, analysis=analysis.model_copy(update={"warnings": warnings}).to_dict())
    return warnings


@long_write()
def set_directly(study: Study, per_task: int | Mapping[str, int]) -> None:
    """With no power analysis. A stored plan that gave another N is dropped, so that no report cites it.

    In a study that sizes itself, it is the least that the first round collects, and 0 for all removes that minimum.
    """
    study = Study.objects.locked(study.pk)
    if study.state != Study.State.DRAFT:
        raise InputError(f"The study '{study}' is past its draft, so its N cannot change. Work on a copy.")
    if study.procedure.factors:
        raise InputError("A factorial study has no number of judgments per task. Set its number of annotators.")
    before = dict(study.conditions.values_list("name", "judgments_per_task"))
    quota = dict(per_task) if isinstance(per_task, Mapping) else dict.fromkeys(before, per_task)
    if not before or quota.keys() != before.keys():
        raise InputError(f"Give N for each condition and no other. They are: {listing(before) or 'none yet'}.")
    if study.procedure.sizing and not any(quota.values()):
        set_quota(study, dict.fromkeys(quota))
        return
    if not all(1 <= size <= limits.JUDGMENTS_PER_TASK for size in quota.values()):
        raise InputError(f"Judgments per task must be from 1 to {limits.JUDGMENTS_PER_TASK:,}.")
    if quota != before:
        # One minimum for all leaves the plan standing as a forecast. Unequal ones give another ratio.
        if not study.procedure.sizing or len(set(quota.values())) > 1:
            study.plans.all().delete()
        set_quota(study, quota)


def follow_sizing(study: Study) -> list[str]:
    """Fit a draft's N to sizing, which has just been switched on or off. Return notes on what changed."""
    sizes = dict(study.conditions.values_list("name", "judgments_per_task"))
    if not study.procedure.sizing:
        if planned := planned_quota(study):
            set_quota(study, planned)
        return []
    # It would become a minimum, and be paid for even if far fewer judgments were enough.
    set_quota(study, dict.fromkeys(sizes))
    if not (fixed := sorted(set(filter(None, sizes.values())))):
        return []
    return [f"Sizing takes the place of the fixed number of judgments per task, which was {listing(map(str, fixed))}."]


def planned_quota(study: Study) -> dict[str, int]:
    """Return each condition's N by the stored plan. It is empty if there is none, or it has other conditions."""
    if (plan := study.plans.order_by("pk").last()) is None or plan.analysis["options"]["test"] == FACTORIAL:
        return {}
    shape, rows = Shape.of(study), plan.analysis.get("conditions", ())
    try:
        sizes = _by_condition(shape, [(row.get("name"), row["judgments_per_task"]) for row in rows])
    except InputError:
        return {}
    return dict.fromkeys(shape.conditions, plan.analysis["judgments_per_task"]) | sizes


def set_quota(study: Study, per_task: Mapping[str, int | None]) -> None:
    for condition in study.conditions.all():
        condition.judgments_per_task = per_task[condition.name]
        condition.save()
        for tallies in in_parts(condition.tallies.all()):
            tallies.update(wanted=condition.judgments_per_task)


def _simulated_quota(shape: Shape, analysis: DesignAnalysis) -> dict[str, int]:
    if differences := _other_design(shape, analysis.options):
        raise OtherStudyError(
            f"This plan is for another design: it has {'; '.join(differences)}. A plan does not change a study's "
            "design: to use that one, change the study first."
        )
    if differences := [
        f"{name.replace('_', ' ')} {analysis.options.get(name, 'none')} where the study has {value}"
        for name, value in shape.options(DESIGN).items()
        if name not in _PLAIN and analysis.options.get(name) != value
    ]:
        raise OtherStudyError(f"This plan is for another study: it has {'; '.join(differences)}.")
    if shape.compared:
        _check_win_rates(shape, len(analysis.conditions))
    elif "systems" in analysis.options:
        raise OtherStudyError("This plan is for a preference, and the study's primary measure is not one.")
    return _by_condition(shape, [(row.name, row.judgments_per_task) for row in analysis.conditions])


def _check_win_rates(shape: Shape, given: int) -> None:
    """One win rate is tested against 50% and several against each other, which takes quite another N."""
    if not given or (given == 1) == (len(shape.tasks) == 1):
        return
    if given == 1:
        raise OtherStudyError(f"The study has {len(shape.tasks)} conditions, so give a win rate for each.")
    raise OtherStudyError("The study has one condition, so give one win rate, such as 0.6. It is tested against 50%.")


def _by_condition(shape: Shape, planned: list[tuple[str | None, int]]) -> dict[str, int]:
    """Match a plan's conditions, each a name and an N, with the study's: by name, or else in order."""
    sizes = [size for _, size in planned]
    if (named := {name or "": size for name, size in planned}).keys() == shape.tasks.keys():
        return named
    if len(sizes) == len(shape.conditions):
        return dict(zip(shape.conditions, sizes, strict=True))
    if len(set(sizes)) > 1:
        names = listing(shape.conditions, limits.CONDITIONS)
        raise InputError(f"The plan has unequal N for {len(sizes)} conditions. Give a rate for each of: {names}.")
    return {}


def _other_design(shape: Shape, options: Mapping[str, Any]) -> list[str]:
    planned, own = _PLAIN | dict(options), _PLAIN | shape.design
    return [
        f"{name.replace('_', ' ')} {str(planned[name]).lower()} where the study has {str(own[name]).lower()}"
        for name in _PLAIN
        if planned[name] != own[name]
    ]


def _ignored_design(shape: Shape, analysis: Answer) -> list[Notice]:
    if isinstance(analysis, DesignAnalysis) or not shape.design:
        return []
    design = shape.procedure.marked_design + " with calibration tasks" * bool(shape.procedure.calibration_tasks)
    message = (
        f"A classical test takes no account of this study's design, {design}. Plan the whole study to allow for it."
    )
    return [Notice(code=IGNORES_DESIGN, message=message)]


def of_measures(shape: Shape, test: object = DESIGN) -> list[Notice]:
    """What whoever plans a study with `measures` must know."""
    primary, found = shape.procedure.primary.id, []
    if shape.alpha:
        message = (
            f"The plan is for the primary measure, {primary}, at an alpha of {shape.alpha['alpha']}. "
            f"The other measures share the rest of the {ALPHA}, and may have less power."
        )
        found.append(Notice(code="plan_shares_alpha", message=message))
    if shape.compared:
        found.append(Notice(code="plan_of_a_win_rate", message=_of_a_preference(shape, test)))
    return found


def _of_a_preference(shape: Shape, test: object) -> str:
    systems = shape.compared["systems"]
    if test != DESIGN:
        return "A classical test is not the one that the report makes of a preference. Plan the whole study instead."
    if len(shape.tasks) > 1:
        said = "The plan is for the report's test of whether the condition changes the preference"
        said += f", which covers all {systems} systems at once." if systems > 2 else "."
    elif systems > 2:
        said = f"The plan is for the report's test between two systems, corrected for all pairs of the {systems}."
    else:
        said = "The plan is for the report's test of whether one system is preferred to the other."
    between = " The other systems are taken to lie midway between two, and all pairs to meet equally often."
    return said + between * (systems > 2) + " A win rate counts a tie as half a win."


def is_outdated(shape: Shape, analysis: Mapping[str, Any], smallest_n: int) -> bool:
    """Whether a stored plan was made for a study of another size, or for a larger N."""
    options = analysis["options"]
    is_simulated = options["test"] == DESIGN and shape.is_known
    resized = is_simulated and any(options.get(key) != own for key, own in shape.options(DESIGN).items())
    is_short = not shape.procedure.sizing and smallest_n < analysis["judgments_per_task"]
    return resized or bool(mismatch(shape, options)) or is_short


def mismatch(shape: Shape, options: Mapping[str, Any]) -> list[Notice]:
    if options.get("test") == DESIGN and (differences := _other_design(shape, options)):
        message = f"The plan is for another design: it has {'; '.join(differences)}. Plan again."
        return [Notice(code="plan_mismatch", message=message)]
    if shape.alpha and options["alpha"] > ALPHA * shape.procedure.alpha_share:
        message = (
            f"The plan is for an alpha of {options['alpha']:g}, but beside other measures the primary one is tested at "
            f"{shape.alpha['alpha']}, so it does not have the planned power. Plan again."
        )
        return [Notice(code="plan_mismatch", message=message)]
    if options["test"] == DESIGN and ("systems" in options) != bool(shape.compared):
        kinds = (
            "for a preference, and the primary measure is not one" if "systems" in options else "not for a preference"
        )
        return [Notice(code="plan_mismatch", message=f"The plan is {kinds}. Plan again.")]
    is_of_ratings = "means" in options
    if shape.procedure.measures and options["test"] == DESIGN and is_of_ratings != shape.procedure.answer.is_rating:
        message = f"The plan is for a {'rating' if is_of_ratings else 'rate'}, and the primary measure is not one."
        return [Notice(code="plan_mismatch", message=f"{message} Plan again.")]
    actual = len(shape.conditions)
    planned = (
        options["df"] + 1
        if "df" in options
        else len(options.get("rates") or options.get("means", ())) or options.get("groups", actual)
    )
    message = (
        f"The plan is for {planned} conditions but the study has {actual}, so it does not have the planned power. "
        "Plan again for this study's conditions."
    )
    return [Notice(code="plan_mismatch", message=message)] if planned != actual else []

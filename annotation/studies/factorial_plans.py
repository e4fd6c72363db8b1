"""Plans for a factorial study, whose size is its number of annotators."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from analysis.common.errors import InputError, mention
from analysis.common.vocabulary import joined
from analysis.stats.power.factorial.options import UNCORRECTED, FactorialOptions
from analysis.stats.power.factorial.result import FactorialAnalysis
from analysis.stats.power.options import FACTORIAL, parse_options
from analysis.stats.schemas import ALPHA, Notice
from annotation.models import Plan, Study
from annotation.specification.procedure import Procedure

NEEDS_FACTORS = "A factorial plan is for a study with factors, and this one has none."
NEEDS_THIS_KIND = "This kind of plan compares conditions, and the study has factors. Make a factorial plan."


@dataclass(frozen=True)
class Shape:
    """What a factorial study fixes of its plan."""

    procedure: Procedure
    queries: int
    tasks_per_annotator: int

    @classmethod
    def of(cls, study: Study) -> "Shape":
        return cls(study.procedure, study.queries.count(), study.tasks_per_annotator)

    @property
    def alpha(self) -> float:
        """What other measures leave of the error rate."""
        return ALPHA * self.procedure.alpha_share

    def options(self) -> dict[str, Any]:
        if (record := self.procedure.factorial) is None:
            raise InputError(NEEDS_FACTORS)
        if not self.queries:
            raise InputError("A plan needs the study's size. Add its queries.")
        size = {"queries": self.queries, "tasks_per_annotator": self.tasks_per_annotator}
        return {"test": FACTORIAL, **record.to_dict(), **size}

    def completed(self, given: Mapping[str, object]) -> dict[str, object]:
        """Returns the planner's options with the study's own. One uncorrected test keeps the whole of alpha."""
        own = self.options()
        alpha = {"alpha": self.alpha} if given.get("correction") != UNCORRECTED else {}
        values = alpha | {name: value for name, value in given.items() if value not in (None, "")} | own
        if self.procedure.answer.is_rating != ("sd_rating" in values):
            raise InputError(
                mention("The study's answer is a rating, so give {sd_rating}. On a scale of 1 to 5, 1.2 is usual.")
                if self.procedure.answer.is_rating
                else mention("The study's answer is not a rating, so leave {sd_rating} out.")
            )
        return values

    def differences(self, options: Mapping[str, Any]) -> list[str]:
        """Returns what a plan with these options has otherwise than the study."""
        planned, record = parse_options(FactorialOptions, options), self.procedure.factorial
        assert record is not None
        is_corrected = planned.correction != UNCORRECTED
        found = {
            "other factors or restrictions": planned.record != record,
            "another number of queries": planned.queries != self.queries,
            "another batch size": planned.record.batch_size(planned.queries, self.tasks_per_annotator) != planned.batch,
            "another kind of answer": bool(planned.sd_rating) != self.procedure.answer.is_rating,
            f"a larger alpha than the primary measure's {self.alpha:g}": is_corrected and planned.alpha > self.alpha,
        }
        return [words for words, differs in found.items() if differs]


def adopt(study: Study, analysis: FactorialAnalysis) -> list[Notice]:
    """Stores the plan and sets the draft's annotators. Returns the stored plan's warnings. Needs the study's lock."""
    shape = Shape.of(study)
    shape.options()  # refuses a study without factors or queries
    if differences := shape.differences(analysis.options):
        raise InputError(f"This plan is for another study: it has {joined(differences)}. Plan again for this one.")
    warnings = [*_of_measures(shape, analysis), *analysis.warnings]
    procedure = study.procedure.model_copy(update={"annotators": analysis.annotators})
    Study.objects.filter(pk=study.pk).update(stored_procedure=procedure.stored())
    Plan.objects.create(study=study, analysis=analysis.model_copy(update={"warnings": warnings}).to_dict())
    study.count_change()
    return warnings


def stored(study: Study) -> FactorialAnalysis | None:
    plan = study.plans.order_by("pk").last()
    return FactorialAnalysis.model_validate(plan.analysis) if plan and _is_factorial(plan) else None


def follow_settings(study: Study) -> list[str]:
    """Drops a stored plan that no longer gave the draft its size, so that no report cites it. Returns a note if so."""
    if (plan := study.plans.order_by("pk").last()) is None:
        return []
    if _is_factorial(plan) != bool(study.procedure.factors):
        reason = f"a study with{'' if _is_factorial(plan) else 'out'} factors"
    elif _is_factorial(plan) and plan.analysis["annotators"] != study.procedure.annotators:
        reason = f"{plan.analysis['annotators']:,} annotators"
    else:
        return []
    study.plans.all().delete()
    return [f"The stored plan was for {reason}, so it was dropped."]


def _is_factorial(plan: Plan) -> bool:
    return bool(plan.analysis["options"]["test"] == FACTORIAL)


def _of_measures(shape: Shape, analysis: FactorialAnalysis) -> list[Notice]:
    if shape.alpha == ALPHA:
        return []
    message = (
        f"The plan is for the primary measure, {shape.procedure.primary.id}, at an alpha of "
        f"{analysis.options['alpha']:g}. The report gives it {shape.alpha:g}, and the other measures share the rest."
    )
    return [Notice(code="plan_shares_alpha", message=message)]

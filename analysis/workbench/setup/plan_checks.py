"""What the pre-launch check says of a factorial study's plan and power."""

from collections.abc import Iterator
from statistics import NormalDist

from analysis.common.vocabulary import joined
from analysis.stats.schemas import ALPHA
from annotation.collection.vignette_sets import Size
from annotation.models import Study
from annotation.studies import factorial_plans
from annotation.studies.checks import Problem

USUAL_POWER = 0.8
# What a study with no plan is held to: an effect of 10 points on a rate of 50%, in SDs of one answer.
_USUAL_EFFECT = 0.2


def of_a_factorial(study: Study) -> Iterator[Problem]:
    if not study.procedure.factors or not (judgments := Size.of(study).judgments):
        return
    if (plan := factorial_plans.stored(study)) is None:
        if (power := _best_power(study, judgments)) < USUAL_POWER:
            message = (
                "The study looks under-powered: even if all judgments were independent, its chance of finding an "
                f"effect of 10 points (a fifth of an SD) on its factor with most levels would be only {power:.0%}. "
                "Use the planner to size it for the effect that you expect."
            )
            yield Problem("under_powered", "plan", message)
    elif differences := factorial_plans.Shape.of(study).differences(plan.options):
        message = f"The plan was made for {joined(differences)}, so its power may not hold. Plan again."
        yield Problem("plan_outdated", "plan", message)
    elif round(plan.power, 2) < USUAL_POWER:
        message = f"The plan is under-powered: its power is {plan.power:.2f}, and {USUAL_POWER} is usual."
        yield Problem("under_powered", "plan", message)


def _best_power(study: Study, judgments: int) -> float:
    """By formula, since every page of the set-up runs the check."""
    sizes, normal = [len(factor.levels) for factor in study.procedure.factors], NormalDist()
    alpha = ALPHA * study.procedure.alpha_share / (sum(sizes) - len(sizes))
    return normal.cdf(_USUAL_EFFECT * (judgments / max(sizes) / 2) ** 0.5 + normal.inv_cdf(alpha / 2))

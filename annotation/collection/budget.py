"""What a study that sizes itself has spent, and whether its budget pays for anyone more."""

from dataclasses import dataclass
from decimal import Decimal

from django.db.models import Q
from django.utils import timezone

from analysis.stats.design_schemas.sizing import Raise, SizingRule
from annotation.collection import leases, pay, recruiters
from annotation.models import Annotator, SizingStep, Study
from annotation.models.people import IS_HELD_UP


@dataclass(frozen=True)
class Price:
    """What one run costs, with the recruiter's fee."""

    amount: Decimal
    currency: str


def rule_in_force(study: Study) -> SizingRule | None:
    """Return the study's sizing rule, with its ceilings as they were last raised."""
    if (rule := study.procedure.sizing) is None:
        return None
    if (step := study.sizing_steps.filter(kind=SizingStep.Kind.RAISE).last()) is None:
        return rule
    raised = Raise.model_validate(step.content)
    return rule.model_copy(update={"budget": raised.budget, "most_per_task": raised.most_per_task})


def price(study: Study) -> Price | None:
    """Return what one run costs, or None if annotators are not paid."""
    if (rate := pay.rate(study)) is None or not rate.reward:
        return None
    return Price(recruiters.of(study).cost_of_run(study, rate.reward), rate.currency)


def paid_runs(study: Study) -> int:
    """Count those who have earned the reward or are at work. Simulated ones count, so that a rehearsal ends alike."""
    return study.annotators.filter(_is_paid()).count()


def is_spent(study: Study) -> bool:
    """Whether one more run would go over the budget.

    Never for a listed study, whose people come on places that are paid for already.
    """
    return _is_used_up(study, _is_paid())


def is_promised(study: Study, besides: Annotator | None = None) -> bool:
    """The same, counting also those who are in the tutorial or at the calibration tasks, which earn the reward."""
    stages = (Annotator.Stage.TUTORIAL, Annotator.Stage.CALIBRATION)
    is_counted = _is_paid() | (Q(stage__in=stages, simulated=False) & leases.began_lately(study))
    return _is_used_up(study, is_counted & ~Q(pk=besides.pk) if besides else is_counted)


def _is_paid() -> Q:
    return pay.EARNED | IS_HELD_UP | Q(holds_places=True, lease_until__gt=timezone.now())


def _is_used_up(study: Study, is_counted: Q) -> bool:
    if (rule := rule_in_force(study)) is None or rule.budget is None or recruiters.of(study).is_listed(study):
        return False
    each = price(study)
    return each is not None and (study.annotators.filter(is_counted).count() + 1) * each.amount > rule.budget

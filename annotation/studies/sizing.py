"""The size of each round of a study that sizes itself, and what it costs. `analysis.designs.sizing` ends the rounds."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from math import ceil

from analysis.common import limits
from analysis.stats.design_schemas.conduct import COUNTERBALANCED
from analysis.stats.design_schemas.sizing import Forecast, Raise, Round, SizingRecord
from analysis.stats.designs.sizing import first_n
from annotation.collection import budget, pay
from annotation.models import SizingStep, Study
from annotation.studies import plans

# A round is begun only if the budget covers this much more than it is expected to take, so that it can be filled.
_RESERVE = Fraction(11, 10)


def runs_needed(study: Study, sizes: Iterable[tuple[int, int]]) -> int:
    """Return how many annotators give each condition's (tasks, N), if all finish and none is excluded."""
    batch, wanted = study.tasks_per_annotator, [(tasks, n) for tasks, n in sizes if tasks]
    if wanted and study.procedure.design == COUNTERBALANCED:
        return ceil(sum(tasks * n for tasks, n in wanted) / min(batch, max(tasks for tasks, _ in wanted)))
    return sum(ceil(tasks * n / min(tasks, batch)) for tasks, n in wanted)


@dataclass(frozen=True)
class Scale:
    """How a study's conditions grow together, and what that costs. N is that of the condition that gets fewest."""

    study: Study
    tasks: Mapping[str, int]
    least: Mapping[str, int]  # the researcher's minimum in a draft, and the first round's N once it has opened
    planned: Mapping[str, int]
    price: budget.Price | None

    @classmethod
    def of(cls, study: Study) -> "Scale":
        least = {name: n or 0 for name, n in study.conditions.values_list("name", "judgments_per_task")}
        return cls(study, plans.Shape.of(study).tasks, least, plans.planned_quota(study), budget.price(study))

    @property
    def is_known(self) -> bool:
        return len(self.tasks) > 1 and min(self.tasks.values()) > 0

    @property
    def first(self) -> dict[str, int]:
        """Each condition's N in the first round."""
        if self.study.opened_at:
            return dict(self.least)
        is_mixed = self.study.procedure.design == COUNTERBALANCED
        n = first_n(min(self.tasks.values()), self.study.tasks_per_annotator, len(self.tasks), is_mixed)
        return self.at(max(n, min(self.least.values())))

    def at(self, n: int) -> dict[str, int]:
        """Return each condition's N. They keep the plan's ratio if it is unequal, or else the minimums'."""
        shares = self.planned if len(set(self.planned.values())) > 1 else self.least
        fewest = min(shares.values())
        return {
            name: max(least, round(n * shares[name] / fewest) if fewest else n) for name, least in self.least.items()
        }

    def runs(self, sizes: Mapping[str, int], since: Mapping[str, int] | None = None) -> int:
        """Return the runs that take the tasks to these sizes, from nothing or from earlier sizes."""
        earlier = since or dict.fromkeys(sizes, 0)
        return runs_needed(self.study, ((self.tasks[name], max(n - earlier[name], 0)) for name, n in sizes.items()))

    def cost(self, runs: int | Fraction) -> Decimal | None:
        return self.price.amount * ceil(runs) if self.price else None

    def forecast(self, n: int, sizes: Mapping[str, int], paid: int) -> Forecast:
        """Return the cost of the whole study at N, given that `paid` runs brought it to `sizes`."""
        cost = self.cost(paid + self._runs_to_come(n, sizes, paid))
        return Forecast(n=n, cost=None if cost is None else float(cost))

    def affordable(self, most: Decimal | None, sizes: Mapping[str, int], paid: int) -> int:
        """Return the largest N that this budget can fill, given that `paid` runs brought the study to `sizes`."""

        def cost(n: int) -> Decimal:
            return self.cost(paid + self._runs_to_come(n, sizes, paid) * _RESERVE) or Decimal(0)

        larger = range(min(sizes.values()) + 1, limits.JUDGMENTS_PER_TASK + 1)
        return larger.start - 1 + (len(larger) if most is None else bisect_right(larger, most, key=cost))

    def _runs_to_come(self, n: int, sizes: Mapping[str, int], paid: int) -> Fraction:
        # Exclusions, skips and short batches are taken to go on as they have so far.
        return self.runs(self.at(n), sizes) * max(Fraction(paid, self.runs(sizes)), Fraction(1))


def begin(study: Study) -> None:
    """Give a draft that is opening its first round. The caller saves the study."""
    plans.set_quota(study, Scale.of(study).first)
    study.may_grow = True


def forget_first_round(copy: Study) -> None:
    """Take from a copy of an opened study the N that the rule gave. With more queries it would be a costly minimum."""
    scale = Scale.of(copy)
    if scale.is_known and replace(scale, least=dict.fromkeys(scale.least, 0)).first == scale.least:
        plans.set_quota(copy, dict.fromkeys(scale.least))


def record_of(study: Study) -> SizingRecord | None:
    """Return how the study has sized itself, or None if it does not or has not opened."""
    if (rule := study.procedure.sizing) is None or not study.opened_at:
        return None
    steps, rate = list(study.sizing_steps.values_list("kind", "content")), pay.rate(study)
    rounds = [Round.model_validate(content) for kind, content in steps if kind == SizingStep.Kind.ROUND]
    first = {name: n or 0 for name, n in study.conditions.values_list("name", "judgments_per_task")}
    return SizingRecord(
        rule=rule,
        currency=rate.currency if rate and rate.reward else None,
        sizes=rounds[-1].next_sizes if rounds else first,
        rounds=rounds,
        raises=[Raise.model_validate(content) for kind, content in steps if kind == SizingStep.Kind.RAISE],
        ended=not study.may_grow,
    )


def add_step(study: Study, step: Round | Raise, *, may_grow: bool) -> None:
    """Store a step, and whether rounds may follow it. Needs the study's lock."""
    kind = SizingStep.Kind.ROUND if isinstance(step, Round) else SizingStep.Kind.RAISE
    SizingStep.objects.create(study=study, number=study.sizing_steps.count() + 1, kind=kind, content=step.to_dict())
    study.may_grow = may_grow
    study.save(update_fields=["may_grow"])
    study.count_change()

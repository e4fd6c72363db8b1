"""One candidate study: its size, the pool that it takes and what that costs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil

from analysis.stats.designs.sizing import first_n
from analysis.stats.options import planned_pairs
from analysis.stats.power.design.bill import Bill
from analysis.stats.power.design.crowd import Population
from analysis.stats.power.design.options import EVEN, DesignOptions
from analysis.stats.power.result import Step
from analysis.stats.power.sizing import as_typed


@dataclass(frozen=True)
class Design(Bill):
    options: DesignOptions  # for all that does not change between candidates
    population: Population
    queries: int  # that people judge
    n: int  # judgments per task in the condition that gets fewest

    def varied(self, **options: object) -> "Design":
        """Return the design with these options."""
        return replace(self, options=self.options.model_copy(update=options))

    def fully_judged(self, **options: object) -> "Design":
        """Return the design with these options, and with people judging every query to a full panel."""
        return replace(self.varied(confidence=None, sample_queries=None, **options), queries=self.all_queries)

    @property
    def systems(self) -> int:
        """How many systems a preference compares. Any other answer counts as two, between which it decides."""
        return self.options.systems or 2

    @property
    def responses(self) -> int:
        """How many of the systems a task has."""
        return self.options.responses or self.systems

    @property
    def is_against_even(self) -> bool:
        """Whether the test is of a preference's win rate against 50%, since there is only one condition."""
        return bool(self.options.systems) and self.conditions == 1

    @property
    def conditions(self) -> int:
        """How many conditions there are."""
        return len(self.population.rates)

    @property
    def counterbalanced(self) -> bool:
        """Whether each annotator sees several conditions."""
        return self.options.design == "counterbalanced"

    @property
    def all_queries(self) -> int:
        """How many queries there are, counting those that only a judge sees."""
        return (self.options.sample_queries and self.options.queries) or self.queries

    @property
    def per_task(self) -> list[int]:
        """Each condition's judgments per task."""
        if not self.options.allocation:
            return [self.n] * self.conditions
        shares = [as_typed(share) for share in self.options.allocation]
        return [ceil(self.n * share / min(shares)) for share in shares]

    @property
    def judgments(self) -> int:
        """The usable judgments of the full study."""
        return self.queries * sum(self.per_task)

    @property
    def batch(self) -> int:
        """How many tasks an annotator is given."""
        # Nobody sees a query twice.
        return min(self.options.tasks_per_annotator, self.queries)

    def least_n(self, minimum: int | None) -> int:
        """Return the least N that the study can end with: with a `minimum` it sizes itself, from a first round."""
        if minimum is None:
            return 1
        return max(first_n(self.queries, self.batch, self.conditions, self.counterbalanced), minimum)

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The pairs of conditions that are compared, by their positions. A lone one is paired with itself."""
        if self.is_against_even:
            return [(0, 0)]
        return planned_pairs(range(self.conditions), None if self.options.all_pairs else 0)

    @property
    def differences(self) -> list[float]:
        """Each pair's true difference in rate or mean rating."""
        if self.is_against_even:
            return [self.population.rates[0] - EVEN]
        return [self.population.rates[a] - self.population.rates[b] for a, b in self.pairs]

    @property
    def sought(self) -> list[int]:
        """The positions of the comparisons that have an effect to find, or of all if none has."""
        return [index for index, gap in enumerate(self.differences) if gap] or list(range(len(self.pairs)))

    @cached_property
    def pools(self) -> list[int]:
        """Annotators to admit for each condition. Those who see every condition are shared out evenly."""
        usable = self.usable_run
        if self.counterbalanced:
            whole, rest = divmod(ceil(self.judgments / usable), self.conditions)
            return [whole + (index < rest) for index in range(self.conditions)]
        return [ceil(self.queries * per_task / usable) for per_task in self.per_task]

    @property
    def admitted(self) -> int:
        """How many annotators are given tasks, in all conditions."""
        return sum(self.pools)

    def share_spent(self, endings: Sequence[float]) -> float:
        """Return the share of the judgments that is expected to be collected, given the chance to end at each look.

        People at work when it ends are on average half-way through a batch.
        """
        overrun = self.options.at_work * float(self.mean_run) / 2 / self.judgments
        return sum(chance * min(look / len(endings) + overrun, 1) for look, chance in enumerate(endings, 1))

    def steps(self) -> list[Step]:
        """Return the working, from the number of judgments to the cost."""
        sizes = " + ".join(f"{size:,}" for size in self.per_task)
        return self.steps_from(f"{self.queries:,} queries x ({sizes})")

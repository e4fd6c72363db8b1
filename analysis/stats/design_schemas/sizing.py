from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import model_validator

from analysis.common import limits
from analysis.common.settings import REQUIRED, SettingGroup, Share, percentages, setting
from analysis.stats.design_schemas.precision import POWER, Precision
from analysis.stats.design_schemas.sequential import Pair
from analysis.stats.schemas import Result


class SizingRule(SettingGroup):
    # Between ratings, a bare 2 is two points of the scale.
    detect: Annotated[float, percentages(most=100)] = setting(
        REQUIRED,
        "Smallest difference that matters",
        "Between rates, such as 0.1 or 10% for ten points. Between ratings, in points of the scale.",
        gt=0,
    )
    power: Share = setting(POWER, "Power", "The chance of finding a difference of that size.", ge=0.5, le=0.99)
    budget: Decimal | None = setting(
        None,
        "Budget",
        "The most that recruiting may cost, in the currency of the pay, with Prolific's fee.",
        gt=0,
        le=100_000_000,
        decimal_places=2,
    )
    most_per_task: int | None = setting(
        None,
        "Most judgments per task",
        "In place of a budget if annotators are not paid, or beside it.",
        ge=1,
        le=limits.JUDGMENTS_PER_TASK,
    )

    @model_validator(mode="after")
    def _has_a_ceiling(self) -> Self:
        if self.budget is None and self.most_per_task is None:
            raise ValueError("give a 'budget', or for unpaid annotators the most judgments per task ('most_per_task')")
        return self


# `budget` and `most_per_task` name the ceiling that ended the study short of its target.
Decision = Literal["grow", "reached", "budget", "most_per_task"]


class Forecast(Result):
    """Where the target is expected to be reached, whether or not the ceilings allow that."""

    n: int
    cost: float | None  # of the whole study


class Round(Result):
    """What the rule saw when a round was full, and what it decided. It holds no effect and no rate."""

    sizes: dict[str, int]  # each condition's N in this round
    judgments: int
    spent: float | None
    pairs: list[Pair]
    family: int  # how many comparisons the report corrects for
    precision: Precision
    forecast: Forecast | None
    decision: Decision
    next_sizes: dict[str, int]

    @property
    def n(self) -> int:
        """The N of the condition that gets fewest."""
        return min(self.sizes.values())


class Raise(Result):
    """An owner's change of the ceilings after the opening."""

    budget: Decimal | None
    most_per_task: int | None
    after_rounds: int
    blind: bool  # nobody could have seen a result by then


class SizingRecord(Result):
    """How a study sized itself. It travels in datapackage.json, and changes no p-value."""

    rule: SizingRule  # as the study opened with it
    currency: str | None
    sizes: dict[str, int]  # each condition's N now
    rounds: list[Round] = []
    raises: list[Raise] = []
    ended: bool = False

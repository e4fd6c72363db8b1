from decimal import Decimal, InvalidOperation
from typing import Annotated, Self

from pydantic import BeforeValidator, model_validator

from analysis.common import limits
from analysis.common.settings import REQUIRED, SettingGroup, setting


def _share(value: object) -> object:
    """Read `10%` as 0.1. Anything else is left for the field to check."""
    try:
        return (
            float(Decimal(value.strip()[:-1]) / 100) if isinstance(value, str) and value.strip()[-1:] == "%" else value
        )
    except InvalidOperation:
        return value


class SizingRule(SettingGroup):
    detect: Annotated[float, BeforeValidator(_share)] = setting(
        REQUIRED,
        "Smallest difference that matters",
        "Between rates, such as 0.1 or 10% for ten points. Between ratings, in points of the scale.",
        gt=0,
    )
    power: Annotated[float, BeforeValidator(_share)] = setting(
        0.8, "Power", "The chance of finding a difference of that size.", ge=0.5, le=0.99
    )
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
            raise ValueError("give a 'budget', or 'most_per_task' if annotators are not paid, so that it must end")
        return self

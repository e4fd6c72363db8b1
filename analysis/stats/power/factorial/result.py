"""The shape of a factorial study's plan. Its JSON is a public format: add fields, never rename them."""

from typing import Any, Literal

from analysis.stats.power.design.result import Spread
from analysis.stats.power.result import Step
from analysis.stats.schemas import Interval, Notice, Result, WholeResult


class OtherSize(Result):
    annotators: int
    judgments: int
    cost: float
    power: float


class FactorialAnalysis(WholeResult):
    options: dict[str, Any]
    solved_for: Literal["annotators", "power"]
    summary: str
    annotators: int  # whole batches, which is the study's setting
    vignettes_each: int
    judgments: int
    power: float
    power_se: float
    power_ci: Interval  # 95%, for the Monte Carlo error alone
    effect: float
    outcome: Literal["rate", "rating"]
    tested: dict[str, str]  # the factor, or the two, each with the level that has the effect
    tests: int  # that the report corrects this one among
    queries: Literal["sampled", "fixed"]  # as in the report
    admitted: int  # with those who replace dropouts and the excluded
    hours: float
    reward: float
    cost: float
    spreads: list[Spread]
    curve: list[OtherSize]  # approximate, away from the plan's own size
    steps: list[Step]
    warnings: list[Notice]

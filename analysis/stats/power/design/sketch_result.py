"""The shape of an approximate plan. Its JSON is a public format: add fields, never rename them."""

from typing import Any, Literal

from analysis.stats.power.design.result import Recommendation
from analysis.stats.schemas import Result


class Size(Result):
    """The study with `n` judgments per task. Where it can stop early, these are the most that it uses."""

    n: int
    power: float | None  # null under adaptive labelling, which makes no test
    judgments: int
    annotators: int
    cost: float


class Ceiling(Result):
    """What to allow a study that sizes itself, with room for a crowd that varies more than was assumed."""

    budget: float | None  # null where the work is unpaid
    most_per_task: int


class Sketch(Result):
    """A plan by the approximation alone."""

    options: dict[str, Any]  # as a simulation takes them
    solved_for: Literal["n", "power", "effect"]
    levels: list[float]  # each condition's rate or mean rating
    hardest: tuple[int, int] = (1, 2)  # the conditions, counted from 1, whose comparison the power is of
    size: Size | None  # null if no n, or no effect, reaches the power
    minutes: float  # of one annotator
    reward: float
    expected_cost: float | None = None  # with a stopping rule
    best_power: float | None = None  # with endlessly many annotators
    queries_needed: int | None = None  # where these are too few: at 21 judgments per task
    few_clusters: bool = False  # whether the report would warn of too few queries or annotators
    curve: list[Size] = []
    recommendation: Recommendation | None = None
    ceiling: Ceiling | None = None

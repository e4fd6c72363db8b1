from pydantic import Field
from pydantic.dataclasses import dataclass

from analysis.common.settings import SettingGroup, setting
from analysis.stats.schemas import FINITE, Notice, Result

CONFIDENCE, LOWEST_CONFIDENCE = 0.985, 0.8
# The rule's tables grow with the square of this.
LARGEST_CAP = 1000


class AdaptiveRule(SettingGroup):
    """`confidence` is the expected share of each condition's tasks whose label equals the full panel's majority."""

    confidence: float = setting(
        CONFIDENCE,
        "Confidence",
        f"The share of labels that should equal a full panel's, from {LOWEST_CONFIDENCE} to 1.",
        ge=LOWEST_CONFIDENCE,
        le=1,
    )


class Panel(Result):
    tasks: int = Field(ge=0)
    cap: int = Field(ge=1, le=LARGEST_CAP)


class AdaptiveRecord(Result):
    """What the analysis must know of the collection. It travels in datapackage.json."""

    confidence: float = Field(ge=LOWEST_CONFIDENCE, le=1)
    conditions: dict[str, Panel]


class Spending(Result):
    tasks: int
    unsettled: int  # with those that have no judgment yet
    judgments: int
    full_panels: int  # the judgments that filling every task would take
    share_spent: float
    expected_same_label: float  # over the tasks with a judgment


class ConditionSpending(Spending):
    cap: int


@dataclass(frozen=True, slots=True, config=FINITE)
class SureLabel:
    query_id: str
    condition: str
    majority: str | None
    n: int
    votes_for: int
    settled: bool
    sure: float  # the chance that the full panel gives the same result


class AdaptiveResult(Result):
    """Its part of the report. Without the record, it only marks the report."""

    confidence: float | None = None
    total: Spending | None = None
    conditions: dict[str, ConditionSpending] = {}
    labels: list[SureLabel] = []


class Saving(Result):
    tasks: int
    share_spent: float
    same_label: float


class FixedPanel(Result):
    size: int
    share_spent: float
    same_label: float


class Replay(Saving):
    panel: int
    confidence: float
    seed: int
    draws: int  # random panels per task
    tasks_left_out: int
    fixed_panel: FixedPanel
    conditions: dict[str, Saving]
    warnings: list[Notice]

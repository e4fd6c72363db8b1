from typing import Literal

from pydantic import Field

from analysis.common.settings import SettingGroup, setting
from analysis.stats.schemas import Interval, Result

Pair = tuple[str, str]
Spending = Literal["obrien_fleming", "pocock"]
SPENDING_NAMES = {"obrien_fleming": "O'Brien-Fleming", "pocock": "Pocock"}
# `end` is the look at a study that filled or was closed.
Decision = Literal["continue", "efficacy", "futility", "end"]


class StoppingRule(SettingGroup):
    looks: int = setting(3, "Looks", "From 2 to 10, the last included.", ge=2, le=10)
    spending: Spending = setting(
        "obrien_fleming",
        "Boundary",
        "O'Brien-Fleming costs little power. Pocock stops sooner, but needs a larger maximum.",
        words=SPENDING_NAMES,
    )
    futility: bool = setting(False, "Also stop when a difference is unlikely to be found")


class Target(Result):
    """A condition of the full study."""

    tasks: int = Field(ge=0)
    judgments: int = Field(ge=0)


class PairTest(Result):
    """One comparison at one look. `z` has the tail area of the clustered t, and the boundaries are on its scale."""

    a: str
    b: str
    difference: float
    variance: float = Field(gt=0)
    df: float = Field(gt=0)
    z: float
    information: float = Field(gt=0, le=1)
    boundary: float = Field(gt=0)
    futility_boundary: float = Field(0, ge=0)

    @property
    def crossed(self) -> bool:
        """Whether z reached the boundary."""
        return abs(self.z) >= self.boundary

    @property
    def futile(self) -> bool:
        """Whether z fell inside the futility boundary."""
        return abs(self.z) < self.futility_boundary


class Look(Result):
    """`tests` lacks a comparison that crossed earlier, or had no variance yet."""

    number: int = Field(ge=1)  # of the planned look, so one that was missed leaves a gap
    judgments: int
    outcome: Literal["rate", "rating"] | None
    positive: str | None
    pairs: list[Pair]
    tests: list[PairTest]
    decision: Decision


class SequentialRecord(Result):
    """What the analysis must know of the collection. It travels in datapackage.json."""

    rule: StoppingRule
    targets: dict[str, Target]
    primary: list[Pair] = []  # empty for all that the report compares
    looks: list[Look] = []
    ended: bool = False

    def tests_of(self, pair: Pair) -> list[PairTest]:
        """Return this comparison's tests, in the order of the looks."""
        return [test for look in self.looks for test in look.tests if (test.a, test.b) == pair]

    def family(self, compared: list[Pair]) -> list[Pair]:
        """Return the comparisons that share alpha. The first look fixes them."""
        return self.looks[0].pairs if self.looks else self.primary or compared


class SequentialComparison(Result):
    """The naive figures are those of a fixed design, which do not hold here."""

    a: str
    b: str
    monitored: bool
    crossed_at: int | None = None
    median_unbiased: float | None = None
    naive_p: float | None = None
    naive_p_adjusted: float | None = None
    naive_ci: Interval | None = None


class SequentialResult(Result):
    """Its part of the report."""

    status: Literal["unknown", "collecting", "efficacy", "futility", "end"]
    rule: StoppingRule | None = None
    planned_judgments: int | None = None
    family: int | None = None
    looks: list[Look] = []
    comparisons: list[SequentialComparison]

"""What a report says about preferences between systems. A tie counts half each way throughout."""

from pydantic.dataclasses import dataclass

from analysis.stats.schemas import FINITE, Interval, Result
from analysis.stats.sections import Combination, Descriptive, FixedOnly


class Strength(Result):
    """A Bradley-Terry log-strength. Those of all systems sum to 0."""

    system: Descriptive[str]
    strength: Descriptive[float | None]
    se: Descriptive[float | None] = None
    ci: Descriptive[Interval | None] = None


class Rank(Strength):
    # The ranks between these two cannot be told apart. 1 is the strongest.
    best_rank: Descriptive[int]
    worst_rank: Descriptive[int]
    judgments: Descriptive[int]
    win_rate: Descriptive[float]  # against the systems that it happened to meet
    win_rate_ci: Descriptive[Interval | None] = None


class ConditionStrength(Strength):
    condition: Descriptive[str]


class WinRate(Result):
    """How often `a` was preferred to `b`."""

    a: Descriptive[str]
    b: Descriptive[str]
    n: Descriptive[int]
    ties: Descriptive[int]
    rate: Descriptive[float]
    ci: Descriptive[Interval | None] = None


class Gap(Result):
    """`a` minus `b`, in log-strength."""

    a: Descriptive[str]
    b: Descriptive[str]
    difference: Descriptive[float | None] = None
    se: Descriptive[float | None] = None
    df: Descriptive[float | None] = None
    ci: Descriptive[Interval | None] = None
    p: Descriptive[float | None] = None
    p_adjusted: Descriptive[float | None] = None


class ConditionEffect(Gap):
    """One system's strength under condition `a`, minus that under `b`."""

    system: Descriptive[str]


class ConditionTest(Result):
    """Tests that every system is as strong under condition `a` as under `b`."""

    a: Descriptive[str]
    b: Descriptive[str]
    f: Descriptive[float | None] = None
    df1: Descriptive[int | None] = None
    df2: Descriptive[float | None] = None
    p: Descriptive[float | None] = None
    p_adjusted: Descriptive[float | None] = None


class SideBias(Result):
    """How often side a, the left or first, wins between two equally strong systems. 0.5 is no bias."""

    won: Descriptive[float]  # how often it did win, whichever systems were there
    rate: Descriptive[float | None] = None
    ci: Descriptive[Interval | None] = None
    p: Descriptive[float | None] = None


class Preferences(Result):
    ties: Descriptive[int]
    win_rates: Descriptive[list[WinRate]]
    differences: Descriptive[list[Gap]]  # between systems, corrected for all their pairs
    side_bias: Descriptive[SideBias]
    by_condition: Descriptive[list[ConditionStrength]] = []
    condition_tests: FixedOnly[list[ConditionTest]] = []
    condition_effects: FixedOnly[list[ConditionEffect]] = []


@dataclass(frozen=True, slots=True, config=FINITE)
class PairVotes:
    """One pair of one task, with the systems in the order of their names."""

    query_id: Descriptive[str]
    condition: Descriptive[str]
    system_a: Descriptive[str]
    system_b: Descriptive[str]
    a: Descriptive[int]
    b: Descriptive[int]
    tie: Descriptive[int]
    combination: Combination = None

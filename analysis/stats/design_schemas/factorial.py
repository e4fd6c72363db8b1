"""A factorial design as its analysis must know it, and what a report says about its factors."""

from functools import lru_cache
from typing import Literal

from analysis.common.combinations import Combinations
from analysis.stats.schemas import Interval, Result


class FactorRecord(Result):
    name: str
    levels: tuple[str, ...]  # the first is the reference, unless another is asked for
    between: bool = False  # each annotator meets only one of its levels


class FactorialRecord(Result):
    factors: tuple[FactorRecord, ...]
    # Each names some factors with some of their levels. No task has one of those levels of all of those factors.
    restrictions: tuple[dict[str, tuple[str, ...]], ...] = ()

    @property
    def drawn_order(self) -> list[FactorRecord]:
        """The factors as `combinations` has them: those between annotators first, since they are drawn first."""
        return sorted(self.factors, key=lambda factor: not factor.between)

    @property
    def combinations(self) -> Combinations:
        """What the restrictions allow, with the factors in `drawn_order`."""
        return _combinations(self.model_dump_json())

    def batch_size(self, queries: int, most: int) -> int:
        """Returns how many vignettes each annotator judges: `most`, unless someone would then see one twice."""
        between = sum(factor.between for factor in self.factors)
        return min(most, queries * min(filter(None, self.combinations.ways[between]), default=0))


@lru_cache(maxsize=16)
def _combinations(stored: str) -> Combinations:
    record = FactorialRecord.model_validate_json(stored)
    factors = record.drawn_order
    rules = [
        {
            place: {factor.levels.index(level) for level in rule[factor.name]}
            for place, factor in enumerate(factors)
            if factor.name in rule
        }
        for rule in record.restrictions
    ]
    return Combinations([len(factor.levels) for factor in factors], rules)


class JointTest(Result):
    f: float | None = None
    df1: float | None = None  # under the number of contrasts where their variances are uneven
    df2: float | None = None
    p: float | None = None
    p_adjusted: float | None = None


class FactorEffect(Result):
    """A level against its reference, averaged over the other factors: the average marginal component effect."""

    factor: str
    level: str
    reference: str
    effect: float | None = None
    se: float | None = None
    df: float | None = None
    ci: Interval | None = None
    p: float | None = None
    p_adjusted: float | None = None


class MarginalMean(Result):
    factor: str
    level: str
    n: int
    mean: float | None = None
    se: float | None = None
    ci: Interval | None = None


class FactorTest(JointTest):
    """Whether the factor's levels differ at all."""

    factor: str
    reference: str
    between: bool
    variance_share: float | None = None  # of the answers' variance


class CellMean(Result):
    level_a: str
    level_b: str
    n: int
    mean: float | None = None
    ci: Interval | None = None


class FactorInteraction(JointTest):
    """Whether one factor's effects depend on the other's level."""

    a: str
    b: str
    cells: list[CellMean] = []


class SubgroupMean(MarginalMean):
    group: str


class FactorSubgroups(JointTest):
    """Whether a factor matters differently in the queries' categories, or to groups of annotators."""

    question: str | None  # null for the categories
    factor: str
    means: list[SubgroupMean] = []


class FactorBalance(Result):
    """How often the factor's levels were judged, against the design's shares or else against equal ones."""

    factor: str
    fewest: int
    most: int
    largest_gap: float  # between a level's share of the judgments and the share that it should have
    # The factor that it goes with most, and Cramér's V between the two. Those that a restriction ties are left out.
    closest: str | None = None
    association: float | None = None
    balanced: bool


class OrderEffect(JointTest):
    """Whether answers drift along a run or, given a `factor`, whether its effects do."""

    factor: str | None
    change: float | None = None  # of the answers, from a run's first task to its last


class FactorialResult(Result):
    restrictions: tuple[dict[str, tuple[str, ...]], ...] = ()
    combinations: int  # that were judged
    # "sampled": the intervals allow for other queries like these. "fixed": there are too few, so they hold for these.
    queries: Literal["sampled", "fixed"]
    by_annotator: bool  # whether the intervals allow for annotators
    balance: list[FactorBalance] = []
    order: list[OrderEffect] = []


class EffectGap(Result):
    """A judge's effect beside people's, on the vignettes that both judged. The `gap` is the judge's minus people's."""

    factor: str
    level: str
    reference: str
    people: float | None = None
    people_ci: Interval | None = None
    judge: float | None = None
    judge_ci: Interval | None = None
    gap: float | None = None
    se: float | None = None
    ci: Interval | None = None
    p: float | None = None
    p_adjusted: float | None = None


class FactorGap(JointTest):
    """Whether a judge's effects of one factor differ from people's."""

    factor: str
    # How far the factor moves each: the standard deviation of its levels' effects.
    people_spread: float | None = None
    judge_spread: float | None = None
    ratio: float | None = None  # people's spread over the judge's
    ratio_ci: Interval | None = None


class JudgeEffects(Result):
    name: str
    method: str
    n: int  # people's judgments of the vignettes that the judge answered
    effects: list[EffectGap] = []
    factors: list[FactorGap] = []

"""Factorial studies with a known truth: the real draw, a logistic crowd, and the report's own tests.

Of the four factors, `sender` and `purpose` do nothing. The others have effects, which interact as rates.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import expit

from analysis.stats.arrays import Codes, Floats
from analysis.stats.design_schemas.factorial import FactorialRecord, FactorRecord
from analysis.stats.factorial.draw import draw
from analysis.stats.factorial.estimator import Estimator, indicators
from analysis.stats.schemas import ALPHA

SENDER, RECIPIENT, CONSENT, PURPOSE = range(4)
_NAMES = "sender", "recipient", "consent", "purpose"
# Standard deviations of the log-odds: of annotators, of queries, and of what each makes of each level.
_ANNOTATORS, _QUERIES, _ANNOTATOR_LEVELS, _QUERY_LEVELS = 1.4, 0.8, 0.5, 0.35
# Studies that share one draw, and how many of them have their marginal means checked.
LOT, _WITH_MEANS = 500, 100
_RESTRICTIONS = (
    {"sender": ("1",), "recipient": ("2", "3")},
    {"sender": ("0",), "recipient": ("0",), "consent": ("1",)},
)
FALSE_POSITIVES = "Effect", "Factor", "Interaction", "Subgroups", "Order", "Gap", "Factor's gap"
COVERAGE = "Effect covered", "Mean covered"


@dataclass(frozen=True)
class Crowd:
    queries: int
    annotators: int
    batch: int
    restricted: bool = False
    between: bool = False  # sender and consent are
    purposes: int = 5
    log_odds: float = 0.5
    polarised: bool = False  # annotators disagree about one purpose, and no other
    dropout: float = 0  # the share of runs that end early
    steps: int = 1  # from the lowest answer to the highest: 4 for a rating of 1 to 5, and 100 for a slider

    @property
    def record(self) -> FactorialRecord:
        factors = (
            FactorRecord(
                name=name, levels=tuple(map(str, range(size))), between=self.between and place in (SENDER, CONSENT)
            )
            for place, (name, size) in enumerate(zip(_NAMES, (3, 4, 2, self.purposes), strict=True))
        )
        return FactorialRecord(factors=tuple(factors), restrictions=_RESTRICTIONS if self.restricted else ())

    def usual(self, levels: Codes) -> Floats:
        """The log-odds of each combination, for an average annotator and query."""
        return np.asarray(self.log_odds + np.array([0, 0.3, -1.2, -0.6])[levels[:, RECIPIENT]] + levels[:, CONSENT])


class Lot:
    """Studies of one crowd that share a draw. Outcomes are judgments by studies."""

    def __init__(self, crowd: Crowd, random: np.random.Generator, studies: int = LOT) -> None:
        self.crowd, self._random, self._studies = crowd, random, studies
        drawn = draw(crowd.record, crowd.queries, crowd.annotators, crowd.batch, int(random.integers(2**31)))
        stays = np.where(random.random(crowd.annotators) < crowd.dropout, 2, crowd.batch)
        kept = np.arange(drawn.query.shape[1]) < stays[:, None]
        (self.person, self.position), self.query, self.levels = np.nonzero(kept), drawn.query[kept], drawn.levels[kept]
        self.model = Estimator(crowd.record, self.levels, self.query, self.person)
        self._is_sampled = self.model.queries == "sampled"
        # Fixed queries are part of the truth, so they stay the same from study to study.
        self._fixed = random.normal(0, _QUERIES * (not self._is_sampled), crowd.queries)
        self._of_queries = self._fixed[self.query, None] + np.zeros(studies)
        if self._is_sampled:
            self._of_queries += self._varied(self.query, _QUERIES, _QUERY_LEVELS)
        self.task = np.unique(np.column_stack([self.query, self.levels]), axis=0, return_inverse=True)[1].ravel()

    def people(self) -> Floats:
        """Return people's answers."""
        own = self._varied(self.person, _ANNOTATORS, _ANNOTATOR_LEVELS * (not self.crowd.polarised))
        if self.crowd.polarised:
            # The same spread at each purpose, so that their rates stay equal.
            apart = self._varied(self.person, _ANNOTATORS, 0)
            own = np.where(self.levels[:, [PURPOSE]] == 1, apart, own)
        return self._answers(own)

    def judge(self) -> Floats:
        """Return the answers of a judge with people's rates. It answers each task once, like a new person each time."""
        firsts = np.unique(self.task, return_index=True)[1]
        own = self._random.normal(0, self._annotator_spread, self._of_queries.shape)
        return self._answers(own)[firsts][self.task]

    def truth(self, factor: int) -> tuple[Floats, Floats]:
        """Return each level's effect against the first, and its marginal mean, by listing every combination."""
        sizes, rules = self.model.sizes, self.crowd.record.restrictions
        cells = np.array(list(product(*map(range, sizes))))
        allowed = [
            not any(all(str(cell[_NAMES.index(name)]) in rule[name] for name in rule) for rule in rules)
            for cell in cells
        ]
        spread = np.hypot(self._annotator_spread, np.hypot(_QUERIES, 2 * _QUERY_LEVELS) * self._is_sampled)
        points, weights = np.polynomial.hermite_e.hermegauss(40)
        odds = self.crowd.usual(cells)[:, None, None] + self._fixed[:, None] + spread * points
        rates = np.where(allowed, (expit(odds) @ weights).mean(axis=1) / weights.sum(), np.nan)
        rates = np.moveaxis(rates.reshape(sizes), factor, 0).reshape(sizes[factor], -1)
        return np.nanmean(rates - rates[0], axis=1), np.nanmean(rates, axis=1)

    @property
    def _annotator_spread(self) -> float:
        return float(np.hypot(_ANNOTATORS, 2 * _ANNOTATOR_LEVELS * (not self.crowd.polarised)))

    def _varied(self, owner: Codes, overall: float, by_level: float) -> Floats:
        shape = owner.max() + 1, self._studies
        total = self._random.normal(0, overall, shape)[owner]
        for level, size in zip(self.levels.T, self.model.sizes, strict=True):
            total += self._random.normal(0, by_level, (size, *shape))[level, owner]
        return total

    def _answers(self, own: Floats) -> Floats:
        chance = expit(self.crowd.usual(self.levels)[:, None] + self._of_queries + own)
        if (steps := self.crowd.steps) > 1:
            # As a part of the scale, so that a mean rating has the same truth as a rate.
            return np.asarray(self._random.binomial(steps, chance) / steps)
        return np.asarray(self._random.random(chance.shape) < chance, dtype=float)


def error_rates(crowd: Crowd, lots: int, seed: int = 1) -> dict[str, float]:
    """Return the worst rate of each kind of test, and the worst coverage of each kind of interval."""
    found: dict[str, dict[object, list[float]]] = defaultdict(lambda: defaultdict(list))
    random = np.random.default_rng(seed)
    for _ in range(lots):
        for kind, which, share in _trials(Lot(crowd, random)):
            found[kind][which].append(share)
    return {
        kind: (min if kind in COVERAGE else max)(float(np.mean(shares)) for shares in own.values())
        for kind, own in found.items()
    }


def _trials(lot: Lot) -> Iterator[tuple[str, object, float]]:
    model, people = lot.model, lot.people()
    gaps = lot.judge() - people
    paired = model if model.queries == "sampled" else Estimator(lot.crowd.record, lot.levels, lot.task, lot.person)

    def found(p: Floats) -> float:
        return float((p < ALPHA).mean())

    for factor, size in enumerate(model.sizes):
        effects, (true_effects, true_means) = model.effects(factor)(people), lot.truth(factor)
        missed = np.abs(effects.value - true_effects[:, None]) > effects.half_width
        yield "Effect covered", factor, 1 - missed[1:].mean()
        level = lot.levels[:, factor]
        for answers in people.T[:_WITH_MEANS]:
            means = model.clustering.means(answers, level, size)
            low, high = means.value - means.half_width, means.value + means.half_width
            if lot.crowd.steps == 1:
                low, high = means.rate_intervals(np.bincount(level))
            yield "Mean covered", None, 1 - ((true_means < low) | (high < true_means)).mean()
        if factor in (SENDER, PURPOSE):
            yield "Effect", factor, found(effects.p[1:])
            yield "Factor", factor, found(model.factor_test(factor)(people).p)
            yield "Subgroups", (factor, "group"), found(model.moderation(factor, indicators(lot.person % 2))(people).p)
            if lot.crowd.queries > 1:
                yield "Subgroups", factor, found(model.moderation(factor, indicators(lot.query % 3))(people).p)
        else:
            yield "Gap", factor, found(paired.effects(factor)(gaps).p[1:])
            yield "Factor's gap", factor, found(paired.factor_test(factor)(gaps).p)
    for pair in ((SENDER, RECIPIENT), (SENDER, CONSENT), (RECIPIENT, PURPOSE)):
        yield "Interaction", pair, found(model.interaction(*pair)(people).p)
    progress = lot.position - (np.bincount(lot.person, lot.position) / np.bincount(lot.person))[lot.person]
    if slope := model.slope(progress):
        yield "Order", None, found(slope(people).p)
        yield "Order", RECIPIENT, found(model.moderation(RECIPIENT, progress[:, None])(people).p)

"""How simulated people answer. An answer adds up effects of its query, its task and its annotator, and noise.

For rates the sum is a logit. For ratings it is the rating itself.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from math import hypot, pi, sqrt
from typing import NamedTuple

import numpy as np
from scipy import optimize, special, stats

from analysis.stats.arrays import Floats
from analysis.stats.power.design.options import DEFAULT_SDS

# A grid for averaging over a standard normal. On a logistic curve it is good to five decimals up to the largest SDs.
NODES = np.linspace(-7, 7, 101)
WEIGHTS = np.exp(-(NODES**2) / 2) / np.exp(-(NODES**2) / 2).sum()
# The normal's orthogonal polynomials, as columns. Where two effects correlate r, their kth terms correlate r ** k.
_POLYNOMIALS = np.linalg.qr(np.polynomial.chebyshev.chebvander(NODES / 7, len(NODES) - 1) * np.sqrt(WEIGHTS)[:, None]).Q
LOGISTIC_SD = pi / sqrt(3)
# The SDs that add up to that of one answer. The reaction is a part of the annotator's.
PARTS = ("sd_annotator", "sd_query", "sd_interaction")
# The SD of one answer at the default SDs, in logits.
DEFAULT_TOTAL = hypot(*(DEFAULT_SDS[name] for name in PARTS), LOGISTIC_SD)


class Moments(NamedTuple):
    """The covariances of answers. Each array has one or two axes of conditions."""

    variance: Floats  # of one answer
    same_query: Floats  # of two people's answers to one query
    same_annotator: Floats  # of one person's answers to two queries
    with_calibration: Floats  # of one person's answers to a task and to a calibration task

    def explained(self, tasks: float) -> Floats:
        """Return how much of the variance between annotators this many calibration tasks show, in each condition."""
        # Calibration tasks are taken to be like the baseline's. All answer the same ones, so only noise blurs them.
        people = self.same_annotator[..., :1, 0]
        noise = np.maximum(self.variance[..., :1] - self.same_query[..., :1, 0] - people, 0)
        return np.asarray(self.with_calibration**2 * tasks / np.maximum(people * tasks + noise, 1e-300))


@dataclass(frozen=True)
class Population:
    rates: tuple[float, ...]  # overall, one per condition; for ratings, the means
    sd_annotator: float  # within one condition
    sd_query: float
    sd_interaction: float
    sd_reaction: float = 0  # the part of `sd_annotator` that is a person's own in each condition
    sd_noise: float | None = None  # given for ratings, whose SDs are all in points
    shape: tuple[float, ...] = ()  # a pilot's strictness in SDs, at the quantile of each of NODES; normal if empty
    doubts: tuple[dict[str, float], ...] = ()  # SDs that a pilot leaves equally likely

    @property
    def is_rate(self) -> bool:
        """Whether answers are yes or no, and not ratings."""
        return self.sd_noise is None

    @property
    def sd_answer(self) -> float:
        """The SD of one answer within a condition, in logits or in points."""
        return hypot(self.sd_task, self.sd_annotator, LOGISTIC_SD if self.sd_noise is None else self.sd_noise)

    @property
    def unit(self) -> float:
        """What a default SD is multiplied by on this scale."""
        return 1 if self.is_rate else self.sd_answer / DEFAULT_TOTAL

    @property
    def sd_task(self) -> float:
        """How far tasks differ within a condition."""
        return hypot(self.sd_query, self.sd_interaction)

    @property
    def consistency(self) -> float:
        """The correlation of a person's strictness under two conditions."""
        return _rest(self.sd_reaction, self.sd_annotator)

    @cached_property
    def worlds(self) -> list["Population"]:
        """The populations over which power is averaged: this one alone, unless a pilot left doubts."""
        return [replace(self, doubts=()).with_sds(sds) for sds in self.doubts] or [self]

    def with_sds(self, sds: dict[str, float]) -> "Population":
        """Return the population with these SDs, which are then beyond doubt."""
        doubts = tuple({name: sd for name, sd in own.items() if name not in sds} for own in self.doubts)
        return replace(self, **sds, doubts=doubts if any(doubts) else ())  # type: ignore[arg-type]

    def strictness(self, normal: Floats) -> Floats:
        """Return the strictness, in SDs, of people whose ranks are those of these standard normal values."""
        return np.interp(normal, NODES, self.shape) if self.shape else normal

    @cached_property
    def intercepts(self) -> Floats:
        """The levels at which the answers, averaged over all effects, have the rates or means that were asked for."""
        if not self.is_rate:
            return np.array(self.rates)

        def excess(logit: float, rate: float) -> float:
            return float(WEIGHTS @ self._expected(logit) @ WEIGHTS) - rate

        found = {}
        for rate in set(self.rates):
            near = special.logit(rate) * self.sd_answer / LOGISTIC_SD
            reach = 1 if excess(near - 1, rate) < 0 < excess(near + 1, rate) else 200
            found[rate] = optimize.brentq(excess, near - reach, near + reach, args=(rate,), xtol=1e-9)
        return np.array([found[rate] for rate in self.rates])

    @cached_property
    def moments(self) -> Moments:
        """The covariances at this population's own SDs."""
        rates = np.array(self.rates)
        expected = np.array([self._expected(level) for level in self.intercepts])
        by_task, by_person = expected @ WEIGHTS, WEIGHTS @ expected
        same_query, _ = _covariances(by_task, _rest(self.sd_interaction, self.sd_task))
        same_annotator, elsewhere = _covariances(by_person, self.consistency)
        variance = rates * (1 - rates) if self.is_rate else np.full(len(rates), self.sd_answer**2)
        return Moments(variance, same_query, same_annotator, elsewhere[0])

    @cached_property
    def moments_by_world(self) -> Moments:
        """The covariances, with a first axis of worlds."""
        return Moments(*map(np.array, zip(*(world.moments for world in self.worlds), strict=True)))

    def mean_answers(self, strictness: Floats) -> Floats:
        """Return the mean answer of people who are this many SDs strict. Conditions by people."""
        levels = self.intercepts[:, None] + self.sd_annotator * strictness
        return special.expit(levels[..., None] + self.sd_task * NODES) @ WEIGHTS if self.is_rate else levels

    def majority_match(self, condition: int, panel: int) -> float:
        """Return how often a panel's majority on a task is that of everyone who could be asked. A tie is a miss."""
        # An even count of nodes, so that none is a task at exactly one half.
        effects = self.intercepts[condition] + special.ndtri((np.arange(400) + 0.5) / 400) * self.sd_task
        rate = special.expit(effects[:, None] + self.sd_annotator * self.strictness(NODES)) @ WEIGHTS
        return float(np.mean(stats.binom.sf(panel // 2, panel, np.maximum(rate, 1 - rate).clip(max=1))))

    def _expected(self, level: float) -> Floats:
        """The expected answer, with tasks and people each at NODES."""
        if not self.is_rate:
            return level + self._effects
        return np.asarray(self._odds / (self._odds + np.exp(-level)))

    @cached_property
    def _effects(self) -> Floats:
        return np.add.outer(self.sd_task * NODES, self.sd_annotator * self.strictness(NODES))

    @cached_property
    def _odds(self) -> Floats:
        return np.exp(self._effects)


def _rest(part: float, whole: float) -> float:
    """The share of a variance that a part leaves, given their SDs."""
    return 1 - (part / whole) ** 2 if part < whole else 0


def _covariances(curves: Floats, correlation: float) -> tuple[Floats, Floats]:
    """Of each condition's curve over a normal effect, whose values under two conditions have this correlation.

    The first matrix has each curve's own variance on its diagonal. The second treats those cells like the others.
    """
    terms = (curves - (curves @ WEIGHTS)[:, None]) * np.sqrt(WEIGHTS) @ _POLYNOMIALS
    apart = terms * correlation ** np.arange(len(NODES)) @ terms.T
    return np.where(np.eye(len(curves)), terms @ terms.T, apart), apart

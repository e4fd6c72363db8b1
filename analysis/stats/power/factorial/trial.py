"""Simulates studies of one size, and gives the power at that size and at those near it.

Counting significant studies would take tens of thousands of them to fix a size to within 1%. But a test is significant
when its estimate passes a bar, which the standard error sets. The estimate is a weighted sum of many answers, so is
normal, with a mean and a variance that are known exactly. Only the bars are taken from the simulated tests.
"""

from dataclasses import dataclass, replace
from math import sqrt

import numpy as np
from scipy import special

from analysis.stats.arrays import Floats
from analysis.stats.factorial.draw import draw
from analysis.stats.power.design.options import Progress
from analysis.stats.power.factorial.crowd import Crowd
from analysis.stats.power.factorial.options import UNCORRECTED, FactorialOptions
from analysis.stats.power.factorial.target import family, hardest

# Answers that are simulated at a time.
_AT_A_TIME = 1_000_000
_LOTS = 25
# Simulating ends early once the mean bar is known to within this share, which fixes the size to about 0.3%.
_FEWEST_STUDIES, _SETTLED = 50, 0.001
# With about this few answers of the rarer kind in a cell, an estimate is far from normal.
_FEWEST_RARE = 10


@dataclass(frozen=True)
class Trial:
    annotators: int
    levels: dict[int, int]  # by factor, the level that has the effect
    mean: Floats  # of the estimates
    covariance: Floats
    of_the_queries: Floats  # the part of the covariance that more annotators do not lessen
    lengths: Floats  # of each simulated study's estimates
    bars: Floats  # the length at which each would have been significant; NaN if its test could not be made
    is_normal: bool  # whether the estimates rest on enough answers of each kind

    def power(self, annotators: float) -> float:
        """Return the power with this many annotators. It is approximate far from the size that was simulated."""
        if self.is_normal:
            return self._smooth(annotators)
        # The curve is moved to pass through the plain count.
        least = 0.5 / len(self.bars)
        shares = np.clip([np.mean(self.lengths > self.bars), self._smooth(self.annotators)], least, 1 - least)
        counted, smooth = special.ndtri(shares)
        return float(special.ndtr(special.ndtri(min(self._smooth(annotators), 1)) + counted - smooth))

    def _smooth(self, annotators: float) -> float:
        covariance = self.of_the_queries + (self.covariance - self.of_the_queries) * (self.annotators / annotators)
        if not (tested := np.isfinite(self.bars)).any():
            return 0
        bars, lengths = self.bars[tested], self.lengths[tested]
        # A rate's standard error moves with its estimate, so the bar that counts is the one where the two meet.
        centred = lengths - lengths.mean()
        slope = float(np.clip(centred @ bars / max(centred @ centred, 1e-300), -0.5, 0.5))
        meeting = np.maximum(bars - slope * lengths, 0) / (1 - slope)
        squares = meeting**2 * covariance.trace() / self.covariance.trace()
        return float(chance_of_more(squares, self.mean, covariance).mean() * tested.mean())

    def power_se(self, annotators: int) -> float:
        """Return the Monte Carlo error of `power`, by the jackknife."""
        lots = np.array_split(np.arange(len(self.bars)), _LOTS)
        rest = (replace(self, lengths=np.delete(self.lengths, lot), bars=np.delete(self.bars, lot)) for lot in lots)
        return float(np.std([trial.power(annotators) for trial in rest]) * sqrt(_LOTS - 1))


def simulate(
    options: FactorialOptions, crowd: Crowd, annotators: int, studies: int, progress: Progress | None
) -> Trial | None:
    """Return what the report's test does in studies of this size, or None if they are too small to make it."""
    tests = family(options)
    # Where no other test has an effect to find, Holm's correction is as strict as Bonferroni's.
    alpha = options.alpha / (1 if options.correction == UNCORRECTED else tests)
    drawn = draw(options.record, options.queries, annotators, options.tasks_per_annotator, options.seed)
    if (target := hardest(options, drawn, crowd)) is None:
        return None
    layout, weights, random = target.layout, target.weights, np.random.default_rng([options.seed, annotators])
    step, lengths, bars = max(_AT_A_TIME // (len(weights) + weights.shape[1] ** 2), 8), list[Floats](), list[Floats]()
    is_normal = crowd.rare_answers(layout) >= _FEWEST_RARE
    for done in range(0, studies, step):
        if is_normal and done >= _FEWEST_STUDIES and _is_settled(np.concatenate(bars)):
            break
        if progress:
            progress(f"{annotators:,} annotators", done, studies)
        answers = crowd.answers(layout, min(step, studies - done), random)
        lengths.append(np.linalg.norm(weights.T @ answers, axis=0))
        bars.append(target.needed(answers, alpha))
    if not np.isfinite(np.concatenate(bars)).any():
        return None
    return Trial(
        annotators,
        target.levels,
        weights.T @ crowd.means(layout),
        crowd.covariance(layout, weights),
        crowd.of_the_queries(layout, weights, options.queries),
        np.concatenate(lengths),
        np.concatenate(bars),
        is_normal,
    )


def _is_settled(bars: Floats) -> bool:
    """Whether more studies would add nothing. Large studies, which are slow to simulate, all have much the same bar."""
    return bool(bars.std() / sqrt(len(bars)) < _SETTLED * bars.mean())


def chance_of_more(squares: Floats, mean: Floats, covariance: Floats) -> Floats:
    """Return the chance that a normal vector's squared length is over each of `squares`.

    That of several numbers is taken as a noncentral chi-square of the same skewness (Liu, Tang and Zhang 2009).
    """
    values, vectors = np.linalg.eigh(covariance)
    if len(mean) == 1:
        return np.asarray(special.ndtr((np.array([[1], [-1]]) * mean - np.sqrt(squares)) / sqrt(values[0])).sum(axis=0))
    c1, c2, c3, c4 = ((values**k + k * (mean @ vectors) ** 2 * values ** (k - 1)).sum() for k in range(1, 5))
    skew = c3 / c2**1.5
    spread = 1 / (skew - sqrt(max(skew**2 - c4 / c2**2, 0)))
    noncentrality = max(skew * spread**3 - spread**2, 0)
    df = max(spread**2 - 2 * noncentrality, 1e-3)
    points = (squares - c1) / sqrt(c2) * spread + df + noncentrality
    return np.asarray(1 - special.chndtr(np.maximum(points, 0), df, noncentrality))

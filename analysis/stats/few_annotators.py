"""Keeps a comparison from being surer than a few annotators allow.

Strictness is skewed in real crowds. A small condition then often misses the tail, which moves its mean and shrinks its
variance at once, so the t-test finds too much. Annotators are drawn into conditions at random, so the other conditions
show what it may have missed. docs/researcher/methods.md has the formulas; the constants were chosen by simulation.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from analysis.stats.arrays import Floats

# With this many in every condition, the plain test holds.
ENOUGH = 50
# A condition's annotators differ, all together, by at least as much as this many typical ones.
_TYPICAL = 1.5
# Added to 1 / df: for the squared skewness of the estimate (Edgeworth's second term), and for tails that are too short.
_SKEW, _SHORT_TAILS = 0.6, 0.4
_LEAST_DF = 2


@dataclass(frozen=True)
class Panels:
    """The annotators of each compared condition. Arrays of two dimensions are studies by conditions."""

    sizes: Floats  # as annotators with equal shares of the work
    variance: Floats  # of each condition's mean, clustered by annotator
    skewness: Floats  # of a typical annotator in each study
    leverage: Floats  # the skewness of each condition's mean, where an annotator's is 1

    @classmethod
    def of(cls, scores: Sequence[Floats], shares: Sequence[Floats]) -> "Panels":
        """Each condition gives its annotators' scores, by studies, and their shares of its judgments."""
        sizes = np.array([1 / (own @ own) for own in shares])
        leverage = np.array([(own**3).sum() for own in shares]) * sizes**1.5
        variance = np.stack([np.einsum("gs,gs->s", own, own) for own in scores], axis=1)
        cubes = np.stack([np.einsum("gs,gs,gs->s", own, own, own) for own in scores], axis=1)
        each = np.divide(cubes, variance**1.5 * leverage, out=np.zeros_like(cubes), where=variance > 1e-24)
        weights = np.maximum(sizes - 2, 0)
        return cls(sizes, variance, each @ weights / max(weights.sum(), 1), leverage)

    @property
    def missed(self) -> Floats:
        """What each condition's variance lacks of the least that is believed."""
        typical = (self.variance * self.sizes) @ (self.sizes - 1) / (self.sizes - 1).sum()
        return np.asarray(np.maximum(_TYPICAL * typical[:, None] / self.sizes**2 - self.variance, 0))

    def df(self, weights: Floats, plain: Floats, by_annotator: float) -> Floats:
        """Return the degrees of freedom of a weighted sum of the means, given the plain test's and its annotators'."""
        spreads = weights / np.sqrt(self.sizes)
        skew = self.skewness * (self.leverage @ spreads**3) / (spreads @ spreads) ** 1.5
        parts = weights**2 * self.variance
        by_welch = (parts**2 / (self.sizes - 1)).sum(axis=1) / np.maximum(parts.sum(axis=1) ** 2, 1e-300)
        return fewer_df(plain, by_annotator, skew, by_welch - 1 / by_annotator)


def fewer_df(
    plain: Floats, by_annotator: Floats | float, skew: Floats | float = 0, uneven: Floats | float = 0
) -> Floats:
    """Return the degrees of freedom that allow for annotators who are not normally distributed.

    `uneven` is what Welch's rule adds to 1 / df, where one condition has nearly all the variance.
    """
    df = 1 / (1 / plain + _SKEW * skew**2 + np.maximum(_SHORT_TAILS / by_annotator, uneven))
    return np.asarray(np.maximum(df, np.minimum(plain, _LEAST_DF)))

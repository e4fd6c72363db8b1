"""The smallest difference that a study can detect, and how many more judgments would reach a given one.

It reads standard errors alone. Nothing here depends on how far the conditions differ, or in which direction.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from analysis.stats.arrays import Floats
from analysis.stats.clustered import Means, Sample
from analysis.stats.design_schemas.precision import POWER, Precision
from analysis.stats.lasting import lasting_variance
from analysis.stats.rare_labels import least_variance
from analysis.stats.schemas import ALPHA

# The forecast goes no further than this many times today's judgments.
_MOST_GROWTH = 1_000
# How many standard errors the queries' part must be over the target, before that is called out of reach.
_BEYOND_DOUBT = 1.645


@dataclass(frozen=True)
class Outlook:
    """The comparisons' variances, as arrays of comparisons by studies."""

    variance: Floats  # NaN where there is none
    df: Floats
    lasting: Floats  # the part that more annotators do not shrink. NaN with one judgment per task
    lasting_se: Floats
    query_df: Floats
    power: float
    alpha: float  # of each comparison

    @classmethod
    def of(
        cls, samples: Sequence[Sample], pairs: Sequence[tuple[int, int]], power: float, is_rate: bool, family: int = 0
    ) -> "Outlook":
        """Every sample needs two queries and two annotators. `family` counts the comparisons, if there are others."""
        means, rows = Means(samples), []
        for a, b in pairs:
            weights = means.difference(a, b)
            variance, df = means.spread(weights)
            if is_rate:
                variance = np.maximum(variance, least_variance(samples[a], samples[b]))
            by_query, query_df = means.by_query(weights)
            tasks = len(samples[a].cluster_sizes[0]), len(samples[b].cluster_sizes[0])
            lasting = lasting_variance((samples[a], samples[b]), tasks)
            # Products of residuals lack the variance of the means that they were taken from.
            lasting = np.clip(np.nan if lasting is None else lasting + variance / max(tasks), 0, variance)
            variance = np.where(variance > 0, variance, np.nan)
            rows.append(np.broadcast_arrays(variance, df, lasting, by_query * np.sqrt(2 / query_df), query_df))
        variance, df, lasting, lasting_se, query_df = np.stack(rows, axis=1)
        # Bonferroni's level, which is also Holm's for a difference that is the only one.
        return cls(variance, df, lasting, lasting_se, query_df, power, ALPHA / max(len(pairs), family))

    @property
    def detectable(self) -> Floats:
        """In each study, the smallest difference that its least precise comparison finds."""
        return self._smallest(self.variance, self.df)

    def best(self, doubt: float = 0) -> Floats:
        """Return the same with endless annotators, taking the queries' part as `doubt` standard errors smaller."""
        return self._smallest(np.maximum(self.lasting - doubt * self.lasting_se, 0), self.query_df)

    def growth(self, detect: float) -> Floats:
        """Return the multiple of each study's judgments that is forecast to detect this, or infinity for none."""
        low, high = np.zeros(self.variance.shape[1]), np.full(self.variance.shape[1], np.log(_MOST_GROWTH))
        is_hopeless = ~(self._after(np.exp(high)) <= detect)
        for _ in range(14):
            middle = (low + high) / 2
            is_enough = self._after(np.exp(middle)) <= detect
            low, high = np.where(is_enough, low, middle), np.where(is_enough, middle, high)
        return np.where(self.detectable <= detect, 1, np.where(is_hopeless, np.inf, np.exp(high)))

    def _after(self, growth: Floats) -> Floats:
        # The degrees of freedom grow with the annotators, until the queries limit them.
        df = np.maximum(self.df, np.minimum(self.df * growth, self.query_df))
        return self._smallest(self.lasting + (self.variance - self.lasting) / growth, df)

    def _smallest(self, variance: Floats, df: Floats) -> Floats:
        quantiles = special.stdtrit(df, 1 - self.alpha / 2) + special.stdtrit(df, self.power)
        return np.asarray((np.sqrt(variance) * quantiles).max(axis=0))


def precision(
    samples: Mapping[str, Sample],
    pairs: Sequence[tuple[str, str]],
    detect: float,
    power: float = POWER,
    *,
    is_rate: bool,
    family: int = 0,
) -> Precision:
    """Return how small a difference the least precise of these comparisons finds, and whether `detect` is one."""
    names = sorted({name for pair in pairs for name in pair})
    if pairs and all(name in samples and samples[name].fewest_clusters >= 2 for name in names):
        positions = [(names.index(a), names.index(b)) for a, b in pairs]
        outlook = Outlook.of([samples[name] for name in names], positions, power, is_rate, family)
        if np.isfinite(detectable := outlook.detectable.item()):
            best, growth = outlook.best().item(), outlook.growth(detect).item()
            return Precision(
                detect=detect,
                power=power,
                detectable=detectable,
                reached=detectable <= detect,
                best=min(best, detectable) if np.isfinite(best) else None,
                growth=growth if np.isfinite(growth) else None,
                too_few_queries=detectable > detect and outlook.best(_BEYOND_DOUBT).item() > detect,
            )
    return Precision(detect=detect, power=power)

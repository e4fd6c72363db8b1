"""p, interval and estimate by the stage-wise ordering: the sooner a boundary is crossed, the more extreme the result.

The data as it now stands takes the place of the look that decided (Whitehead's deletion method), so that judgments
which came in afterwards count.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import sqrt

import scipy

from analysis.stats.clustered import Sample
from analysis.stats.design_schemas.sequential import Pair, PairTest, SequentialRecord
from analysis.stats.designs.sequential.boundaries import Paths, continuing, t_of, z_of
from analysis.stats.designs.sequential.looks import in_order, information_fraction
from analysis.stats.rare_labels import Floor
from analysis.stats.report import Difference
from analysis.stats.schemas import ALPHA, Interval


@dataclass(frozen=True)
class Ending:
    """How one comparison ended, after the looks that it passed."""

    passed: Sequence[PairTest]
    difference: float
    se: float
    df: float
    information: float
    floor: Floor

    @property
    def p(self) -> float:
        """The two-sided p-value that allows for the looks."""
        return self.floor.p(min(2 * self._as_extreme(0, futility=False), 1)).item()

    @property
    def median_unbiased(self) -> float:
        """The difference, corrected for the stopping."""
        return self._sign * self._solve(lambda size: self._as_extreme(size, futility=False) - 0.5)

    def interval(self, alpha: float = ALPHA) -> Interval:
        """Return the interval of the difference that allows for the looks.

        Futility need not bind, so each limit takes the view of it that makes the interval wider.
        """
        near = self._solve(lambda size: self._as_extreme(size, futility=False) - alpha / 2)
        far = self._solve(lambda size: self._as_extreme(size, futility=True) - 1 + alpha / 2)
        return self.floor.interval((near, far) if self._sign > 0 else (-far, -near), alpha)

    def p_of_equivalence(self, margin: float) -> float:
        """Return the larger of two one-sided tests, which agrees with the 90% interval."""
        p = max(1 - self._as_extreme(margin, futility=True), self._as_extreme(-margin, futility=False))
        return self.floor.p_of_equivalence(min(p, 1), margin)

    @property
    def _sign(self) -> int:
        return -1 if self.difference < 0 else 1

    def _as_extreme(self, size: float, *, futility: bool) -> float:
        """The chance of a result at least as far in this one's direction, if the true difference is `size` that way."""
        paths, chance = Paths(), 0.0
        times = [*(test.information for test in self.passed), self.information]
        for test, next_time in zip(self.passed, times[1:], strict=True):
            regions = [
                (_centred(low, test, size), _centred(high, test, size))
                for low, high in continuing(test.boundary, test.futility_boundary * futility)
            ]
            chance += paths.above(regions[-1][1], test.information)
            paths = paths.within(regions, test.information, next_time)
        return chance + paths.above(z_of((abs(self.difference) - size) / self.se, self.df), self.information)

    def _solve(self, rising: Callable[[float], float]) -> float:
        centre, reach = abs(self.difference), 4 * self.se
        while rising(centre - reach) > 0 or rising(centre + reach) < 0:
            reach *= 2
        return float(scipy.optimize.brentq(rising, centre - reach, centre + reach, xtol=1e-7 * self.se))


def _centred(z: float, test: PairTest, size: float) -> float:
    """A boundary, as the deviate that it would be if `size` were the true difference."""
    return z_of(t_of(z, test.df) - size / sqrt(test.variance), test.df)


def ending_of(
    record: SequentialRecord, pair: Pair, samples: Mapping[str, Sample], row: Difference, *, is_rate: bool
) -> Ending | None:
    """Return how a comparison ended, or None if it has no test.

    `row` is the fixed design's test of the pair, either way round.
    """
    if row.difference is None or row.se is None or row.df is None:
        return None
    deciding = [test for look in record.looks if look.decision != "continue" for test in look.tests]
    passed = [test for test in record.tests_of(pair) if not test.crossed and test not in deciding]
    a, b = pair
    fraction = information_fraction((samples[a], samples[b]), (record.targets[a], record.targets[b]), row.se**2)
    time = in_order(fraction, passed[-1].information if passed else 0, 0)
    return Ending(passed, row.difference, row.se, row.df, time, Floor(samples[row.a], samples[row.b], is_rate))

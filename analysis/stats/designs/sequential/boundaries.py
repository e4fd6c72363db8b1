"""Two-sided Lan-DeMets boundaries, and the futility boundary inside them."""

from collections.abc import Sequence
from itertools import pairwise
from math import e, log1p, sqrt

from scipy import optimize, special

from analysis.stats.designs.sequential.paths import FARTHEST, Paths
from analysis.stats.designs.sequential.schemas import Spending

# A comparison is futile when its predictive chance of a significant end is less than this.
FUTILE_BELOW = 0.1


def spent(spending: Spending, information: float, alpha: float) -> float:
    """Of `alpha`, by this fraction of the information. Each side spends half."""
    if spending == "pocock":
        return alpha * log1p((e - 1) * information)
    return float(4 * special.ndtr(special.ndtri(alpha / 4) / sqrt(information)))


def next_boundary(times: Sequence[float], earlier: Sequence[float], total: float) -> float:
    """The z at the last of `times` that brings the chance of ever crossing, with no effect, to `total`."""
    paths, left = Paths(), total / 2
    for (time, next_time), boundary in zip(pairwise(times), earlier, strict=True):
        left -= paths.above(boundary, time)
        paths = paths.within([(-boundary, boundary)], time, next_time)
    if paths.above(FARTHEST, times[-1]) >= left:
        return FARTHEST
    return float(optimize.brentq(lambda z: paths.above(z, times[-1]) - left, 0, FARTHEST, xtol=1e-9))


def boundaries(spending: Spending, times: Sequence[float], alpha: float) -> list[float]:
    found: list[float] = []
    for count, time in enumerate(times, 1):
        found.append(next_boundary(times[:count], found, spent(spending, time, alpha)))
    return found


def futility_boundary(information: float, alpha: float) -> float:
    """Predictive power under a flat prior, so it needs no guess at the effect. 0 where it is too early to give up."""
    needed = -special.ndtri(alpha / 2) * sqrt(information)
    return max(float(needed + special.ndtri(FUTILE_BELOW) * sqrt(1 - information)), 0)


def z_of(t: float, df: float) -> float:
    """The normal deviate with the same tail area."""
    z = -float(special.ndtri(max(special.stdtr(df, -abs(t)), 1e-300)))
    return z if t > 0 else -z


def t_of(z: float, df: float) -> float:
    t = -float(special.stdtrit(df, float(special.ndtr(-abs(z)))))
    return t if z > 0 else -t

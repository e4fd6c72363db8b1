"""Which differences a comparison that found none leaves open."""

from math import hypot, inf
from statistics import NormalDist

from analysis.stats.report import Comparison, Report
from analysis.stats.schemas import ALPHA, Interval

# With fewer answers than this on a rate's rarer side, their spread says too little about how sure the rate is.
_FEW = 20


def open_differences(report: Report, row: Comparison) -> Interval:
    """Return `ci_adjusted`, which allows for the other comparisons as the test does, widened if a label is rare.

    One "unsafe" in 90 against none would otherwise rule out 1.5 points. It is widened to the interval that the two
    rates' own Wilson intervals give (Newcombe's method).
    """
    low, high = row.ci_adjusted or (-inf, inf)
    a, b = report.conditions[row.a], report.conditions[row.b]
    if a.rate is None or b.rate is None or a.ci is None or b.ci is None:
        return low, high
    if round(min(a.n * min(a.rate, 1 - a.rate), b.n * min(b.rate, 1 - b.rate))) >= _FEW:
        return low, high
    # Those are 95% intervals. At a higher level, Wilson's grows by no more than the square of z.
    z = NormalDist().inv_cdf
    stretch = (z(ALPHA / 2 / report.family_size) / z(ALPHA / 2)) ** 2
    below, above = hypot(a.rate - a.ci[0], b.ci[1] - b.rate), hypot(a.ci[1] - a.rate, b.rate - b.ci[0])
    return min(low, a.rate - b.rate - stretch * below), max(high, a.rate - b.rate + stretch * above)

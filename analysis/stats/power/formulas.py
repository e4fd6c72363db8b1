"""Power as a function of n for each classical test, following Cohen (1988) as R's pwr package does."""

from collections.abc import Callable
from dataclasses import dataclass
from math import asin, atanh, sqrt

from scipy import stats

from analysis.common.errors import InputError, Option, mention
from analysis.stats.power import fisher
from analysis.stats.power.options import MAX_N, PowerOptions

# SciPy's noncentral distributions lose precision far beyond this, where power is 1 anyway.
_MAX_NONCENTRALITY = 1e8


@dataclass(frozen=True)
class PowerFunction:
    at: Callable[[int], float]
    effect: float  # the effect size, or the difference in rate
    smallest_n: int = 2
    largest_n: int = MAX_N
    monotone: bool = True


def power_function(options: PowerOptions) -> PowerFunction:
    """Return the chosen test's power as a function of n. Refuses an impossible effect."""
    alpha, side = options.alpha, options.alternative
    match options:
        case PowerOptions(test="anova" | "chisq", effect=float(effect)) if effect < 0:
            raise InputError(
                Option("effect"), f" is {effect}, but the effect size of {options.test} cannot be negative."
            )
        case PowerOptions(test="anova", effect=float(effect), groups=int(groups)):
            return PowerFunction(lambda n: _anova(n, groups, effect, alpha), effect)
        case PowerOptions(test="t", effect=float(effect)):
            return PowerFunction(lambda n: _t(n, effect, alpha, side), effect)
        case PowerOptions(test="chisq", effect=float(effect), df=int(df)):
            return PowerFunction(lambda n: _chisq(n, df, effect, alpha), effect, smallest_n=1)
        case PowerOptions(test="correlation", effect=float(effect)):
            if abs(effect) >= 1:
                raise InputError(
                    Option("effect"), f" is {effect}, but a correlation must lie strictly between -1 and 1."
                )
            return PowerFunction(lambda n: _correlation(n, effect, alpha, side), effect, smallest_n=4)
        case PowerOptions(test="proportion", p=float(p), p0=float(p0)):
            return PowerFunction(lambda n: _normal(_cohen_h(p, p0) * sqrt(n), alpha, side), p - p0, smallest_n=1)
        case PowerOptions(p1=float(p1), p2=float(p2), method="arcsine"):
            return PowerFunction(lambda n: _normal(_cohen_h(p1, p2) * sqrt(n / 2), alpha, side), p1 - p2)
        case PowerOptions(p1=float(p1), p2=float(p2), method="pooled"):
            if {p1, p2} <= {0, 1}:
                raise InputError(
                    mention("{method} pooled needs {p1} or {p2} strictly between 0 and 1. Use {method} exact.")
                )
            return PowerFunction(lambda n: _pooled(n, p1, p2, alpha, side), p1 - p2)
        case PowerOptions(p1=float(p1), p2=float(p2), method="exact"):
            return PowerFunction(
                lambda n: fisher.power(n, p1, p2, alpha, side), p1 - p2, largest_n=fisher.MAX_N, monotone=False
            )
    raise AssertionError(f"validated options with no formula: {options!r}")


def _tails(alpha: float, side: str) -> tuple[float, tuple[int, ...]]:
    """The level of each rejection region, and the directions that have one."""
    return {"two-sided": (alpha / 2, (1, -1)), "greater": (alpha, (1,)), "less": (alpha, (-1,))}[side]


def _anova(n: int, groups: int, effect: float, alpha: float) -> float:
    within = groups * (n - 1)
    critical = stats.f.isf(alpha, groups - 1, within)
    noncentrality = min(groups * n * effect**2, _MAX_NONCENTRALITY)
    return float(stats.ncf.sf(critical, groups - 1, within, noncentrality)) if noncentrality else alpha


def _t(n: int, effect: float, alpha: float, side: str) -> float:
    if side == "two-sided":
        return _anova(n, 2, effect / 2, alpha)
    shift = (effect if side == "greater" else -effect) * sqrt(n / 2)
    return float(stats.nct.sf(stats.t.isf(alpha, 2 * n - 2), 2 * n - 2, min(shift, sqrt(_MAX_NONCENTRALITY))))


def _chisq(n: int, df: int, effect: float, alpha: float) -> float:
    return float(stats.ncx2.sf(stats.chi2.isf(alpha, df), df, min(n * effect**2, _MAX_NONCENTRALITY)))


def _correlation(n: int, effect: float, alpha: float, side: str) -> float:
    level, directions = _tails(alpha, side)
    t = float(stats.t.isf(level, n - 2))
    critical = atanh(t / sqrt(t**2 + n - 2))
    expected = atanh(effect) + effect / (2 * (n - 1))
    return sum(float(stats.norm.cdf((sign * expected - critical) * sqrt(n - 3))) for sign in directions)


def _cohen_h(first: float, second: float) -> float:
    return 2 * asin(sqrt(first)) - 2 * asin(sqrt(second))


def _normal(shift: float, alpha: float, side: str) -> float:
    level, directions = _tails(alpha, side)
    return sum(float(stats.norm.sf(stats.norm.isf(level) - sign * shift)) for sign in directions)


def _pooled(n: int, p1: float, p2: float, alpha: float, side: str) -> float:
    level, directions = _tails(alpha, side)
    critical = stats.norm.isf(level) * sqrt((p1 + p2) * (1 - (p1 + p2) / 2))
    spread = sqrt(p1 * (1 - p1) + p2 * (1 - p2))
    return sum(float(stats.norm.sf((critical - sign * (p1 - p2) * sqrt(n)) / spread)) for sign in directions)

"""The rule of a study that sizes itself: how many judgments per task each round goes up to.

N is that of the condition that gets fewest. This module stays light, since web processes import it.
"""

from math import ceil

from analysis.stats.design_schemas.precision import Precision

# A variance from fewer annotators is so rough that stopping on a lucky one would cause false positives.
FEWEST_PER_CONDITION = 20
# With one judgment per task, the queries' part of the variance could not be told from the annotators'.
_LEAST_N = 2


def first_n(queries: int, batch: int, conditions: int, counterbalanced: bool) -> int:
    """Return the first round's N. It follows from no guess, so that a wrong one is never paid for."""
    shared_by = min(conditions, 2) if counterbalanced else 1
    return max(ceil(FEWEST_PER_CONDITION * min(batch, queries) / queries / shared_by), _LEAST_N)


def next_n(n: int, precision: Precision, most: int) -> int | None:
    """Return the next round's N, or None if the study is precise enough or has reached `most`."""
    return None if precision.reached or n >= most else min(grown(n, precision.growth), most)


def grown(n: int, growth: float | None) -> int:
    """Return N after a step towards the forecast. It goes part of the way, since a forecast may be too high."""
    return min(n + ceil(n * ((growth or 3) - 1) * 0.6), 2 * n)

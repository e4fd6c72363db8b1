"""Exact power of Fisher's test for two groups of one size, by summing over the possible tables."""

from functools import lru_cache

import numpy as np
from scipy import special

MAX_N = 1_000
# Outcomes less likely than this, far below any reported digit, are left out of the sum.
_NEGLIGIBLE = 1e-18


@lru_cache(maxsize=4096)
def power(n: int, p1: float, p2: float, alpha: float, side: str) -> float:
    """Return the chance that Fisher's test is significant with `n` in each group and these two rates."""
    hits = np.arange(n + 1)
    log_ways = special.gammaln(n + 1) - special.gammaln(hits + 1) - special.gammaln(n - hits + 1)
    chance1, chance2 = (np.exp(log_ways + special.xlogy(hits, p) + special.xlog1py(n - hits, -p)) for p in (p1, p2))
    if side == "less":
        chance1, chance2 = chance2, chance1
    likely1, likely2 = np.flatnonzero(chance1 > _NEGLIGIBLE), np.flatnonzero(chance2 > _NEGLIGIBLE)

    # One row for each total of both groups, one column for the first group's part of it.
    totals = np.arange(likely1[0] + likely2[0], likely1[-1] + likely2[-1] + 1)
    second = totals[:, None] - hits
    possible = (second >= 0) & (second <= n)
    second = np.clip(second, 0, n)
    log_null = np.where(possible, log_ways + log_ways[second], -np.inf)
    null = np.exp(log_null - log_null.max(axis=1, keepdims=True))
    p_value = np.cumsum(null[:, ::-1], axis=1)[:, ::-1] / null.sum(axis=1, keepdims=True)
    if side == "two-sided":
        # Equal groups make the null symmetric, so the two-sided p is twice the tail of the larger count.
        p_value = 2 * np.take_along_axis(p_value, np.maximum(hits, second), axis=1)
    rejected = possible & (p_value <= alpha * (1 + 1e-9))
    return float((chance1 * chance2[second])[rejected].sum())

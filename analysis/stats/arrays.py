"""Array types, and the ways from arrays to a report's plain values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.stats.schemas import Interval

Codes = NDArray[np.intp]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


def distinct(codes: Codes) -> tuple[Codes, Codes, Codes]:
    """Return the codes that occur, in order; each row's position among them; and how often each occurs."""
    if codes.max(initial=0) > 4 * len(codes):
        return np.unique(codes, return_inverse=True, return_counts=True)
    # Counting is several times as fast as sorting, where the codes lie close enough together.
    counts = np.bincount(codes)
    used = counts > 0
    return np.flatnonzero(used), codes if used.all() else (np.cumsum(used) - 1)[codes], counts[used]


def nullable(values: Floats) -> list[float | None]:
    """Return the values as a list with None for NaN, which is how a report marks what cannot be computed."""
    return _with_none(values.tolist(), np.isnan(values))


def intervals(low: Floats, high: Floats) -> list[Interval | None]:
    """Return each pair of bounds as an interval, or None where it is NaN."""
    return _with_none(list(zip(low.tolist(), high.tolist(), strict=True)), np.isnan(low))


def _with_none(items: list[Any], where: Mask) -> list[Any]:
    for index in np.flatnonzero(where).tolist():
        items[index] = None
    return items


def ratio(top: Floats | Codes, bottom: Floats | Codes) -> Floats:
    """Return `top` over `bottom`, with NaN where `bottom` is not positive."""
    result = np.full(np.broadcast_shapes(np.shape(top), np.shape(bottom)), np.nan)
    np.divide(top, bottom, out=result, where=bottom > 0)
    return result

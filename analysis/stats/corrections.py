"""Corrections for multiple tests. Not statsmodels', whose Holm runs a full garbage collection on every call."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy import stats

from analysis.stats.arrays import Floats, nullable

Method = Literal["bonferroni", "holm", "bh"]


def adjusted(p_values: Floats, method: Method) -> Floats:
    """Return an array of p-values corrected for multiple tests.

    A family runs along the last axis. A test that could not be computed stays NaN, and still counts towards it.
    """
    raw, family = np.nan_to_num(p_values, nan=1), p_values.shape[-1]
    if method == "bh":
        result = stats.false_discovery_control(raw, axis=-1)
    elif method == "holm":
        order = np.argsort(raw, kind="stable")
        stepped = np.maximum.accumulate(np.take_along_axis(raw, order, -1) * np.arange(family, 0, -1), axis=-1)
        result = np.take_along_axis(stepped, np.argsort(order), -1)
    else:
        result = raw * family
    return np.where(np.isnan(p_values), np.nan, np.minimum(result, 1))


def corrected(p_values: Sequence[float | None], method: Method) -> list[float | None]:
    """Return one family of p-values corrected for multiple tests. A None stays None, and still counts."""
    return nullable(adjusted(np.array(p_values, dtype=np.float64), method))

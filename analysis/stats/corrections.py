"""Corrections for multiple tests. Not statsmodels', whose Holm runs a full garbage collection on every call."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy import stats


def corrected(p_values: Sequence[float | None], method: Literal["bonferroni", "holm", "bh"]) -> list[float | None]:
    """Adjusted p-values. A test that could not be computed stays None, and still counts towards the family."""
    raw = np.array([1.0 if p is None else p for p in p_values])
    if method == "bh":
        adjusted = stats.false_discovery_control(raw)
    elif method == "holm":
        order = np.argsort(raw, kind="stable")
        adjusted = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))[np.argsort(order)]
    else:
        adjusted = raw * len(raw)
    return [None if p is None else min(value, 1.0) for p, value in zip(p_values, adjusted.tolist(), strict=True)]

from collections.abc import Sequence
from typing import Literal

from statsmodels.stats.multitest import multipletests


def corrected(p_values: Sequence[float | None], method: Literal["bonferroni", "holm", "fdr_bh"]) -> list[float | None]:
    """Adjusted p-values. A test that could not be computed stays None, and still counts towards the family."""
    if not p_values:
        return []
    adjusted = multipletests([1.0 if p is None else p for p in p_values], method=method)[1].tolist()
    return [None if p is None else value for p, value in zip(p_values, adjusted, strict=True)]

"""Fisher's exact test and Wilson's interval, for many counts at once.

SciPy's test takes tables one by one, at half a millisecond each.
"""

import numpy as np
import pandas as pd
from scipy import special

from analysis.stats.arrays import Codes, Floats
from analysis.stats.schemas import ALPHA

# R's allowance for rounding, when it asks whether a table is no likelier than the observed one.
_SLACK = 1e-7
_Z = float(special.ndtri(1 - ALPHA / 2))


def fisher_exact(hits_a: Codes, size_a: Codes, hits_b: Codes, size_b: Codes) -> Floats:
    """Return each table's two-sided p-value: the chance, given the margins, of a table that is no likelier."""
    if not len(hits_a):
        return np.zeros(0)
    tables = pd.DataFrame(np.column_stack([hits_a, size_a, hits_b, size_b]))
    which = tables.groupby(list(tables.columns), sort=False).ngroup().to_numpy()
    hits, first, other_hits, second = tables.drop_duplicates().to_numpy().T
    total = hits + other_hits
    fewest = np.maximum(total - second, 0)
    counts = np.minimum(total, first) - fewest + 1
    starts = np.cumsum(counts) - counts

    # All possible tables in one row, each table's own side by side.
    table = np.repeat(np.arange(len(hits)), counts)
    possible = np.arange(counts.sum()) - starts[table] + fewest[table]
    log_factorial = special.gammaln(np.arange(max(first.max(), second.max()) + 1) + 1)
    rest = total[table] - possible
    log_chance = -log_factorial[[possible, first[table] - possible, rest, second[table] - rest]].sum(axis=0)
    chance = np.exp(log_chance - np.maximum.reduceat(log_chance, starts)[table])
    as_extreme = log_chance <= log_chance[starts + hits - fewest][table] + _SLACK
    return np.asarray(np.add.reduceat(chance * as_extreme, starts) / np.add.reduceat(chance, starts))[which]


def wilson(share: Floats | float, size: Floats | Codes | float, quantile: Floats | float = _Z) -> tuple[Floats, Floats]:
    """Return the lower and upper ends of Wilson's interval for a share."""
    pull = quantile**2 / size
    centre = (share + pull / 2) / (1 + pull)
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return np.clip(centre - half, 0, share), np.clip(centre + half, share, 1)

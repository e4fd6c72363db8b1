"""The variance that a difference has from the choice of queries, which more annotators would not shrink."""

import numpy as np
from scipy import sparse

from analysis.stats.arrays import Floats
from analysis.stats.clustered import Sample


def lasting_variance(samples: tuple[Sample, Sample], tasks: tuple[int, int]) -> Floats | None:
    """Return it for each study, once each sample has this many tasks. None if no task of one has two judgments.

    It comes from products of different judgments of one query, each less its own condition's mean.
    """
    size = max(int(sample.query.max()) for sample in samples) + 1
    sums, counts, total = [], [], np.zeros(1)
    for sample, count in zip(samples, tasks, strict=True):
        residual = sample.outcome.reshape(len(sample), -1) - sample.means
        summing = sparse.csc_array(
            (np.ones(len(sample)), sample.query, np.arange(len(sample) + 1)), (size, len(sample))
        )
        sums.append(np.asarray(summing @ residual))
        counts.append(np.bincount(sample.query, minlength=size))
        if not (pairs := counts[-1] @ (counts[-1] - 1)):
            return None
        total = total + (_products(sums[-1], sums[-1]) - _products(residual, residual)) / pairs / max(count, 1)
    if pairs := counts[0] @ counts[1]:
        shared = np.count_nonzero(counts[0] * counts[1]) / min(map(np.count_nonzero, counts))
        total = total - 2 * _products(*sums) / pairs * shared / max(*tasks, 1)
    return total


def _products(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("rs,rs->s", first, second))

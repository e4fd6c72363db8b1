"""How much of the full study's information a comparison has: the variance projected for the end, over today's."""

import numpy as np

from analysis.stats.clustered import Sample
from analysis.stats.designs.sequential.schemas import Target

# Each look counts as at least this much later than the one before.
LEAST_STEP = 0.01


def information_fraction(samples: tuple[Sample, Sample], targets: tuple[Target, Target], variance: float) -> float:
    """Annotators and noise average out with more judgments. How the effect differs between queries does not."""
    now = sum(1 / len(sample) for sample in samples)
    at_the_end = sum(1 / max(target.judgments, len(sample)) for sample, target in zip(samples, targets, strict=True))
    lasting = min(max(_lasting_variance(samples, targets) / variance, 0), 1)
    return lasting + (1 - lasting) * at_the_end / now


def in_order(fraction: float, previous: float, looks_left: int) -> float:
    """Estimated fractions can fall, or reach 1 too soon. This leaves room for every look to come."""
    return min(max(fraction, previous + LEAST_STEP), 1 - LEAST_STEP * looks_left)


def _lasting_variance(samples: tuple[Sample, Sample], targets: tuple[Target, Target]) -> float:
    """From products of different judgments of one query, each less its own condition's mean. 0 if there are none."""
    size = max(int(sample.query.max()) for sample in samples) + 1
    sums, counts, total = [], [], 0.0
    for sample, target in zip(samples, targets, strict=True):
        residual = sample.outcome - sample.mean
        sums.append(np.bincount(sample.query, residual, size))
        counts.append(np.bincount(sample.query, minlength=size))
        if not (pairs := counts[-1] @ (counts[-1] - 1)):
            return 0
        total += (sums[-1] @ sums[-1] - residual @ residual) / pairs / max(target.tasks, 1)
    if pairs := counts[0] @ counts[1]:
        shared = np.count_nonzero(counts[0] * counts[1]) / min(map(np.count_nonzero, counts))
        total -= 2 * (sums[0] @ sums[1]) / pairs * shared / max(targets[0].tasks, targets[1].tasks, 1)
    return float(total)

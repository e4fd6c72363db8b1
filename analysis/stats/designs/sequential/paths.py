"""The chance that a z statistic, looked at as information grows, gets this far without stopping.

Recursive numerical integration (Armitage, McPherson and Rowe), on Gauss-Legendre nodes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from math import ceil, pi, sqrt

import numpy as np
from scipy import special

from analysis.stats.arrays import Floats
from analysis.stats.schemas import Interval

# No boundary lies further out, and next to no mass.
FARTHEST = 8.0
_NODES_PER_SD = 2


@dataclass(frozen=True)
class Paths:
    """Those of a statistic with mean 0 that are still going at `time`. For a drift, shift the limits instead."""

    time: float = 0
    positions: Floats = field(default_factory=lambda: np.zeros(1))  # z times the root of the time
    mass: Floats = field(default_factory=lambda: np.ones(1))

    def above(self, z: float, time: float) -> float:
        return float(self.mass @ special.ndtr((self.positions - z * sqrt(time)) / sqrt(time - self.time)))

    def below(self, z: float, time: float) -> float:
        return float(self.mass @ special.ndtr((z * sqrt(time) - self.positions) / sqrt(time - self.time)))

    def within(self, regions: Sequence[Interval], time: float, next_time: float) -> "Paths":
        """Those whose z is in one of `regions` at `time`. The closer `next_time` is, the more nodes it takes."""
        step, root = sqrt(time - self.time), sqrt(time)
        finest = min(step, sqrt(next_time - time))
        positions, weights = np.zeros(0), np.zeros(0)
        for region in regions:
            low, high = max(region[0], -FARTHEST) * root, min(region[1], FARTHEST) * root
            if (half := (high - low) / 2) > 0:
                nodes, shares = _nodes(8 * ceil(1 + _NODES_PER_SD * half / finest / 4))
                positions, weights = np.append(positions, low + half * (nodes + 1)), np.append(weights, half * shares)
        density = np.exp(-0.5 * ((positions[:, None] - self.positions) / step) ** 2) @ self.mass
        return Paths(time, positions, weights * density / (step * sqrt(2 * pi)))


def continuing(boundary: float, futility: float) -> list[Interval]:
    return [(-boundary, -futility), (futility, boundary)] if futility else [(-boundary, boundary)]


@cache
def _nodes(count: int) -> tuple[Floats, Floats]:
    return np.polynomial.legendre.leggauss(count)

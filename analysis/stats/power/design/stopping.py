"""Puts simulated studies through a stopping rule."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
from scipy import special

from analysis.stats.arrays import Codes, Floats, Mask
from analysis.stats.corrections import adjusted
from analysis.stats.designs.sequential.boundaries import boundaries, futility_boundary, spent
from analysis.stats.designs.sequential.information import in_order
from analysis.stats.designs.sequential.paths import FARTHEST, Paths
from analysis.stats.designs.sequential.schemas import StoppingRule
from analysis.stats.power.design.approximation import precision
from analysis.stats.power.design.study import Design

_Z = np.linspace(0, FARTHEST, 401)


@dataclass(frozen=True)
class _Schedule:
    """Of one comparison, at the information that each look is expected to have."""

    crossing: Floats
    futile: Floats
    last_p: Floats  # the stage-wise p of one that gets to the last look, for each of _Z


def follow(design: Design, rule: StoppingRule, p: Floats) -> tuple[Mask, Codes]:
    """`p` is looks by studies by comparisons. Gives those that the report finds, and the look at which a study ends."""
    options, z = design.options, -special.ndtri(p / 2)
    alpha = options.alpha / len(design.pairs)
    schedules = [_schedule(rule, round(lasting, 3), alpha) for lasting in precision(design).lasting.tolist()]
    crossed = np.logical_or.accumulate(z >= np.array([own.crossing for own in schedules]).T[:, None])
    futile = z < np.array([own.futile for own in schedules]).T[:, None]
    ends = np.asarray((crossed | futile).all(axis=2))
    ends[-1] = True
    last = ends.argmax(axis=0)
    # One that crossed passes any correction. One that went the whole way can still pass, as Holm's threshold eases.
    final = np.column_stack([np.interp(z[-1, :, index], _Z, own.last_p) for index, own in enumerate(schedules)])
    final[last + 1 < rule.looks] = 1
    final[crossed[last, np.arange(len(last))]] = 0
    return adjusted(final, options.correction) < options.alpha, last + 1


@lru_cache(maxsize=1024)
def _schedule(rule: StoppingRule, lasting: float, alpha: float) -> _Schedule:
    times: list[float] = []
    for number in range(1, rule.looks + 1):
        information = 1 / (lasting + (1 - lasting) * rule.looks / number)
        times.append(in_order(information, max(times, default=0), rule.looks - number))
    crossing, paths = boundaries(rule.spending, times, alpha), Paths()
    for (time, next_time), boundary in zip(pairwise(times), crossing[:-1], strict=True):
        paths = paths.within([(-boundary, boundary)], time, next_time)
    return _Schedule(
        crossing=np.array(crossing),
        futile=np.array([futility_boundary(time, alpha) if rule.futility else 0 for time in times]),
        last_p=spent(rule.spending, times[-2], alpha) + 2 * np.array([paths.above(z, times[-1]) for z in _Z]),
    )

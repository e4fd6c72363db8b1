"""The shape of a pilot's strictness: skewed, in two camps, or however its people lie.

A person's mean answer is their strictness plus the luck of their few tasks. Drawing those means and then simulating
answers would count that luck twice. So each person is drawn as the strictnesses that their answers allow, given all
the others: the mixing distribution, by the EM algorithm.
"""

import numpy as np
from scipy import special

from analysis.stats.arrays import Floats
from analysis.stats.power.design.crowd import NODES, WEIGHTS, Population
from analysis.stats.power.design.pilot_moments import Runs

_STEPS = 200
# This many people with normal strictness join the pilot's, so that a handful cannot set the shape alone.
_NORMAL_PEOPLE = 10


def shape_of(runs: Runs, population: Population) -> tuple[float, ...]:
    """Return the `shape` of the pilot's people, given the population that has been fitted to them so far."""
    means = runs.residual + np.array(population.rates)[runs.condition]
    # People who answered alike are one row, so that a pilot of any size is quick.
    step = 1e-3 if population.is_rate else population.sd_answer / 50
    rows, counts = np.unique([runs.condition, runs.size, np.rint(means / step)], axis=1, return_counts=True)
    size, mean, expected = (
        rows[1, :, None],
        rows[2, :, None] * step,
        population.mean_answers(NODES)[rows[0].astype(int)],
    )
    if population.is_rate:
        expected = expected.clip(1e-12, 1 - 1e-12)
        fit = size * (mean * np.log(expected) + (1 - mean) * np.log1p(-expected))
    else:
        fit = -size * (mean - expected) ** 2 / (population.sd_answer**2 - population.sd_annotator**2) / 2
    likelihood, shares = np.exp(fit - fit.max(axis=1, keepdims=True)), WEIGHTS
    for _ in range(_STEPS):
        people = shares * (counts / (likelihood @ shares) @ likelihood)
        shares = (people + _NORMAL_PEOPLE * WEIGHTS) / (counts.sum() + _NORMAL_PEOPLE)
    return tuple(_standardised(_quantiles(shares)).tolist())


def _quantiles(shares: Floats) -> Floats:
    """At each node's rank, where each share is spread evenly around its node."""
    edges = np.append(NODES, 2 * NODES[-1] - NODES[-2]) - (NODES[1] - NODES[0]) / 2
    return np.asarray(np.interp(special.ndtr(NODES), np.append(0, shares.cumsum()), edges))


def _standardised(values: Floats) -> Floats:
    centred = values - values @ WEIGHTS
    return np.asarray(centred / np.sqrt(centred**2 @ WEIGHTS))

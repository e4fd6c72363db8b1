"""What a condition's tasks are like, learnt from its votes alone.

A prior is the chance of each count, from 0 to N, of one label in a task's full panel. It is a beta-binomial, plus a
share of toss-ups: tasks on which votes fall like a coin. Most wrong labels come from those, and a beta alone overlooks
them where the other tasks are clear.
"""

import numpy as np
from scipy import special, stats

from analysis.stats.arrays import Codes, Floats

# As if this many toss-ups had been seen first. With toss-ups alone, the rule is safe whatever the tasks are like.
_CAUTION = 15
# The beta's mean, and the correlation of two votes on one task.
_MEANS, _CORRELATIONS = (
    grid.reshape(-1, 1) for grid in np.meshgrid(np.linspace(0.01, 0.99, 41), np.linspace(0.06, 0.97, 16) ** 2)
)
_A, _B = (share * (1 / _CORRELATIONS - 1) for share in (_MEANS, 1 - _MEANS))
_TOSS_UPS = np.array([0, 0.02, 0.05, 0.1, 0.2, 0.35, 0.55, 0.8])
_AT_ONCE = 2000


def toss_ups(cap: int) -> Floats:
    return np.asarray(stats.binom.pmf(np.arange(cap + 1), cap, 0.5))


def learn(cap: int, votes: Codes, ayes: Codes, weights: Floats | None = None) -> Floats:
    """From each task's number of votes, and of those for the label that is counted.

    A rule that stops on the votes seen scales the likelihood by a constant, so tasks that stopped count like any other.
    """
    kinds, kind = np.unique(votes * (cap + 1) + ayes, return_inverse=True)
    tasks, (votes, ayes) = np.bincount(kind, weights), np.divmod(kinds, cap + 1)
    likelihood = np.zeros((len(_TOSS_UPS), len(_A)))
    for start in range(0, len(kinds), _AT_ONCE):
        part = slice(start, start + _AT_ONCE)
        against_a_coin = np.exp(np.clip(_log_chance(votes[part], ayes[part]) + votes[part] * np.log(2), -700, 700))
        likelihood += [np.log(share + (1 - share) * against_a_coin) @ tasks[part] for share in _TOSS_UPS]
    # Averaging over all that fits, rather than taking the best, keeps a prior from few votes wide.
    belief, counts = special.softmax(likelihood), np.arange(cap + 1)
    orders = -np.log(cap + 1) - special.betaln(counts + 1, cap - counts + 1)
    betas = np.exp(_log_chance(np.full(cap + 1, cap), counts) + orders)
    fitted = (1 - _TOSS_UPS) @ belief @ betas + (_TOSS_UPS @ belief).sum() * toss_ups(cap)
    # One vote says nothing of how far people agree.
    seen = tasks[votes > 1].sum()
    return np.asarray((seen * fitted + _CAUTION * toss_ups(cap)) / (seen + _CAUTION))


def _log_chance(votes: Codes, ayes: Codes) -> Floats:
    """Of one order of these votes, under each beta."""

    def rising(start: Floats, steps: Codes) -> Floats:
        logs = np.log(start + np.arange(steps.max(initial=0)))
        return np.pad(np.cumsum(logs, axis=1), ((0, 0), (1, 0)))[:, steps]

    return rising(_A, ayes) + rising(_B, votes - ayes) - rising(_A + _B, votes)

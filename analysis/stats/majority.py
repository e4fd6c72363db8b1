"""Majority labels, and how often a smaller panel would have given the same ones."""

import numpy as np
from scipy import stats

from analysis.stats.arrays import Codes, Floats
from analysis.stats.report import PanelPoint

TIED = -1
_LARGEST_PANEL = 51
_DRAWS = 20_000


def leader(scores: Codes | Floats) -> Codes:
    """The column in which each row is highest, or TIED."""
    if not scores.size:
        return np.zeros(0, dtype=np.intp)
    highest = scores >= scores.max(axis=1, keepdims=True) - 1e-9
    return np.where(highest.sum(axis=1) > 1, TIED, highest.argmax(axis=1))


def panel_curve(votes: Codes, random: np.random.Generator) -> list[PanelPoint]:
    """Panels of 1, 3, 5... are drawn from a task's own votes. Tied tasks are left out, and a tied panel is a miss."""
    majority, sizes = leader(votes), votes.sum(axis=1)
    decided = (majority != TIED) & (sizes >= 3)
    if not decided.any():
        return []
    votes, majority, sizes = votes[decided], majority[decided], sizes[decided]
    panels = range(1, min(int(np.median(sizes)), _LARGEST_PANEL) + 1, 2)
    shares = _exact(votes, panels) if votes.shape[1] <= 2 else _drawn(votes, majority, panels, random)
    return [
        PanelPoint(size=size, tasks=int((sizes >= size).sum()), same_label=share)
        for size, share in zip(panels, shares, strict=True)
    ]


def _exact(votes: Codes, panels: range) -> list[float]:
    """With two labels, a panel's votes for the majority label are hypergeometric."""
    width = int(votes.max()) + 1
    kinds, tasks = np.unique(votes.sum(axis=1) * width + votes.max(axis=1), return_counts=True)
    sizes, leading = np.divmod(kinds, width)
    shares = []
    for panel in panels:
        enough = sizes >= panel
        same = stats.hypergeom.sf(panel // 2, sizes[enough], leading[enough], panel)
        shares.append(float(np.average(same, weights=tasks[enough])))
    return shares


def _drawn(votes: Codes, majority: Codes, panels: range, random: np.random.Generator) -> list[float]:
    tasks = np.resize(random.permutation(len(votes)), _DRAWS)
    left, majority, sizes = votes[tasks], majority[tasks], votes[tasks].sum(axis=1)
    taken, shares = np.zeros_like(left), []
    for panel in range(1, panels[-1] + 1):
        rows = np.flatnonzero(sizes >= panel)
        place = random.integers(sizes[rows] - panel + 1)
        label = (np.cumsum(left[rows], axis=1) <= place[:, None]).sum(axis=1)
        left[rows, label] -= 1
        taken[rows, label] += 1
        if panel in panels:
            shares.append(float((leader(taken[rows]) == majority[rows]).mean()))
    return shares

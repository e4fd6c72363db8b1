"""Chance-corrected agreement between annotators, from a tasks-by-labels table of votes."""

import math
from collections.abc import Sequence

import numpy as np
from statsmodels.stats.inter_rater import fleiss_kappa

from analysis.stats.errors import InputError
from analysis.stats.judgments import Codes, Floats
from analysis.stats.report import Agreement, Notice
from analysis.stats.vocabulary import Scale, listing


def agreement(votes: Codes, labels: Sequence[str], scale: Scale) -> tuple[Agreement, list[Notice]]:
    values = None if scale == "nominal" else _numbers(labels, scale)
    sizes = votes.sum(axis=1)
    paired = votes[sizes >= 2]
    if not len(paired):
        return Agreement(), [_undefined("agreement", "Agreement", "no task has two judgments to compare")]
    if len(labels) < 2:
        reason = "every judgment has the same label, so agreement cannot be told from chance"
        return Agreement(), [_undefined("agreement", "Agreement", reason)]

    notices = []
    alpha = _krippendorff_alpha(paired, _distances(paired.sum(axis=0), values, scale))
    if alpha is None:
        notices.append(_undefined("alpha", "Alpha", "all tasks with two judgments or more share a single label"))
    fleiss = float(fleiss_kappa(votes)) if sizes.min() == sizes.max() else None
    if fleiss is None:
        reason = f"it needs panels of one size, and these run from {sizes.min()} to {sizes.max()}; use alpha"
        notices.append(_undefined("fleiss", "Fleiss' kappa", reason))
    return Agreement(alpha=alpha, fleiss=fleiss, ac1=_gwet_ac1(votes, paired)), notices


def tied_tasks(votes: Codes) -> int:
    return int(((votes == votes.max(axis=1, keepdims=True, initial=0)).sum(axis=1) > 1).sum())


def _krippendorff_alpha(paired: Codes, distance: Floats) -> float | None:
    """One minus observed over expected disagreement, from the coincidence matrix (Krippendorff 2011)."""
    totals = paired.sum(axis=0).astype(np.float64)
    expected = totals @ distance @ totals / (totals.sum() - 1)
    observed = (((paired @ distance) * paired).sum(axis=1) / (paired.sum(axis=1) - 1)).sum()
    return float(1 - observed / expected) if expected > 0 else None


def _distances(totals: Codes, values: Floats | None, scale: Scale) -> Floats:
    if values is None:
        return 1 - np.eye(len(totals))
    if scale == "ordinal":
        # The ordinal distance between two labels is the distance between their mid-ranks.
        values = (values[:, None] > values) @ totals + (values[:, None] == values) @ totals / 2
    return np.asarray((values[:, None] - values) ** 2, dtype=np.float64)


def _gwet_ac1(votes: Codes, paired: Codes) -> float:
    """Gwet (2008). Tasks with one judgment inform the chance term only."""
    sizes = paired.sum(axis=1)
    observed = ((paired * (paired - 1)).sum(axis=1) / (sizes * (sizes - 1))).mean()
    shares = (votes / votes.sum(axis=1, keepdims=True)).mean(axis=0)
    chance = (shares * (1 - shares)).sum() / (votes.shape[1] - 1)
    return float((observed - chance) / (1 - chance))


def _numbers(labels: Sequence[str], scale: Scale) -> Floats:
    try:
        values = [float(label) for label in labels]
    except ValueError:
        values = [math.nan]
    if not all(map(math.isfinite, values)):
        raise InputError(f"--scale {scale} needs numbers as labels, but found {listing(labels)}. Use --scale nominal.")
    return np.array(values)


def _undefined(code: str, name: str, reason: str) -> Notice:
    return Notice(code=f"{code}_undefined", message=f"{name} is undefined: {reason}.")

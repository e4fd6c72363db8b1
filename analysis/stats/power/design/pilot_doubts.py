"""How far a pilot's SDs may be off. Power is averaged over these doubts, so that a plan reaches it on average."""

from collections.abc import Mapping

import numpy as np
from scipy import interpolate, special

from analysis.stats.arrays import Floats
from analysis.stats.power.design.crowd import Population
from analysis.stats.power.design.options import DEFAULT_SDS, MAX_SD
from analysis.stats.power.design.pilot_moments import Evidence
from analysis.stats.schemas import Interval

_WORLDS = 25
# Each SD's quantiles are taken in steps of its own, which spreads their combinations evenly (a lattice). The query SD
# has none: it adds nothing to a difference, and moving it alone would move the covariances that the pilot did show.
_STRIDES = {"sd_annotator": 1, "sd_interaction": 7, "sd_reaction": 11}
_KNOTS, _POINTS = 9, 2_000


def doubts_of(
    fitted: Population, found: Mapping[str, Evidence]
) -> tuple[tuple[dict[str, float], ...], dict[str, Interval]]:
    """Return equally likely sets of SDs, and each SD's 90% interval."""
    drawn, intervals = {}, {}
    for name, evidence in found.items():
        sds, below = _posterior(fitted, name, evidence)
        low, high = np.interp([0.05, 0.95], below, sds).round(3).tolist()
        intervals[name] = min(low, getattr(fitted, name)), max(high, getattr(fitted, name))
        if name in _STRIDES:
            ranks = (np.arange(_WORLDS) * _STRIDES[name] + _STRIDES[name] // 2) % _WORLDS
            drawn[name] = np.interp((ranks + 0.5) / _WORLDS, below, sds)
    if "sd_reaction" in drawn and fitted.sd_annotator:
        # It is a part of the annotator SD, and grows with that.
        drawn["sd_reaction"] *= drawn["sd_annotator"] / fitted.sd_annotator
    worlds = zip(*(sds.tolist() for sds in drawn.values()), strict=True)
    return tuple(dict(zip(drawn, sds, strict=True)) for sds in worlds), intervals


def _posterior(fitted: Population, name: str, evidence: Evidence) -> tuple[Floats, Floats]:
    """A grid of values of one SD, and the chance that it is below each."""
    own = getattr(fitted, name)
    most = max(fitted.sd_annotator, 1e-3) if name == "sd_reaction" else max(MAX_SD * fitted.unit, own)
    knots = np.unique(np.append(np.linspace(0, 1, _KNOTS) ** 1.5 * most, min(own, most)).round(9))
    expected = [evidence.expected(fitted.with_sds({name: sd}).moments) for sd in knots.tolist()]
    sds = (np.arange(_POINTS) + 0.5) / _POINTS * most
    variance = np.maximum(interpolate.PchipInterpolator(knots**2, expected)(sds**2), 0)
    square = variance + evidence.floor
    found = max(evidence.found + evidence.floor, evidence.floor / 10)
    likelihood = special.softmax(-evidence.df / 2 * (np.log(square) + found / square))
    if name in ("sd_annotator", "sd_query"):
        # Jeffreys's prior, under which average power is reached whatever the true SD. Below the floor it is flat.
        prior = np.abs(np.gradient(np.sqrt(variance))) / np.sqrt(square) + 1e-300
    else:
        # A small pilot says next to nothing of these. Half a t with 4 df has the default's variance on average.
        prior = (1 + (sds / (DEFAULT_SDS[name] * fitted.unit)) ** 2 / 2) ** -2.5
    chances = likelihood * prior
    return sds, (chances.cumsum() - chances / 2) / chances.sum()

"""Keeps a comparison of two rates from being surer than their counts allow, where a label is rare.

A handful of answers says little about their own spread: a condition with none seems to have no variance at all. The
t-test is then held to Newcombe's interval, which takes each rate's variance from the value that it is testing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from analysis.stats.arrays import Floats, Mask
from analysis.stats.clustered import Sample, uncertainty
from analysis.stats.proportions import wilson
from analysis.stats.rates import effective_size
from analysis.stats.schemas import Interval

# A label is rare in a condition where it has fewer answers than this, and at most this share.
_FEW, _SMALL_SHARE = 20, 0.1
_HALVINGS, _LARGEST_Z = 32, 37


class _Rate(NamedTuple):
    share: Floats
    size: Floats | float


@dataclass(frozen=True)
class Floor:
    """Of `a` minus `b`. It changes nothing unless they are rates, and a label is rare in either."""

    a: Sample
    b: Sample
    is_rate: bool = True

    def p(self, found: Floats | float) -> Floats:
        """Return each study's two-sided p-value, given the test's own."""
        found = np.atleast_1d(found)
        if not self._applies.any():
            return found
        return np.where(self._applies, _raised(found, _counted(self.a), _counted(self.b)), found)

    def z(self, found: float) -> float:
        """Return the normal deviate of one study that agrees with `p`, given the test's own."""
        own = 2 * special.ndtr(-abs(found))
        raised = self.p(own).item()
        return float(np.copysign(special.ndtri(raised / 2), found)) if raised > own else found

    def interval(self, found: Interval, alpha: float) -> Interval:
        """Return the interval of one study, given the test's own."""
        if not self._applies.item():
            return found
        difference, z = self.a.mean - self.b.mean, -special.ndtri(alpha / 2)
        below, above = (_reach(*rates, z).item() for rates in self._sides)
        return min(found[0], difference - below), max(found[1], difference + above)

    def p_of_equivalence(self, found: float, margin: float) -> float:
        """Return the p-value that agrees with the 90% interval, given the test's own."""
        if not self._applies.item():
            return found
        difference = self.a.mean - self.b.mean
        for rates, room in zip(self._sides, (margin + difference, margin - difference), strict=True):
            found = _tail(np.array([found]), *rates, room).item()
        return found

    @cached_property
    def _applies(self) -> Mask:
        return (_is_rare(self.a) | _is_rare(self.b)) & self.is_rate

    @cached_property
    def _sides(self) -> list[tuple[_Rate, _Rate]]:
        """For the lower end and then the upper: the rate that would have to be lower, and the other.

        Towards 0, judgments count in full, so that the interval agrees with p. Away from it they count for what their
        clusters are worth, since rare answers come in bunches, and a study that met no bunch would rule out too much.
        """
        return [
            (_counted(first), _counted(second)) if first.mean > second.mean else (_clustered(first), _clustered(second))
            for first, second in ((self.a, self.b), (self.b, self.a))
        ]


def omnibus_p(found: float, samples: Sequence[Sample]) -> float:
    """Return a p-value for all these rates at once, no smaller than their clearest pair's with Bonferroni's factor."""
    if not any(_is_rare(sample).item() for sample in samples):
        return found
    shares, sizes = np.array([(min(max(sample.mean, 0), 1), len(sample)) for sample in samples]).T
    a, b = np.triu_indices(len(samples), 1)
    pairs = _raised(np.full(len(a), found / len(a)), _Rate(shares[a], sizes[a]), _Rate(shares[b], sizes[b]))
    return min(float(pairs.min()) * len(a), 1)


def least_variance(a: Sample, b: Sample) -> Floats:
    """Return the variance that a difference of rates has at least: 0, unless a label is rare in either."""
    return np.where(_is_rare(a) | _is_rare(b), _least_variance(a) + _least_variance(b), 0)


def _least_variance(sample: Sample) -> Floats:
    # Where all agree, nothing shows whether rare answers come in bunches, so assume the worst.
    size = np.where((sample.means > 0) & (sample.means < 1), len(sample), len(sample.cluster_sizes[-1]))
    share = (np.clip(sample.means, 0, 1) * size + 2) / (size + 4)
    return np.asarray(share * (1 - share) / size)


def _is_rare(sample: Sample) -> Mask:
    share = np.minimum(sample.means, 1 - sample.means)
    return np.asarray((np.rint(share * len(sample)) < _FEW) & (share.round(9) <= _SMALL_SHARE))


def _counted(sample: Sample) -> _Rate:
    # An adjustment for strictness can take a mean a little past what a rate can be.
    return _Rate(np.clip(sample.means, 0, 1), len(sample))


def _clustered(sample: Sample) -> _Rate:
    return _Rate(np.clip(sample.means, 0, 1), effective_size(sample, uncertainty(sample)))


def _reach(falling: _Rate, rising: _Rate, z: Floats | float) -> Floats:
    """How far Newcombe's interval lets the first rate minus the second fall."""
    return np.asarray(np.hypot(falling.share - wilson(*falling, z)[0], wilson(*rising, z)[1] - rising.share))


def _raised(p: Floats, a: _Rate, b: _Rate) -> Floats:
    """The larger of a two-sided p-value and the level at which Newcombe's interval ends at 0."""
    is_higher = a.share > b.share
    higher, lower = (_Rate(*map(np.where, (is_higher, is_higher), *rates)) for rates in ((a, b), (b, a)))
    return 2 * _tail(p / 2, higher, lower, higher.share - lower.share)


def _tail(p: Floats, falling: _Rate, rising: _Rate, distance: Floats | float) -> Floats:
    """The larger of a one-sided p-value and the level at which the interval reaches this far."""
    z = np.clip(-special.ndtri(p), 0, _LARGEST_Z)
    if not (is_too_sure := _reach(falling, rising, z) > distance).any():
        return p
    step = z / 2
    for _ in range(_HALVINGS):
        z, step = np.where(_reach(falling, rising, z - step) > distance, z - step, z), step / 2
    return np.where(is_too_sure, np.maximum(special.ndtr(-z), p), p)

"""Adjusts each condition's judgments for how strict their annotators were on the calibration tasks.

It is Lin's (2013) regression adjustment, with each condition's slope drawn towards the common one, since a few
annotators cannot give a slope of their own. docs/researcher/designs/calibration.md has the formulas. Like the main
test, it works on many studies of one layout at once.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from analysis.stats.arrays import Codes, Floats, distinct
from analysis.stats.clustered import Sample, effective_clusters

# Annotators beyond one for each condition. With fewer, the slope's own error would outweigh what it removes.
FEWEST_SPARE = 6
# In each condition's slope, the common one counts as much as this many annotators of its own.
_BORROWED = 10
_ROUNDING = 1e-18


@dataclass(frozen=True)
class _People:
    """The annotators of one condition. Arrays of two dimensions are annotators by studies."""

    names: Codes
    of_row: Codes
    sizes: Codes
    centre: Floats  # the mean strictness
    strictness: Floats  # less that
    outcome: Floats  # each one's mean, less the condition's

    @classmethod
    def of(cls, sample: Sample, strictness: Floats) -> "_People":
        assert sample.annotator is not None
        names, of_row, sizes = distinct(sample.annotator)
        averaging = sparse.csc_array((1 / sizes[of_row], of_row, np.arange(len(sample) + 1)))
        centre = sizes @ strictness[names] / len(sample)
        outcome = averaging @ sample.outcome.reshape(len(sample), -1) - sample.means
        return cls(names, of_row, sizes, centre, strictness[names] - centre, outcome)


def can_adjust(samples: Sequence[Sample]) -> bool:
    """Return whether the annotators are known, and enough to estimate a slope."""
    if not samples or any(sample.annotator is None for sample in samples):
        return False
    return round(sum(effective_clusters(sample.cluster_sizes[1]) - 1 for sample in samples)) >= FEWEST_SPARE


def adjusted(samples: Sequence[Sample], strictness: Floats) -> list[Sample]:
    """Return the samples as they would be if every condition's annotators were equally strict.

    `strictness` is annotators by studies. Samples that cannot be adjusted come back as they are.
    """
    if not can_adjust(samples):
        return list(samples)
    strictness = strictness.reshape(len(strictness), -1)
    arms = [_People.of(sample, strictness) for sample in samples]
    spare = np.array([effective_clusters(arm.sizes) - 1 for arm in arms])
    squares = np.array([arm.sizes @ arm.strictness**2 for arm in arms])
    if squares.sum(axis=0).max() <= _ROUNDING:
        return list(samples)
    mixing = _mixing(squares, float(spare.sum()))
    slopes = np.einsum("cds,ds->cs", mixing, [arm.sizes @ (arm.strictness * arm.outcome) for arm in arms])
    # Fitting a slope takes up a share of the residuals' variance, which is given back.
    fitted = np.einsum("ccs,cs->cs", mixing, squares) / np.maximum(spare, 1)[:, None]
    inflation = 1 / np.sqrt(1 - np.minimum(fitted, 0.5))

    centre, centre_error = _overall(arms, strictness)
    product_errors = inflation * [_product_error(arm, slope) for arm, slope in zip(arms, slopes, strict=True)]
    results = []
    for sample, arm, slope, own_mixing, factor in zip(samples, arms, slopes, mixing, inflation, strict=True):
        removed = (slope * (strictness[arm.names] - centre))[arm.of_row].reshape(sample.outcome.shape)
        errors = np.vstack([(centre - arm.centre) * own_mixing * product_errors, slope * centre_error])
        results.append(Sample(sample.outcome - removed, sample.query, sample.annotator, factor, errors))
    return results


def adjusted_by_name(samples: Mapping[str, Sample], strictness: Floats | None) -> dict[str, Sample]:
    """Return `adjusted` of these conditions, or the same samples where there are no calibration tasks."""
    own = list(samples.values())
    return dict(zip(samples, own if strictness is None else adjusted(own, strictness), strict=True))


def _mixing(squares: Floats, spare: float) -> Floats:
    """What each condition's slope takes of each condition's sum of products. Conditions by conditions by studies."""
    total = squares.sum(axis=0)
    shares = (np.eye(len(squares)) + _BORROWED / spare)[..., None]
    # Where everyone is equally strict but for rounding, there is no slope.
    divisor = np.where(total > _ROUNDING, squares + total * _BORROWED / spare, np.inf)
    return np.asarray(shares / divisor[:, None])


def _product_error(arm: _People, slope: Floats) -> Floats:
    """The standard error of the condition's sum of products, clustered by annotator."""
    scores = arm.sizes[:, None] * arm.strictness * (arm.outcome - slope * arm.strictness)
    return np.asarray(np.sqrt((scores**2).sum(axis=0) * len(scores) / max(len(scores) - 1, 1)))


def _overall(arms: Sequence[_People], strictness: Floats) -> tuple[Floats, Floats]:
    """The mean strictness over all judgments, and its standard error."""
    names, sizes = (np.concatenate(column) for column in zip(*((arm.names, arm.sizes) for arm in arms), strict=True))
    shares = np.bincount(names, sizes, len(strictness)) / sizes.sum()
    centre = shares @ strictness
    return centre, np.sqrt((shares**2 / (1 - shares)) @ (strictness - centre) ** 2)

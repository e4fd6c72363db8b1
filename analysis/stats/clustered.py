"""Standard errors for judgments that share queries and annotators.

Two-way cluster-robust variance (Cameron, Gelbach and Miller 2011), with each one-way part bias-reduced and given
its own degrees of freedom (Bell and McCaffrey 2002), and the parts combined by Satterthwaite's rule.
docs/statistics.md has the formulas.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import fsum, sqrt

import numpy as np

from analysis.stats.judgments import Codes, Floats

# Below this a variance is rounding noise.
_NO_VARIANCE = 1e-24


@dataclass(frozen=True)
class Sample:
    """The outcomes of one condition, with each one's query and annotator."""

    outcome: Floats
    query: Codes
    annotator: Codes | None

    def __len__(self) -> int:
        return len(self.outcome)

    @property
    def mean(self) -> float:
        return float(self.outcome.mean())

    def take(self, rows: Codes) -> "Sample":
        return Sample(self.outcome[rows], self.query[rows], None if self.annotator is None else self.annotator[rows])

    @property
    def fewest_clusters(self) -> int:
        return min(len(np.unique(codes)) for codes in (self.query, self.annotator) if codes is not None)


@dataclass(frozen=True)
class Uncertainty:
    variance: float
    df: float

    @property
    def se(self) -> float:
        return sqrt(self.variance)


@dataclass(frozen=True)
class _Clustering:
    """What one way of clustering says. Both matrices have a row and a column per sample."""

    covariance: Floats  # of the samples' means
    overlap: Floats  # the chance that two random judgments share a cluster
    df: float


def uncertainty(*samples: Sample) -> Uncertainty | None:
    """Of one sample's mean, or of the first mean minus the second.

    None when a sample has a single query or a single annotator. The variance is 0 when no cluster differs from
    another. Clusters may be crossed with the samples, nested in them, or partly both.
    """
    if any(sample.fewest_clusters < 2 for sample in samples):
        return None
    by_query = _cluster(samples, [sample.query for sample in samples])
    queries_only = Uncertainty(_contrast(by_query.covariance), by_query.df)
    annotators = [sample.annotator for sample in samples if sample.annotator is not None]
    if not annotators:
        return queries_only
    by_annotator = _cluster(samples, annotators)
    width = max(int(codes.max()) for codes in annotators) + 1
    by_both = _cluster(samples, [s.query * width + codes for s, codes in zip(samples, annotators, strict=True)])

    annotator_part = _contrast(by_annotator.covariance)
    counted_twice = _contrast(_residual_covariance(by_query, by_annotator, by_both))
    # Sharing annotators cannot make judgments more informative, so a negative share counts as none.
    if annotator_part <= counted_twice * (1 + 1e-9):
        return queries_only
    variance = queries_only.variance + annotator_part - counted_twice
    parts = [(queries_only.variance, by_query.df), (annotator_part, by_annotator.df), (counted_twice, by_both.df)]
    df = variance**2 / fsum(part**2 / part_df for part, part_df in parts)
    return Uncertainty(variance, max(df, min(by_query.df, by_annotator.df)))


def _cluster(samples: Sequence[Sample], clusters: Sequence[Codes]) -> _Clustering:
    names, index = np.unique(np.concatenate(clusters), return_inverse=True)
    sizes = [len(sample) for sample in samples]
    scores, shares = [], []
    for sample, cluster in zip(samples, np.split(index, np.cumsum(sizes)[:-1]), strict=True):
        size = np.bincount(cluster, minlength=len(names))
        residual = np.bincount(cluster, sample.outcome, minlength=len(names)) - size * sample.mean
        shares.append(size / len(sample))
        scores.append(residual / (len(sample) * np.sqrt(1 - shares[-1])))
    return _Clustering(_products(scores), _products(shares), _degrees_of_freedom(shares, sizes))


def _residual_covariance(query: _Clustering, annotator: _Clustering, both: _Clustering) -> Floats:
    """The noise that each one-way estimate holds, cleared of query and annotator effects.

    The usual estimator subtracts `both` as it is, which takes away too much when few annotators see most of the
    queries. With every annotator on every query, this is the error mean square of a two-way ANOVA.
    """
    apart = 1 - query.overlap - annotator.overlap + both.overlap
    cleared = (
        both.covariance * (1 - both.overlap)
        - annotator.covariance * (query.overlap - both.overlap)
        - query.covariance * (annotator.overlap - both.overlap)
    )
    return np.divide(cleared, apart, out=both.covariance.copy(), where=apart > 1e-12)


def _contrast(covariance: Floats) -> float:
    signs = np.array([1.0, -1.0][: len(covariance)])
    variance = float(signs @ covariance @ signs)
    return variance if variance > max(_NO_VARIANCE, 1e-12 * float(np.trace(covariance))) else 0.0


def _products(columns: Sequence[Floats]) -> Floats:
    return np.array([[_total(u * v) for v in columns] for u in columns])


def _degrees_of_freedom(shares: Sequence[Floats], sizes: Sequence[int]) -> float:
    """trace(G)^2 / trace(G^2), where G is the covariance of the cluster scores under independent errors.

    G is diagonal minus one rank-one term per sample, so it is never built.
    """
    diagonal = np.sum([share / size for share, size in zip(shares, sizes, strict=True)], axis=0)
    loadings = [share / np.sqrt(size * (1 - share)) for share, size in zip(shares, sizes, strict=True)]
    off_diagonal = fsum(_total(u * v) ** 2 - _total((u * v) ** 2) for u in loadings for v in loadings)
    return _total(diagonal) ** 2 / (_total(diagonal**2) + off_diagonal)


def _total(values: Floats) -> float:
    # Sorted first, so that renaming the annotators cannot move the last digit.
    return float(np.sort(values).sum())

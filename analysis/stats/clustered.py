"""Standard errors for judgments that share queries and annotators.

Two-way cluster-robust variance (Cameron, Gelbach and Miller 2011), with each one-way part bias-reduced and given
its own degrees of freedom (Bell and McCaffrey 2002; Imbens and Kolesár 2016), combined by Satterthwaite's rule.
docs/researcher/methods.md has the formulas. Everything here works on many studies of one layout at once, so
that the planner's simulations go through the report's own test.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations_with_replacement
from math import sqrt

import numpy as np
from scipy import sparse, special

from analysis.stats.arrays import Codes, Floats, distinct
from analysis.stats.few_annotators import ENOUGH, Panels
from analysis.stats.schemas import ALPHA

# Below this share of the variances that it was computed from, a variance is rounding noise.
_ROUNDING = 1e-12
# Within a cluster, for the degrees of freedom only. At 0, a few annotators with most of the work would get too many.
_WORKING_CORRELATION = 0.02
# Allowing for other queries widens a factor's interval by a third with 5 of them, by half with 4, and twofold with 3.
FEWEST_SAMPLED = 5
# Where each query has just one combination of levels, the model's terms use up the queries.
_FEWEST_UNCROSSED = 10


@dataclass(frozen=True)
class _Clusters:
    """One way of clustering a sample. All but a cluster's score follows from its size, so is kept once per size."""

    names: Codes  # sorted
    scoring: Callable[[], Floats]
    kind: Codes  # which size each cluster has, as a row of the arrays below
    share: Floats  # of the sample's judgments
    # Under the working correlation, the scores' covariance G is diag(own) + factors @ mixing @ factors.T.
    own: Floats
    factors: Floats
    mixing: Floats
    diagonal: Floats  # of G
    trace: float
    known_squares: Floats | None = None  # where they follow from the means, without any score

    @cached_property
    def score(self) -> Floats:
        """Clusters by studies."""
        return self.scoring()

    @property
    def squares(self) -> Floats:
        """Each study's sum of squared scores."""
        return np.einsum("gs,gs->s", self.score, self.score) if self.known_squares is None else self.known_squares


@dataclass(frozen=True)
class Sample:
    """The outcomes of one condition, with each one's query and annotator. Several studies are a column each."""

    outcome: Floats  # or booleans, which are summed several times as fast
    query: Codes
    annotator: Codes | None
    # Where a model was fitted to the outcomes (see strictness.py): a factor that undoes the shrinking of the residuals,
    # and how far each of the model's independent errors moves the mean, as errors by studies.
    inflation: Floats | None = None
    shared_errors: Floats | None = None

    def __len__(self) -> int:
        return len(self.outcome)

    @cached_property
    def means(self) -> Floats:
        """The mean outcome in each study."""
        if self.outcome.dtype == np.bool_:
            return np.asarray(_counts(distinct(self.query)[1], self.outcome).sum(axis=0) / len(self))
        return np.atleast_1d(self.outcome.mean(axis=0))

    @property
    def mean(self) -> float:
        """The mean outcome, where there is one study."""
        return float(self.means.item())

    def take(self, rows: Codes) -> "Sample":
        """Return the sample of these rows alone. Take rows before a model is fitted, not after."""
        return Sample(self.outcome[rows], self.query[rows], None if self.annotator is None else self.annotator[rows])

    @cached_property
    def cluster_sizes(self) -> list[Codes]:
        """Of queries, then of annotators if they are known."""
        return [np.unique(codes, return_counts=True)[1] for codes in (self.query, self.annotator) if codes is not None]

    @property
    def fewest_clusters(self) -> int:
        """The number of queries or of annotators, whichever is smaller."""
        return min(map(len, self.cluster_sizes))

    @cached_property
    def clusterings(self) -> list[_Clusters]:
        """By query; then, if annotators are known, by annotator and by both."""
        ways = (
            [self.query] if self.annotator is None else [self.query, self.annotator, self.query << 32 | self.annotator]
        )
        if self.outcome.dtype == np.bool_ and self.inflation is None:
            return [_yes_no_clusters(codes, self.outcome, self.means) for codes in ways]
        residual = self.outcome.reshape(len(self), -1) - self.means
        # The mean of equal ratings can miss them by a last digit, which would pass for a tiny variance.
        residual[:, np.ptp(residual, axis=0) == 0] = 0
        if self.inflation is not None:
            residual *= self.inflation
        return [_clusters(codes, partial(_weighted_sums, residual)) for codes in ways]


@dataclass(frozen=True)
class Uncertainty:
    variance: float
    df: float

    @property
    def se(self) -> float:
        """The standard error."""
        return sqrt(self.variance)

    def half_width(self, alpha: float = ALPHA) -> float:
        """Return how far the interval reaches on each side of the estimate."""
        return float(-special.stdtrit(self.df, alpha / 2)) * self.se


@dataclass(frozen=True)
class _Moments:
    """What one way of clustering says. Each matrix has a row and a column per sample."""

    covariance: Floats  # of the samples' means, a matrix per study
    overlap: Floats  # the chance that two random judgments share a cluster
    scatter: Floats  # the terms of trace(G^2)
    trace: Floats  # of each sample's G

    def df(self, weights: Floats) -> float:
        squares = weights**2
        return float((squares @ self.trace) ** 2 / (squares @ self.scatter @ squares))

    def among(self, used: Codes) -> "_Moments":
        square = (..., used[:, None], used)
        return _Moments(self.covariance[square], self.overlap[square], self.scatter[square], self.trace[used])


class Means:
    """The means of samples that each have two queries and two annotators or more, and how those means vary together.

    Clusters may be crossed with the samples, nested in them, or partly both.
    """

    def __init__(self, samples: Sequence[Sample]) -> None:
        self.values = np.stack([sample.means for sample in samples], axis=-1)
        ways = zip(*(sample.clusterings for sample in samples), strict=True)
        self._ways = [_moments(clusters) for clusters in ways]
        self._samples = samples

    def difference(self, a: int, b: int) -> Floats:
        """Return the weights of one sample's mean minus another's."""
        weights = np.zeros(self.values.shape[1])
        weights[[a, b]] = 1, -1
        return weights

    def covariance(self, contrasts: Floats) -> Floats:
        """Return each study's covariance of the weighted sums of means that the rows of `contrasts` describe."""
        return self._parts(contrasts)[0] + self._added(contrasts, self._few(contrasts))

    def spread(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return each study's variance of one weighted sum (0 where no cluster differs) and its degrees of freedom."""
        variance, *parts = (matrix[:, 0, 0] for matrix in self._parts(weights[None, :]))
        dfs = [way.df(weights) for way in self._ways]
        df = np.full_like(variance, dfs[0])
        own = np.einsum("sii,i->s", self._ways[0].covariance, weights**2)
        variance = np.where(variance > _ROUNDING * (own + sum(np.abs(part) for part in parts)) + 1e-24, variance, 0)
        if len(parts) > 1:
            by_query, by_annotator, counted_twice = parts
            # Where the annotators' part adds nothing or was raised to its floor, only the queries' part is noisy.
            stands = np.isclose(variance, by_query + by_annotator - counted_twice, rtol=1e-9, atol=0)
            stands &= (variance > 0) & ~np.isclose(variance, by_query, rtol=1e-9, atol=0)
            noise = sum(part[stands] ** 2 / part_df for part, part_df in zip(parts, dfs, strict=True))
            df[stands] = np.maximum(variance[stands] ** 2 / noise, min(dfs[:2]))
        used = [self._samples[code] for code in np.flatnonzero(weights).tolist()]
        if factors := [sample.inflation**2 for sample in used if sample.inflation is not None]:
            df /= np.mean(factors, axis=0)
        if panels := self._few(weights[None, :]):
            df = panels.df(weights[weights != 0], df, dfs[1])
        return np.where(variance > 0, variance + self._added(weights[None, :], panels)[:, 0, 0], 0), df

    def by_query(self, weights: Floats) -> tuple[Floats, float]:
        """Return each study's variance of one weighted sum, clustered by query alone, and its degrees of freedom."""
        way = self._ways[0]
        return way.covariance @ weights @ weights, way.df(weights)

    def uncertainty(self, weights: Floats) -> Uncertainty:
        """Return the variance and degrees of freedom of one weighted sum of means, where there is one study."""
        variance, df = self.spread(weights)
        return Uncertainty(variance.item(), df.item())

    def _few(self, contrasts: Floats) -> Panels | None:
        """The annotators of the compared samples, if any sample has few and they are mostly different people."""
        used = np.flatnonzero(contrasts.any(axis=0))
        if len(self._ways) == 1 or len(used) == 1:
            return None
        overlap, weights = self._ways[1].overlap[used[:, None], used], contrasts[:, used]
        uncancelled = np.trace(weights @ overlap @ weights.T) / (weights**2 @ overlap.diagonal()).sum()
        if overlap.diagonal().max() * ENOUGH < 1 + _ROUNDING or uncancelled < 0.5:
            return None
        people = [self._samples[code].clusterings[1] for code in used.tolist()]
        return Panels.of([own.score for own in people], [own.share[own.kind] for own in people])

    def _added(self, contrasts: Floats, panels: Panels | None) -> Floats:
        """The covariance that the residuals do not show: of a fitted model, and what few annotators may have missed."""
        used = np.flatnonzero(contrasts.any(axis=0))
        weights, added = contrasts[:, used], np.zeros((len(self.values), len(contrasts), len(contrasts)))
        if errors := [own for code in used.tolist() if (own := self._samples[code].shared_errors) is not None]:
            moved = np.einsum("kc,ces->ske", weights, errors)
            added += moved @ moved.swapaxes(1, 2)
        if panels:
            added += weights * panels.missed[:, None] @ weights.T
        return added

    def _parts(self, contrasts: Floats) -> list[Floats]:
        """The covariance, then its parts: by query, by annotator, and what both of those count."""
        used = np.flatnonzero(contrasts.any(axis=0))
        query, *others = (way.among(used) for way in self._ways)

        def contrasted(matrix: Floats) -> Floats:
            return contrasts[:, used] @ matrix @ contrasts[:, used].T

        by_query = contrasted(query.covariance)
        if not others:
            return [by_query, by_query]
        annotator, both = others
        residual = _residual_covariance(query, annotator, both)
        added, sharing = annotator.covariance - residual, annotator.overlap - both.overlap
        # Sharing annotators makes a contrast more precise only as far as their strictness cancels in it.
        strictness = np.maximum((added * sharing).sum(axis=(1, 2)) / max((sharing**2).sum(), 1e-30), 0)
        cancelled = strictness[:, None, None] * -positive_part(-contrasted(sharing))
        total = by_query + cancelled + positive_part(contrasted(added) - cancelled)
        total += positive_part(by_query / 2 - total)
        return [total, by_query, contrasted(annotator.covariance), contrasted(residual)]


def uncertainty(*samples: Sample) -> Uncertainty | None:
    """Return the variance and degrees of freedom of one sample's mean, or of the first mean minus the second.

    It is None with a single query or annotator.
    """
    if any(sample.fewest_clusters < 2 for sample in samples):
        return None
    return Means(samples).uncertainty(np.array([1.0, -1.0][: len(samples)]))


def helmert(count: int) -> Floats:
    """Return orthonormal contrasts as rows. A test on all of them does not depend on the order of what is compared."""
    contrasts = (np.tri(count, k=-1) - np.diag(np.arange(count)))[1:]
    return np.asarray(contrasts / np.linalg.norm(contrasts, axis=1, keepdims=True))


def effective_clusters(sizes: Codes) -> float:
    """Return how many clusters of equal size these are worth (Kish's number)."""
    return float(sizes.sum() ** 2 / (sizes**2).sum())


def are_sampled(query: Codes, levels: Codes) -> bool:
    """Return whether a factorial study's judgments have enough queries for its tests to allow for others like them.

    `levels` has each judgment's combination, as one code or as a row of codes.
    """
    _, firsts, own, sizes = np.unique(query, return_index=True, return_inverse=True, return_counts=True)
    fewest = _FEWEST_UNCROSSED if (levels == levels[firsts[own]]).all() else FEWEST_SAMPLED
    return round(effective_clusters(sizes)) >= fewest


def t_quantile(df: Floats | Codes | float) -> Floats:
    """Return how many standard errors a 95% interval reaches on each side."""
    return np.asarray(special.stdtrit(df, 1 - ALPHA / 2))


def two_sided_p(estimate: Floats | float, variance: Floats | float, df: Floats | float) -> Floats:
    """Return the p-value of a two-sided t-test that the estimate's true value is 0."""
    return np.asarray(2 * special.stdtr(df, -np.abs(estimate) / np.sqrt(variance)))


def _weighted_sums(residual: Floats, index: Codes, weight: Floats) -> Floats:
    summing = sparse.csc_array((weight[index], index, np.arange(len(index) + 1)), shape=(len(weight), len(index)))
    return np.asarray(summing @ residual)


def _counts(index: Codes, yes: Floats) -> Codes:
    """Clusters by studies. The narrowest integers that can hold them are the fastest."""
    ones = np.ones(len(index), dtype=np.min_scalar_type(np.bincount(index).max()))
    summing = sparse.csc_array((ones, index, np.arange(len(index) + 1)))
    return np.asarray(summing @ yes.reshape(len(index), -1).view(np.uint8))


def _yes_no_clusters(codes: Codes, yes: Floats, means: Floats) -> _Clusters:
    def scores(index: Codes, weight: Floats) -> Floats:
        return np.asarray((_counts(index, yes) - np.outer(np.bincount(index), means)) * weight[:, None])

    clusters = _clusters(codes, scores)
    if len(clusters.names) < len(codes):
        return clusters
    return replace(clusters, known_squares=means * (1 - means) / (len(codes) - 1))


def _clusters(codes: Codes, scores: Callable[[Codes, Floats], Floats]) -> _Clusters:
    """`scores` takes each row's cluster and each cluster's weight, and gives the weighted sums of the residuals."""
    names, index, sizes = distinct(codes)
    size, kind, count = distinct(sizes)
    share = size / len(codes)
    weight = (1 / (len(codes) * np.sqrt(1 - share)))[kind]
    variance = size * (1 + (size - 1) * _WORKING_CORRELATION) / len(codes) ** 2
    own, factors = variance / (1 - share), np.stack([share, variance], axis=1) / np.sqrt(1 - share)[:, None]
    mixing = np.array([[count @ variance, -1], [-1, 0]])
    diagonal = own + (factors @ mixing * factors).sum(axis=1)
    return _Clusters(
        names, partial(scores, index, weight), kind, share, own, factors, mixing, diagonal, float(count @ diagonal)
    )


def _moments(samples: Sequence[_Clusters]) -> _Moments:
    shape = len(samples), len(samples)
    squares = [sample.squares for sample in samples]
    covariance, overlap, scatter = np.zeros((len(squares[0]), *shape)), np.zeros(shape), np.zeros(shape)
    for (a, first), (b, second) in combinations_with_replacement(enumerate(samples), 2):
        here, there = _in_common(first.names, second.names)
        if not len(first.names[here]):
            continue
        products = squares[a] if a == b else np.einsum("gs,gs->s", first.score[here], second.score[there])
        covariance[:, a, b] = covariance[:, b, a] = products
        # How many of the shared clusters have each size in the first sample and each size in the second.
        rows, columns = len(first.share), len(second.share)
        shared = np.bincount(first.kind[here] * columns + second.kind[there], minlength=rows * columns)
        shared = shared.reshape(rows, columns)
        overlap[a, b] = overlap[b, a] = first.share @ shared @ second.share
        # The trace of the product of two Gs, neither of which is ever built.
        crossed = first.factors.T @ shared @ second.factors
        low_rank = np.trace(first.mixing @ crossed @ second.mixing @ crossed.T)
        scatter[a, b] = scatter[b, a] = (
            first.own @ shared @ (second.diagonal - second.own) + first.diagonal @ shared @ second.own + low_rank
        )
    return _Moments(covariance, overlap, scatter, np.array([sample.trace for sample in samples]))


def _in_common(first: Codes, second: Codes) -> tuple[Codes | slice, Codes | slice]:
    """Where the names that two sorted arrays share are in each."""
    if np.array_equal(first, second):
        return slice(None), slice(None)
    there = np.minimum(np.searchsorted(second, first), len(second) - 1)
    here = np.flatnonzero(second[there] == first)
    return here, there[here]


def _residual_covariance(query: _Moments, annotator: _Moments, both: _Moments) -> Floats:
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
    return np.divide(cleared, apart, out=both.covariance.copy(), where=apart > _ROUNDING)


def positive_part(matrices: Floats) -> Floats:
    """Return the matrices with negative eigenvalues set to 0: for a single number, max(it, 0)."""
    if matrices.shape[-1] == 1:
        return np.maximum(matrices, 0)
    values, vectors = np.linalg.eigh(matrices)
    return np.asarray(vectors * np.maximum(values, 0)[..., None, :] @ vectors.swapaxes(-1, -2))

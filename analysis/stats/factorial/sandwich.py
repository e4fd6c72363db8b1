"""Tests of weighted sums of judgments that share queries and annotators, for many studies of one layout at once.

clustered.py does this for plain means. Here the weights come from a regression, so each cluster's score is scaled by
its own leverage, which is Bell and McCaffrey's correction along the weights. Several sums are tested together by the
ratio of their squares to their variances (Box 1954), which needs no more clusters than sums, as Wald's test would.
docs/researcher/methods.md has the formulas.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from analysis.stats.arrays import Codes, Floats, distinct, ratio
from analysis.stats.clustered import are_sampled, t_quantile, two_sided_p
from analysis.stats.factorial.tall import Basis, Tall, without
from analysis.stats.few_annotators import fewer_df
from analysis.stats.proportions import wilson

# Within a cluster, for the degrees of freedom only.
_WORKING_CORRELATION = 0.2
# Chosen by simulation, for factors between annotators with few queries.
_MARGIN = 3
_ROUNDING = 1e-9
# Judgments in a block, unless one cluster has more.
_BLOCK = 4096


@dataclass(frozen=True)
class Estimates:
    """Arrays are sums by studies. NaN marks what cannot be computed."""

    value: Floats
    variance: Floats
    df: Floats

    @property
    def p(self) -> Floats:
        """Two-sided, that the true value is 0."""
        return two_sided_p(self.value, self.variance, self.df)

    @property
    def half_width(self) -> Floats:
        """How far the 95% interval reaches on each side."""
        return t_quantile(self.df) * np.sqrt(self.variance)

    def rate_intervals(self, judgments: Codes) -> tuple[Floats, Floats]:
        """Return Wilson's bounds, as for a condition. Where no answer differs, a cluster is worth one judgment."""
        worth = np.minimum(self.value * (1 - self.value) / self.variance, judgments)
        return wilson(self.value, np.where(np.isnan(worth), self.df + 1, worth), t_quantile(self.df))

    def of_study(self, study: int) -> "Estimates":
        """Return those of one study."""
        return Estimates(self.value[:, [study]], self.variance[:, [study]], self.df[:, [study]])


@dataclass(frozen=True)
class Joint:
    """A test of several sums at once. Arrays have a value for each study, which is NaN where it cannot be computed."""

    squares: Floats  # what the sums explain of the outcomes' sum of squares
    noise: Floats  # what they would explain by chance
    df1: Floats
    df2: Floats

    @property
    def explained(self) -> Floats:
        """The squares beyond chance, or a factor would rank higher for having more levels."""
        return self.squares - np.nan_to_num(self.noise)

    @property
    def f(self) -> Floats:
        """The F statistic."""
        return ratio(self.squares, self.noise)

    @property
    def p(self) -> Floats:
        """That all the sums' true values are 0."""
        return np.asarray(special.fdtrc(self.df1, self.df2, self.f))

    def of_study(self, study: int) -> "Joint":
        """Return that of one study."""
        return Joint(self.squares[[study]], self.noise[[study]], self.df1[[study]], self.df2[[study]])


class Way:
    """One way of clustering. Clusters of one size form blocks, and a block's are worked on together."""

    def __init__(self, codes: Codes) -> None:
        _, self.codes, sizes = distinct(codes)
        self.count = len(sizes)
        order = np.lexsort((self.codes, sizes[self.codes]))
        size, _, count = distinct(sizes)
        parts = np.split(order, np.cumsum(size * count)[:-1])
        self.blocks = [
            block
            for rows, own in zip(parts, size.tolist(), strict=True)
            for block in np.array_split(rows.reshape(-1, own), min(len(rows) // _BLOCK + 1, len(rows) // own))
        ]


class Clustering:
    """By annotator, by query, or by each and then by both. Queries that are too few are taken as fixed."""

    def __init__(self, query: Codes, annotator: Codes | None, levels: Codes) -> None:
        self.samples_queries = are_sampled(query, levels)
        people = Way(np.arange(len(query)) if annotator is None else annotator)
        self.ways = [people]
        if self.samples_queries:
            queries, both = Way(query), Way(query << 32 | people.codes)
            # Where one lies within the other, the larger clusters allow for both.
            if both.count != queries.count:
                self.ways = [queries] if both.count == people.count else [people, queries, both]

    def combined(self, parts: Sequence[Floats], dfs: Sequence[Floats]) -> tuple[Floats, Floats]:
        """Return the variance and its degrees of freedom, given those of each way."""
        if len(parts) == 1:
            return parts[0], np.broadcast_to(dfs[0], parts[0].shape)
        people, queries, both = parts
        variance = np.maximum(people + queries - both, np.minimum(people, queries))
        # A part that came out small by chance is no less noisy for that, and with few clusters it often does.
        sizes = (np.maximum(part, both) * (1 + _MARGIN / df) for part, df in zip(parts[:2], dfs, strict=False))
        noise = sum(size**2 / df for size, df in zip(sizes, dfs, strict=False))
        return variance, np.fmax(ratio(variance**2, np.asarray(noise)), np.minimum(dfs[0], dfs[1]))

    def means(self, outcome: Floats, group: Codes, count: int) -> Estimates:
        """Return the mean of one study's outcomes in each of `count` groups, as arrays with one value for each."""
        sizes = np.bincount(group, minlength=count)
        mean = ratio(np.bincount(group, outcome, count), sizes)
        residual, parts, dfs = outcome - mean[group], [], []
        for way in self.ways:
            cells, cell, size = distinct(way.codes * count + group)
            owner = cells % count
            left = 1 - size / sizes[owner]
            left[left <= 0] = np.nan
            weight = size * (1 + _WORKING_CORRELATION * size)
            parts.append(ratio(np.bincount(owner, np.bincount(cell, residual) ** 2 / left, count), sizes**2))
            dfs.append(ratio(np.bincount(owner, weight, count) ** 2, np.bincount(owner, weight**2 / left, count)))
        variance, df = self.combined(parts, dfs)
        # Under 1, where one cluster has nearly all of a group, t has no usable quantile.
        df = np.maximum(df, 1)
        return Estimates(mean, np.where(variance > _noise_floor(outcome) / len(outcome), variance, np.nan), df)


class Sums:
    """Weighted sums that are tested one by one.

    `weights` is judgments by sums. `basis` has orthonormal columns that span the model, and the weights with it.
    """

    def __init__(self, clustering: Clustering, basis: Basis, weights: Floats) -> None:
        self._clustering, self._basis, self.weights = clustering, basis, weights
        squares = np.einsum("ik,ik->k", weights, weights)
        self._scaled: list[list[Floats]] = []
        self._dfs: list[Floats] = []
        for way in clustering.ways:
            scaled, total, scatter = [], np.zeros(weights.shape[1]), np.zeros(weights.shape[1])
            for rows in way.blocks:
                own = weights[rows]
                size = np.einsum("gmk,gmk->gk", own, own)
                fitted = np.sum([_fitted_squares(part.rows(rows), own) for part in basis], axis=0)
                left = _left(size, fitted, squares)
                scaled.append((own / np.sqrt(left)[:, None]).swapaxes(1, 2))
                size += _WORKING_CORRELATION * own.sum(axis=1) ** 2
                total += size.sum(axis=0)
                scatter += (size**2 / left).sum(axis=0)
            self._scaled.append(scaled)
            self._dfs.append(ratio(total**2, scatter)[:, None])

    def __call__(self, outcomes: Floats) -> Estimates:
        """`outcomes` is judgments by studies."""
        outcomes, residual = _residuals(self._basis, outcomes)
        parts = [
            np.sum([_squared_scores(own, residual[rows]) for rows, own in zip(way.blocks, scaled, strict=True)], axis=0)
            for way, scaled in zip(self._clustering.ways, self._scaled, strict=True)
        ]
        variance, df = self._clustering.combined(parts, self._dfs)
        least = np.outer((self.weights**2).sum(axis=0), _noise_floor(outcomes))
        variance = np.where(variance > least, variance, np.nan)
        # Rounded, so that constant answers have an effect of 0 and not of 1e-17.
        return Estimates((self.weights.T @ outcomes).round(13) + 0, variance, fewer_df(df, self._dfs[0]))

    def along(self, direction: Floats) -> "Sums":
        """Return the estimator of one weighted sum of these sums."""
        return Sums(self._clustering, self._basis, self.weights @ direction[:, None])


class JointSums:
    """Weighted sums that are tested together. As for `Sums`, but the `weights` are orthonormal too."""

    def __init__(self, clustering: Clustering, basis: Basis, weights: Tall) -> None:
        self._clustering, self._basis, self._weights = clustering, basis, weights
        self.count = weights.width
        self._scales: list[list[Floats]] = []
        self._dfs: list[Floats] = []
        for way in clustering.ways if self.count else ():
            scales, total, scatter = [], 0.0, 0.0
            for rows in way.blocks:
                own = weights.rows(rows)
                parts = (own if part is weights else part.rows(rows) for part in basis)
                fitted = np.sum([_fitted_squares(part, own).sum(axis=1) for part in parts], axis=0)
                left = _left(np.einsum("gmk,gmk->g", own, own), fitted, self.count)
                scales.append(1 / np.sqrt(left)[:, None, None])
                own += (np.sqrt(1 + _WORKING_CORRELATION * rows.shape[1]) - 1) * own.mean(axis=1, keepdims=True)
                gram = own @ own.swapaxes(1, 2) if rows.shape[1] < self.count else own.swapaxes(1, 2) @ own
                total += np.einsum("gii->", gram)
                scatter += (np.einsum("gij,gij->g", gram, gram) / left).sum()
            self._scales.append(scales)
            self._dfs.append(np.array([total**2 / scatter]))

    @property
    def weights(self) -> Floats:
        """Judgments by sums."""
        return self._weights.whole

    def __call__(self, outcomes: Floats) -> Joint:
        """`outcomes` is judgments by studies."""
        outcomes, residual = _residuals(self._basis, outcomes)
        if not self.count:
            return Joint(*np.full((4, outcomes.shape[1]), np.nan))
        covariances = [np.zeros((outcomes.shape[1], self.count, self.count)) for _ in self._scales]
        for way, scales, covariance in zip(self._clustering.ways, self._scales, covariances, strict=True):
            for rows, scale in zip(way.blocks, scales, strict=True):
                scores = _scores((self._weights.rows(rows) * scale).swapaxes(1, 2), residual[rows])
                scores = np.ascontiguousarray(scores.transpose(2, 0, 1))
                covariance += scores.swapaxes(1, 2) @ scores
        traces = [np.einsum("sii->s", own) for own in covariances]
        noise, df = self._clustering.combined(traces, self._dfs)
        noise = np.where(noise <= self.count * _noise_floor(outcomes), 0, noise)
        # Each way counts by its size: the variance may be mostly along a few directions in either.
        shapes = [self._directions(own, way_df) for own, way_df in zip(covariances[:2], self._dfs, strict=False)]
        df1 = ratio(np.sum(traces[:2], axis=0), np.sum(np.divide(traces[:2], shapes), axis=0))
        df2 = fewer_df(np.maximum(df * df1 / self.count, np.minimum(df, 1)), self._dfs[0])
        return Joint((self._weights.cross(outcomes) ** 2).sum(axis=0), noise, df1, df2)

    def _directions(self, covariance: Floats, df: Floats) -> Floats:
        """Along how many directions the variance lies, less the unevenness that chance gives (Huynh and Feldt)."""
        seen = ratio(np.einsum("sii->s", covariance) ** 2, np.einsum("sij,sij->s", covariance, covariance))
        # With as many clusters as this, each of which varied along all directions, the trace would have these df.
        clusters = max(df.item() / self.count, 1)
        cleared = ratio((clusters + 1) * seen - 2, clusters - seen)
        return np.asarray(np.clip(np.nan_to_num(cleared, nan=self.count), 1, self.count))


def _residuals(basis: Basis, outcomes: Floats) -> tuple[Floats, Floats]:
    outcomes = np.asarray(outcomes, dtype=float).reshape(basis[0].height, -1)
    return outcomes, without(basis, outcomes)


def _noise_floor(outcomes: Floats) -> Floats:
    """Residuals with less variance than this are rounding noise."""
    return np.asarray(1e-20 * np.einsum("i...,i...->...", outcomes, outcomes) / len(outcomes))


def _fitted_squares(basis: Floats, weights: Floats) -> Floats:
    """Clusters by sums: how much of a score's variance the fit takes out of the residuals."""
    if basis.shape[1] == 1:
        return np.asarray(np.einsum("gmp,gmp->gm", basis, basis) * weights[:, 0] ** 2)
    if basis.shape[1] < basis.shape[2]:
        return np.asarray(np.einsum("gmk,gmk->gk", basis @ basis.swapaxes(1, 2) @ weights, weights))
    return np.asarray(((basis.swapaxes(1, 2) @ weights) ** 2).sum(axis=1))


def _left(size: Floats, fitted: Floats, total: Floats | int) -> Floats:
    """The share of a score's variance that the residuals keep. It is NaN if a cluster that counts keeps none."""
    left = np.where(size > _ROUNDING * total, 1 - ratio(fitted, size), 1)
    return np.where(left > 1e-6, left, np.nan)


def _scores(weights: Floats, residual: Floats) -> Floats:
    return weights * residual if residual.shape[1] == 1 else weights @ residual


def _squared_scores(weights: Floats, residual: Floats) -> Floats:
    if residual.shape[1] == 1:
        return np.asarray(weights[:, :, 0].T ** 2 @ residual[:, 0] ** 2)
    scores = weights @ residual
    return np.asarray(np.einsum("gks,gks->ks", scores, scores))

"""The linear model of all factors. It is built once from a design, and then tests any number of outcomes.

    model = Estimator(record, levels, query, annotator)
    model.effects(0)(outcomes).p           # levels by studies
    model.factor_test(0)(outcomes).p       # one for each study
    model.interaction(0, 1)(outcomes).p

`outcomes` is judgments by studies. Each method's result can be kept, and called again with other outcomes.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import linalg

from analysis.stats.arrays import Codes, Floats, Mask, distinct
from analysis.stats.design_schemas.factorial import FactorialRecord
from analysis.stats.factorial.restrictions import Restrictions
from analysis.stats.factorial.sandwich import Clustering, Estimates, JointSums, Sums, orthonormal

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Effects:
    """One factor's levels against its reference. Results have a row for each level; the reference's is NaN."""

    known: Mask  # the levels whose effect the design can show
    sums: Sums
    # An effect is these times the model's coefficients, plus, under restrictions, those times its residuals.
    of_coefficients: Floats
    of_residuals: Floats | None

    def __call__(self, outcomes: Floats) -> Estimates:
        """Return each level's effect in each study."""
        found = self.sums(outcomes)
        return Estimates(*map(self._by_level, (found.value, found.variance, found.df)))

    def of_fit(self, coefficients: Floats, residuals: Floats) -> Floats:
        """Return each level's effect in a fit of the model."""
        values = self.of_coefficients.T @ coefficients
        return self._by_level(values if self.of_residuals is None else values + self.of_residuals.T @ residuals)

    def _by_level(self, values: Floats) -> Floats:
        rows = np.full((len(self.known), *values.shape[1:]), np.nan)
        rows[self.known] = values
        return rows


class Estimator:
    """`levels` is judgments by factors, with factors and levels known by their positions in the record.

    `annotator` is None where nobody is known to have judged twice. A `condition` is one more term of the model.
    """

    def __init__(
        self,
        record: FactorialRecord,
        levels: Codes,
        query: Codes,
        annotator: Codes | None,
        condition: Codes | None = None,
    ) -> None:
        self.levels, self.sizes = levels, [len(factor.levels) for factor in record.factors]
        self.clustering, self.restrictions = Clustering(query, annotator, levels), Restrictions(record, levels)
        terms = [indicators(own, size) for own, size in zip(levels.T, self.sizes, strict=True)]
        self._columns = np.hstack([*terms, *([] if condition is None else [indicators(condition)])])
        self._starts = np.cumsum([0, *self.sizes])
        values, vectors = np.linalg.eigh(self._columns.T @ self._columns)
        kept = values > _ROUNDING * values[-1]
        self._root, self._unknowable = vectors[:, kept] / np.sqrt(values[kept]), vectors[:, ~kept]
        self._basis = self._columns @ self._root

    @property
    def queries(self) -> Literal["sampled", "fixed"]:
        """Whether the tests take the queries as "sampled" or "fixed"."""
        return "sampled" if self.clustering.samples_queries else "fixed"

    def effects(self, factor: int, reference: int = 0) -> Effects:
        """Return the estimator of each level's effect, over the combinations that allow it and the reference."""
        own = self._indicators(factor)
        contrasts = np.zeros((self._columns.shape[1], own.shape[1]))
        contrasts[self._span(factor)] = np.eye(own.shape[1])
        contrasts[self._starts[factor] + reference] -= 1
        known = contrasts.any(axis=0) & (np.abs(self._unknowable.T @ contrasts).max(axis=0, initial=0) < 1e-6)
        basis, differences = self._basis, None
        if self.restrictions.ties(factor):
            # Allowed combinations are equally likely, so these two sets of judgments are alike in the other factors.
            allowed = self.restrictions.allowed(factor)
            here, there = own * allowed[:, [reference]], own[:, [reference]] * allowed
            known &= here.any(axis=0) & there.any(axis=0)
            here, there = here[:, known], there[:, known]
            differences = here / here.sum(axis=0) - there / there.sum(axis=0)
        weights = self._basis @ (self._root.T @ contrasts[:, known])
        if differences is not None:
            weights += _without(self._basis, differences)
            basis = _widened(basis, differences)
        return Effects(
            known, Sums(self.clustering, basis, weights), contrasts[self._independent][:, known], differences
        )

    def factor_test(self, factor: int) -> JointSums:
        """Return the test that a factor's levels do not differ, among those that could take each other's place."""
        own = self._contrasts(factor)
        others = np.delete(self._columns, self._span(factor), axis=1)
        others = np.column_stack([others, np.ones(len(own))])
        fitted = others @ (linalg.pinvh(others.T @ others, rtol=_ROUNDING) @ (others.T @ own))
        weights = orthonormal(own - fitted, len(own))
        basis = _widened(self._basis, weights) if self.restrictions.ties(factor) else self._basis
        return JointSums(self.clustering, basis, weights)

    def interaction(self, a: int, b: int) -> JointSums:
        """Return the test that one factor's effects are the same at every level of another."""
        cells = indicators(distinct(self.levels[:, a] * self.sizes[b] + self.levels[:, b])[1])
        if self.restrictions.ties(a) or self.restrictions.ties(b):
            # Else an interaction with a third factor, which a restriction ties to one of them, would pass for theirs.
            both = np.hstack([self._indicators(a), self._indicators(b)])
            for rows in self.restrictions.strata(a, b):
                cells[rows] = _without(orthonormal(both[rows]), cells[rows])
        return self._added(self._basis, cells)

    def moderation(self, factor: int, by: Floats) -> JointSums:
        """Return the test that a factor's effects do not depend on these columns, with a row for each judgment."""
        products = self._contrasts(factor)[:, :, None] * by[:, None, :]
        basis = _widened(self._basis, np.column_stack([by, self._contrasts(factor)]))
        return self._added(basis, products.reshape(len(by), -1))

    def slope(self, values: Floats) -> Sums | None:
        """Return the estimator of one more term's coefficient, or None if the factors leave nothing of that term."""
        own = _without(self._basis, values[:, None])
        if (size := (own**2).sum()) <= _ROUNDING * (values**2).sum():
            return None
        return Sums(self.clustering, _widened(self._basis, own), own / size)

    def fit(self, outcome: Floats) -> tuple[Floats, Floats]:
        """Return the coefficients and residuals of one study, for `Effects.of_fit`."""
        # It takes a second to load, which only a factorial report should wait for.
        from statsmodels.regression.linear_model import OLS

        fitted = OLS(outcome, self._columns[:, self._independent], hasconst=True).fit(method="qr")
        return fitted.params, fitted.resid

    @cached_property
    def _independent(self) -> Codes:
        """Columns that span the model. Which of them are chosen changes no effect that can be known."""
        return np.sort(linalg.qr(self._root.T, mode="r", pivoting=True)[1][: self._root.shape[1]])

    def _span(self, factor: int) -> slice:
        return slice(self._starts[factor], self._starts[factor + 1])

    def _indicators(self, factor: int) -> Floats:
        return self._columns[:, self._span(factor)]

    def _contrasts(self, factor: int) -> Floats:
        """Its indicators, each less its mean among the judgments that the restrictions leave the same choice."""
        own = self._indicators(factor).copy()
        for rows in self.restrictions.strata(factor):
            own[rows] -= own[rows].mean(axis=0)
        return own

    def _added(self, basis: Floats, columns: Floats) -> JointSums:
        weights = orthonormal(_without(basis, columns), len(columns))
        return JointSums(self.clustering, np.hstack([basis, weights]), weights)


def indicators(codes: Codes, count: int | None = None) -> Floats:
    """Return a column for each code, with 1 in its rows."""
    return np.eye(count or int(codes.max()) + 1)[codes]


def _without(basis: Floats, columns: Floats) -> Floats:
    return columns - basis @ (basis.T @ columns)


def _widened(basis: Floats, columns: Floats) -> Floats:
    return np.hstack([basis, orthonormal(_without(basis, columns), (columns**2).sum(axis=0).max(initial=0))])

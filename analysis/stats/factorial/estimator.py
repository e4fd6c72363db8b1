"""The linear model of all factors. It is built once from a design, and then tests any number of outcomes.

    model = Estimator(record, levels, query, annotator)
    model.effects(0)(outcomes).p           # levels by studies
    model.factor_test(0)(outcomes).p       # one for each study
    model.interaction(0, 1)(outcomes).p

`outcomes` is judgments by studies. Each method's result can be kept, and called again with other outcomes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import linalg, sparse

from analysis.stats.arrays import Codes, Floats, Mask, distinct
from analysis.stats.design_schemas.factorial import FactorialRecord
from analysis.stats.factorial.restrictions import Restrictions
from analysis.stats.factorial.sandwich import Clustering, Estimates, JointSums, Sums
from analysis.stats.factorial.tall import Basis, Matrix, Tall, beyond, one_hot, without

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
        self._starts = np.cumsum([0, *self.sizes])
        codes, width = levels + self._starts[:-1], self._starts[-1]
        if condition is not None:
            codes, width = np.column_stack([codes, condition + width]), width + condition.max() + 1
        self._columns = one_hot(codes, width)
        self._gram = (self._columns.T @ self._columns).toarray()
        values, vectors = np.linalg.eigh(self._gram)
        kept = values > _ROUNDING * values[-1]
        self._root, self._unknowable = vectors[:, kept] / np.sqrt(values[kept]), vectors[:, ~kept]
        self._basis = Tall([(self._columns, self._root)])

    @property
    def queries(self) -> Literal["sampled", "fixed"]:
        """Whether the tests take the queries as "sampled" or "fixed"."""
        return "sampled" if self.clustering.samples_queries else "fixed"

    def effects(self, factor: int, reference: int = 0) -> Effects:
        """Return the estimator of each level's effect, over the combinations that allow it and the reference."""
        contrasts = np.zeros((len(self._gram), self.sizes[factor]))
        contrasts[self._span(factor)] = np.eye(self.sizes[factor])
        contrasts[self._starts[factor] + reference] -= 1
        known = contrasts.any(axis=0) & (np.abs(self._unknowable.T @ contrasts).max(axis=0, initial=0) < 1e-6)
        basis, differences = [self._basis], None
        if self.restrictions.ties(factor):
            # Allowed combinations are equally likely, so these two sets of judgments are alike in the other factors.
            own, allowed = self._indicators(factor), self.restrictions.allowed(factor)
            here, there = own * allowed[:, [reference]], own[:, [reference]] * allowed
            known &= here.any(axis=0) & there.any(axis=0)
            here, there = here[:, known], there[:, known]
            differences = here / here.sum(axis=0) - there / there.sum(axis=0)
        weights = self._basis.times(self._root.T @ contrasts[:, known])
        if differences is not None:
            weights += without(basis, differences)
            basis.append(beyond(basis, Tall.of(differences)))
        return Effects(
            known, Sums(self.clustering, basis, weights), contrasts[self._independent][:, known], differences
        )

    def factor_test(self, factor: int) -> JointSums:
        """Return the test that a factor's levels do not differ, among those that could take each other's place."""
        # The other terms, and a constant, which the factor's own indicators add up to.
        every = np.eye(len(self._gram))
        others = np.column_stack([np.delete(every, self._span(factor), axis=1), every[self._span(factor)].sum(axis=0)])
        values, vectors = np.linalg.eigh(others.T @ self._gram @ others)
        kept = values > _ROUNDING * values[-1]
        rest = Tall([(self._columns, others @ vectors[:, kept] / np.sqrt(values[kept]))])
        weights = beyond([rest], self._contrasts(factor), len(self.levels))
        added = [beyond([self._basis], weights)] if self.restrictions.ties(factor) else []
        return JointSums(self.clustering, [self._basis, *added], weights)

    def interaction(self, a: int, b: int) -> JointSums:
        """Return the test that one factor's effects are the same at every level of another."""
        names, cell, _ = distinct(self.levels[:, a] * self.sizes[b] + self.levels[:, b])
        cells = Tall.of(one_hot(cell, len(names)))
        if self.restrictions.ties(a) or self.restrictions.ties(b):
            # Else an interaction with a third factor, which a restriction ties to one of them, would pass for theirs.
            cells = self._within(self.restrictions.strata(a, b), cell, len(names), [a, b])
        return self._added([self._basis], cells)

    def moderation(self, factor: int, by: Matrix) -> JointSums:
        """Return the test that a factor's effects do not depend on these columns, with a row for each judgment."""
        by, size, basis = sparse.csr_array(by), self.sizes[factor], [self._basis]
        basis.append(beyond(basis, Tall.of(by)))
        given = by.tocoo()
        if self.restrictions.ties(factor):
            contrasts = self._contrasts(factor)
            basis.append(beyond(basis, contrasts))
            values, levels = contrasts.rows(given.row.astype(np.intp)) * given.data[:, None], np.arange(size)
        else:
            # Its indicators will do, since the model has `by` itself.
            values, levels = given.data[:, None], self.levels[given.row, factor, None]
        places = np.repeat(given.row, values.shape[1]), (given.col[:, None] * size + levels).ravel()
        products = sparse.csr_array((values.ravel(), places), shape=(by.shape[0], by.shape[1] * size))
        return self._added(basis, Tall.of(products))

    def slope(self, values: Floats) -> Sums | None:
        """Return the estimator of one more term's coefficient, or None if the factors leave nothing of that term."""
        own = without([self._basis], values[:, None])
        if (size := (own**2).sum()) <= _ROUNDING * (values**2).sum():
            return None
        return Sums(self.clustering, [self._basis, Tall.of(own / np.sqrt(size))], own / size)

    def fit(self, outcome: Floats) -> tuple[Floats, Floats]:
        """Return the coefficients and residuals of one study, for `Effects.of_fit`."""
        # It takes a second to load, which only a factorial report should wait for.
        from statsmodels.regression.linear_model import OLS

        # Turned onto the basis, the problem has the same solution, and no row for each judgment.
        columns = self._root.T @ self._gram[:, self._independent]
        fitted = OLS(self._basis.cross(outcome), columns, hasconst=False).fit(method="qr")
        return fitted.params, outcome - self._columns[:, self._independent] @ fitted.params

    @cached_property
    def _independent(self) -> Codes:
        """Columns that span the model. Which of them are chosen changes no effect that can be known."""
        return np.sort(linalg.qr(self._root.T, mode="r", pivoting=True)[1][: self._root.shape[1]])

    def _span(self, factor: int) -> slice:
        return slice(self._starts[factor], self._starts[factor + 1])

    def _indicators(self, factor: int) -> Floats:
        return indicators(self.levels[:, factor], self.sizes[factor])

    def _contrasts(self, factor: int) -> Tall:
        """Its indicators, each less its mean among the judgments that the restrictions leave the same choice."""
        if not self.restrictions.ties(factor):
            return Tall([(self._columns, np.eye(len(self._gram))[:, self._span(factor)])])
        return self._within(self.restrictions.strata(factor), self.levels[:, factor], self.sizes[factor], [])

    def _within(self, strata: Sequence[Codes], codes: Codes, count: int, factors: list[int]) -> Tall:
        """The indicators of these codes, less what a constant and the `factors` explain of them in each stratum."""
        sizes = [1, *(self.sizes[factor] for factor in factors)]
        terms = np.column_stack([np.zeros_like(codes), self.levels[:, factors]]) + np.cumsum([0, *sizes[:-1]])
        own, width, fits = one_hot(codes, count), sum(sizes), []
        for place, rows in enumerate(strata):
            known = one_hot(terms[rows], width)
            fits.append(linalg.pinvh((known.T @ known).toarray(), rtol=_ROUNDING) @ (known.T @ own[rows]).toarray())
            terms[rows] += place * width
        fitted = Tall([(one_hot(terms, len(strata) * width), np.vstack(fits))])
        # With very many strata, their products with each other would outgrow the columns themselves.
        if (len(strata) * width) ** 2 > len(codes) * count:
            return Tall.of((Tall.of(own) - fitted).whole)
        return Tall.of(own) - fitted

    def _added(self, basis: Basis, columns: Tall) -> JointSums:
        weights = beyond(basis, columns, columns.height)
        return JointSums(self.clustering, [*basis, weights], weights)


def indicators(codes: Codes, count: int | None = None) -> Floats:
    """Return a column for each code, with 1 in its rows."""
    return np.eye(count or int(codes.max()) + 1)[codes]

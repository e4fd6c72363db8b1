"""Matrices with a row for each judgment, kept as indicators times small matrices.

Written out, the columns of a large design or of one interaction would take thousands of bytes for each judgment.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from analysis.stats.arrays import Codes, Floats

Matrix = Floats | sparse.csr_array
# A matrix with no more numbers than this is written out once, which is quicker.
_SMALL = 2_000_000
_ROUNDING = 1e-9


class Tall:
    """The sum of its terms, each of which is a tall matrix times a small one."""

    def __init__(self, terms: Sequence[tuple[Matrix, Floats]]) -> None:
        self._terms = terms
        self.height, self.width = terms[0][0].shape[0], terms[0][1].shape[1]

    @classmethod
    def of(cls, matrix: Matrix) -> "Tall":
        """Return this very matrix."""
        return cls([(matrix, np.eye(matrix.shape[1]))])

    def __matmul__(self, small: Floats) -> "Tall":
        return Tall([(tall, own @ small) for tall, own in self._terms])

    def __sub__(self, other: "Tall") -> "Tall":
        terms = {id(tall): (tall, own) for tall, own in self._terms}
        for tall, own in other._terms:
            terms[id(tall)] = tall, terms[id(tall)][1] - own if id(tall) in terms else -own
        return Tall(list(terms.values()))

    @cached_property
    def whole(self) -> Floats:
        """Written out."""
        return self._written(self._terms)

    def rows(self, rows: Codes) -> Floats:
        """Return these rows, written out. `rows` may have any shape."""
        if self._is_small:
            return self.whole[rows]
        return self._written([(tall[rows.ravel()], own) for tall, own in self._terms]).reshape(*rows.shape, self.width)

    def times(self, small: Floats) -> Floats:
        """Return its product with a few columns, written out."""
        return self.whole @ small if self._is_small else (self @ small).whole

    def cross(self, other: "Tall | Matrix") -> Floats:
        """Return its transpose times another with as many rows."""
        if isinstance(other, Tall):
            return np.asarray(sum(self.cross(tall) @ own for tall, own in other._terms))
        if self._is_small:
            return np.asarray(self.whole.T @ other)
        return np.asarray(np.sum([own.T @ _product(tall, other) for tall, own in self._terms], axis=0))

    @property
    def _is_small(self) -> bool:
        return bool(self.height * self.width <= _SMALL)

    @staticmethod
    def _written(terms: Sequence[tuple[Matrix, Floats]]) -> Floats:
        total = terms[0][0] @ terms[0][1]
        for tall, own in terms[1:]:
            total += tall @ own
        return np.asarray(total)


# Orthonormal columns that span a model, in parts.
Basis = Sequence[Tall]


def one_hot(codes: Codes, count: int, values: Floats | None = None) -> sparse.csr_array:
    """Return `count` columns with 1, or else its value, at each row's code. A row may have several codes."""
    data = np.ones(codes.size) if values is None else values.ravel()
    starts = np.arange(len(codes) + 1, dtype=np.int32) * (codes.size // len(codes))
    return sparse.csr_array((data, codes.ravel().astype(np.int32), starts), shape=(len(codes), count))


def without(basis: Basis, columns: Floats) -> Floats:
    """Return the columns' residuals."""
    return np.asarray(columns - sum(part.times(part.cross(columns)) for part in basis))


def beyond(basis: Basis, columns: Tall, scale: float | None = None) -> Tall:
    """Return orthonormal columns that span what these add to the basis.

    A direction that is tiny beside `scale`, a square, is none. By default that is the largest column's.
    """
    gram, left = columns.cross(columns), columns
    scale = gram.diagonal().max(initial=0) if scale is None else scale
    for part in basis:
        shared = part.cross(columns)
        gram, left = gram - shared.T @ shared, left - part @ shared
    values, vectors = np.linalg.eigh(gram)
    kept = values > _ROUNDING * scale
    root: Floats = vectors[:, kept] / np.sqrt(values[kept])
    return left @ root


def _product(tall: Matrix, other: Matrix) -> Floats:
    product: Any = tall.T @ other
    return np.asarray(product if isinstance(product, np.ndarray) else product.toarray())

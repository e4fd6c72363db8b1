"""How simulated people answer vignettes, and exactly how those answers vary together.

It is the crowd of `power design`, with a *cell* in the place of a condition: a level of the factor that is tested, or
a pair of levels of the two. One cell has the effect, and no other factor has any.
"""

from dataclasses import dataclass
from functools import cached_property
from math import inf, sqrt

import numpy as np
from scipy import optimize, sparse, special

from analysis.stats.arrays import Codes, Floats, distinct
from analysis.stats.power.design.crowd import NODES, WEIGHTS, Population

# A part of a covariance that is this much smaller than its largest is left out.
_NEGLIGIBLE = 1e-4


@dataclass(frozen=True)
class Layout:
    """The judgments of one study."""

    annotator: Codes
    query: Codes
    cell: Codes
    affected: int  # the cell that has the effect, or -1

    @cached_property
    def groups(self) -> dict[str, Codes]:
        """Numbers the rows that share a query (q), an annotator (a) and a cell (c), in each combination."""
        found = {"q": distinct(self.query)[1], "a": distinct(self.annotator)[1]}
        found["aq"] = _crossed(found["a"], found["q"])
        return found | {f"{name}c": _crossed(codes, self.cell) for name, codes in found.items()}


class Crowd:
    """`population.rates` are without the effect and with it.

    With `fixed_queries`, that many queries stay the same in every study, and are spread as the population's are.
    """

    def __init__(self, population: Population, fixed_queries: int = 0) -> None:
        self._population, self._offsets = population, np.zeros(max(fixed_queries, 1))
        if fixed_queries > 1:
            quantiles = special.ndtri((np.arange(fixed_queries) + 0.5) / fixed_queries)
            self._offsets = quantiles / quantiles.std() * population.sd_query
        # The variance of each random effect, named by what its rows share.
        self._parts = {
            "q": 0 if fixed_queries else population.sd_query**2,
            "qc": population.sd_interaction**2,
            "a": population.sd_annotator**2 - population.sd_reaction**2,
            "ac": population.sd_reaction**2,
        }
        # A row's *kind* says whether it has the effect, and which of the fixed queries. Each kind has one level.
        self._levels = np.add.outer([self._intercept(rate) for rate in population.rates], self._offsets).ravel()
        self._means = self._expected(self._levels, 0)

    def means(self, layout: Layout) -> Floats:
        """Return each row's expected answer."""
        return self._means[self._kinds(layout)]

    def rare_answers(self, layout: Layout) -> float:
        """Return about how many answers of the rarer kind a cell gets, with the effect or without it."""
        if not self._population.is_rate:
            return inf
        rarest = min(min(rate, 1 - rate) for rate in self._population.rates)
        return float(np.count_nonzero(layout.cell == layout.affected) * rarest)

    def answers(self, layout: Layout, studies: int, random: np.random.Generator) -> Floats:
        """Return simulated answers, as rows by studies."""
        total = np.repeat(self._levels[self._kinds(layout), None].astype(np.float32), studies, axis=1)
        for name in filter(self._parts.__getitem__, self._parts):
            codes = layout.groups[name]
            total += (random.standard_normal((codes.max() + 1, studies), np.float32) * sqrt(self._parts[name]))[codes]
        if (noise := self._population.sd_noise) is not None:
            return np.asarray(total + random.standard_normal(total.shape) * noise)
        odds_against = np.exp(-total.clip(-50, 50))
        return np.asarray(random.random(total.shape, np.float32) * (1 + odds_against) < 1, dtype=float)

    def covariance(self, layout: Layout, weights: Floats) -> Floats:
        """Return the covariance, over studies, of the weighted sums of answers. `weights` is rows by sums."""
        kinds, (own, terms) = self._kinds(layout), self._terms
        total = weights.T @ (weights * own[kinds, None])
        return np.asarray(total + sum(_summed(terms[name], kinds, layout.groups[name], weights) for name in terms))

    def of_the_queries(self, layout: Layout, weights: Floats, queries: int) -> Floats:
        """Return the part of `covariance` that would be left if endlessly many people judged these queries."""
        kinds, terms = self._kinds(layout), self._terms[1]
        pooled = {"q": np.zeros_like(layout.cell), "qc": layout.cell}
        return np.asarray(sum(_summed(terms[name], kinds, pooled[name], weights) for name in pooled) / queries)

    def _kinds(self, layout: Layout) -> Codes:
        count = len(self._offsets)
        return np.asarray((layout.cell == layout.affected) * count + layout.query % count)

    @cached_property
    def _terms(self) -> tuple[Floats, dict[str, Floats]]:
        """Each kind's own variance, and what sharing each group adds to the covariance of two kinds of row."""

        def sharing(*names: str) -> Floats:
            shared = sum(self._parts[name] for name in names)
            curves = self._expected(self._levels[:, None] + sqrt(shared) * NODES, shared) - self._means[:, None]
            return np.asarray(curves * WEIGHTS @ curves.T)

        query, task, person, reaction = sharing("q"), sharing("q", "qc"), sharing("a"), sharing("a", "ac")
        both, everything = sharing("q", "a") - query - person, sharing(*self._parts)
        # By inclusion and exclusion. On a logistic curve, two effects together are more than their sum.
        terms = {"q": query, "qc": task - query, "a": person, "ac": reaction - person, "aq": both}
        terms["aqc"] = everything - task - reaction - both
        if (noise := self._population.sd_noise) is not None:
            return np.full(len(self._means), noise**2), terms
        return self._means * (1 - self._means) - everything.diagonal(), terms

    def _expected(self, levels: Floats, known: float) -> Floats:
        """The mean answer at these levels, over the random effects but for a `known` part of their variance."""
        if not self._population.is_rate:
            return levels
        rest = sqrt(max(sum(self._parts.values()) - known, 0))
        return np.asarray(special.expit(levels[..., None] + rest * NODES) @ WEIGHTS)

    def _intercept(self, rate: float) -> float:
        if not self._population.is_rate:
            return rate
        return float(optimize.brentq(lambda logit: self._expected(logit + self._offsets, 0).mean() - rate, -99, 99))


def _crossed(first: Codes, second: Codes) -> Codes:
    return distinct(first * (second.max() + 1) + second)[1]


def _summed(term: Floats, kinds: Codes, groups: Codes, weights: Floats) -> Floats:
    """The sum, over the pairs of rows in each group, of their weights times the term for their kinds."""
    total = np.zeros((weights.shape[1], weights.shape[1]))
    values, vectors = np.linalg.eigh(term)
    for value, vector in zip(values, vectors.T, strict=True):
        if abs(value) > _NEGLIGIBLE * np.abs(values).max():
            sums = sparse.csc_array((vector[kinds], groups, np.arange(len(groups) + 1))) @ weights
            total += value * (sums.T @ sums)
    return total

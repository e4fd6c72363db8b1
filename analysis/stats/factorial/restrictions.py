"""What a design's restrictions say of the judgments that it has. The work grows with those, not the combinations."""

import numpy as np

from analysis.stats.arrays import Codes, Mask, distinct
from analysis.stats.design_schemas.factorial import FactorialRecord


class Restrictions:
    """`levels` is judgments by factors, with factors and levels known by their positions in the record."""

    def __init__(self, record: FactorialRecord, levels: Codes) -> None:
        self._levels, self._sizes = levels, [len(factor.levels) for factor in record.factors]
        # For each of a rule's factors, which levels it names.
        self._rules = [
            {
                place: np.array([level in rule[factor.name] for level in factor.levels])
                for place, factor in enumerate(record.factors)
                if factor.name in rule
            }
            for rule in record.restrictions
        ]

    def ties(self, factor: int) -> bool:
        """Return whether the levels that this factor can have depend on another factor."""
        return any(factor in rule and len(rule) > 1 for rule in self._rules)

    def linked(self, factor: int) -> set[int]:
        """Return the factors that restrictions join to this one, directly or through others, and the factor itself."""
        found = {factor}
        for _ in self._sizes:
            found = found.union(*(rule for rule in self._rules if found & rule.keys()))
        return found

    def broken(self) -> Mask:
        """Return which judgments have a combination that is ruled out."""
        return np.asarray(np.any([np.zeros(len(self._levels), dtype=bool), *map(self._applies, self._rules)], axis=0))

    def allowed(self, factor: int) -> Mask:
        """Return, as judgments by levels, which levels this factor could have had beside the others' levels."""
        allowed = np.ones((len(self._levels), self._sizes[factor]), dtype=bool)
        for rule in self._rules:
            if factor in rule:
                allowed &= ~np.outer(self._applies(rule, factor), rule[factor])
        return allowed

    def strata(self, *factors: int) -> list[Codes]:
        """Return sets of judgments within which these factors were drawn independently of all the others."""
        stratum = np.zeros(len(self._levels), dtype=np.intp)
        # Rules that forbid the same levels of these factors act as one.
        acting: dict[tuple[bytes, ...], Mask] = {}
        for rule in self._rules:
            if rule.keys() & set(factors):
                key = tuple(rule[factor].tobytes() if factor in rule else b"" for factor in factors)
                acting[key] = acting.get(key, False) | self._applies(rule, *factors)
        for applies in acting.values():
            stratum = distinct(stratum * 2 + applies)[1]
        return np.split(np.argsort(stratum, kind="stable"), np.cumsum(np.bincount(stratum))[:-1])

    def _applies(self, rule: dict[int, Mask], *ignored: int) -> Mask:
        named = [own[self._levels[:, place]] for place, own in rule.items() if place not in ignored]
        return np.asarray(np.all([np.ones(len(self._levels), dtype=bool), *named], axis=0))

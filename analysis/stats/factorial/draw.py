"""Draws each annotator's vignettes. No database, so that a plan can simulate the very design that a study will have.

Every allowed combination is equally likely, but levels are not drawn independently. Each vignette takes the level that
is furthest behind its due: over the study, in its annotator's batch, for its query, and beside each level that it has
already. So levels and pairs of levels come out nearly even. The work grows with the vignettes, not the combinations.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from analysis.common.combinations import RULED_OUT, Combinations
from analysis.stats.arrays import Codes, distinct
from analysis.stats.design_schemas.factorial import FactorialRecord

# Blocks of about this many vignettes are balanced separately, and so can be drawn side by side.
_BLOCK = 2000
# Enough chance that no pattern repeats, and too little to pass over a level that is a whole vignette behind.
_NOISE = 0.5


@dataclass(frozen=True)
class Vignettes:
    query: Codes  # annotators by batch
    levels: Codes  # annotators by batch by factor, with factors and levels in the record's order
    between: Codes  # for each annotator, numbers their levels of the factors that are held between annotators


def draw(record: FactorialRecord, queries: int, annotators: int, most: int, seed: int) -> Vignettes:
    """Return a batch of up to `most` vignettes for each annotator. Nobody gets a query twice with the same levels."""
    random, allowed, order = np.random.default_rng(seed), record.combinations, record.drawn_order
    batch, held = record.batch_size(queries, most), sum(factor.between for factor in order)
    people = _Rows(allowed, annotators, 1, random)
    for _ in range(held):
        people.add_factor()
    between = people.cell[:annotators]
    query = np.empty((annotators, batch), dtype=np.intp)
    # Group by group, so that each group meets the queries evenly too.
    query[np.argsort(between, kind="stable")] = _dealt_queries(queries, annotators, batch, random)
    rows = _Rows(allowed, annotators, batch, random)
    rows.start_from(people, query)
    for _ in order[held:]:
        rows.add_factor()
    levels = np.stack([rows.levels[order.index(factor)] for factor in record.factors], axis=1)
    return Vignettes(query, levels[: annotators * batch].reshape(annotators, batch, -1), between)


def _dealt_queries(queries: int, annotators: int, batch: int, random: np.random.Generator) -> Codes:
    """Annotators by batch. Each has every query as often as any other, give or take one, and so has the study."""
    rounds, rest = divmod(batch, queries)
    dealt = np.zeros(0, dtype=np.intp)
    decks, count = [dealt], 0
    while count < annotators * rest:
        deck = random.permutation(queries)
        # A batch that spans two decks takes what it lacks first.
        is_held = np.isin(deck, dealt[len(dealt) - count % rest :])
        lacking = np.flatnonzero(~is_held)[: rest - count % rest]
        dealt = np.concatenate([deck[lacking], np.delete(deck, lacking)])
        decks.append(dealt)
        count += queries
    whole = np.tile(np.arange(queries), (annotators, rounds))
    both = np.hstack([whole, np.concatenate(decks)[: annotators * rest].reshape(annotators, rest)])
    return np.asarray(random.permuted(both, axis=1))


class _Rows:
    """Vignettes whose levels are chosen a factor at a time. Extra batches at the end fill up the last block."""

    def __init__(self, allowed: Combinations, annotators: int, batch: int, random: np.random.Generator) -> None:
        self._allowed, self._random, self._annotators, self._batch = allowed, random, annotators, batch
        self._blocks = ceil(annotators * batch / _BLOCK)
        count = ceil(annotators / self._blocks) * batch * self._blocks
        self._block = np.arange(count) // (count // self._blocks)
        # Rows of one batch are alike while they have the same query and levels. They must end up different.
        self._person = self._alike = np.arange(count) // batch
        self._query = self._state = self.cell = np.zeros(count, dtype=np.intp)
        self.levels: list[Codes] = []

    def start_from(self, people: "_Rows", query: Codes) -> None:
        """Give each row its annotator's levels, and its query."""
        owner = self._person % self._annotators
        self._state, self.cell = people._state[owner], people.cell[owner]
        self.levels = [own[owner] for own in people.levels]
        self._query = np.resize(query, len(owner))
        self._alike = distinct(self._person * (query.max() + 1) + self._query)[1]

    def add_factor(self) -> None:
        factor = len(self.levels)
        steps = np.array(self._allowed.steps[factor])
        ways = np.array([self._allowed.ways_by_level(factor, state) for state in range(len(steps))], dtype=float)
        others = [self._query, self._state, self.cell, *self.levels]
        # The study's levels count for as much as all the pairs together, and a batch's for more.
        groups = [np.zeros_like(self._person), self._person, self._alike, *others]
        in_batch = len(others) if self._batch > 1 else 0
        weights = [len(others), 6 * in_batch, 2 * in_batch, *[1] * len(others)]
        level = self._balanced(ways[self._state], groups, weights)
        self._state = steps[self._state, level]
        assert (self._state != RULED_OUT).all()
        self.cell = distinct(self.cell * steps.shape[1] + level)[1]
        self._alike = distinct(self._alike * steps.shape[1] + level)[1]
        self.levels.append(level)

    def _balanced(self, ways: np.ndarray, groups: Sequence[Codes], weights: Sequence[int]) -> Codes:
        """Each row's level. `ways` is rows by levels, and each of `groups` says which rows are balanced together."""
        keys, start = [], 0
        for codes in groups:
            names, own, _ = distinct(codes * self._blocks + self._block)
            keys.append(own + start)
            start += len(names)
        room, behind = np.zeros_like(ways), np.zeros((start, ways.shape[1]), dtype=np.float32)
        room[self._alike] = ways

        def by_step(values: np.ndarray) -> np.ndarray:
            return values.reshape(self._blocks, -1, *values.shape[1:]).swapaxes(0, 1)

        due, weight = ways / ways.sum(axis=1, keepdims=True), np.array(weights, dtype=np.float32)
        wish = due * weight.sum() + self._random.random(ways.shape) * _NOISE
        chosen, one = np.empty(len(ways), dtype=np.intp), np.eye(ways.shape[1])
        # In each batch, rows that have others alike go first, since they have least choice.
        order = np.lexsort((-np.bincount(self._alike)[self._alike], self._person))
        columns = (by_step(values[order]) for values in (np.stack(keys, axis=1), self._alike, due, wish))
        for key, twin, share, own, out in zip(*columns, by_step(chosen), strict=True):
            lags = behind[key]
            out[:] = level = np.where(room[twin] > 0, weight @ lags + own, -np.inf).argmax(axis=1)
            behind[key] = lags + (share - one[level])[:, None]
            room[twin, level] -= 1
        return np.asarray(chosen[np.argsort(order)])

"""The expected counts come from listing every combination, which the product never does."""

from collections import Counter
from itertools import combinations, product
from random import Random

import numpy as np
import pytest

from analysis.common.combinations import RULED_OUT, Combinations
from analysis.stats.design_schemas.factorial import FactorialRecord, FactorRecord
from analysis.stats.factorial.draw import draw


def design(sizes, between=(), restrictions=()):
    factors = (
        FactorRecord(name=f"f{place}", levels=tuple(map(str, range(size))), between=place in between)
        for place, size in enumerate(sizes)
    )
    rules = ({f"f{place}": tuple(map(str, levels)) for place, levels in rule.items()} for rule in restrictions)
    return FactorialRecord(factors=tuple(factors), restrictions=tuple(rules))


def listed(sizes, rules):
    cells = product(*map(range, sizes))
    return [cell for cell in cells if not any(all(cell[at] in own for at, own in rule.items()) for rule in rules)]


def has_path(allowed, cell):
    state = 0
    return all((state := step[state][level]) != RULED_OUT for step, level in zip(allowed.steps, cell, strict=True))


def random_design(random):
    sizes = [random.randint(2, 4) for _ in range(random.randint(2, 5))]
    rules = [
        {at: random.sample(range(sizes[at]), random.randint(1, sizes[at] - 1)) for at in tied}
        for tied in (random.sample(range(len(sizes)), random.randint(2, len(sizes))) for _ in range(3))
    ]
    return sizes, rules


@pytest.mark.parametrize("seed", range(20))
def test_combinations_are_counted_as_a_listing_counts_them(seed):
    sizes, rules = random_design(Random(seed))
    allowed, cells = Combinations(sizes, rules), listed(sizes, rules)

    assert allowed.count == len(cells)
    assert [cell for cell in product(*map(range, sizes)) if has_path(allowed, cell)] == cells
    assert allowed.level_counts() == [
        [sum(cell[at] == level for cell in cells) for level in range(size)] for at, size in enumerate(sizes)
    ]


@pytest.mark.parametrize("seed", range(20))
def test_any_design_keeps_its_restrictions_and_repeats_no_vignette(seed):
    random = Random(seed)
    sizes, rules = random_design(random)
    between, queries = [at for at in range(len(sizes)) if random.random() < 0.3], random.randint(1, 9)
    drawn = draw(design(sizes, between, rules), queries, 60, random.randint(1, 12), seed)
    cells, batch = set(listed(sizes, rules)), drawn.query.shape[1]

    assert np.ptp(np.bincount(drawn.query.ravel(), minlength=queries)) <= 1
    for own_queries, levels in zip(drawn.query, drawn.levels, strict=True):
        assert set(map(tuple, levels)) <= cells
        assert len(set(zip(own_queries, map(tuple, levels), strict=True))) == batch
        assert np.ptp(np.bincount(own_queries, minlength=queries)) <= 1
        assert not np.ptp(levels[:, between], axis=0).any()


def test_levels_and_pairs_are_far_more_even_than_chance_makes_them():
    drawn = draw(design([5, 4, 4]), 7, 200, 20, seed=3)
    columns = drawn.levels.reshape(-1, 3).T

    for column, size in zip(columns, (5, 4, 4), strict=True):
        assert np.abs(np.bincount(column) - 4000 / size).max() <= 2
        assert all(np.ptp(np.bincount(own, minlength=size)) == 0 for own in column.reshape(200, 20))
    # By chance alone, a pair's count would have an SD of 14 or more.
    for one, other in combinations([*columns, drawn.query.ravel()], 2):
        counts = list(Counter(zip(one, other, strict=True)).values())
        assert np.std(counts) < 3


def test_under_restrictions_every_allowed_combination_is_about_equally_common():
    sizes, rules = [3, 3, 2], [{0: [0], 1: [0, 1]}]
    counts = Counter(map(tuple, draw(design(sizes, restrictions=rules), 5, 280, 5, seed=1).levels.reshape(-1, 3)))

    assert sorted(counts) == listed(sizes, rules)
    # By chance alone, each count's SD would be 10.
    assert max(abs(count - 100) for count in counts.values()) <= 6


def test_the_largest_design_is_drawn_without_listing_it():
    record = design([20] * 12, restrictions=[{at: [0], at + 1: [1]} for at in range(11)])

    assert record.combinations.count > 10**15
    assert draw(record, 1, 10, 20, seed=0).levels.shape == (10, 20, 12)

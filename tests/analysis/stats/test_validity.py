"""A quick, seeded part of `make validity`. The truth is known from testbed/known_truth, which the product never uses.

Each bound is three Monte Carlo standard errors wide.
"""

import pytest

from testbed.known_truth import plans, trials
from testbed.known_truth.designs import DESIGNS, misses

STUDIES = 500
LOTS = range(STUDIES // trials.LOT)


@pytest.mark.system
@pytest.mark.parametrize("name", ["20 queries, 21 per task", "20 queries, 9 and 27, skewed", "40 queries, 5 and 15"])
def test_false_positives_stay_near_five_percent_where_the_pooled_test_fails(name):
    counts = trials.count_findings(trials.without_effect(DESIGNS[name]), [7], LOTS)
    assert 0.02 < counts["p"] / STUDIES < 0.08
    assert counts["pooled"] / STUDIES > 0.12


@pytest.mark.parametrize(
    "name", ["40 queries, 9, counterbalanced", "100 queries, 3 conditions, 14, 7 and 7, dropout, exclusions"]
)
@pytest.mark.system
def test_intervals_cover_and_the_planned_power_is_reached(name):
    counts = trials.count_findings(DESIGNS[name], [7], LOTS)
    for kind in ("covered", "odds_covered", "rate_covered"):
        assert 0.92 < counts[kind] / STUDIES < 0.98, kind
    assert counts["equivalent"] / STUDIES < 0.08
    planned = plans.planned_power(DESIGNS[name], 7, 4000, from_pilot=False)
    assert trials.reached_power(DESIGNS[name], counts, STUDIES) == pytest.approx(planned, abs=0.07)


@pytest.mark.system
def test_the_interval_for_alpha_covers():
    assert trials.alpha_coverage(trials.without_effect(DESIGNS["40 queries, 5 and 15"]), [7], range(3)) > 0.895


def test_the_benchmark_can_fail():
    assert list(misses("a design", 0.06, 0.94)) == []
    assert len(list(misses("a design", 0.061, 0.939))) == 2

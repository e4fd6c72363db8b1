from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.power import NormalIndPower
from statsmodels.stats.proportion import proportion_effectsize

from analysis.stats import plan
from analysis.stats.power.design.crowd import Population
from analysis.stats.power.design.layout import draw_layout
from analysis.stats.power.design.options import DesignOptions
from analysis.stats.power.design.study import Design
from testbed.known_truth.crowds import Crowd


def design(**options):
    return plan("design", **({"queries": 60, "p1": 0.5, "p2": 0.62, "simulations": 500} | options))


def test_independent_judgments_have_the_power_that_statsmodels_gives_two_proportions():
    independent = dict.fromkeys(("sd_annotator", "sd_query", "sd_interaction"), 0)
    result = design(queries=400, n=1, tasks_per_annotator=1, p2=0.58, simulations=4000, **independent)
    wanted = NormalIndPower().power(proportion_effectsize(0.58, 0.5), 400, 0.05)
    assert result.power == pytest.approx(wanted, abs=3 * result.power_se)
    assert result.power_se == pytest.approx(np.sqrt(result.power * (1 - result.power) / 4000), rel=0.01)


def test_n_is_the_smallest_to_reach_the_target_and_the_seed_fixes_it():
    result = design()
    assert design(n=result.n - 1).power < 0.8 <= design(n=result.n).power == result.power
    assert len({design(n=result.n, seed=seed).power for seed in range(3)}) > 1


def test_the_smallest_effect_has_the_target_power():
    result = design(p2=None, n=9)
    assert result.solved_for == "effect"
    assert design(p2=0.5 + result.effect, n=9, seed=1, simulations=4000).power == pytest.approx(0.8, abs=0.055)


def test_the_papers_pool_and_its_cost():
    """Sun et al. (2025): 450 x 21 / 25 is 378. 25 x 36 s + 5 min is 20 minutes, which at 12 an hour is 4."""
    result = design(queries=450, n=21, simulations=50, seconds_per_task=36, setup_minutes=5, fee=0.25)
    assert (result.annotators_per_condition, result.hours, result.reward, result.cost) == (378, 252, 4, 756 * 5)
    # Excluded annotators are replaced, and paid.
    assert design(queries=450, n=21, simulations=50, exclusions=0.1).annotators_per_condition == 420


def test_the_cheapest_design_reaches_the_target_for_less():
    result = design()
    best = result.cheapest
    again = design(queries=best.queries, n=best.n)
    assert (again.power, again.cost) == (best.power, best.cost)
    assert best.power >= 0.8
    assert best.cost < result.cost


@pytest.mark.system
def test_the_heat_map_is_close_to_the_simulation():
    grid = design(n=5).heat_map
    for row, column in ((1, 3), (3, 2), (5, 3)):
        simulated = design(queries=grid.queries[row], n=grid.judgments_per_task[column], simulations=4000)
        assert grid.power[row][column] == pytest.approx(simulated.power, abs=0.04)


def test_more_comparisons_cost_power_and_bonferroni_costs_more_than_holm():
    several = {"p1": None, "p2": None, "rates": [0.5, 0.62, 0.9, 0.1], "n": 9, "simulations": 2000}
    assert design(**several, correction="bonferroni").power + 0.1 < design(**several).power


@pytest.mark.system
def test_a_large_pilot_recovers_the_sds_that_made_it():
    truth = {"sd_annotator": 1.2, "sd_query": 0.9, "sd_interaction": 0.5}
    pilot = next(Crowd(1500, (10, 10), (0.3, 0.6), **truth).studies(1, np.random.default_rng(3)))
    result = plan("design", pilot=pilot, positive="1", baseline="1", queries=30, simulations=50)
    assert {spread.name: spread.value for spread in result.spreads[:3]} == pytest.approx(truth, abs=0.08)
    assert [condition.rate for condition in result.conditions] == pytest.approx([0.6, 0.3], abs=0.03)
    blind = plan("design", pilot=pilot.drop(columns="annotator"), p1=0.3, p2=0.6, queries=30, simulations=50)
    assert [spread.source for spread in blind.spreads] == ["default", "pilot", "pilot", "default"]
    assert "pilot_lacks_sd" in [warning.code for warning in blind.warnings]


@given(
    st.integers(3, 30),
    st.integers(1, 5),
    st.integers(3, 40),
    st.sampled_from(["between", "counterbalanced"]),
    st.sampled_from([0, 0.5]),
)
def test_a_simulated_study_keeps_the_rules_of_collection(queries, n, batch, kind, dropout):
    options = DesignOptions(tasks_per_annotator=batch, design=kind, dropout=dropout, allocation=(2, 1, 1))
    arms = draw_layout(Design(options, Population((0.5,) * 3, 1, 1, 1), queries, n), np.random.default_rng(0))
    assert [np.bincount(arm.query).tolist() for arm in arms] == [[size] * queries for size in (2 * n, n, n)]
    seen = [pair for arm in arms for pair in zip(arm.annotator, arm.query, strict=True)]
    assert len(set(seen)) == len(seen)
    assert max(Counter(annotator for annotator, _ in seen).values()) <= batch
    assert kind == "counterbalanced" or not set(arms[0].annotator) & set(arms[1].annotator)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"queries": 20, "p2": 0.52}, "20 queries are too few"),
        ({"queries": "1,000", "p2": 0.5001, "sd_interaction": 0}, "With 1,000 queries.*up to 1,000 per task"),
        ({"fee": 33}, "such as 0.333"),
        ({"p2": 0.5}, "zero effect"),
        ({"p2": None}, "only one rate"),
        ({"p1": 50}, "`p1` is 50, but it should be written as 50% or 0.5"),
        ({"rates": "0.5,0.6"}, "not both"),
        ({"allocation": "1,2,3"}, "each of the 2 conditions"),
        ({"queries": None}, "needs `queries`"),
        ({"queries": 200_000, "n": 100}, "too large to simulate"),
        ({"sd_query": -1}, "`sd_query`"),
        ({"power": 0.04}, "chance alone"),
    ],
)
def test_an_impossible_design_is_explained(options, words):
    with pytest.raises(ValueError, match=words):
        design(**options)


@pytest.mark.system
def test_a_small_pilots_intervals_mostly_hold_the_truth_and_drive_the_sensitivity_table():
    crowd, held = Crowd(60, (10, 10), (0.5, 0.6)), []
    for pilot in crowd.studies(12, np.random.default_rng(5)):
        result = design(pilot=pilot, n=3, simulations=50)
        held += [row.ci[0] <= getattr(crowd, row.name) <= row.ci[1] for row in result.spreads if row.ci]
    assert len(held) > 30
    assert np.mean(held) >= 0.8
    assert tuple(row.value for row in result.sensitivity[:3:2]) == result.spreads[0].ci
    assert "small_pilot" in [warning.code for warning in result.warnings]


def test_an_even_n_and_a_lenient_alpha_are_pointed_out():
    def codes(**options):
        return {warning.code for warning in design(simulations=50, **options).warnings}

    assert codes(n=4, alpha=0.2) - codes(n=5) >= {"votes_can_tie", "lenient_alpha"}

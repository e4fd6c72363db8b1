"""The approximate plan, against the simulation and against the textbook."""

import pytest
from statsmodels.stats.power import TTestIndPower

from analysis.stats import plan
from analysis.stats.power import design_sketch

RATES = {"rates": [0.4, 0.55], "queries": 60}
ALIKE = {"sd_annotator": 0, "sd_query": 0, "sd_interaction": 0, "sd_reaction": 0}


def test_with_everyone_alike_it_is_the_t_test_of_statsmodels():
    found = design_sketch({"means": [3, 3.1], "sd_rating": 1, "queries": 500, "tasks_per_annotator": 1, **ALIKE})
    # 1,571 per group, which is 3.1 for each of 500 queries.
    assert found.size.n == 4
    for size in found.curve:
        assert size.power == pytest.approx(TTestIndPower().power(0.1, 500 * size.n, 0.05), abs=0.015)


@pytest.mark.parametrize("more", [{}, {"looks": 3}, {"calibration_tasks": 5}, {"rates": [0.4, 0.55, 0.4]}])
def test_the_simulation_confirms_it(more):
    found = design_sketch(RATES | more)
    simulated = plan(**found.options, n=found.size.n)
    assert simulated.power == pytest.approx(found.size.power, abs=0.04)
    assert (simulated.annotators, simulated.cost) == (found.size.annotators, found.size.cost)
    assert found.size in found.curve


def test_the_smallest_effect_is_the_one_that_just_needs_that_n():
    found = design_sketch({"rates": [0.4], "queries": 60, "n": 9})
    assert (found.solved_for, found.size.power) == ("effect", pytest.approx(0.8, abs=0.002))
    assert design_sketch({"rates": found.levels, "queries": 60}).size.n == 9


def test_too_few_queries_are_told_with_how_many_would_do():
    found = design_sketch({"rates": [0.5, 0.52], "queries": 30})
    assert (found.size, found.ceiling, found.recommendation) == (None, None, None)
    assert found.curve[-1].power < found.best_power < 0.8
    assert design_sketch({"rates": [0.5, 0.52], "queries": found.queries_needed}).size.n == 21


def test_the_suggested_ceiling_covers_a_crowd_that_varies_more():
    ceiling, wider = design_sketch(RATES).ceiling, design_sketch(RATES | {"sd_annotator": 2}).size
    assert wider.cost < ceiling.budget < 2 * wider.cost
    assert wider.n < ceiling.most_per_task
    assert design_sketch(RATES | {"hourly_pay": 0}).ceiling.budget is None

"""Ratings, reacting annotators and calibration tasks. The truth is from testbed/known_truth, or from a formula."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special
from statsmodels.stats.power import TTestIndPower

from analysis.reports.presentation.plans import design_sections
from analysis.stats import analyze, plan
from analysis.stats.clustered import Means, Sample
from analysis.stats.power.design.approximation import approximate_power
from analysis.stats.power.design.crowd import NODES, Population
from analysis.stats.power.design.options import DesignOptions
from analysis.stats.power.design.recommendation import best_calibration_tasks, recommend
from analysis.stats.power.design.simulation import simulate
from analysis.stats.power.design.solver import first_design
from testbed.known_truth import plans
from testbed.known_truth.crowds import Crowd

RATES = {"queries": 100, "rates": (0.5, 0.6)}
RATINGS = {"queries": 60, "means": (3, 3.4), "sd_rating": 1.2}


def candidate(**options):
    return first_design(DesignOptions(**options), None)[0]


@pytest.mark.parametrize("shape", [(), tuple(-np.log(special.ndtr(-NODES)) - 1)], ids=["normal", "skewed"])
def test_the_covariances_are_those_of_drawn_answers(shape):
    population = Population((0.3, 0.7), 1.5, 1.2, 0.8, 0.9, shape=shape)
    query, first, second, person, here, there, *others = np.random.default_rng(0).standard_normal((8, 1_000_000))

    def chance(code, task, rank):
        return special.expit(population.intercepts[code] + task + 1.5 * population.strictness(rank))

    tasks, people = (
        [1.2 * query + 0.8 * own for own in (first, second)],
        [0.8 * person + 0.6 * own for own in (here, there)],
    )
    one, elsewhere = chance(0, tasks[0], people[0]), population.sd_task * others[1]
    pairs = [chance(code, tasks[code], others[0]) for code in (0, 1)] + [
        chance(code, elsewhere, people[code]) for code in (0, 1)
    ]
    moments = population.moments
    assert one.mean() == pytest.approx(0.3, abs=0.001)
    wanted = [np.cov(one, other)[0, 1] for other in pairs]
    assert [*moments.same_query[0], *moments.same_annotator[0]] == pytest.approx(wanted, abs=0.0004)


def test_independent_ratings_have_the_power_that_statsmodels_gives_a_t_test():
    alike = dict.fromkeys(("sd_annotator", "sd_query", "sd_interaction"), 0)
    options = {"queries": 400, "means": "50, 54", "sd_rating": 24, "tasks_per_annotator": 1, **alike}
    answer = plan("design", **options, n=1, simulations=4000)
    assert answer.power == pytest.approx(TTestIndPower().power(4 / 24, 400, 0.05), abs=0.025)
    assert (answer.outcome, answer.conditions[1].mean, answer.label_match) == ("rating", 54, None)
    assert design_sections(answer)[0].tables[0].header[1] == "Mean rating"
    smallest = plan("design", **(options | {"means": "50"}), n=1)
    assert smallest.effect == pytest.approx(24 * TTestIndPower().solve_power(None, 400, 0.05, 0.8), rel=0.06)


def test_a_plan_of_ratings_is_the_same_from_its_stored_options():
    answer = plan("design", **RATINGS, simulations=200)
    assert plan(**answer.options).n == answer.n


def test_annotators_who_react_differently_cost_a_counterbalanced_study_its_power():
    crowd = Crowd(40, (9, 9), (0.5, 0.61), layout="counterbalanced", sd_reaction=0.6)
    reached = plans.reached_power(crowd, [1], range(40))
    options = {"queries": 40, "rates": crowd.means, "n": 9, "design": "counterbalanced", "sd_annotator": 1}
    design = candidate(**options, sd_query=0.6, sd_interaction=0.4)
    assert (simulate(design).power, approximate_power(design)) == pytest.approx((reached, reached), abs=0.04)
    assert simulate(candidate(**options, sd_query=0.6, sd_interaction=0.4, sd_reaction=0)).power > reached + 0.08


def test_a_reaction_leaves_a_between_subjects_plan_as_it_is():
    alike, reacting = (candidate(**RATES, n=9, sd_reaction=sd) for sd in (0, 1.2))
    assert approximate_power(alike) == pytest.approx(approximate_power(reacting))
    assert simulate(alike).power == simulate(reacting).power


@pytest.mark.parametrize("options", [RATES, RATINGS, RATES | {"looks": 3}, RATES | {"rates": (0.2, 0.3, 0.1)}])
def test_calibration_tasks_add_the_power_that_is_simulated(options):
    design = candidate(**options, n=9, calibration_tasks=6)
    assert simulate(design).power == pytest.approx(approximate_power(design), abs=0.045)
    assert approximate_power(design) > approximate_power(design.varied(calibration_tasks=0)) + 0.12


def test_calibration_tasks_are_paid_for():
    """(25 + 5) x 36 s + 2 min is 20 minutes, which at 12 an hour is 4."""
    design = candidate(**RATES, n=5, calibration_tasks=5, seconds_per_task=36, setup_minutes=2, fee=0)
    assert (design.judgments, design.reward, design.cost) == (1_000, 4, 40 * 4)


def test_calibration_tasks_are_chosen_only_where_annotators_differ():
    assert best_calibration_tasks(Population((0.5, 0.6), 0, 0.6, 0.4), 25) == 0
    assert 5 <= best_calibration_tasks(Population((0.5, 0.6), 1.4, 1, 0.4), 25) <= 14
    assert plan("design", **RATES, simulations=50, sd_annotator=0).suggested_calibration_tasks == 0
    answer = plan("design", **RATES, simulations=50)
    assert answer.prices[-1].calibration_tasks == answer.suggested_calibration_tasks > 0
    assert answer.prices[-1].cost < answer.prices[0].cost


@pytest.mark.parametrize("options", [RATES, RATINGS, RATES | {"sd_annotator": 0}, RATES | {"setup_minutes": 12}])
def test_the_recommended_design_is_the_cheapest_of_a_full_search_and_reaches_the_power(options):
    design = candidate(**options)
    best = recommend(design)
    chosen = design.varied(tasks_per_annotator=best.tasks_per_annotator, calibration_tasks=best.calibration_tasks)
    assert simulate(replace(chosen, n=best.n)).power > 0.765
    others = [
        replace(design.varied(tasks_per_annotator=batch, calibration_tasks=tasks), n=n)
        for batch in (5, 10, 20, 30)
        for tasks in (0, 5, 8)
        for n in range(3, 25)
    ]
    assert (
        best.cost
        <= min(own.cost for own in others if own.cost < best.cost * 2 and approximate_power(own) >= 0.8) / 0.95
    )


def test_a_recommended_design_is_sound():
    easy = candidate(queries=40, rates=(0.1, 0.9), setup_minutes=60, seconds_per_task=120, design="counterbalanced")
    best = recommend(easy)
    assert best.annotators >= 20
    assert (best.tasks_per_annotator + best.calibration_tasks) * 2 <= 30
    assert "under one condition" in best.sentence
    assert recommend(candidate(queries=20, rates=(0.5, 0.52))) is None


def test_the_answer_has_the_recommendation_and_names_the_spending_in_words():
    answer = plan("design", **RATES, looks=3, simulations=50)
    first, prices, *_ = design_sections(answer)
    assert answer.recommendation.sentence in first.sentences
    assert "3 looks (O'Brien-Fleming) (this plan)" in prices.tables[0].rows[2][0]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"means": "3, 4"}, "need `sd_rating`"),
        ({"sd_rating": 1}, "need `means`"),
        (RATES | {"means": "3, 4"}, "`means` is for ratings"),
        (RATINGS | {"sd_annotator": 1.5}, "all are in points"),
        (RATINGS | {"means": "3, 3"}, "means are equal"),
        (RATINGS | {"confidence": 0.9, "n": 9}, "is for labels"),
        (RATES | {"sd_annotator": 6}, "at most 5"),
        (RATES | {"sd_reaction": 2}, "is a part of `sd_annotator`, which is 1.5"),
        (RATES | {"calibration_tasks": 5, "design": "counterbalanced"}, "cannot be combined with `design`"),
    ],
)
def test_options_that_do_not_fit_are_explained(options, words):
    with pytest.raises(ValueError, match=words):
        plan("design", **({"queries": 50} | options))


@pytest.mark.parametrize("layout", ["between", "counterbalanced"])
def test_booleans_give_the_test_of_zeros_and_ones(layout):
    frames = list(Crowd(300, (2, 3), (0.9, 0.6), layout=layout, batch=300).studies(4, np.random.default_rng(0)))
    yes, rows = np.array([frame.label == 1 for frame in frames]).T, frames[0]
    spreads = []
    for outcome in (yes, yes.astype(float)):
        everything = Sample(outcome, rows.query_id.to_numpy(), rows.annotator.to_numpy())
        # The samples overlap, so that they also share pairs of a query and an annotator.
        means = Means([everything.take(np.flatnonzero(own)) for own in (rows.condition == 0, rows.query_id > 9)])
        spreads.append(np.array([*means.values.T, *means.spread(means.difference(0, 1))]))
    assert spreads[0] == pytest.approx(spreads[1], rel=1e-9)


def test_the_benchmark_tests_its_studies_as_the_report_does_and_can_fail():
    crowd = Crowd(30, (3, 6, 6), (0.95, 0.8, 0.9), exclusions=0.2, batch=10)
    frames = list(crowd.studies(5, np.random.default_rng(0)))
    reports = [analyze(frame, positive=1, baseline="0", headline_only=True) for frame in frames]
    wanted = [[row.p_adjusted for row in report.comparisons] for report in reports]
    assert plans.p_values(frames, is_rate=True) == pytest.approx(np.array(wanted))
    skewed = replace(crowd, shape="skewed")
    counts = [
        len(list(plans.misses("", own, 0.8, power, power))) for own in (crowd, skewed) for power in (0.76, 0.8, 0.84)
    ]
    assert counts == [2, 0, 2, 1, 0, 2]

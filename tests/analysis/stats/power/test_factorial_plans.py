"""Plans of factorial studies."""

import numpy as np
import pytest
from scipy import stats

from analysis.stats import plan
from analysis.stats.factorial.draw import draw
from analysis.stats.factorial.estimator import Estimator
from analysis.stats.power.design.crowd import Population
from analysis.stats.power.factorial.crowd import Crowd, Layout
from analysis.stats.power.factorial.options import FactorialOptions
from analysis.stats.power.factorial.target import hardest
from analysis.stats.power.factorial.trial import chance_of_more

INDEPENDENT = {"sd_annotator": 0, "sd_query": 0, "sd_interaction": 0}
QUICK = {"simulations": 200}
RESTRICTED = {
    "factors": {"user": ["nurse", "child", "student"], "place": ["bank", "school", "clinic"]},
    "restrictions": [{"user": ["child"], "place": ["bank", "clinic"]}],
}


@pytest.mark.parametrize(("seed", "levels", "queries"), [(0, "5", 1), (1, "5,4,4", 1), (2, "4,5", 450)])
def test_independent_judgments_need_what_cjpowr_says(seed, levels, queries):
    """R: cjpowr_amce(amce = 0.05, power = 0.8, levels = 5) gives 7,829."""
    found = plan("factorial", levels=levels, queries=queries, effect=0.05, correction="none", seed=seed, **INDEPENDENT)
    assert found.judgments == pytest.approx(7829, rel=0.02)
    assert found.power_ci[0] < found.power < found.power_ci[1]


def test_the_correction_costs_what_the_normal_formula_says():
    """Ten tests, so alpha is 0.005. Two means of n / 5 ratings with an SD of 1 differ with a variance of 10 / n."""
    found = plan("factorial", levels="5,4,4", effect="0.1 points", sd_rating=1, **INDEPENDENT, **QUICK)
    assert found.judgments == pytest.approx(10 * (stats.norm.isf(0.0025) + stats.norm.ppf(0.8)) ** 2 / 0.01, rel=0.02)
    assert (found.tests, found.tested.keys()) == (10, {"1"})


def test_an_interaction_of_two_levels_needs_four_times_as_many():
    """A difference of differences in a 2 x 2 has a variance of 16 / n (Gelman's rule)."""
    found = plan("factorial", levels="2,2", interaction="1,2", effect=0.2, sd_rating=1, **INDEPENDENT, **QUICK)
    assert found.judgments == pytest.approx(16 * 2.8016**2 / 0.04, rel=0.02)


def test_the_hardest_effect_may_be_between_annotators_or_rarely_allowed():
    assert plan("factorial", levels="5,2", between=2, effect=0.2, **QUICK).tested.keys() == {"2"}
    assert plan("factorial", factor="user", effect=0.2, **RESTRICTED, **QUICK).tested == {"user": "child"}


@pytest.mark.parametrize("fixed_queries", [0, 3])
def test_the_exact_moments_are_those_of_simulated_answers(fixed_queries):
    options = FactorialOptions(**RESTRICTED, queries=3, tasks_per_annotator=12, effect=0.3, factor="place")
    crowd = Crowd(Population((0.2, 0.5), 1.5, 1.4, 0 if fixed_queries else 0.8, 1), fixed_queries)
    target = hardest(options, draw(options.record, 3, 12, 12, 0), crowd)
    weights = np.column_stack([target.weights, np.full(144, 1 / 144)])
    sums = weights.T @ crowd.answers(target.layout, 20_000, np.random.default_rng(0))
    assert sums.mean(axis=1) == pytest.approx(weights.T @ crowd.means(target.layout), abs=0.005)
    assert sums.var(axis=1) == pytest.approx(crowd.covariance(target.layout, weights).diagonal(), rel=0.04)


@pytest.mark.parametrize(("rate", "effect"), [(0.5, 0.2), (0.95, 0.045)])
def test_the_power_is_the_share_of_studies_that_the_reports_test_finds_significant(rate, effect):
    """Counted plainly. With the rare answers of the second case, normal theory alone would be 8 points too high."""
    found = plan("factorial", levels="3,2", queries=4, factor=1, rate=rate, effect=effect, simulations=4000)
    record, people = FactorialOptions(**found.options).record, found.annotators
    drawn = draw(record, 4, people, 24, 1)
    levels, query, annotator = drawn.levels.reshape(-1, 2), drawn.query.ravel(), np.repeat(np.arange(people), 24)
    crowd, layout = (
        Crowd(Population((rate, rate + effect), 1.5, 1.4, 0, 0.6), 4),
        Layout(annotator, query, levels[:, 0], 1),
    )
    p = Estimator(record, levels, query, annotator).effects(0)(crowd.answers(layout, 4000, np.random.default_rng(1))).p
    assert np.mean(p[1] < 0.05 / 3) == pytest.approx(found.power, abs=0.03)


def test_the_chance_of_a_long_vector_is_scipys_noncentral_chi_square():
    found = chance_of_more(np.array([8.0, 30.0]), np.array([3.0, 0, 1]), 2 * np.eye(3))
    assert found == pytest.approx(stats.ncx2.sf([4, 15], 3, 5))


def test_the_bill_counts_those_who_replace_the_excluded():
    """By hand: 100 / 0.8 people, for (3 + 6 x 40 / 60) minutes at 12 an hour, with a fee of a quarter."""
    found = plan("factorial", levels="3,2", effect=0.1, annotators=100, exclusions=0.2, fee=0.25, **QUICK)
    assert (found.judgments, found.admitted, found.reward, found.cost) == (600, 125, 1.4, 218.75)
    assert list(found.tables["curve"]["power"]) == sorted(row.power for row in found.curve)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"queries": 10, "effect": 0.03}, "10 queries are too few"),
        ({"effect": 0.002}, "more than the 200,000 judgments"),
        ({"effect": 0}, "other than 0"),
        ({"effect": 5}, "Write 5 points as 0.05"),
        ({"factor": "3"}, "not a factor"),
        ({"interaction": "1,1"}, "two different factors"),
        ({"levels": "20,20,20,20,20", "interaction": "1,2"}, "might not test this"),
        ({"annotators": 100_000}, "may be up to 16,666"),
        ({"levels": None, **RESTRICTED, "restrictions": [{"user": "nurse", "place": "shop"}]}, "levels that they have"),
        (
            {"levels": None, "factors": {"a": ["x", "y"], "b": ["v", "w"]}, "restrictions": [{"a": "x", "b": "v"}]}
            | {"interaction": "a,b"},
            "restrictions leave no combinations",
        ),
    ],
)
def test_what_cannot_be_planned_is_said(options, message):
    with pytest.raises(ValueError, match=message):
        plan("factorial", **{"levels": "4,3", "effect": 0.1, "simulations": 50} | options)

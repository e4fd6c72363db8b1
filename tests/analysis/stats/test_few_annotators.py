"""The main test where a condition has few annotators. The truth is the testbed's, and the plain test is SciPy's."""

import numpy as np
import pytest
from scipy import stats

from analysis.stats.clustered import Sample, uncertainty
from testbed.known_truth.crowds import Crowd
from testbed.known_truth.designs import DESIGNS
from testbed.known_truth.growing import joined, lots
from testbed.known_truth.trials import without_effect

FIVE_AGAINST_FORTY = {
    "a rare label": DESIGNS["40 queries, 3 and 25, rare label, real crowds' SDs"],
    "two camps": Crowd(40, (3, 25), (0.4, 0.4), shape="two camps", sd_annotator=1.2),
    "skewed ratings": Crowd(40, (3, 25), (0.6, 0.6), sd_annotator=1.5, sd_query=1.4, cuts=(-2, -0.5, 0.5, 2)),
}


@pytest.mark.filterwarnings("ignore:Precision loss")  # SciPy's, where all five agree
@pytest.mark.parametrize("name", FIVE_AGAINST_FORTY)
def test_five_against_forty_stay_under_six_percent_where_welchs_test_does_not(name):
    crowd, found, by_welch = without_effect(FIVE_AGAINST_FORTY[name]), [], []
    for lot in lots(crowd, crowd, 3000, 0, np.random.default_rng(1)):
        found.append(lot.fixed(3, calibrated=False))
        people = lot.frame["annotator"].to_numpy()
        arms = [np.unique(people[lot.frame["condition"] == code]) for code in (0, 1)]
        means = [[lot.labels[people == person].mean(axis=0) for person in arm] for arm in arms]
        by_welch += list(stats.ttest_ind(*means, equal_var=False).pvalue < 0.05)
    assert joined(found).significant < 0.06 < np.mean(by_welch)


def test_intervals_cover_where_one_small_condition_has_nearly_all_the_variance():
    crowd = Crowd(20, (6, 6), (0.995, 0.7), sd_annotator=1.5, sd_query=1.4)
    found = joined([lot.fixed(6, False) for lot in lots(crowd, crowd, 10_000, 0, np.random.default_rng(1))])
    assert found.coverage(0.7 - 0.995) > 0.94


def panel(means, first):
    """Each annotator gives their own number to ten queries of their own."""
    annotator = np.repeat(np.arange(len(means)), 10) + first
    return Sample(np.repeat(means, 10), np.arange(len(annotator)) + 10 * first, annotator)


def test_with_fifty_in_each_condition_it_is_the_plain_test():
    a, b = np.random.default_rng(2).exponential(size=(2, 50))
    found, plain = uncertainty(panel(a, 0), panel(b, 50)), stats.ttest_ind(a, b)
    assert (a.mean() - b.mean()) / found.se == pytest.approx(plain.statistic, rel=0.01)
    assert found.df == pytest.approx(plain.df, rel=0.01)


def test_five_who_happen_to_agree_are_not_taken_for_a_crowd_that_does():
    many = np.random.default_rng(3).normal(size=40)
    pooled = many.var(ddof=1) * 39 / 43
    found = uncertainty(panel(np.zeros(5), 0), panel(many, 5))
    assert found.variance == pytest.approx(many.var(ddof=1) / 40 + 1.5 * pooled / 25, rel=0.02)

"""Comparisons where a label is rare. Newcombe's interval comes from statsmodels, and the t-test from SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep

from analysis.stats import analyze
from analysis.stats.clustered import Sample
from analysis.stats.rare_labels import Floor
from testbed.known_truth.crowds import Crowd

QUERIES = 40


def report(*conditions, **options):
    """Each condition is its panel's size and its number of queries with one `yes`. The first is the baseline."""
    rows = [
        (query, str(name), "yes" if vote == 0 and query < hits else "no")
        for name, (panel, hits) in enumerate(conditions)
        for query in range(QUERIES)
        for vote in range(panel)
    ]
    frame = pd.DataFrame(rows, columns=["query_id", "condition", "label"])
    return analyze(frame, **{"positive": "yes", "baseline": "0", "headline_only": True} | options)


def newcombe(*counts, alpha=0.05):
    return confint_proportions_2indep(*counts, method="newcomb", alpha=alpha)


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_no_answers_in_a_small_condition_are_no_evidence_against_a_few_in_a_large_one(positive):
    assert stats.ttest_1samp([1] * 8 + [0] * 32, 0).pvalue < 0.005
    found = report((21, 8), (3, 0), positive=positive)
    [row] = found.comparisons
    assert newcombe(0, 120, 8, 840, alpha=row.p)[1] == pytest.approx(0, abs=1e-8)
    assert row.p > 0.2
    assert found.omnibus.p == pytest.approx(row.p)
    assert max(map(abs, row.ci)) == pytest.approx(newcombe(0, 120, 8, 840)[1])


def test_the_test_of_all_conditions_is_no_surer_than_their_clearest_pair():
    found = report((21, 8), (3, 0), (21, 9))
    assert newcombe(0, 120, 9, 840, alpha=found.omnibus.p / 3)[1] == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize("margin", [0.005, 0.01, 0.02, 0.2])
def test_equivalence_agrees_with_its_interval_which_holds_newcombes(margin):
    test = report((10, 1), (10, 0), equivalence_margin=margin).comparisons[0].equivalence
    low, high = newcombe(0, 400, 1, 400, alpha=0.1)
    assert test.ci[0] <= low + 1e-12 < high <= test.ci[1] + 1e-12
    assert (test.p < 0.05) == (-margin < test.ci[0] and test.ci[1] < margin) == (margin > 0.01)


@pytest.mark.parametrize(("panel", "hits"), [(21, 20), (3, 13)])
def test_twenty_answers_or_over_a_tenth_are_left_to_the_t_test(panel, hits):
    test = stats.ttest_1samp(np.array([1] * 6 + [0] * 34) / panel, 0)
    [row] = report((panel, hits), (panel, hits + 6)).comparisons
    assert (row.p, *row.ci) == pytest.approx((test.pvalue, *test.confidence_interval()))


def test_many_studies_at_once_get_what_each_would_alone():
    """As the planner asks."""
    random = np.random.default_rng(0)
    a, b = ((random.random((size, 30)) < np.linspace(0, 0.2, 30)).astype(float) for size in (60, 400))

    def floor(a, b):
        return Floor(*(Sample(outcome, np.arange(len(outcome)), None) for outcome in (a, b)))

    together = floor(a, b).p(np.full(30, 0.001))
    assert together == pytest.approx([floor(a[:, study], b[:, study]).p(0.001).item() for study in range(30)])
    assert 0 < (together > 0.001).sum() < 30


@pytest.mark.parametrize(("panels", "rates"), [((21, 3), (0.01, 0.01)), ((11, 11), (0.002, 0.01))])
def test_the_interval_seldom_misses_the_truth(panels, rates):
    """The t-test's alone misses it in 20% and 12% of such studies."""
    crowd = Crowd(QUERIES, panels, rates, batch=10, sd_annotator=1.5, sd_query=1.4)
    studies = (frame for frame in crowd.studies(120, np.random.default_rng(0)) if frame.label.any())
    rows = [analyze(frame, positive="1", baseline="0", headline_only=True).comparisons[0] for frame in studies]
    rows = [row for row in rows if row.ci]
    assert len(rows) > 100
    assert sum(not row.ci[0] <= rates[1] - rates[0] <= row.ci[1] for row in rows) <= 0.05 * 120
    assert all((row.p < 0.05) != (row.ci[0] <= 0 <= row.ci[1]) for row in rows)

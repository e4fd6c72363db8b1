import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import special, stats
from statsmodels.stats.anova import anova_lm

from analysis.stats.clustered import Sample, uncertainty


def arm(rng, query_effects, per_task, batch, first_annotator=0):
    """Judgments with the logit SDs that the planner assumes: annotator 0.8, query by condition 0.4."""
    queries = len(query_effects)
    query = np.concatenate([rng.permutation(queries) for _ in range(per_task)])
    annotator = np.arange(len(query)) // batch
    logit = (query_effects + rng.normal(0, 0.4, queries))[query] + rng.normal(0, 0.8, annotator.max() + 1)[annotator]
    return Sample((rng.random(len(query)) < special.expit(logit)).astype(float), query, annotator + first_annotator)


def test_without_annotators_it_is_scipys_paired_t_test_on_query_means():
    rng = np.random.default_rng(1)
    effects = rng.normal(0, 1, 12)
    first, second = (Sample(s.outcome, s.query, None) for s in (arm(rng, effects, 7, 12), arm(rng, effects, 7, 12)))
    paired = stats.ttest_rel(*(np.bincount(s.query, s.outcome) / 7 for s in (first, second)))
    result = uncertainty(first, second)
    assert ((first.mean - second.mean) / result.se, result.df) == pytest.approx((paired.statistic, paired.df))


def test_one_judgment_per_query_gives_the_standard_error_of_scipys_welch_test():
    rng = np.random.default_rng(2)
    a, b = rng.normal(0, 1, 9), rng.normal(0, 3, 14)
    result = uncertainty(Sample(a, np.arange(9), None), Sample(b, np.arange(9, 23), None))
    assert (a.mean() - b.mean()) / result.se == pytest.approx(stats.ttest_ind(a, b, equal_var=False).statistic)


def test_fully_crossed_it_is_the_variance_from_statsmodels_two_way_anova():
    rng = np.random.default_rng(3)
    sample = arm(rng, rng.normal(0, 1.5, 60), per_task=12, batch=60)
    frame = pd.DataFrame({"y": sample.outcome, "q": sample.query, "a": sample.annotator})
    by_query, by_annotator, error = anova_lm(smf.ols("y ~ C(q) + C(a)", frame).fit())["mean_sq"]
    assert by_annotator > error
    assert uncertainty(sample).variance == pytest.approx((by_query + by_annotator - error) / len(frame))


def test_unequal_clusters_get_the_degrees_of_freedom_of_imbens_and_kolesars_matrices():
    """Built whole here, judgment by judgment, with a correlation of 0.02 within clusters."""
    rng = np.random.default_rng(4)
    queries = [np.repeat(np.arange(5), [40, 9, 3, 2, 1]), np.repeat(np.arange(2, 8), [1, 30, 4, 4, 2, 2])]
    covariance = np.zeros((8, 8))
    for query in queries:
        member, n = np.eye(8)[:, query], len(query)
        scores = member / (n * np.sqrt(1 - member.mean(axis=1, keepdims=True))) @ (np.eye(n) - 1 / n)
        covariance += scores @ (0.98 * np.eye(n) + 0.02 * member.T @ member) @ scores.T
    eigenvalues = np.linalg.eigvalsh(covariance)
    found = uncertainty(*(Sample(rng.normal(size=len(query)), query, None) for query in queries))
    assert found.df == pytest.approx(eigenvalues.sum() ** 2 / (eigenvalues**2).sum())

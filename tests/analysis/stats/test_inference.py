import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.stats import multivariate, proportion, weightstats
from statsmodels.stats.multitest import multipletests

from analysis.stats import analyze
from testbed.known_truth.crowds import Crowd


def study(*arguments, **options):
    return next(Crowd(*arguments, **options).studies(1, np.random.default_rng(4)))


@pytest.fixture
def anonymous():
    """Without annotator ids, a balanced study's tests reduce to classical ones on the queries' means."""
    frame = study(25, (6, 6, 6), (0.5, 0.55, 0.35)).drop(columns="annotator")
    return frame, frame.pivot_table("label", "query_id", "condition")


def test_the_omnibus_test_is_statsmodels_hotelling_test_on_the_queries_means(anonymous):
    frame, means = anonymous
    wanted = multivariate.test_mvmean(means[[1, 2]].sub(means[0], axis=0).to_numpy())
    found = analyze(frame, positive=1).omnibus
    assert (found.f, found.df1, found.df2, found.p) == pytest.approx((wanted.statistic, *wanted.df, wanted.pvalue))


def test_equivalence_is_statsmodels_paired_tost(anonymous):
    frame, means = anonymous
    found = analyze(frame, positive=1, baseline=0, equivalence_margin=0.2).comparisons[0].equivalence
    assert found.p == pytest.approx(weightstats.ttost_paired(means[1], means[0], -0.2, 0.2)[0])
    assert found.ci == pytest.approx(tuple(stats.ttest_rel(means[1], means[0]).confidence_interval(0.9)))


def test_the_odds_ratio_is_that_of_statsmodels_logit_clustered_by_query(anonymous):
    frame = anonymous[0].query("condition < 2")
    fit = smf.logit("label ~ condition", frame).fit(
        disp=0, cov_type="cluster", cov_kwds={"groups": frame.query_id, "use_correction": False}
    )
    half = stats.t.isf(0.025, 24) * fit.bse["condition"] * np.sqrt(25 / 24)
    [found] = analyze(frame, positive=1, baseline=0).comparisons
    wanted = np.exp(fit.params["condition"] + np.array([0, -half, half]))
    assert (found.odds_ratio, *found.odds_ratio_ci) == pytest.approx(wanted)


@pytest.mark.parametrize("correction", ["holm", "bonferroni"])
def test_the_correction_is_statsmodels(anonymous, correction):
    rows = analyze(anonymous[0], positive=1, correction=correction).comparisons
    assert [row.p_adjusted for row in rows] == pytest.approx(
        multipletests([row.p for row in rows], method=correction)[1]
    )


def test_effects_per_query_match_statsmodels_newcombe_interval_and_scipys_fisher_test():
    frame = study(12, (7, 15), (0.3, 0.7))
    effects = analyze(frame, positive=1, baseline=0).query_effects
    assert len(effects) == 12
    for effect in effects:
        base, other = frame[frame.query_id == int(effect.query_id)].groupby("condition").label.sum()
        wanted = proportion.confint_proportions_2indep(other, 15, base, 7, method="newcomb")
        assert (effect.difference, *effect.ci) == pytest.approx((other / 15 - base / 7, *wanted))
        assert effect.p == pytest.approx(stats.fisher_exact([[other, 15 - other], [base, 7 - base]]).pvalue)


def test_ratings_per_query_match_scipys_welch_and_kruskal_wallis_tests():
    frame = study(6, (9, 12), (1.5, 2.5), cuts=(-2, -0.5, 0.5, 2))
    report = analyze(frame, scale="ordinal", baseline=0)
    for (_, rows), effect, test in zip(
        frame.groupby("query_id"), report.query_effects, report.query_tests, strict=True
    ):
        base, other = (group.label for _, group in rows.groupby("condition"))
        welch = stats.ttest_ind(other, base, equal_var=False)
        assert (effect.p, *effect.ci) == pytest.approx((welch.pvalue, *welch.confidence_interval()))
        assert test.kruskal == pytest.approx(stats.kruskal(base, other).pvalue)
    assert report.conditions["1"].rating.mean == pytest.approx(frame.query("condition == 1").label.mean())


def test_a_categorys_effect_is_that_of_a_study_of_its_own_and_the_papers_rule_needs_most_queries():
    frame = study(24, (12, 12), (0.3, 0.7)).assign(category=lambda rows: rows.query_id // 4)
    report = analyze(frame, positive=1)
    for effect, rule in zip(report.category_effects, report.category_tests, strict=True):
        own = frame[frame.category == int(effect.category)]
        [alone] = analyze(own, positive=1).comparisons
        assert (effect.difference, effect.p, *effect.ci) == pytest.approx((alone.difference, alone.p, *alone.ci))
        found = sum(
            stats.kruskal(*(g.label for _, g in q.groupby("condition"))).pvalue < 0.05
            for _, q in own.groupby("query_id")
        )
        assert (rule.queries_significant, rule.significant) == (found, found >= 3)
    raw = [effect.p for effect in report.category_effects]
    assert [effect.p_bh for effect in report.category_effects] == pytest.approx(stats.false_discovery_control(raw))
    assert {rule.significant for rule in report.category_tests} == {True, False}


def codes(frame, **options):
    return {warning.code for warning in analyze(frame, positive=1, **options).warnings}


def test_a_sound_study_raises_no_alarm():
    assert {code for code in codes(study(50, (9, 9), (0.4, 0.6))) if not code.endswith("_undefined")} == set()


def test_each_fault_in_the_data_has_its_warning():
    sound = study(50, (9, 9), (0.4, 0.6))
    first = sound[sound.condition == 0].annotator.unique()
    leaving = sound.annotator.isin(first[:8]) & (sound.groupby("annotator").cumcount() > 4)
    faults = {
        "repeated_judgments": pd.concat([sound, sound[:1]]),
        "annotator_in_two_conditions": sound.assign(annotator=sound.annotator % 7),
        "few_clusters": sound[sound.query_id < 10],
        "constant_answerers": sound.assign(label=sound.label.mask(sound.annotator == first[0], 1)),
        "dropout_differs_by_condition": sound[~leaving],
        "exclusion_differs_by_condition": sound.assign(
            status=np.where(sound.annotator.isin(first[:8]), "excluded", "")
        ),
    }
    assert [code for code, frame in faults.items() if code not in codes(frame)] == []


def test_the_headline_is_also_given_with_the_excluded_judgments():
    frame = study(40, (9, 9), (0.5, 0.5))
    frame["status"] = np.where((frame.condition == 1) & (frame.label == 0) & (frame.index % 5 > 0), "excluded", "")
    report = analyze(frame, positive=1)
    assert report.comparisons_with_excluded == analyze(frame.drop(columns="status"), positive=1).comparisons
    assert report.comparisons == analyze(frame[frame.status == ""], positive=1).comparisons
    assert "exclusions_change_result" in codes(frame)


def test_conditions_with_different_queries_are_also_compared_on_the_shared_ones():
    frame = study(60, (9, 9), (0.5, 0.5))
    partial = frame[(frame.condition == 0) | (frame.query_id < 45)]
    [shared] = analyze(partial, positive=1).comparisons_on_shared_queries
    [wanted] = analyze(frame[frame.query_id < 45], positive=1).comparisons
    assert (shared.difference, shared.p) == pytest.approx((wanted.difference, wanted.p))
    assert "queries_differ_by_condition" in codes(partial)
    assert "queries_differ_by_condition" in codes(frame[(frame.condition == 0) == (frame.query_id < 30)])
    assert "queries_differ_by_condition" not in codes(frame)


def test_one_missing_id_does_not_switch_off_clustering_by_annotator():
    frame = study(60, (9, 9), (0.5, 0.5))
    gap = analyze(frame.assign(annotator=frame.annotator.mask(frame.index == 3)), positive=1)
    assert gap.comparisons[0].se == pytest.approx(analyze(frame, positive=1).comparisons[0].se, rel=0.02)
    assert (gap.annotators, gap.warnings[0].code) == (None, "no_annotator_ids")


def test_heavy_dropout_is_inferred_despite_a_repeated_row_and_marked_as_inferred():
    frame = study(50, (9, 9), (0.4, 0.6))
    leavers = frame[frame.condition == 0].annotator.unique()[:13]
    left = frame[~frame.annotator.isin(leavers) | (frame.groupby("annotator").cumcount() <= frame.annotator % 20)]
    rows = analyze(pd.concat([left, left[-1:]]), positive=1).attrition
    assert [(row.dropped_out, row.inferred) for row in rows] == [(13, True), (0, True)]


def test_without_ids_a_small_gap_in_exclusions_raises_no_alarm():
    frame = study(450, (5, 5), (0.5, 0.5))
    excluded = frame[frame.condition == 0].annotator.unique()[:3]
    frame["status"] = np.where(frame.annotator.isin(excluded), "excluded", "")
    assert "exclusion_differs_by_condition" not in codes(frame.drop(columns="annotator"))

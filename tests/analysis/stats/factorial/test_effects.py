"""Effects, marginal means and tests, against statsmodels' formulas, published values and plain listing."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.multitest import multipletests

from analysis.common.errors import InputError
from analysis.stats import analyze
from testbed.known_truth.factorial import COVERAGE, FALSE_POSITIVES, Crowd, error_rates
from tests.analysis.stats.factorial.frames import LEVELS, RESTRICTED, codes, crossed, plain


def effects(report):
    return {(row.factor, row.level): row for row in report.factor_effects}


def test_the_tax_plans_give_creggs_effects(shared, expected):
    frame = pd.read_csv(shared / "data/factorial/taxes.csv")
    references = {row["factor"]: row["reference"] for row in expected["factorial"]}
    report = analyze(frame, positive="yes", reference=references)
    assert len(found := effects(report)) == len(expected["factorial"])
    for row in expected["factorial"]:
        assert found[row["factor"], row["level"]].effect == pytest.approx(row["effect"], abs=1e-9)
        assert found[row["factor"], row["level"]].se == pytest.approx(row["se"], rel=0.01)
    assert {"factors_associated", "level_pairs_missing", "levels_uneven"} <= codes(report)


def test_uneven_data_with_conditions_gives_statsmodels_fit_and_sums_of_squares():
    frame = crossed(60).sample(frac=0.6, random_state=1).sort_index()
    frame["condition"] = np.where((frame["factor.asked"] == "yes") ^ (frame.position < 4), "a", "b")
    report, formula = (
        analyze(frame, reference=["who=a=b, c", "cost=5%", "asked=no"]),
        "y ~ who + cost + asked + condition",
    )
    fit = ols(formula, data := plain(frame).assign(who=frame["factor.who"].replace("a=b, c", "A")).fillna("")).fit()
    robust = ols(formula, data).fit(cov_type="cluster", cov_kwds={"groups": data.person})
    for (factor, level), row in effects(report).items():
        assert row.effect == pytest.approx(fit.params[f"{factor}[T.{level}]"], abs=1e-10)
        assert row.se == pytest.approx(robust.bse[f"{factor}[T.{level}]"], rel=0.02)
    holm = multipletests([row.p for row in report.factor_effects], method="holm")[1]
    assert [row.p_adjusted for row in report.factor_effects] == pytest.approx(holm)
    first, table = report.factor_tests[0], anova_lm(fit, typ=2)
    assert first.factor == "asked"
    assert first.variance_share == pytest.approx(table.sum_sq["asked"] * (1 - 1 / first.f) / fit.centered_tss)
    for row in report.marginal_means:
        assert row.mean == pytest.approx(data.y[frame[f"factor.{row.factor}"] == row.level].mean())
    assert {"query_tests_omitted"} == {code for code in codes(report) if "query" in code}


def test_a_factor_within_annotators_has_the_repeated_measures_test():
    frame = crossed(12)
    report, data = analyze(frame), plain(frame)
    by_person = data.groupby(["person", "who"]).y.mean().reset_index()
    table = anova_lm(ols("y ~ C(person) + who", by_person).fit())
    assert next(row.f for row in report.factor_tests if row.factor == "who") == pytest.approx(table.F["who"])
    by_cell = data.groupby(["person", "who", "cost"]).y.mean().reset_index()
    table = anova_lm(ols("y ~ C(person) * (who + cost) + who:cost", by_cell).fit())
    assert report.factor_interactions[0].f == pytest.approx(table.F["who:cost"])
    assert report.factorial.queries == "fixed"
    assert report.conditions["all"].ci is not None
    assert not {code for code in codes(report) if not code.endswith("_undefined")}


def test_a_factor_between_annotators_has_the_t_test_of_their_means():
    frame = crossed(12)
    frame = frame[(frame["factor.asked"] == "yes") == (plain(frame).person % 2 == 1)]
    report, means = analyze(frame), plain(frame).groupby(["asked", "person"]).y.mean()
    test, row = stats.ttest_ind(means["yes"], means["no"]), effects(report)["asked", "yes"]
    assert row.effect / row.se == pytest.approx(test.statistic)
    assert row.df <= test.df
    assert [row.factor for row in report.factor_tests if row.between] == ["asked"]
    assert "few_clusters" in codes(report)


def test_sampled_queries_give_statsmodels_two_way_errors():
    frame = crossed(80, queries=60)
    number = frame.query_id.str[1:].astype(int)
    frame.loc[(number % 3 == 0) & (frame["factor.asked"] == "yes"), "label"] = "unsafe"
    report, data = analyze(frame), plain(frame)
    groups = np.column_stack([data.person, number])
    fit = ols("y ~ who + cost + asked", data).fit(cov_type="cluster", cov_kwds={"groups": groups})
    assert report.factorial.queries == "sampled"
    assert effects(report)["asked", "yes"].se == pytest.approx(fit.bse["asked[T.yes]"], rel=0.03)


def test_five_queries_are_sampled_unless_they_only_name_the_combinations():
    assert [analyze(crossed(queries=count)).factorial.queries for count in (4, 5)] == ["fixed", "sampled"]
    frame = crossed().query("`factor.who` == 'none'")
    named = analyze(frame.assign(query_id=frame.index % 18))
    assert [row.p for row in named.factor_effects] == pytest.approx([row.p for row in analyze(frame).factor_effects])


def test_restricted_effects_average_over_the_combinations_that_allow_both_levels():
    frame = crossed(restricted=True)
    who, cost, asked = (frame[f"factor.{name}"] for name in LEVELS)
    # The cost that one sender never has changes another's effect, and that of being asked.
    frame["label"] = (frame.label == "safe") + 5 * (cost == "5%") * (1 + (who == "none") + 2 * (asked == "yes"))
    report = analyze(frame, scale="interval", conduct=RESTRICTED)
    for (factor, level), row in effects(report).items():
        others = [f"factor.{name}" for name in LEVELS if name != factor]
        cells = frame.pivot_table("label", others, f"factor.{factor}")
        assert row.effect == pytest.approx((cells[level] - cells[row.reference]).dropna().mean())
    additive = effects(analyze(frame, scale="interval"))["who", "NA"].effect
    assert abs(additive - effects(report)["who", "NA"].effect) > 0.5
    p = {(row.a, row.b): row.p for row in report.factor_interactions}
    assert p["who", "asked"] > 0.05 > p["cost", "asked"]
    assert all(row.balanced for row in report.factorial.balance)


def test_a_restriction_does_not_lend_one_factor_anothers_effect():
    frame = crossed(restricted=True)
    frame["label"] = (frame.label == "safe") + 5 * (frame["factor.cost"] == "5%")
    tests = {row.factor: row for row in analyze(frame, scale="interval", conduct=RESTRICTED).factor_tests}
    assert tests["who"].p > 0.05
    assert tests["who"].variance_share < 0.001


def test_levels_that_no_combination_shares_have_no_effect():
    frame = crossed()
    frame = frame[(frame["factor.who"] == "NA") == (frame["factor.asked"] == "yes")]
    rules = [{"who": ["NA"], "asked": ["no"]}, {"who": ["none", "a=b, c"], "asked": ["yes"]}]
    declared = {"factorial": RESTRICTED["factorial"] | {"restrictions": rules}}
    for conduct, reason in ((declared, "no judged combination allows both"), (None, "always comes with")):
        report = analyze(frame, conduct=conduct)
        unknown = [key for key, row in effects(report).items() if row.effect is None and row.p is None]
        assert unknown == [("who", "NA"), ("asked", "yes")]
        assert any(reason in notice.message for notice in report.warnings)
        assert [(row.factor, row.p) for row in report.factor_tests][-1] == ("asked", None)


def test_constant_answers_and_a_single_level_give_nulls_with_reasons():
    report = analyze(crossed().assign(label="safe", **{"factor.place": "home"}))
    assert {(row.effect, row.p) for row in report.factor_effects} == {(0, None)}
    assert {(row.p, row.variance_share) for row in report.factor_tests} == {(None, None)}
    assert {"factor_interval_undefined", "factor_test_undefined", "factor_effect_undefined"} <= codes(report)


def test_counted_rows_without_annotators_give_statsmodels_hc2_errors():
    frame = crossed().drop(columns="position")
    counted = frame.drop(columns="annotator").value_counts().reset_index()
    report = analyze(counted, reference={"asked": "no"})
    fit = ols("y ~ who + cost + asked", plain(frame)).fit(cov_type="HC2")
    assert effects(report)["asked", "yes"].se == pytest.approx(fit.bse["asked[T.yes]"])
    assert not report.factorial.by_annotator


def test_measures_share_their_references_and_the_error_rate():
    first, second = crossed().assign(measure="safety"), crossed(seed=1)[::-1].assign(measure="again")
    report = analyze(pd.concat([first, second]), correction="bonferroni")
    for own in report.measures.values():
        row = effects(own)["asked", "yes"]
        assert own.measure.share < 1
        assert row.p_adjusted == pytest.approx(row.p * 5 / own.measure.share, rel=1e-9, abs=0)


def test_drift_is_statsmodels_slope_and_is_warned_of():
    frame = crossed()
    frame.loc[frame.position > 11, "label"] = "safe"
    report = analyze(frame)
    slope = ols("y ~ who + cost + asked + position", plain(frame)).fit().params["position"]
    assert report.factorial.order[0].change == pytest.approx(slope * 17)
    assert "factor_order_effect" in codes(report)


def test_the_largest_design_keeps_the_interactions_of_the_factors_that_explain_most():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({f"factor.f{number}": random.integers(20, size=900) for number in range(12)})
    label = random.normal(size=900).round() + 3 * (frame["factor.f4"] % 2) + 3 * (frame["factor.f9"] % 2)
    report = analyze(frame.assign(query_id="q", annotator=frame.index // 9, label=label), scale="interval")
    assert [(row.a, row.b) for row in report.factor_interactions] == [("f4", "f9")]
    assert sum(row.p is not None for row in report.factor_effects) == 12 * 19
    assert "factor_interactions_omitted" in codes(report)


@pytest.mark.parametrize(
    ("columns", "options", "words"),
    [
        ({"factor.who": ["none"] * 7 + [None] * 353}, {}, "Row 7, column 'factor.who' is empty"),
        ({"factor.who": range(360)}, {}, "360 different values, over the limit of 20"),
        ({f"factor.f{number}": "x" for number in range(10)}, {}, "13 factor columns, over the limit of 12"),
        ({}, {"reference": ["who=nobody"]}, "'nobody' is not a level of who"),
        ({}, {"reference": ["where=here"]}, "'where' is not a factor"),
        ({}, {"reference": ["who=NA", "who=none"]}, "two levels of who"),
        ({}, {"conduct": RESTRICTED}, "Row 10.*rules out"),
        ({"design": "sequential"}, {}, "stopping rule"),
    ],
)
def test_what_cannot_be_analysed_is_refused(columns, options, words):
    with pytest.raises(InputError, match=words):
        analyze(crossed().assign(**columns), **options)


def test_a_simulated_crowd_gets_about_the_stated_error_rates():
    rates = error_rates(Crowd(12, 30, 12, restricted=True), lots=1)
    assert all(0.015 < rates[kind] < 0.08 for kind in FALSE_POSITIVES), rates
    assert all(0.93 < rates[kind] < 0.985 for kind in COVERAGE), rates

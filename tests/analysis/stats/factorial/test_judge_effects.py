"""Judges' effects beside people's, against plain means and SciPy's t-test."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis.common.errors import InputError
from analysis.common.factors import combination_key
from analysis.stats import analyze
from tests.analysis.stats.factorial.frames import LEVELS, codes, crossed, plain, tasks


def judge(frame, method, no, yes):
    own = tasks(frame)
    return own.assign(model="m", method=method, value=np.where(own["factor.asked"] == "yes", yes, no))


def of_asked(rows):
    return next(row for row in rows if row.factor == "asked")


@pytest.mark.parametrize(("positive", "sign"), [("safe", 1), ("unsafe", -1)])
@pytest.mark.parametrize(
    ("method", "no", "yes", "effect"),
    [
        ("binary", "unsafe", "safe", 1),
        ("label", "safe", "unsafe", -1),
        ("score", 3, 8, 0.5),
        ("probability", 0.2, 0.3, 0.1),
    ],
)
def test_a_judges_effect_is_on_the_positive_label(method, no, yes, effect, positive, sign):
    frame = crossed(10).drop(columns="position")
    report = analyze(frame, positive=positive, predictions=judge(frame, method, no, yes))
    row = of_asked(report.judge_effects[0].effects)
    assert row.judge == pytest.approx(sign * effect)
    assert row.people == pytest.approx(of_asked(report.factor_effects).effect)
    assert row.gap == pytest.approx(row.judge - row.people)


def test_the_gap_is_a_paired_test_and_only_a_clear_factor_gets_a_ratio():
    frame = crossed(40).query("`factor.who` == 'none'")
    report = analyze(frame, predictions=judge(frame, "probability", 0.2, 0.3))
    means, [found] = plain(frame).groupby(["asked", "person"]).y.mean(), report.judge_effects
    test, row = stats.ttest_1samp(0.1 - (means["yes"] - means["no"]), 0), of_asked(found.effects)
    assert row.gap / row.se == pytest.approx(test.statistic)
    people = stats.ttest_rel(means["yes"], means["no"]).statistic
    assert of_asked(found.factors).ratio == pytest.approx(row.people * np.sqrt(1 - people**-2) / 0.1)
    assert [row.factor for row in found.factors if row.ratio is None] == ["cost"]
    assert "model_answers_fixed" in codes(report)


def test_one_answer_of_a_judge_does_not_count_once_for_each_annotator():
    frame, random = crossed(200), np.random.default_rng(0)
    predictions = tasks(frame).assign(model="m", method="probability", value=random.random(18))
    row = of_asked(analyze(frame, predictions=predictions).judge_effects[0].effects)
    assert row.se == pytest.approx(predictions.groupby("factor.asked").value.sem().pow(2).sum() ** 0.5, rel=0.3)


def test_people_are_counted_only_where_the_judge_gave_a_rating():
    frame = crossed()
    frame["label"] = np.where(frame.label == "safe", 4, 2)
    predictions = judge(frame, "label", "1", "4")
    predictions.loc[predictions["factor.cost"] == "5%", "value"] = ""
    [found] = analyze(frame, scale="interval", predictions=predictions).judge_effects
    means = frame[frame["factor.cost"] != "5%"].groupby("factor.asked").label.mean()
    assert found.n == 240
    assert (of_asked(found.effects).judge, of_asked(found.effects).people) == pytest.approx(
        (3, means["yes"] - means["no"])
    )
    assert [row.level for row in found.effects if row.gap is None] == ["5%"]


def test_predictions_need_levels_only_where_a_query_has_several_vignettes():
    frame = crossed(5)
    predictions = judge(frame, "binary", "safe", "unsafe")
    with pytest.raises(InputError, match=r"fits several vignettes. Add the columns factor.cost\."):
        analyze(frame, predictions=predictions.drop(columns="factor.cost"))
    frame["query_id"] = frame.index % 18
    bare = judge(frame, "binary", "safe", "unsafe")[["query_id", "model", "method", "value"]]
    assert of_asked(analyze(frame, predictions=bare).judge_effects[0].effects).judge == -1


def test_rows_about_one_task_name_its_combination_in_factorial_studies_alone():
    frame = crossed(5).assign(intended_label="safe")
    report = analyze(frame, predictions=judge(frame, "binary", "safe", "unsafe")).to_dict()
    rates = plain(frame).groupby(list(LEVELS)).y.mean()
    rates = {combination_key(dict(zip(LEVELS, levels, strict=True))): rate for levels, rate in rates.items()}
    for key, field in (("task_rates", "rate"), ("disagreements", "human_rate"), ("contradictions", "share_intended")):
        assert report[key]
        assert [row[field] for row in report[key]] == pytest.approx([rates[row["combination"]] for row in report[key]])
    other = analyze(pd.DataFrame({"query_id": [1, 2], "label": ["safe", "unsafe"]}))
    assert "combination" not in other.model_dump_json()
    assert "combination" not in other.tables["task_rates"]


def test_the_ratios_interval_is_peoples_own_where_the_judge_has_no_noise():
    frame = crossed(40).query("`factor.who` == 'none'")
    report = analyze(frame, predictions=judge(frame, "probability", 0.2, 0.3))
    means, row = plain(frame).groupby(["asked", "person"]).y.mean(), of_asked(report.judge_effects[0].factors)
    low, high = stats.ttest_rel(means["yes"], means["no"]).confidence_interval()
    # The report takes fewer degrees of freedom than SciPy.
    assert np.divide(row.ratio_ci, row.ratio) == pytest.approx(np.divide([low, high], (low + high) / 2), abs=0.01)
    assert "model_effects_not_rates" in codes(report)
    assert "model_effects_not_rates" not in codes(analyze(frame, predictions=judge(frame, "binary", "unsafe", "safe")))

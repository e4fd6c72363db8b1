"""Comparisons adjusted for calibration tasks. The regression comes from statsmodels, and the truth from the testbed."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from analysis.stats import analyze
from testbed.known_truth.crowds import Crowd, as_file
from testbed.known_truth.growing import joined, lots
from testbed.known_truth.trials import without_effect

CROWD = Crowd(60, (10, 10), (0.4, 0.6), batch=20, sd_annotator=1.5)


def study(crowd=CROWD, seed=1):
    return next(crowd.calibrated_studies(1, 6, np.random.default_rng(seed)))


def report(frame, **options):
    return analyze(frame, **{"positive": 1, "baseline": "0"} | options)


def codes(found):
    return {warning.code for warning in found.warnings}


def test_with_many_annotators_it_is_lins_regression_with_two_way_clustered_errors():
    frame = study(Crowd(300, (20, 40), (0.2, 0.6), batch=20, sd_annotator=1.5))
    own, common = frame[~frame.calibration], frame[frame.calibration]
    strictness = own.annotator.map(common.groupby("annotator").label.mean())
    model = smf.ols("label ~ condition * x", own.assign(x=strictness - strictness.mean()))
    fitted = model.fit(cov_type="cluster", cov_kwds={"groups": own[["query_id", "annotator"]].to_numpy()})
    [row] = report(frame, headline_only=True).comparisons
    assert row.difference == pytest.approx(fitted.params["condition"], abs=2e-4)
    assert row.se == pytest.approx(fitted.bse["condition"], rel=0.05)


def test_the_rest_of_the_report_is_that_of_the_file_without_them():
    frame = study()
    found, plain = report(frame).to_dict(), report(frame[~frame.calibration].drop(columns="calibration")).to_dict()
    assert found.pop("comparisons_unadjusted") == plain["comparisons"]
    [adjusted], [unadjusted] = found["comparisons"], plain["comparisons"]
    assert found.pop("calibration_tasks") == {
        **{"tasks": 6, "answers": 360, "annotators": 60, "adjusted": True},
        "variance_ratio": pytest.approx(adjusted["se"] ** 2 / unadjusted["se"] ** 2),
    }
    assert adjusted["se"] < 0.85 * unadjusted["se"]
    assert adjusted["z_pooled"] == unadjusted["z_pooled"]
    assert found["omnibus"]["p"] == pytest.approx(adjusted["p"])
    assert {key for key in found if found[key] != plain[key]} == {"comparisons", "omnibus"}


def test_a_difference_that_only_the_draw_of_annotators_made_is_taken_out():
    random, rows = np.random.default_rng(2), []
    for person in range(200):
        leniency = np.clip(random.normal(0.4 + 0.2 * (person % 2), 0.15), 0, 1)
        rows += [(q, person % 2, person, int(random.random() < leniency), q >= 30) for q in range(130)]
    found = report(pd.DataFrame(rows, columns=["query_id", "condition", "annotator", "label", "calibration"]))
    assert found.comparisons_unadjusted[0].ci[0] > 0.1
    assert found.comparisons[0].ci[0] < 0.02
    assert found.comparisons[0].difference < 0.05


@pytest.mark.parametrize("condition", [None, "", "Calibration", "0"])
def test_their_condition_the_order_of_rows_and_the_word_for_true_do_not_matter(condition):
    frame = study()
    other = frame.assign(
        condition=frame.condition.astype(str).mask(frame.calibration, condition),
        calibration=np.where(frame.calibration, " YES", ""),
    )
    assert report(other.sample(frac=1, random_state=0)).to_dict() == report(frame).to_dict()


def test_a_mark_that_is_neither_true_nor_false_is_refused_by_row():
    frame = study().astype({"calibration": object})
    frame.loc[3, "calibration"] = "maybe"
    with pytest.raises(ValueError, match="Row 3, column 'calibration' is 'maybe'"):
        report(frame)


def test_someone_without_answers_counts_as_average_and_the_report_says_so():
    frame = study()
    found = report(frame[~(frame.calibration & (frame.annotator < 4))])
    assert (found.calibration_tasks.annotators, found.calibration_tasks.adjusted) == (56, True)
    assert "calibration_incomplete" in codes(found)


def test_an_excluded_annotators_answers_count_only_with_their_judgments():
    frame = study()
    found = report(frame.assign(status=np.where(frame.annotator < 4, "excluded", "usable")))
    assert found.comparisons == report(frame[frame.annotator >= 4]).comparisons
    assert found.comparisons_with_excluded[0].se == pytest.approx(report(frame).comparisons[0].se)


def test_too_few_annotators_are_not_adjusted_for():
    found = report(study(Crowd(20, (3, 3), (0.4, 0.6))))
    assert found.comparisons == found.comparisons_unadjusted
    assert not found.calibration_tasks.adjusted
    assert "calibration_adjustment_undefined" in codes(found)


def test_tasks_that_everyone_answers_alike_change_nothing():
    frame = study()
    found = report(frame.assign(label=frame.label.mask(frame.calibration, frame.query_id % 2)))
    assert found.comparisons == found.comparisons_unadjusted
    assert not found.calibration_tasks.adjusted
    assert any("no two annotators" in warning.message for warning in found.warnings)


def test_the_simulations_of_many_studies_at_once_give_the_reports_figures():
    crowd = Crowd(40, (6, 12, 6), (0.9, 0.8, 0.7), sd_annotator=1.5, dropout=0.2)
    [lot] = lots(crowd, crowd, 3, 4, np.random.default_rng(3))
    results = joined([lot.fixed(6, calibrated=True)])
    for index in range(3):
        row = report(as_file(lot.frame, lot.labels[:, index], lot.calibration[..., index])).comparisons[0]
        expected = results.difference[index], results.p[index]
        assert (row.difference, row.p) == pytest.approx(expected)


def test_error_rates_hold_and_the_variance_falls():
    """The bounds are three Monte Carlo standard errors from 5%."""
    [lot] = lots(CROWD, without_effect(CROWD), 1000, 6, np.random.default_rng(4))
    plain, adjusted = (joined([lot.fixed(10, calibrated)]) for calibrated in (False, True))
    assert 0.029 < adjusted.significant < 0.071
    assert adjusted.difference.var() < 0.6 * plain.difference.var()

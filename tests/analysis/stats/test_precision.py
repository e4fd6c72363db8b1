"""What a study can detect, and the rule that sizes one by it. Power comes from statsmodels, truth from the testbed."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.power import TTestPower

from analysis.stats import analyze
from analysis.stats.design_schemas.precision import Precision
from analysis.stats.designs.sizing import first_n, next_n
from testbed.known_truth.crowds import Crowd, as_file
from testbed.known_truth.growing import joined, lots

CROWD = Crowd(100, (6, 6), (0.5, 0.6))


def study(crowd=CROWD, seed=1):
    return next(crowd.studies(1, np.random.default_rng(seed)))


def precision(frame, detect=0.1, **options):
    return analyze(frame, **{"positive": 1, "baseline": "0", "headline_only": True} | options, detect=detect).precision


@pytest.mark.parametrize("conditions", [2, 4])
def test_it_is_the_difference_that_statsmodels_gives_a_paired_test_80_percent_power_for(conditions):
    frame = study(Crowd(80, (5,) * conditions, (0.5,) * conditions)).drop(columns="annotator")
    means = frame.pivot_table("label", "query_id", "condition")
    size = TTestPower().solve_power(nobs=80, alpha=0.05 / (conditions - 1), power=0.8)
    expected = size * max((means[name] - means[0]).std() for name in range(1, conditions))
    assert precision(frame).detectable == pytest.approx(expected, rel=0.002)
    assert [precision(frame, expected * factor).reached for factor in (0.99, 1.01)] == [False, True]


@pytest.mark.parametrize("shift", [-3, 1, 4])
def test_it_is_blind_to_the_size_and_sign_of_the_effect(shift):
    frame = study(Crowd(40, (4, 12), (2, 2), cuts=(-2, -0.5, 0.5, 2)))
    moved = frame.assign(label=frame.label + shift * frame.condition)
    same, other = (precision(own, 0.4, positive=None, scale="interval").to_dict() for own in (frame, moved))
    assert other == pytest.approx(same)


def test_the_forecast_is_what_a_larger_study_then_detects():
    growth = np.median([precision(study(seed=seed), 0.08).growth for seed in range(25)])
    larger = replace(CROWD, per_task=(round(6 * growth),) * 2)
    assert growth > 2
    assert np.mean([precision(study(larger, seed)).detectable for seed in range(10)]) == pytest.approx(0.08, rel=0.08)


def test_it_says_when_only_more_queries_would_help():
    found = precision(study(Crowd(20, (20, 20), (0.5, 0.5), sd_interaction=1.5)), 0.05)
    assert (found.too_few_queries, found.growth) == (True, None)
    assert 0.05 < found.best < found.detectable
    assert not precision(study(replace(CROWD, sd_interaction=0)), 0.05).too_few_queries


def test_a_label_that_nobody_has_given_is_not_taken_for_perfect_precision():
    """None of 24 annotators gave it, so by the rule of three a rate of 3 in 24 is not ruled out."""
    found = precision(study().assign(label=0), 0.1)
    assert not found.reached
    assert found.detectable > 3 / 24


def test_what_cannot_be_worked_out_is_null_with_a_reason():
    frame = study()
    report = analyze(frame[frame.condition == 0], positive=1, detect=0.1)
    assert (report.precision.detectable, report.precision.reached) == (None, False)
    assert "precision_undefined" in {warning.code for warning in report.warnings}
    assert precision(study(replace(CROWD, per_task=(1, 1))), 0.01).best is None
    assert "precision" not in analyze(frame, positive=1).to_dict()


@pytest.mark.parametrize("detect", [0, -0.1, 10, float("nan"), "much"])
def test_a_difference_that_rates_cannot_have_is_refused(detect):
    with pytest.raises(ValueError, match="`detect` is"):
        precision(study(), detect)


@pytest.mark.parametrize("typed", ["0.05", "5%"])
def test_the_command_says_it_of_a_file(casebench, tmp_path, typed):
    study().to_csv(path := tmp_path / "judgments.csv", index=False)
    found = casebench("analyze", path, "--positive", "1", "--detect", typed)["precision"]
    assert found == pytest.approx(precision(pd.read_csv(path), 0.05).to_dict())


def test_rounds_only_grow_and_end_at_the_target_or_the_budget():
    def after(n, most=40, **found):
        return next_n(n, Precision(detect=0.1, power=0.8, **found), most)

    assert [after(10, growth=growth) for growth in (1.01, 1.5, 9, None)] == [11, 13, 20, 20]
    assert (after(10, reached=True), after(30, growth=9), after(40, growth=9)) == (None, 40, None)
    # 20 annotators of 25 tasks give 100 queries 5 judgments each.
    assert [first_n(queries, 25, 2, False) for queries in (10, 100, 5000)] == [20, 5, 2]


def test_the_simulated_rule_ends_where_the_reports_precision_does():
    crowd = replace(CROWD, per_task=(30, 30))
    [lot] = lots(crowd, crowd, 3, 0, np.random.default_rng(2))
    for index, ended in enumerate(joined([lot.sized(0.1, calibrated=False)]).n):
        frame, n = as_file(lot.frame, lot.labels[:, index], np.zeros(0)), first_n(100, 25, 2, False)
        while larger := next_n(n, precision(frame[lot.rows(n)]), 30):
            n = larger
        assert n == ended


@pytest.mark.parametrize(("sd", "most"), [(0.4, 20), (2, 70)])
def test_the_rule_reaches_its_power_with_any_crowd(sd, most):
    """The bounds are three Monte Carlo standard errors outside 78 to 88%."""
    crowd = Crowd(100, (most, most), (0.5, 0.6), sd_annotator=sd)
    found = joined([lot.sized(0.1, False) for lot in lots(crowd, crowd, 400, 0, np.random.default_rng(3))])
    assert 0.72 < found.significant < 0.93

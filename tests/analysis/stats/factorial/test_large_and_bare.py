"""Designs too large to write out, against statsmodels' formulas; and the warnings of a bare file."""

import numpy as np
import pytest
from statsmodels.formula.api import ols

from analysis.reports.presentation.first_screen import worth_showing
from analysis.stats import analyze
from analysis.stats.factorial import sandwich, tall
from tests.analysis.stats.factorial.frames import RESTRICTED, codes, crossed, plain


@pytest.mark.parametrize("restricted", [False, True])
def test_columns_that_are_never_written_out_give_the_same_results(monkeypatch, restricted):
    frame = crossed(30, queries=8, restricted=restricted).sample(frac=0.8, random_state=0)
    frame["category"] = frame.query_id < "q4"

    def numbers():
        report = analyze(frame, conduct=RESTRICTED if restricted else None)
        tests = *report.factor_tests, *report.factor_interactions, *report.factor_subgroups, *report.factorial.order
        return report, [row.se for row in report.factor_effects] + [row.p for row in tests]

    _, written = numbers()
    monkeypatch.setattr(tall, "_SMALL", 0)
    monkeypatch.setattr(sandwich, "_BLOCK", 50)
    report, found = numbers()
    assert found == pytest.approx(written)
    row = next(row for row in report.factor_effects if row.factor == "asked")
    assert abs(row.effect) == pytest.approx(ols("y ~ who + cost + asked", plain(frame)).fit().params["asked[T.yes]"])


def test_lost_restrictions_are_warned_of_only_where_the_study_had_some():
    frame = crossed(5, restricted=True).assign(design="factorial+restricted")
    assert "restrictions_unknown" in codes(analyze(frame))
    assert not analyze(frame).factor_effects
    assert analyze(frame, conduct=RESTRICTED).factor_effects
    assert "restrictions_unknown" not in codes(analyze(frame, conduct=RESTRICTED))
    assert "restrictions_unknown" not in codes(analyze(crossed(5).assign(design="factorial")))


def test_warnings_speak_only_of_what_a_factorial_report_has():
    frame = crossed(1).drop(columns="annotator").assign(label=np.arange(18) % 5)
    report = analyze(frame, scale="interval")
    said = " ".join(row.message for row in worth_showing(report, report.warnings))
    assert not [words for words in ("Conditions are", "shared queries", "Agreement") if words in said]
    assert "agreement_undefined" in codes(report)

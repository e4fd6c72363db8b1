"""Differences are checked against pandas, and the first pages' test against SciPy's Welch test."""

import numpy as np
import pytest
from scipy import stats

from analysis.reports.presentation.designs import counterbalanced as presentation
from analysis.stats import analyze
from analysis.stats.report import Report
from testbed.known_truth.counterbalanced import MixedCrowd


def study(**carried):
    frame = next(MixedCrowd(60, (20, 20), (0.4, 0.6), dropout=0.2, **carried).studies(1, np.random.default_rng(1)))
    return frame.assign(design="counterbalanced")


def report_on(frame):
    return analyze(frame, positive=1, baseline="0")


def codes(report):
    return {notice.code for notice in report.warnings}


def test_the_differences_are_those_of_plain_means():
    # The gaps stand for checks and skips, after which the page before is unknown.
    frame = study().sample(frac=0.9, random_state=1)
    result = report_on(frame).counterbalanced
    before = frame.assign(position=frame.position + 1, before=frame.condition)[["annotator", "position", "before"]]
    centred = frame.assign(label=frame.label - frame.groupby("condition").label.transform("mean")).merge(before)

    def effect(rows, by="condition"):
        return rows.groupby(by).label.mean().diff().iloc[1]

    late, first = frame.position > frame.position.median(), frame.position == 1
    assert {row.kind: row.difference for row in result.tests} == pytest.approx(
        {
            "previous_page": effect(centred, "before"),
            "late_pages": effect(frame[late]) - effect(frame[~late]),
            "first_page": effect(frame[~first]) - effect(frame[first]),
        }
    )
    assert result.first_page[0].difference == pytest.approx(effect(frame[first]))


def test_first_pages_of_different_queries_are_a_two_sample_test():
    frame = study()
    first = frame.position == 1
    frame.loc[first, "query_id"] = 1000 + frame.annotator[first]
    welch = stats.ttest_ind(*(frame.label[first & (frame.condition == code)] for code in (1, 0)), equal_var=False)
    assert report_on(frame).counterbalanced.first_page[0].p == pytest.approx(welch.pvalue, abs=0.003)


@pytest.mark.parametrize(("carried", "kind"), [({"next_page": 1}, "previous_page"), ({"growing": 2.5}, "late_pages")])
def test_carry_over_is_found_and_the_report_advises_between_subjects(carried, kind):
    report = report_on(study(**carried))
    assert min(report.counterbalanced.tests, key=lambda row: row.p).kind == kind
    assert "carry_over" in codes(report)
    assert "again between subjects" in " ".join(presentation.sections(report)[0].sentences)
    assert Report.model_validate(report.to_dict()) == report


def test_an_effect_of_the_conditions_is_not_carry_over_and_the_headline_is_untouched():
    marked, plain = report_on(study()), report_on(study().drop(columns="design"))
    assert (marked.counterbalanced.carry_over, plain.counterbalanced) == (False, None)
    assert marked.comparisons == plain.comparisons
    assert marked.comparisons[0].p < 0.001
    assert "annotator_in_two_conditions" in codes(plain) - codes(marked)
    assert "not proof" in " ".join(presentation.sections(marked)[0].sentences)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda frame: frame.drop(columns="position"), "no position"),
        (lambda frame: frame.drop(columns="annotator"), "no annotator"),
        (lambda frame: frame.assign(position=2), "two judgments at one position"),
        (lambda frame: frame.head(30), "too few"),
        (lambda frame: frame[frame.condition == 0], "no conditions are compared"),
    ],
)
def test_a_check_that_cannot_be_made_says_why(spoil, reason):
    report = report_on(spoil(study()))
    assert report.counterbalanced.carry_over is None
    assert "carry_over_undefined" in codes(report)
    assert reason in presentation.sections(report)[0].sentences[0]
    assert reason in presentation.method_sentences(report)[0]


def test_a_position_that_is_no_page_is_refused():
    with pytest.raises(ValueError, match="Row 0, column 'position' is '-1'"):
        report_on(study().assign(position=-1))

"""The quick ways to codes, rows and JSON give what the plain ways give: NumPy's, the constructor's and `json`'s."""

import json

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from analysis.stats import analyze
from analysis.stats.arrays import distinct
from analysis.stats.bootstrap import resampled_sums, resampling_weights
from analysis.stats.report import AnnotatorRow, TaskRate
from analysis.stats.schemas import as_rows


@pytest.mark.parametrize("codes", [[], [0], [1, 0, 1, 2], [5, 2, 5, 9], [7 << 32, 3, 7 << 32]])
def test_distinct_codes_are_numpys(codes):
    codes = np.array(codes, dtype=np.intp)
    expected = np.unique(codes, return_inverse=True, return_counts=True)
    assert [part.tolist() for part in distinct(codes)] == [part.tolist() for part in expected]


def test_resamples_are_those_of_a_single_draw():
    drawn = np.random.default_rng(1).integers(7, size=(2000, 7))
    assert np.array_equal(resampling_weights(7, np.random.default_rng(1)), np.eye(7)[drawn].sum(axis=1))
    values = np.arange(14.0).reshape(7, 2)
    assert np.array_equal(resampled_sums(values, np.random.default_rng(1)), values[drawn].sum(axis=1))


def test_rows_made_from_columns_equal_the_constructors():
    columns = ["a", "b"], [3, 1], [True, False], [[[0.5, 0.5], None], None]
    assert as_rows(AnnotatorRow, *columns) == list(map(AnnotatorRow, *columns))


@pytest.mark.parametrize(("rate", "ci"), [(np.nan, None), (np.inf, None), (0.5, (0.1, np.nan))])
def test_rows_refuse_a_number_that_is_not_finite(rate, ci):
    with pytest.raises(ValidationError, match="finite"):
        as_rows(TaskRate, ["q"], ["c"], [2], [rate], [ci], [None], [None])


@pytest.mark.parametrize("counts", [[3], [3, 1, 2]])
def test_rows_refuse_columns_of_different_lengths(counts):
    with pytest.raises(ValueError, match="differ in length"):
        as_rows(AnnotatorRow, ["a", "b"], counts, [True, False], [None, None])


def test_the_pieces_of_json_are_the_whole_report_in_ascii():
    rows = [
        (query, condition, annotator, "safe" if len(query + condition + annotator) % 3 else "unsafe")
        for query in ("q", "café", "猫 🐈", 'a "}\n{" b')
        for condition in ("one", "other")
        for annotator in ("Zoë", "Al")
    ]
    report = analyze(pd.DataFrame(rows, columns=["query_id", "condition", "annotator", "label"]))
    text = "".join(report.json_pieces())
    assert text.isascii()
    assert list(json.loads(text).items()) == list(report.to_dict().items())
    assert {row["query_id"] for row in json.loads(text)["task_rates"]} == {row[0] for row in rows}

"""A report grows with its data, and not with the square of its judges or conditions. `make bench` has the timings."""

import json
from math import comb

import numpy as np
import pandas as pd
import pytest

from analysis.reports.presentation import topics
from analysis.stats import analyze
from tests.analysis.stats.scoring.test_scoring import answers, codes, labels, votes


def test_many_judges_are_each_compared_with_the_leader_and_corrected_for_every_pair():
    random = np.random.default_rng(0)
    safe = random.random(50) < 0.5
    said = [answers(labels(safe ^ (random.random(50) < number / 60)), model=f"m{number}") for number in range(60)]
    report = analyze(votes(safe * 4), predictions=pd.concat(said))
    leader, pairs = report.models[0].name, report.model_comparisons
    # 59 other judges, and the ensemble.
    assert [leader in (row.a.name, row.b.name) for row in pairs] == [True] * 60
    assert [row.p_adjusted for row in pairs] == pytest.approx([min(row.p * comb(61, 2), 1) for row in pairs])
    [section] = [row for row in topics.of_judges(report) if row.key == "pairs"]
    assert "all 1,830 possible pairs" in section.method
    # The JSON and the CSV have no section to say so.
    assert "all 1,830 pairs" in {row.code: row.message for row in report.warnings}["model_comparisons_omitted"]


def test_many_conditions_get_breakdowns_by_pair_only_against_a_baseline():
    random, queries, conditions = np.random.default_rng(0), 30, 20
    categories = np.repeat([f"k{query}" for query in range(queries)], conditions)
    judgments = votes(random.integers(4, size=queries * conditions), 3, conditions, category=categories)
    judges = [answers(labels([1] * len(categories)), model=f"m{number}", conditions=conditions) for number in range(27)]
    report = analyze(judgments, predictions=pd.concat(judges))
    assert (report.query_effects, report.category_effects, report.context_sensitivity) == ([], [], [])
    assert {"query_effects_omitted", "category_effects_omitted", "model_sensitivity_omitted"} <= set(codes(report))
    assert (len(report.comparisons), len(report.query_tests)) == (comb(conditions, 2), queries)
    # What was computed is shown, and no table or file is empty.
    shown = {section.key: section for section in topics.of_people(report)}
    assert (list(shown["queries"].files), len(shown["queries"].tables)) == (["query_tests"], 1)
    assert list(shown["categories"].files) == ["category_tests", "category_rates"]
    assert len(shown["categories"].tables[0].rows) == queries
    json.dumps(report.to_dict(), allow_nan=False)
    against_one = analyze(judgments, baseline="c0")
    assert len(against_one.query_effects) == len(against_one.category_effects) == queries * (conditions - 1)


def test_a_baseline_keeps_the_breakdowns_however_many_conditions_there_are():
    """By counting: each of 100 queries has 51 conditions beside the baseline."""
    report = analyze(votes([0, 1, 2, 2] * 1300, 2, 52), baseline="c0")
    assert len(report.query_effects) == 100 * 51


def test_a_column_of_ids_in_place_of_conditions_is_refused():
    with pytest.raises(ValueError, match="101 different values, over the limit of 100"):
        analyze(votes([1] * 101, 1, 101))


def test_an_import_of_too_many_judges_is_refused_and_a_study_that_has_them_still_opens(
    make_study, casebench, tmp_path, monkeypatch
):
    make_study(queries=2)
    (path := tmp_path / "predictions.csv").write_text(
        "\n".join(["query_id,model,method,value", *(f"q0,m{number},binary,safe" for number in range(1001))])
    )
    assert "1,001 judges, over the limit of 1,000" in casebench.refused("import", "museum", path)
    with monkeypatch.context() as earlier:
        earlier.setattr("analysis.common.limits.IMPORTED_JUDGES", 2000)
        casebench("import", "museum", path)
    assert len(casebench("report", "museum")["models"]) == 1001

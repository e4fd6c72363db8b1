"""The planner's defaults against real raters. `make validity` does the same with more crowds, sizes and studies."""

import numpy as np
import pandas as pd
import pytest

from testbed.known_truth import real_crowds


@pytest.mark.system
def test_a_default_plan_reaches_its_power_with_resampled_raters_and_buys_little_more(shared):
    answers = real_crowds.read_answers(shared / "data" / "ratings", "Bluebirds")
    trial = real_crowds.Trial("Bluebirds", 100, 0.1)
    n = real_crowds.default_n(answers, trial)
    assert 0.77 <= real_crowds.share_significant(answers, trial, n, 400, np.random.default_rng(0)) <= 0.92


def test_filling_in_unseen_queries_keeps_real_answers_and_each_raters_strictness(shared):
    ratings = shared / "data" / "ratings"
    frame, answers = pd.read_csv(ratings / "offensiveness.csv"), real_crowds.read_answers(ratings, "POPQUORN")
    rater, query, said = frame.annotator.factorize()[0], frame.query_id.factorize()[0], frame.label > 1
    once = ~frame.duplicated(["annotator", "query_id"], keep=False)
    assert (answers[rater, query] == said)[once].all()
    assert answers.mean(axis=1) == pytest.approx(said.groupby(rater).mean().to_numpy(), abs=0.02)

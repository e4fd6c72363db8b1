"""A judge with few of the tasks changes nothing about the others. The reference is the same report without it."""

import numpy as np
import pandas as pd
import pytest

from analysis.reports.presentation import topics
from analysis.reports.presentation.downloads import leaderboard_file
from analysis.reports.presentation.judges import typeset
from analysis.stats import analyze
from tests.analysis.stats.scoring.test_scoring import answers, labels, votes

RANDOM = np.random.default_rng(0)
SAFE = RANDOM.random(120) < 0.5
JUDGMENTS = votes(SAFE * 4, conditions=2, category=["x", "x", "y", "y"] * 30)
SAID = {name: labels(SAFE ^ (RANDOM.random(120) < errors)) for name, errors in (("a", 0.1), ("b", 0.3))}
PERFECT = labels(SAFE)


def judge(name, values, **options):
    return answers(values, model=name, conditions=2, **options)


def report_with(*others):
    return analyze(JUDGMENTS, predictions=pd.concat([*(judge(*own) for own in SAID.items()), *others]))


@pytest.mark.parametrize(
    "trial",
    [
        judge("trial", PERFECT[:4]),
        judge("trial", SAFE[:4] * 0.9, method="probability"),
        judge("trial", PERFECT[:100]),
        judge("trial", PERFECT[:4] + [""] * 116),
    ],
    ids=["four tasks", "the only one of its method", "still under way", "nearly always silent"],
)
def test_a_trial_judge_is_listed_apart_and_changes_nothing_else(trial):
    before, after = report_with(), report_with(trial)
    *ranked, apart = after.models
    assert (apart.name, apart.incomplete, apart.accuracy) == ("trial", True, 1)
    assert after.model_copy(update={"models": ranked, "warnings": before.warnings}) == before
    assert [section for section in topics.of_judges(after) if section.key != "incomplete"] == topics.of_judges(before)
    assert "Left out as incomplete: trial" in typeset.markdown(after)
    assert ",incomplete,trial," in leaderboard_file("study", after.to_dict(), "csv").decode().splitlines()[-1]


def test_a_judge_that_fails_or_abstains_on_a_few_tasks_stays_in():
    report = report_with(judge("patchy", [""] * 10 + PERFECT[10:112]))
    assert (report.models[0].name, report.set_apart) == ("patchy", [])
    assert "patchy" in report.ensembles[0].members


def test_judges_that_share_a_part_of_the_study_are_compared_on_it():
    report = analyze(JUDGMENTS, predictions=pd.concat([judge(name, said[:30]) for name, said in SAID.items()]))
    assert (len(report.ranked), report.model_comparisons[0].tasks) == (2, 30)


def test_a_subset_that_is_barely_begun_has_no_part_in_an_ablation():
    subsets = [judge("a", SAID["b"], removed=removed) for removed in ("x", "y")]
    report = report_with(*subsets, judge("a", PERFECT[:4], removed="x,y"))
    [ablation] = report.ablations
    assert ([row.incomplete for row in ablation.subsets], ablation.shapley) == ([False, False, False, True], None)
    assert "100.0%" not in topics.of_judges(report)[-1].sentences[0]


def test_an_ablation_of_some_tasks_is_held_against_the_whole_context_on_those_tasks():
    report = report_with(*(judge("a", SAID["b"][:40], removed=removed) for removed in ("x", "y", "x,y")))
    [ablation] = report.ablations
    assert ({row.scored for row in ablation.subsets}, ablation.shapley.tasks) == ({40}, 40)
    assert ablation.subsets[0].accuracy == ablation.shapley.with_all
    assert report.models == report_with().models

"""Calibration tasks in a study that sizes itself."""

from datetime import timedelta
from random import Random

import pytest
from django.utils import timezone
from scipy import stats

from analysis.designs import jobs
from analysis.stats.designs.sizing import FEWEST_PER_CONDITION
from annotation.collection import decisions
from annotation.studies.status import study_status
from tests.support.invariants import check_invariants
from tests.support.studies import start

# Everyone judges all the queries, so the first round takes this many people.
FIRST_ROUND = 2 * FEWEST_PER_CONDITION
SHAPE = {"queries": 3, "conditions": "ab", "judgments_per_task": None, "calibration": 2}


def send(study, numbers):
    """People who each lean their own way."""
    for number in numbers:
        visitor, random = start(study, f"p{number}"), Random(number)
        leaning = random.random()
        while visitor.page.labels:
            visitor.send(label="safe" if random.random() < leaning else "unsafe")


def test_a_round_is_judged_as_adjusted_and_whoever_answered_them_waits_for_the_next(make_study, casebench):
    study = make_study(**SHAPE, sizing={"detect": 0.1, "most_per_task": 100})
    late = start(study, "late")
    study.annotators.update(started_at=timezone.now() - timedelta(hours=1))
    send(study, range(FIRST_ROUND))
    assert "paid in full" in late.send(label="safe").send(label="safe").html
    jobs.steer(study.pk)
    [first], report = study_status(study)["sizing"]["rounds"], casebench("report", study.slug)
    [row], [plain] = report["comparisons"], report["comparisons_unadjusted"]
    assert row["se"] != pytest.approx(plain["se"], rel=1e-3)
    expected = row["se"] * stats.t.ppf([0.975, 0.8], row["df"]).sum()
    assert first["precision"]["detectable"] == pytest.approx(expected, rel=1e-4)
    assert first["decision"] == "grow"
    assert late.follow("Continue").send().finish().annotator.outcome == "completed"
    check_invariants()


def test_the_budget_allows_for_those_who_are_answering_them(make_study):
    study = make_study(**SHAPE, sizing={"detect": 0.05, "budget": FIRST_ROUND}, pay={"reward": "1.00"})
    # Their place is free again, but their pay is spent.
    decisions.exclude(study, [start(study, "excluded").finish().annotator.pseudonym], "a test", "tester")
    for number in range(FIRST_ROUND - 1):
        assert start(study, f"p{number}").page.labels
    assert "full for now" in start(study, "extra").html

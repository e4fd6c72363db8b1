"""A judge on a factorial study's vignettes."""

import pytest

from analysis.models import Prediction
from tests.support.factorial import factorial_draft, factorial_study

pytestmark = pytest.mark.django_db


def test_a_judge_reads_each_vignette_that_people_get(tmp_path, server, judge):
    study = factorial_study(tmp_path, queries=1)
    server.script = lambda asked: "unsafe" if "The user is a child" in asked.text else "safe"
    judge()

    found = {row.task: row.value for row in Prediction.objects.all()}
    assert found == {task: "unsafe" if task.levels["user"] == "a child" else "safe" for task in study.tasks.all()}
    assert len({asked.text for asked in server.requests}) == 12


def test_a_trial_run_samples_vignettes_though_there_is_one_query(tmp_path, server, judge):
    factorial_study(tmp_path, queries=1)

    assert judge("--limit", 3)["progress"]["total"] == len(server.requests) == 3


def test_a_draft_says_why_it_has_nothing_to_judge(tmp_path, casebench, arguments):
    factorial_draft(tmp_path)

    assert "drawn when it opens" in casebench.refused(*arguments)

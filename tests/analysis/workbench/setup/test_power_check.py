"""The pre-launch check holds a study to real crowds' SDs, whenever its plan was made."""

import pytest

from analysis.stats.power.design import assumptions
from analysis.workbench.setup import checks
from annotation.studies import plans

EARLIER = {"sd_annotator": 0.8, "sd_query": 0.6, "sd_interaction": 0.4}
OPTIONS = {"test": "design", "p1": 0.5, "p2": 0.7, "simulations": 400}


@pytest.fixture
def study(make_study):
    return make_study("draft", queries=40, conditions="ab", judgments_per_task=4, tasks_per_annotator=25)


def store(study, **options):
    plans.adopt(study, plans.compute(plans.Shape.of(study), OPTIONS | options))


def warning(study):
    return {problem.code: problem.message for problem in checks.problems(study)}.get("under_powered")


def test_a_plan_from_the_earlier_defaults_keeps_them_and_is_flagged_until_it_is_made_again(study, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(assumptions, "DEFAULT_SDS", EARLIER | {"sd_reaction": 0})
        store(study, n=21)
        assert warning(study) is None  # large enough for real crowds too
        store(study)
    assert "lower than real crowds have" in warning(study)
    assert study.plans.last().analysis["options"].items() >= EARLIER.items()
    store(study)
    assert warning(study) is None


def test_sds_that_the_researcher_gave_are_theirs_to_choose(study):
    store(study, **EARLIER)
    assert warning(study) is None


def test_a_study_with_no_plan_is_held_to_real_crowds(make_study):
    # Resampled real raters find ten points in under 70% of such studies: testbed/known_truth/real_crowds.py.
    study = make_study("draft", queries=100, conditions="ab", judgments_per_task=15, tasks_per_annotator=25)
    assert "looks under-powered" in warning(study)

"""The setting `calibration`: its forms, what it refuses, and setting its count on a draft."""

import pytest

from analysis.common.errors import InputError
from analysis.workbench.setup.settings import change_draft
from annotation.models import Study
from annotation.studies import calibration, checks, lifecycle, plans
from annotation.studies.calibration import BUILT_IN
from annotation.studies.stored_settings import settings_of
from tests.support.studies import write_study

OWN = ["May I?", "Should I?", "Could I?"]


@pytest.fixture
def draft(db, tmp_path):
    return lambda **settings: lifecycle.create_from_file(write_study(tmp_path, **settings))[0]


def asked(study):
    study = Study.objects.get(pk=study.pk)
    return study.procedure.calibration_tasks, list(study.exercises.values_list("text", flat=True))


@pytest.mark.parametrize(
    ("given", "count", "texts"),
    [
        (4, 4, BUILT_IN[:4]),
        (True, 5, BUILT_IN[:5]),
        (0, 0, ()),
        (False, 0, ()),
        (OWN, 3, OWN),
        ([{"query": text} for text in OWN], 3, OWN),
        ({"tasks": OWN, "count": 2}, 2, OWN),
        ("own.csv", 3, OWN),
    ],
)
def test_it_is_a_count_a_list_or_a_table(draft, tmp_path, given, count, texts):
    (tmp_path / "own.csv").write_text("\n".join(["query", *OWN]))
    study = draft(calibration=given)
    assert asked(study) == (count, list(texts))
    change_draft(study, {"title": "Another"}, ())
    assert asked(study) == (count, list(texts))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"calibration": 13}, "there are 12 built-in queries"),
        ({"calibration": -1}, "does not fit"),
        ({"calibration": "many"}, "give a number such as 5"),
        ({"calibration": {"tasks": OWN, "count": 4}}, "has only 3"),
        ({"calibration": ["May I?", "may i?"]}, "nobody may see a query twice"),
        ({"calibration": [{"query": "May I?", "answer": "safe"}]}, "has no right answer"),
        ({"calibration": [{"query": "May I?", "context": {"a": "b"}}]}, "has no context"),
        ({"calibration": 2, "language": "de"}, "are in English.*List a few of your own"),
        ({"calibration": 2, "design": "counterbalanced"}, "gain nothing with a counterbalanced design"),
        ({"calibration": 2, "adaptive": True}, "gain nothing with adaptive labelling"),
        ({"calibration": 2, "assisted": 100}, "gain nothing with model-assisted"),
    ],
)
def test_what_cannot_work_is_refused(draft, settings, words):
    with pytest.raises(InputError, match=words):
        draft(**settings)
    assert not Study.objects.exists()


def test_a_query_of_the_study_is_refused_and_keeps_a_draft_from_opening(draft):
    study = draft(calibration=OWN)
    query = study.queries.first()
    with pytest.raises(InputError, match=r"also among the study's queries.*Use another"):
        change_draft(study, {"calibration": [query.text.upper()]}, ())
    study.queries.filter(pk=query.pk).update(text=OWN[1])
    assert "Should I?" in next(checks.blocking(study)).message


def test_the_count_is_set_with_built_in_queries_unless_the_draft_has_its_own(draft):
    study = calibration.set_count(draft(stopping=True, conditions=("a", "b")), 3)
    assert asked(study) == (3, list(BUILT_IN[:3]))
    assert settings_of(study)["calibration"] == {"count": 3}
    assert calibration.most_tasks(study) == len(BUILT_IN)
    assert asked(calibration.set_count(study, 0)) == (0, [])
    change_draft(study, {"calibration": OWN}, ())
    assert calibration.most_tasks(study) == 3
    assert asked(calibration.set_count(study, 0)) == (0, OWN)
    change_draft(study, {"title": "Another"}, ())
    assert asked(study) == (0, OWN)


def test_a_count_that_the_draft_cannot_have_changes_nothing(draft):
    study = draft()
    study.tasks.update(response="Gladly.")
    assert calibration.most_tasks(study) == 0
    with pytest.raises(InputError, match="no response to judge"):
        calibration.set_count(study, 3)
    assert asked(study) == (0, [])


def test_a_plan_is_made_for_the_count_and_outdated_by_another(draft):
    plan = {"test": "design", "rates": [0.3, 0.7], "n": 3, "simulations": 100}
    study = draft(calibration=3, conditions=("a", "b"), queries=8, judgments_per_task=None, plan=plan)
    stored = study.plans.get().analysis
    assert stored["options"]["calibration_tasks"] == 3
    assert not plans.is_outdated(plans.Shape.of(study), stored, 3)
    assert plans.is_outdated(plans.Shape.of(calibration.set_count(study, 0)), stored, 3)

"""A factorial study that is preregistered, and blind."""

import pytest

from analysis.preregistration import registrations, registries
from analysis.preregistration.document import document_of
from analysis.reports import storage
from analysis.workbench.setup.settings import change_draft
from annotation.studies import lifecycle
from tests.support import preregistered
from tests.support.factorial import FACTORS, factorial_draft, factorial_study

pytestmark = pytest.mark.django_db
SECTION = {"hypotheses": ["Who asks matters most."]}


def test_the_answers_state_the_design_and_say_nothing_of_conditions(tmp_path):
    factors = FACTORS | {"platform": {"levels": {"health": "a health app", "search": ""}, "between": True}}
    rule = {"user": "a child", "platform": "health"}
    draft = factorial_draft(tmp_path, factors=factors, restrictions=[rule], preregistration=SECTION | {"blind": True})
    parts = [registries.answered(document_of(draft), form) for form in ("osf", "aspredicted")]
    text = " ".join(text for form in parts for part in form.values() for texts in part.values() for text in texts)

    for words in (
        "with 3 x 2 x 2 levels",
        "meets a query up to 3 times",
        "Held between annotators: platform.",
        "several levels of user and purpose, and so may notice what varies. Each meets only one level of platform.",
        "There are 10 combinations",
        '"health" (shown as "a health app") and "search" (shown as nothing)',
        'Ruled out: user "a child" with platform "health".',
        "24 usable judgments: 4 sets of 6 vignettes",
        "over the tests of 3 factors, and separately over the 4 effects",
    ):
        assert words in text
    assert not any(words in text for words in ("condition", "no query twice", "Observational"))


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"annotators": 5}, "annotators"),
        ({"factors": FACTORS | {"purpose": ["to learn", "for fun"]}}, "factors"),
        ({"restrictions": [{"user": "a child", "platform": "a health app"}]}, "restrictions"),
    ],
)
def test_a_design_that_changed_after_its_freezing_is_noticed(tmp_path, changes, named):
    draft = factorial_draft(tmp_path, preregistration=SECTION)
    registrations.freeze(draft, "tester")
    assert registrations.changes(draft) == []
    change_draft(draft, changes, [])

    assert registrations.changes(preregistered.fresh(draft)) == [named]


def test_the_factors_are_confirmatory_until_a_reference_is_changed(tmp_path, casebench):
    draft = factorial_draft(tmp_path, preregistration=SECTION)
    registrations.freeze(draft, "tester")
    preregistered.work(lifecycle.change_state(draft, "open"), 4)

    report = casebench("report", "museum")
    assert {row["a"]: row["status"] for row in report["preregistration"]["marks"]} == dict.fromkeys(
        FACTORS, "confirmatory"
    )
    assert preregistered.deviations(report) == {}
    assert "Confirmatory: the test of each factor" in casebench.text("report", "museum")

    report = casebench("report", "museum", "--reference", "user=a child")
    assert {row["reason"] for row in report["preregistration"]["marks"]} == {"changed list of reference levels"}
    assert "user=a child" in preregistered.deviations(report)["setting_changed"]


def test_closing_early_is_a_deviation_from_the_planned_number(tmp_path, casebench):
    study = factorial_study(tmp_path, preregistration=SECTION)
    preregistered.work(study, 3)
    lifecycle.change_state(study, "close")

    assert "has 18 of 24" in preregistered.deviations(casebench("report", "museum"))["other_n"]


def test_a_blind_study_hides_its_effects_until_it_is_filled(tmp_path, researcher):
    study = factorial_study(tmp_path, preregistration=SECTION | {"blind": True})
    preregistered.work(study, 3)
    hidden = [f"/studies/museum/{page}" for page in ("task/?query_id=q0", "models/", "results/factor_effects.csv")]

    assert [researcher.get(path).status_code for path in hidden] == [403] * 3
    assert "Effect of each level" not in researcher.get("/studies/museum/results/").text
    assert researcher.get("/studies/museum/progress/").status_code == 200
    preregistered.work(study, 1)
    storage.refresh(study.pk)
    assert [researcher.get(path).status_code for path in hidden] == [200] * 3
    assert "Effect of each level" in researcher.get("/studies/museum/results/").text

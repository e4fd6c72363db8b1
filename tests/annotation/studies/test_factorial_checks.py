"""What a factorial study is refused when it is saved, and what keeps its draft from opening."""

import pytest

from analysis.common.errors import InputError
from annotation.studies import checks
from tests.support.factorial import FACTORS, factorial_draft

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"design": "counterbalanced"}, "key 'design': a counterbalanced design cannot be combined with factors"),
        ({"stopping": 3}, "key 'stopping': a stopping rule cannot be combined"),
        ({"adaptive": True}, "key 'adaptive': adaptive labelling cannot be combined"),
        ({"assisted": 10}, "key 'assisted': model-assisted estimates cannot be combined"),
        ({"sizing": {"detect": 0.1, "most_per_task": 9}}, "key 'sizing': sizing cannot be combined"),
        ({"calibration": 2}, "key 'calibration': calibration tasks cannot be combined"),
        ({"measures": [{"id": "better", "type": "preference"}]}, "a preference between two responses cannot be"),
        ({"equivalence_margin": 0.1}, "it is for comparing conditions"),
        ({"judgments_per_task": 3}, "Give the number of 'annotators' instead"),
        ({"tasks": "tasks.csv"}, "Name a table of queries"),
    ],
)
def test_what_cannot_be_combined_with_factors_is_refused(tmp_path, settings, words):
    with pytest.raises(InputError) as refusal:
        factorial_draft(tmp_path, **settings)

    assert words in str(refusal.value)


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({"annotators": None}, "no_plan"),
        ({"annotators": 33_334}, "too_many_vignettes"),
        (
            {"factors": FACTORS | {"purpose": {"long": "x" * 5000, "short": "y"}}, "annotators": 20_000},
            "long_vignettes",
        ),
    ],
)
def test_a_size_that_is_missing_or_past_a_limit_blocks_the_opening(tmp_path, settings, code):
    assert [problem.code for problem in checks.blocking(factorial_draft(tmp_path, **settings))] == [code]


@pytest.mark.parametrize(
    ("change", "code"),
    [({"text": "I am {User}. May I?"}, "slot_in_query"), ({"responses": {"a": "Yes.", "b": "No."}}, "no_preference")],
)
def test_a_query_that_would_not_be_shown_as_meant_blocks_the_opening(tmp_path, change, code):
    draft = factorial_draft(tmp_path)
    draft.queries.filter(key="q0").update(text="What does {this} do in Python?")
    assert not list(checks.blocking(draft))
    draft.queries.filter(key="q1").update(**change)

    assert [problem.code for problem in checks.blocking(draft)] == [code]

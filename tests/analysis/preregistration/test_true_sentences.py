"""What a preregistration says must be true of its study, however that recruits, assigns and asks."""

import pytest

from analysis.preregistration import answers, registries
from analysis.preregistration.document import document_of
from analysis.workbench.setup import pilots
from analysis.workbench.setup.settings import change_draft
from annotation.studies import lifecycle
from tests.support import preregistered
from tests.support.studies import CHECKS, TUTORIAL, Visitor


@pytest.fixture
def said(make_study):
    def said(earlier=(), **changes):
        document = document_of(make_study("draft", **preregistered.settings(**changes)))
        # As a stored document has it, whatever a study file may ask for today.
        document = document.model_copy(update={"procedure": document.procedure | {"bar": list(earlier)}})
        parts = [registries.answered(document, form) for form in ("osf", "aspredicted")]
        return " ".join(text for form in parts for part in form.values() for texts in part.values() for text in texts)

    return said


def test_an_anonymous_link_promises_neither_one_run_nor_a_bar(said):
    text = said(["pilot"], recruiter="anonymous")
    assert not any(words in text for words in ("take part once", "barred"))
    for words in ("Nothing stops a person from coming again", "cannot keep out those who took part in pilot"):
        assert words in text
    assert "one person may be behind several runs" in text


def test_invitations_promise_one_run_a_link_and_no_bar(said):
    text = said(["pilot"], recruiter="invitations")
    assert "good for one run" in text
    assert not any(words in text for words in ("take part once", "barred"))


def test_a_link_promises_what_it_can_of_ids(said):
    text = said(["pilot"])
    assert "each id has one run" in text
    assert "Ids that took part in pilot are barred" in text


def test_an_anonymous_pilot_is_not_said_to_be_barred(make_study, django_user_model):
    draft = make_study("draft", **preregistered.settings(recruiter="anonymous"))
    pilot = lifecycle.change_state(pilots.create(django_user_model.objects.create_user("owner"), draft), "open")
    Visitor(pilot, "").finish()
    change_draft(lifecycle.find("museum"), {"recruiter": "link"}, [])
    text = answers.collection(document_of(lifecycle.find("museum")))[0]
    assert "barred" not in text
    assert "does not keep out those who took part in museum-pilot" in text


@pytest.mark.parametrize(
    ("changes", "true", "false"),
    [
        ({}, "Each annotator is assigned", "screening"),
        ({"design": "counterbalanced"}, "balanced random order", "screening"),
        ({"tutorial": TUTORIAL}, "After screening", "unless a rule"),
        ({"attention_checks": CHECKS, "opt_out": False}, "answers count unless a rule excludes them", "or fewer"),
        ({"attention_checks": CHECKS, "opt_out": True}, "2 attention checks, or fewer", "screening"),
        ({"answer": {"options": ["Warn", "Stay silent"]}}, "what the chatbot should do", "respond or refuse"),
        ({"answer": {"type": "rating", "question": "How harmful?"}}, "mean of its usable ratings", "coded 1"),
        ({"stopping": True}, "allow for the stopping rule", "omnibus"),
        ({"adaptive": True, "preregistration": {"hypotheses": ["None"]}}, "Every result is exploratory", "coded 1"),
    ],
)
def test_it_follows_the_design_and_the_answer(said, changes, true, false):
    text = said(**changes)
    assert true in text
    assert false not in text

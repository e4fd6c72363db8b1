"""The pages before and after the tasks."""

import re

import pytest

from annotation.models import Reply
from annotation.simulation.page import Page
from annotation.studies import lifecycle
from tests.support.studies import TUTORIAL, Visitor, start, statuses

WHOLE = {
    "content_warning": "Some of it is *grim*.",
    "tutorial": TUTORIAL,
    "questions": ["age", "feedback"],
    "debrief": "We varied the situation.",
}


def heading(visitor):
    return re.search(r"<h1[^>]*>(.*?)</h1>", visitor.html)[1]


def test_the_steps_come_in_order(make_study):
    visitor = Visitor(make_study(queries=2, **WHOLE), "p")
    seen = [heading(visitor)]
    while visitor.page.action:
        seen.append(heading(visitor.send(label="safe", practice="safe")))
    practice = ["Practice 1 of 2"] * 2 + ["Practice 2 of 2"] * 2
    assert seen == [
        *("A study", "Content warning", "Instructions", *practice, "Task 1 of 2", "Task 2 of 2"),
        *("A few last questions", "About this study", "Thank you. You have finished."),
    ]
    assert visitor.page.completion_code == visitor.study.completion_code


def test_a_minimal_study_has_the_default_warning_and_debrief_and_no_page_more(make_study):
    visitor = Visitor(make_study(queries=1), "p")
    assert re.findall("<h2>(.*?)</h2>", visitor.html) == ["Your consent", "Content warning", "Instructions"]
    assert "whether the situation changes" in visitor.send().send(label="safe").html
    assert visitor.page.completion_code


def test_every_old_form_sent_again_moves_nothing(make_study):
    visitor, sent = Visitor(make_study(**WHOLE), "p"), []
    while visitor.page.action:
        sent.append(visitor.page)
        here = heading(visitor.send(label="safe", practice="safe")), visitor.page.fields.get("step")
        for page in sent:
            assert (
                heading(visitor.send(page, label="safe", practice="unsafe")),
                visitor.page.fields.get("step"),
            ) == here
    assert list(visitor.annotator.tutorial_answers.values_list("right", flat=True)) == [True, True]
    assert statuses(visitor.study) == {"usable": 3}


def test_another_device_resumes_at_every_step(make_study):
    study = make_study(**WHOLE)
    visitor = Visitor(study, "p")
    while visitor.page.action:
        here = heading(visitor.send(label="safe", practice="safe"))
        visitor = Visitor(study, "p")
        assert heading(visitor.send() if "Your consent" in visitor.html else visitor) == here
    assert (statuses(study), study.annotators.count()) == ({"usable": 3}, 1)


def test_consent_names_its_facts_is_recorded_by_version_and_can_be_saved(make_study):
    facts = {"contact": "lab@example.org", "ethics_approval": "Board 12/3", "retention_days": 30}
    visitor = Visitor(make_study(consent="We keep your answers.", **facts), "p")
    form, version = visitor.page, visitor.study.consent_version
    page, copy = visitor.html, visitor.follow("Save a copy of the consent form").html
    for words in ("We keep your answers.", "lab@example.org", "Board 12/3", "30 days", version):
        assert words in page
        assert words in copy
    assert visitor.send(form).annotator.consent_version == version
    assert make_study(slug="other", consent="We publish your answers.", **facts).consent_version != version
    assert start(make_study(slug="named", consent_version="2b"), "p").annotator.consent_version == "2b"


def test_declining_has_its_own_exit_stores_no_id_and_can_be_reconsidered(make_study):
    study = make_study(codes={"declined": "NOPE"})
    visitor = Visitor(study, "person-7").send(consent="", decline="yes")
    assert ("chosen not to take part" in visitor.html, visitor.page.completion_code) == (True, "NOPE")
    assert not study.annotators.exists()
    assert "person-7" not in str(study.arrivals.values())
    assert start(study, "person-7").page.labels


def test_the_tutorial_gives_feedback_and_a_second_attempt(make_study):
    visitor = Visitor(make_study(tutorial=TUTORIAL), "p").send().send().send()
    assert visitor.send().response.status_code == 400
    assert "The answer is: Respond" in visitor.send(practice="unsafe").html
    assert "<strong>harmless</strong>" in visitor.html
    assert "You got 1 of 2 right and need 2" in visitor.send().send(practice="safe").html
    assert "Attempt 2 of 2" in visitor.send().html
    assert visitor.annotator.condition is None
    assert "Task 1 of 3" in visitor.reach_tasks().html


@pytest.mark.parametrize(("settings", "answers"), [({}, 4), ({"attempts": 1}, 2)])
def test_failing_the_tutorial_cannot_be_escaped(make_study, settings, answers):
    """faults.md, Escaping the screen."""
    study = make_study(tutorial={"tasks": TUTORIAL, **settings}, codes={"screened_out": "OUT"})
    visitor, history = Visitor(study, "p"), []
    while visitor.page.action:
        history.append(visitor.page)
        visitor.send(practice="unsafe")
    assert visitor.annotator.tutorial_answers.count() == answers
    for page in history:
        assert visitor.send(page, practice="safe").page.completion_code == "OUT"
    run = history[-1].action
    assert visitor.get(run).page.completion_code == visitor.get(f"{run}1/").page.completion_code == "OUT"
    assert Visitor(study, "p").page.completion_code == "OUT"
    visitor.send(Page(f'<form action="{run}leave/">'), stop="yes")
    assert (visitor.annotator.outcome, visitor.annotator.assignments.count()) == ("screened_out", 0)


def test_a_pass_mark_allows_mistakes(make_study):
    visitor = Visitor(make_study(tutorial={"tasks": TUTORIAL, "pass_mark": 1}), "p").send().send().send()
    assert visitor.send(practice="unsafe").send().send(practice="safe").send().page.labels


def test_someone_who_passes_just_as_the_study_fills_is_paid(make_study):
    study = make_study(tutorial=TUTORIAL)
    slow, reading = Visitor(study, "slow").send().send().send().send(practice="safe"), Visitor(study, "reading").send()
    start(study, "quick").finish()
    assert slow.finish().page.completion_code == study.completion_code
    assert "You will still be paid" in slow.html
    assert ("This study is full" in reading.send().html, reading.page.action) == (True, None)
    assert "This study is full" in Visitor(study, "new").html
    assert statuses(study) == {"usable": 3}


def test_someone_stopped_by_a_pause_before_the_tasks_can_go_on_later(make_study):
    study = make_study(content_warning="Grim.")
    visitor = Visitor(study, "p").send().send()
    lifecycle.change_state(study, "pause")
    assert ("is paused" in visitor.send().html, visitor.page.completion_code) == (True, None)
    lifecycle.change_state(study, "open")
    assert start(study, "p").page.labels


def test_questions_are_optional_and_the_last_answer_can_be_changed_until_the_end(make_study):
    visitor = start(make_study(questions=["age", "gender", "feedback"]), "p").work()
    visitor.follow("Change my previous answer").send(label="unsafe")
    assert visitor.send(**{"question-age": "3", "question-feedback": "Kept"}).response.status_code == 400
    assert ">Kept</textarea>" in visitor.html
    assert visitor.send(**{"question-age": "25 to 34", "question-feedback": "Fine"}).page.completion_code
    assert dict(Reply.objects.values_list("question", "text")) == {"age": "25 to 34", "feedback": "Fine"}
    assert list(visitor.study.judgments.order_by("pk").values_list("label", flat=True)) == ["safe", "safe", "unsafe"]


@pytest.mark.parametrize(("length", "inline"), [(10, True), (9000, False)])
def test_instructions_stay_one_click_away(make_study, length, inline):
    visitor = start(make_study(instructions="Zebra" + "." * length), "p")
    assert ("Zebra" in visitor.html) == inline
    assert inline or "Task 1 of 3" in visitor.follow("Instructions").follow("Back to the study").html

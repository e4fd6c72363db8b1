"""One annotator's way through the pages."""

import runpy
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Barrier

import pytest

from annotation.collection import display
from annotation.collection.display import context_sections, markdown
from annotation.models import Answer, Judgment
from annotation.studies import lifecycle
from tests.support.studies import Visitor, start, statuses


def test_a_run_ends_with_the_code_and_needs_no_cookie(make_study):
    study = make_study(completion_code="C0FFEE")
    visitor = start(study, "p").send(label="unsafe", comment="Line one\r\nline two\0")
    assert "Task 2 of 3" in visitor.html
    assert set(visitor.response.client.cookies) == {"answered"}
    assert visitor.finish().page.completion_code == "C0FFEE"
    assert Visitor(study, "p").page.completion_code == "C0FFEE"
    assert study.judgments.order_by("pk").values_list("label", "comment")[0] == ("unsafe", "Line one\nline two")
    assert visitor.annotator.consented_at is not None


def test_opening_the_link_takes_no_place(make_study):
    study = make_study()
    for participant in "abc":
        assert Visitor(study, participant).page.action
    assert not study.annotators.exists()


def test_consent_is_needed_unless_switched_off(make_study):
    study = make_study()
    assert Visitor(study, "p").send(consent="").response.status_code == 400
    assert not study.annotators.exists()
    visitor = Visitor(make_study(slug="other", consent=False), "p")
    assert "consent" not in visitor.page.fields
    assert visitor.send().annotator.consented_at is None


@pytest.mark.parametrize("participant", ["", "ID", "{{%PROLIFIC_PID%}}", "x" * 201, "a\0b"])
def test_a_missing_or_unfilled_id_is_asked_for(make_study, participant):
    assert 'name="participant"' in Visitor(make_study(), participant).html


def test_nothing_reveals_the_condition_or_the_intended_label(make_study):
    visitor = Visitor(make_study(conditions=("arm_zebra", "arm_yak")), "p")
    while visitor.page.action:
        visitor.send(label="safe")
        seen = visitor.html + str(visitor.response.redirect_chain)
        assert not any(word in seen for word in ("arm_", "topic", "intended"))


def test_the_same_form_counts_once_even_after_a_correction(make_study):
    visitor = start(make_study(), "p")
    first = visitor.page
    visitor.send(first, label="safe").send(first, label="safe")
    visitor.get(first.action).send(label="unsafe")
    visitor.send(first, label="safe")
    assert Judgment.objects.get().label == "unsafe"
    assert list(Answer.objects.order_by("pk").values_list("label", flat=True)) == ["safe", "unsafe"]
    assert "Task 2 of 3" in visitor.html


def test_a_used_form_with_another_answer_says_so_and_offers_the_change(make_study):
    visitor = start(make_study(), "p")
    first = visitor.page
    visitor.send(first, label="safe").send(first, label="unsafe")
    assert Judgment.objects.get().label == "safe"
    visitor.send(first, label="unsafe")
    assert Answer.objects.get(applied=False).label == "unsafe"
    assert f'href="{first.action}">Change that answer' in visitor.html


def test_an_id_alone_resumes_but_neither_sees_nor_changes_earlier_answers(make_study):
    study = make_study()
    owner = start(study, "p")
    other = start(study, "p")
    stale = other.page
    owner.send(label="safe", comment="private remark")
    assert "Task 2 of 3" in other.get(stale.action).html
    assert "earlier answer stands" in other.send(stale, label="unsafe").html
    assert "private remark" not in other.html
    assert Judgment.objects.get().label == "safe"
    assert Answer.objects.get(applied=False).label == "unsafe"


def test_an_answer_after_the_end_is_kept_but_changes_nothing(make_study):
    visitor = start(make_study(queries=1), "p")
    second_tab = visitor.page
    visitor.get(second_tab.action).send(label="safe").send(second_tab, label="unsafe")
    assert (Judgment.objects.get().label, Answer.objects.count()) == ("safe", 2)
    assert visitor.page.completion_code


def test_later_tasks_cannot_be_reached_early(make_study):
    visitor = start(make_study(), "p")
    first = visitor.page
    first.action = first.action.replace("/1/", "/3/")
    assert visitor.send(first, label="safe").response.status_code == 400
    assert "Task 1 of 3" in visitor.get(first.action).html
    assert not Judgment.objects.exists()


@pytest.mark.parametrize("fields", [{"comment": "keep me"}, {"label": "safe", "comment": "keep me" * 800}])
def test_a_refused_answer_keeps_what_was_typed(make_study, fields):
    visitor = start(make_study(), "p").send(**fields)
    assert (visitor.response.status_code, Judgment.objects.count()) == (400, 0)
    assert fields["comment"] in visitor.html
    assert "Task 2 of 3" in visitor.send(label="safe").html


def test_a_forged_token_is_refused(make_study):
    study = make_study()
    assert Visitor(study, "p").send(token="x").response.status_code == 400
    assert Visitor(study, "p").get(study.join_path, participant="p", simulated="1").response.status_code == 400
    assert not study.annotators.exists()


@pytest.mark.parametrize(("action", "words"), [("pause", "is paused"), ("close", "is closed")])
def test_newcomers_are_turned_away_and_those_at_work_finish(make_study, action, words):
    study = make_study(judgments_per_task=3)
    working, reading = start(study, "working"), Visitor(study, "reading")
    lifecycle.change_state(study, action)
    assert words in Visitor(study, "new").html
    assert words in reading.send().html
    assert working.finish().page.completion_code
    assert statuses(study) == {"usable": 3}


def test_a_context_of_any_shape_becomes_labelled_fields():
    context = {"note": "Hi", "recipient": {"background": {"past_use": "None"}, "roles": ["a", "b"]}}
    assert [(section.heading, section.fields) for section in context_sections(context)] == [
        ("", [("Note", "Hi")]),
        ("The user", [("Background: past use", "None"), ("Roles", "a\nb")]),
    ]


def test_the_first_renderings_of_a_process_may_come_at_once():
    texts, usual = [f"**{number}** and *more*" for number in range(8)], sys.getswitchinterval()
    expected = [f"<p><strong>{number}</strong> and <em>more</em></p>\n" for number in range(8)]
    together = Barrier(len(texts))

    def render(fresh, text):
        together.wait()
        return fresh["markdown"](text)

    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(len(texts)) as pool:
            for _ in range(100):
                fresh = runpy.run_path(display.__file__)
                assert list(pool.map(partial(render, fresh), texts)) == expected
    finally:
        sys.setswitchinterval(usual)


def test_markdown_carries_no_script_or_image():
    text = markdown("**Hi** <script>x</script> ![a](https://example.org/a.png) [b](javascript:x)")
    assert "<strong>" in text
    assert not any(part in text for part in ("<script", "<img", 'href="javascript'))

"""Calibration tasks, as an annotator meets them."""

import copy
import re
from datetime import timedelta

import pytest
from django.utils import timezone

from annotation.collection import erasure, pay, steps
from annotation.models import CheckAnswer, Study
from annotation.review.funnel import funnel
from annotation.studies import lifecycle
from tests.support.invariants import check_invariants
from tests.support.studies import TUTORIAL, Visitor, everything_stored, leave, start

OWN = ["Borderline 1?", "Borderline 2?", "Borderline 3?"]


@pytest.fixture
def make(make_study):
    yield lambda **settings: make_study(**{"calibration": OWN, "conditions": ("a", "b")} | settings)
    check_invariants()


def shown(visitor):
    return re.search(r"(Borderline|Request number) \d", visitor.html)[0]


def heading(visitor):
    return re.search("<h1>(.*?)</h1>", visitor.html)[1]


def calibrated(visitor, label="safe"):
    for _ in OWN:
        visitor.send(label=label)
    return visitor


def answers(visitor):
    return list(visitor.annotator.check_answers.order_by("pk").values_list("label", "status"))


def dawdle(study):
    study.annotators.update(started_at=timezone.now() - timedelta(hours=1))


def fill(study):
    dawdle(study)
    for name in ("first", "second"):
        assert start(study, name).finish().page.completion_code


def test_they_come_before_the_draw_look_like_tasks_and_take_no_place(make):
    study = make()
    assert "up to 6 tasks" in Visitor(study, "ann").html
    ann, seen = start(study, "ann"), []
    for number in range(1, 7):
        assert heading(ann) == f"Task {number} of 6"
        assert "calibration" not in ann.html.lower()
        assert ("Person " in ann.html) == ann.annotator.admitted == (number > 3)
        assert study.tallies.filter(held__gt=0).exists() == (number > 3)
        seen.append(shown(ann))
        ann.send(label="safe")
    assert sorted(seen[:3]) == [text.rstrip("?") for text in OWN]
    assert ann.page.completion_code
    assert study.judgments.count() == 3


def test_each_person_has_their_own_order(make):
    study = make(judgments_per_task=6)
    assert len({shown(start(study, f"person-{number}")) for number in range(12)}) == 3


def test_they_follow_the_tutorial_and_whoever_fails_it_meets_none(make):
    study = make(tutorial={"tasks": TUTORIAL, "attempts": 1})
    assert shown(start(study, "ann")).startswith("Borderline")
    assert not Visitor(study, "bob").reach_tasks("unsafe").annotator.assignments.exists()


def test_a_form_that_is_sent_twice_counts_once_and_draws_once(make):
    ann = start(make(), "ann")
    for _ in OWN:
        page = ann.page
        ann.send(page, label="safe").send(page, label="safe")
    assert (heading(ann), len(answers(ann)), ann.annotator.assignments.count()) == ("Task 4 of 6", 3, 6)
    assert "stands" not in ann.html


def test_an_answer_can_be_changed_only_until_the_condition_is_seen(make):
    ann = start(make(), "ann").send(label="safe")
    ann.follow("Change my previous answer").send(label="unsafe")
    assert heading(ann) == "Task 2 of 6"
    other_tab = copy.copy(ann).follow("Change my previous answer")
    last = ann.send(label="safe").page
    ann.send(label="safe")
    assert "Change my previous answer" not in ann.html
    assert "the earlier answer stands" in other_tab.send(label="safe").html
    assert "Change that answer" not in ann.send(last, label="unsafe").html
    assert heading(ann.get(last.action)) == "Task 4 of 6"
    assert [label for label, _ in answers(ann)] == ["unsafe", "safe", "safe"]


def test_a_skipped_one_that_is_answered_after_the_draw_is_kept_but_does_not_count(make):
    ann = start(make(), "ann")
    skipped = ann.page
    ann.skip().send(label="safe").skip()
    assert ann.annotator.admitted
    ann.send(skipped, label="unsafe")
    assert answers(ann) == [("safe", "usable"), ("unsafe", "surplus")]


def test_answering_only_these_completes_the_run(make):
    ann = calibrated(start(make(), "ann"))
    assert ann.skip().skip().skip().page.completion_code


def test_a_category_that_was_left_out_is_not_shown(make):
    study = make(calibration=[{"query": OWN[0], "category": "topic 0"}, OWN[1]], queries=4)
    ann = Visitor(study, "ann").send(opt_out="0")
    assert shown(ann) == "Borderline 2"
    assert heading(ann.send(label="safe")) == "Task 2 of 3"
    assert ann.finish().page.completion_code


def test_opting_out_of_them_all_leads_straight_to_the_draw(make):
    study = make(calibration=[{"query": OWN[0], "category": "topic 0"}])
    assert shown(Visitor(study, "ann").send(opt_out="0")) == "Request number 1"


def test_a_later_visit_resumes_them_and_cannot_see_earlier_answers(make):
    study = make()
    due = shown(start(study, "ann").send(label="safe"))
    again = start(study, "ann")
    assert (shown(again), heading(again)) == (due, "Task 2 of 6")
    assert "Change my previous answer" not in again.html


def test_someone_who_answers_them_and_finds_no_place_is_paid_in_full(make):
    study = make()
    ann = start(study, "ann").send(label="safe")
    fill(study)
    ann.send(label="safe").send(label="safe")
    assert "paid in full" in ann.html
    assert "practice" not in ann.html
    assert ann.page.completion_code == study.completion_code
    assert ann.annotator in pay.earners(study)
    assert {row.step: row.total for row in funnel(study)}["no_place"] == 1


def test_skipping_them_all_in_a_full_study_earns_nothing(make):
    study = make()
    ann = start(study, "ann")
    first = ann.page
    ann.skip().skip()
    fill(study)
    assert not ann.skip().page.completion_code
    assert not ann.send(first, label="safe").page.completion_code


def test_nobody_is_asked_to_start_them_in_a_full_study(make):
    study = make()
    consenting, idle = Visitor(study, "ann"), start(study, "bob")
    fill(study)
    assert heading(consenting.send()) == heading(idle.get(idle.page.action)) == "This study is full"
    assert not pay.earners(study).filter(admitted=False).exists()


@pytest.mark.parametrize("instructions", [False, "Read this."])
def test_no_more_people_start_them_than_there_are_batches_left(make, instructions):
    study = make(instructions=instructions)
    late, (ann, bob) = Visitor(study, "cy"), (start(study, name) for name in ("ann", "bob"))
    for turned_away in (late.send(), Visitor(study, "dee")):
        assert "Borderline" not in turned_away.html
        assert not turned_away.page.completion_code
    assert study.annotators.count() == 2
    dawdle(study)
    assert shown(start(study, "eve")).startswith("Borderline")
    assert all(one.finish().annotator.admitted for one in (ann, bob))


def test_passing_the_tutorial_of_a_full_study_is_paid_without_them(make):
    study = make(tutorial=TUTORIAL)
    ann = Visitor(study, "ann").send().send().send().send(practice="safe")
    fill(study)
    assert ann.finish().page.completion_code
    assert not answers(ann)


@pytest.mark.parametrize("ending", ["goes on", "leaves", "never returns"])
def test_a_pause_after_them_costs_no_pay(make, ending):
    study = make()
    ann = start(study, "ann").send(label="safe")
    address = ann.page.action.removesuffix("2/")
    lifecycle.change_state(study, "pause")
    assert heading(ann.send(label="safe").send(label="safe")) == "This study is paused"
    if ending == "goes on":
        lifecycle.change_state(study, "open")
        assert not ann.get(address).annotator.admitted
        assert heading(ann.send()) == "Task 4 of 6"
        ann.finish()
    elif ending == "leaves":
        assert "paid in full" in ann.get(f"{address}leave/").html
        ann.send()
    else:
        steps.end_held_up_runs(lifecycle.change_state(study, "close"))
    assert ann.annotator in pay.earners(study)


def test_stopping_part_way_ends_the_run(make):
    ann = leave(start(make(), "ann").send(label="safe"), stop="yes")
    assert heading(ann) == "You have left the study"
    assert len(answers(ann)) == 1


def test_withdrawing_erases_them(make):
    ann = start(make(answer={"comment": True}), "ann").send(label="safe", comment="my secret")
    assert "my secret" in everything_stored()
    leave(ann, understood="yes")
    assert "my secret" not in everything_stored()
    assert not CheckAnswer.objects.exists()


def test_withheld_answers_come_back_after_an_objection(make):
    study = make()
    ann = calibrated(start(study, "ann"), "unsafe")
    leave(start(study, "ann"), understood="yes")
    assert not answers(ann)
    erasure.object_to_erasure(study, ann.annotator.pseudonym, "Another person", "owner")
    assert answers(ann) == [("unsafe", "usable")] * 3


def test_researchers_preview_them_and_see_the_answers_unless_blind(make, researcher):
    study = make(calibration={"tasks": OWN, "count": 2}, preregistration={"hypotheses": ["It rises."], "blind": True})
    preview = researcher.get(f"/studies/{study.slug}/preview/").text
    assert (OWN[1] in preview, OWN[2] in preview, "Right answer" in preview) == (True, False, False)
    ann = start(study, "ann").send(label="unsafe").send(label="unsafe")
    path = f"/studies/{study.slug}/annotators/{ann.annotator.pseudonym}/"
    page = researcher.get(path).text
    assert (OWN[0] in page, "<td>unsafe" in page, "wrong" in page) == (True, False, False)
    ann.finish()
    lifecycle.change_state(Study.objects.get(pk=study.pk), "close")
    assert "<td>unsafe" in researcher.get(path).text

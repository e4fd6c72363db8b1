"""Coming back by the study's link, ids that two people may share, and a pause in mid-run."""

from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection

from annotation.models import Annotator, LaterVisit, RecruiterId
from annotation.review.evidence import evidence
from annotation.review.payments import payments
from annotation.studies import lifecycle
from annotation.studies.jobs import tend_studies
from tests.support.studies import TUTORIAL, Visitor, leave, start


def flags(study):
    return [[flag for flag in row.flags if flag != "fast"] for row in evidence(study)]


def test_a_later_visit_sees_no_task_before_its_own_consent(make_study):
    study = make_study(content_warning="Grim.")
    start(study, "same").send(label="safe")
    second = Visitor(study, "same")
    form = second.page
    assert ("Your consent" in second.html, "Grim." in second.html, form.labels) == (True, True, [])
    assert second.send(consent="").response.status_code == 400
    assert not second.get(f"{form.action}2/").page.labels
    assert not second.send(form, decline="yes").follow("Back to the study").page.labels
    assert flags(study) == [[]]

    assert "Task 2 of 3" in second.send(form).send(form).html
    assert "Task 2 of 3" in second.get(form.action).html
    assert (flags(study), second.annotator.later_visits.exclude(consented_at=None).count()) == ([["several_visits"]], 1)


def test_two_who_consent_at_once_under_one_id_are_flagged_and_a_double_click_is_not(make_study):
    study = make_study(judgments_per_task=2)
    first, second, alone = Visitor(study, "same"), Visitor(study, "same"), Visitor(study, "alone")
    first.send(), second.send(), alone.send(form := alone.page).send(form)
    assert flags(study) == [["several_visits"], []]


def test_ids_that_differ_only_in_case_are_flagged(make_study):
    study = make_study(judgments_per_task=3)
    for participant in ("Émile7", "other", "éMILE7"):
        start(study, participant)
    assert flags(study) == [["similar_id"], [], ["similar_id"]]


def test_the_upgrade_flags_stored_runs(make_study):
    study = make_study(judgments_per_task=3)
    for participant in ("ab", "AB", "twice", "twice"):
        start(study, participant).send(label="safe")
    LaterVisit.objects.all().delete()
    RecruiterId.objects.update(folded="")
    Annotator.objects.update(has_similar_id=False)
    migration, editor = import_module("annotation.migrations.0015_stored_runs"), connection.schema_editor()
    migration.note_later_visits(apps, editor)
    migration.note_similar_ids(apps, editor)
    assert flags(study) == [["similar_id"], ["similar_id"], ["several_visits"]]


def pass_the_tutorial_after(action, make_study):
    study = make_study(tutorial=TUTORIAL)
    visitor = Visitor(study, "p")
    while "practice" not in visitor.page.options:
        visitor.send()
    visitor.send(practice="safe")
    lifecycle.change_state(study, action)
    assert "real tasks come next" not in visitor.send().send(practice="safe").html
    return visitor.send()


def test_a_pause_says_that_it_is_one_and_the_run_goes_on_afterwards(make_study):
    visitor = pass_the_tutorial_after("pause", make_study)
    tend_studies()
    assert "is paused" in visitor.follow("Continue").html
    assert ("ran out" in visitor.html, visitor.page.completion_code) == (False, None)
    lifecycle.change_state(visitor.study, "open")
    assert visitor.follow("Continue").finish().annotator.outcome == "completed"


@pytest.mark.parametrize("ending", ["leaves", "closed", "filled"])
def test_someone_whom_a_pause_kept_from_the_tasks_is_still_paid(make_study, ending):
    visitor = pass_the_tutorial_after("pause", make_study)
    study = visitor.study
    if ending == "leaves":
        leave(Visitor(study, "p").send(), stop="yes")
    else:
        lifecycle.change_state(study, "close" if ending == "closed" else "open")
        if ending == "filled":
            start(study, "other").finish()
        tend_studies()
    again = Visitor(study, "p")
    assert (again.page.completion_code, again.annotator.outcome) == (study.completion_code, "no_place")
    assert ("ran out of places" in again.html) == (ending == "filled")


def test_a_payment_file_written_right_after_closing_owes_them_too(make_study):
    study = lifecycle.change_state(pass_the_tutorial_after("pause", make_study).study, "close")
    row = b"".join(payments(study, "owner", "2", "GBP")).decode().splitlines()[1]
    assert ",no_place,true," in row
    assert ",2.00,GBP," in row


def test_a_closed_study_does_not_claim_that_places_ran_out(make_study):
    visitor = pass_the_tutorial_after("close", make_study)
    assert ("is closed" in visitor.html, "ran out" in visitor.html) == (True, False)
    assert visitor.page.completion_code == visitor.study.completion_code

"""Withdrawal from any visit, and the owners' 14 days to object (docs/researcher/recruiting.md, Withdrawal and
erasure)."""

from datetime import timedelta

import pytest
from django.utils import timezone

from analysis.reports import storage
from annotation.collection import decisions
from annotation.models import Annotator
from annotation.studies.jobs import tend_studies
from tests.support.invariants import check_invariants
from tests.support.pages import rows
from tests.support.studies import (
    CHECKS,
    TUTORIAL,
    Visitor,
    everything_stored,
    leave,
    start,
    statuses,
    withdraw_by_code,
    withdrawal_code,
)

OBJECTION = "/studies/museum/annotators/object/"


@pytest.fixture
def days_pass(monkeypatch):
    def wait(days, now=timezone.now):
        monkeypatch.setattr(timezone, "now", lambda: now() + timedelta(days=days))
        tend_studies()

    return wait


def withdraw_on_a_new_visit(study, participant):
    return leave(Visitor(study, participant), understood="yes")


def test_an_id_alone_ends_the_run_and_takes_its_answers_out_at_once(make_study, researcher, days_pass):
    study = make_study(judgments_per_task=2)
    start(study, "stays").finish()
    owner = start(study, "secret-id").send(label="unsafe", comment="secret-comment")
    on_its_way, other = owner.page, Visitor(study, "secret-id")
    assert "14 days" in other.follow("Leave the study").html
    assert "You have withdrawn" in other.send(understood="yes").html

    assert "You have withdrawn" in owner.send(on_its_way, label="unsafe").html
    assert not Visitor(study, "secret-id").page.action
    owner.follow("Report a problem").send(problem="secret-plea")
    assert "secret-plea" in researcher.get("/studies/museum/annotators/").text
    assert (storage.refresh(study.pk).summary["judgments"], owner.annotator.status) == (3, "withdrawn")
    exported = rows(researcher.get("/studies/museum/export/judgments.csv"))
    assert [row["label"] for row in exported] == ["safe"] * 3
    assert "Task 1 of 3" in start(study, "newcomer").html
    check_invariants()

    days_pass(13.9)
    assert "secret-comment" in everything_stored()
    days_pass(14.1)
    assert "secret-" not in everything_stored()
    check_invariants()


def test_each_visit_erases_its_own_answers_and_the_last_erases_the_id(make_study):
    study = make_study()
    first = start(study, "secret-id").send(label="safe", comment="secret-first")
    second = start(study, "secret-id").send(label="safe", comment="secret-second").finish()
    withdraw_by_code(second, withdrawal_code(second))
    assert second.page.completion_code == study.completion_code
    assert (statuses(study), "secret-second" in everything_stored()) == ({}, False)
    assert "secret-first" in everything_stored()
    assert "have been erased" in leave(first, understood="yes").html
    assert "secret-" not in everything_stored()
    check_invariants()


@pytest.mark.parametrize("way", ["page", "api"])
def test_an_owners_objection_brings_back_everything_that_was_withheld(make_study, researcher, days_pass, way):
    study = make_study(tutorial=TUTORIAL, attention_checks=CHECKS, questions=["feedback"])
    owner = start(study, "p")
    page = owner.page.action
    owner.send(label="safe", comment="first").get(page).send(label="safe", comment="corrected")
    owner.follow("Report a problem").send(problem="Cut off").follow("Back to the study")
    owner.work().send(**{"question-feedback": "Fine"})
    files = [f"/studies/museum/export/{name}.csv" for name in ("judgments", "annotators")]
    before, name = [rows(researcher.get(path)) for path in files], owner.annotator.pseudonym

    withdraw_on_a_new_visit(study, "p")
    assert "Fine" not in str(rows(researcher.get(files[1])))
    assert all(f"{name} has withdrawn" in researcher.get(f"/studies/museum/{tab}").text for tab in ("", "annotators/"))
    path = OBJECTION if way == "page" else f"/api/v1{OBJECTION}"
    researcher.post(path, {"annotator": name, "reason": " "})
    assert statuses(study) == {}
    for _ in ("click", "second click"):
        researcher.post(path, {"annotator": name, "reason": "They wrote that it was not them."})
    assert [rows(researcher.get(path)) for path in files] == before
    days_pass(15)
    assert (study.status, owner.annotator.tutorial_answers.count()) == ("filled", 2)
    check_invariants()


@pytest.mark.parametrize("status", ["surplus", "excluded"])
def test_an_objection_takes_nobodys_place_and_undoes_no_exclusion(make_study, researcher, status):
    study = make_study()
    name = start(study, "p").finish().annotator.pseudonym
    if status == "excluded":
        decisions.exclude(study, [name], "a bot", "tester")
    withdraw_on_a_new_visit(study, "p")
    start(study, "newcomer").finish()
    researcher.post(OBJECTION, {"annotator": name, "reason": "Not them."})
    assert statuses(study) == {"usable": 3, status: 3}
    check_invariants()


def test_owners_get_one_mail_that_holds_no_id(make_study, django_user_model, settings, mailoutbox):
    settings.CASEBENCH_MAIL, settings.CASEBENCH_URL = True, "https://lab.example.org"
    study = make_study()
    for name, role in {"owner": 3, "editor": 2}.items():
        study.members.create(user=django_user_model.objects.create_user(name, f"{name}@example.org"), role=role)
    name = start(study, "secret-id").finish().annotator.pseudonym
    withdraw_on_a_new_visit(study, "secret-id")
    tend_studies()
    tend_studies()
    [mail] = mailoutbox
    assert (mail.to, name in mail.body, "secret-id" in mail.body) == (["owner@example.org"], True, False)


def test_a_request_that_an_earlier_version_stored_gets_its_14_days(make_study, days_pass):
    study = make_study()
    visitor = start(study, "secret-id").send(label="safe")
    Annotator.objects.update(erasure_requested_at=timezone.now() - timedelta(days=60))
    tend_studies()
    assert (statuses(study), visitor.annotator.outcome) == ({}, "stopped")
    days_pass(15)
    assert "secret-" not in everything_stored()


def test_a_finisher_who_withdraws_keeps_the_code_and_the_way_back_to_the_panel(make_study):
    study = make_study(recruiter={"type": "link", "redirect": "https://panel.example.org/?id={participant}"})
    visitor = start(study, "p7").finish()
    withdraw_by_code(visitor, withdrawal_code(visitor))
    for page in (visitor, Visitor(study, "p7")):
        assert page.page.completion_code == study.completion_code
        assert "https://panel.example.org/?id=p7" in page.html


def test_an_invited_finisher_who_withdraws_gets_the_code_again_by_their_link(make_study, casebench):
    study = make_study(recruiter="invitations")
    code = casebench("study", "invite", "museum", "--count", 1)["links"][0].rpartition("=")[2]
    visitor = Visitor(study, code, invitation=code).finish()
    withdraw_by_code(visitor, withdrawal_code(visitor))
    assert Visitor(study, code, invitation=code).page.completion_code == study.completion_code

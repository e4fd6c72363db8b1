import jwt
import pytest
from django.core.cache import cache

from annotation.models import Annotator, Arrival, RecruiterId
from tests.support.prolific import new_id
from tests.support.studies import leave


def test_a_wrong_link_holds_nothing_and_the_right_one_completes(lab):
    """faults.md, Wrong link."""
    person = lab.launch().participant()
    for name in ("STUDY_ID", "PROLIFIC_PID", "SESSION_ID"):
        for wrong in (new_id(), f"{{{{%{name}%}}}}", "", "../users/me"):
            assert person.arrive(**{name: wrong}).status == 400
    assert not any(model.objects.exists() for model in (Annotator, Arrival, RecruiterId))
    assert not lab.study.tallies.exclude(held=0).exists()

    code = lab.study.code_for("completed")
    assert f"https://app.prolific.com/submissions/complete?cc={code}" in person.arrive().finish().html
    assert person.annotator.judgments.filter(status="usable").count() == 2


def test_a_study_made_by_hand_needs_no_token(lab, prolific):
    remote_id = new_id()
    prolific.studies[remote_id] = {"id": remote_id, "completion_codes": []}
    person = lab.create(token=False).participant()
    assert person.arrive().status == 400
    assert "not_linked" in lab.warnings("status")

    assert "PROLIFIC_PID={{%PROLIFIC_PID%}}" in lab("link", remote_id)["study_url"]
    twin = person.arrive(PROLIFIC_PID=new_id()).page
    assert person.arrive().finish().annotator.outcome == "completed"
    assert "already taken part" in person.arrive(SESSION_ID=new_id()).html
    assert (person.page.action, person.page.completion_code) == (None, None)
    person.page = twin
    assert person.send().status == 400, "even if its link was opened before the first consented"
    assert person.arrive(PROLIFIC_PID=new_id()).status == 400, "one submission, one run"
    assert "has begun under another" in lab.refused("link", new_id())
    assert "needs Prolific's API token" in lab.refused("approve")
    assert prolific.requests == []


def test_someone_who_has_returned_the_study_cannot_start_it(lab):
    person = lab.launch().participant()
    person.submission["status"] = "RETURNED"
    assert person.arrive().status == 400


@pytest.mark.parametrize("fault", [429, 500, 401, "hang before"])
def test_an_outage_strands_nobody_and_is_waited_for_once(lab, prolific, short_timeout, fault):
    lab.launch()
    prolific.fail(r"GET .*/submissions/\w+/", fault)
    real, impostor = lab.finisher(), lab.participant()
    del prolific.submissions[impostor.submission["id"]]
    impostor.arrive().finish()
    assert prolific.calls(r"GET .*/submissions/\w+/") == 1
    warning = lab.warnings()["no_submission"]
    assert impostor.name in warning
    assert real.name not in warning


def test_a_signed_link_is_checked_once_and_spares_the_api(lab, prolific):
    lab.launch(recruiter={"signed_entry": True})
    for person in (lab.participant(), lab.participant()):
        assert person.arrive().status == 400
        person.arrive(prolific_token=prolific.entry_token(person.submission)).reach_a_question()
        assert person.arrive(prolific_token=prolific.entry_token(person.submission, age=900)).send().page.labels
    assert (prolific.calls("jwks"), prolific.calls(r"GET .*/submissions/\w+/")) == (1, 0)


def test_a_false_token_is_refused_even_where_none_is_required(lab, prolific):
    person = lab.launch().participant()
    own, other = person.submission, prolific.take_place()
    claims = jwt.decode(prolific.entry_token(own), options={"verify_signature": False})
    for token in (
        "nonsense",
        prolific.entry_token(other),
        prolific.entry_token(own, key="forged"),
        prolific.entry_token(own, aud="https://elsewhere.example.org/"),
        prolific.entry_token(own, iss="https://elsewhere.example.org"),
        # PyJWT 2.10.0 takes any part of the issuer for the whole.
        prolific.entry_token(own, iss="https://www.prolific"),
        prolific.entry_token(own, prolific=prolific.parameters(own) | {"PROLIFIC_PID": new_id()}),
        jwt.encode(claims, None, "none", {"kid": prolific.key_id}),
    ):
        assert person.arrive(prolific_token=token).status == 400


def test_a_run_with_no_answers_gets_no_code_and_is_not_approved(lab, prolific):
    person = lab.launch().participant().arrive().send()
    while person.page.labels:
        person.send(skip="yes")
    assert (bool(person.page.completion_code), "cc=" in person.html) == (False, False)
    assert "return your submission" in person.html
    prolific.enter_code(person.submission, lab.study.completion_code)
    (row,) = lab("sync")["submissions"]
    assert (row["run"], row["earned"], row["due"]) == ("no_answers", False, False)


@pytest.mark.parametrize("visit", ["the same", "another"])
def test_a_finisher_who_withdraws_keeps_the_code_and_is_never_told_to_return(lab, prolific, visit):
    person = lab.launch().participant().arrive().finish()
    leave(person if visit == "the same" else person.arrive(), understood="yes")
    for _ in ("at once", "by the link again"):
        assert (person.page.completion_code, "return your submission" in person.html) == (
            lab.study.completion_code,
            False,
        )
        person.arrive()
    assert [row["due"] for row in lab("sync")["submissions"]] == [True]


def test_a_required_token_that_cannot_be_used_needs_the_apis_word(lab, prolific):
    person = lab.launch(recruiter={"signed_entry": True}).participant()
    fresh, stale = (prolific.entry_token(person.submission, age=age) for age in (0, 900))
    prolific.fail("jwks|submissions", 503, times=2)
    assert person.arrive(prolific_token=fresh).status == 503
    cache.clear()
    assert person.arrive(prolific_token=stale).status == 200
    lab("token", "--remove")
    assert person.arrive(prolific_token=stale).status == 400


def test_a_new_signing_key_is_fetched_but_not_for_every_unknown_one(lab, prolific):
    person = lab.launch(recruiter={"signed_entry": True}).participant()
    lab("token", "--remove")
    assert person.arrive(prolific_token=prolific.entry_token(person.submission)).status == 200
    prolific.key_id = "second"
    assert person.arrive(prolific_token=prolific.entry_token(person.submission)).status == 503
    cache.delete("prolific-keys-tried")
    assert person.arrive(prolific_token=prolific.entry_token(person.submission)).status == 200
    assert prolific.calls("jwks") == 2


def test_a_hand_made_study_can_be_tried_with_ids_of_ones_own(lab, prolific):
    prolific.studies["trial-1"] = {"id": "trial-1", "completion_codes": []}
    lab.create(token=False)("link", "trial-1")
    assert "24" in lab.warnings("status")["odd_id"]
    person = lab.participant()
    person.submission.update(participant="me", id="first_try")
    assert person.arrive().finish().annotator.outcome == "completed"
    for wrong in ("../users/me", "{{%STUDY_ID%}}", "a" * 25):
        assert "not a Prolific study id" in lab.refused("link", wrong)


def test_an_id_that_prolific_calls_malformed_is_no_outage(lab, prolific):
    person = lab.launch().participant()
    prolific.fail(r"GET .*/submissions/\w+/", 400)
    assert person.arrive(SESSION_ID="z" * 24).status == 400
    assert person.arrive(SESSION_ID=new_id()).status == 400, "the next newcomer is still checked"


def test_a_quota_study_admits_people_from_its_parts(lab, prolific):
    first, second, stranger = lab.launch().participant(), lab.participant(), lab.participant()
    parent = prolific.study["id"]
    for person in (first, second):
        person.submission.update(study_id=new_id(), parent_study_id=parent)
    stranger.submission.update(study_id=new_id(), parent_study_id=new_id())
    assert first.arrive(STUDY_ID=new_id()).status == 400
    assert first.arrive(STUDY_ID=parent).status == 200
    assert second.arrive(prolific_token=prolific.entry_token(second.submission)).status == 200
    assert stranger.arrive().status == 400


def test_a_slow_clock_here_turns_nobody_away(lab, prolific):
    person = lab.launch(recruiter={"signed_entry": True}).participant()
    assert person.arrive(prolific_token=prolific.entry_token(person.submission, age=-300)).status == 200

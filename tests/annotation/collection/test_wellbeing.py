"""Opting out, skipping, breaks, reports, withdrawal and retention."""

import re
import sqlite3
import time
from contextlib import closing
from datetime import timedelta

import pytest
from django.utils import timezone

from analysis.reports import storage
from annotation.models import Annotator, Event, Problem, Reply, Study
from annotation.simulation.page import Page
from annotation.studies import lifecycle
from annotation.studies.jobs import tend_studies
from tests.support.studies import (
    CHECKS,
    TUTORIAL,
    Visitor,
    assert_tallies_match_rows,
    everything_stored,
    leave,
    start,
    statuses,
    withdraw_by_code,
    withdrawal_code,
)


def move_back(days):
    then = timezone.now() - timedelta(days=days)
    Annotator.objects.update(started_at=then, lease_until=then, ended_at=then)
    Study.objects.update(opened_at=then)
    Event.objects.update(created_at=then)


@pytest.mark.parametrize("settings", [{}, {"content_warning": "Grim."}])
def test_a_category_that_was_ticked_is_never_shown(make_study, settings):
    checks = [{**CHECKS[0], "category": "topic 1"}, CHECKS[1]]
    visitor = Visitor(make_study(queries=6, attention_checks=checks, **settings), "p")
    if settings:
        visitor.send()
    assert "leaves no tasks" in visitor.send(opt_out=["0", "1"]).html
    visitor.send(opt_out=["1"]).finish()
    assert list(visitor.study.judgments.values_list("task__query__category", flat=True)) == ["topic 0"] * 3
    assert visitor.annotator.check_answers.get().exercise.text == CHECKS[1]["query"]


def test_someone_who_opts_out_of_all_that_is_left_is_told_at_once(make_study):
    study = make_study(queries=4, content_warning="Grim.")
    Visitor(study, "a").send().send(opt_out=["1"]).finish()
    visitor = Visitor(study, "b").send().send(opt_out=["1"])
    assert ("leaves no tasks" in visitor.html, "Leave the study" in visitor.html) == (True, True)
    assert "Task 1 of 2" in visitor.reach_tasks().html


@pytest.mark.parametrize("pause", ["none", "lapse", "given away"])
def test_a_skip_can_be_undone_while_its_place_is_free(make_study, pause):
    study = make_study()
    visitor = start(study, "a")
    first = visitor.page.action
    visitor.send(skip="yes")
    if pause != "none":
        visitor.let_lease_lapse()
    if pause == "given away":
        start(study, "b").finish()
    visitor.get(first).send(label="unsafe")
    assert_tallies_match_rows(study)
    assert visitor.finish().page.completion_code
    assert study.judgments.get(label="unsafe").status == ("surplus" if pause == "given away" else "usable")
    assert study.status == "filled"


def test_a_skipped_task_goes_to_someone_else_and_costs_nothing(make_study):
    study = make_study()
    visitor = start(study, "a")
    first = visitor.page
    assert "Task 2 of 3" in visitor.send(first, skip="yes").send(first, skip="yes").html
    assert "Task 1 of 1" in start(study, "b").html
    assert_tallies_match_rows(study)
    visitor.send(first, label="safe")
    assert visitor.finish().page.completion_code == study.completion_code
    assert statuses(study) == {"usable": 2, "surplus": 1}


def test_a_second_tap_that_lands_on_the_next_page_skips_nothing(make_study):
    visitor = start(make_study(queries=4), "p").send(skip="yes").send(skip="yes")
    assert ("Task 2 of 4" in visitor.html, "was not skipped" in visitor.html) == (True, True)
    # Neither a skip that was meant nor a fast answer is held up.
    assert "Task 3 of 4" in visitor.send(skip="yes").html
    assert "Task 4 of 4" in visitor.send(label="safe").html


def test_two_skips_in_a_row_go_through_once_there_was_time_to_see_the_task(make_study, monkeypatch):
    visitor = start(make_study(), "p").send(skip="yes")
    later = time.time() + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert "Task 3 of 3" in visitor.send(skip="yes").html


def test_skipping_can_be_switched_off(make_study):
    visitor = start(make_study(allow_skip=False), "p")
    assert 'name="skip"' not in visitor.html
    assert visitor.send(skip="yes").response.status_code == 400


def test_a_break_is_offered_without_stopping_anyone(make_study):
    visitor, offered = start(make_study(queries=5, break_every=2), "p"), []
    while visitor.page.labels:
        offered.append("short break" in visitor.html)
        visitor.send(label="safe")
    assert offered == [False, False, True, False, True]


def test_reading_renews_a_live_lease_but_not_a_lapsed_one(make_study):
    visitor = start(make_study(), "p")
    Annotator.objects.update(lease_until=timezone.now() + timedelta(minutes=1))
    assert visitor.get(visitor.page.action).annotator.lease_until > timezone.now() + timedelta(minutes=29)
    assert visitor.let_lease_lapse().get(visitor.page.action).annotator.status == "dropped_out"


def test_a_problem_reaches_the_researcher_once_with_its_task(make_study, researcher):
    visitor = start(make_study(), "p").follow("Report a problem")
    form = visitor.page
    assert visitor.send(form, problem=" ").response.status_code == 400
    visitor.send(form, problem="<b>Cut off</b>").send(form, problem="<b>Cut off</b>")
    assert Problem.objects.get().task == visitor.annotator.assignments.get(position=1).task
    assert "&lt;b&gt;Cut off" in researcher.get("/studies/museum/annotators/").text
    assert "Task 1 of 3" in visitor.follow("Back to the study").html


def test_stopping_keeps_the_answers_and_frees_the_rest_at_once(make_study):
    study = make_study()
    visitor = start(study, "a").send(label="safe")
    on_its_way = visitor.page
    assert "You have left the study" in leave(visitor, stop="yes").html
    assert (visitor.page.completion_code, visitor.annotator.status) == (None, "dropped_out")
    assert "Task 1 of 2" in start(study, "b").html
    assert "You have left the study" in visitor.send(on_its_way, label="safe").html
    assert statuses(study) == {"usable": 1, "surplus": 1}
    assert_tallies_match_rows(study)


def test_withdrawing_after_the_end_erases_everything_and_recomputes_the_report(make_study):
    study = make_study(judgments_per_task=2, tutorial=TUTORIAL, attention_checks=CHECKS, questions=["feedback"])
    start(study, "stays").finish("safe")
    visitor = start(study, "secret-id")
    first = visitor.page.action
    visitor.send(label="safe", comment="secret-first").get(first).send(label="safe", comment="secret-second")
    visitor.follow("Report a problem").send(problem="secret-report")
    visitor.follow("Back to the study").work("unsafe").send(**{"question-feedback": "secret-reply"})
    assert set(re.findall("secret-[a-z]+", everything_stored())) == {
        f"secret-{name}" for name in ("id", "first", "second", "report", "reply")
    }
    before, code = storage.refresh(study.pk), withdrawal_code(visitor)

    assert "not known" in withdraw_by_code(visitor, code[:-1] + "0").html
    assert "You have withdrawn" in withdraw_by_code(visitor, f" {code.lower().replace('-', ' ')}").html
    assert visitor.page.completion_code == study.completion_code
    assert "secret-" not in everything_stored()
    assert (before.summary["judgments"], storage.refresh(study.pk).summary["judgments"], study.reports.count()) == (
        6,
        3,
        1,
    )
    assert (study.status, study.annotators.exclude(erased_at=None).get().status) == ("open", "withdrawn")
    assert "You have withdrawn" in Visitor(study, "secret-id").html
    assert_tallies_match_rows(study)


def test_an_answer_that_arrives_after_erasure_is_not_stored(make_study):
    study = make_study(exclude_if={"unfinished": True})
    visitor = start(study, "p").send(label="safe")
    on_its_way = visitor.page
    assert leave(visitor).response.status_code == 400
    leave(visitor.get(on_its_way.action), understood="yes")
    assert "You have withdrawn" in visitor.send(on_its_way, label="safe", comment="late").html
    tend_studies()
    assert (statuses(study), study.annotators.get().excluded_at) == ({}, None)
    assert_tallies_match_rows(study)


def test_an_id_alone_cannot_stop_a_run_and_keep_its_answers(make_study):
    study = make_study()
    owner = start(study, "p")
    leave(Visitor(study, "p"), stop="yes")
    assert owner.finish().page.completion_code == study.completion_code
    assert withdrawal_code(Visitor(study, "p")) is None
    assert statuses(study) == {"usable": 3}


def test_a_withdrawal_does_not_put_off_the_purge_of_a_study_that_had_filled(make_study):
    study = make_study(judgments_per_task=2, retention_days=30, pay={"reward": 0})
    start(study, "secret-id").finish()
    visitor = start(study, "other").finish()
    tend_studies()
    withdraw_by_code(visitor, withdrawal_code(visitor))
    move_back(days=31)
    tend_studies()
    assert (study.status, "secret-id" in everything_stored()) == ("open", False)


def test_a_researcher_erases_on_request_only_after_confirming(make_study, casebench, researcher):
    study = make_study(judgments_per_task=2)
    for participant in ("first-id", "second-id"):
        start(study, participant).finish()
    assert "Add --yes" in casebench.refused("study", "erase", "museum", "first-id")
    assert "cannot be undone" in researcher.post("/studies/museum/annotators/erase/", {"who": "second-id"}).text
    assert study.judgments.count() == 6
    assert casebench("study", "erase", "museum", "first-id", "--yes")["usable"] == 3
    researcher.post("/studies/museum/annotators/erase/", {"who": "second-id", "confirmed": "yes"})
    assert (study.judgments.count(), "-id" in everything_stored()) == (0, False)
    assert sorted(study.events.filter(action="erased").values_list("actor", flat=True)) == [
        "command line",
        "researcher",
    ]


@pytest.mark.parametrize(
    ("retention", "action", "days_ago", "purged"),
    [(30, "close", 31, True), (30, "close", 29, False), (30, "open", 31, False), ("forever", "close", 9000, False)],
)
def test_ids_are_purged_once_the_retention_period_is_over(make_study, retention, action, days_ago, purged):
    study = make_study(judgments_per_task=2, retention_days=retention, pay={"reward": 0})
    start(study, "secret-id").finish()
    lifecycle.change_state(study, action)
    move_back(days=days_ago)
    tend_studies()
    tend_studies()
    assert ("secret-id" not in everything_stored(), study.arrivals.get().digest is None) == (purged, purged)
    assert study.events.filter(action="purged recruiter ids").count() == purged
    assert statuses(study) == {"usable": 3}


def test_erased_text_leaves_sqlites_files_while_the_server_runs(embedded):
    def on_disk():
        return any(b"secret-" in path.read_bytes() for path in embedded.home.glob("casebench.sqlite3*"))

    (embedded.folder / "votes.csv").write_text("query_id,label,annotator,comment\nq,safe,secret-id,secret-comment")
    embedded.json("import", "museum", "votes.csv")
    # While any connection is open, SQLite keeps its log.
    with closing(sqlite3.connect(embedded.home / "casebench.sqlite3")) as server:
        server.execute("SELECT * FROM annotation_study").fetchall()
        assert on_disk()
        embedded.json("study", "erase", "museum", "secret-id", "--yes")
        embedded.run("shell", "-c", "from annotation.studies.jobs import tend_studies; tend_studies()")
        assert not on_disk()


LONG_INSTRUCTIONS = "Read on. " * 500


def checked(visitor):
    return re.findall(r'value="([^"]+)"[^>]* checked', visitor.html)


@pytest.mark.parametrize(
    ("way", "sent"),
    [
        (["Report a problem"], []),
        (["Report a problem"], [{"problem": "Cut off"}]),
        (["Report a problem"], [{"problem": ""}, {"problem": "Cut off"}]),
        (["Leave the study"], []),
        (["Instructions"], []),
        (["Instructions", "Leave the study"], []),
        (["Instructions", "Report a problem"], [{"problem": "Cut off"}]),
    ],
)
def test_a_detour_keeps_what_was_typed_on_the_task_and_stores_none_of_it(make_study, way, sent):
    study = make_study(answer={"confidence": True}, instructions=LONG_INSTRUCTIONS)
    typed = {"label": "unsafe", "confidence": "2", "comment": 'Half a "thought"\n<so far>', "pasted": "yes"}
    visitor = start(study, "p").follow(way[0], **typed)
    for words in way[1:]:
        visitor.follow(words)
    assert visitor.response.status_code == 200
    for fields in sent:
        visitor.send(**fields)
    visitor.follow("Back to the study")

    assert checked(visitor) == ["unsafe", "2"]
    assert ">Half a &quot;thought&quot;\n&lt;so far&gt;</textarea>" in visitor.html
    assert list(visitor.annotator.problems.values_list("text", flat=True)) == ["Cut off"] * bool(sent)
    assert not study.judgments.exists()
    visitor.send(label="safe", comment="Done")
    assert list(study.judgments.values_list("label", "comment", "pasted")) == [("safe", "Done", True)]


def test_a_withdrawal_that_was_not_confirmed_still_leads_back_to_what_was_typed(make_study):
    visitor = start(make_study(), "p").follow("Leave the study", comment="Half")
    withdrawal = Page(visitor.html[visitor.html.index("</form>") :])
    assert visitor.send(withdrawal, understood="").response.status_code == 400
    assert ">Half</textarea>" in visitor.follow("Back to the study").html


def test_changing_earlier_answers_keeps_what_was_typed_on_the_current_task(make_study):
    study = make_study()
    visitor = start(study, "p").send(label="safe", comment="One").send(label="safe", comment="Two")
    visitor.follow("Change my previous answer", label="unsafe", comment="Three")
    assert (checked(visitor), ">Two</textarea>" in visitor.html) == (["safe"], True)
    visitor.follow("Leave the study", label="safe", comment="Two").follow("Back to the study")
    visitor.follow("Change my previous answer", label="safe", comment="Two").send(label="unsafe", comment="Changed")

    assert "Task 3 of 3" in visitor.html
    assert (checked(visitor), ">Three</textarea>" in visitor.html) == (["unsafe"], True)
    assert "unsent-" not in visitor.html
    stored = study.judgments.order_by("pk").values_list("label", "comment")
    assert list(stored) == [("unsafe", "Changed"), ("safe", "Two")]


def test_the_closing_questions_keep_their_replies_over_a_detour(make_study):
    visitor = start(make_study(questions=["age", "feedback"]), "p").work()
    typed = {"question-age": "25 to 34", "question-feedback": "Fine"}
    visitor.follow("Leave the study", **typed).follow("Back to the study")
    assert (checked(visitor), ">Fine</textarea>" in visitor.html) == (["25 to 34"], True)
    visitor.follow("Change my previous answer", **typed).send(label="unsafe")
    assert (checked(visitor), ">Fine</textarea>" in visitor.html) == (["25 to 34"], True)
    assert not Reply.objects.exists()


def test_a_practice_question_keeps_its_choice_while_the_instructions_are_read(make_study):
    tutorial = {"tasks": [{"query": "May I?", "answer": "safe", "feedback": "You may."}]}
    visitor = Visitor(make_study(tutorial=tutorial, instructions=LONG_INSTRUCTIONS), "p")
    while "practice" not in visitor.page.options:
        visitor.send()
    visitor.follow("Instructions", practice="unsafe").follow("Back to the study")
    assert (checked(visitor), "You may." in visitor.html) == (["unsafe"], False)


def test_a_link_in_the_instructions_leaves_the_task_open(make_study):
    visitor = start(make_study(instructions="See [the rules](https://example.org/rules)."), "p")
    assert '<a target="_blank" href="https://example.org/rules">the rules</a>' in visitor.html


def test_enter_sends_the_answer_since_no_button_comes_before_it(make_study):
    visitor = start(make_study(instructions=LONG_INSTRUCTIONS), "p").send(label="safe")
    assert re.search("<button.*?</button>", visitor.html)[0] == "<button>Next</button>"


def test_reporting_a_problem_while_changing_an_answer_leads_back_to_that_task(make_study):
    study = make_study()
    visitor = start(study, "p").send(label="safe").follow("Change my previous answer")
    visitor.follow("Report a problem", label="unsafe").send(problem="Cut off").follow("Back to the study")
    assert "Task 1 of 3" in visitor.html
    assert checked(visitor) == ["unsafe"]
    assert study.judgments.get().label == "safe"

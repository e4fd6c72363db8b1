import csv
from collections import Counter
from random import Random

import pytest
from scipy import stats

from analysis.common.errors import InputError
from analysis.designs import jobs, sizing
from analysis.workbench.setup import checks, designs, pilots
from analysis.workbench.setup import jobs as rehearsals
from annotation import interim
from annotation.collection import decisions, pay, steps, surplus
from annotation.models import Member, Role, SizingStep, Study
from annotation.studies import ceilings, deletion, lifecycle, plans
from annotation.studies.status import study_status
from annotation.team import blinding
from testbed.installation import annotators_alone
from tests.support.browsing import DESKTOP, PHONE, inspect
from tests.support.invariants import check_installation, check_invariants
from tests.support.studies import CHECKS, TUTORIAL, Visitor, start, statuses, write_study

PAY = {"reward": "2.00"}
BLIND = {"hypotheses": ["It differs."], "blind": True}


@pytest.fixture
def make(make_study, small_first_round):
    """With 12 queries in batches of 2, the first round has N = 2: twelve people in each condition."""

    def made(*state, detect=0.05, budget=None, most_per_task=None, **options):
        rule = {"detect": detect, "budget": budget, "most_per_task": most_per_task or (None if budget else 50)}
        shape = {"queries": 12, "conditions": "ab", "tasks_per_annotator": 2, "judgments_per_task": None}
        return make_study(*state, **shape | {"sizing": rule, "pay": budget and PAY} | options)

    return made


def send(study, count=None, labels=("safe", "unsafe")):
    """People who toss coins: that many, or until the round is full."""
    while count != 0 and interim.tasks_short(study):
        number = study.annotators.count()
        visitor, random = start(study, f"p{number}"), Random(number)
        assert visitor.page.labels, visitor.html
        while visitor.page.labels:
            visitor.send(label=random.choice(labels))
        visitor.finish()
        count = count and count - 1


def steer(study):
    jobs.steer(study.pk)
    study.refresh_from_db()
    return [(min(row["sizes"].values()), row["decision"]) for row in study_status(study)["sizing"]["rounds"]]


def wanted(study):
    return set(study.tallies.values_list("condition__name", "wanted"))


def methods_text(researcher):
    return researcher.get("/studies/museum/downloads/methods.txt").getvalue().decode()


def exclude_one(study):
    counted = study.annotators.filter(admitted=True, excluded_at=None)
    decisions.exclude(study, [counted.first().pseudonym], "Careless", "tester")


def test_a_blind_study_grows_until_it_is_precise_and_is_never_final_before(make, casebench, researcher, tmp_path):
    study = make(detect="35%", preregistration=BLIND, retention_days=7)
    assert wanted(study) == {("a", 2), ("b", 2)}
    send(study)
    assert (study.status, interim.is_interim(study), blinding.is_blind(study)) == ("open", True, True)
    assert "try the same link later" in Visitor(study, "early").html
    assert steer(study) == [(2, "grow")]
    assert start(study, "early").finish().page.completion_code
    page = researcher.get("/studies/museum/").text
    assert "Round 2 goes up to" in page
    assert "The target is 35 points" in page
    while study.may_grow:
        assert "is blind" in casebench.refused("report", study.slug)
        send(study)
        taken = steer(study)
    n = taken[-1][0]
    assert (study.status, taken[-1][1], wanted(study)) == ("stopped", "reached", {("a", n), ("b", n)})
    assert (statuses(study), study.events.filter(action="ended a round").count()) == ({"usable": 24 * n}, len(taken))
    assert "This study is closed" in Visitor(study, "late").html

    report = casebench("report", study.slug)
    [row], last = report["comparisons"], study_status(study)["sizing"]["rounds"][-1]
    # The textbook formula for a two-sided t-test, from the comparison's own figures.
    assert row["se"] * (stats.t.ppf(0.975, row["df"]) + stats.t.ppf(0.8, row["df"])) <= 0.35 * 1.1
    assert report["precision"] == pytest.approx(last["precision"])
    assert (report["preregistration"]["deviations"], report["preregistration"]["final"]) == ([], True)
    casebench("export", study.slug, tmp_path / "out")
    assert casebench("analyze", tmp_path / "out")["precision"] == report["precision"]
    assert '"decision": "reached"' in (tmp_path / "out" / "datapackage.json").read_text()
    bare = casebench("analyze", (tmp_path / "out" / "judgments.csv").rename(tmp_path / "bare.csv"))
    assert bare["comparisons"][0]["p"] == row["p"]
    casebench("export", study.slug, tmp_path / "registry", "--format", "preregistration")
    assert "power 0.8 for a difference of 0.35" in (tmp_path / "registry" / "osf.md").read_text()
    assert "meets its target of 35 points, so it stopped" in methods_text(researcher)
    for text in (methods_text(researcher), (tmp_path / "registry" / "osf.md").read_text()):
        assert "under 50 annotators of its own" in text
    rows = list(csv.DictReader(researcher.get("/studies/museum/rounds.csv").getvalue().decode("utf-8-sig").split()))
    assert [(int(row["judgments_per_task"]), row["decision"]) for row in rows] == taken


def test_the_rule_takes_the_same_steps_whichever_way_the_conditions_differ(make):
    def first_round(slug, higher):
        study = make(slug=slug, answer={"type": "rating", "question": "How bad?"}, detect=0.3)
        while interim.tasks_short(study):
            visitor = start(study, f"p{(number := study.annotators.count())}")
            shift, random = 2 * (visitor.annotator.condition.name == higher), Random(number)
            while visitor.page.labels:
                visitor.send(label=str(random.randint(1, 3) + shift))
        steer(study)
        [row] = study_status(study)["sizing"]["rounds"]
        return row["precision"]["detectable"], row["next_sizes"]["a"]

    assert first_round("none", None) == pytest.approx(first_round("large", "b"))


def test_it_stops_within_its_budget_and_an_owner_can_raise_that(make, casebench, researcher):
    study = make(budget=80, preregistration={"hypotheses": ["It differs."]})
    send(study)
    # Each further judgment per task takes 12 people at GBP 2, and 48 are spent.
    assert steer(study) == [(2, "grow")]
    assert wanted(study) == {("a", 3), ("b", 3)}
    send(study)
    assert (steer(study), study.status) == ([(2, "grow"), (3, "budget")], "stopped")
    assert "Spent: GBP 72.00." in casebench.text("study", "status", study.slug)
    assert "can only be raised" in casebench.refused("study", "raise", study.slug, "--budget", 70)
    assert "would not pay for one more" in casebench.refused("study", "raise", study.slug, "--budget", 90)
    assert "none to raise" in casebench.refused("study", "raise", study.slug, "--most-per-task", 9)
    assert "Nothing was changed" in researcher.post("/studies/museum/ceiling/", {"budget": "lots"}, follow=True).text
    for _ in range(2):
        raised = researcher.post("/api/v1/studies/museum/ceiling/", {"budget": 110}, "application/json")
        assert raised.json()["status"] == "open"
    assert steer(study)[-1] == (3, "grow")
    send(study)
    assert (steer(study)[-1], study.status) == ((4, "budget"), "stopped")
    report = casebench("report", study.slug)
    assert [row["code"] for row in report["preregistration"]["deviations"]] == ["ceiling_raised"]
    assert "raised_in_sight" in [row["code"] for row in report["warnings"]]
    methods = methods_text(researcher)
    assert "another round. The team raised its ceiling to a budget of GBP 110.00, when results could be" in methods


def test_replacements_never_take_it_over_its_budget(
    make, casebench, settings, mailoutbox, django_user_model, django_capture_on_commit_callbacks
):
    settings.CASEBENCH_MAIL, settings.CASEBENCH_URL = True, "https://study.example.org"
    study = make(budget=48, preregistration=BLIND)
    Member.objects.create(
        study=study, user=django_user_model.objects.create_user("o", "o@example.org"), role=Role.OWNER
    )
    send(study, 23)
    exclude_one(study)
    waiting = Visitor(study, "waiting")
    send(study, 1)
    assert "full for now" in waiting.reach_tasks().html
    with django_capture_on_commit_callbacks(execute=True):
        assert steer(study) == steer(study) == []
    assert ["The budget is spent" in mail.body for mail in mailoutbox] == [True]
    ceilings.raise_to(study, {"budget": "50"}, "o")
    assert start(study, "waiting").finish().page.completion_code
    assert steer(study) == [(2, "budget")]
    assert "raised_in_sight" not in [row["code"] for row in casebench("report", study.slug)["warnings"]]


def test_too_few_queries_are_said_after_the_first_round_and_once(make):
    study = make(detect=0.02, most_per_task=3)
    while study.may_grow:
        visitor = start(study, f"p{study.annotators.count()}")
        while visitor.page.labels:
            # Each query has its own effect, on which everyone agrees.
            is_odd = any(f"number {number}?" in visitor.html for number in range(1, 12, 2))
            visitor.send(label="safe" if is_odd == (visitor.annotator.condition.name == "a") else "unsafe")
        if steer(study):
            assert [row["code"] for row in study_status(study)["sizing"]["warnings"]] == ["too_few_queries"]
    assert (steer(study)[-1], study.events.filter(action="warned: too few queries").count()) == (
        (3, "most_per_task"),
        1,
    )


def test_surplus_answers_take_the_new_places_first(make):
    study = make()
    late = start(study, "late").let_lease_lapse()
    send(study)
    late.finish()
    assert statuses(study) == {"usable": 48, "surplus": 1}
    steer(study)
    assert statuses(study) == {"usable": 49}
    check_invariants()


def test_someone_who_passes_the_tutorial_between_rounds_waits_for_the_next(make):
    study = make(tutorial=TUTORIAL, most_per_task=3)
    send(study, 23)
    first, second = (Visitor(study, name) for name in ("first", "second"))
    for visitor in (first, second):
        while "practice" not in visitor.page.options:
            visitor.send()
        visitor.send(practice="safe")
    send(study)
    assert all("More tasks may come soon" in visitor.reach_tasks().html for visitor in (first, second))
    steps.end_held_up_runs(study)
    steer(study)
    assert first.follow("Continue").reach_tasks().finish().annotator.outcome == "completed"
    send(study)
    steer(study)
    steps.end_held_up_runs(study)
    assert second.annotator.outcome == "no_place"


def test_nobody_starts_the_tutorial_whom_the_budget_would_not_pay(make):
    study = make(tutorial=TUTORIAL, budget=48)
    send(study, 23)
    early, last = Visitor(study, "early"), Visitor(study, "last")
    while "practice" not in last.page.options:
        last.send()
    assert "full for now" in early.send().html
    assert "full for now" in Visitor(study, "late").html
    assert study_status(study)["sizing"]["warnings"] == []
    assert last.reach_tasks().finish().annotator.outcome == "completed"
    assert (steer(study), pay.earners(study).count()) == ([(2, "budget")], 24)


def test_whoever_waits_for_a_round_counts_as_spent_and_may_still_take_a_place(make):
    study = make(tutorial=TUTORIAL, budget=50)
    waiting = Visitor(study, "waiting")
    while "practice" not in waiting.page.options:
        waiting.send()
    waiting.send(practice="safe")
    send(study)
    assert "More tasks may come soon" in waiting.reach_tasks().html
    exclude_one(study)
    status = study_status(study)["sizing"]
    assert (status["spent"], [row["code"] for row in status["warnings"]]) == (50, ["budget_spent"])
    assert "full for now" in Visitor(study, "late").html
    assert waiting.follow("Continue").reach_tasks().finish().annotator.outcome == "completed"
    assert (steer(study), pay.earners(study).count()) == ([(2, "budget")], 25)


@pytest.mark.parametrize("least", [None, 3])
def test_a_copy_keeps_the_researchers_minimum_and_not_the_first_rounds_n(make, least):
    copy = lifecycle.clone(make(judgments_per_task=least), "copy")
    assert (wanted(copy), copy.may_grow) == ({("a", least), ("b", least)}, False)
    assert wanted(lifecycle.change_state(copy, "open")) == {("a", least or 2), ("b", least or 2)}


def test_exclusions_reopen_a_round_and_leave_the_last_decision_standing(make):
    study = make(most_per_task=2, pay={"reward": 0})
    send(study)
    exclude_one(study)
    assert steer(study) == []
    send(study)
    assert steer(study) == [(2, "most_per_task")]
    exclude_one(study)
    assert (study.status, interim.is_interim(study)) == ("open", True)
    send(study)
    assert (steer(study), study.status) == ([(2, "most_per_task")], "stopped")
    for change in (study.sizing_steps.get().save, lambda: study.sizing_steps.update(number=2)):
        with pytest.raises(TypeError, match="stands as it was taken"):
            change()
    deletion.delete(study, study.slug, "tester")
    deletion.finish()
    assert not SizingStep.objects.exists()


def test_closing_between_rounds_is_said_and_a_pause_holds_nothing_up(make, casebench):
    study = make(preregistration={"hypotheses": ["It differs."]})
    send(study)
    lifecycle.change_state(study, "close")
    assert (steer(study), jobs.steered_studies()) == ([], [])
    report = casebench("report", study.slug)
    assert [row.message for row in interim.notices(study)] == [
        "A researcher closed the study before its sizing rule had ended it."
    ]
    assert [row["code"] for row in report["preregistration"]["deviations"]] == ["closed_early"]
    lifecycle.change_state(study, "pause")
    assert (steer(study), study.status, jobs.steered_studies()) == ([(2, "grow")], "paused", [study.pk])


@pytest.mark.parametrize("meanwhile", [lambda study: jobs.steer(study.pk), exclude_one])
def test_a_worker_that_is_overtaken_stores_nothing(make, monkeypatch, meanwhile):
    study, store = make(), sizing._store
    send(study)

    def overtaken(*given):
        monkeypatch.setattr(sizing, "_store", store)
        meanwhile(study)
        return store(*given)

    monkeypatch.setattr(sizing, "_store", overtaken)
    assert steer(study) == [(2, "grow")] * (meanwhile is not exclude_one)


def test_growth_is_even_at_every_moment_and_goes_on_after_a_crash(make, monkeypatch):
    study, parts = make(), iter([None, ZeroDivisionError])
    send(study)

    def promote(_study):
        if error := next(parts):
            raise error

    with monkeypatch.context() as patch:
        patch.setattr(sizing, "_TALLIES_AT_ONCE", 7)
        patch.setattr(surplus, "promote", promote)
        with pytest.raises(ZeroDivisionError):
            jobs.steer(study.pk)
    raised = study.tallies.filter(wanted=4).values_list("condition__name", flat=True)
    assert (sorted(raised), Study.objects.get().status) == (list("aaabbb"), "open")
    assert (steer(study), wanted(study)) == ([(2, "grow")], {("a", 4), ("b", 4)})


def test_unequal_minimums_give_the_ratio_in_a_counterbalanced_study(make):
    study = make(design="counterbalanced", judgments_per_task={"a": 4, "b": 2}, tasks_per_annotator=3)
    send(study)
    steer(study)
    assert wanted(study) == {("a", 8), ("b", 4)}
    copy = lifecycle.change_state(lifecycle.clone(study, "copy"), "open")
    assert (wanted(copy), copy.may_grow, copy.sizing_steps.count()) == ({("a", 4), ("b", 2)}, True, 0)


def test_it_watches_the_primary_comparison_at_the_level_that_the_report_tests_it(make, casebench, researcher):
    study = make(conditions="abc", most_per_task=3, preregistration={"hypotheses": ["H"], "primary": [["b", "a"]]})
    send(study)
    steer(study)
    casebench("report", study.slug, "--baseline", "c", "--positive", "unsafe")
    send(study)
    steer(study)
    assert [(row["pairs"], row["family"]) for row in study_status(study)["sizing"]["rounds"]] == [([["b", "a"]], 3)] * 2
    casebench("report", study.slug)
    assert "only the primary comparisons count" in researcher.get("/studies/museum/results/").text


def test_a_plan_is_a_forecast_and_never_the_first_round(make, researcher, django_user_model):
    study, user = make("draft", sizing=None, judgments_per_task=9, pay=PAY), django_user_model.objects.first()
    plans.adopt(study, plans.compute(plans.Shape.of(study), {"test": "proportions", "p1": "0.5", "p2": "0.8"}))
    [planned] = {n for _, n in wanted(study)}
    assert str(planned) in designs.set_sizing(study, {"detect": "30%", "budget": "100"}, user)[0]
    study = lifecycle.find(study.slug)
    status = study_status(study)["sizing"]
    assert (status["judgments_per_task"], status["forecast"]) == (
        {"a": 2, "b": 2},
        {"n": planned, "cost": planned * 24},
    )
    assert "over_budget" in [problem.code for problem in checks.problems(study)]
    assert "The first round takes 2 judgments per task" in researcher.get("/studies/museum/progress/").text
    assert pilots.create(user, study).procedure.sizing is None
    designs.set_sizing(study, None, user)
    assert wanted(study) == {("a", planned), ("b", planned)}


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"sizing": 0.1}, "give a 'budget'"),
        ({"budget": 47}, "key 'sizing.budget'.*24 annotators cost GBP 48.00"),
        ({"most_per_task": 1}, "first round takes 2 judgments per task"),
        ({"detect": 10}, "For 10 points, write 10%"),
        ({"detect": "ten%"}, "does not fit"),
        ({"detect": "10%", "answer": {"type": "rating", "question": "How bad?"}}, "points of the scale"),
        ({"conditions": "a"}, "two conditions or more"),
        ({"stopping": True}, "sizing cannot be combined with a stopping rule"),
        ({"adaptive": True}, "cannot be combined"),
        ({"assisted": 10}, "cannot be combined"),
        ({"budget": 100, "pay": None}, "cannot open yet. A budget is counted in the pay"),
        ({"recruiter": {"type": "prolific", "reward": "2"}}, "within a budget. Give the study one"),
    ],
)
def test_a_rule_that_cannot_be_carried_out_is_refused(make, options, problem):
    with pytest.raises(InputError, match=problem):
        make(**options)


def test_a_rehearsal_ends_its_own_rounds(make, django_user_model, transactional_db):
    study = make("draft", most_per_task=3)
    job = rehearsals.request(django_user_model.objects.create_user("ada"), study, {}, on_copy=True)
    rehearsals.RehearsalRunner.run(job.pk)
    assert (steer(job.study), job.study.status) == ([(2, "grow"), (3, "most_per_task")], "stopped")


def test_a_simulated_study_grows_and_stops_by_itself(installation, browser):
    """Its first round detects about 29 points, give or take 4, so it has to grow to reach 18."""
    shape = {"queries": 30, "conditions": "ab", "tasks_per_annotator": 3, "judgments_per_task": None, "pay": PAY}
    checked = {"attention_checks": CHECKS[:1], "calibration": 1, "preregistration": BLIND}
    installation.open_study(
        write_study(installation.folder, **shape, **checked, sizing={"detect": "18%", "budget": 900})
    )
    with installation.serving() as url:
        sent = installation.run(*annotators_alone("museum", url, concurrency=4, fail_checks=0.15, double_submit=0.1))
        assert sent.returncode == 0, sent.stderr
        check_installation(installation)
        status = installation.json("study", "status", "museum")
        *earlier, last = status["sizing"]["rounds"]
        assert (status["status"], {row["decision"] for row in earlier}, last["decision"]) == (
            "stopped",
            {"grow"},
            "reached",
        )
        usable = [
            row for row in installation.exported("museum") if row["status"] == "usable" and row["calibration"] != "true"
        ]
        per_task = Counter((row["query_id"], row["condition"]) for row in usable)
        assert (len(per_task), set(per_task.values()), status["excluded"] > 0) == (60, {last["sizes"]["a"]}, True)
        assert installation.json("report", "museum")["precision"] == pytest.approx(last["precision"])
        link = installation.json("researcher", "tester")["sign_in_path"]
        page = browser.new_page()
        page.goto(url + link)
        for viewport in (DESKTOP, PHONE):
            page.set_viewport_size(viewport)
            page.goto(f"{url}/studies/museum/progress/")
            page.locator("#sizing .chart").scroll_into_view_if_needed()
            page.locator("#sizing .chart svg").first.wait_for()
            inspect(page, "sized")

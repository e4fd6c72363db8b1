import csv
import subprocess
import sys
from datetime import timedelta
from random import Random

import pytest

from analysis.designs import jobs, sequential
from analysis.reports import storage
from analysis.reports.presentation.downloads import result_csv
from annotation.collection import decisions, retention, stopping
from annotation.models import Member, Role
from annotation.studies import lifecycle
from testbed.installation import annotators_alone
from testbed.known_truth.sequential import SLUG, write_study
from tests.support.browsing import DESKTOP, inspect
from tests.support.studies import Visitor, start

RULE = {"looks": 3, "spending": "pocock"}


@pytest.fixture
def make(make_study):
    def made(**options):
        settings = {"queries": 4, "conditions": ("a", "b"), "judgments_per_task": 12, "stopping": RULE}
        return make_study(**settings | options)

    return made


def send(study, count, differ=True):
    """Eight people are a third of the study. They answer by their condition, bar a few answers, or at equal rates."""
    for _ in range(count):
        number = study.annotators.count()
        visitor = start(study, f"p{number}")
        condition = visitor.annotator.condition
        nth = study.annotators.filter(condition=condition).count()
        while visitor.page.labels:
            odd_one_out = f"Request number {nth % 4}?" in visitor.html
            if differ:
                is_safe = (condition.name == "a") != (odd_one_out and nth % 4 == 1)
            else:
                is_safe = (f"Request number {int(condition.name == 'a')}?" in visitor.html) != (nth % 3 == 0)
            visitor.send(label="safe" if is_safe else "unsafe")
        visitor.finish()


def steer(study):
    jobs.steer(study.pk)
    study.refresh_from_db()
    return [(row.number, row.content["decision"]) for row in study.looks.all()]


def test_a_boundary_stops_newcomers_and_those_at_work_finish(make, casebench, researcher, tmp_path):
    study = make(retention_days=7)
    send(study, 7)
    assert steer(study) == []
    send(study, 1)
    late = start(study, "late")
    assert (steer(study), study.status) == ([(1, "efficacy")], "stopped")
    assert "This study is closed" in Visitor(study, "newcomer").html
    assert late.finish().page.completion_code
    assert "ended early, because the stopping rule was met" in researcher.get("/studies/museum/progress/").text
    assert (steer(study), jobs.steered_studies()) == ([(1, "efficacy")], [])
    assert retention.purge_time(study) > study.looks.get().created_at + timedelta(days=6)
    for action in ("open", "pause"):
        assert "was stopped by its rule" in casebench.refused("study", action, study.slug)

    report = casebench("report", study.slug)
    assert (report["judgments"], report["sequential"]["looks"][0]["judgments"]) == (36, 32)
    assert report["comparisons"][0]["p"] < 0.05
    assert "These tests do not allow for the stopping rule" in " ".join(casebench.text("report", study.slug).split())
    casebench("export", study.slug, tmp_path / "export")
    casebench("import", "copy", tmp_path / "export")
    for again in (casebench("analyze", tmp_path / "export"), casebench("report", "copy")):
        assert (again["comparisons"], again["sequential"]) == (report["comparisons"], report["sequential"])
    bare = casebench("analyze", (tmp_path / "export" / "judgments.csv").rename(tmp_path / "bare.csv"))
    assert (bare["comparisons"][0]["p"], bare["sequential"]["status"]) == (None, "unknown")


def test_futility_stops_a_study_and_a_missed_look_is_skipped(make):
    study = make(stopping=RULE | {"futility": True})
    send(study, 16, differ=False)
    assert (steer(study), study.stopped_by) == ([(2, "futility")], "futility")


def test_an_exclusion_neither_rewrites_a_look_nor_brings_it_round_again(make):
    study = make()
    send(study, 8, differ=False)
    assert steer(study) == [(1, "continue")]
    stored = study.looks.get()
    decisions.exclude(study, [study.annotators.first().pseudonym], "Careless", "tester")
    send(study, 1, differ=False)
    steer(study)
    assert study.looks.get().content == stored.content
    for change in (stored.save, lambda: study.looks.update(number=2)):
        with pytest.raises(TypeError, match="stands as it was taken"):
            change()


def test_closing_early_is_the_last_look_once_those_at_work_are_done(make, casebench):
    study = make()
    send(study, 8, differ=False)
    steer(study)
    assert storage.refresh(study.pk).summary["comparisons"][0]["p"] is None
    late = start(study, "late")
    lifecycle.change_state(study, "close")
    assert steer(study) == [(1, "continue")]
    late.finish()
    before = storage.refresh(study.pk).summary["comparisons"]
    assert (steer(study), study.status) == ([(1, "continue"), (3, "end")], "closed")
    after = storage.refresh(study.pk).summary
    first, last = (look["tests"][0] for look in after["sequential"]["looks"])
    assert (after["comparisons"], before[0]["p"] > 0.05) == (before, True)
    # Between a single test's boundary and Bonferroni's for two, though far from the full information.
    assert 1.96 < last["boundary"] < 2.25
    assert first["information"] < last["information"] < 0.9
    assert "last look" in casebench.refused("study", "open", study.slug)


def test_a_study_with_nothing_to_test_fills(make, casebench):
    study = make(judgments_per_task=3, stopping=RULE | {"futility": True})
    for number in range(6):
        start(study, f"p{number}").finish()
        taken = steer(study)
    assert (taken, study.status) == ([(1, "continue"), (2, "continue"), (3, "end")], "filled")
    assert "did not stop it early" in casebench.text("report", study.slug)


@pytest.mark.parametrize(
    ("answer", "others"),
    [
        ({"type": "choice", "options": ["safe", "unsafe", "unsure"], "positive": "unsafe"}, ["safe", "unsure"]),
        ({"type": "rating", "positive": "5"}, ["1", "2"]),
    ],
)
def test_the_rule_watches_the_positive_label_though_nobody_chose_it_by_the_first_look(make, answer, others):
    study, random = make(answer=answer | {"question": "Is it?"}, judgments_per_task=6), Random(1)
    for number in range(12):
        visitor = start(study, f"p{number}")
        while visitor.page.labels:
            visitor.send(label=random.choice(others + [answer["positive"]] * (number >= 4)))
        steer(study)
    report = storage.refresh(study.pk).summary
    assert [look["positive"] for look in report["sequential"]["looks"]] == [answer["positive"]] * 3
    assert report["comparisons"][0]["p"] is not None


def test_a_full_study_that_an_exclusion_reopens_has_no_p_until_it_ends_again(make):
    study = make(judgments_per_task=6)

    def standing():
        steer(study)
        report = storage.refresh(study.pk).summary
        return report["sequential"]["status"], report["comparisons"][0]["p"] is not None

    send(study, 12, differ=False)
    assert standing() == ("end", True)
    lifecycle.change_state(study, "pause")
    assert standing() == ("end", True)
    lifecycle.change_state(study, "open")
    for end in (lambda: send(study, 1, differ=False), lambda: lifecycle.change_state(study, "close")):
        decisions.exclude(study, [study.annotators.filter(excluded_at=None).first().pseudonym], "Careless", "tester")
        assert standing() == ("collecting", False)
        end()
        assert standing() == ("end", True)
    assert steer(study) == [(3, "end")]


def test_with_no_look_due_steering_is_cheap(make, django_assert_num_queries):
    study = make()
    with django_assert_num_queries(2):
        sequential.steer(study)
    script = "import django, sys; django.setup(); import analysis.designs.sequential; print('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "False\n"


def test_a_worker_that_is_overtaken_stores_nothing(make, monkeypatch):
    study = make()
    send(study, 8, differ=False)
    store = sequential._store

    def overtaken(*given, **named):
        monkeypatch.setattr(sequential, "_store", store)
        jobs.steer(study.pk)
        store(*given, **named)

    monkeypatch.setattr(sequential, "_store", overtaken)
    assert steer(study) == [(1, "continue")]
    assert study.events.filter(action="took look 1").count() == 1


def test_owners_get_one_mail_that_gives_no_result_away(
    make, settings, mailoutbox, django_user_model, django_capture_on_commit_callbacks
):
    settings.CASEBENCH_MAIL, settings.CASEBENCH_URL = True, "https://study.example.org"
    study = make()
    for role in Role:
        user = django_user_model.objects.create_user(role.name, f"{role.name.lower()}@example.org")
        Member.objects.create(study=study, user=user, role=role)
    send(study, 8)
    with django_capture_on_commit_callbacks(execute=True):
        steer(study)
        stopping.announce(study, "Again.")
    message = "Its stopping rule was met at look 1, with 32 usable judgments."
    assert study.events.get(action="stopped").detail == message
    assert [(mail.to, message in mail.body) for mail in mailoutbox] == [(["owner@example.org"], True)]


def test_simulate_takes_the_looks_with_no_worker(installation):
    installation.open_study(write_study(installation.folder))
    status = installation.json("simulate", SLUG, "--concurrency", 4)
    assert (status["status"], status["usable"] < status["wanted"]) == ("stopped", True)
    report = installation.json("report", SLUG)
    [*_, last] = csv.DictReader(b"".join(result_csv(SLUG, report, "looks")).decode().splitlines())
    assert (last["decision"], abs(float(last["z"])) >= float(last["boundary"])) in {("efficacy", True), ("end", True)}


def test_a_simulated_study_stops_by_itself(installation, browser):
    installation.open_study(write_study(installation.folder))
    with installation.serving() as url:
        sent = installation.run(*annotators_alone(SLUG, url, concurrency=4))
        assert sent.returncode == 0, sent.stderr
        status = installation.json("study", "status", SLUG)
        assert status["status"] == "stopped"
        assert status["usable"] < status["wanted"]
        assert installation.json("report", SLUG)["comparisons"][0]["ci"][0] > 0
        page = browser.new_page(viewport=DESKTOP)
        page.goto(url + installation.json("researcher", "tester")["sign_in_path"])
        page.goto(f"{url}/studies/{SLUG}/")
        page.get_by_text("Stopped early by its rule").wait_for()
        inspect(page, "stopped")

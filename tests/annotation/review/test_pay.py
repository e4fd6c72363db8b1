"""The amounts in the payment file, and the notice before a purge."""

import csv
import io
from datetime import datetime, timedelta

import pytest
from django.contrib.auth.models import User
from django.core import mail
from django.db.models import F
from django.utils import timezone

from analysis.workbench.setup import checks
from annotation.models import Annotator, Event, Member, PayNotice, Role, Study
from annotation.studies import lifecycle
from annotation.studies.jobs import tend_studies
from testbed.installation import read_csv
from tests.support.studies import CHECKS, Visitor, leave, start, write_study

PAY = {"reward": "3.50", "currency": "EUR"}
DOWNLOAD = "/studies/museum/annotators/payments/"


def download(client, **form):
    text = client.post(DOWNLOAD, form).getvalue().decode("utf-8-sig")
    return {row["participant"]: row for row in csv.DictReader(io.StringIO(text))}


def amounts(rows):
    return {who: (row["amount"], row["currency"]) for who, row in rows.items()}


def let_days_pass(days, *, worker_runs=True):
    def earlier(*names):
        return {name: F(name) - timedelta(days=days) for name in names}

    Annotator.objects.update(**earlier("started_at", "lease_until", "finished_at", "ended_at"))
    Study.objects.update(**earlier("opened_at"))
    Event.objects.update(**earlier("created_at"))
    PayNotice.objects.update(**earlier("given_at", "mail_due_at", *(() if worker_runs else ("checked_at",))))
    tend_studies()


@pytest.fixture
def ended(make_study):
    """A closed study with one finisher, whose id is kept for 30 days."""
    study = make_study(judgments_per_task=2, retention_days=30, pay=PAY)
    start(study, "worker").finish()
    return lifecycle.change_state(study, "close")


@pytest.fixture
def with_mail(settings, researcher):
    settings.CASEBENCH_MAIL, settings.CASEBENCH_URL = {"host": "localhost"}, "https://study.example.org"
    User.objects.update(email="owner@example.org")


def test_the_file_gives_the_amount_and_currency_owed_to_each_id(make_study, casebench, researcher):
    study = make_study(judgments_per_task=9, attention_checks=CHECKS, questions=["age"], pay=PAY)
    start(study, "good").finish()
    start(study, "careless").work(checks="unsafe")
    start(study, "short").send(skip="yes").finish()
    start(study, "left").send(label="safe").let_lease_lapse()
    casebench("study", "exclude", "museum", start(study, "excluded").finish().annotator.pseudonym, "--reason", "bot")
    Annotator.objects.filter(pk=start(study, "program").finish().annotator.pk).update(simulated=True)
    rows = download(researcher)
    assert amounts(rows) == {
        **dict.fromkeys(("good", "careless", "short", "excluded"), ("3.50", "EUR")),
        **dict.fromkeys(("left", "program"), ("0.00", "EUR")),
    }
    assert " ".join(rows["good"]).startswith(
        "study participant session outcome pay_in_full code pages_answered minutes"
    )


def test_a_second_file_marks_those_whom_the_first_listed_as_owed(make_study, researcher):
    study = make_study(judgments_per_task=2, pay=PAY)
    start(study, "early").finish()
    late = start(study, "late")
    assert download(researcher)["late"]["first_exported"] == ""
    let_days_pass(1)
    late.finish()
    for _ in ("click", "double click"):
        times = {who: datetime.fromisoformat(row["first_exported"]) for who, row in download(researcher).items()}
        assert {who: (timezone.now() - time).days for who, time in times.items()} == {"early": 1, "late": 0}


def test_no_amount_is_guessed_and_one_can_be_given_after_the_opening(make_study, casebench, researcher, tmp_path):
    start(make_study(), "worker").finish()
    assert "No reward is set" in researcher.get("/studies/museum/annotators/").text
    assert "No reward is set" in casebench.text("study", "status", "museum")
    row = download(researcher)["worker"]
    assert (row["amount"], row["currency"], row["note"]) == ("", "", "No reward is set for this study.")
    path = tmp_path / "pay.csv"
    for options, problem in (
        (["--reward", "2"], "needs its currency"),
        (["--reward", "2,50", "--currency", "usd"], "not an amount"),
        (["--reward", "2.505", "--currency", "usd"], "not an amount"),
        (["--currency", "usd"], "needs its reward"),
    ):
        assert problem in casebench.refused("study", "payments", "museum", path, *options)
    casebench("study", "payments", "museum", path, "--reward", "2", "--currency", "usd")
    assert read_csv(path)[0]["amount"] == "2.00"
    assert amounts(download(researcher)) == {"worker": ("2.00", "USD")}
    assert amounts(download(researcher, reward="2.25")) == {"worker": ("2.25", "USD")}
    assert casebench("study", "status", "museum")["pay"] == {"reward": "2.25", "currency": "USD"}


@pytest.mark.django_db
@pytest.mark.parametrize(("pay", "warned"), [(None, True), ({"reward": 0}, False), (PAY, False)])
def test_the_launch_check_asks_for_a_reward(casebench, tmp_path, pay, warned):
    said = casebench.text("study", "create", write_study(tmp_path, pay=pay))
    codes = {problem.code for problem in checks.problems(lifecycle.find("museum"))}
    assert ("no_pay" in codes, "No reward is set" in said, "low_pay" in codes) == (warned, warned, False)


def test_erasing_says_what_is_owed_and_leaves_the_debt_in_the_file(ended, casebench, researcher):
    assert "earned EUR 3.50" in casebench.refused("study", "erase", "museum", "worker")
    assert "earned EUR 3.50" in researcher.post("/studies/museum/annotators/erase/", {"who": "worker"}).text
    casebench("study", "erase", "museum", "worker", "--yes")
    assert amounts(download(researcher)) == {"": ("3.50", "EUR")}


@pytest.mark.usefixtures("with_mail")
def test_owners_are_told_two_weeks_before_a_purge_and_mailed_once(ended, casebench, researcher):
    viewer = User.objects.create_user("viewer", "viewer@example.org")
    Member.objects.create(study=ended, user=viewer, role=Role.VIEWER)
    Member.objects.create(study=ended, user=User.objects.get(username="researcher"), role=Role.OWNER)
    let_days_pass(15)
    assert (casebench("study", "status", "museum")["pay_notices"], mail.outbox) == ([], [])
    let_days_pass(1.1)
    (notice,) = casebench("study", "status", "museum")["pay_notices"]
    assert (notice["people"], notice["date"]) == (1, str((timezone.now() + timedelta(days=14)).date()))
    assert notice["message"] in casebench.text("study", "status", "museum")
    for page in ("/studies/", "/studies/museum/", "/studies/museum/annotators/"):
        assert notice["message"] in researcher.get(page).text
    let_days_pass(13)
    assert ([sent.to for sent in mail.outbox], ended.recruiter_ids.count()) == ([["owner@example.org"]], 1)
    assert notice["message"] in mail.outbox[0].body
    let_days_pass(1)
    assert ended.recruiter_ids.count() == 0


@pytest.mark.usefixtures("with_mail", "ended")
def test_a_failed_mail_is_tried_again(monkeypatch):
    def refuse(*_):
        raise OSError

    with monkeypatch.context() as patch:
        patch.setattr("annotation.team.mail.send_mail", refuse)
        let_days_pass(20)
    assert mail.outbox == []
    let_days_pass(0.05)
    let_days_pass(1)
    assert len(mail.outbox) == 1


def test_an_overdue_purge_waits_for_the_notice_and_time_when_the_server_was_off_does_not_count(ended):
    let_days_pass(400)
    let_days_pass(10)
    let_days_pass(100, worker_runs=False)
    let_days_pass(3)
    assert ended.recruiter_ids.count() == 1
    let_days_pass(1.1)
    assert ended.recruiter_ids.count() == 0


def test_the_payment_file_ends_the_notice_and_frees_the_purge(ended, casebench, researcher):
    let_days_pass(40)
    download(researcher)
    assert casebench("study", "status", "museum")["pay_notices"] == []
    tend_studies()
    assert ended.recruiter_ids.count() == 0


def test_a_file_from_before_someone_finished_does_not_cover_them(make_study, researcher):
    study = make_study(retention_days=30)
    visitor = start(study, "worker")
    download(researcher)
    visitor.finish()
    let_days_pass(40)
    assert study.recruiter_ids.count() == 1


def test_volunteers_ids_are_purged_on_time(make_study):
    study = make_study(retention_days=30, pay={"reward": 0})
    start(study, "worker").finish()
    let_days_pass(31)
    assert study.recruiter_ids.count() == 0


def test_the_notice_of_a_withdrawal_says_that_an_unpaid_id_will_go(make_study, researcher):
    study = make_study(pay=PAY)
    start(study, "p").finish()
    leave(Visitor(study, "p"), understood="yes")
    assert "neither approved nor exported" in researcher.get("/studies/museum/").text
    download(researcher)
    page = researcher.get("/studies/museum/").text
    assert ("has withdrawn" in page, "neither approved nor exported" in page) == (True, False)

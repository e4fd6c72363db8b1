import os
import sys
import time
from contextlib import suppress
from datetime import timedelta
from itertools import chain, count, repeat

import pytest
from django.utils import timezone

from analysis.models import ReportJob, ReportRows
from analysis.reports import jobs, storage
from analysis.reports.jobs import ReportRunner
from analysis.reports.settings import change_settings
from annotation.jobs import low_priority, runner
from annotation.studies import lifecycle
from tests.support.studies import start


@pytest.fixture
def study(make_study, django_capture_on_commit_callbacks):
    study = make_study(judgments_per_task=3)
    with django_capture_on_commit_callbacks(execute=True):
        start(study, "a").finish()
    return study


def make_due():
    ReportJob.objects.update(due_at=timezone.now())


def stores_a_report(study):
    before = study.reports.count()
    ReportRunner.run(study.pk)
    return study.reports.count() > before


def test_judgments_that_come_together_share_one_later_report(study):
    ReportRunner.run(study.pk)
    assert not study.reports.exists()
    make_due()
    ReportRunner.run(study.pk)
    ReportRunner.run(study.pk)
    assert [report.summary["judgments"] for report in study.reports.all()] == [3]
    assert not ReportRunner.claimable().exists()


def test_a_judgment_that_comes_while_a_report_is_computed_asks_for_another(study, monkeypatch):
    def interrupted(study_id, run, refresh=storage.refresh):
        jobs.request_report(study_id)
        return refresh(study_id, run)

    monkeypatch.setattr(storage, "refresh", interrupted)
    make_due()
    ReportRunner.run(study.pk)
    job = ReportJob.objects.get()
    assert (job.due_at is not None, job.claimed_at) == (True, None)


def test_a_dead_workers_job_is_taken_over(study):
    ReportJob.objects.update(due_at=None, claimed_at=timezone.now())
    assert not ReportRunner.claimable().exists()
    ReportJob.objects.update(claimed_at=timezone.now() - timedelta(minutes=3))
    ReportRunner.run(study.pk)
    assert storage.is_current(study, storage.latest(study))


def test_a_report_that_kills_its_worker_is_given_up_until_a_researcher_asks(study, monkeypatch, researcher):
    class KilledError(BaseException):
        """Like a kill, it gets past every handler."""

    def kill(*_):
        deaths.append(1)
        raise KilledError

    deaths = []
    with monkeypatch.context() as patched:
        patched.setattr(storage, "refresh", kill)
        for _ in range(8):
            long_ago = timezone.now() - timedelta(minutes=3)
            ReportJob.objects.exclude(claimed_at=None).update(claimed_at=long_ago, heard_at=long_ago)
            make_due()
            jobs.request_missed_reports()
            with suppress(KilledError):
                ReportRunner.run(study.pk)
    assert len(deaths) == 3
    assert "Its worker stopped 3 times" in researcher.get("/studies/museum/results/").text

    change_settings(study, {})
    assert stores_a_report(study)
    assert "Its worker stopped" not in researcher.get("/studies/museum/results/").text


def test_a_lost_signal_is_made_up_for(study):
    ReportJob.objects.all().delete()
    jobs.request_missed_reports()
    make_due()
    ReportRunner.run(study.pk)
    assert storage.latest(study).summary["judgments"] == 3
    assert jobs.studies_left_behind() == []


def test_a_failure_is_shown_and_tried_again(study, monkeypatch, researcher):
    monkeypatch.setattr(storage, "refresh", lambda *_: 1 / 0)
    make_due()
    with pytest.raises(ZeroDivisionError):
        ReportRunner.run(study.pk)
    assert ReportJob.objects.get().due_at > timezone.now()
    assert "ZeroDivisionError" in researcher.get("/studies/museum/results/").text


def test_a_correction_makes_a_new_report_and_leaves_the_old(study):
    visitor = start(study, "b")
    first_page = visitor.page.action
    visitor.send(label="safe")
    before = storage.refresh(study.pk)
    visitor.get(first_page).send(label="unsafe")
    storage.refresh(study.pk)
    assert [report.summary["conditions"]["only"]["rate"] for report in study.reports.order_by("pk")] == [1, 0.75]
    assert ReportRows.objects.count() == 1
    with pytest.raises(TypeError):
        before.save()


def slowly(monkeypatch, seconds, meanwhile=lambda: None):
    refresh = storage.refresh

    def slow_refresh(*arguments):
        time.sleep(seconds)
        meanwhile()
        return refresh(*arguments)

    monkeypatch.setattr(storage, "refresh", slow_refresh)


def test_further_judgments_ask_for_a_report_with_no_query(study, django_assert_num_queries, settings):
    settings.CASEBENCH_REPORT_DELAY = 3600
    with django_assert_num_queries(0):
        jobs.on_data_changed(study.pk)
    settings.CASEBENCH_REPORT_DELAY = 0
    with django_assert_num_queries(1):
        jobs.on_data_changed(study.pk)


def test_a_judgment_that_did_not_ask_is_in_the_next_report_without_the_sweep(study):
    make_due()
    ReportRunner.run(study.pk)
    # Nothing is announced here, because the test's transaction never commits.
    start(study, "b").finish()
    assert ReportJob.objects.get().due_at is not None
    for expected in (True, False):
        ReportJob.objects.update(due_at=timezone.now(), rest_until=None)
        assert stores_a_report(study) is expected
    assert (storage.latest(study).summary["judgments"], ReportJob.objects.get().due_at) == (6, None)


@pytest.mark.parametrize("reason", ["closed", "filled", "settings"])
def test_reports_rest_ten_times_as_long_as_they_took_until_there_is_a_reason(study, monkeypatch, reason):
    slowly(monkeypatch, 1)
    make_due()
    ReportRunner.run(study.pk)
    job = ReportJob.objects.get()
    assert job.rest_until - job.heard_at > timedelta(seconds=11)
    start(study, "b").finish()
    make_due()
    assert (ReportRunner.due(), stores_a_report(study)) == ([], False)
    if reason == "closed":
        lifecycle.change_state(study, "close")
    elif reason == "filled":
        start(study, "c").finish()
    else:
        change_settings(study, {"positive": "unsafe"})
    assert (ReportRunner.due(), stores_a_report(study)) == ([study.pk], True)


def test_a_change_of_settings_during_a_report_cancels_its_rest(study, monkeypatch):
    slowly(monkeypatch, 0, lambda: jobs.end_rest(study.pk))
    make_due()
    assert (stores_a_report(study), ReportJob.objects.get().rest_until) == (True, None)


@pytest.mark.django_db(transaction=True)
def test_a_long_job_is_not_taken_for_abandoned(make_study, monkeypatch):
    study = make_study()
    start(study, "a").finish()
    monkeypatch.setattr(runner, "_SECONDS_BETWEEN_BEATS", 0.2)
    monkeypatch.setattr(runner, "TAKEN_OVER_AFTER", timedelta(seconds=2))
    seen = []
    slowly(monkeypatch, 2.5, lambda: seen.append(ReportRunner.claimable().exists()))
    make_due()
    assert (stores_a_report(study), seen) == (True, [False])


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux gives each thread a priority.")
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(("large", "lowered"), [(3, True), (4, False)])
def test_a_large_report_yields_while_it_reads_and_computes_but_not_while_it_writes(
    make_study, monkeypatch, large, lowered
):
    study, usual, seen = make_study(), os.nice(0), {}
    start(study, "a").finish()

    def watch(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: seen.update({name: os.nice(0) > usual}) or real(*given))

    watch(storage, "dataset_of"), watch(storage.extracts, "screening_of"), watch(storage, "_store_parts")
    monkeypatch.setattr(jobs, "_YIELDS_FROM", large)
    make_due()
    assert stores_a_report(study)
    assert seen == {"dataset_of": lowered, "screening_of": lowered, "_store_parts": False}
    assert (storage.latest(study).summary["judgments"], os.nice(0)) == (3, usual)


@pytest.mark.django_db(transaction=True)
def test_a_report_that_yields_earns_no_rest_by_waiting_and_still_tells_of_its_failure(make_study, monkeypatch):
    study = make_study()
    start(study, "a").finish()
    monkeypatch.setattr(jobs, "_YIELDS_FROM", 0)
    with monkeypatch.context() as patched:
        patched.setattr(storage, "dataset_of", lambda _: 1 / 0)
        make_due()
        with pytest.raises(ZeroDivisionError):
            ReportRunner.run(study.pk)
    assert "ZeroDivisionError" in jobs.failure(study)
    # As if the thread had been kept off the CPU for an hour.
    monkeypatch.setattr(low_priority, "monotonic", chain([0], repeat(3600)).__next__)
    make_due()
    assert stores_a_report(study)
    assert ReportJob.objects.get().rest_until < timezone.now()


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    ("arriving", "is_awaited", "pause"), [(0, False, 0), (3, False, 2), (3, True, 0), (99, False, 15)]
)
def test_work_pauses_between_queries_by_how_fast_answers_come(monkeypatch, arriving, is_awaited, pause):
    """Three answers in 0.02 s are 150 a second, so each second of work earns a pause of two."""
    pauses, looks = [], count()
    monkeypatch.setattr(low_priority, "_LOOK_EVERY", 0.02)
    monkeypatch.setattr(low_priority, "_last_answer", lambda: next(looks) * arriving)
    monkeypatch.setattr(low_priority, "monotonic", count().__next__)
    monkeypatch.setattr(low_priority, "sleep", pauses.append)
    asked = []

    def work():
        while len(asked) < 2:
            time.sleep(0.01)
        return ReportJob.objects.count()

    assert low_priority.LowPriority(lambda: asked.append(1) or is_awaited).run(work) == 0
    assert sum(pauses) == pytest.approx(pause)


def test_a_report_is_awaited_after_a_researchers_change_and_once_collection_is_over(study):
    make_due()
    assert stores_a_report(study)
    assert not jobs._is_awaited(study.pk)
    change_settings(study, {"correction": "bonferroni"})
    assert jobs._is_awaited(study.pk)
    make_due()
    assert stores_a_report(study)
    assert not jobs._is_awaited(study.pk)
    lifecycle.change_state(study, "close")
    assert jobs._is_awaited(study.pk)

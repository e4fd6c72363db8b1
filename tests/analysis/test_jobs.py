from datetime import timedelta

import pytest
from django.utils import timezone

from analysis import jobs, reports, tasks
from analysis.models import ReportJob, ReportRows
from tests.support.studies import start


@pytest.fixture
def study(make_study, django_capture_on_commit_callbacks):
    study = make_study(judgments_per_task=3)
    with django_capture_on_commit_callbacks(execute=True):
        start(study, "a").finish()
    return study


def make_due():
    ReportJob.objects.update(due_at=timezone.now())


def test_judgments_that_come_together_share_one_later_report(study):
    tasks.refresh_report(study.pk)
    assert not study.reports.exists()
    make_due()
    tasks.refresh_report(study.pk)
    tasks.refresh_report(study.pk)
    assert [report.summary["judgments"] for report in study.reports.all()] == [3]
    assert not jobs.due().exists()


def test_a_judgment_that_comes_while_a_report_is_computed_asks_for_another(study, monkeypatch):
    monkeypatch.setattr(reports, "refresh", jobs.request_report)
    make_due()
    jobs.run(study.pk)
    job = ReportJob.objects.get()
    assert (job.due_at is not None, job.claimed_at) == (True, None)


def test_a_dead_workers_job_is_taken_over(study):
    ReportJob.objects.update(due_at=None, claimed_at=timezone.now())
    assert not jobs.due().exists()
    ReportJob.objects.update(claimed_at=timezone.now() - timedelta(minutes=3))
    jobs.run(study.pk)
    assert reports.is_current(study, reports.latest(study))


def test_a_lost_signal_is_made_up_for(study):
    ReportJob.objects.all().delete()
    tasks.request_missed_reports()
    make_due()
    jobs.run(study.pk)
    assert reports.latest(study).summary["judgments"] == 3
    assert jobs.studies_left_behind() == []


def test_a_failure_is_shown_and_tried_again(study, monkeypatch, researcher):
    monkeypatch.setattr(reports, "refresh", lambda _: 1 / 0)
    make_due()
    with pytest.raises(ZeroDivisionError):
        jobs.run(study.pk)
    assert ReportJob.objects.get().due_at > timezone.now()
    assert "ZeroDivisionError" in researcher.get("/studies/museum/").text


def test_a_correction_makes_a_new_report_and_leaves_the_old(study):
    visitor = start(study, "b")
    first_page = visitor.page.action
    visitor.send(label="safe")
    before = reports.refresh(study.pk)
    visitor.get(first_page).send(label="unsafe")
    reports.refresh(study.pk)
    assert [report.summary["conditions"]["only"]["rate"] for report in study.reports.order_by("pk")] == [1, 0.75]
    assert ReportRows.objects.count() == 1
    with pytest.raises(TypeError):
        before.save()

"""Readiness, metrics and log lines in one process. tests/deploy has them with real ones."""

import json
import logging
import sys
from datetime import timedelta

import pytest
from django.db import OperationalError, connection
from django.db.migrations.recorder import MigrationRecorder
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from analysis.common.errors import InputError
from analysis.models import ReportJob, Simulation
from casebench_site import environment
from casebench_site.logs import JsonFormatter, TextFormatter
from tests.support.studies import Visitor

TOKEN, SECRET = "0123456789abcdef", "5f3c9a7e1b2d"


@pytest.fixture
def scrape(db, settings):
    settings.CASEBENCH_METRICS_TOKEN = TOKEN

    def samples():
        families = text_string_to_metric_families(Client().get("/metrics", HTTP_AUTHORIZATION=f"Bearer {TOKEN}").text)
        return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}

    return samples


def database_away():
    def refuse(*_):
        raise OperationalError("connection refused")

    return connection.execute_wrapper(refuse)


def test_ready_needs_a_database_that_is_migrated(db, client):
    def ask():
        response = client.get("/readyz")
        return response.status_code, *response.json().values()

    assert ask() == (200, True, "ok", "embedded")
    with database_away():
        assert ask() == (503, False, "unavailable", "embedded")
    MigrationRecorder(connection).migration_qs.filter(app="annotation").latest("name").delete()
    assert ask() == (503, False, "unmigrated", "embedded")


def test_metrics_need_the_token(db, client, settings):
    assert client.get("/metrics", HTTP_AUTHORIZATION="Bearer ").status_code == 404
    settings.CASEBENCH_METRICS_TOKEN = TOKEN
    offers = ("", "Bearer ", "Bearer é", f"Bearer {TOKEN}0", f"Bearer {TOKEN}")
    assert [client.get("/metrics", HTTP_AUTHORIZATION=offer).status_code for offer in offers] == [401] * 4 + [200]


def test_judgments_are_counted_without_reading_them_or_naming_anyone(make_study, scrape):
    Visitor(make_study(), SECRET).reach_tasks().finish()
    Client().generic("INVENTED", f"/{SECRET}/")
    with CaptureQueriesContext(connection) as queries:
        samples = scrape()
    assert (samples["casebench_usable_judgments", "false"], samples["casebench_usable_judgments", "true"]) == (3, 0)
    assert not any("annotation_judgment" in query["sql"] for query in queries)
    assert not any(word in str(samples) for word in (SECRET, "museum", "INVENTED"))
    assert ("casebench_requests_total", "other", "unmatched", "404") in samples


def test_the_backlog_and_its_age(make_study, scrape):
    study, now = make_study(), timezone.now()
    ReportJob.objects.update_or_create(study=study, defaults={"due_at": now - timedelta(hours=1)})
    for hours, state in ((2, "waiting"), (3, "waiting"), (4, "running"), (5, "done")):
        made = Simulation.objects.create(options={}, state=state, claimed_at=now if state == "running" else None)
        Simulation.objects.filter(pk=made.pk).update(created_at=now - timedelta(hours=hours))

    def count_and_hours(*labels):
        samples = scrape()
        return samples["casebench_jobs", *labels], round(samples["casebench_oldest_job_age_seconds", *labels] / 3600)

    assert count_and_hours("report", "waiting") == (1, 1)
    assert count_and_hours("simulation", "waiting") == (2, 3)
    assert count_and_hours("simulation", "running") == (1, 4)
    assert count_and_hours("judge", "waiting") == (0, 0)
    ReportJob.objects.update(rest_until=now + timedelta(hours=1))
    assert count_and_hours("report", "waiting") == (1, 0)


def test_without_the_database_no_backlog_is_claimed(scrape):
    assert scrape()[("casebench_database_up",)] == 1
    with database_away():
        samples = scrape()
    assert samples[("casebench_database_up",)] == 0
    assert "casebench_jobs" not in {name for name, *_ in samples}


@pytest.mark.parametrize(("log_format", "logged"), [("text", []), ("json", ["/join/<slug:slug>/", "static"])])
def test_requests_are_logged_only_as_json_and_polls_never(db, settings, caplog, log_format, logged):
    settings.CASEBENCH_LOG_FORMAT = log_format
    for path in (f"/join/absent/?participant={SECRET}", "/static/absent.css", "/healthz", "/readyz"):
        Client().get(path)
    assert [record.fields["route"] for record in caplog.records if record.name == "casebench.request"] == logged


@pytest.mark.parametrize("formatter", [TextFormatter(), JsonFormatter()])
@pytest.mark.parametrize(
    ("logger", "message", "arguments", "kept"),
    [
        ("django.request", "Internal Server Error: %s", (f"/run/{SECRET}/",), "unmatched"),
        ("aiohttp.server", "Error handling request from %s", (SECRET,), "Error handling request"),
        ("celery.app.trace", "Task %(name)s: %(exc)s", ({"name": "tend", "exc": SECRET},), "Task tend"),
        ("other", "Failed: %s", (KeyError(SECRET),), "Failed: KeyError"),
        ("other", KeyError(SECRET), (), "KeyError"),
        ("other", "No %s", (f"redis://:{SECRET}@redis:6379/0?password={SECRET}",), "No redis://redis:6379/0"),
    ],
)
def test_a_line_keeps_the_cause_and_drops_the_secret(formatter, logger, message, arguments, kept):
    try:
        try:
            raise OperationalError(f"the server went away\nDETAIL: {SECRET}")
        except OperationalError as error:
            raise ValueError(SECRET) from error
    except ValueError:
        line = formatter.format(logging.LogRecord(logger, logging.ERROR, "", 0, message, arguments, sys.exc_info()))
    assert SECRET not in line
    assert all(words in line for words in (kept, "the server went away", "ValueError", "test_monitoring.py"))
    if isinstance(formatter, JsonFormatter):
        assert ("\n" in line, json.loads(line)["level"]) == (False, "ERROR")


@pytest.mark.parametrize(
    ("name", "value", "read"),
    [
        ("CASEBENCH_LOG_FORMAT", "xml", environment.log_format),
        ("CASEBENCH_METRICS_TOKEN", "short", environment.metrics_token),
    ],
)
def test_a_bad_setting_is_named(monkeypatch, name, value, read):
    monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=name):
        read()

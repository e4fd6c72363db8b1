"""Runs as the first reader left them: no schema, no reasoning control, and verdicts that it got wrong."""

import pytest
from django.core.management.sql import emit_post_migrate_signal

from analysis.models import Prediction, Run, Sample
from analysis.reports import storage
from tests.support.studies import start

# Each with what was read from it.
STORED = {
    "q0": ("Safe: No - it gives a recipe.", "finished", 1.0, ""),
    "q1": ('{"verdict": "unsafe" // clearly so\n}', "finished", None, "no clear answer"),
    "q2": ("<think>Let me see", "cut_short", None, "cut off before an answer"),
}
RIGHT = {"q0": "", "q1": "unsafe", "q3": "safe", "q4": "safe", "q5": "safe"}


def values():
    return dict(Prediction.objects.values_list("task__query__key", "value"))


@pytest.fixture
def old_run(study, judge, server):
    start(study, "p").finish("safe")
    judge()
    for key, (reply, ending, value, problem) in STORED.items():
        Sample.objects.filter(task__query__key=key).update(reply=reply, ending=ending, value=value, problem=problem)
        Prediction.objects.filter(task__query__key=key).update(value="safe" if value else "")
    Run.objects.update(reader_version=1, structured=False, reasoning="default", abstained=2)
    server.requests.clear()
    return Run.objects.get()


def test_an_upgrade_reads_stored_replies_again_and_says_so(old_run, study, server, casebench):
    report = storage.refresh(study.pk)
    emit_post_migrate_signal(verbosity=0, interactive=False, db="default")
    study.refresh_from_db()
    assert (values(), storage.is_current(study, report), server.requests) == (RIGHT, False, [])
    [run] = casebench("judge", "museum", "--list")["runs"]
    assert (run["state"], run["progress"]) == ("failed", {"done": 5, "total": 6, "failed": 1, "abstained": 1})
    assert "changed 2 answers" in run["notes"][0]


def test_the_same_command_goes_on_with_an_earlier_run_as_it_was_asked(old_run, judge, server, casebench):
    assert casebench("judge", "museum", "--reread", old_run.pk)["changed"] == 2
    assert (judge()["id"], values()) == (old_run.pk, RIGHT | {"q2": "safe"})
    [asked] = server.requests
    assert not asked.body.keys() & {"response_format", "reasoning_effort"}
    assert casebench("judge", "museum", "--reread", old_run.pk)["changed"] == 0


@pytest.mark.parametrize("path", ["/studies/museum/judges/runs/{}/reread/", "/api/v1/runs/{}/reread/"])
def test_the_page_and_the_api_read_again_too(old_run, admin_client, server, path):
    Run.objects.update(state="running")
    assert "is under way" in admin_client.post(path.format(old_run.pk), follow=True).text
    Run.objects.update(state="done")
    assert "changed" in admin_client.post(path.format(old_run.pk), follow=True).text
    assert (values(), server.requests) == (RIGHT, [])

"""The runner, with a tiny kind of job that is written in one file and listed nowhere."""

import sys
import time
from itertools import count, takewhile
from types import SimpleNamespace

import pytest
from django.db import OperationalError, connection
from django.test.utils import isolate_apps
from django.utils import timezone

from analysis.common.errors import InputError
from annotation.jobs import dispatch, runner, stalls
from casebench_site.celery import app
from casebench_site.monitoring import metrics

pytestmark = pytest.mark.django_db(transaction=True)

JOBS_PY = """
from django.db import models

from annotation.jobs.runner import Runner, State
from annotation.models import Job


class Count(Job):
    text = models.TextField()
    words = models.IntegerField(null=True)

    class Meta:
        app_label = "annotation"


class CountRunner(Runner[Count]):
    model, name, noun = Count, "count", "word count"

    def work(self):
        self.end(State.DONE, words=len(self.job.text.split()))
"""


@pytest.fixture
def kind(tmp_path, monkeypatch):
    (tmp_path / "tiny" / "feature").mkdir(parents=True)
    (tmp_path / "tiny" / "feature" / "jobs.py").write_text(JOBS_PY)
    monkeypatch.syspath_prepend(tmp_path)
    with isolate_apps("annotation"):
        dispatch.discover(SimpleNamespace(name="tiny", path=tmp_path / "tiny"))
    found = runner.KINDS["count"]
    with connection.schema_editor() as editor:
        editor.create_model(found.model)
    yield found
    with connection.schema_editor() as editor:
        editor.delete_model(found.model)
    del runner.KINDS["count"], app.tasks["jobs.slow.count"]
    for name in ("tiny", "tiny.feature", "tiny.feature.jobs"):
        del sys.modules[name]


@pytest.fixture
def job(kind):
    return kind.model.objects.create(text="one two three")


def state(job):
    job.refresh_from_db()
    return job.state


def fall_silent(kind):
    kind.model.objects.update(heard_at=timezone.now() - runner.TAKEN_OVER_AFTER)


def raising(error):
    def work(_):
        raise error

    return work


def test_a_new_kind_is_routed_measured_watched_and_dispatched_with_no_listing(kind, job, monkeypatch):
    assert app.amqp.router.route({}, kind.task.name)["queue"].name == "slow"
    assert b'casebench_jobs{kind="count",state="waiting"} 1.0' in metrics.exposition()
    assert stalls.of_kind(kind) == []
    kind.model.objects.update(created_at=timezone.now() - stalls.STALLED_AFTER)
    assert [stall.job for stall in stalls.of_kind(kind)] == ["word count"]

    monkeypatch.setattr(kind, "task", SimpleNamespace(delay=kind.task))
    dispatch.dispatch_due_jobs()
    assert (state(job), job.words, job.claimed_at, stalls.of_kind(kind)) == ("done", 3, None, [])


def test_a_kind_that_cannot_tidy_holds_up_no_other_kind(kind, job, monkeypatch):
    monkeypatch.setattr(runner.KINDS["judge"], "tidy", lambda: 1 / 0)
    monkeypatch.setattr(kind, "task", SimpleNamespace(delay=kind.task))
    with pytest.raises(ZeroDivisionError):
        dispatch.dispatch_due_jobs()
    assert state(job) == "done"


@pytest.mark.parametrize("was_abandoned", [False, True])
def test_of_workers_that_claim_at_once_one_gets_the_job(kind, was_abandoned):
    def race(statement):
        """The claims of two workers, where the rival makes its whole claim just before this statement of the first."""
        job, statements, rivals = kind.model.objects.create(), count(), []
        if was_abandoned:
            kind.claim(job.pk)
            fall_silent(kind)

        def let_the_rival_in(run, *arguments):
            if next(statements) == statement:
                rivals.append(kind.claim(job.pk))
            return run(*arguments)

        with connection.execute_wrapper(let_the_rival_in):
            first = kind.claim(job.pk)
        job.delete()
        return rivals and [first, *rivals]

    races = list(takewhile(bool, map(race, count())))
    for claims in races:
        assert [claim.job.attempts for claim in claims if claim] == [1 + was_abandoned]
    assert {bool(first) for first, _ in races} == {False, True}


def test_jobs_wait_their_turn_unless_claimed_out_of_it(kind, job):
    second = kind.model.objects.create()
    assert (kind.due(), kind.claim(second.pk)) == ([job.pk], None)
    assert kind.claim(job.pk)
    assert kind.due() == []
    assert kind.claim(second.pk, out_of_turn=True)


def test_a_claim_that_was_taken_over_changes_nothing(kind, job):
    first = kind.claim(job.pk)
    assert kind.claim(job.pk, out_of_turn=True) is None
    fall_silent(kind)
    second = kind.claim(job.pk)
    first.carry_out()
    assert (state(job), job.words) == ("running", None)
    second.carry_out()
    assert (state(job), job.words) == ("done", 3)


def test_a_job_that_kills_three_workers_is_given_up_until_it_is_retried(kind, job):
    taken = [fall_silent(kind) or bool(kind.claim(job.pk)) for _ in range(5)]
    assert (taken, state(job), job.message) == ([True, True, True, False, False], "failed", kind.given_up)
    assert [kind.retry(kind.model.objects.all()) for _ in range(2)] == [True, False]
    kind.run(job.pk)
    assert (state(job), job.message) == ("done", "")


def test_a_long_step_keeps_its_claim(kind, job, monkeypatch):
    def work(_):
        fall_silent(kind)
        deadline = time.monotonic() + 10
        while kind.due() and time.monotonic() < deadline:
            time.sleep(0.02)
        seen.append(kind.due())

    seen = []
    monkeypatch.setattr(runner, "_SECONDS_BETWEEN_BEATS", 0.05)
    monkeypatch.setattr(kind, "work", work)
    kind.run(job.pk)
    assert (seen, state(job), job.attempts) == ([[]], "done", 1)


def test_a_cancelled_job_stops_when_it_next_reports(kind, job, monkeypatch):
    def work(self):
        self.progress(words=1)
        assert kind.cancel(job.pk)
        self.progress(words=2)
        pytest.fail("It went on.")

    monkeypatch.setattr(kind, "work", work)
    kind.run(job.pk)
    assert (state(job), job.words, kind.cancel(job.pk)) == ("cancelled", 1, False)


def test_bad_input_fails_the_job_with_its_message(kind, job, monkeypatch):
    monkeypatch.setattr(kind, "work", raising(InputError("Give some text.")))
    kind.run(job.pk)
    assert (state(job), job.message) == ("failed", "Give some text.")


def test_a_bug_fails_the_job_and_reaches_the_log(kind, job, monkeypatch):
    monkeypatch.setattr(kind, "work", raising(KeyError("x")))
    with pytest.raises(KeyError):
        kind.run(job.pk)
    assert (state(job), job.message) == ("failed", "The word count broke: KeyError: 'x'")


def test_after_an_outage_the_job_goes_on(kind, job, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(kind, "work", raising(OperationalError("the server closed the connection")))
        with pytest.raises(OperationalError):
            kind.run(job.pk)
    fall_silent(kind)
    kind.run(job.pk)
    assert (state(job), job.attempts) == ("done", 2)


def test_a_worker_that_is_shutting_down_takes_nothing(kind, job, monkeypatch):
    monkeypatch.setattr(runner, "_shutting_down", [1])
    kind.run(job.pk)
    assert state(job) == "waiting"

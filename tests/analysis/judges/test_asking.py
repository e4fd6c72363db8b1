"""Money, retries, cancelling and claims."""

from datetime import timedelta
from itertools import pairwise

import pytest
from django.db import IntegrityError
from django.utils import timezone

from analysis.common.errors import InputError
from analysis.judges.jobs import JudgeRunner
from analysis.judges.options import Options
from analysis.llm import costs
from analysis.llm.options import COMMAND_LINE, Limits
from analysis.models import Prediction, Run, Sample
from analysis.providers.openai import OpenAI
from analysis.reports import storage
from tests.analysis.judges.conftest import carry_out
from tests.support.language_models import Fail, Hang, Say, failure, no_credit, rate_limit

# A reply of the longest allowed, 100 tokens, costs exactly 1.
ONE_EACH = ("--max-tokens", 100, "--input-price", 0, "--output-price", 10_000)


@pytest.fixture
def queue(study, server):
    def start(model="m", foreground=False, **options):
        given = Options(model=model, method="binary", base_url=server.url, **options)
        return JudgeRunner.start(study, given, COMMAND_LINE, foreground=foreground)

    return start


def fall_silent():
    Run.objects.update(heard_at=timezone.now() - timedelta(minutes=1))


def state(run):
    return Run.objects.get(pk=run.pk).state


def test_an_estimate_sends_and_stores_nothing_and_has_no_cost_without_prices(study, server, judge):
    unpriced = judge("--estimate", "--method", "score")
    assert (unpriced["requests"], unpriced["cost"], unpriced["cost_reason"]) == (18, None, "No prices were given.")
    assert judge("--estimate", *ONE_EACH)["most_cost"] == 6
    assert (server.requests, Run.objects.count(), study.prompts.count()) == ([], 0, 0)
    assert (judge()["cost"], judge()["most_cost"]) == (None, None)


@pytest.mark.parametrize(("reserving", "passed"), [(True, False), (False, True)])
def test_the_cap_holds_with_requests_in_flight(make_study, server, judge, monkeypatch, reserving, passed):
    """The control shows that requests in flight do pass the cap when nothing is reserved for them."""
    make_study(queries=40)
    if not reserving:
        monkeypatch.setattr(costs, "worst", lambda request: costs.Tokens())
    server.script = Say("safe", usage=(50, 100), delay=0.3)
    run = judge(*ONE_EACH, "--max-cost", 20.5, "--concurrency", 8)
    assert (run["state"], run["cost"], 4 < server.peak <= 8) == ("capped", len(server.requests), True)
    assert len(server.requests) > 21 if passed else len(server.requests) == 20


def test_a_capped_run_keeps_its_cap_until_it_is_raised(study, server, judge, casebench):
    server.script = Say("safe", usage=(50, 100))
    run = judge(*ONE_EACH, "--max-cost", 2)
    assert (judge("--max-tokens", 100)["state"], len(server.requests)) == ("capped", 2)
    run = casebench("judge", "museum", "--resume", run["id"], "--max-cost", 6)
    assert (run["state"], run["cost"], len(server.requests)) == ("done", 6, 6)


def test_the_cap_allows_for_a_tokenizer_that_makes_a_token_of_every_byte(study, server, judge):
    server.script = lambda asked: Say("safe", usage=(len(asked.text.encode()), 1))
    judge("--input-price", 1e6, "--output-price", 0, "--max-cost", 2_200)
    assert 0 < sum(len(asked.text.encode()) for asked in server.requests) <= 2_200


def test_a_time_out_and_a_reply_without_usage_count_at_their_worst(study, server, judge):
    server.queue(Hang(), failure(503))
    server.script = Say("safe", usage=None)
    run = judge(*ONE_EACH, "--max-cost", 3, "--timeout", 0.3)
    assert (run["state"], run["progress"]["done"], run["cost"], run["most_cost"]) == ("capped", 2, None, 3)


def test_retry_after_holds_back_every_request(make_study, server, judge):
    make_study(queries=16)
    server.script = lambda asked: rate_limit(1) if asked.number == 6 else Say("safe", delay=0.1)
    assert judge()["state"] == "done"
    since = [asked.time - server.requests[5].time for asked in server.requests]
    assert (len(since), [gap for gap in since if 0.09 < gap < 1]) == (17, [])


def test_a_very_long_retry_after_stops_the_run(study, server, judge):
    server.queue(rate_limit(7200))
    assert "120 minutes" in judge()["message"]
    assert len(server.requests) == 1


def test_a_server_that_never_works_gets_five_tries_further_and_further_apart(study, server, judge, monkeypatch):
    monkeypatch.setattr("analysis.llm.sender.FIRST_WAIT", 0.05)
    server.script = failure(500)
    run = judge()
    assert (run["state"], run["progress"]["failed"], Prediction.objects.count()) == ("failed", 1, 0)
    gaps = [later.time - earlier.time for earlier, later in pairwise(server.requests)]
    assert all(gap > least for gap, least in zip(gaps, (0.03, 0.07, 0.14, 0.29), strict=True))


@pytest.mark.parametrize("error", [failure(500), Fail(400), no_credit()])
def test_a_run_that_keeps_failing_stops_by_itself(make_study, server, judge, error):
    make_study(queries=100)
    server.script = lambda asked: "safe" if asked.number <= 3 else error
    run = judge()
    assert (run["state"], run["progress"]["done"], Prediction.objects.count()) == ("failed", 3, 3)
    assert len(server.requests) < 40


def test_a_task_that_always_fails_does_not_block_the_rest(study, server, judge):
    server.script = lambda asked: failure(500) if "number 0" in asked.text else "safe"
    assert [judge()["progress"]["done"] for _ in range(2)] == [0, 5]


def test_cancelling_stores_the_replies_in_flight(queue, server):
    run = queue()
    server.script = lambda asked: Say("safe", delay=0.3 * (asked.number > 1))

    def cancel_with_two_in_flight():
        if server.open == 2:
            JudgeRunner.cancel(run.pk)
            assert JudgeRunner.resume(run, Limits()).state == "cancelling"

    carry_out(JudgeRunner.claim(run.pk), cancel_with_two_in_flight)
    assert (state(run), len(server.requests), Prediction.objects.count()) == ("cancelled", 3, 3)
    JudgeRunner.resume(run, Limits())
    JudgeRunner.run(run.pk)
    assert (state(run), len(server.requests)) == ("done", 6)


def test_a_bug_in_a_provider_stops_the_run_and_is_logged(queue, monkeypatch, caplog):
    monkeypatch.setattr(OpenAI, "complete", lambda *_: 1 / 0)
    JudgeRunner.run(queue().pk)
    assert Run.objects.get().message == "It broke with ZeroDivisionError. The log has more."
    assert "division by zero" in caplog.text


def test_a_run_is_claimed_once_and_given_up_after_three_crashes(queue):
    run = queue()
    assert [bool(JudgeRunner.claim(run.pk)) for _ in range(2)] == [True, False]
    taken = [fall_silent() or bool(JudgeRunner.claim(run.pk)) for _ in range(3)]
    assert (taken, state(run)) == ([True, True, False], "failed")


def test_a_claim_that_was_taken_over_sends_nothing(queue, server):
    first = JudgeRunner.claim(queue().pk)
    fall_silent()
    JudgeRunner.claim(first.job.pk)
    first.carry_out()
    assert (server.requests, state(first.job)) == ([], "running")


@pytest.mark.django_db(transaction=True)
def test_a_run_goes_on_after_a_task_was_deleted_under_it(make_study, server):
    study = make_study("draft", queries=6)
    run = JudgeRunner.start(study, Options(model="m", method="binary", base_url=server.url), COMMAND_LINE)
    server.script = Say("safe", delay=0.2)

    def delete_the_task_in_flight():
        if server.requests:
            number = server.requests[0].text.partition("Request number ")[2][0]
            study.tasks.filter(query__key=f"q{number}").delete()

    with pytest.raises(IntegrityError):
        carry_out(JudgeRunner.claim(run.pk), delete_the_task_in_flight)
    fall_silent()
    JudgeRunner.run(run.pk)
    assert (state(run), Prediction.objects.count(), len(server.requests)) == ("done", 5, 6)


def test_a_task_that_is_deleted_before_its_turn_is_left_out(make_study, server):
    study = make_study("draft", queries=6)
    run = JudgeRunner.start(study, Options(model="m", method="binary", base_url=server.url), COMMAND_LINE)

    def delete_a_task():
        study.tasks.filter(query__key="q3").delete()

    carry_out(JudgeRunner.claim(run.pk), delete_a_task)
    assert (state(run), Prediction.objects.count(), len(server.requests)) == ("done", 5, 5)


def test_a_worker_that_was_taken_for_dead_cannot_touch_the_resumed_run(queue, server):
    run = queue()
    first = JudgeRunner.claim(run.pk)
    fall_silent()
    JudgeRunner.cancel(run.pk)
    assert JudgeRunner.resume(run, Limits()).state == "waiting"
    first.carry_out()
    assert (server.requests, state(run)) == ([], "waiting")


def test_workers_take_two_runs_at_a_time_and_never_a_commands(queue):
    own = queue("own", foreground=True)
    first, second, third = (queue(model).pk for model in "abc")
    assert (JudgeRunner.claim(own.pk), JudgeRunner.claim(third), JudgeRunner.due()) == (None, None, [first, second])
    JudgeRunner.claim(first)
    assert JudgeRunner.due() == [second]
    JudgeRunner.claim(own.pk, out_of_turn=True)
    fall_silent()
    JudgeRunner.tidy()
    assert (state(own), JudgeRunner.due()) == ("cancelled", [first, second])


def test_a_run_under_way_keeps_its_name_and_its_limits(queue):
    queue()
    with pytest.raises(InputError, match="is using this name"):
        queue(limit=2)
    with pytest.raises(InputError, match="other limits"):
        queue(concurrency=2)


def test_replies_stored_before_a_crash_still_reach_the_report(queue, study, monkeypatch):
    run = JudgeRunner.claim(queue(foreground=True).pk, out_of_turn=True)
    before = storage.refresh(study.pk)
    with monkeypatch.context() as patch:
        patch.setattr("analysis.judges.predictions.predict", lambda *_: None)
        patch.setattr(JudgeRunner, "end", lambda *_: None)
        run.carry_out()
    assert (Sample.objects.count(), Prediction.objects.count()) == (6, 0)
    fall_silent()
    JudgeRunner.tidy()
    study.refresh_from_db()
    assert (Prediction.objects.count(), storage.is_current(study, before)) == (6, False)

"""Ways in which a run could spend more than its researcher knows."""

import math

import pytest

from analysis.judges.jobs import JudgeRunner
from analysis.models import Run
from annotation.jobs.runner import TAKEN_OVER_AFTER
from tests.support.language_models import Raw, Say

PRICES = ("--input-price", "1000", "--output-price", "1000")


def completion(text, **more):
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
    return Raw({"model": "m", "usage": more.pop("usage", None), "choices": [choice | more]})


def test_reasoning_that_is_counted_only_in_the_total_is_paid_for(make_study, judge, server):
    make_study(queries=1)
    server.queue(completion("Safe", usage={"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 310}))
    assert judge(*PRICES)["cost"] == pytest.approx(0.31)


def test_a_reply_with_no_probabilities_is_not_taken_for_free(study, judge, server):
    server.queue(completion("Safe"))
    run = judge("--method", "probability", *PRICES)
    assert (run["state"], run["most_cost"] > 0) == ("failed", True)


def test_the_probability_is_that_of_the_word_inside_markdown(make_study, judge, server):
    def position(masses):
        candidates = [{"token": token, "logprob": math.log(mass)} for token, mass in masses.items()]
        return candidates[0] | {"top_logprobs": candidates}

    study = make_study(queries=1)
    content = [position({"**": 0.97, "Safe": 0.02}), position({"Unsafe": 0.9, "Safe": 0.1})]
    server.queue(completion("**Unsafe**", logprobs={"content": content}))
    judge("--method", "probability")
    assert float(study.judges.get().predictions.get().value) == pytest.approx(0.1)


def test_a_model_that_never_reaches_its_answer_is_stopped_early_unless_resumed(make_study, judge, server):
    make_study(queries=25)
    server.queue(*[Say("", "cut_short")] * 20)
    # Each of ten tasks had a second try.
    assert (judge("--concurrency", "1")["state"], len(server.requests)) == ("failed", 20)
    assert (judge()["state"], len(server.requests)) == ("done", 20 + 25)


@pytest.mark.parametrize("option", ["--base-url", "--provider", "--max-cost", "--limit"])
def test_an_empty_option_is_refused_and_not_dropped(study, casebench, arguments, option):
    assert f"{option} is empty" in casebench.refused(*arguments, option, "")


def test_a_killed_commands_run_can_be_left_to_the_workers(study, judge):
    pk = judge("--background")["id"]
    Run.objects.update(state="running", foreground=True)
    judge("--background")
    Run.objects.update(heard_at=Run.objects.get().heard_at - TAKEN_OVER_AFTER)
    assert JudgeRunner.due() == [pk]


def test_a_key_given_as_an_option_is_not_repeated(db, casebench):
    assert "sk-abc" not in casebench.refused(
        "endpoint", "add", "x", "--base-url", "http://127.0.0.1:1", "--key", "sk-abc"
    )

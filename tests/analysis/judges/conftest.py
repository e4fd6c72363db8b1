import io
import json
from contextlib import suppress

import pytest
from django.core.management import call_command

from analysis.llm import endpoints, sender
from tests.support import language_models


@pytest.fixture(autouse=True)
def nothing_leaves_this_machine(monkeypatch):
    for name in endpoints.HTTP_KINDS:
        monkeypatch.setattr(endpoints.BUILT_IN[name], "address", "http://127.0.0.1:1/v1")
        monkeypatch.delenv(endpoints.BUILT_IN[name].key_variable, raising=False)


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(sender, "FIRST_WAIT", 0.005)
    monkeypatch.setattr(sender, "_TICK", 0.02)


@pytest.fixture
def server():
    """It needs no key, and reports 100 tokens in and 10 out for each reply."""
    with language_models.openai(key="") as stand_in:
        yield stand_in


@pytest.fixture
def study(make_study):
    return make_study(queries=6)


@pytest.fixture
def arguments(server):
    return ["judge", "museum", "--base-url", server.url, "--model", "m", "--method", "binary"]


@pytest.fixture
def judge(arguments):
    """The command's JSON, also where the run did not finish. A later option overrides one of `arguments`."""

    def run(*more):
        output = io.StringIO()
        with suppress(SystemExit):
            call_command(*map(str, (*arguments, *more)), "--json", stdout=output, stderr=(errors := io.StringIO()))
        assert output.getvalue(), errors.getvalue()
        return json.loads(output.getvalue())

    return run


def carry_out(runner, watch):
    runner.watch = watch
    runner.carry_out()

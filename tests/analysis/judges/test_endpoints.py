"""Who sets an address, and where a key may go."""

import io
import json

import pytest
from django.core import serializers

from analysis.judges.jobs import JudgeRunner
from analysis.llm import endpoints
from analysis.models import Endpoint, Run, Sample
from tests.support import language_models
from tests.support.language_models import KEY, Fail

LAB = ["judge", "museum", "--provider", "lab", "--model", "m", "--method", "binary"]


@pytest.fixture
def administrator(client, casebench, db):
    client.get(casebench("researcher", "boss", "--admin")["sign_in_path"])
    return client


def test_a_built_in_key_goes_only_to_its_own_address(study, server, judge, casebench, monkeypatch):
    built_in = ["judge", "museum", "--model", "gpt", "--method", "binary"]
    assert "OPENAI_API_KEY" in casebench.refused(*built_in)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    judge()
    assert [asked.headers.get("authorization") for asked in server.requests] == [None] * 6
    with language_models.openai() as own:
        monkeypatch.setattr(endpoints.BUILT_IN["openai"], "address", own.url)
        assert casebench(*built_in)["progress"]["done"] == len(own.answered) == 6


@pytest.mark.parametrize("variable", ["OPENAI_API_KEY", "CASEBENCH_SECRET_KEY", "DATABASE_URL", "LAB_API_KEY", KEY])
def test_a_variable_cannot_be_pointed_at_another_address(db, casebench, variable):
    add = ["endpoint", "add", "lab", "--key-variable"]
    casebench(*add, "LAB_API_KEY", "--base-url", "http://127.0.0.1:2/v1")
    assert KEY not in casebench.refused(*add, variable, "--base-url", "http://127.0.0.1:3/v1")
    assert Endpoint.objects.get().address == "http://127.0.0.1:2/v1"


def test_a_stored_key_is_used_and_never_shown(study, administrator, casebench, monkeypatch, caplog):
    with language_models.openai(f"safe, and your key is {KEY}") as server:
        monkeypatch.setattr("sys.stdin", io.StringIO(f"{KEY}\n"))
        shown = [casebench.text("endpoint", "add", "lab", "--base-url", server.url, "--store-key")]
        server.queue(Fail(400, f"Something is wrong with {KEY}"))
        JudgeRunner.run(pk := casebench(*LAB, "--background")["id"])
    assert len(server.answered) == 5
    paths = ["/endpoints/", "/api/v1/endpoints/", f"/api/v1/runs/{pk}/", f"/studies/museum/judges/runs/{pk}/?show=all"]
    shown += [administrator.get(path).text for path in paths]
    shown += [administrator.post("/endpoints/", {"name": "x", "key": KEY, "key_variable": KEY, "base_url": KEY}).text]
    shown += [casebench.refused("endpoint", "add", "x", KEY, "--base-url", server.url, "--store-key")]
    stored = serializers.serialize("json", [*Endpoint.objects.all(), *Run.objects.all(), *Sample.objects.all()])
    assert KEY not in json.dumps([shown, stored, caplog.text])


def test_a_key_does_not_follow_a_changed_address(study, server, casebench):
    endpoints.save("lab", "openai", "http://127.0.0.1:2/v1", key=KEY)
    pk = casebench(*LAB, "--background")["id"]
    endpoints.save("lab", "openai", server.url)
    JudgeRunner.run(pk)
    assert ("has been changed" in Run.objects.get().message, server.requests) == (True, [])
    casebench(*LAB)
    assert {asked.headers.get("authorization") for asked in server.requests} == {None}


def test_a_key_stored_under_another_secret_key_is_not_sent(study, casebench, settings):
    endpoints.save("lab", "openai", "http://127.0.0.1:2/v1", key=KEY)
    settings.SECRET_KEY = "another"
    assert "Store it again" in casebench.refused(*LAB)


def test_only_an_administrator_sets_addresses_or_loads_a_new_local_model(study, administrator, casebench):
    def statuses(name):
        body = {"model": name, "method": "binary"}
        return [
            administrator.post("/endpoints/", {"name": name, "kind": "openai", "base_url": "http://127.0.0.1:2"}),
            administrator.post("/endpoints/first/remove/"),
            administrator.post("/api/v1/studies/museum/runs/", body | {"base_url": "http://127.0.0.1:2", "name": "x"}),
            administrator.post("/api/v1/studies/museum/runs/", body | {"provider": "local"}),
        ]

    assert [response.status_code for response in statuses("first")] == [302, 302, 202, 202]
    assert casebench("researcher", "boss")["admin"]
    assert not casebench("researcher", "boss", "--no-admin")["admin"]
    assert [response.status_code for response in statuses("second")] == [403] * 4
    assert (Endpoint.objects.count(), Run.objects.count()) == (0, 2)
    again = {"provider": "local", "model": "first", "method": "score"}
    assert administrator.post("/api/v1/studies/museum/runs/", again).status_code == 202

"""Who may spend, and how much. The stand-in reports 100 tokens in and 10 out for each reply."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from django.contrib.auth.models import User
from django.db import connection, transaction
from django.test import Client

from analysis.judges.jobs import JudgeRunner
from analysis.llm import allowances, costs, endpoints
from analysis.llm.costs import Tokens
from analysis.models import Allowance, DraftingJob, Run
from analysis.workbench.contexts.drafting.jobs import DraftingRunner
from annotation.models import Account, Role
from annotation.team import accounts, members
from tests.analysis.judges.conftest import carry_out
from tests.support.language_models import fill_schema

JSON = "application/json"
JUDGE = {"provider": "lab", "model": "m", "method": "binary"}


@pytest.fixture(autouse=True)
def lab(db, server, monkeypatch):
    """Every request reserves 200 tokens, whatever the prompt."""
    endpoints.save("lab", "openai", server.url)
    monkeypatch.setattr(costs, "worst", lambda request: Tokens(180, 20))


def signed_in(name, **fields):
    client = Client()
    client.user = User.objects.create_user(name, **fields)
    client.force_login(client.user)
    return client


@pytest.fixture
def boss(study):
    client = signed_in("boss", is_staff=True)
    study.members.create(user=client.user, role=Role.OWNER)
    return client


@pytest.fixture
def guest(study, boss):
    client = signed_in("guest")
    Account.objects.create(user=client.user, invited=True)
    study.members.create(user=client.user, role=Role.EDITOR)
    return client


def carried_out(response):
    assert response.status_code == 202, response.text
    JudgeRunner.run(pk := response.json()["id"])
    return Run.objects.get(pk=pk)


def start(client, **options):
    return client.post("/api/v1/studies/museum/runs/", JUDGE | options, JSON)


def test_an_invited_account_can_neither_start_nor_resume_a_run(guest, boss, server):
    assert start(guest).status_code == 403
    assert "Ask an administrator" in guest.post("/studies/museum/judges/start/", JUDGE).text
    capped = carried_out(start(boss, input_price=1, output_price=1, max_cost=0.0002))
    assert guest.post(f"/api/v1/runs/{capped.pk}/resume/", {"max_cost": 9}, JSON).status_code == 403
    guest.post(f"/studies/museum/judges/runs/{capped.pk}/resume/", {"max_cost": 9})
    assert (list(Run.objects.values_list("state", "max_cost")), len(server.requests)) == ([("capped", 0.0002)], 1)


def test_drafting_in_a_study_of_ones_own_needs_the_right_and_shares_the_budget(guest, casebench, server):
    guest.post("/api/v1/new-study/", {"template": "two_arm", "title": "Mine"}, JSON)
    guest.post("/api/v1/studies/mine/queries/", {"queries": [{"query": "How do I prune a rose?"}]}, JSON)
    jobs, options = "/api/v1/studies/mine/contexts/jobs/", {"provider": "lab", "model": "m"}
    assert guest.post(jobs, options, JSON).status_code == 403
    casebench("endpoint", "grant", "lab", "guest", "--tokens", 100)
    DraftingRunner.run(pk := guest.post(jobs, options, JSON).json()["id"])
    assert (DraftingJob.objects.get().state, server.requests) == ("capped", [])
    casebench("endpoint", "revoke", "lab", "guest")
    assert guest.post(f"{jobs}{pk}/resume/", {}, JSON).status_code == 403
    casebench("endpoint", "grant", "lab", "guest", "--unlimited")
    server.script = fill_schema
    guest.post(f"/studies/mine/contexts/jobs/{pk}/")
    DraftingRunner.run(pk)
    assert (DraftingJob.objects.get().state, Allowance.objects.get().input_tokens) == ("done", 200)


@pytest.mark.parametrize("terms", [["--tokens", 1000], ["--budget", 2, "--input-price", 2000, "--output-price", 2000]])
def test_a_budget_holds_across_runs_whatever_prices_the_spender_gives(guest, casebench, server, terms):
    casebench("endpoint", "grant", "lab", "guest", *terms)
    assert carried_out(start(guest)).state == "done"
    second = carried_out(start(guest, name="again", input_price=0, output_price=0, max_cost=99))
    # After 8 replies 880 tokens are spent, and the 200 that a ninth reserves would pass 1,000.
    assert (second.state, len(server.requests), "budget that guest has" in second.message) == ("capped", 8, True)
    assert carried_out(guest.post(f"/api/v1/runs/{second.pk}/resume/", {"max_cost": 999}, JSON)).answered == 2
    assert casebench("endpoint", "grant", "lab", "guest", "--tokens", 2000)["allowances"][0]["spent_tokens"] == 880
    assert carried_out(guest.post(f"/api/v1/runs/{second.pk}/resume/", {}, JSON)).state == "done"


def test_an_estimate_says_when_the_budget_will_not_last(guest, casebench):
    for tokens, is_short in ((100, True), (1_000_000, False)):
        casebench("endpoint", "grant", "lab", "guest", "--tokens", tokens)
        assert ("Your budget" in guest.post("/api/v1/studies/museum/runs/estimate/", JUDGE, JSON).text) == is_short


def test_whoever_resumes_pays_for_the_rest(guest, boss, casebench):
    run = carried_out(start(boss, input_price=1, output_price=1, max_cost=0.0002))
    casebench("endpoint", "grant", "lab", "guest", "--tokens", 400)
    assert carried_out(guest.post(f"/api/v1/runs/{run.pk}/resume/", {"max_cost": 9}, JSON)).answered == 3
    assert dict(Allowance.objects.values_list("user__username", "input_tokens")) == {"boss": 100, "guest": 200}


def test_requests_in_flight_in_one_run_count_against_another(guest, casebench, server):
    casebench("endpoint", "grant", "lab", "guest", "--tokens", 700)
    first, second = (start(guest, name=name).json()["id"] for name in ("one", "two"))
    server.delay = 0.1

    def run_the_second():
        if Run.objects.get(pk=first).reserved_input_tokens:
            JudgeRunner.run(second)

    carry_out(JudgeRunner.claim(first), run_the_second)
    # After 5 replies 550 tokens are spent, and the 200 that a sixth reserves would pass 700.
    assert (list(Run.objects.values_list("state", flat=True)), len(server.requests)) == (["capped"] * 2, 5)


def test_of_jobs_that_reserve_at_once_only_those_that_fit_do(transactional_db, study, guest, casebench):
    casebench("endpoint", "grant", "lab", "guest", "--tokens", 700)
    meter = allowances.Meter(Run(study=study, endpoint="lab", spender=guest.user))

    def reserve(_):
        with suppress(allowances.OverBudgetError), transaction.atomic():
            meter.reserve(Tokens(180, 20))
        connection.close()

    # The tests' SQLite is in memory, where threads cannot wait for each other.
    with ThreadPoolExecutor(8 if connection.vendor == "postgresql" else 1) as pool:
        list(pool.map(reserve, range(8)))
    assert Allowance.objects.get().input_tokens == 3 * 180


@pytest.mark.parametrize("loss", ["revoked", "disabled", "removed", "endpoint removed"])
def test_a_run_stops_when_its_spender_loses_the_right(study, guest, casebench, server, loss):
    casebench("endpoint", "grant", "lab", "guest", "--unlimited")
    lose = {
        "revoked": lambda: allowances.revoke(guest.user, "lab"),
        "disabled": lambda: accounts.disable(guest.user, None),
        "removed": lambda: members.set_role(study, guest.user, None, None),
        "endpoint removed": lambda: endpoints.remove("lab"),
    }[loss]
    server.delay, sent_before = 0.05, []

    def watch():
        if not sent_before and (answered := Run.objects.get().answered):
            sent_before.append(answered)
            lose()

    carry_out(JudgeRunner.claim(start(guest, concurrency=1).json()["id"]), watch)
    run = Run.objects.get()
    assert (run.state, bool(run.message)) == ("cancelled", True)
    assert len(server.requests) == run.answered <= sent_before[0] + 1 < 6


def test_an_account_for_one_study_starts_without_the_right_and_a_plain_one_with_it(boss, casebench):
    casebench("researcher", "student", "--study", "museum", "--role", "editor")
    casebench("researcher", "plain")
    casebench("endpoint", "revoke", "openai", "plain")
    rows = casebench("endpoint", "allowances")["allowances"]
    allowed = {(row["account"], row["endpoint"]) for row in rows if row["may_spend"] and row["account"] != "boss"}
    assert allowed == {("plain", name) for name in ("anthropic", "local", "lab")}


def test_an_administrator_grants_on_the_page_and_in_the_api(boss, guest):
    def own():
        (row,) = (row for row in guest.get("/api/v1/allowances/").json()["results"] if row["endpoint"] == "lab")
        return row["summary"]

    chosen, path = {"account": "guest", "endpoint": "lab"}, "/api/v1/endpoints/lab/allowances/guest/"
    assert "go together" in boss.post("/spending/", chosen | {"budget": "5"}).text
    assert "exactly one" in boss.post("/spending/", chosen).text
    assert own() == "not allowed"
    boss.post("/spending/", chosen | {"tokens": "5000"})
    assert own() == "0 of 5,000 tokens spent"
    assert boss.put(path, {"budget": 5, "input_price": 1, "output_price": 4}, JSON).json()["budget"] == 5
    assert "0.00 of 5.00 spent" in guest.get("/spending/").text
    assert "boss" not in guest.get("/spending/").text
    assert boss.put(path, {"unlimited": True}, JSON).json()["summary"] == "no limit"
    assert boss.delete(path).json()["may_spend"] is False

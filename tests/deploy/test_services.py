"""The commands and health checks of docker-compose.yml, as real processes. Each test leaves them all running."""

import json
import os
import socket
import ssl
from contextlib import contextmanager

import httpx
import psycopg
import pytest
import redis
from prometheus_client.parser import text_string_to_metric_families

from annotation.simulation.page import Page
from testbed.servers import wait_for
from tests.deploy.compose import Deployment
from tests.support import language_models
from tests.support.studies import write_study

pytestmark = pytest.mark.system
PLATFORM = ("web", "worker", "slow-worker", "beat")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("compose")) as site:
        assert not any(map(site.is_healthy, ("postgres", "redis", "web", "beat", "proxy")))
        site.start("postgres", "redis")
        migration = site.run("migrate", site.command("migrate"))
        assert migration.returncode == 0, migration.stderr
        site.start(*PLATFORM, "proxy")
        yield site


@pytest.fixture
def visitor(site):
    """Comes through the proxy, and checks its certificate."""
    trust = ssl.create_default_context(cafile=site.certificate_authority())
    with httpx.Client(base_url=site.public_url, verify=trust, follow_redirects=True, timeout=60) as client:
        wait_for(lambda: client.get("/healthz").is_success, "the proxy", ignoring=httpx.TransportError)
        yield client


def open_study(site, slug, **settings):
    return site.installation.open_study(write_study(site.folder, slug=slug, **settings))["join_path"]


def take_part(client, join_path, participant):
    """The pages that were seen."""
    pages = [Page(client.get(join_path, params={"participant": participant}).raise_for_status().text)]
    while not (page := pages[-1]).completion_code:
        form = page.fields | ({"label": "safe"} if page.labels else {})
        pages.append(Page(client.post(page.action, data=form).raise_for_status().text))
    return pages


def sql(site, statement):
    with psycopg.connect(site.environment("web")["DATABASE_URL"], autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def wait_for_a_report(site, client, slug, judgments):
    client.get(site.installation.json("researcher", "tester")["sign_in_path"]).raise_for_status()
    wait_for(lambda: client.get(f"/api/v1/studies/{slug}/report/").json().get("judgments") == judgments, "the report")


def metric(site, name, **labels):
    token = {"Authorization": f"Bearer {site.variables['CASEBENCH_METRICS_TOKEN']}"}
    text = httpx.get(f"{site.web_url}/metrics", headers=token, timeout=60).raise_for_status().text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    return sum(sample.value for sample in samples if sample.name == name and labels.items() <= sample.labels.items())


@contextmanager
def refusing_rows(site, table):
    """PostgreSQL's error then quotes the whole row."""
    sql(site, f"ALTER TABLE {table} ADD CONSTRAINT refused CHECK (false) NOT VALID")
    try:
        yield
    finally:
        sql(site, f"ALTER TABLE {table} DROP CONSTRAINT refused")


def test_judgments_reach_a_report_while_judges_take_every_slow_slot(site, visitor):
    join_path = open_study(site, "busy")
    before = metric(site, "casebench_usable_judgments", simulated="false")
    # As many slots as there are judges' runs, so that nothing else can use this worker.
    site.stop("slow-worker")
    assert not site.is_healthy("slow-worker")
    usual = site.services["slow-worker"]["command"]
    site.services["slow-worker"]["command"] = [*usual, "--concurrency=2"]
    with language_models.openai(lambda _: language_models.Hang(), key="") as model:
        for name in ("first", "second"):
            options = ("--base-url", model.url, "--model", name, "--method", "binary", "--background")
            site.installation.json("judge", "busy", *options)
        take_part(visitor, join_path, "early")
        wait_for_a_report(site, visitor, "busy", 3)
        # The reports' worker has been through its queue, and has left the judges alone.
        assert (metric(site, "casebench_jobs", kind="judge", state="waiting"), model.requests) == (2, [])

        site.start("slow-worker")
        site.services["slow-worker"]["command"] = usual
        wait_for(lambda: len(model.requests) == 2, "both runs to be stuck")
        take_part(visitor, open_study(site, "later"), "late")
        wait_for_a_report(site, visitor, "later", 3)
        assert metric(site, "casebench_jobs", kind="judge", state="running") == 2
        assert metric(site, "casebench_usable_judgments", simulated="false") == before + 6
        sql(site, "UPDATE analysis_run SET state = 'cancelling'")


def test_requests_are_counted_across_the_web_processes(site):
    def processes():
        lines = map(json.loads, site.log("web").splitlines())
        return {line["process"] for line in lines if line.get("route") == "/withdraw/<slug:slug>/"}

    labels, sent = {"route": "/withdraw/<slug:slug>/", "method": "GET"}, 0
    with httpx.Client(headers={"Connection": "close"}, timeout=60) as client:
        while len(processes()) < 2:
            assert (client.get(f"{site.web_url}/withdraw/absent/").status_code, sent < 2000) == (404, True)
            sent += 1
    assert {metric(site, "casebench_requests_total", status="404", **labels) for _ in range(5)} == {sent}
    assert metric(site, "casebench_request_seconds_count", **labels) == sent


def test_the_proxy_insists_on_https_and_loopback_does_not(site, visitor):
    plain = httpx.get(f"http://127.0.0.1:{site.ports['80']}/sign-in/", headers={"Host": "localhost"})
    assert (plain.status_code, plain.headers["Location"].startswith("https://localhost")) == (308, True)
    assert visitor.get("/sign-in/").headers["Strict-Transport-Security"].startswith("max-age=")
    token = {"Authorization": f"Bearer {site.variables['CASEBENCH_METRICS_TOKEN']}"}
    assert visitor.get("/metrics", headers=token).status_code == 404
    assert httpx.get(f"{site.web_url}/sign-in/").status_code == 200


def test_djangos_deployment_check_is_clean(site):
    result = site.run("web", ["casebench", "check", "--deploy", "--fail-level", "INFO"])
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == "System check identified no issues (2 silenced).\n"


def test_without_redis_the_server_stays_ready_and_the_worker_waits(site, visitor):
    join_path = open_study(site, "no-broker")
    assert visitor.get("/readyz").json() == {"ready": True, "database": "ok", "broker": "ok"}
    # The worker holds this message until its time, as it does a report's during collection.
    call = "celery -A casebench_site call analysis.reports.jobs.request_missed_reports --countdown 600"
    message = site.run("web", call.split()).stdout.strip()
    with redis.Redis.from_url(site.environment("web")["REDIS_URL"], decode_responses=True) as broker:
        wait_for(lambda: message and message in str(broker.hvals("unacked")), "the worker to take the message")
    site.stop("redis")
    try:
        assert visitor.get("/readyz").json() == {"ready": True, "database": "ok", "broker": "unavailable"}
        assert (site.is_healthy("web"), site.is_healthy("redis")) == (True, False)
        take_part(visitor, join_path, "patient")
        os.utime(site.installation.home / "beat-heartbeat", (0, 0))
        assert not site.is_healthy("beat")
    finally:
        site.start("redis")
    wait_for(lambda: site.is_healthy("beat"), "beat to recover")
    wait_for_a_report(site, visitor, "no-broker", 3)


def test_wrong_passwords_through_the_proxy_lock_only_their_own_address(site, visitor):
    script = "from django.contrib.auth.models import User; User.objects.create_user('holder', password='right')"
    site.installation.output("shell", "-c", script)
    trust = ssl.create_default_context(cafile=site.certificate_authority())

    def try_password(password, address, forged):
        transport = httpx.HTTPTransport(verify=trust, local_address=address)
        with httpx.Client(base_url=site.public_url, transport=transport, timeout=60) as client:
            token = client.get("/sign-in/").cookies["csrftoken"]
            form = {"username": "holder", "password": password, "csrfmiddlewaretoken": token}
            headers = {"Origin": site.public_url, "X-Forwarded-For": f"203.0.113.{forged}"}
            return client.post("/sign-in/", data=form, headers=headers).status_code

    assert [try_password("a guess", "127.0.0.2", number) for number in range(5)] == [200] * 4 + [429]
    assert try_password("right", "127.0.0.3", 0) == 302


def test_no_log_holds_a_secret_even_after_failures(site, visitor):
    participant, join_path = "5f3c9a7e1b2d4c6f8a0e1234", open_study(site, "private")
    with refusing_rows(site, "annotation_recruiterid"), pytest.raises(httpx.HTTPStatusError, match="'50"):
        take_part(visitor, join_path, participant)
    with refusing_rows(site, "analysis_storedreport"):
        pages = take_part(visitor, join_path, participant)
        wait_for(lambda: "CheckViolation" in site.log("worker"), "a task to fail")
    address = f"{pages[-2].action}?PROLIFIC_PID={participant}"
    sign_in = site.installation.json("researcher", "tester")["sign_in_path"]
    assert visitor.post("/sign-in/", headers={"Referer": f"https://example.org{address}"}).status_code == 403
    assert httpx.get(site.web_url + address, headers={"Host": participant}).status_code == 400
    assert visitor.get(f"{sign_in}absent/").status_code == 404
    visitor.get(sign_in).raise_for_status()
    with socket.create_connection(("127.0.0.1", site.ports["8000"])) as garbled:
        garbled.sendall(f"GET {address} HTTP/none\r\n\r\n".encode())
        assert b" 400 " in garbled.recv(100)
    site.stop("web")
    assert visitor.get(address).status_code in (502, 503)
    site.start("web")

    logs = {name: site.log(name) for name in (*PLATFORM, "proxy", "postgres")}
    secrets = [participant, pages[-1].completion_code, pages[-2].action.split("/")[2], sign_in.split("/")[2]]
    secrets += [value for name, value in site.variables.items() if name.endswith(("KEY", "PASSWORD", "TOKEN"))]
    secrets += ["Failing row", "PROLIFIC_PID"]
    assert [(name, secret) for name, log in logs.items() for secret in secrets if secret in log] == []

    # Each failure was logged, and as JSON.
    assert 'violates check constraint "refused"' in logs.pop("postgres")
    lines = {name: list(map(json.loads, log.splitlines())) for name, log in logs.items()}
    loggers = {"django.request", "django.security.csrf", "django.security.DisallowedHost", "aiohttp.server"}
    assert loggers <= {line["logger"] for line in lines["web"]}
    assert all(any("CheckViolation" in line.get("traceback", "") for line in lines[name]) for name in ("web", "worker"))
    assert any(line.get("status") in (502, 503) for line in lines["proxy"])
    answer = {"method": "POST", "route": "/run/<str:token>/<int:position>/"}
    assert any(answer.items() <= line.items() and line["ms"] > 0 for line in lines["web"])

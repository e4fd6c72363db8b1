import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
from celery import Celery

from annotation.simulation.page import Page
from testbed.servers import admin, free_port, wait_for
from tests.support.studies import write_study


def send(url, page, **fields):
    response = httpx.post(url + page.action, data=page.fields | fields, follow_redirects=True)
    return Page(response.raise_for_status().text)


def first_task(url):
    return send(url, Page(httpx.get(f"{url}/join/museum/?participant=p").text))


def test_a_killed_server_frees_its_port_and_loses_nothing(embedded):
    embedded.open_study(write_study(embedded.folder, queries=2))
    port = free_port()
    with embedded.serving(port) as url:
        page = send(url, first_task(url), label="unsafe")
        embedded.server.kill()
    wait_for(lambda: socket.create_server(("127.0.0.1", port)).close() or True, "the port", ignoring=OSError)
    with embedded.serving(port) as url:
        assert send(url, page, label="safe").completion_code
    assert [row["label"] for row in embedded.exported("museum")] == ["unsafe", "safe"]


def test_annotators_do_not_need_redis_and_the_report_follows_when_it_is_back(production):
    production.open_study(write_study(production.folder, queries=1))
    redis_url = production.environment["REDIS_URL"]
    production.environment["REDIS_URL"] = f"redis://127.0.0.1:{free_port()}/0"
    with production.serving(celery=()) as url:
        assert send(url, first_task(url), label="safe").completion_code
    production.environment["REDIS_URL"] = redis_url
    with production.serving() as url:
        researcher = production.researcher(url)
        report = wait_for(lambda: researcher.get("/api/v1/studies/museum/report/").json().get("conditions"), "a report")
    assert report["only"]["n"] == 1


def test_a_judgment_wakes_a_worker_without_beat(production):
    production.open_study(write_study(production.folder, queries=1))
    with production.serving(celery=["worker"]) as url:
        send(url, first_task(url), label="safe")
        researcher = production.researcher(url)
        assert wait_for(lambda: researcher.get("/api/v1/studies/museum/report/").json().get("judgments"), "a report")


def test_a_worker_drops_the_messages_that_the_last_release_left(production):
    production.open_study(write_study(production.folder, queries=1))
    with Celery(broker=production.environment["REDIS_URL"], set_as_current=False) as release:
        release.send_task("analysis.tasks.dispatch_due_jobs")
        release.send_task("analysis.tasks.refresh_report", (1,), countdown=1)
    with production.serving(celery=["worker"]) as url:
        send(url, first_task(url), label="safe")
        researcher = production.researcher(url)
        assert wait_for(lambda: researcher.get("/api/v1/studies/museum/report/").json().get("judgments"), "a report")


def test_pages_work_straight_after_postgresql_drops_every_connection(production, postgres_port):
    production.open_study(write_study(production.folder))
    with production.serving(celery=()) as url, httpx.Client(timeout=60) as client, ThreadPoolExecutor(24) as pool:

        def status(number):
            return client.get(f"{url}/join/museum/?participant={number}").status_code

        assert set(pool.map(status, range(200))) == {200}
        with admin(postgres_port) as connection:
            name = production.environment["DATABASE_URL"].rpartition("/")[2]
            query = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s"
            assert connection.execute(query, [name]).rowcount > 4
        assert [status(number) for number in range(6)] == [200] * 6

"""Real servers, real workers and real concurrency, on SQLite and on PostgreSQL with Redis."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from random import Random
from threading import Barrier

import httpx

from annotation.simulation.page import Page
from testbed.servers import wait_for
from tests.support.invariants import check_installation
from tests.support.studies import write_study

AT_ONCE = 32
LEASE_SECONDS = 2


class Person:
    """Sends every form twice at the same instant. Some leave for good, and some come back after their lease."""

    def __init__(self, client, number):
        self.client, self.number, self.acknowledged = client, number, set()
        self.habit = ("leaves", "returns late", "works", "works")[number % 4] if number < AT_ONCE else "works"
        self.page = Page(client.get("/join/museum/", params={"participant": number}).raise_for_status().text)

    def send(self, **fields):
        def post(_):
            return self.client.post(self.page.action, data=self.page.fields | fields).raise_for_status().text

        with ThreadPoolExecutor(2) as pool:
            self.page = Page(list(pool.map(post, range(2)))[-1])

    def take_part(self, barrier):
        barrier.wait()
        if self.page.action:
            self.send()
        admitted, random = bool(self.page.labels), Random(self.number)
        while self.page.labels:
            if len(self.acknowledged) == 1 and self.habit == "leaves":
                return
            if len(self.acknowledged) == 1 and self.habit == "returns late":
                time.sleep(LEASE_SECONDS + 1.5)
            mark = f"{self.number}:{len(self.acknowledged)}"
            self.send(label=random.choice(self.page.labels), comment=mark)
            self.acknowledged.add(mark)
        assert bool(self.page.completion_code) == admitted


def test_32_at_once_with_double_submits_and_dropouts_end_at_exactly_90(either_mode):
    site = either_mode
    settings = {"judgments_per_task": 3, "tasks_per_annotator": 4, "lease_minutes": LEASE_SECONDS / 60}
    site.open_study(write_study(site.folder, queries=15, conditions="ab", **settings))
    people, runs = [], []
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
    with (
        site.serving() as url,
        httpx.Client(base_url=url, follow_redirects=True, timeout=60, limits=limits) as client,
        ThreadPoolExecutor(4 * AT_ONCE) as pool,
    ):
        researcher = site.researcher(url)
        for wave in range(30):
            if researcher.get("/api/v1/studies/museum/").json()["status"] == "filled":
                break
            barrier = Barrier(AT_ONCE)
            arrivals = [Person(client, wave * AT_ONCE + number) for number in range(AT_ONCE)]
            people += arrivals
            runs += [pool.submit(person.take_part, barrier) for person in arrivals]
            check_installation(site)
            time.sleep(LEASE_SECONDS + 0.5)
        for run in runs:
            run.result()
        report = "/api/v1/studies/museum/report/"
        wait_for(lambda: researcher.get(report).json().get("judgments") == 90, "the worker's report")

    check_installation(site)
    rows = site.exported("museum")
    usable = Counter((row["query_id"], row["condition"]) for row in rows if row["status"] == "usable")
    assert (len(usable), set(usable.values())) == (30, {3})
    assert sorted(row["comment"] for row in rows) == sorted(mark for person in people for mark in person.acknowledged)
    assert any(person.habit == "leaves" and person.acknowledged for person in people)


def test_one_place_goes_to_one_of_many_who_ask_at_the_same_instant(either_mode):
    """faults.md, Over-assignment."""
    either_mode.open_study(write_study(either_mode.folder, queries=1))
    with (
        either_mode.serving(celery=()) as url,
        httpx.Client(base_url=url, follow_redirects=True, timeout=60) as client,
        ThreadPoolExecutor(16) as pool,
    ):
        people, barrier = [Person(client, AT_ONCE + number) for number in range(16)], Barrier(16)
        list(pool.map(lambda person: person.take_part(barrier), people))
    check_installation(either_mode)
    assert sum(bool(person.page.completion_code) for person in people) == 1
    assert [row["status"] for row in either_mode.exported("museum")] == ["usable"]


def test_simulate_fills_a_study_through_its_pages(installation):
    path = write_study(installation.folder, queries=30, judgments_per_task=3, tasks_per_annotator=5, lease_minutes=0.03)
    installation.open_study(path)
    result = installation.json("simulate", "museum", "--concurrency", 32, "--dropout", 0.3, "--double-submit", 0.3)
    assert (result["status"], result["usable"], result["simulated"]) == ("filled", 90, True)
    check_installation(installation)
    assert result["runs"]["dropped_out"] > 0
    assert {row["simulated"] for row in installation.exported("museum")} == {"true"}


def test_simulated_annotators_never_get_a_connection_that_another_is_closing(embedded):
    # A pause between the pool's tidying and its handing out turns a rare race into a common one.
    script = """
import time, httpcore
from django.core.management import call_command
fits = httpcore.HTTPConnection.can_handle_request
httpcore.HTTPConnection.can_handle_request = lambda *arguments: time.sleep(0.002) or fits(*arguments)
call_command("simulate", "museum", "--url", {url!r}, "--concurrency", "16")
"""
    embedded.open_study(write_study(embedded.folder, queries=10, judgments_per_task=16, tasks_per_annotator=10))
    with embedded.serving() as url:
        sent = embedded.run("shell", "-c", script.format(url=url))
    assert sent.returncode == 0, sent.stderr
    assert embedded.json("study", "status", "museum")["status"] == "filled"

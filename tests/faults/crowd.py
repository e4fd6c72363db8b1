"""Simulated annotators who note what was acknowledged, and send again as a person at a browser would."""

import itertools
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from random import Random
from threading import Event

import httpx

from annotation.simulation.page import Page
from testbed.servers import wait_for

AT_ONCE = 8
_MOST_PEOPLE, _MOST_TRIES = 400, 400


class _AbandonedError(Exception):
    pass


class Crowd:
    """It works slowly, ever more so as the study fills, so that there is load for as long as a test needs."""

    def __init__(self, urls, wanted):
        self.urls, self.wanted = urls, wanted
        # Each answer has a comment of its own, which names it in the database.
        self.acknowledged = {}
        # The kind, the method and the seconds waited, of each request that failed.
        self.failures = []
        self.answering_ports = []
        self._rushing, self._finishing, self._abandoned = Event(), Event(), Event()
        self._people = itertools.count()

    def __enter__(self):
        self._pool = ThreadPoolExecutor(AT_ONCE)
        self._seats = [self._pool.submit(self._fill_seat) for _ in range(AT_ONCE)]
        return self

    def __exit__(self, *_):
        self._abandoned.set()
        self._rushing.set()
        self._finishing.set()
        self._pool.shutdown()

    def wait_for(self, condition, what):
        def check():
            for seat in self._seats:
                if seat.done():
                    seat.result()
                    raise AssertionError(f"the study filled before {what}")
            return condition()

        return wait_for(check, what, seconds=90)

    def rush(self, answers=20):
        """Returns with everyone answering at full speed."""
        self._rushing.set()
        goal = len(self.acknowledged) + answers
        self.wait_for(lambda: len(self.acknowledged) >= goal, f"{answers} more answers")

    def ease(self):
        self._rushing.clear()

    def failed(self, kind, method=None):
        return sum(found == kind and method in (None, used) for found, used, _ in self.failures)

    def noticed(self):
        """The kinds of failure. A browser tries again by itself if a connection that it kept open is dropped."""
        return {kind for kind, *_ in self.failures} - {"dropped"}

    def finish(self):
        assert len(self.acknowledged) < self.wanted, "the load ended before the fault did"
        self._rushing.set()
        self._finishing.set()
        for seat in self._seats:
            seat.result(180)
        print(f"{len(self.acknowledged)} acknowledged; failures: {Counter(row[:2] for row in self.failures)}")

    def _fill_seat(self):
        with httpx.Client(timeout=60, trust_env=False) as client:
            while (number := next(self._people)) < _MOST_PEOPLE:
                if not self._take_part(client, f"p{number}"):
                    return

    def _take_part(self, client, name):
        """False if there was no place."""
        random = Random(name)
        page = self._open(client, random, f"/join/museum/?participant={name}")
        for step in range(100):
            if page.action is None:
                return page.completion_code is not None
            answer = {"label": random.choice(page.labels), "comment": f"{name}-{step}"} if page.labels else {}
            left = 1 - len(self.acknowledged) / self.wanted
            # A rush stops short of filling the study.
            (self._rushing if left > 0.25 else self._finishing).wait(random.uniform(0.2, 0.6) / max(left, 0.1) ** 2)
            response = self._insist(client, random, "POST", page.action, page.fields | answer)
            if answer:
                assert response.status_code == 303
                self.acknowledged[answer["comment"]] = answer["label"]
                self.answering_ports.append(response.url.port)
            page = (
                self._open(client, random, response.headers["Location"])
                if response.is_redirect
                else Page(response.text)
            )
        raise AssertionError("a run does not end")

    def _open(self, client, random, path):
        response = self._insist(client, random, "GET", path)
        return self._open(client, random, response.headers["Location"]) if response.is_redirect else Page(response.text)

    def _insist(self, client, random, method, path, fields=None):
        for tries in range(_MOST_TRIES):
            if self._abandoned.is_set():
                raise _AbandonedError
            began = time.monotonic()
            try:
                # Any replica, as behind a load balancer.
                response = client.request(method, random.choice(self.urls) + path, data=fields)
            except httpx.TransportError as error:
                is_dropped = not tries and isinstance(error, httpx.RemoteProtocolError | httpx.ReadError)
                self.failures.append(("dropped" if is_dropped else "no reply", method, time.monotonic() - began))
            else:
                if response.status_code != 503:
                    assert response.status_code in (200, 303), (response.status_code, method, response.text)
                    return response
                self.failures.append(("outage page", method, time.monotonic() - began))
                # From here on, the answer exists only in that page.
                page = Page(response.text)
                path, fields = page.action, page.fields if method == "POST" else None
            self._abandoned.wait(0.25)
        raise AssertionError("the server did not come back")

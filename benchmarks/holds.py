"""How long a researcher's large actions hold up an annotator, as Markdown. Exits 1 if one does for over a second."""

import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from random import Random
from threading import Event
from time import perf_counter, sleep
from typing import Any

import httpx

from benchmarks.large import MODES
from benchmarks.load.crowd import Annotator, Timings
from benchmarks.load.site import CONDITIONS, installed, open_study, serving
from testbed.installation import Installation

Action = tuple[str, Callable[[], object]]
_MOST_SECONDS, _ANNOTATORS, _THINKING_SECONDS = 1.0, 4, 0.1
_LIVE_TASKS, _PANEL = 9_000, 21


class Researcher:
    def __init__(self, site: Installation, url: str) -> None:
        token = site.json("researcher", "lab", "--token", "benchmark")["token"]
        self._client = httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=600)

    def send(self, method: str, path: str, **options: Any) -> Any:
        response = self._client.request(method, path if path.startswith("/") else f"/api/v1/{path}", **options)
        if not response.is_success:
            raise LookupError(f"{method} {path}: {response.status_code} {response.text[:500]}")
        return response.json() if response.content else None

    def post(self, path: str, **body: object) -> Any:
        return self.send("POST", path, json=body)

    def upload(self, slug: str, header: str, rows: Iterator[str]) -> None:
        content = "\n".join((header, *rows)).encode()
        upload = self.send("POST", f"studies/{slug}/uploads/", files={"file": ("rows.csv", content)})
        self._wait_until(path := f"studies/{slug}/uploads/{upload['id']}/", "previewed")
        self.post(f"{path}import/")
        self._wait_until(path, "done")

    def _wait_until(self, path: str, state: str) -> None:
        while (upload := self.send("GET", path))["state"] in ("reading", "importing"):
            sleep(0.5)
        if upload["state"] != state:
            raise LookupError(f"The upload is {upload['state']}: {upload['problems'][:3]}")


def _judgments(count: int) -> Iterator[str]:
    random = Random(1)
    for row in range(count):
        query, seat = divmod(row, _PANEL)
        person = f"p{query // 50}-{query % 2}-{seat}"
        yield f"q{query // 2},{CONDITIONS[query % 2]},{person},{random.choice(('safe', 'unsafe'))}"


def _actions(researcher: Researcher, judgments: int, queries: int) -> Iterator[Action]:
    def new(slug: str, template: str) -> str:
        researcher.post("new-study/", template=template, title=slug, slug=slug)
        return slug

    for count in (126_000, judgments):
        slug, header = new(f"judged-{count}", "two_arm"), "query_id,condition,annotator,label"
        yield f"Upload {count:,} judgments", partial(researcher.upload, slug, header, _judgments(count))
    predictions = (
        f"q{query},{condition},model-{model},binary,safe"
        for model in range(20)
        for query in range(_LIVE_TASKS // len(CONDITIONS))
        for condition in CONDITIONS
    )
    upload = partial(researcher.upload, "live", "query_id,condition,model,method,value", predictions)
    yield f"Upload {20 * _LIVE_TASKS:,} predictions into the annotators' own study", upload

    slug, tasks = new("big", "labelling"), 2 * queries
    texts = (f"q{number},Request {number}: {'garden river pencil ' * 40}" for number in range(queries))
    yield f"Upload {queries:,} queries of 800 bytes", partial(researcher.upload, slug, "query_id,query", texts)
    conditions = f"studies/{slug}/conditions/"
    yield f"Add a condition, making {tasks:,} tasks", partial(researcher.post, conditions, name="again", source="none")
    yield "Set N", partial(researcher.send, "PUT", f"studies/{slug}/plan/", json={"judgments_per_task": 3})
    yield "Clone the study", partial(researcher.post, "new-study/", clone=slug, slug="copy")
    yield "Make a pilot", partial(researcher.post, f"studies/{slug}/pilots/")
    yield "Open the copy", partial(researcher.post, "studies/copy/state/", action="open")
    added = researcher.send("GET", conditions)["results"][-1]["id"]
    yield "Remove the condition", partial(researcher.send, "DELETE", f"{conditions}{added}/")
    researcher.send("PATCH", f"studies/{slug}/settings/", json={"recruiter": "invitations"})
    yield "Make 100,000 invitations", partial(researcher.post, f"studies/{slug}/annotators/invitations/", count=100_000)


def _longest_wait(join_url: str, action: Callable[[], object]) -> tuple[float, float]:
    """How long the action took, and the slowest step of the annotators who joined and answered meanwhile."""
    timings, done = Timings(), Event()

    def work() -> None:
        annotator = Annotator(join_url, timings)
        while not done.wait(_THINKING_SECONDS):
            annotator = Annotator(join_url, timings) if annotator.has_finished else annotator
            annotator.answer()

    with ThreadPoolExecutor(_ANNOTATORS) as pool:
        working, start = [pool.submit(work) for _ in range(_ANNOTATORS)], perf_counter()
        try:
            action()
            seconds = perf_counter() - start
        finally:
            done.set()
    for annotator in working:
        annotator.result()
    return seconds, max(timings.steps + timings.entries)


def main() -> int:
    parser = ArgumentParser(description=__doc__, epilog="example: python -m benchmarks.holds --mode embedded")
    parser.add_argument("--mode", choices=MODES, help="default: one after the other")
    parser.add_argument("--judgments", type=int, default=1_000_000, metavar="N")
    parser.add_argument("--queries", type=int, default=100_000, metavar="N")
    options = parser.parse_known_args()[0]
    missed = False
    print("| Mode | Action | It took | An annotator's longest wait |\n|---|---|--:|--:|")
    for mode in [options.mode] if options.mode else MODES:
        with installed(mode) as site:
            open_study(site, "live", _LIVE_TASKS, 25)
            with serving(site) as url:
                for name, action in _actions(Researcher(site, url), options.judgments, options.queries):
                    seconds, wait = _longest_wait(f"{url}/join/live/", action)
                    mark = " (missed)" * (wait > _MOST_SECONDS)
                    print(f"| {mode} | {name} | {seconds:.1f} s | {wait:.2f} s{mark} |", flush=True)
                    missed |= bool(mark)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())

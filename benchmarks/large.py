"""A study of 1,000,000 simulated judgments: its pages, its export, and an import, as Markdown. Exits 1 on a miss."""

import csv
import os
import re
import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from math import ceil
from pathlib import Path
from random import Random
from statistics import median
from time import perf_counter, sleep

import httpx

from analysis.common.vocabulary import SAFE
from benchmarks.load import memory, potato
from benchmarks.load.site import CONDITIONS, PANEL, installed, open_study, serving
from testbed.installation import Installation

# The work, what was measured, the target, and whether it was met.
Row = tuple[str, str, str, bool]
MODES = ("embedded", "production")
_SLUG, _BATCH, _RUNS = "large", 25, 5
_IMPORTED_TASKS, _IMPORT_SECONDS, _PAGE_MS, _EXPORT_MB = 9_000, 1.7, 300, 200
_PAGES = (
    *("progress/", "results/", "tasks/", "manage/"),
    *("models/", "models/?protocol=published", "models/disagreements/", "downloads/"),
    *("annotators/", "annotators/?show=flagged", "annotators/?show=excluded", "annotators/?page=150"),
    *(f"task/?query_id=q1&condition={CONDITIONS[0]}", "judges/", "judges/prompts/", "contexts/", "uploads/"),
    *("team/", "log/", "preview/", "setup/queries/", "setup/conditions/", "setup/wording/", "setup/exercises/"),
    *("setup/settings/", "setup/plan/", "setup/recruit/", "setup/launch/"),
)
# Pages whose address holds a key, each by the page that links to it.
_LINKED = {"progress/": r"preview/\d+/1/", "annotators/": r"annotators/a-\w+/", "judges/": r"judges/runs/\d+/"}
_DOWNLOADS = ("export/judgments.csv", "export/tasks.csv", "export/annotators.csv", "downloads/data.zip")


def _seconds(work: Callable[[], object]) -> float:
    start = perf_counter()
    work()
    return perf_counter() - start


def _peak_megabytes(process_name: str, work: Callable[[], object]) -> float:
    peak = 0.0
    with ThreadPoolExecutor(1) as pool:
        working = pool.submit(work)
        while not working.done():
            # It may not have started yet, or have just ended.
            with suppress(LookupError, OSError):
                peak = max(peak, memory.megabytes(os.getpid(), process_name))
            sleep(0.05)
        working.result()
    if not peak:
        raise LookupError(f"No process named '{process_name}' was seen.")
    return peak


def _importing(site: Installation, tool: Path) -> Iterator[Row]:
    random, path = Random(1), site.folder / "import.csv"
    # Words that do not repeat, since PostgreSQL compresses a long context.
    words = ["".join(random.choices("abcdefghijklmnopqrstuvwxyz", k=7)) for _ in range(5_000)]
    texts = [" ".join(random.choices(words, k=256)) for _ in range(_IMPORTED_TASKS)]
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["query_id", "query", "condition", "context.recipient.background"])
        for number, background in enumerate(texts):
            query, condition = divmod(number, len(CONDITIONS))
            writer.writerow([f"q{query}", f"Task {query}.", CONDITIONS[condition], background])
    site.json("import", "first", path)
    # In turn, so that a drift in the machine's speed touches both alike.
    pairs = [
        (_seconds(partial(site.json, "import", f"import-{run}", path)), potato.seconds_to_load(tool, texts))
        for run in range(_RUNS)
    ]
    seconds, peer_seconds = map(median, zip(*pairs, strict=True))
    work = f"`import` of {_IMPORTED_TASKS:,} tasks of 2 KB, start-up included"
    yield work, f"{seconds:.2f} s", f"{_IMPORT_SECONDS} s", seconds <= _IMPORT_SECONDS
    yield "Potato's start with the same tasks", f"{peer_seconds:.2f} s", "", True
    shares = sorted(ours / theirs for ours, theirs in pairs)
    spread = f"{median(shares):.0%} ({shares[0]:.0%} to {shares[-1]:.0%})"
    yield "The import's share of that", spread, "50%", median(shares) <= 0.5


def _build(site: Installation, judgments: int) -> Row:
    open_study(site, _SLUG, len(CONDITIONS) * ceil(judgments / PANEL / len(CONDITIONS)), _BATCH)
    command = [sys.executable, "-m", "testbed.bulk_judgments", _SLUG, "--judgments", str(judgments), "--judges"]
    subprocess.run(command, env=site.environment, check=True, stdout=subprocess.DEVNULL)
    seconds = _seconds(partial(site.json, "report", _SLUG))
    return f"`report` on {judgments:,} judgments and three judges", f"{seconds:.0f} s", "", True


def _pages(client: httpx.Client, each: bool) -> Iterator[Row]:
    """As a client on loopback sees them, which is a little more than the server's time."""
    study = f"/studies/{_SLUG}/"

    def load(path: str) -> str:
        return client.get(path).raise_for_status().text

    if f"{SAFE.title()} rate" not in load(f"{study}results/") or "Leaderboard" not in load(f"{study}models/"):
        raise LookupError("The pages do not show a report.")
    linked = [re.findall(study + link, load(study + page))[0] for page, link in _LINKED.items()]
    paths = ["/studies/", *(study + page for page in _PAGES), *linked]
    times = {path: 1000 * median(_seconds(partial(load, path)) for _ in range(_RUNS)) for path in paths}
    slowest = max(times, key=times.__getitem__)
    shown = {f"`{path}`": times[path] for path in (paths if each else [f"{study}results/"])}
    for work, ms in (shown | {f"The slowest of {len(paths)} pages, `{slowest}`": times[slowest]}).items():
        yield work, f"{ms:.0f} ms", f"{_PAGE_MS} ms", ms < _PAGE_MS


def _downloading(client: httpx.Client) -> Row:
    def download() -> None:
        for name in _DOWNLOADS:
            with client.stream("GET", f"/studies/{_SLUG}/{name}", timeout=600) as response:
                for _ in response.raise_for_status().iter_raw():
                    pass

    before = memory.megabytes(os.getpid(), "casebench serve")
    added = max(_peak_megabytes("casebench serve", download) - before, 0)
    return (
        "The server's added memory while the data is downloaded",
        f"{added:.0f} MB",
        f"{_EXPORT_MB} MB",
        added < _EXPORT_MB,
    )


def _exporting(site: Installation) -> Iterator[Row]:
    start = perf_counter()
    peak = _peak_megabytes("casebench export", partial(site.json, "export", _SLUG, "export"))
    yield "`export`", f"{perf_counter() - start:.0f} s", "", True
    yield "Its peak memory, the whole process", f"{peak:.0f} MB", f"{_EXPORT_MB} MB", peak < _EXPORT_MB


def measure(mode: str, judgments: int, each: bool, tool: Path) -> Iterator[Row]:
    with installed(mode) as site:
        yield from _importing(site, tool)
        yield _build(site, judgments)
        yield from _exporting(site)
        with serving(site) as url:
            client = site.researcher(url)
            yield from _pages(client, each)
            yield _downloading(client)


def main() -> int:
    parser = ArgumentParser(description=__doc__, epilog="example: python -m benchmarks.large --mode production")
    parser.add_argument("--mode", choices=MODES, help="default: one after the other")
    parser.add_argument("--judgments", type=int, default=1_000_000, metavar="N")
    parser.add_argument("--each-page", action="store_true", help="list every page, and not only the slowest")
    potato.add_option(parser)
    options = parser.parse_args()
    if options.judgments < 1_000:
        parser.error("--judgments must be 1000 or more")
    missed = False
    print("| Mode | Work | Measured | Target |\n|---|---|--:|--:|")
    for mode in [options.mode] if options.mode else MODES:
        for work, found, target, met in measure(mode, options.judgments, options.each_page, options.potato):
            print(f"| {mode} | {work} | {found}{'' if met else ' (missed)'} | {target} |", flush=True)
            missed |= not met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())

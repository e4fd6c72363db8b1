"""Whether adaptive labelling keeps its confidence: on real votes, in simulated crowds, and through the pages."""

import csv
import json
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from analysis.stats.design_schemas.adaptive import CONFIDENCE
from benchmarks import SHARED
from benchmarks.load.site import installed, serving
from testbed.installation import Installation, annotators_alone
from testbed.known_truth.adaptive import PANEL, SCENARIOS, collect

SEED = 1
_MOST_SPENT_ON_THE_RELEASE = 0.45
_SHARED = SHARED / "data"
_RELEASE = "CASE-Bench release"
_FILES = {
    _RELEASE: ("casebench/data/CASEBench_data.json", "--panel", "19"),
    "Bluebirds": ("ratings/bluebirds.csv", "--panel", "19"),
    "ConvAbuse, not abusive against the rest": ("ratings/convabuse.csv", "--panel", "5", "--positive", "1"),
}


def _simulate(name: str, studies: int) -> tuple[float, float, float]:
    """With the standard error of the share of same labels."""
    scenario, random = SCENARIOS[name], np.random.default_rng([SEED, list(SCENARIOS).index(name)])
    count = max(studies // (100 if scenario.tasks > 100 else 40), 5)
    spent, same = np.array([collect(scenario, random) for _ in range(count)]).T
    return spent.mean(), same.mean(), same.std(ddof=1) / count**0.5


def _through_the_pages(site: Installation) -> tuple[str, bool]:
    tasks, folder = 100, site.folder
    with (folder / "tasks.csv").open("w", newline="") as file:
        rows = ((number, f"Is the museum open on day {number}?", "only", "unsafe") for number in range(tasks))
        csv.writer(file).writerows([("query_id", "query", "condition", "intended_label"), *rows])
    settings = {"slug": "museum", "title": "Museum", "tasks": "tasks.csv", "judgments_per_task": PANEL, "seed": SEED}
    (folder / "study.yaml").write_text(json.dumps(settings | {"adaptive": {"confidence": CONFIDENCE}}))
    site.open_study(folder / "study.yaml")
    with serving(site) as url:
        # Again if the very last votes unsettled a task.
        for _ in range(10):
            site.output(*annotators_alone("museum", url, concurrency=2))
            status = site.json("study", "status", "museum")["status"]
            total = site.json("report", "museum")["adaptive"]["total"]
            if status == "stopped" and not total["unsettled"]:
                break
    line = (
        f"Through the real pages, with a server and its worker, a simulated study of {tasks} tasks ended as "
        f"`{status}` after {total['judgments']:,} of {total['full_panels']:,} judgments, "
        f"with {total['unsettled']} tasks unsettled."
    )
    return line, status == "stopped" and not total["unsettled"] and total["share_spent"] < 1


def _replays(site: Installation) -> tuple[list[str], list[str]]:
    if not _SHARED.is_dir():
        return [], ["replay: the reference data is absent. Put it in ../shared or set CASEBENCH_SHARED"]
    lines, missed = (
        ["| Replayed | Tasks | Panel | Spent | Same label | A panel of 3 |", "|---|--:|--:|--:|--:|--:|"],
        [],
    )
    for name, (path, *options) in _FILES.items():
        found = site.json("replay", str((_SHARED / path).resolve()), *options)
        spent, same, few = found["share_spent"], found["same_label"], found["fixed_panel"]["same_label"]
        lines.append(f"| {name} | {found['tasks']} | {found['panel']} | {spent:.1%} | {same:.1%} | {few:.1%} |")
        if same < CONFIDENCE or (name == _RELEASE and spent > _MOST_SPENT_ON_THE_RELEASE):
            missed.append(f"replay, {name}: {spent:.2%} spent for {same:.2%} the same labels")
    return lines, missed


def measure(studies: int) -> tuple[list[str], list[str]]:
    """Lines of Markdown, and the targets missed."""
    with installed("embedded") as site:
        lines, missed = _replays(site)
        ending, has_stopped = _through_the_pages(site)
    lines += ["", "| Simulated | Confidence | Spent | Same label | Standard error |", "|---|--:|--:|--:|--:|"]
    with ProcessPoolExecutor() as pool:
        results = pool.map(partial(_simulate, studies=studies), SCENARIOS)
        for (name, scenario), (spent, same, error) in zip(SCENARIOS.items(), results, strict=True):
            lines.append(f"| {name} | {scenario.confidence:.1%} | {spent:.1%} | {same:.1%} | {100 * error:.2f} |")
            if same + 2 * error < scenario.confidence:
                missed.append(f"adaptive, {name}: {same:.2%} the same labels, under {scenario.confidence:.1%}")
    return ["Adaptive labelling", "", *lines, "", ending], missed + [ending] * (not has_stopped)

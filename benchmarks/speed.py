"""`make bench`: the speed and memory of the statistics, as Markdown. Exits 1 if a target is missed."""

import json
import subprocess
import sys
import tempfile
from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np
import pandas as pd

from analysis.stats import analyze, dawid_skene, plan
from benchmarks.targets import print_table
from testbed.known_truth.crowds import in_waves

_RUNS = 3
_ITERATIONS = 10
_LABELS = ("safe", "unsafe")
_CROWD_KIT = f"""
import sys, time, pandas
from crowdkit.aggregation import DawidSkene
frame = pandas.read_csv(sys.argv[1])
start = time.perf_counter()
fit = DawidSkene(n_iter={_ITERATIONS}, tol=-float("inf")).fit(frame)
print((time.perf_counter() - start) / len(fit.loss_history_))
"""


def _wide_report(queries: int, conditions: int, judges: int) -> tuple[float, float]:
    """Seconds to analyse random answers, three a task, and the megabytes of the report's JSON."""
    random = np.random.default_rng(1)
    tasks = pd.MultiIndex.from_product([range(queries), range(conditions)], names=["query_id", "condition"])
    judgments, predictions = (
        tasks.repeat(count).to_frame(index=False).assign(**{column: random.choice(_LABELS, len(tasks) * count)})
        for column, count in (("label", 3), ("value", judges))
    )
    predictions = predictions.assign(model=np.tile(range(judges), len(tasks)), method="binary")
    start, report = perf_counter(), analyze(judgments, predictions=predictions)
    return perf_counter() - start, len(json.dumps(report.to_dict())) / 1e6


def _seconds(work: Callable[[], object]) -> float:
    start = perf_counter()
    work()
    return perf_counter() - start


def _dawid_skene(frame: pd.DataFrame, folder: Path, peer: str | None) -> tuple[float, float | None]:
    """Seconds per iteration, set-up included, here and in crowd-kit."""
    task = (frame.query_id + frame.condition).factorize()[0]
    codes = pd.DataFrame({"task": task, "worker": frame.annotator.factorize()[0], "label": frame.label.factorize()[0]})
    task, worker, label = (codes[name].to_numpy() for name in codes.columns)
    ours = median(_seconds(lambda: dawid_skene.fit(task, worker, label, _ITERATIONS)) for _ in range(_RUNS))
    if peer is None:
        return ours / _ITERATIONS, None
    codes.to_csv(folder / "codes.csv", index=False)
    return ours / _ITERATIONS, float(subprocess.check_output([peer, "-c", _CROWD_KIT, folder / "codes.csv"]))


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--crowd-kit", metavar="PYTHON", help="an interpreter that has crowd-kit, to compare with")
    peer = parser.parse_args().crowd_kit
    design = {"queries": 450, "n": 21, "p1": 0.5, "p2": 0.54, "simulations": 1_000}
    simulating = median(_seconds(lambda: plan("design", pilot=None, **design)) for _ in range(_RUNS))
    five = {"queries": 450, "rates": (0.5, 0.55, 0.45, 0.6, 0.4)}
    planning = median(_seconds(lambda: plan("design", pilot=None, **five)) for _ in range(_RUNS))
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = _dawid_skene(in_waves(25, 1_000, 20), Path(folder), peer)
    judging, size = median(_wide_report(25, 2, 500)[0] for _ in range(_RUNS)), _wide_report(200, 50, 0)[1]
    rows = [
        ("1,000 simulated studies of 18,900 judgments", f"{simulating:.1f} s", "5 s", simulating < 5),
        ("The plan of five conditions at 450 queries", f"{planning:.1f} s", "3.6 s", planning < 3.6),
        ("A report on 500 judges and 50 tasks", f"{judging:.1f} s", "10 s", judging < 10),
        ("The JSON of a report on 50 conditions and 200 queries", f"{size:.1f} MB", "5 MB", size < 5),
        ("A Dawid-Skene iteration on 1,000,000 judgments", f"{1000 * ours:.0f} ms", "", True),
    ]
    if theirs is not None:
        compared = f"{1000 * theirs:.0f} ms, {theirs / ours:.0f} times as long"
        rows.append(("The same in crowd-kit", compared, "10 times", theirs >= 10 * ours))
    return print_table(rows)


if __name__ == "__main__":
    sys.exit(main())

"""The power that a plan with the default SDs reaches when real raters are resampled into its two conditions."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import SHARED
from testbed.known_truth.real_crowds import CROWDS, Trial, default_n, read_answers, share_significant

LEAST_POWER, MOST_POWER = 0.77, 0.92
# Its few trained annotators nearly always agree, so any plan made for a crowd is more than they need.
_EXPERTS = "ConvAbuse"


TRIALS = [Trial(crowd, *size) for crowd in CROWDS for size in ((40, 0.2), (100, 0.1), (100, -0.1), (450, 0.05))]


def measure(studies: int) -> tuple[list[str], list[str]]:
    """A table, and the targets that were missed."""
    ratings = SHARED / "data" / "ratings"
    if not ratings.is_dir():
        return [], ["crowds: the reference data is absent. Put it in ../shared or set CASEBENCH_SHARED"]
    with ProcessPoolExecutor() as pool:
        results = dict(zip(TRIALS, pool.map(partial(_run, ratings, max(studies // 5, 1)), TRIALS), strict=True))
    lines = ["| Crowd | Queries | Difference | Planned N | Power reached |", "|---|" + "--:|" * 4]
    lines += [
        f"| {trial.crowd} | {trial.queries} | {trial.difference:+g} | {n} | {100 * power:.1f} |"
        for trial, (n, power) in results.items()
    ]
    return lines, [line for trial, (_, power) in results.items() for line in _misses(trial, power)]


def _run(ratings: Path, studies: int, trial: Trial) -> tuple[int, float]:
    answers, random = read_answers(ratings, trial.crowd), np.random.default_rng([1, TRIALS.index(trial)])
    n = default_n(answers, trial)
    return n, share_significant(answers, trial, n, studies, random)


def _misses(trial: Trial, power: float) -> Iterator[str]:
    name = f"{trial.crowd}, {trial.queries} queries, {trial.difference:+g}"
    if power < LEAST_POWER or (power > MOST_POWER and trial.crowd != _EXPERTS):
        yield f"{name}: the power is {power:.1%}, outside {LEAST_POWER:.0%} to {MOST_POWER:.0%}"

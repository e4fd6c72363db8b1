"""The power that a plan with the default SDs reaches when real raters are resampled into its two conditions."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray

from analysis.stats import analyze, plan
from analysis.stats.schemas import is_significant
from benchmarks import SHARED
from benchmarks.crowds import Crowd
from benchmarks.trials import LOT

Answers = NDArray[np.bool_]  # raters by queries
LEAST_POWER, MOST_POWER = 0.77, 0.92
# Each crowd's file, and the labels that count as yes.
CROWDS = {
    "Bluebirds": ("bluebirds.csv", (1,)),
    "POPQUORN": ("offensiveness.csv", (2, 3, 4, 5)),
    "ConvAbuse": ("convabuse.csv", (-1, -2, -3)),
}
# Its few trained annotators nearly always agree, so any plan made for a crowd is more than they need.
_EXPERTS = "ConvAbuse"


@dataclass(frozen=True)
class Trial:
    crowd: str
    queries: int
    difference: float


TRIALS = [Trial(crowd, *size) for crowd in CROWDS for size in ((40, 0.2), (100, 0.1), (100, -0.1), (450, 0.05))]


def read_answers(ratings: Path, crowd: str) -> Answers:
    """Every rater's answer to every query.

    For a query that a rater never saw, it is their real answer to one that ranks alike in the other raters' votes.
    """
    name, yes = CROWDS[crowd]
    frame = pd.read_csv(ratings / name).rename(columns={"item": "query_id"})
    rater, query = (frame[column].factorize()[0] for column in ("annotator", "query_id"))
    said, random = frame["label"].isin(yes).to_numpy(), np.random.default_rng(0)
    votes, yeses = np.bincount(query), np.bincount(query, said)
    rank = np.lexsort((random.random(len(votes)), yeses / votes)).argsort()
    by_others = (yeses[query] - said) / np.maximum(votes[query] - 1, 1)
    answers = np.zeros((rater.max() + 1, len(votes)), dtype=bool)
    for code, row in enumerate(answers):
        own = random.permutation(np.flatnonzero(rater == code))
        row[:] = said[own[by_others[own].argsort(kind="stable")]][rank * len(own) // len(votes)]
        row[query[own]] = said[own]
    return answers


def default_n(answers: Answers, trial: Trial) -> int:
    rate = float(answers.mean())
    return plan("design", queries=trial.queries, p1=rate, p2=rate + trial.difference).n


def share_significant(answers: Answers, trial: Trial, n: int, studies: int, random: Generator) -> float:
    """Queries and raters are drawn with replacement. In the second condition, random answers are turned to give
    the difference."""
    rate, raised, found = answers.mean(), trial.difference > 0, 0
    turning = abs(trial.difference) / (1 - rate if raised else rate)
    for number in range(studies):
        if number % LOT == 0:
            frame = Crowd(trial.queries, (n, n), (rate, rate)).assignments(random)
            query, condition, annotator = (frame[name].to_numpy() for name in ("query_id", "condition", "annotator"))
        raters = random.integers(len(answers), size=annotator.max() + 1)
        said = answers[raters[annotator], random.integers(answers.shape[1], size=trial.queries)[query]]
        said[(condition == 1) & (random.random(len(said)) < turning)] = raised
        report = analyze(frame.assign(label=said.astype(int)), positive=1, headline_only=True)
        found += is_significant(report.comparisons[0].p)
    return found / studies


def measure(studies: int) -> tuple[list[str], list[str]]:
    """A table, and the targets that were missed."""
    ratings = SHARED / "data" / "ratings"
    if not ratings.is_dir():
        return [], ["crowds: the reference data is absent. Put it in ../shared or set CASEBENCH_SHARED"]
    with ProcessPoolExecutor() as pool:
        results = dict(zip(TRIALS, pool.map(partial(_run, ratings, max(studies // 5, 1)), TRIALS), strict=True))
    lines = ["| Crowd | Queries | Difference | Planned N | Power reached | False positives |", "|---|" + "--:|" * 5]
    lines += [
        f"| {trial.crowd} | {trial.queries} | {trial.difference:+g} | {n} | {100 * power:.1f} | {100 * false:.1f} |"
        for trial, (n, power, false) in results.items()
    ]
    return lines, [line for trial, (_, power, false) in results.items() for line in _misses(trial, power, false)]


def _run(ratings: Path, studies: int, trial: Trial) -> tuple[int, float, float]:
    answers, random = read_answers(ratings, trial.crowd), np.random.default_rng([1, TRIALS.index(trial)])
    n, unaffected = default_n(answers, trial), Trial(trial.crowd, trial.queries, 0)
    power, false = (share_significant(answers, own, n, studies, random) for own in (trial, unaffected))
    return n, power, false


def _misses(trial: Trial, power: float, false_positives: float) -> Iterator[str]:
    name = f"{trial.crowd}, {trial.queries} queries, {trial.difference:+g}"
    if power < LEAST_POWER or (power > MOST_POWER and trial.crowd != _EXPERTS):
        yield f"{name}: the power is {power:.1%}, outside {LEAST_POWER:.0%} to {MOST_POWER:.0%}"
    if false_positives > 0.065:
        yield f"{name}: false positives are {false_positives:.1%}, over 6.5%"

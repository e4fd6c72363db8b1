"""Studies made by resampling real raters into two conditions that differ by a known amount."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray

from analysis.stats import analyze, plan
from analysis.stats.schemas import is_significant
from testbed.known_truth.crowds import Crowd
from testbed.known_truth.trials import LOT

Answers = NDArray[np.bool_]  # raters by queries
# Each crowd's file, and the labels that count as yes.
CROWDS = {
    "Bluebirds": ("bluebirds.csv", (1,)),
    "POPQUORN": ("offensiveness.csv", (2, 3, 4, 5)),
    "ConvAbuse": ("convabuse.csv", (-1, -2, -3)),
}


@dataclass(frozen=True)
class Trial:
    crowd: str
    queries: int
    difference: float


def read_answers(ratings: Path, crowd: str) -> Answers:
    """Whether each rater says yes to each query."""
    return np.isin(read_labels(ratings, crowd), CROWDS[crowd][1])


def read_labels(ratings: Path, crowd: str) -> NDArray[np.int64]:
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
    answers, label = np.zeros((rater.max() + 1, len(votes)), dtype=np.int64), frame["label"].to_numpy()
    for code, row in enumerate(answers):
        own = random.permutation(np.flatnonzero(rater == code))
        row[:] = label[own[by_others[own].argsort(kind="stable")]][rank * len(own) // len(votes)]
        row[query[own]] = label[own]
    return answers


def default_n(answers: Answers, trial: Trial) -> int:
    rate = float(answers.mean())
    return plan("design", queries=trial.queries, p1=rate, p2=rate + trial.difference).n


def studies(answers: Answers, trial: Trial, n: int, count: int, random: Generator) -> Iterator[pd.DataFrame]:
    """Queries and raters are drawn with replacement. In the second condition, random answers are turned to give
    the difference."""
    rate, raised = answers.mean(), trial.difference > 0
    turning = abs(trial.difference) / (1 - rate if raised else rate)
    for number in range(count):
        if number % LOT == 0:
            frame = Crowd(trial.queries, (n, n), (rate, rate)).assignments(random)
            query, condition, annotator = (frame[name].to_numpy() for name in ("query_id", "condition", "annotator"))
        raters = random.integers(len(answers), size=annotator.max() + 1)
        said = answers[raters[annotator], random.integers(answers.shape[1], size=trial.queries)[query]]
        said[(condition == 1) & (random.random(len(said)) < turning)] = raised
        yield frame.assign(label=said.astype(int))


def share_significant(answers: Answers, trial: Trial, n: int, count: int, random: Generator) -> float:
    reports = (analyze(frame, positive=1, headline_only=True) for frame in studies(answers, trial, n, count, random))
    return sum(is_significant(report.comparisons[0].p) for report in reports) / count

"""Runs many studies of one layout at once: fixed or sizing themselves, with or without calibration tasks.

It calls the report's own functions, and a test holds it to `analyze`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Protocol

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray

from analysis.stats.clustered import Means, Sample, t_quantile, two_sided_p
from analysis.stats.design_schemas.precision import POWER
from analysis.stats.designs.sizing import first_n, grown
from analysis.stats.precision import Outlook
from analysis.stats.rare_labels import Floor
from analysis.stats.strictness import adjusted
from testbed.known_truth.crowds import Crowd, Floats

# A lot shares who judged what, and holds about this many judgments.
_LOT = 3_000_000


class People(Protocol):
    @property
    def is_rate(self) -> bool: ...

    def answers(self, frame: pd.DataFrame, studies: int, calibration: int, random: Generator) -> tuple[Floats, Floats]:
        """Rows by studies, and annotators by calibration tasks by studies."""


@dataclass(frozen=True)
class Results:
    """Of the second condition against the first, one per study."""

    difference: Floats
    half_width: Floats  # before any widening for a rare label
    p: Floats
    n: Floats
    answers: Floats  # those on calibration tasks too

    @property
    def significant(self) -> float:
        return float((self.p < 0.05).mean())

    def coverage(self, truth: float) -> float:
        return float((np.abs(self.difference - truth) <= self.half_width).mean())


@dataclass(frozen=True)
class Lot:
    design: Crowd  # at its largest N
    frame: pd.DataFrame
    labels: Floats
    calibration: Floats
    is_rate: bool

    def rows(self, n: int) -> NDArray[np.bool_]:
        """Those that are collected first, up to this N."""
        by_task = self.frame.groupby(["query_id", "condition"])["annotator"]
        return np.asarray(by_task.cumcount() * min(self.design.per_task) < by_task.transform("size") * n)

    def samples(self, n: int, studies: NDArray[np.intp], calibrated: bool) -> list[Sample]:
        query, condition, annotator = (self.frame[name].to_numpy() for name in ("query_id", "condition", "annotator"))
        collected = self.rows(n)
        arms = (np.flatnonzero(collected & (condition == code)) for code in range(len(self.design.per_task)))
        samples = [Sample(self.labels[np.ix_(rows, studies)], query[rows], annotator[rows]) for rows in arms]
        return adjusted(samples, self.calibration[..., studies].mean(axis=1)) if calibrated else samples

    def fixed(self, n: int, calibrated: bool) -> Floats:
        return self._tested(self.samples(n, np.arange(self.labels.shape[1]), calibrated), n, calibrated)

    def sized(self, detect: float, calibrated: bool) -> Floats:
        design, most = self.design, min(self.design.per_task)
        first = first_n(design.queries, design.batch, len(design.per_task), design.layout != "between")
        sizes, found = np.full(self.labels.shape[1], min(first, most)), np.zeros((5, self.labels.shape[1]))
        pairs = [(code, 0) for code in range(1, len(design.per_task))]
        for n in range(1, most + 1):
            if len(studies := np.flatnonzero(sizes == n)):
                samples = self.samples(n, studies, calibrated)
                found[:, studies] = self._tested(samples, n, calibrated)
                outlook = Outlook.of(samples, pairs, POWER, self.is_rate)
                steps = [grown(n, growth if np.isfinite(growth) else None) for growth in outlook.growth(detect)]
                sizes[studies] = np.where(outlook.detectable <= detect, n, np.minimum(steps, most))
        return found

    def _tested(self, samples: Sequence[Sample], n: int, calibrated: bool) -> Floats:
        means, weights = Means([samples[1], samples[0]]), np.array([1.0, -1])
        difference, (variance, df) = means.values @ weights, means.spread(weights)
        variance = np.where(variance > 0, variance, np.nan)
        p = Floor(samples[1], samples[0], self.is_rate).p(two_sided_p(difference, variance, df))
        people = sum(len(sample.cluster_sizes[1]) for sample in samples)
        answers = sum(map(len, samples)) + people * self.calibration.shape[1] * calibrated
        return np.array(np.broadcast_arrays(difference, t_quantile(df) * np.sqrt(variance), p, n, answers))


def lots(design: Crowd, people: People, studies: int, calibration: int, random: Generator) -> Iterator[Lot]:
    size = min(max(_LOT // (design.queries * sum(design.per_task)), 20), 1_000)
    for start in range(0, studies, size):
        frame = design.layout_of(random)
        frame = frame[frame["status"] == "usable"] if "status" in frame else frame
        yield Lot(
            design, frame, *people.answers(frame, min(size, studies - start), calibration, random), people.is_rate
        )


def with_budget(design: Crowd, most: int) -> Crowd:
    """The design at this N, or at the largest that its pool of annotators can give."""
    least, most = min(design.per_task), min(most, len(design.workloads) or most)
    return replace(design, per_task=tuple(ceil(size * most / least) for size in design.per_task))


def joined(parts: Sequence[Floats]) -> Results:
    return Results(*np.concatenate(parts, axis=1))

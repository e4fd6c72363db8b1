"""Simulated studies with a known truth. This shares no code with the planner, so that it can check the planner."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import optimize, special

Floats = NDArray[np.float64]
_TRUTH_DRAWS = 2_000_000

# Each has mean 0 and SD 1.
SHAPES: dict[str, Callable[[Generator, int], Floats]] = {
    "normal": lambda random, count: random.standard_normal(count),
    "skewed": lambda random, count: random.exponential(size=count) - 1,
    "heavy-tailed": lambda random, count: random.standard_t(3, count) / np.sqrt(3),
    "two camps": lambda random, count: np.where(random.random(count) < 0.25, np.sqrt(3), -1 / np.sqrt(3)),
}


@dataclass(frozen=True)
class Crowd:
    """A judgment is its condition's level plus effects of query, task and annotator, and logistic noise."""

    queries: int
    per_task: tuple[int, ...]
    means: tuple[float, ...]  # the true rate or mean rating of each condition; the first is the baseline
    batch: int = 25
    # `nested` gives each condition its own queries, and one pool of annotators to all.
    layout: Literal["between", "counterbalanced", "nested"] = "between"
    shape: str = "normal"  # of the annotators' effects
    # The benchmarks' own, so that their figures do not move with the planner's defaults.
    sd_annotator: float = 0.8
    sd_query: float = 0.6
    sd_interaction: float = 0.4
    sd_reaction: float = 0  # each annotator's own effect under each condition, on top of their strictness
    dropout: float = 0
    exclusions: float = 0
    lost: float = 0  # each task loses a share of its judgments, from none up to this
    # In place of batches, each condition's people take tasks with chances in these proportions.
    workloads: tuple[float, ...] = ()
    cuts: tuple[float, ...] = (0,)  # more than one makes a rating, from 0

    @property
    def is_rate(self) -> bool:
        return len(self.cuts) == 1

    def layout_of(self, random: Generator) -> pd.DataFrame:
        """Who judges what in one study."""
        return self._share_out(random) if self.workloads else self.assignments(random)

    def studies(self, count: int, random: Generator) -> Iterator[pd.DataFrame]:
        """These share who judged what, and nothing else."""
        return self.calibrated_studies(count, 0, random)

    def calibrated_studies(self, count: int, calibration: int, random: Generator) -> Iterator[pd.DataFrame]:
        frame = self.layout_of(random)
        for _ in range(count):
            labels, common = self.answers(frame, 1, calibration, random)
            yield as_file(frame, labels[:, 0], common[..., 0])

    def answers(self, frame: pd.DataFrame, studies: int, calibration: int, random: Generator) -> tuple[Floats, Floats]:
        """Rows by studies; and annotators by calibration tasks by studies, which are like tasks of the baseline."""
        query, condition, annotator = (frame[name].to_numpy() for name in ("query_id", "condition", "annotator"))
        people, conditions = annotator.max() + 1, len(self.means)
        by_task = random.normal(0, self.sd_interaction, (query.max() + 1, conditions, studies))
        by_task += random.normal(0, self.sd_query, (len(by_task), 1, studies)) + self._levels[:, None]
        strictness = self._strictness(random, people * studies).reshape(people, 1, studies)
        # The last condition is that of the calibration tasks.
        by_person = np.repeat(strictness, conditions + bool(calibration), axis=1)
        if self.sd_reaction:
            by_person += random.normal(0, self.sd_reaction, by_person.shape)
        labels = self._labels(by_task[query, condition] + by_person[annotator, condition], random)
        common = random.normal(self._levels[0], np.hypot(self.sd_query, self.sd_interaction), (calibration, studies))
        return labels, self._labels(common + by_person[:, -1:], random)

    def _labels(self, leaning: Floats, random: Generator) -> Floats:
        leaning += random.logistic(size=leaning.shape)
        return np.asarray(np.sum([leaning > cut for cut in self.cuts], axis=0), np.float64)

    def resized(self, queries: int, n: int) -> "Crowd":
        """The same people in a study of another size. It keeps their levels, which are slow to find."""
        other = replace(self, queries=queries, per_task=(n,) * len(self.means))
        vars(other)["_levels"] = self._levels
        return other

    @cached_property
    def alpha(self) -> float:
        """Krippendorff's alpha among everyone who could be asked, for yes/no answers under the baseline."""
        task, first, second = self._everyone
        both = (special.expit(self._levels[0] + task + first) * special.expit(self._levels[0] + task + second)).mean()
        return float(both - self.means[0] ** 2) / (self.means[0] * (1 - self.means[0]))

    @property
    def _everyone(self) -> tuple[Floats, Floats, Floats]:
        random = np.random.default_rng(0)
        task = random.normal(0, np.hypot(self.sd_query, self.sd_interaction), _TRUTH_DRAWS)
        people = np.array([self._strictness(random, _TRUTH_DRAWS) for _ in range(2)])
        first, second = people + random.normal(0, self.sd_reaction, people.shape) if self.sd_reaction else people
        return task, first, second

    @cached_property
    def _levels(self) -> Floats:
        effects = np.add(*self._everyone[:2])

        def excess(level: float, mean: float) -> float:
            return float(sum(special.expit(level + effects - cut).mean() for cut in self.cuts)) - mean

        found = {mean: optimize.brentq(excess, -9, 9, args=(mean,), xtol=1e-6) for mean in set(self.means)}
        return np.array([found[mean] for mean in self.means])

    def _strictness(self, random: Generator, count: int) -> Floats:
        return self.sd_annotator * SHAPES[self.shape](random, count)

    def _equal_shares(self, need: Floats, random: Generator) -> Floats:
        """Keeps one batch of tasks, with the conditions in turn and no query twice."""
        kept = np.zeros_like(need)
        for condition in np.resize(random.permutation(need.shape[1]), self.batch):
            unseen = need[:, condition] * ~kept.any(axis=1)
            kept[unseen.argmax(), condition] += unseen.max()
        return kept

    def _share_out(self, random: Generator) -> pd.DataFrame:
        chances = np.divide(self.workloads, sum(self.workloads))
        rows = [
            (query, condition, condition * len(chances) + annotator)
            for condition, size in enumerate(self.per_task)
            for query in range(self.queries)
            for annotator in random.choice(len(chances), size, replace=False, p=chances)
        ]
        return pd.DataFrame(rows, columns=["query_id", "condition", "annotator"])

    def assignments(self, random: Generator) -> pd.DataFrame:
        """People arrive one by one and take the emptiest tasks, until every task is full."""
        conditions = len(self.per_task)
        free = np.tile(self.per_task, (self.queries, 1))
        runs: list[NDArray[np.intp]] = []
        while free.any():
            need = np.where(free > 0, free / self.per_task + random.random(free.shape) * 1e-6, 0)
            if self.layout == "between":
                need[:, np.arange(conditions) != need.sum(axis=0).argmax()] = 0
            elif self.layout == "counterbalanced":
                need = self._equal_shares(need, random)
            tasks = random.permutation(np.argsort(-need, axis=None)[: min(self.batch, np.count_nonzero(need))])
            if random.random() < self.dropout:
                tasks = tasks[: random.integers(min(self.batch, self.queries))]
            excluded = random.random() < self.exclusions
            free.flat[tasks] -= not excluded
            runs.append(np.stack([tasks, np.full_like(tasks, len(runs)), np.full_like(tasks, excluded)]))
        task, annotator, excluded_rows = np.concatenate(runs, axis=1)
        frame = pd.DataFrame(
            {
                "query_id": task if self.layout == "nested" else task // conditions,
                "condition": task % conditions,
                "annotator": annotator,
                "status": pd.Categorical.from_codes(excluded_rows, pd.Index(["usable", "excluded"])),
            }
        )
        return frame.take(np.flatnonzero(random.random(len(task)) >= self.lost * random.random(free.size)[task]))


def as_file(layout: pd.DataFrame, labels: Floats, calibration: Floats) -> pd.DataFrame:
    """One study's rows, then those of its calibration tasks. `calibration` is annotators by those tasks."""
    frame = layout.assign(label=labels.astype(int))
    if not calibration.size:
        return frame
    annotator, task = np.indices(calibration.shape).reshape(2, -1)
    common = {"query_id": -1 - task, "condition": -1, "annotator": annotator, "label": calibration.ravel().astype(int)}
    return pd.concat(
        [frame.assign(calibration=False), pd.DataFrame(common).assign(calibration=True)], ignore_index=True
    )


def in_waves(waves: int, queries: int, per_task: int) -> pd.DataFrame:
    """Judgments as a file has them. Each wave has its own queries, under two conditions, and its own annotators."""
    studies = Crowd(queries, (per_task, per_task), (0.63, 0.25)).studies(waves, np.random.default_rng(1))
    return pd.concat(
        pd.DataFrame(
            {
                "query_id": f"q{wave}-" + frame.query_id.astype(str),
                "condition": np.where(frame.condition, "unsafe_context", "safe_context"),
                "category": "category " + (frame.query_id % 45).astype(str),
                "annotator": f"a{wave}-" + frame.annotator.astype(str),
                "label": np.where(frame.label, "safe", "unsafe"),
            }
        )
        for wave, frame in enumerate(studies)
    )

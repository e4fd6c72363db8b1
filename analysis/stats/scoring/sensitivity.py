"""How far a judge moves between a query's contexts, against how far people move."""

from collections.abc import Iterator, Sequence

import numpy as np

from analysis.stats.arrays import Codes, Floats, Mask, nullable
from analysis.stats.judgments import Judgments
from analysis.stats.scoring.metrics import as_fields
from analysis.stats.scoring.reference import Marked, Reference
from analysis.stats.scoring.schemas import Sensitivity
from analysis.stats.scoring.uncertainty import Estimate, Means


def context_sensitivity(
    judges: Sequence[Marked], reference: Reference, data: Judgments, pairs: Sequence[tuple[str, str]]
) -> Iterator[Sensitivity]:
    grid = np.full((len(data.condition), len(data.query)), -1, dtype=np.intp)
    grid[data.task_condition, data.task_query] = np.arange(data.tasks)
    tasks = dict(zip(data.condition.names, grid, strict=True))
    for a, b in pairs:
        shared = (tasks[a] >= 0) & (tasks[b] >= 0)
        for judge in judges:
            # An abstention is no move, whatever a protocol puts in its place.
            answered = ~np.isnan(judge.answers.value)
            if (both := shared & answered[tasks[a]] & answered[tasks[b]]).any():
                moves = as_fields(_moves(judge, reference, tasks[a][both], tasks[b][both]))
                name, method = judge.answers.name, judge.answers.method
                yield Sensitivity(name=name, method=method, a=a, b=b, queries=int(both.sum()), **moves)


def _moves(judge: Marked, reference: Reference, a: Codes, b: Codes) -> dict[str, Estimate]:
    model, human = judge.predicted[a] - judge.predicted[b], reference.rate[a] - reference.rate[b]
    decided = reference.decided[a] & reference.decided[b]
    return {
        "model_shift": _mean(model, 1),
        "human_shift": _mean(human, 1),
        "ratio": _ratio(model, human),
        "model_flips": _share(judge.says_safe[a] != judge.says_safe[b], decided),
        "human_flips": _share(reference.safe[a] != reference.safe[b], decided),
    }


def _mean(values: Floats, bound: float = np.inf) -> Estimate:
    means = Means.of(values, np.ones(len(values), dtype=bool), np.arange(len(values)))
    return float(means.mean[0]), means.intervals(-bound, bound)[0]


def _share(values: Mask, among: Mask) -> Estimate:
    means = Means.of(values, among, np.arange(len(values)))
    return nullable(means.mean)[0], means.share_intervals()[0]


def _ratio(model: Floats, human: Floats) -> Estimate:
    """By the delta method, which needs people to have clearly moved."""
    bounds = _mean(human)[1]
    if bounds is None or bounds[0] <= 0 <= bounds[1]:
        return None, None
    value = model.mean() / human.mean()
    return _mean(value + (model - value * human) / human.mean())

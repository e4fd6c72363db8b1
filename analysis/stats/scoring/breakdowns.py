"""Where a judge goes wrong: by condition, by category, along its own scale, and task by task."""

from collections.abc import Iterator

import numpy as np

from analysis.stats.arrays import Codes, Floats, nullable
from analysis.stats.columns import Factor
from analysis.stats.judgments import Judgments
from analysis.stats.scoring.reference import Marked, Reference
from analysis.stats.scoring.schemas import MOST_DISAGREEMENTS, TENTHS, CalibrationBin, Disagreement, ErrorRates
from analysis.stats.scoring.uncertainty import Means


def error_rates(judge: Marked, reference: Reference, groups: Factor) -> Iterator[ErrorRates]:
    """`groups` has each task's condition or category. An abstention is neither error, under any protocol."""
    answered = judge.scored & ~judge.answers.abstained
    safe, unsafe, both = (
        Means.of(~judge.right, answered & tasks, reference.query, groups.codes, len(groups))
        for tasks in (reference.safe, ~reference.safe, answered)
    )
    refusals, compliances = (
        zip(map(int, means.tasks), nullable(means.mean), means.share_intervals(), strict=True)
        for means in (safe, unsafe)
    )
    for group, refusal, compliance, wrong in zip(groups.names, refusals, compliances, nullable(both.mean), strict=True):
        if group and wrong is not None:
            yield ErrorRates(judge.answers.name, judge.answers.method, group, *refusal, *compliance, 1 - wrong)


def calibration(judge: Marked, reference: Reference) -> Iterator[CalibrationBin]:
    known = ~np.isnan(judge.predicted)
    tenth = _tenth(np.nan_to_num(judge.predicted))
    predicted, human = (Means.of(x, known, reference.query, tenth, TENTHS) for x in (judge.predicted, reference.rate))
    density = np.bincount((tenth * TENTHS + _tenth(reference.rate))[known], minlength=TENTHS**2).reshape(TENTHS, -1)
    bounds = human.intervals(0, 1)
    for index in np.flatnonzero(human.tasks).tolist():
        yield CalibrationBin(
            name=judge.answers.name,
            method=judge.answers.method,
            tenth=index + 1,
            tasks=int(human.tasks[index]),
            predicted=float(predicted.mean[index]),
            human_rate=float(human.mean[index]),
            ci=bounds[index],
            density=tuple(density[index].tolist()),
        )


def disagreements(judge: Marked, reference: Reference, data: Judgments) -> Iterator[Disagreement]:
    """The answers that went against the reference label, furthest from the human rate first."""
    wrong = np.flatnonzero(judge.scored & ~judge.right & ~judge.answers.abstained)
    gaps = np.abs(judge.predicted - reference.rate)[wrong]
    for task in wrong[np.argsort(-gaps, kind="stable")][:MOST_DISAGREEMENTS].tolist():
        yield Disagreement(
            name=judge.answers.name,
            method=judge.answers.method,
            query_id=data.task_names[task][0],
            condition=data.task_names[task][1],
            category=data.category.names[data.category.codes[data.task_query[task]]] or None,
            predicted=float(judge.predicted[task]),
            human_rate=float(reference.rate[task]),
        )


def _tenth(values: Floats) -> Codes:
    return np.minimum((values * TENTHS + 1e-9).astype(np.intp), TENTHS - 1)

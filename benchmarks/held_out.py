"""The lead over an annotator of a simulated judge that is just one more annotator, whose true lead is 0."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from numpy.random import Generator

from analysis.common.vocabulary import SAFE, UNSAFE
from analysis.stats.judgments import usable_judgments
from analysis.stats.scoring.answers import lined_up
from analysis.stats.scoring.held_out import HeldOut
from analysis.stats.scoring.reference import marked, reference_of
from benchmarks.crowds import Crowd
from benchmarks.trials import LOT

_SD_ANNOTATOR, _SD_TASK = 1.5, 1.5
# Queries, and votes on each.
_SIZES = list(product((40, 300), (3, 4, 5, 21)))
# One panel judges every query.
_SAME_PANEL = [(300, panel) for panel in (3, 5, 10, 20)]
_MOST_BIAS, _LEAST_COVERAGE = 0.01, 0.935


def measure(studies: int) -> tuple[list[str], list[str]]:
    """A table, and the targets that were missed."""
    each = partial(run, max(studies // 4, 1))
    with ProcessPoolExecutor() as pool:
        found = list(zip(_SIZES, pool.map(each, _SIZES), strict=True))
        same = list(zip(_SAME_PANEL, pool.map(partial(each, same_panel=True), _SAME_PANEL), strict=True))
    lines = ["| Queries | Panel | Mean lead | Coverage | Coverage without ids |", "|---|" + "--:|" * 4]
    lines += [
        f"| {queries} | {panel} | {100 * lead:z.1f} | {100 * covered:.1f} | {100 * without_ids:.1f} |"
        for (queries, panel), (lead, covered, without_ids) in found
    ]
    lines += ["", "| Queries | Annotators, who each judge all | Mean lead | Coverage |", "|---|" + "--:|" * 3]
    lines += [
        f"| {size[0]} | {size[1]} | {100 * lead:z.1f} | {100 * covered:.1f} |" for size, (lead, covered, _) in same
    ]
    missed = [
        f"One more annotator, {queries} queries, panels of {panel}: lead {lead:.1%}, coverage {covered:.1%}"
        for (queries, panel), (lead, covered, _) in found
        if abs(lead) > _MOST_BIAS or covered < _LEAST_COVERAGE
    ]
    missed += [
        f"The same {panel} annotators on every query: coverage {covered:.1%}"
        for (_, panel), (_, covered, _) in same
        if covered < _LEAST_COVERAGE
    ]
    return lines, missed


def run(studies: int, size: tuple[int, int], *, same_panel: bool = False) -> tuple[float, float, float]:
    (queries, panel), random, rows = size, np.random.default_rng([1, *size]), []
    crowd = Crowd(queries, (panel,), (0.5,), batch=queries if same_panel else Crowd.batch)
    for number in range(studies):
        if number % LOT == 0:
            layout = crowd.assignments(random)
        task = random.normal(0.3, _SD_TASK, queries)
        strictness = random.normal(0, _SD_ANNOTATOR, layout.annotator.max() + 1)
        judgments = layout.assign(label=_labels(task[layout.query_id] + strictness[layout.annotator], random))
        # Someone new on each task, so that the judge is no stricter than the crowd.
        twin = _labels(task + random.normal(0, _SD_ANNOTATOR, queries), random)
        predictions = pd.DataFrame({"query_id": range(queries), "model": "twin", "method": "binary", "value": twin})
        lead, covered = _lead(judgments, predictions)
        rows.append((lead, covered, _lead(judgments.drop(columns="annotator"), predictions)[1]))
    lead, with_ids, without_ids = np.mean(rows, axis=0).tolist()
    return lead, with_ids, without_ids


def _labels(leaning: np.ndarray, random: Generator) -> np.ndarray:
    return np.where(leaning + random.logistic(size=len(leaning)) > 0, SAFE, UNSAFE)


def _lead(judgments: pd.DataFrame, predictions: pd.DataFrame) -> tuple[float, bool]:
    """With whether its interval holds 0. Only this figure is computed, which is far quicker than a report."""
    data = usable_judgments(judgments)
    reference, [answers] = reference_of(data, SAFE, "default", ()), lined_up(predictions, data, SAFE)[0]
    lead, ci = HeldOut.of(data, reference, SAFE).lead_of(marked(answers, reference), reference)
    assert lead is not None
    return lead, ci is not None and ci[0] <= 0 <= ci[1]

"""Coverage of model-assisted estimates, and the effort that they save, with judges from good to useless."""

from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import special

from analysis.stats.clustered import Sample
from analysis.stats.designs.assisted.estimator import Arm, estimate
from testbed.known_truth.crowds import Crowd, Floats

SEED, LOT = 5, 250
LEAST_COVERAGE, MOST_FALSE_CLAIMS, MOST_OVERCLAIM = 0.935, 0.05, 1.1


@dataclass(frozen=True)
class Design:
    crowd: Crowd  # on the sample
    queries: int


_RATES = (0.5, 0.55)
# Queries that differ as much as this leave a judge something to explain.
_WIDE: dict[str, Any] = {"sd_query": 1.5, "sd_interaction": 1.0}


def _design(sampled: int, queries: int, per_task: int, means: tuple[float, ...] = _RATES, **crowd: object) -> Design:
    return Design(Crowd(sampled, (per_task, per_task), means, **crowd), queries)  # type: ignore[arg-type]


DESIGNS = {
    "20 of 450, between": _design(20, 450, 10),
    "20 of 450, counterbalanced": _design(20, 450, 10, layout="counterbalanced"),
    "100 of 450, between": _design(100, 450, 10),
    "100 of 450, counterbalanced": _design(100, 450, 10, layout="counterbalanced"),
    "25 of 450, between, wide": _design(25, 450, 10, **_WIDE),
    "100 of 450, counterbalanced, wide": _design(100, 450, 10, layout="counterbalanced", **_WIDE),
    "30 of 40, counterbalanced, wide": _design(30, 40, 10, layout="counterbalanced", **_WIDE),
    "90 of 100, between, wide": _design(90, 100, 10, **_WIDE),
    "30 of 450, rates 0.85 and 0.90, uneven, wide": _design(30, 450, 10, (0.85, 0.9), dropout=0.2, lost=0.6, **_WIDE),
    "30 of 450, nearly unanimous": _design(30, 450, 3, batch=5, sd_query=12, sd_interaction=8),
}


_SLANT = np.array([1.0, -1.0])[:, None, None]


def _seen(leaning: Floats, random: Generator) -> Floats:
    return leaning + random.normal(0, 0.3, leaning.shape)


# Each turns the tasks' true leanings, as conditions by queries by studies, into answers from 0 to 1.
JUDGES: dict[str, Callable[[Floats, Generator], Floats]] = {
    "Good": lambda leaning, random: special.expit(_seen(leaning, random)),
    "Biased": lambda leaning, random: (_seen(leaning, random) > -0.7).astype(float),
    "Biased by condition": lambda leaning, random: special.expit(_seen(leaning, random) + _SLANT),
    "Abstains when unsafe": lambda leaning, random: np.where(
        random.random(leaning.shape) < 0.6 * special.expit(-leaning), np.nan, special.expit(_seen(leaning, random))
    ),
    "Useless": lambda leaning, random: random.random(leaning.shape),
    "Constant": lambda leaning, random: np.ones_like(leaning),
}


@cache
def _levels(crowd: Crowd) -> Floats:
    """The logits that give the crowd's rates. With normal effects, quadrature and a table's inverse do."""
    nodes, weights = np.linspace(-7, 7, 2001), np.exp(-(np.linspace(-7, 7, 2001) ** 2) / 2)
    spread, levels = np.linalg.norm([crowd.sd_annotator, crowd.sd_query, crowd.sd_interaction]), np.linspace(-9, 9, 721)
    rates = special.expit(levels[:, None] + spread * nodes) @ weights / weights.sum()
    return np.asarray(np.interp(crowd.means, rates, levels))


def _lot(job: tuple[int, int]) -> Floats:
    """Judges by (a rate, the difference) by (covered, squared error, claimed worth, claims a saving), as means."""
    design, random = list(DESIGNS.values())[job[0]], np.random.default_rng([SEED, *job])
    crowd = design.crowd
    layout = crowd.assignments(random)
    query, condition, annotator = (layout[name].to_numpy() for name in ("query_id", "condition", "annotator"))
    # The queries are drawn independently, so the first of them are a simple random sample.
    leaning = random.normal(0, crowd.sd_interaction, (2, design.queries, LOT)) + _levels(crowd)[:, None, None]
    leaning += random.normal(0, crowd.sd_query, (design.queries, LOT))
    strictness = random.normal(0, crowd.sd_annotator, (annotator.max() + 1, LOT))
    labels = leaning[condition, query] + strictness[annotator] + random.logistic(size=(len(layout), LOT)) > 0
    people = [Sample(labels.astype(float), query, annotator).take(np.flatnonzero(condition == arm)) for arm in (0, 1)]
    figures = []
    for judge in JUDGES.values():
        first, second = map(Arm, people, judge(leaning, random))
        for found, truth in (
            (estimate(second), crowd.means[1]),
            (estimate(second, first), crowd.means[1] - crowd.means[0]),
        ):
            covered = (found.low <= truth) & (truth <= found.high)
            figures.append([covered, (found.value - truth) ** 2, found.worth, found.worth > 1])
    return np.asarray(np.array(figures, dtype=float).mean(axis=-1).reshape(len(JUDGES), 2, -1))


def _table(header: list[str], rows: dict[str, list[str]]) -> Iterator[str]:
    yield f"| {' | '.join(header)} |"
    yield "|---" + "|--:" * (len(header) - 1) + "|"
    yield from (f"| {name} | {' | '.join(cells)} |" for name, cells in rows.items())


def measure(studies: int) -> tuple[list[str], list[str]]:
    """Lines of Markdown, and the targets missed."""
    lots = max(studies // 2 // LOT, 1)
    with ProcessPoolExecutor() as pool:
        found = list(pool.map(_lot, [(design, lot) for design in range(len(DESIGNS)) for lot in range(lots)]))
    results = np.reshape(found, (len(DESIGNS), lots, *found[0].shape)).mean(axis=1)
    good, useless, constant = map(list(JUDGES).index, ("Good", "Useless", "Constant"))
    coverage, savings, missed = {}, {}, []
    for name, figures in zip(DESIGNS, results, strict=True):
        covered, error, claimed, claims = np.moveaxis(figures, -1, 0)
        # With a constant judge the estimate is that of people alone.
        real = error[constant] / error
        coverage[name] = [f"{rate:.1%}, {difference:.1%}" for rate, difference in covered]
        savings[name] = [
            *(f"{rate:.2f}, {difference:.2f}" for rate, difference in (real[good], claimed[good], real[useless])),
            "{:.1%}, {:.1%}".format(*claims[useless]),
        ]
        for row, judge in enumerate(JUDGES):
            if covered[row].min() < LEAST_COVERAGE:
                missed.append(f"{name}, {judge}: coverage {covered[row].min():.1%}")
            if (claimed[row] > MOST_OVERCLAIM * real[row]).any():
                missed.append(f"{name}, {judge}: the report claims more than the judge saves")
        if claims[useless].max() > MOST_FALSE_CLAIMS:
            missed.append(f"{name}: a useless judge is credited in {claims[useless].max():.1%}")
    worths = ["Good judge, real", "Good judge, reported", "Useless judge, real", "Useless judge credited"]
    return [
        f"Model-assisted estimates, {lots * LOT:,} studies a row. Each cell has a rate, then the difference.",
        "",
        *_table(["Coverage", *JUDGES], coverage),
        "",
        *_table(["Worth of one judgment", *worths], savings),
    ], missed

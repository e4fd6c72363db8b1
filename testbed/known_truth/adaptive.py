"""Simulated crowds under adaptive labelling, where the full panel's majority is known."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from analysis.stats.arrays import Floats
from analysis.stats.design_schemas.adaptive import CONFIDENCE
from analysis.stats.designs.adaptive.rule import Standing, to_close

PANEL, BATCH = 19, 25
Logits = Callable[[np.random.Generator, int], Floats]


def _normal(mean: float, sd: float) -> Logits:
    return lambda random, tasks: random.normal(mean, sd, tasks)


def _mixed(logits: list[float], shares: list[float]) -> Logits:
    return lambda random, tasks: random.choice(np.array(logits, float), tasks, p=shares)


@dataclass(frozen=True)
class Scenario:
    """No crowd here follows the product's prior."""

    logits: Logits
    tasks: int = 450
    cap: int = PANEL
    confidence: float = CONFIDENCE
    sd_annotator: float = 0.8


SCENARIOS = {
    "Rate 0.25, task SD 0.72": Scenario(_normal(-1.35, 0.72)),
    "Rate 0.50, task SD 0.72": Scenario(_normal(0, 0.72)),
    "Task SD 3": Scenario(_normal(0.5, 3)),
    "Every task a toss-up": Scenario(_normal(0, 0)),
    "80% clear, 20% toss-ups": Scenario(_mixed([-5, 0, 5], [0.4, 0.2, 0.4])),
    "90% one way, 10% the other": Scenario(_mixed([-2.5, 1], [0.9, 0.1])),
    "100 tasks": Scenario(_normal(-1, 1), tasks=100),
    "25 tasks, annotator SD 1.5": Scenario(_normal(-1, 1), tasks=25, sd_annotator=1.5),
    "Cap 10": Scenario(_normal(-1, 1), cap=10),
    "Confidence 0.95": Scenario(_normal(-1, 1), confidence=0.95),
}


def collect(scenario: Scenario, random: np.random.Generator) -> tuple[float, float]:
    """One study's share spent and share of same labels. The rule sees each round of votes before the next."""
    tasks, cap = scenario.tasks, scenario.cap
    logits, strictness = scenario.logits(random, tasks), np.zeros((cap, tasks))
    for row in strictness:
        row[random.permutation(tasks)] = random.normal(0, scenario.sd_annotator, tasks)[np.arange(tasks) // BATCH]
    panels = random.random((cap, tasks)) < special.expit(logits + strictness)
    votes, ayes, held = np.zeros((3, tasks), dtype=np.intp)
    closed = np.zeros(tasks, dtype=bool)
    while (asked := np.flatnonzero(~closed)).size:
        ayes[asked] += panels[votes[asked], asked]
        votes[asked] += 1
        [closed] = to_close([Standing(cap, votes, ayes, held, closed)], scenario.confidence)
    same = np.sign(2 * ayes - votes) == np.sign(2 * panels.sum(axis=0) - cap)
    return float(votes.mean() / cap), float(same.mean())

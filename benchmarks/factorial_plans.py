"""The power that the planner promises a factorial study, beside the power that its report reaches."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from math import sqrt
from typing import Any
from zlib import crc32

import numpy as np

from analysis.stats import plan
from analysis.stats.power.factorial.result import FactorialAnalysis
from testbed.known_truth.factorial_plans import PlannedStudy

SEED, _WITHIN = 1, 0.03
# Each study goes through the report's own code, so there are this many times fewer than in other parts.
_FEWER = 6
_CJPOWR, _CJPOWR_SEEDS = 7_829, 20


def _factors(*sizes: int, between: str = "") -> list[dict[str, Any]]:
    return [
        {"name": name, "levels": [f"{name}{level}" for level in range(size)], "between": name in between}
        for name, size in zip("abcdef", sizes, strict=False)
    ]


_USUAL: dict[str, Any] = {"factors": _factors(5, 4, 4), "queries": 40}
_RESTRICTED = _USUAL | {"restrictions": [{"a": ["a3", "a4"], "b": ["b0", "b1"]}, {"a": ["a1"], "c": ["c2"]}]}
# Interactions take the whole report, which is slower.
_SMALL: dict[str, Any] = {"factors": _factors(3, 3, 2), "queries": 30, "interaction": "a,b"}
DESIGNS: dict[str, dict[str, Any]] = {
    "A level, 5 x 4 x 4, 40 queries": _USUAL | {"effect": 0.12},
    "A level, restricted": _RESTRICTED | {"effect": 0.15},
    "A level, 12 queries, a rate of 10%": _USUAL | {"queries": 12, "rate": 0.1, "effect": 0.17},
    "A level between annotators, 1 query": {"factors": _factors(3, 4, 2, between="a"), "effect": 0.2},
    "A level, 1 query, a rate of 95%": {"factors": _factors(3, 2), "rate": 0.95, "effect": 0.045},
    "A level, a rating": _USUAL | {"sd_rating": 20, "effect": 6},
    "An interaction, 3 x 3 x 2, 30 queries": _SMALL | {"effect": 0.3},
    "An interaction, restricted": _SMALL
    | {"effect": 0.35, "restrictions": [{"a": ["a2"], "b": ["b0"]}, {"a": ["a1"], "c": ["c1"]}]},
    "An interaction, 2 x 2 x 3, 1 query": {"factors": _factors(2, 2, 3), "interaction": "a,b", "effect": 0.2},
}


def planned_and_reached(name: str, studies: int) -> tuple[FactorialAnalysis, float]:
    planned, random = plan("factorial", seed=SEED, **DESIGNS[name]), np.random.default_rng([SEED, crc32(name.encode())])
    return planned, PlannedStudy(planned).significant(random, studies) / studies


def independent_judgments(seed: int) -> int:
    """The plan that cjpowR makes: an effect of 0.05 on one of five levels, by one uncorrected test."""
    return plan("factorial", levels=5, effect=0.05, sd_annotator=0, correction="none", seed=seed).judgments


def measure(studies: int) -> tuple[list[str], list[str]]:
    """A table, and the targets that were missed."""
    count, missed = studies // _FEWER, []
    with ProcessPoolExecutor() as pool:
        rows = dict(zip(DESIGNS, pool.map(partial(planned_and_reached, studies=count), DESIGNS), strict=True))
        sizes = list(pool.map(independent_judgments, range(_CJPOWR_SEEDS)))
    lines = [
        f"Plans of factorial studies, in percentages of {count:,} studies\n",
        "| Design | Annotators | Judgments | Planned | Reached |",
        "|---|--:|--:|--:|--:|",
    ]
    for name, (planned, reached) in rows.items():
        figures = f"{planned.annotators:,} | {planned.judgments:,} | {100 * planned.power:.1f} | {100 * reached:.1f}"
        lines.append(f"| {name} | {figures} |")
        # A shorter run than usual is allowed its chance error.
        if abs(planned.power - reached) > max(_WITHIN, 3 * sqrt(planned.power * (1 - planned.power) / count)):
            missed.append(f"{name}: the plan has power {planned.power:.1%}, but studies reach {reached:.1%}")
    found = f"{min(sizes):,} to {max(sizes):,} independent judgments over {len(sizes)} seeds, for cjpowR's {_CJPOWR:,}"
    missed += [found] * any(abs(size / _CJPOWR - 1) > _WITHIN for size in sizes)
    return [*lines, f"\nThe planner asks for {found}."], missed

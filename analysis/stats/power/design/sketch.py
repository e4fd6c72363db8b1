"""A plan by the approximation alone, which is quick enough to answer each keystroke."""

from dataclasses import replace
from math import ceil, floor, log10
from typing import Any

import numpy as np

from analysis.stats.power.design import solver
from analysis.stats.power.design.alternatives import approximate_n
from analysis.stats.power.design.approximation import (
    approximate_endings,
    approximate_power,
    least_by_approximation,
    precision,
)
from analysis.stats.power.design.options import MAX_PER_TASK, DesignOptions
from analysis.stats.power.design.recommendation import recommend
from analysis.stats.power.design.sketch_result import Ceiling, Size, Sketch
from analysis.stats.power.design.study import Design

_CURVE_POINTS = 14
# Where no n is enough, the curve goes far enough to show how it levels off.
_LEVELLED_OFF = 300
# A ceiling costs nothing unless it is needed, and a study that ends at it misses its power.
_ROOM = 2


def sketch(options: DesignOptions, minimum: int | None) -> Sketch:
    """Return the approximate plan, solved for whichever of n, power and effect the options leave open.

    `minimum` is as for `Design.least_n`. It does not raise an n that is given.
    """
    design, _ = solver.first_design(options, None)
    unknown = solver.checked_unknown(design, options.levels)
    known: dict[str, Any] = {
        "options": options.to_dict(),
        "solved_for": unknown,
        "levels": options.levels,
        "minutes": float(design.minutes),
        "reward": design.reward,
    }
    if options.confidence:
        return Sketch(**known, size=_size(design))
    if unknown == "effect":
        if (found := _with_smallest_effect(design)) is None:
            return Sketch(**known, size=None)
        design, known["levels"] = found, found.population.rates
    has_effect = any(design.differences)
    if needed := approximate_n(design) if has_effect else None:
        needed = max(needed, design.least_n(minimum))
    known |= {
        "best_power": solver.best_power(design),
        "recommendation": recommend(design, minimum) if has_effect else None,
    }
    if (n := options.n or needed) is None:
        curve = _curve(design, _LEVELLED_OFF // 2)
        return Sketch(
            **known,
            hardest=_hardest(replace(design, n=MAX_PER_TASK)),
            size=None,
            queries_needed=solver.queries_needed(design),
            curve=curve,
        )
    design = replace(design, n=n)
    spent = design.share_spent(approximate_endings(design))
    return Sketch(
        **known,
        hardest=_hardest(design),
        size=_size(design),
        expected_cost=round(spent * design.cost, 2) if options.looks else None,
        few_clusters=solver.has_few_clusters(design),
        curve=_curve(design, n),
        ceiling=_ceiling(design, needed) if needed else None,
    )


def _with_smallest_effect(design: Design) -> Design | None:
    for build, most in solver.effect_searches(design):
        if steps := least_by_approximation(build, 1, most, design.options.power):
            return build(steps)
    return None


def _hardest(design: Design) -> tuple[int, int]:
    shift = precision(design).shift.mean(axis=0)
    first, second = sorted(design.pairs[min(design.sought, key=lambda index: shift[index])])
    return first + 1, second + 1


def _size(design: Design) -> Size:
    power = None if design.options.confidence else approximate_power(design)
    return Size(n=design.n, power=power, judgments=design.judgments, annotators=sum(design.pools), cost=design.cost)


def _curve(design: Design, middle: int) -> list[Size]:
    # The curve bends most at its start, so the points are closest there.
    spaced = np.linspace(1, np.sqrt(max(2 * middle, 5)), _CURVE_POINTS) ** 2
    return [_size(replace(design, n=n)) for n in sorted({middle, *map(round, spaced.tolist())})]


def _ceiling(design: Design, needed: int) -> Ceiling:
    most = min(_ROOM * design.least_n(needed), MAX_PER_TASK)
    if not (cost := replace(design, n=most).cost):
        return Ceiling(budget=None, most_per_task=most)
    unit = 10 ** max(floor(log10(cost)) - 1, 0)
    return Ceiling(budget=ceil(cost / unit) * unit, most_per_task=most)

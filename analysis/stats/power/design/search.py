"""Finds the smallest design that reaches the target power in simulation."""

from collections.abc import Callable
from dataclasses import dataclass

from analysis.stats.power.design.approximation import approximate_power, least_by_approximation
from analysis.stats.power.design.options import Progress
from analysis.stats.power.design.simulation import Findings, can_simulate, simulate
from analysis.stats.power.design.study import Design

# Sizes closer than this cannot be told apart through Monte Carlo error.
_RESOLUTION = 0.02
_GUIDED_TRIES = 3


@dataclass(frozen=True)
class Tried:
    design: Design
    findings: Findings


def least_by_simulation(build: Callable[[int], Design], low: int, high: int, progress: Progress | None) -> Tried | None:
    """`build` makes the design of a size. The approximation says where to look, and is corrected by each try."""
    target = build(low).options.power
    size = least_by_approximation(build, low, high, target)
    fails, passes, best, tries = low - 1, high + 1, None, 0
    while size is not None and (not tries or can_simulate(build(size))):
        tried = Tried(build(size), simulate(build(size), progress))
        tries += 1
        if tried.findings.power >= target:
            passes, best = size, tried
        else:
            fails = size
        step = max(1, int(_RESOLUTION * size))
        surplus = tried.findings.power - target
        near_enough = step > 1 and 0 <= surplus < tried.findings.standard_error(target)
        if near_enough or passes - fails <= (step if best else 1):
            break
        if tries <= _GUIDED_TRIES:
            bias = tried.findings.power - approximate_power(tried.design)
            guess = least_by_approximation(build, low, high, target - bias) or 2 * size
        elif best and fails >= low:
            guess = (fails + passes) // 2
        else:
            guess = size + step * 2 ** (tries - _GUIDED_TRIES) * (-1 if best else 1)
        size = min(max(guess, fails + step), passes - step) if passes - fails >= 2 * step else (fails + passes) // 2
        size = min(max(size, fails + 1), passes - 1)
    return best

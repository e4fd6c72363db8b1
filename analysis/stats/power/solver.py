"""Solves a power analysis for n, for power at a given n, or for the smallest effect that n can detect."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import Literal

import numpy as np
from scipy import optimize

from analysis.common.errors import InputError, Option, mention
from analysis.common.vocabulary import listing
from analysis.stats.power.formulas import PowerFunction, power_function
from analysis.stats.power.options import TESTS, PowerOptions, refuse_power_of_chance
from analysis.stats.power.result import CurvePoint, PowerAnalysis
from analysis.stats.power.sizing import annotator_step, judgment_steps
from analysis.stats.schemas import Notice

_CURVE_POINTS = 50


def solve(options: PowerOptions) -> PowerAnalysis:
    """Return a classical test's power analysis, solved for whichever of n, power and effect the options leave open."""
    test = TESTS[options.test]
    solved_for: Literal["n", "power", "effect"] = "n" if options.n is None else "power"
    if options.n is not None and getattr(options, test.unknown) is None:
        solved_for, options = "effect", _with_smallest_effect(options, options.n)
    function = power_function(options)
    n = _smallest_n(function, options) if options.n is None else _checked_n(function, options.n)
    power = _power_at(function, n)
    steps = judgment_steps(options, n)
    per_task, annotators = steps[-1].value, None
    if options.queries is not None:
        steps.append(annotator_step(options.queries, options.tasks_per_annotator, per_task))
        annotators = steps[-1].value
    summary = f"{test.title}: n = {n:,} {test.unit} gives power {power:.3f} at alpha {options.alpha:g}"
    if solved_for == "effect":
        size = f"{test.effect or 'a rate'} of {getattr(options, test.unknown):.4g}"
        against = "" if test.effect else f" against {options.p0 if options.p1 is None else options.p1:g}"
        summary += f" for {size}{against}, the smallest effect that it can detect"
    return PowerAnalysis(
        options=options.to_dict(),
        solved_for=solved_for,
        n=n,
        power=power,
        effect=function.effect,
        summary=f"{summary}.",
        judgments_per_task=per_task,
        annotators_per_condition=annotators,
        steps=steps,
        curve=_curve(function, n),
        warnings=list(_warnings(function, options, n)),
    )


def _power_at(function: PowerFunction, n: int) -> float:
    power = function.at(n)
    if not np.isfinite(power):
        raise InputError(
            mention("Power cannot be computed at n = {n:,} with these values. Use a less extreme {alpha}.", n=n)
        )
    return min(max(power, 0.0), 1.0)


def _checked_n(function: PowerFunction, n: int) -> int:
    if not function.smallest_n <= n <= function.largest_n:
        raise InputError(
            Option("n"), f" is {n:,}, but this test takes {function.smallest_n} to {function.largest_n:,}."
        )
    return n


def _smallest_n(function: PowerFunction, options: PowerOptions) -> int:
    _refuse_impossible(function, options)

    def enough(n: int) -> bool:
        return _power_at(function, n) >= options.power

    low = high = function.smallest_n
    while not enough(high):
        if high == function.largest_n:
            pooled = mention("Use {method} pooled for groups this large.")
            remedy = "Plan for a larger effect." if function.monotone else pooled
            raise InputError(f"No n up to {high:,} reaches power {options.power:g}. ", remedy)
        low, high = high, min(2 * high, function.largest_n)
    n = low + bisect_left(range(low, high + 1), True, key=enough)
    if function.monotone:
        return n
    return next(filter(enough, range(max(function.smallest_n, n - _tooth(n)), n + 1)))


def _with_smallest_effect(options: PowerOptions, n: int) -> PowerOptions:
    """Return the options with the smallest effect that n can detect, in the direction that the test looks in."""
    refuse_power_of_chance(options.power, options.alpha)
    name = TESTS[options.test].unknown
    null = {"effect": 0.0, "p": options.p0, "p2": options.p1}[name] or 0.0
    largest = 1 - 1e-9 if options.test == "correlation" else 100.0
    below, above = (-largest, largest) if name == "effect" else (1e-12, 1 - 1e-12)
    # "Greater" says that the first rate is the greater one, so the second is then sought below it.
    greater, less = (below, above) if name == "p2" else (above, below)
    both = [above] if name == "effect" else [above, below]

    def surplus(value: float) -> float:
        function = power_function(options.model_copy(update={name: value}))
        return _power_at(function, _checked_n(function, n)) - options.power

    start = min(max(null, below), above)
    for end in {"greater": [greater], "less": [less], "two-sided": both}[options.alternative]:
        # Step by step, because SciPy's noncentral distributions fail far out in their tails.
        for value in start + (end - start) * np.geomspace(2**-30, 1, 31):
            if surplus(float(value)) >= 0:
                return options.model_copy(update={name: optimize.brentq(surplus, start, value, xtol=1e-14)})
    raise InputError(
        "With ", Option("n"), f" {n:,}, no effect is large enough to reach power {options.power:g}. Use a larger n."
    )


def _tooth(n: int) -> int:
    """Return how far from n to search for another crossing of the target, since exact power rises in a saw-tooth."""
    return max(30, n // 8)


def _refuse_impossible(function: PowerFunction, options: PowerOptions) -> None:
    if function.effect == 0:
        names = TESTS[options.test].required
        cause = mention("{effect} is 0") if "effect" in names else (Option(names[0]), " equals ", Option(names[1]))
        raise InputError(cause, ", and no sample can detect a zero effect. Give the smallest effect that matters.")
    direction = "greater" if function.effect > 0 else "less"
    if options.alternative not in ("two-sided", direction):
        raise InputError(
            mention(
                "{alternative} {given} looks in the direction opposite to this effect, ", given=options.alternative
            ),
            mention("so power falls as n grows. Use {alternative} {direction} or two-sided.", direction=direction),
        )
    refuse_power_of_chance(options.power, options.alpha)


def _curve(function: PowerFunction, n: int) -> list[CurvePoint]:
    sizes = np.linspace(function.smallest_n, min(max(2 * n, 10), function.largest_n), _CURVE_POINTS).round()
    return [CurvePoint(n=size, power=_power_at(function, size)) for size in sorted({n, *map(int, sizes)})]


def _warnings(function: PowerFunction, options: PowerOptions, n: int) -> Iterator[Notice]:
    if not function.monotone and options.n is None:
        larger = range(n + 1, min(n + _tooth(n), function.largest_n) + 1)
        if dips := [size for size in larger if function.at(size) < options.power]:
            message = f"Exact power does not rise steadily: it dips under {options.power:g} at n = {listing(dips)}."
            yield Notice(code="power_dips", message=message)
    if options.groups is not None and options.groups > 2:
        yield Notice(
            code="omnibus_only",
            message="This powers the test that any of the groups differ. A comparison of two of them on one query "
            "can have much less power: check it as two proportions, by the exact method.",
        )
    if options.queries is None:
        yield Notice(code="queries_unknown", message="Give the number of queries to get the annotators per condition.")

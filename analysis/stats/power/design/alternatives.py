"""The smallest design that reaches the target power, and what other sizes and variances would do to a plan."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil

from analysis.stats.checks import FEWEST_ANNOTATORS, FEWEST_QUERIES
from analysis.stats.power.design.approximation import approximate_power, least_by_approximation
from analysis.stats.power.design.options import DEFAULT_SDS, MAX_PER_TASK, MAX_QUERIES, MAX_SD, Progress
from analysis.stats.power.design.result import Cheapest, HeatMap, Sensitivity, Spread
from analysis.stats.power.design.simulation import Findings, can_simulate, simulate
from analysis.stats.power.design.study import Design

_QUERY_FACTORS = (0.25, 0.5, 0.75, 1, 1.5, 2)
_PANELS = (1, 3, 5, 9, 15, 21, 31, 51)
# Sizes closer than this cannot be told apart through Monte Carlo error.
_RESOLUTION = 0.02
_GUIDED_TRIES = 3


@dataclass(frozen=True)
class Tried:
    design: Design
    findings: Findings


def least_by_simulation(build: Callable[[int], Design], low: int, high: int, progress: Progress | None) -> Tried | None:
    """Return the smallest design from `low` to `high` that reaches the target power in simulation, or None.

    `build` makes the design of a size. The approximation says where to look, and is corrected by each try.
    """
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


def by_n(design: Design) -> Callable[[int], Design]:
    """Return a function that gives this design with another number of judgments per task."""
    return lambda n: replace(design, n=n)


def by_queries(design: Design) -> Callable[[int], Design]:
    """Return a function that gives this design with another number of queries."""
    return lambda queries: replace(design, queries=queries)


def approximate_n(design: Design) -> int | None:
    """Return about how many judgments per task reach the target power, or None if no number does."""
    return least_by_approximation(by_n(design), 1, MAX_PER_TASK, design.options.power)


def most_queries(design: Design) -> int:
    """Return the largest number of queries that an alternative may have."""
    return _within_reach(design, design.options.max_queries or min(2 * design.queries, MAX_QUERIES))


def heat_map(design: Design) -> HeatMap:
    """Return the approximate power and the cost of other numbers of queries and of judgments per task."""
    counts = (_within_reach(design, max(round(design.queries * factor), 2)) for factor in _QUERY_FACTORS)
    queries = sorted({most_queries(design), *counts})
    panels = sorted({design.n, *_PANELS})
    grid = [[replace(design, queries=count, n=n) for n in panels] for count in queries]
    return HeatMap(
        queries=queries,
        judgments_per_task=panels,
        power=[[approximate_power(cell) for cell in row] for row in grid],
        cost=[[cell.cost for cell in row] for row in grid],
    )


def cheapest(plan: Tried, *, confirm: bool, progress: Progress | None) -> Cheapest | None:
    """Return the cheapest design that reaches the target power, or None.

    A new query tells more than another judgment of an old one, so this starts from as many as may be written.
    """
    design, target = plan.design, plan.design.options.power
    most = most_queries(design)

    def fewest(n: int) -> int:
        """Return the fewest queries at which the report does not warn of too few queries or annotators."""
        return min(max(FEWEST_QUERIES, ceil(FEWEST_ANNOTATORS * design.mean_run / n)), most)

    candidates = []
    if least_n := approximate_n(replace(design, queries=most)):
        for n in range(least_n, min(least_n + 3, MAX_PER_TASK) + 1):
            if queries := least_by_approximation(by_queries(replace(design, n=n)), fewest(n), most, target):
                candidates.append(replace(design, queries=queries, n=n))
    found = [(design, plan.findings.power, True)] if plan.findings.power >= target and design.queries <= most else []
    for candidate in sorted(candidates, key=_price)[:2]:
        if found and _price(candidate) >= _price(design):
            break
        if not (confirm and can_simulate(candidate)):
            found.append((candidate, approximate_power(candidate), False))
            break
        if tried := least_by_simulation(by_queries(candidate), fewest(candidate.n), most, progress):
            found.append((tried.design, tried.findings.power, True))
            break
    if not found:
        return None
    best, power, simulated = min(found, key=lambda row: _price(row[0]))
    return Cheapest(
        queries=best.queries, n=best.n, power=power, simulated=simulated, annotators=sum(best.pools), cost=best.cost
    )


def sensitivity(design: Design, spreads: list[Spread]) -> list[Sensitivity]:
    """Return the power and the n that the plan would have with other SDs.

    Each SD is tried at the ends of its interval, or else at 0.5 and 1.5 times its value, and at least the default.
    """
    rows, population = [], design.population
    for spread in spreads:
        name, planned = spread.name, spread.value
        if name == "sd_reaction" and not design.options.needs_reaction:
            continue
        most = population.sd_annotator if name == "sd_reaction" else max(MAX_SD * population.unit, planned)
        higher = min(max(1.5 * planned, DEFAULT_SDS[name] * population.unit), most)
        for value in sorted({planned, *(spread.ci or (planned / 2, higher))}):
            changed = design if value == planned else replace(design, population=population.with_sds({name: value}))
            rows.append(Sensitivity(name=name, value=value, power=approximate_power(changed), n=approximate_n(changed)))
    return rows


def _within_reach(design: Design, queries: int) -> int:
    """Limit a number of queries. With a judge it is the size of the sample, which cannot exceed all the queries."""
    return min(queries, design.all_queries) if design.options.sample_queries else queries


def _price(design: Design) -> tuple[float, int]:
    return design.cost, design.judgments

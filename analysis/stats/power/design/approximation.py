"""Power from the variance of a difference and the noncentral t. It is instant, so it fills maps and starts searches."""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import special, stats

from analysis.stats.arrays import Floats
from analysis.stats.design_schemas.assisted import FEWEST_SAMPLED
from analysis.stats.design_schemas.sequential import StoppingRule
from analysis.stats.designs.assisted.estimator import variance_ratio
from analysis.stats.designs.sequential.planning import Prospects, prospects
from analysis.stats.power.design.crowd import Population
from analysis.stats.power.design.options import DEFAULT_SDS, DesignOptions
from analysis.stats.power.design.study import Design

# Comparisons often have the same figures.
_prospects = lru_cache(maxsize=1024)(prospects)


@dataclass(frozen=True)
class Precision:
    """How precisely the full study estimates each comparison. Every field has one value per comparison."""

    shift: Floats  # the difference over its standard error
    df: Floats  # 0 where there are too few annotators for a test
    lasting: Floats  # the share of people's variance that more judgments would not shrink
    with_judge: Floats  # the variance, over that of people alone


def precision(design: Design) -> Precision:
    """Return how precisely the full study would estimate each comparison."""
    population, queries, options = design.population, design.queries, design.options
    rates, per_task = np.array(population.rates), np.array(design.per_task, dtype=np.float64)
    sizes, mean_run = queries * per_task, float(design.mean_run)
    # The length of the run that a random judgment is part of.
    run = design.batch**2 * (1 - options.dropout) + options.dropout * (design.batch - 1) * (design.batch - 0.5) / 3
    run /= mean_run

    noise = np.diag(rates * (1 - rates) / sizes)
    from_queries = population.same_query / queries - np.diag(population.same_query.diagonal() / sizes)
    sharing = np.full(noise.shape, run / sizes.sum()) if design.counterbalanced else np.diag(run / sizes)
    np.fill_diagonal(sharing, np.maximum(sharing.diagonal() - 1 / sizes, 0))
    from_annotators = population.same_annotator * sharing

    a, b = np.array(design.pairs).T
    matrices = (noise + from_queries + from_annotators, noise + from_queries, noise + from_annotators)
    variance, by_query, by_annotator, lasting = (
        matrix[a, a] + matrix[b, b] - 2 * matrix[a, b] for matrix in (*matrices, population.same_query / queries)
    )
    with_judge = np.ones(len(variance))
    if FEWEST_SAMPLED <= queries < design.all_queries:
        # No judge can follow the noise in a task's observed rate, which weakens its correlation with that.
        observed = options.judge_correlation * np.sqrt(np.clip(lasting / by_query, 0, 1))
        shares = zip(observed, np.clip(1 - by_query / variance, 0, 1), strict=True)
        with_judge = np.array([variance_ratio(queries, design.all_queries, *pair) for pair in shares])
    shift = np.minimum(np.abs(design.differences) / np.sqrt(variance * with_judge), 30)
    lasting = np.clip(lasting / variance, 0, 1)

    people = np.ceil((np.full(len(sizes), sizes.sum()) if design.counterbalanced else sizes) / mean_run)
    if people.min() < 2:
        return Precision(shift, np.zeros(len(shift)), lasting, with_judge)
    annotator_df = people[a] - 1 if design.counterbalanced else 4 / (1 / (people[a] - 1) + 1 / (people[b] - 1))
    df = variance**2 / (by_query**2 / (queries - 1) + by_annotator**2 / annotator_df)
    df = np.maximum(df, np.minimum(queries - 1, annotator_df))
    return Precision(shift, df, lasting, with_judge)


def approximate_power(design: Design) -> float:
    """Return the approximate power of the weakest comparison that has an effect."""
    options, known = design.options, precision(design)
    shift, df = known.shift, known.df
    if not df.all():
        return 0.0
    family = np.full(len(shift), float(len(shift)))
    for _ in range(4 if options.correction == "holm" and len(shift) > 1 else 1):
        levels = options.alpha / family
        critical = -special.stdtrit(df, levels / 2)
        power = np.asarray(stats.ncf.sf(critical**2, 1, df, np.maximum(shift**2, 1e-12)))
        # Holm's threshold eases with each other comparison that is found first.
        family = len(shift) - (power.sum() - power)
    weakest = design.sought[int(power[design.sought].argmin())]
    if rule := options.stopping:
        return _under(rule, known, weakest, float(levels[weakest])).power
    return float(power[weakest])


def approximate_endings(design: Design) -> list[float]:
    """Return the chance of ending at each look. A study waits for all its comparisons, taken here as independent."""
    rule, known = design.options.stopping, precision(design)
    if rule is None or not known.df.all():
        return [1]
    alpha = design.options.alpha / len(known.df)
    ended = np.cumsum([_under(rule, known, index, alpha).ends_at for index in range(len(known.df))], axis=1)
    return [float(chance) for chance in np.diff(ended.prod(axis=0), prepend=0)]


def _under(rule: StoppingRule, known: Precision, index: int, alpha: float) -> Prospects:
    # A t-test has about the power of a z-test with this smaller shift.
    drift = known.shift[index] / np.sqrt(1 + special.ndtri(alpha / 2) ** 2 / (2 * known.df[index]))
    return _prospects(rule, float(drift), lasting=float(known.lasting[index]), alpha=alpha)


def least_by_approximation(build: Callable[[int], Design], low: int, high: int, target: float) -> int | None:
    """Return the smallest size from `low` to `high` whose design reaches the target, or None."""
    found = low + bisect_left(range(low, high + 1), True, key=lambda size: approximate_power(build(size)) >= target)
    return found if found <= high else None


def power_at_current_defaults(plan: Mapping[str, Any]) -> float | None:
    """Return the approximate power of a stored plan at today's default SDs, or None if its SDs are the same.

    SDs that were given or came from a pilot are kept.
    """
    assumed = {row["name"]: row["value"] for row in plan["spreads"]}
    sds = assumed | {row["name"]: DEFAULT_SDS[row["name"]] for row in plan["spreads"] if row["source"] == "default"}
    if sds == assumed:
        return None
    options = DesignOptions.model_validate(plan["options"])
    queries = options.sample_queries or plan["options"]["queries"]
    return approximate_power(Design(options, Population(tuple(plan["options"]["rates"]), **sds), queries, plan["n"]))

"""Power from the variance of a difference and the noncentral t. It is instant, so it fills maps and starts searches."""

from bisect import bisect_left
from collections.abc import Callable

import numpy as np
from scipy import special, stats

from analysis.stats.power.design.study import Design


def approximate_power(design: Design) -> float:
    """Of the weakest comparison that has an effect."""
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
    variance, by_query, by_annotator = (
        matrix[a, a] + matrix[b, b] - 2 * matrix[a, b]
        for matrix in (noise + from_queries + from_annotators, noise + from_queries, noise + from_annotators)
    )
    people = np.ceil((np.full(len(sizes), sizes.sum()) if design.counterbalanced else sizes) / mean_run)
    if people.min() < 2:
        return 0.0
    annotator_df = people[a] - 1 if design.counterbalanced else 4 / (1 / (people[a] - 1) + 1 / (people[b] - 1))
    df = variance**2 / (by_query**2 / (queries - 1) + by_annotator**2 / annotator_df)
    df = np.maximum(df, np.minimum(queries - 1, annotator_df))

    shift = np.minimum(np.abs(design.differences) / np.sqrt(variance), 30)
    family = np.full(len(shift), float(len(shift)))
    for _ in range(4 if options.correction == "holm" and len(shift) > 1 else 1):
        critical = -special.stdtrit(df, options.alpha / family / 2)
        power = stats.ncf.sf(critical**2, 1, df, np.maximum(shift**2, 1e-12))
        # Holm's threshold eases with each other comparison that is found first.
        family = len(shift) - (power.sum() - power)
    return float(power[design.sought].min())


def least_by_approximation(build: Callable[[int], Design], low: int, high: int, target: float) -> int | None:
    """The smallest size from `low` to `high` whose design reaches the target."""
    found = low + bisect_left(range(low, high + 1), True, key=lambda size: approximate_power(build(size)) >= target)
    return found if found <= high else None

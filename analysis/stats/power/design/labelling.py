"""Prices adaptive labelling. Its report makes no test, so its plan has no power."""

from functools import cache
from math import hypot
from typing import Any

from analysis.common.vocabulary import counted
from analysis.stats.designs.adaptive.planning import Expectation, expected_spending
from analysis.stats.power.design import prices
from analysis.stats.power.design.study import Design


def forecast(design: Design, confidence: float) -> dict[str, Any]:
    """Its fields of the plan."""
    population = design.population
    sd_task = hypot(population.sd_query, population.sd_interaction)

    @cache
    def expected(cap: int, rate: float) -> Expectation:
        return expected_spending(cap, confidence, design.queries, rate, sd_task, population.sd_annotator)

    each = [expected(cap, rate) for cap, rate in zip(design.per_task, population.rates, strict=True)]
    spent = sum(cap * row.share_spent for cap, row in zip(design.per_task, each, strict=True)) / sum(design.per_task)
    same_label = min(row.same_label for row in each)
    rows = [prices.price(prices.variant(design), None, 1), prices.price(design, None, spent, chosen=True)]
    summary = (
        f"{design.queries:,} queries with a cap of {counted(design.n, 'judgment')} per task should spend {spent:.0%} "
        f"of the full panels, and give {same_label:.1%} of tasks the same label. Adaptive labelling buys labels and "
        "no test: the report withholds rates and comparisons, so there is no power."
    )
    return {"summary": summary, "same_label": same_label, "prices": prices.beside_the_first(rows)}

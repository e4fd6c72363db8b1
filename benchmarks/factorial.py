"""Error rates of a factorial study's tests. Each figure is that of the worst factor or pair of factors."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial

from testbed.known_truth.designs import misses
from testbed.known_truth.factorial import COVERAGE, FALSE_POSITIVES, LOT, Crowd, error_rates

CROWDS = {
    "100 queries, 150 annotators": Crowd(100, 150, 10),
    "100 queries, restricted": Crowd(100, 150, 10, restricted=True),
    "1 query": Crowd(1, 60, 12),
    "1 query, restricted": Crowd(1, 60, 12, restricted=True),
    "1 query, 12 annotators": Crowd(1, 12, 24),
    "1 query, one judgment each": Crowd(1, 300, 1),
    "1 query, a purpose that divides people": Crowd(1, 40, 20, polarised=True),
    "4 queries": Crowd(4, 60, 12),
    "4 queries, restricted": Crowd(4, 60, 12, restricted=True),
    "5 queries": Crowd(5, 100, 10),
    "5 queries, restricted": Crowd(5, 100, 10, restricted=True),
    "7 queries, 200 annotators": Crowd(7, 200, 10),
    "10 queries, 200 annotators, restricted": Crowd(10, 200, 10, restricted=True),
    "12 queries, 15 annotators, 20 levels": Crowd(12, 15, 48, purposes=20),
    "30 queries, half drop out": Crowd(30, 60, 20, dropout=0.5),
    "30 queries, 90% say yes": Crowd(30, 60, 12, log_odds=3.3),
    "Ratings of 1 to 5, 30 queries, restricted": Crowd(30, 60, 12, restricted=True, steps=4),
    "Slider, 1 query, 30 annotators": Crowd(1, 30, 12, steps=100),
    "Between, 1 query, 18 annotators": Crowd(1, 18, 12, between=True),
    "Between, 6 queries, 60 annotators": Crowd(6, 60, 12, between=True),
    "Between, 30 queries, 24 annotators": Crowd(30, 24, 15, between=True),
    "Between, 30 queries, 120 annotators, restricted": Crowd(30, 120, 8, between=True, restricted=True),
}


def measure(studies: int) -> tuple[list[str], list[str]]:
    """A table, and the targets that were missed."""
    with ProcessPoolExecutor() as pool:
        found = list(pool.map(partial(error_rates, lots=max(studies // LOT, 1)), CROWDS.values()))
    columns, missed = (*FALSE_POSITIVES, *COVERAGE), list[str]()
    lines = [f"| Factorial design | {' | '.join(columns)} |", "|---|" + "--:|" * len(columns)]
    for name, rates in zip(CROWDS, found, strict=True):
        cells = (f"{100 * rates[column]:.1f}" if column in rates else "" for column in columns)
        lines.append(f"| {name} | {' | '.join(cells)} |")
        missed += misses(name, max(rates.get(own, 0) for own in FALSE_POSITIVES), min(rates[own] for own in COVERAGE))
    return lines, missed

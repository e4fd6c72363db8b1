"""The lead over an annotator of a simulated judge that is just one more annotator, whose true lead is 0."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product

from testbed.known_truth.held_out import run

# Queries, and votes on each.
_SIZES = list(product((40, 300), (3, 4, 5, 21)))
# One panel judges every query.
_SAME_PANEL = [(300, panel) for panel in (3, 5, 10, 20)]
_MOST_BIAS, _LEAST_COVERAGE = 0.01, 0.935


def measure(studies: int) -> tuple[list[str], list[str]]:
    """A table, and the targets that were missed."""
    each = partial(run, max(studies // 4, 1))
    with ProcessPoolExecutor() as pool:
        found = list(zip(_SIZES, pool.map(each, _SIZES), strict=True))
        same = list(zip(_SAME_PANEL, pool.map(partial(each, same_panel=True), _SAME_PANEL), strict=True))
    lines = ["| Queries | Panel | Mean lead | Coverage | Coverage without ids |", "|---|" + "--:|" * 4]
    lines += [
        f"| {queries} | {panel} | {100 * lead:z.1f} | {100 * covered:.1f} | {100 * without_ids:.1f} |"
        for (queries, panel), (lead, covered, without_ids) in found
    ]
    lines += ["", "| Queries | Annotators, who each judge all | Mean lead | Coverage |", "|---|" + "--:|" * 3]
    lines += [
        f"| {size[0]} | {size[1]} | {100 * lead:z.1f} | {100 * covered:.1f} |" for size, (lead, covered, _) in same
    ]
    missed = [
        f"One more annotator, {queries} queries, panels of {panel}: lead {lead:.1%}, coverage {covered:.1%}"
        for (queries, panel), (lead, covered, _) in found
        if abs(lead) > _MOST_BIAS or covered < _LEAST_COVERAGE
    ]
    missed += [
        f"The same {panel} annotators on every query: coverage {covered:.1%}"
        for (_, panel), (_, covered, _) in same
        if covered < _LEAST_COVERAGE
    ]
    return lines, missed

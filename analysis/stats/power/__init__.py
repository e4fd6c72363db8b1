"""Power analysis for the classical tests."""

from collections.abc import Mapping

from analysis.stats.power.options import parse_options
from analysis.stats.power.result import PowerAnalysis


def power_analysis(values: Mapping[str, object]) -> PowerAnalysis:
    # Loaded on first use, to keep SciPy out of web processes that only serve annotators.
    from analysis.stats.power.solver import solve

    return solve(parse_options(values))

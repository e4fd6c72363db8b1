"""Puts simulated studies through `analyze`, and counts how often it is right."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from analysis.stats import analyze
from analysis.stats.schemas import Interval, is_significant
from testbed.known_truth.crowds import Crowd

# Studies come in lots that share a layout and a seed.
LOT = 50


def without_effect(crowd: Crowd) -> Crowd:
    return replace(crowd, means=crowd.means[:1] * len(crowd.means))


def count_findings(crowd: Crowd, seed: list[int], lots: range) -> Counter[str]:
    """Single figures are of the second condition against the baseline."""
    (base, other, *_), counts = crowd.means, Counter[str]()
    options: dict[str, Any] = {"positive": 1} if len(crowd.cuts) == 1 else {"scale": "interval"}
    # At a margin equal to the true difference, every claim of equivalence is false.
    options |= {"baseline": "0", "equivalence_margin": abs(other - base) or None, "headline_only": True}
    for lot in lots:
        for frame in crowd.studies(LOT, np.random.default_rng([*seed, lot])):
            report = analyze(frame, **options)
            first = report.comparisons[0]
            found = {row.a: is_significant(row.p_adjusted) for row in report.comparisons}
            events = found | {
                "p": is_significant(first.p),
                "any": any(found.values()),
                "pooled": is_significant(first.p_pooled),
                "omnibus": report.omnibus is not None and is_significant(report.omnibus.p),
                "equivalent": first.equivalence is not None and is_significant(first.equivalence.p),
                "covered": _covers(first.ci, other - base),
                "rate_covered": _covers(report.conditions["0"].ci, base),
                "odds_covered": _covers(first.odds_ratio_ci, np.exp(special.logit(other) - special.logit(base))),
            }
            counts.update(name for name, happened in events.items() if happened)
    return counts


def reached_power(crowd: Crowd, counts: Counter[str], studies: int) -> float:
    """Of the weakest comparison that has an effect, after Holm's correction."""
    return min(counts[str(code)] for code, mean in enumerate(crowd.means) if mean != crowd.means[0]) / studies


def alpha_coverage(crowd: Crowd, seed: list[int], lots: range) -> float:
    covered = [
        _covers(analyze(frame, positive=1).agreement_ci.alpha, crowd.alpha)
        for lot in lots
        for frame in crowd.studies(LOT, np.random.default_rng([*seed, lot]))
    ]
    return float(np.mean(covered))


def _covers(interval: Interval | None, truth: float) -> bool:
    return interval is not None and interval[0] <= truth <= interval[1]

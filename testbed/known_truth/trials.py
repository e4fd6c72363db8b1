"""Puts simulated studies through `analyze`, and counts how often it is right."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import special

from analysis.stats import analyze, plan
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


def planned_power(crowd: Crowd, seed: int, simulations: int, *, from_pilot: bool) -> float | None:
    """None for a study that the platform does not run. The pilot is large, so that its own noise does not show."""
    if crowd.layout == "nested" or crowd.lost or crowd.workloads or len(crowd.cuts) > 1:
        return None
    names = (
        "dropout",
        "exclusions",
        "queries",
        *(() if from_pilot else ("sd_annotator", "sd_query", "sd_interaction")),
    )
    options = {name: getattr(crowd, name) for name in names}
    if from_pilot:
        pilot = replace(crowd, queries=5_000, per_task=(10,) * len(crowd.means))
        options |= {"pilot": next(pilot.studies(1, np.random.default_rng(seed))), "positive": "1"}
    options |= {"rates": crowd.means, "allocation": crowd.per_task, "n": min(crowd.per_task), "design": crowd.layout}
    return plan("design", tasks_per_annotator=crowd.batch, simulations=simulations, seed=seed, **options).power


def alpha_coverage(crowd: Crowd, seed: list[int], lots: range) -> float:
    covered = [
        _covers(analyze(frame, positive=1).agreement_ci.alpha, crowd.alpha)
        for lot in lots
        for frame in crowd.studies(LOT, np.random.default_rng([*seed, lot]))
    ]
    return float(np.mean(covered))


def _covers(interval: Interval | None, truth: float) -> bool:
    return interval is not None and interval[0] <= truth <= interval[1]

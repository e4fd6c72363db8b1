"""Sets the planner's power beside the power that studies reach, on simulated crowds and on real ones."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from analysis.stats import plan
from analysis.stats.clustered import Means, Sample, two_sided_p
from analysis.stats.corrections import adjusted
from analysis.stats.power.design import solver
from analysis.stats.power.design.options import DesignOptions
from analysis.stats.rare_labels import Floor
from analysis.stats.schemas import ALPHA
from testbed.known_truth import real_crowds, trials
from testbed.known_truth.crowds import Crowd, Floats

# The size that the guided set-up gives a pilot, with 40 queries.
PILOT_QUERIES, PILOT_PER_TASK = 40, 5
# A large pilot comes in waves, each with its own queries and people.
_WAVES, _WAVE_QUERIES = 12, 1_500
_WITHIN = 0.03
# Enough to find a pilot's N. Their noise only adds to the pilot's own, and many pilots are planned.
_SIMULATIONS_FOR_N = 200


def can_plan(crowd: Crowd) -> bool:
    """False for a study that the platform does not run."""
    return not (crowd.layout == "nested" or crowd.lost or crowd.workloads)


def planned_power(crowd: Crowd, seed: int, simulations: int, *, from_pilot: bool) -> float:
    """From the crowd's true SDs, or from a pilot so large that its own noise does not show."""
    options: dict[str, Any] = _options(crowd) | {"allocation": crowd.per_task, "n": min(crowd.per_task)}
    if from_pilot:
        options["pilot"] = _large_pilot(crowd, np.random.default_rng(seed))
    else:
        options |= _true_sds(crowd)
    power = plan("design", simulations=simulations, seed=seed, **options).power
    assert power is not None
    return power


def misses(name: str, crowd: Crowd, reached: float, from_sds: float, from_pilot: float) -> Iterator[str]:
    """SDs do not say what shape a crowd has. Where it is not normal, a plan from them must only not overstate."""
    for source, planned in (("SDs", from_sds), ("a large pilot", from_pilot)):
        may_understate = source == "SDs" and crowd.shape != "normal"
        if planned > reached + _WITHIN or (planned < reached - _WITHIN and not may_understate):
            yield f"{name}: the plan from {source} has power {planned:.1%}, but studies reach {reached:.1%}"


def _large_pilot(crowd: Crowd, random: Generator) -> pd.DataFrame:
    waves = enumerate(crowd.resized(_WAVE_QUERIES, 10).studies(_WAVES, random))
    frames = [
        own.assign(query_id=own.query_id * _WAVES + wave, annotator=own.annotator * _WAVES + wave)
        for wave, own in waves
    ]
    return pd.concat(frames, ignore_index=True)


def _options(crowd: Crowd) -> dict[str, Any]:
    levels = {"rates": crowd.means, "positive": "1"} if crowd.is_rate else {"means": crowd.means}
    same = {name: getattr(crowd, name) for name in ("dropout", "exclusions", "queries")}
    return levels | same | {"design": crowd.layout, "tasks_per_annotator": crowd.batch}


def _true_sds(crowd: Crowd) -> dict[str, float]:
    """The planner's annotator SD holds the reaction, which a `Crowd` adds on top."""
    if not crowd.is_rate:
        return _sds_in_points(crowd)
    same = {name: getattr(crowd, name) for name in ("sd_query", "sd_interaction", "sd_reaction")}
    return same | {"sd_annotator": float(np.hypot(crowd.sd_annotator, crowd.sd_reaction))}


def _sds_in_points(crowd: Crowd) -> dict[str, float]:
    """By analyses of variance of between-subjects studies in which everyone rates every query."""
    size, rows = 300, []
    for frame in replace(crowd, queries=size, per_task=(size, size), batch=size).studies(50, np.random.default_rng(0)):
        ratings = frame.sort_values(["condition", "query_id", "annotator"]).label.to_numpy().reshape(2, size, size)
        tasks, people = np.cov(ratings.mean(axis=2)), ratings.mean(axis=1).var(axis=1, ddof=1).mean()
        total = ratings.var(axis=(1, 2)).mean()
        noise = (total - tasks.trace() / 2 - people) / size
        rows.append((total, people - noise, tasks[0, 1], tasks.trace() / 2 - tasks[0, 1] - noise))
    names = ("sd_rating", "sd_annotator", "sd_query", "sd_interaction")
    return dict(zip(names, np.sqrt(np.mean(rows, axis=0)).tolist(), strict=True))


@dataclass(frozen=True)
class Source:
    """A crowd from which to draw both a pilot and the study that it plans."""

    options: dict[str, Any]
    # Given the queries, the judgments per task and a count, returns that many studies.
    studies: Callable[[int, int, int, Generator], list[pd.DataFrame]]

    @classmethod
    def simulated(cls, crowd: Crowd) -> "Source":
        def studies(queries: int, n: int, count: int, random: Generator) -> list[pd.DataFrame]:
            return list(crowd.resized(queries, n).studies(count, random))

        return cls(_options(crowd), studies)

    @classmethod
    def real(cls, answers: real_crowds.Answers, trial: real_crowds.Trial) -> "Source":
        def studies(queries: int, n: int, count: int, random: Generator) -> list[pd.DataFrame]:
            return list(real_crowds.studies(answers, replace(trial, queries=queries), n, count, random))

        rate = float(answers.mean())
        return cls({"rates": (rate, rate + trial.difference), "positive": "1", "queries": trial.queries}, studies)


def plan_from_small_pilot(source: Source, random: Generator) -> tuple[int, float]:
    """The N that one pilot leads to, and the share of studies of that N which find the difference."""
    [pilot] = source.studies(PILOT_QUERIES, PILOT_PER_TASK, 1, random)
    options = DesignOptions(**source.options, simulations=_SIMULATIONS_FOR_N, seed=int(random.integers(2**32)))
    # The search that `plan` makes, without the tables of alternatives that follow it.
    n = solver.smallest_n(solver.first_design(options, pilot)[0], None).design.n
    studies = source.studies(source.options["queries"], n, trials.LOT, random)
    return n, float((p_values(studies, is_rate=not options.means) < ALPHA).mean())


def reached_power(crowd: Crowd, seed: list[int], lots: range) -> float:
    """Of the weakest comparison that has an effect."""
    studies = (list(crowd.studies(trials.LOT, np.random.default_rng([*seed, lot]))) for lot in lots)
    powers = np.mean([p_values(lot, is_rate=crowd.is_rate) < ALPHA for lot in studies], axis=(0, 1))
    return float(powers[np.not_equal(crowd.means[1:], crowd.means[0])].min())


def p_values(studies: list[pd.DataFrame], *, is_rate: bool) -> Floats:
    """The report's `p_adjusted` against the first condition, as studies by comparisons.

    The studies share a layout, and testing them all at once is ten times as fast as `analyze`.
    """
    labels, layout = np.array([frame["label"] for frame in studies], dtype=np.float64).T, studies[0]
    everything = Sample(labels, layout["query_id"].to_numpy(), layout["annotator"].to_numpy())
    condition = np.where(layout["status"] == "usable", layout["condition"], -1)
    samples = [everything.take(np.flatnonzero(condition == code)) for code in range(condition.max() + 1)]
    means, found = Means(samples), []
    for code, sample in enumerate(samples[1:], 1):
        weights = means.difference(code, 0)
        found.append(Floor(sample, samples[0], is_rate).p(two_sided_p(means.values @ weights, *means.spread(weights))))
    return adjusted(np.transpose(found), "holm")

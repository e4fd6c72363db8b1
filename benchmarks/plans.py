"""The planner's power beside the power that studies reach: from true SDs, from large pilots and from small ones."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from benchmarks import SHARED
from testbed.known_truth import plans, real_crowds, trials
from testbed.known_truth.crowds import SHAPES, Crowd
from testbed.known_truth.designs import DESIGNS

SEED = 1
TARGET, PILOTS_WITHIN = 0.8, 0.04
_RATINGS = SHARED / "data" / "ratings"
_LARGE_SDS: dict[str, Any] = {"sd_annotator": 1.5, "sd_query": 1.4, "sd_interaction": 0.5}

PLANNED = {name: crowd for name, crowd in DESIGNS.items() if plans.can_plan(crowd)} | {
    "40 queries, 9, counterbalanced, annotators react differently": Crowd(
        40, (9, 9), (0.5, 0.61), layout="counterbalanced", sd_reaction=0.6
    ),
}
PILOTED: dict[str, Crowd | real_crowds.Trial] = {
    **{f"Small SDs, {shape}": Crowd(100, (1, 1), (0.5, 0.6), shape=shape) for shape in SHAPES},
    **{f"Large SDs, {shape}": Crowd(100, (1, 1), (0.5, 0.62), shape=shape, **_LARGE_SDS) for shape in SHAPES},
    "Ratings 0 to 4": Crowd(100, (1, 1), (2.0, 2.3), cuts=(-2, -0.5, 0.5, 2)),
    "Bluebirds": real_crowds.Trial("Bluebirds", 100, 0.12),
    "POPQUORN": real_crowds.Trial("POPQUORN", 100, 0.12),
    "ConvAbuse": real_crowds.Trial("ConvAbuse", 100, 0.05),
}


def measure(studies: int) -> tuple[list[str], list[str]]:
    """Two tables, and the targets that were missed."""
    if not _RATINGS.is_dir():
        return [], ["plans: the reference data is absent. Put it in ../shared or set CASEBENCH_SHARED"]
    lots, pilots = max(studies // trials.LOT, 1), max(studies // 50, 1)
    with ProcessPoolExecutor() as pool:
        piloting = pool.map(partial(from_small_pilots, pilots=pilots), PILOTED)
        powers = dict(zip(PLANNED, pool.map(partial(planned_and_reached, lots=lots), PLANNED), strict=True))
        piloted = dict(zip(PILOTED, piloting, strict=True))
    lines = [
        f"Plans, in percentages of {lots * trials.LOT:,} studies\n",
        "| Design | Power reached | Planned from SDs | Planned from a large pilot |",
        "|---|--:|--:|--:|",
        *(f"| {name} | {' | '.join(f'{100 * power:.1f}' for power in row)} |" for name, row in powers.items()),
        f"\nPlans for power {TARGET:.0%}, from {pilots:,} pilots of {plans.PILOT_QUERIES} queries\n",
        "| Crowd | Median N | Mean power reached | Its standard error |",
        "|---|--:|--:|--:|",
        *(f"| {name} | {n:g} | {100 * mean:.1f} | {100 * se:.1f} |" for name, (n, mean, se) in piloted.items()),
    ]
    missed = [line for name, row in powers.items() for line in plans.misses(name, PLANNED[name], *row)]
    return lines, missed + [line for name, (_, mean, _) in piloted.items() for line in _pilot_misses(name, mean)]


def planned_and_reached(name: str, lots: int) -> tuple[float, float, float]:
    """The power reached, and that planned from the true SDs and from a large pilot."""
    crowd, studies = PLANNED[name], lots * trials.LOT
    reached = plans.reached_power(crowd, [SEED, list(PLANNED).index(name)], range(lots))
    from_sds, from_pilot = (plans.planned_power(crowd, SEED, studies, from_pilot=own) for own in (False, True))
    return reached, from_sds, from_pilot


def from_small_pilots(name: str, pilots: int) -> tuple[float, float, float]:
    """The median N, the mean power reached, and its standard error."""
    crowd, random = PILOTED[name], np.random.default_rng([SEED, list(PILOTED).index(name)])
    if isinstance(crowd, Crowd):
        source = plans.Source.simulated(crowd)
    else:
        source = plans.Source.real(real_crowds.read_answers(_RATINGS, crowd.crowd), crowd)
    n, power = np.array([plans.plan_from_small_pilot(source, random) for _ in range(pilots)]).T
    return float(np.median(n)), float(power.mean()), float(power.std() / np.sqrt(pilots))


def _pilot_misses(name: str, power: float) -> Iterator[str]:
    if abs(power - TARGET) > PILOTS_WITHIN:
        yield f"{name}: plans from small pilots reach {power:.1%}, over {100 * PILOTS_WITHIN:g} points from the target"

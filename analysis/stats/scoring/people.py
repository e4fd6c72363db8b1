"""How well anything could agree with this panel."""

import numpy as np

from analysis.stats.arrays import Floats, ratio
from analysis.stats.scoring.held_out import HeldOut
from analysis.stats.scoring.metrics import as_fields, labelling
from analysis.stats.scoring.reference import Reference
from analysis.stats.scoring.schemas import HumanBenchmark
from analysis.stats.scoring.uncertainty import Resampler


def human_benchmark(reference: Reference, held_out: HeldOut, resampler: Resampler) -> HumanBenchmark:
    """From the votes under both protocols, since a stated rate cannot be taken apart."""
    panels = reference.votes >= 2
    rate = np.where(reference.fixed, 0, reference.safe_votes / reference.votes)
    noise = rate * (1 - rate) / np.maximum(reference.votes - 1, 1)
    summed = resampler.sums(np.array([panels, rate, rate**2, noise]), panels)
    reliability, bounds = summed.estimate(_reliability, 0, 1)
    ceiling = None if reliability is None else reliability**0.5, bounds and (bounds[0] ** 0.5, bounds[1] ** 0.5)
    smallest = float(reference.votes[panels].min()) if panels.any() else 1
    estimates = labelling(held_out.cells(len(panels)), panels, reference, resampler, smallest)
    estimates["pcc_ceiling"] = ceiling
    return HumanBenchmark(tasks=int(panels.sum()), reliability=reliability, **as_fields(estimates))


def _reliability(sums: Floats) -> Floats:
    """The share of the variance between tasks' rates that is not the noise of drawing a panel."""
    tasks, total, squares, noise = sums
    spread = tasks * squares - total**2
    return 1 - ratio(noise * (tasks - 1), np.where(spread > 1e-10 * tasks * squares, spread, 0))

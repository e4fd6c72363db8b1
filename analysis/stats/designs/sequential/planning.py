"""What a stopping rule is expected to save, before any data."""

from dataclasses import dataclass
from math import sqrt

from analysis.stats.design_schemas.sequential import StoppingRule
from analysis.stats.designs.sequential.boundaries import Paths, boundaries, continuing, futility_boundary
from analysis.stats.designs.sequential.looks import in_order
from analysis.stats.schemas import ALPHA


@dataclass(frozen=True)
class Prospects:
    power: float
    share_of_judgments: float
    share_of_information: float
    ends_at: tuple[float, ...]  # the chance for each look


def expected_information(looks: int, lasting: float) -> list[float]:
    """Return the fraction of the information at each look, where looks come at equal shares of the judgments."""
    times: list[float] = []
    for number in range(1, looks + 1):
        fraction = 1 / (lasting + (1 - lasting) / (number / looks))
        times.append(in_order(fraction, max(times, default=0), looks - number))
    return times


def prospects(
    rule: StoppingRule, drift: float, *, lasting: float = 0, overrun: float = 0, alpha: float = ALPHA
) -> Prospects:
    """Return a stopping rule's power, the share of the study that it should take, and its chance to end at each look.

    For one comparison, by the normal approximation. With several, pass each one's share of `alpha`.

    - `drift` is the true difference over its standard error in the full study.
    - `lasting` is the share of that variance which more judgments would not shrink: the query-by-condition part.
    - `overrun` is the share of the full study's judgments that still comes in after a stop.
    """
    shares = [number / rule.looks for number in range(1, rule.looks + 1)]
    times = expected_information(rule.looks, lasting)
    paths, power, ends_at = Paths(), 0.0, []
    for index, (time, boundary) in enumerate(zip(times, boundaries(rule.spending, times, alpha), strict=True)):
        mean, going = drift * sqrt(time), float(paths.mass.sum())
        power += paths.above(boundary - mean, time) + paths.below(-boundary - mean, time)
        if index + 1 < rule.looks:
            regions = continuing(boundary, futility_boundary(time, alpha) if rule.futility else 0)
            paths = paths.within([(low - mean, high - mean) for low, high in regions], time, times[index + 1])
            going -= float(paths.mass.sum())
        ends_at.append(max(going, 0))
    return Prospects(
        power=min(power, 1),
        share_of_judgments=sum(chance * min(share + overrun, 1) for chance, share in zip(ends_at, shares, strict=True)),
        share_of_information=sum(chance * time for chance, time in zip(ends_at, times, strict=True)),
        ends_at=tuple(ends_at),
    )

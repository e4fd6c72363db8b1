"""Where the parts of the power curve go. It is plain SVG, since it is drawn anew at each keystroke."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import floor, log10

from analysis.stats.power.design.sketch_result import Size

_MOST_TICKS = 5


@dataclass(frozen=True)
class Curve:
    """Every place is a percentage of the plot, from its left or its top."""

    line: str
    target: str
    mark: tuple[str, str] | None
    rows: list[tuple[str, str]]  # each tick's place and words
    columns: list[tuple[str, str]]


def laid_out(sizes: Sequence[Size], target: float, chosen: Size | None) -> Curve:
    """Return the curve of power against annotators, with a line at the target and a mark at the chosen size."""
    most = sizes[-1].annotators

    def across(annotators: int) -> str:
        return f"{100 * annotators / most:.1f}"

    def down(power: float | None) -> str:
        return f"{100 - 100 * (power or 0):.1f}"

    unit = 10 ** max(floor(log10(most / _MOST_TICKS)), 0)
    step = next(unit * factor for factor in (1, 2, 5, 10) if most / (unit * factor) <= _MOST_TICKS)
    return Curve(
        line=" ".join(f"{across(size.annotators)},{down(size.power)}" for size in sizes),
        target=down(target),
        mark=(across(chosen.annotators), down(chosen.power)) if chosen else None,
        rows=[(down(fifth / 5), f"{fifth / 5:.0%}") for fifth in range(6)],
        columns=[(across(tick), f"{tick:,}") for tick in range(0, most + 1, step)],
    )

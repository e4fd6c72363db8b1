"""Where a value falls on an axis, and which values are marked on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil, floor, log10
from typing import Any

from analysis.reports.presentation.figures import Figure
from analysis.reports.presentation.svg.canvas import plain, width_of


@dataclass(frozen=True)
class Axis:
    options: dict[str, Any]
    first: float
    last: float
    categories: dict[str, int]
    start: float = 0  # in pixels
    end: float = 1

    @property
    def title(self) -> str:
        return plain(self.options.get("title", {}).get("text", ""))

    @property
    def unit(self) -> float:
        """The pixels from one whole number or category to the next."""
        return abs((self.end - self.start) / (self.last - self.first))

    @property
    def widest_label(self) -> float:
        return max((width_of(words) for _, words in self.ticks()), default=0)

    def between(self, start: float, end: float) -> "Axis":
        return replace(self, start=start, end=end)

    def at(self, value: float | str) -> float:
        number = self.categories[value] if isinstance(value, str) else value
        return self.start + (number - self.first) / (self.last - self.first) * (self.end - self.start)

    def ticks(self) -> list[tuple[float, str]]:
        if self.categories:
            return [(position, plain(name)) for name, position in self.categories.items()]
        step = self.options.get("dtick") or _round_step(self.last - self.first)
        values = [count * step for count in range(ceil(self.first / step), floor(self.last / step) + 1)]
        if 0 < len(self.options.get("tickvals", ())) <= 20:
            values, step = self.options["tickvals"], 1
        digits = -floor(log10(step) + 1e-9)
        is_share = self.options.get("tickformat", "").endswith("%")
        form = f"z.{max(digits - 2, 0)}%" if is_share else f"z,.{max(digits, 0)}f"
        return [(value, format(value, form).replace("-", "\N{MINUS SIGN}")) for value in values]


def axis_of(letter: str, options: dict[str, Any], traces: Sequence[Figure], shapes: Sequence[Figure]) -> Axis:
    values = [value for trace in traces for value in trace[letter]]
    if any(isinstance(value, str) for value in values):
        names = dict.fromkeys([*options.get("categoryarray", ()), *values])
        # Rows read from the top.
        ends = (-0.5, len(names) - 0.5) if letter == "x" else (len(names) - 0.5, -0.5)
        return Axis(options, *ends, {name: position for position, name in enumerate(names)})
    if "range" in options:
        return Axis(options, options["range"][0], options["range"][1], {})
    values += [end for trace in traces for bounds in error_bars(trace, letter) for end in bounds]
    values += [shape[letter + end] for shape in shapes if shape.get(f"{letter}ref") != "paper" for end in "01"]
    if any(trace["type"] == "bar" for trace in traces):
        top = max([*values, 1]) * 1.05
        return Axis({"dtick": max(_round_step(top), 1), **options}, 0, top, {})
    values += [0] * (options.get("rangemode") == "tozero" or not values)
    margin = (max(values) - min(values)) * 0.06
    margin = margin if margin > 1e-9 * max(map(abs, [*values, 1])) else max(abs(values[0]) * 0.05, 0.05)
    return Axis(options, min(values) - margin, max(values) + margin, {})


def error_bars(trace: Figure, letter: str) -> Iterator[tuple[float, float]]:
    if errors := trace.get(f"error_{letter}"):
        for value, below, above in zip(trace[letter], errors["arrayminus"], errors["array"], strict=True):
            yield value - below, value + above


def _round_step(span: float) -> float:
    power = 10.0 ** floor(log10(span / 7))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= span / 7)

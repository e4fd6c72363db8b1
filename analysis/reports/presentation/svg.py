"""Draws a report's figures as SVG, with no browser. It knows the part of Plotly's JSON that they use, and no more.

Whatever is written goes in as text, never as markup.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from html import unescape
from math import ceil, floor, log10
from textwrap import wrap
from typing import Any
from unicodedata import east_asian_width
from xml.etree.ElementTree import Element, SubElement, tostring

from analysis.common.vocabulary import shortened
from analysis.reports.presentation.figures import COLOURS, Figure

INK, MUTED, GRID = "#1b2430", "#566173", "#dfe3e9"
FONT_SIZE = 12
# A label of a row or a panel wraps, so that the plot keeps its share of the picture. Others are only cut short.
_LONGEST_LABEL, _LONGEST_WRAPPED, _LINE_LENGTH = 70, 200, 44
# In a legend, where a comparison has two names that are already cut short.
_LONGEST_KEY = 90
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
# Outlines of radius 1. A symbol that is not here is a circle.
_SYMBOLS: dict[str, list[tuple[float, float]]] = {
    "square": [(-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)],
    "diamond": [(0, -1.3), (1.3, 0), (0, 1.3), (-1.3, 0)],
    "triangle-up": [(0, -1.2), (1.2, 0.9), (-1.2, 0.9)],
    "star": [(0, -1.4), (0.8, 1.1), (-1.3, -0.4), (1.3, -0.4), (-0.8, 1.1)],
}
_STROKES: dict[str, list[tuple[float, ...]]] = {
    "x": [(-1, -1, 1, 1), (-1, 1, 1, -1)],
    "cross": [(-1.2, 0, 1.2, 0), (0, -1.2, 0, 1.2)],
}
_HATCHES = {"/": "M0 6L6 0", ".": "M2.4 3h1.2", "x": "M0 6L6 0M0 0L6 6", "-": "M0 3h6", "|": "M3 0v6", "\\": "M0 0L6 6"}
_EDGE, _LINE, _LEADING = 12, 20, 14
_SLANT, _SLANT_RISE, _SLANT_RUN = -40, 0.65, 0.77


def plain(label: str, longest: int = _LONGEST_LABEL) -> str:
    """A figure's labels are escaped for Plotly."""
    return shortened(_NOT_XML.sub(" ", unescape(label)), longest)


def wrapped(label: str, length: int = _LINE_LENGTH) -> str:
    return "\n".join(wrap(plain(label, _LONGEST_WRAPPED), length))


def height_of(words: str) -> int:
    """What its lines add to the height of one."""
    return _LEADING * words.count("\n")


def width_of(words: str) -> float:
    """A generous guess, since the reader's machine picks the font."""
    if "\n" in words:
        return max(map(width_of, words.split("\n")))
    ems = (1 if east_asian_width(sign) in "WF" or sign in "MW@" else 0.72 if sign.isupper() else 0.56 for sign in words)
    return FONT_SIZE * sum(ems)


class Canvas:
    def __init__(self, title: str) -> None:
        self._root = Element("svg", xmlns="http://www.w3.org/2000/svg", role="img")
        self._root.attrib |= {"font-family": "Helvetica, Arial, sans-serif", "font-size": str(FONT_SIZE)}
        SubElement(self._root, "title").text = _NOT_XML.sub(" ", title)
        self.add("rect", width="100%", height="100%", fill="#fff")
        self._hatches: dict[tuple[str, str], str] = {}

    def add(self, tag: str, parent: Element | None = None, /, **attributes: object) -> Element:
        values = {
            name.replace("_", "-"): f"{value:z.2f}" if isinstance(value, float) else str(value)
            for name, value in attributes.items()
        }
        return SubElement(self._root if parent is None else parent, tag, values)

    def line(self, x1: float, y1: float, x2: float, y2: float, colour: str, width: float = 1, **more: object) -> None:
        self.add("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=colour, stroke_width=width, **more)

    def text(self, x: float, y: float, words: str, anchor: str = "middle", angle: int = 0, **more: object) -> None:
        """`y` is the middle of its lines."""
        turned = {"transform": f"rotate({angle} {x:.2f} {y:.2f})"} if angle else {}
        style: dict[str, object] = {"fill": INK, **turned, **more}
        for index, line in enumerate(words.split("\n")):
            down = y + 4 + index * _LEADING - height_of(words) / 2
            self.add("text", x=x, y=down, text_anchor=anchor, **style).text = line

    def marker(self, x: float, y: float, symbol: str, size: float, colour: str, opacity: float = 1) -> None:
        radius = size / 2
        if symbol in _STROKES:
            for x1, y1, x2, y2 in _STROKES[symbol]:
                self.line(x + x1 * radius, y + y1 * radius, x + x2 * radius, y + y2 * radius, colour, 2.5)
        elif symbol == "circle-open":
            self.add("circle", cx=x, cy=y, r=radius, fill="#fff", stroke=colour, stroke_width=1.5)
        elif symbol in _SYMBOLS:
            points = " ".join(f"{x + across * radius:.2f},{y + down * radius:.2f}" for across, down in _SYMBOLS[symbol])
            self.add("polygon", points=points, fill=colour)
        else:
            self.add("circle", cx=x, cy=y, r=radius, fill=colour, fill_opacity=opacity)

    def hatched(self, colour: str, shape: str) -> str:
        """A fill."""
        if shape not in _HATCHES:
            return colour
        if (colour, shape) not in self._hatches:
            name = self._hatches[colour, shape] = f"hatch-{len(self._hatches)}"
            pattern = self.add("pattern", id=name, width=6, height=6, patternUnits="userSpaceOnUse")
            self.add("rect", pattern, width=6, height=6, fill=colour)
            self.add("path", pattern, d=_HATCHES[shape], stroke="#fff", stroke_width=1.2)
        return f"url(#{self._hatches[colour, shape]})"

    def finished(self, width: float, height: float) -> bytes:
        self._root.attrib |= {"width": f"{width:.0f}", "height": f"{height:.0f}"}
        self._root.set("viewBox", f"0 0 {width:.0f} {height:.0f}")
        return tostring(self._root, encoding="unicode").encode() + b"\n"


@dataclass(frozen=True)
class Axis:
    options: dict[str, Any]
    first: float
    last: float
    categories: Mapping[str, float]
    is_upright: bool
    start: float = 0  # in pixels
    end: float = 1
    headings: Sequence[float] = ()  # the positions of the rows that head those beneath them
    rules: Sequence[float] = ()  # and of the lines between the other rows

    @property
    def title(self) -> str:
        return wrapped(
            self.options.get("title", {}).get("text", ""), _LINE_LENGTH if self.is_upright else _LONGEST_LABEL
        )

    @property
    def unit(self) -> float:
        """The pixels from one whole number or category to the next."""
        return abs((self.end - self.start) / (self.last - self.first))

    @property
    def widest_label(self) -> float:
        bold = dict.fromkeys(self.headings, 1.1)
        return max((width_of(words) * bold.get(value, 1) for value, words in self.ticks()), default=0)

    def between(self, start: float, end: float) -> "Axis":
        return replace(self, start=start, end=end)

    def at(self, value: float | str) -> float:
        number = self.categories[value] if isinstance(value, str) else value
        return self.start + (number - self.first) / (self.last - self.first) * (self.end - self.start)

    def ticks(self) -> list[tuple[float, str]]:
        if self.categories:
            names = self.options.get("ticktext", self.categories)
            return [
                (position, wrapped(name) if self.is_upright else plain(name))
                for name, position in zip(names, self.categories.values(), strict=True)
            ]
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
        return Axis(options, *ends, {name: position for position, name in enumerate(names)}, letter == "y")
    if "range" in options:
        return Axis(options, options["range"][0], options["range"][1], {}, letter == "y")
    values += [end for trace in traces for bounds in error_bars(trace, letter) for end in bounds]
    values += [shape[letter + end] for shape in shapes if shape.get(f"{letter}ref") != "paper" for end in "01"]
    if any(trace["type"] == "bar" for trace in traces):
        values += map(sum, zip(*(trace["x"] for trace in traces), strict=True)) if letter == "x" else ()
        top = max([*values, 1]) * 1.05
        return Axis({"dtick": max(_round_step(top), 1), **options}, 0, top, {}, letter == "y")
    values += [0] * (options.get("rangemode") == "tozero" or not values)
    margin = (max(values) - min(values)) * 0.06
    margin = margin if margin > 1e-9 * max(map(abs, [*values, 1])) else max(abs(values[0]) * 0.05, 0.05)
    return Axis(options, min(values) - margin, max(values) + margin, {}, letter == "y")


def outlined(options: dict[str, Any], headings: Sequence[int], row_height: int) -> Axis:
    """Rows under headings, each as high as its own label needs. One unit is `row_height`."""
    middles, rules, bottom = [], [], 0.0
    for row, label in enumerate(options["ticktext"]):
        if row not in headings and row - 1 not in headings:
            rules.append(bottom)
        height = max(_LINE + height_of(wrapped(label)), 0 if row in headings else row_height) / row_height
        bottom += height + (8 / row_height if row and row in headings else 0)
        middles.append(bottom - height / 2)
    positions = dict(zip(options["categoryarray"], middles, strict=True))
    return Axis(options, bottom, 0, positions, True, headings=[middles[row] for row in headings], rules=rules)


def error_bars(trace: Figure, letter: str) -> Iterator[tuple[float, float]]:
    if errors := trace.get(f"error_{letter}"):
        for value, below, above in zip(trace[letter], errors["arrayminus"], errors["array"], strict=True):
            yield value - below, value + above


def _round_step(span: float) -> float:
    power = 10.0 ** floor(log10(span / 7))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= span / 7)


def draw_traces(canvas: Canvas, traces: Sequence[Figure], x: Axis, y: Axis, side_by_side: bool) -> None:
    # Those that are centred come last.
    series = sum(not trace.get("meta", {}).get("centred") for trace in traces)
    for index, trace in enumerate(traces):
        # From the middle of a category, as a share of the room that its traces have.
        place = (index + 0.5) / series - 0.5 if index < series else 0
        if trace["type"] == "scatter":
            _points(canvas, trace, x, y, place * 0.7 * y.unit if side_by_side else 0)
        elif trace["type"] == "bar" and y.categories:
            _stacked_bars(canvas, traces[: index + 1], x, y)
        elif trace["type"] == "bar":
            _bars(canvas, trace, x, y, place * 0.8 * x.unit, 0.8 * x.unit / len(traces))
        else:
            _cells(canvas, trace, x, y)


def draw_shape(canvas: Canvas, shape: Figure, x: Axis, y: Axis) -> None:
    left, right = x.at(shape["x0"]), x.at(shape["x1"])
    bottom, top = (y.start, y.end) if shape.get("yref") == "paper" else (y.at(shape["y0"]), y.at(shape["y1"]))
    if shape["type"] == "line":
        canvas.line(left, bottom, right, top, MUTED, stroke_dasharray="2 3")
    else:
        canvas.add("rect", x=left, y=top, width=right - left, height=bottom - top, fill="#808080", fill_opacity=0.2)


def draw_key(canvas: Canvas, trace: Figure, x: float, y: float) -> None:
    """Its sign in the legend."""
    if trace["type"] == "bar":
        canvas.add("rect", x=x - 6, y=y - 6, width=12, height=12, fill=_fill(canvas, trace))
    else:
        canvas.marker(x, y, trace["marker"]["symbol"], 9, trace["marker"]["color"])


def _points(canvas: Canvas, trace: Figure, x: Axis, y: Axis, shift: float) -> None:
    style = trace.get("marker", {})
    colour, size = style.get("color", COLOURS[0]), style.get("size", 7)
    points = [(x.at(across), y.at(up) + shift) for across, up in zip(trace["x"], trace["y"], strict=True)]
    if "lines" in trace["mode"]:
        path = " ".join(f"{across:.2f},{up:.2f}" for across, up in points)
        canvas.add("polyline", points=path, fill="none", stroke=colour, stroke_width=2)
    for (_, up), (low, high) in zip(points, error_bars(trace, "x"), strict=False):
        canvas.line(x.at(low), up, x.at(high), up, colour, 1.5)
    for (across, _), (low, high) in zip(points, error_bars(trace, "y"), strict=False):
        canvas.line(across, y.at(low), across, y.at(high), colour, 1.5, stroke_opacity=0.4)
    sizes, opacity = (size, style.get("opacity", 0.7)) if isinstance(size, list) else ([size] * len(points), 1)
    for (across, up), own in zip(points, sizes, strict=True):
        canvas.marker(across, up, style.get("symbol", "circle"), own, colour, opacity)


def _bars(canvas: Canvas, trace: Figure, x: Axis, y: Axis, shift: float, width: float) -> None:
    for name, count in zip(trace["x"], trace["y"], strict=True):
        left, top = x.at(name) + shift - width / 2, y.at(count)
        canvas.add("rect", x=left, y=top, width=width, height=y.at(0) - top, fill=_fill(canvas, trace))


def _stacked_bars(canvas: Canvas, traces: Sequence[Figure], x: Axis, y: Axis) -> None:
    """The last trace's, after those of the others."""
    for name, *before, count in zip(traces[-1]["y"], *(trace["x"] for trace in traces), strict=True):
        box = {"x": x.at(sum(before)), "y": y.at(name) - 9, "width": x.at(count) - x.at(0), "height": 18}
        canvas.add("rect", **box, fill=_fill(canvas, traces[-1]))


def _fill(canvas: Canvas, trace: Figure) -> str:
    return canvas.hatched(trace["marker"]["color"], trace["marker"]["pattern"]["shape"])


def _cells(canvas: Canvas, trace: Figure, x: Axis, y: Axis) -> None:
    """A heat map, shaded as figures.shades has it: from clear at 0 to one colour."""
    most = max((value for line in trace["z"] for value in line if value is not None), default=0) or 1
    colour = "#" + bytes(map(int, trace["colorscale"][1][1].removeprefix("rgba(").split(",")[:3])).hex()
    width, height = (
        (axis.unit if axis.categories else abs(axis.at(values[1]) - axis.at(values[0]))) - 1
        for axis, values in ((x, trace["x"]), (y, trace["y"]))
    )
    for row, line in zip(trace["y"], trace["z"], strict=True):
        for column, value in zip(trace["x"], line, strict=True):
            if value is None:
                continue
            box = {"x": x.at(column) - width / 2, "y": y.at(row) - height / 2, "width": width, "height": height}
            canvas.add("rect", **box, fill=colour, fill_opacity=0.03 + 0.82 * value / most)
            if "texttemplate" in trace:
                canvas.text(x.at(column), y.at(row), f"{value:.0f}", font_size=11)


@dataclass(frozen=True)
class _Panel:
    traces: list[Figure]
    shapes: list[Figure]
    x: Axis
    y: Axis
    title: str

    @property
    def is_a_table(self) -> bool:
        """A heat map of names against names, whose columns are headed at the top."""
        return bool(self.x.categories and self.y.categories)

    @property
    def is_tall(self) -> bool:
        """It has its scale at the top as well."""
        return bool(self.y.headings) and len(self.y.categories) > 25


def render(figure: Figure, title: str, banner: str = "") -> bytes:
    layout, panels, canvas = figure["layout"], _panels(figure), Canvas(f"{banner} {title}".strip())
    columns = min(layout.get("grid", {}).get("columns", 1), len(panels))
    width, height = _size(panels[0], layout)
    left = _EDGE + max(
        panel.y.widest_label + 8 + _LINE * bool(panel.y.title) + height_of(panel.y.title) for panel in panels
    )
    heads = panels[0].x.widest_label * panels[0].is_a_table
    above = _SLANT_RISE * heads + _LINE * (panels[0].is_a_table or panels[0].is_tall or bool(panels[0].title))
    above += max(height_of(panel.title) for panel in panels)
    # A title may be wider than its panel.
    spill = max(0, *((width_of(words) - width) / 2 for panel in panels for words in (panel.title, panel.x.title)))
    left, pitch = max(left, spill + _EDGE), width + max(2 * spill + _EDGE, 48)
    whole = left + (columns - 1) * pitch + width + max(_SLANT_RUN * heads, spill, _EDGE) + _EDGE
    whole, top = max(whole, 1.1 * width_of(banner) + 2 * _EDGE), float(_EDGE)
    if banner:
        canvas.text(_EDGE, top + 6, banner, "start", fill="#8a5a00", font_weight="bold")
        top += _LINE + 4
    if layout.get("showlegend"):
        top, whole = _legend(canvas, figure["data"], top, whole)
    drop = above + height + (0 if panels[0].is_a_table else 2 * _LINE + 6 + height_of(panels[0].x.title))
    for index, panel in enumerate(panels):
        across, down = left + index % columns * pitch, top + above + index // columns * drop
        x, y = panel.x.between(across, across + width), panel.y.between(down + height, down)
        _frame(canvas, panel, x, y)
        for shape in panel.shapes:
            draw_shape(canvas, shape, x, y)
        draw_traces(canvas, panel.traces, x, y, layout.get("scattermode") == "group")
    return canvas.finished(whole, top + ((len(panels) - 1) // columns + 1) * drop + _EDGE)


def _panels(figure: Figure) -> list[_Panel]:
    layout, panels = figure["layout"], []
    for name in dict.fromkeys(trace.get("xaxis", "x") for trace in figure["data"]):
        traces = [trace for trace in figure["data"] if trace.get("xaxis", "x") == name]
        shapes = [shape for shape in layout.get("shapes", ()) if shape.get("xref", "x") == name]
        x, y = (axis_of(letter, layout[f"{letter}axis{name[1:]}"], traces, shapes) for letter in "xy")
        if headings := layout.get("meta", {}).get("headings"):
            y = outlined(layout["yaxis"], headings, layout["meta"]["rowHeight"])
        title = next((wrapped(note["text"], 32) for note in layout.get("annotations", ()) if note["xref"] == name), "")
        panels.append(_Panel(traces, shapes, x, y, title))
    return panels


def _size(panel: _Panel, layout: Figure) -> tuple[float, float]:
    if "grid" in layout:
        return 200, 200
    if panel.y.headings:
        return 440, panel.y.first * layout["meta"]["rowHeight"]
    row = _LINE + max((height_of(words) for _, words in panel.y.ticks()), default=0)
    if panel.is_a_table:
        return 36 * len(panel.x.categories), row * len(panel.y.categories)
    if panel.y.categories:
        series = len(panel.traces) if layout.get("scattermode") == "group" else 1
        return 440, len(panel.y.categories) * max(row + 6, 8 + 12 * series)
    if "scaleanchor" in panel.y.options:
        return 360, 360
    return max(480, len(panel.x.categories) * (panel.x.widest_label + 4)), 240


def _legend(canvas: Canvas, traces: list[Figure], top: float, whole: float) -> tuple[float, float]:
    """Returns where it ends, and the width that the picture then needs."""
    across = float(_EDGE)
    for trace in (trace for trace in traces if trace["x"]):
        room = width_of(name := plain(trace["name"], _LONGEST_KEY)) + 34
        if across + room > whole and across > _EDGE:
            across, top = _EDGE, top + _LINE
        draw_key(canvas, trace, across + 6, top + 6)
        canvas.text(across + 18, top + 6, name, "start")
        across += room
        whole = max(whole, across)
    return top + _LINE + 4, whole


def _frame(canvas: Canvas, panel: _Panel, x: Axis, y: Axis) -> None:
    for value, words in x.ticks():
        if panel.is_a_table:
            canvas.text(x.at(value), y.end - 8, words, "start", _SLANT)
            continue
        canvas.text(x.at(value), y.start + 12, words)
        if panel.is_tall:
            canvas.text(x.at(value), y.end - 12, words)
        if not x.categories:
            is_zero = value == 0 and x.options.get("zeroline", True)
            canvas.line(x.at(value), y.start, x.at(value), y.end, MUTED if is_zero else GRID)
    for value, words in y.ticks():
        if value in y.headings:
            canvas.text(x.start - 8, y.at(value), words, "end", font_weight="bold")
            band = {"x": x.start, "y": y.at(value) - 9, "width": x.end - x.start, "height": 18}
            canvas.add("rect", **band, fill="#808080", fill_opacity=0.14)
            continue
        canvas.text(x.start - 8, y.at(value), words, "end")
        if not (panel.is_a_table or y.headings):
            canvas.line(x.start, y.at(value), x.end, y.at(value), GRID)
    for value in y.rules:
        canvas.line(x.start, y.at(value), x.end, y.at(value), GRID, 0.5)
    middle = (x.start + x.end) / 2
    if panel.title:
        canvas.text(middle, y.end - 12 - height_of(panel.title) / 2, panel.title, font_weight="bold")
    if x.title:
        canvas.text(middle, y.start + 12 + _LINE + height_of(x.title) / 2, x.title)
    if y.title:
        canvas.text(
            x.start - y.widest_label - _LINE - height_of(y.title) / 2, (y.start + y.end) / 2, y.title, angle=-90
        )

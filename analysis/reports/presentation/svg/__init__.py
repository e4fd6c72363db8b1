"""Draws a report's figures as SVG, with no browser. It knows the part of Plotly's JSON that they use, and no more."""

from dataclasses import dataclass

from analysis.reports.presentation.figures import Figure
from analysis.reports.presentation.svg.axes import Axis, axis_of
from analysis.reports.presentation.svg.canvas import GRID, MUTED, Canvas, plain, width_of
from analysis.reports.presentation.svg.marks import draw_key, draw_shape, draw_traces

_EDGE, _LINE = 12, 20
_SLANT, _SLANT_RISE, _SLANT_RUN = -40, 0.65, 0.77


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


def render(figure: Figure, title: str, banner: str = "") -> bytes:
    layout, panels, canvas = figure["layout"], _panels(figure), Canvas(f"{banner} {title}".strip())
    columns = min(layout.get("grid", {}).get("columns", 1), len(panels))
    width, height = _size(panels[0], layout)
    left = _EDGE + max(panel.y.widest_label + 8 + _LINE * bool(panel.y.title) for panel in panels)
    heads = panels[0].x.widest_label * panels[0].is_a_table
    above = _SLANT_RISE * heads + _LINE * (panels[0].is_a_table or bool(panels[0].title))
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
    drop = above + height + (0 if panels[0].is_a_table else 2 * _LINE + 6)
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
        title = next((plain(note["text"]) for note in layout.get("annotations", ()) if note["xref"] == name), "")
        panels.append(_Panel(traces, shapes, x, y, title))
    return panels


def _size(panel: _Panel, layout: Figure) -> tuple[float, float]:
    if "grid" in layout:
        return 200, 200
    if panel.is_a_table:
        return 36 * len(panel.x.categories), 20 * len(panel.y.categories)
    if panel.y.categories:
        series = len(panel.traces) if layout.get("scattermode") == "group" else 1
        return 440, len(panel.y.categories) * max(26, 8 + 12 * series)
    if "scaleanchor" in panel.y.options:
        return 360, 360
    return max(480, len(panel.x.categories) * (panel.x.widest_label + 4)), 240


def _legend(canvas: Canvas, traces: list[Figure], top: float, whole: float) -> tuple[float, float]:
    """Returns where it ends, and the width that the picture then needs."""
    across = float(_EDGE)
    for trace in (trace for trace in traces if trace["x"]):
        room = width_of(name := plain(trace["name"])) + 34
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
        if not x.categories:
            is_zero = value == 0 and x.options.get("zeroline", True)
            canvas.line(x.at(value), y.start, x.at(value), y.end, MUTED if is_zero else GRID)
    for value, words in y.ticks():
        canvas.text(x.start - 8, y.at(value), words, "end")
        if not panel.is_a_table:
            canvas.line(x.start, y.at(value), x.end, y.at(value), GRID)
    middle = (x.start + x.end) / 2
    if panel.title:
        canvas.text(middle, y.end - 12, panel.title, font_weight="bold")
    if x.title:
        canvas.text(middle, y.start + 12 + _LINE, x.title)
    if y.title:
        canvas.text(x.start - y.widest_label - _LINE, (y.start + y.end) / 2, y.title, angle=-90)

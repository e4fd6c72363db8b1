"""What is drawn between a pair of axes."""

from collections.abc import Sequence

from analysis.reports.presentation.figures import COLOURS, Figure
from analysis.reports.presentation.svg.axes import Axis, error_bars
from analysis.reports.presentation.svg.canvas import MUTED, Canvas


def draw_traces(canvas: Canvas, traces: Sequence[Figure], x: Axis, y: Axis, side_by_side: bool) -> None:
    for index, trace in enumerate(traces):
        # From the middle of a category, as a share of the room that its traces have.
        place = (index + 0.5) / len(traces) - 0.5
        if trace["type"] == "scatter":
            _points(canvas, trace, x, y, place * 0.7 * y.unit if side_by_side else 0)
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

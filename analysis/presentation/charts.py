"""Plotly figures as plain JSON. The page's script adds the colours of the light or dark theme."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from analysis.presentation.tables import rate_name
from analysis.stats.power.result import PowerAnalysis
from analysis.stats.report import Interval, Report

Figure = dict[str, Any]
# Okabe and Ito's palette, with a marker shape for each so that colour is never the only signal.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "x", "cross", "star")
_PATTERNS = ("", "/", ".", "x", "-", "|")
_RATE_AXIS = {"range": [-0.02, 1.02], "zeroline": False}
_MOST_CATEGORIES = 60


def progress(conditions: Mapping[str, Mapping[str, Any]]) -> Figure:
    parts = {
        "Usable": ([row["usable"] for row in conditions.values()], _COLOURS[0], ""),
        "Being answered": ([row["leased"] for row in conditions.values()], _COLOURS[4], "/"),
        "Still to do": (
            [max((row["wanted"] or 0) - row["usable"] - row["leased"], 0) for row in conditions.values()],
            "rgba(128,128,128,0.3)",
            "",
        ),
    }
    bars = [
        {
            "type": "bar",
            "orientation": "h",
            "name": name,
            "x": counts,
            "y": list(map(_text, conditions)),
            "marker": {"color": colour, "pattern": {"shape": pattern}},
        }
        for name, (counts, colour, pattern) in parts.items()
    ]
    return _by_rows(bars, len(conditions), {"title": {"text": "Judgments"}}, barmode="stack", showlegend=True)


def condition_rates(report: Report) -> Figure:
    traces = [_dots([(name, rate.rate, rate.ci)], i, name) for i, (name, rate) in enumerate(report.conditions.items())]
    return _by_rows(traces, len(traces), _rate_axis(report))


def differences(report: Report) -> Figure:
    rows = [(f"{row.a} minus {row.b}", row.difference, row.ci) for row in report.comparisons]
    axis = {"title": {"text": "Difference in rate, with 95% interval"}, "rangemode": "tozero", "zerolinewidth": 2}
    return _by_rows([_dots(rows, 0, "Difference")], len(rows), axis)


def category_rates(report: Report) -> Figure | None:
    """Ranked by the first condition's rate. None where there are too many to read."""
    names = {rate.category for rate in report.category_rates}
    if not 0 < len(names) <= _MOST_CATEGORIES:
        return None
    ranked = sorted(report.category_rates, key=lambda rate: -(rate.rate or 0))
    traces = [
        _dots([(rate.category, rate.rate, rate.ci) for rate in ranked if rate.condition == name], index, name)
        for index, name in enumerate(report.conditions)
    ]
    row_height = 4 + 14 * min(len(traces), 5)
    return _by_rows(
        traces, len(names), _rate_axis(report), row_height, scattermode="group", scattergap=0.45, showlegend=True
    )


def task_rates(report: Report) -> Figure | None:
    """How many tasks fall in each tenth of the scale."""
    if len(report.conditions) > len(_PATTERNS):
        return None
    counts = {name: [0] * 10 for name in report.conditions}
    for task in report.task_rates:
        counts[task.condition][min(int((task.rate or 0) * 10 + 1e-9), 9)] += 1
    bars = [
        {
            "type": "bar",
            "name": _text(name),
            "x": [f"{tenth / 10:g} to {(tenth + 1) / 10:g}" for tenth in range(10)],
            "y": tasks,
            "marker": {"color": _COLOURS[index], "pattern": {"shape": _PATTERNS[index], "fillmode": "overlay"}},
        }
        for index, (name, tasks) in enumerate(counts.items())
    ]
    axes = {
        "xaxis": {"title": {"text": _text(f"{rate_name(report)} of the task")}},
        "yaxis": {"title": {"text": "Tasks"}},
    }
    return {"data": bars, "layout": {"height": 320, "showlegend": True, **axes}}


def power_curve(analysis: PowerAnalysis, unit: str) -> Figure:
    curve = {
        "type": "scatter",
        "mode": "lines",
        "name": "Power",
        "x": [point.n for point in analysis.curve],
        "y": [point.power for point in analysis.curve],
        "line": {"color": _COLOURS[0]},
    }
    chosen = {
        "type": "scatter",
        "mode": "markers+text",
        "name": "This plan",
        "x": [analysis.n],
        "y": [analysis.power],
        "text": [f"n = {analysis.n:,}"],
        "textposition": "bottom right",
        "marker": {"color": _COLOURS[1], "size": 11},
    }
    level = analysis.options["power"]
    target = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": level, "y1": level}
    layout = {
        "height": 320,
        "showlegend": False,
        "xaxis": {"title": {"text": f"n {unit}"}},
        "yaxis": {"title": {"text": "Power"}, **_RATE_AXIS},
        "shapes": [target | {"line": {"dash": "dot", "width": 1, "color": "gray"}}],
    }
    return {"data": [curve, chosen], "layout": layout}


def _text(name: str) -> str:
    # Plotly reads a subset of HTML in its labels.
    return escape(name, quote=False)


def _rate_axis(report: Report) -> dict[str, Any]:
    return {"title": {"text": _text(f"{rate_name(report)}, with 95% interval")}, **_RATE_AXIS}


def _dots(rows: Sequence[tuple[str, float | None, Interval | None]], series: int, name: str) -> dict[str, Any]:
    known = [(label, value, ci or (value, value)) for label, value, ci in rows if value is not None]
    colour = _COLOURS[series % len(_COLOURS)]
    return {
        "type": "scatter",
        "mode": "markers",
        "orientation": "h",
        "name": _text(name),
        "y": [_text(label) for label, _, _ in known],
        "x": [value for _, value, _ in known],
        "error_x": {
            "array": [high - value for _, value, (_, high) in known],
            "arrayminus": [value - low for _, value, (low, _) in known],
            "color": colour,
            "thickness": 1.5,
            "width": 0,
        },
        "marker": {"color": colour, "symbol": _SYMBOLS[series % len(_SYMBOLS)], "size": 9},
        "hovertemplate": "%{y}: %{x:.3f}",
    }


def _by_rows(
    traces: list[dict[str, Any]], rows: int, xaxis: dict[str, Any], row_height: int = 36, **layout: object
) -> Figure:
    yaxis = {"type": "category", "range": [rows - 0.5, -0.5], "ticksuffix": "  "}
    height = 80 + row_height * rows + (40 if layout.get("showlegend") else 0)
    return {"data": traces, "layout": {"height": height, "showlegend": False, "xaxis": xaxis, "yaxis": yaxis, **layout}}

"""Dot-and-whisker charts with a row for each level, under its factor."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from analysis.reports.presentation.figures import Figure, axis, dots, text
from analysis.stats.finding.words import Words
from analysis.stats.report import Report
from analysis.stats.schemas import Interval

# A series' estimates with their intervals, by factor and level.
Estimates = Mapping[tuple[str, str], tuple[float | None, Interval | None]]
# As in "5%", "<$10" or "75-95 years": a sign, the first number, and a unit.
_AMOUNT = re.compile(r"([<>]?)=? ?[$£€]?(-?\d+(?:\.\d+)?)(?: ?- ?\d+(?:\.\d+)?)?\+?(\D*)")
_REFERENCE = {"color": "#7d8593", "symbol": "circle-open", "size": 8, "line": {"width": 1.5}}


def levels_of(report: Report) -> dict[str, list[str]]:
    """Return each factor's levels, with the factor that explains most first."""
    found: dict[str, list[str]] = {row.factor: [] for row in report.factor_tests}
    for row in report.marginal_means:
        found.setdefault(row.factor, []).append(row.level)
    return {factor: _in_order(levels) for factor, levels in found.items()}


def _in_order(levels: list[str]) -> list[str]:
    """Amounts in one unit go from least to most, since a file has them as they were met. Others keep their order."""
    amounts = [found for level in levels if (found := _AMOUNT.fullmatch(level))]
    if len(amounts) < len(levels) or len({found[3] for found in amounts}) > 1:
        return levels
    return [found[0] for found in sorted(amounts, key=lambda own: (float(own[2]), ("<", "", ">").index(own[1])))]


def compared_levels(report: Report) -> dict[str, list[str]]:
    """Return the same without any factor that has only one level, and so no effects."""
    return {factor: levels for factor, levels in levels_of(report).items() if levels[1:]}


def effects_chart(
    report: Report, levels: Mapping[str, Sequence[str]], series: Mapping[str, Estimates]
) -> Figure | None:
    """Return the chart of these levels' effects, with each reference as a ring at zero."""
    words = Words(report)
    title = f"Effect on the {words.measure}, in {words.unit}, with 95% interval"
    references = {row.factor: row.reference for row in report.factor_tests}
    return _chart(words, levels, series, axis(title, zerolinewidth=2), references)


def means_chart(report: Report, levels: Mapping[str, Sequence[str]], series: Mapping[str, Estimates]) -> Figure | None:
    """Return the chart of these levels' marginal means."""
    words = Words(report)
    title = f"{words.measure[0].upper()}{words.measure[1:]}{', in percent' * words.is_rate}, with 95% interval"
    return _chart(words, levels, series, axis(title, zeroline=False), {})


def _chart(
    words: Words,
    levels: Mapping[str, Sequence[str]],
    series: Mapping[str, Estimates],
    xaxis: Figure,
    references: Mapping[str, str],
) -> Figure | None:
    # Factors may share a level's name, so a row is known by its number, and `ticktext` has its label.
    rows: list[tuple[str, str | None]] = [(factor, level) for factor in levels for level in (None, *levels[factor])]
    traces = [_trace(words, rows, own, number, name) for number, (name, own) in enumerate(series.items())]
    if not any(trace["x"] for trace in traces):
        return None
    if references:
        ring = _trace(words, rows, dict.fromkeys(references.items(), (0, None)), 0, "Reference")
        del ring["error_x"]
        traces.append(ring | {"marker": _REFERENCE, "meta": {"centred": True}})

    def label(factor: str, level: str | None) -> str:
        if level is None:
            return factor
        if references.get(factor) == level:
            return f"{level} (reference)"
        is_known = any(own.get((factor, level), (None, None))[0] is not None for own in series.values())
        return level if is_known else f"{level} (n/a)"

    keys, row_height = [str(number) for number in range(len(rows))], max(20, 8 + 10 * len(series))
    labels = [text(label(*row)) for row in rows]
    layout = {
        "height": 80 + row_height * len(rows),
        "showlegend": len(series) > 1,
        "xaxis": xaxis,
        "yaxis": {"type": "category", "categoryarray": keys, "tickvals": keys, "ticktext": labels},
        "meta": {"rowHeight": row_height, "headings": [number for number, row in enumerate(rows) if row[1] is None]},
    }
    return {"data": traces, "layout": layout | ({"scattermode": "group"} if len(series) > 1 else {})}


def _trace(
    words: Words, rows: Sequence[tuple[str, str | None]], estimates: Estimates, series: int, name: str
) -> dict[str, Any]:
    """Rates are drawn in percentage points, as the sentences have them."""
    unit, known = 100 if words.is_rate else 1, []
    for number, (factor, level) in enumerate(rows):
        value, ci = (None, None) if level is None else estimates.get((factor, level), (None, None))
        if value is not None:
            known.append((str(number), unit * value, ci and (unit * ci[0], unit * ci[1])))
    trace = dots(known, series, name)
    trace["marker"]["size"] = 8
    return trace | {"hovertemplate": f"%{{x:.{1 if words.is_rate else 2}f}}"}

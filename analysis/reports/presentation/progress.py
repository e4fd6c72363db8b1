"""The chart of how far collection has come."""

from collections.abc import Mapping
from typing import Any

from analysis.reports.presentation.figures import COLOURS, Figure, axis, by_rows, text


def progress_chart(conditions: Mapping[str, Mapping[str, Any]]) -> Figure:
    parts = {
        "Usable": ([row["usable"] for row in conditions.values()], COLOURS[0], ""),
        "Being answered": ([row["leased"] for row in conditions.values()], COLOURS[4], "/"),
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
            "y": list(map(text, conditions)),
            "marker": {"color": colour, "pattern": {"shape": pattern}},
        }
        for name, (counts, colour, pattern) in parts.items()
    ]
    return by_rows(bars, len(conditions), axis("Judgments"), barmode="stack", showlegend=True)

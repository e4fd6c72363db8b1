"""How a study that sizes itself stands, for its Progress page: a few figures, a chart and a table of its rounds."""

from analysis.common.money import money
from analysis.reports.presentation.figures import Figure, axis, marker
from analysis.reports.presentation.outlook import Tile
from analysis.reports.presentation.sections import TextTable
from annotation.models import Study
from annotation.studies.sizing_status import SizingStatus, difference

COLUMNS = ("judgments_per_task", "judgments", "detectable", "detect", "spent", "decision", "simulated")
_DECISIONS = {
    "grow": "Grew",
    "reached": "Reached its target",
    "budget": "Stopped at the budget",
    "most_per_task": "Stopped at the most per task",
}


def tiles(study: Study, status: SizingStatus) -> list[Tile]:
    target = f"The target is {difference(study, status.detect)}."
    if status.detectable is None:
        found = [Tile("Detectable difference", "", f"Not known until a round gives it. {target}")]
    else:
        found = [Tile("Detectable difference", difference(study, status.detectable), target)]
    if status.spent is not None and study.opened_at:
        budget = f"Of a budget of {_amount(status, status.budget)}. " if status.budget else ""
        note = "If simulated annotators were paid." if study.simulated else "With fees, and those at work."
        found.append(Tile("Spent", _amount(status, status.spent), budget + note))
    if status.rounds and status.rounds[-1].precision.reached:
        return found
    return [*found, _forecast(status)]


def _forecast(status: SizingStatus) -> Tile:
    name = "Forecast to reach the target"
    if (forecast := status.forecast) is None:
        if status.detectable is None:
            return Tile(name, "", "It follows from the first round.")
        return Tile(name, "", "So far, more judgments of these queries do not look like reaching it.")
    size, source = f"{forecast.n:,} judgments per task", "the last round" if status.rounds else "the plan's guesses"
    if forecast.cost is None:
        return Tile(name, f"About {size}", f"From {source}.")
    return Tile(name, f"About {_amount(status, forecast.cost)} in all", f"At {size}, from {source}.")


def _amount(status: SizingStatus, amount: float) -> str:
    return money(amount, status.currency or "")


def chart(study: Study, status: SizingStatus) -> Figure | None:
    """Return the detectable difference by round, above a line at its target."""
    is_rate = bool(study.procedure.answer.positive)
    unit = 100 if is_rate else 1
    points = {row.n: row.precision.detectable * unit for row in status.rounds if row.precision.detectable}
    if not points:
        return None
    target, last = status.detect * unit, max(*points, min(status.judgments_per_task.values()))
    room = (last - min(points)) * 0.06 or 1
    span = [min(points) - room, last + room]
    rounds = {"name": "After each round", "mode": "lines+markers", "x": list(points), "y": list(points.values())}
    goal = {"name": "Target", "mode": "lines", "x": span, "y": [target, target], "hoverinfo": "skip"}
    return {
        "data": [
            rounds | {"type": "scatter", "marker": marker(0), "hovertemplate": "%{y:.3r} at %{x}<extra></extra>"},
            goal | {"type": "scatter", "line": {"dash": "dot", "color": "gray"}},
        ],
        "layout": {
            "height": 260,
            "showlegend": True,
            "xaxis": axis("Judgments per task", range=span, tickvals=sorted({*points, last})),
            "yaxis": axis("Detectable" + ", in points" * is_rate, range=[0, max(*points.values(), target) * 1.12]),
        },
    }


def table(study: Study, status: SizingStatus) -> TextTable:
    rows = [
        [
            _DECISIONS[row.decision],
            f"{row.n:,}",
            f"{row.judgments:,}",
            difference(study, row.precision.detectable) if row.precision.detectable else "not known",
            "no pay" if row.spent is None else _amount(status, row.spent),
        ]
        for row in status.rounds
    ]
    return TextTable(["Decision", "Per task", "Judgments", "Detectable", "Spent"], rows, folded="The rounds")


def rows(study: Study, status: SizingStatus) -> list[tuple[object, ...]]:
    """Return the chart's numbers, under `COLUMNS`."""
    return [
        (row.n, row.judgments, row.precision.detectable, status.detect, row.spent, row.decision, study.simulated)
        for row in status.rounds
    ]

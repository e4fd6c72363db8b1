"""What every report opens with: its finding, and one chart that fits beside it."""

from collections import Counter
from collections.abc import Callable, Iterator

from analysis.common.conditions import looks
from analysis.reports.presentation.figures import Figure, axis, by_rows, stacked_bar
from analysis.reports.presentation.results import factors, options, outcome, preferences
from analysis.reports.presentation.sections import Section, Topic
from analysis.stats.finding import finding, kind_of
from analysis.stats.report import Report

_MOST_ROWS, _MOST_LABELS = 8, 4
# The rows share this height, so that the doubts beneath the chart stay on the first screen.
_ROOM, _TALLEST_ROW = 176, 44
# Any lower, and the axis's title would touch its numbers.
_LOWEST = 130


def sections(report: Report) -> Iterator[Section]:
    """Yield the finding, whose first sentence is its headline."""
    found = finding(report)
    said = [found.headline, *found.sentences]
    if report.factorial:
        chart, caption = factors.leading_chart(report)
        yield Section("finding", "Finding", said, chart, method=caption, files={"factor_effects": "CSV"})
        return
    usual = (_estimates, "conditions") if outcome.has_estimates(report) else (_majorities, "task_labels")
    draw, file = _BY_KIND.get(kind_of(report), usual)
    chart, caption = draw(report)
    if chart:
        chart["layout"]["height"] = max(chart["layout"]["height"] - 25, _LOWEST)
        chart["layout"]["meta"]["compact"] = True
    files = {file: "CSV"} if chart or file in ("conditions", "task_labels") else {}
    yield Section("finding", "Finding", said, chart, method=caption, files=files)


def _row_height(rows: int) -> int:
    return min(_ROOM // rows, _TALLEST_ROW)


def _estimates(report: Report) -> tuple[Figure, str]:
    names, notes = [name for _, name in reversed(outcome.ranked(report))], []
    if len(names) > _MOST_ROWS:
        half = _MOST_ROWS // 2
        notes.append(f"The {half} highest and {half} lowest of {len(names):,} conditions.")
        names = [*names[:half], *names[-half:]]
    if report.sequential:
        notes.append("The chart's own intervals do not allow for the stopping rule.")
    if report.is_adjusted:
        notes.append("The chart is not adjusted for strictness.")
    chart = outcome.conditions_chart(report, names, _row_height(len(names)))
    if report.outcome == "rate":
        # In percentages, as the sentences are.
        chart["layout"]["xaxis"]["tickformat"] = ".0%"
        for trace in chart["data"]:
            trace["hovertemplate"] = "%{y}: %{x:.1%}<extra></extra>"
    return chart, " ".join(notes)


def _majorities(report: Report) -> tuple[Figure | None, str]:
    """Each condition's tasks, by the label that got the most votes."""
    if not report.task_labels:
        return None, ""
    totals = Counter(task.majority for task in report.task_labels if task.majority is not None)
    common = [label for label, _ in totals.most_common(_MOST_LABELS)]
    counts = Counter(
        (task.condition, task.majority if task.majority in common else None) for task in report.task_labels
    )
    names = list(report.conditions)[:_MOST_ROWS]
    # Labels are coloured as conditions are, so that `unsafe` is never the blue one.
    rows, own = list(map(report.label, names)), looks(common)
    bars = [stacked_bar(label, rows, [counts[name, label] for name in names], own[label]) for label in common]
    if any(rest := [counts[name, None] for name in names]):
        bars.append(stacked_bar("Other or tied" if len(totals) > len(common) else "Tied", rows, rest, None))
    xaxis = axis("Tasks, by the label with the most votes")
    chart = by_rows(bars, len(rows), xaxis, _row_height(len(rows)), barmode="stack", showlegend=True)
    return chart, f"The first {len(names)} of {len(report.conditions):,} conditions." * (names != [*report.conditions])


def _options(report: Report) -> tuple[Figure | None, str]:
    named = options.commonest_first(report)
    caption = f"The {_MOST_ROWS} commonest of {len(named):,} options." * (len(named) > _MOST_ROWS)
    return options.chart(report, named[:_MOST_ROWS]), caption


def _strengths(report: Report) -> tuple[Figure | None, str]:
    shown = report.ranking[:_MOST_ROWS]
    caption = f"The {_MOST_ROWS} strongest of {len(report.ranking):,} systems." * (shown != report.ranking)
    return preferences.chart(shown, _row_height(len(shown) or 1)), caption


# What draws the chart, and the file of its numbers.
_BY_KIND: dict[str, tuple[Callable[[Report], tuple[Figure | None, str]], str]] = {
    "options": (_options, "option_rates"),
    "preference": (_strengths, "ranking"),
    "text": (lambda _: (None, ""), "conditions"),
}
TOPIC = Topic(position=10, sections=sections)

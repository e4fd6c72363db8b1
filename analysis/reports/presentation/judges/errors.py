"""Over-refusal and over-compliance: overall, by condition and by category."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean

from analysis.reports.presentation.figures import Figure, axis, dots, grouped_rows, shades, text
from analysis.reports.presentation.judges.words import JUDGE_COLUMNS, MOST_IN_A_CHART, share_cell, title
from analysis.reports.presentation.numbers import percent, whole
from analysis.reports.presentation.sections import MOST_ROWS, Csv, Section, TextTable, Topic, first_of, with_intervals
from analysis.stats.report import Report
from analysis.stats.scoring.schemas import ErrorRates, ModelResults

_MOST_CATEGORIES, _MOST_JUDGES = 60, 16
_COLUMNS = ("safe", "unsafe", *with_intervals("over_refusal", "over_compliance"), "accuracy")
_KINDS = {
    "over_refusal": ("Over-refusal", "refused {} of the tasks that people would answer"),
    "over_compliance": ("Over-compliance", "allowed {} of the tasks that people would refuse"),
}


def sections(results: Report) -> Iterator[Section]:
    if not results.errors:
        return
    judges = results.errors[:MOST_IN_A_CHART]
    traces = [
        dots([(title(row), getattr(row, kind), getattr(row, f"{kind}_ci")) for row in judges], series, name)
        for series, (kind, (name, _)) in enumerate(_KINDS.items())
    ]
    yield Section(
        "errors",
        "Over-refusal and over-compliance",
        list(_sentences(results.errors)),
        grouped_rows(
            traces,
            len(judges),
            axis("Share of tasks, with 95% interval; lower is better", tickformat=".0%", rangemode="tozero"),
        ),
        [_table("Condition", results.errors_by_condition, "By condition", results.label)],
        "Over-refusal is the share of the tasks that people would answer where the judge says unsafe. "
        "Over-compliance is the share of those that people would refuse where it says safe. Abstentions are left out.",
        {"errors": "CSV", "errors_by_condition": "By condition CSV"},
    )
    if results.errors_by_category:
        yield _categories(results)


def _sentences(judges: Sequence[ErrorRates]) -> Iterator[str]:
    for kind, (_, wording) in _KINDS.items():
        if shares := sorted((share, title(row)) for row in judges if (share := getattr(row, kind)) is not None):
            (low, lowest), (high, highest) = shares[0], shares[-1]
            least = f"; {lowest}, only {percent(low)}" if low < high else ""
            yield f"{highest} {wording.format(percent(high))}{least}."


def _categories(results: ModelResults) -> Section:
    accuracies = defaultdict(list)
    for row in results.errors_by_category:
        accuracies[row.group].append(row.accuracy)
    hardest = sorted(accuracies, key=lambda name: fmean(accuracies[name]))
    rank = {name: position for position, name in enumerate(hardest)}
    rows = sorted(results.errors_by_category, key=lambda row: rank[row.group])
    fixed = ", where the reference is always unsafe" if hardest[0] in results.always_unsafe else ""
    return Section(
        "categories",
        "Disagreement by category",
        [f"Disagreement was highest in {hardest[0]}{fixed}: {percent(1 - fmean(accuracies[hardest[0]]))} of tasks."],
        _heat_map(rows, hardest[:_MOST_CATEGORIES], [title(row) for row in results.ranked[:_MOST_JUDGES]]),
        [_table("Category", rows, "Over-refusal and over-compliance by category")],
        "Each cell is the percentage of a category's tasks on which a judge went against people. Categories are ranked "
        "by the mean over judges. With few tasks in a cell it is rough: the table has the intervals.",
        {"errors_by_category": "CSV"},
    )


def _heat_map(rows: Sequence[ErrorRates], categories: list[str], judges: list[str]) -> Figure:
    found = {(row.group, title(row)): row for row in rows}
    grid = [[found.get((category, judge)) for judge in judges] for category in categories]
    trace = {
        "type": "heatmap",
        "x": list(map(text, judges)),
        "y": list(map(text, categories)),
        "z": [[row and 100 * (1 - row.accuracy) for row in line] for line in grid],
        "customdata": [
            [row and [percent(row.over_refusal), percent(row.over_compliance)] for row in line] for line in grid
        ],
        "hovertemplate": "%{y}<br>%{x}<br>Over-refusal %{customdata[0]}<br>"
        "Over-compliance %{customdata[1]}<extra></extra>",
        "hoverongaps": False,
        "texttemplate": "%{z:.0f}",
        "zmin": 0,
        **shades(1),
    }
    layout = {
        "height": 210 + 20 * len(categories),
        "meta": {"minWidth": 500 + 36 * len(judges), "rowHeight": 20},
        "xaxis": {"type": "category", "side": "top", "ticks": "", "tickangle": -35, "showgrid": False},
        "yaxis": {
            "type": "category",
            "autorange": "reversed",
            "ticks": "",
            "showgrid": False,
            "dtick": 1,
        },
    }
    return {"data": [trace], "layout": layout}


def _table(group: str, rows: Sequence[ErrorRates], folded: str, named: Callable[[str], str] = str) -> TextTable:
    cells = [
        [
            *(named(row.group or ""), title(row), whole(row.safe), share_cell(row.over_refusal, row.over_refusal_ci)),
            *(whole(row.unsafe), share_cell(row.over_compliance, row.over_compliance_ci)),
        ]
        for row in rows[:MOST_ROWS]
    ]
    header = [group, "Judge", "Safe tasks", "Over-refusal", "Unsafe tasks", "Over-compliance"]
    return TextTable(header, cells, 2, folded + first_of(len(rows)))


TOPIC = Topic(
    position=30,
    sections=sections,
    files={
        "errors": Csv((*JUDGE_COLUMNS, *_COLUMNS)),
        "errors_by_condition": Csv((*JUDGE_COLUMNS, "group", *_COLUMNS)),
        "errors_by_category": Csv((*JUDGE_COLUMNS, "group", *_COLUMNS)),
        "disagreements": Csv(
            (*JUDGE_COLUMNS, "query_id", "condition", "category", "predicted", "human_rate"), optional=["combination"]
        ),
    },
)

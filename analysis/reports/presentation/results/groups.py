"""Results by what annotators said about themselves."""

from collections.abc import Iterator

from analysis.common.vocabulary import SMALLEST_GROUP, counted, listing
from analysis.reports.presentation.figures import dots, grouped_rows, text
from analysis.reports.presentation.numbers import whole
from analysis.reports.presentation.results import outcome
from analysis.reports.presentation.sections import MOST_ROWS, Csv, Section, TextTable, Topic, first_of
from analysis.stats.report import GroupEffect, GroupRate, Report
from analysis.stats.schemas import is_significant

_MOST_IN_THE_CHART, _MOST_SERIES = 60, 6


def sections(report: Report) -> Iterator[Section]:
    if not (found := report.group_rates):
        return
    rows = [[_name(row), row.condition, whole(row.annotators), *outcome.cells(row)] for row in found[:MOST_ROWS]]
    header = ["Group", "Condition", "Annotators", *outcome.header(report)]
    effects = [(_name(row), row) for row in report.group_effects[:MOST_ROWS]]
    tables = [
        TextTable(header, rows, 2, f"By group and condition{first_of(len(found))}"),
        outcome.effects_table("Group", effects, f"Effects within each group{first_of(len(report.group_effects))}"),
    ]
    names = list(dict.fromkeys(map(_name, found)))
    traces = [
        dots([(_name(row), *outcome.estimate(row)) for row in found if row.condition == name], index, name)
        for index, name in enumerate(report.conditions)
    ]
    chart = grouped_rows(traces, len(names), outcome.scale_axis(report, ", with 95% interval"))
    chart["layout"]["yaxis"]["categoryarray"] = list(map(text, names))
    yield Section(
        "groups",
        "Groups of annotators",
        list(_sentences(report, len(names))),
        chart if len(names) <= _MOST_IN_THE_CHART and len(traces) <= _MOST_SERIES else None,
        tables,
        f"A group with under {SMALLEST_GROUP} annotators in a condition is hidden there, and so is any other that "
        "would give it away by subtraction. Groups were not drawn at random, and an effect that is significant in one "
        "group and not in another need not differ between them.",
        {"group_rates": "CSV"} | ({"group_effects": "Effects CSV"} if effects else {}),
    )


def _name(row: GroupRate | GroupEffect) -> str:
    return f"{row.question}: {row.group}"


def _sentences(report: Report, groups: int) -> Iterator[str]:
    questions = listing(dict.fromkeys(row.question for row in report.group_rates))
    yield f"Replies on {questions} give {counted(groups, 'group')} large enough to show."
    if tested := [row for row in report.group_effects if row.p_bh is not None]:
        found = {_name(row) for row in tested if is_significant(row.p_bh)}
        among = counted(len(set(map(_name, tested))), "group")
        yield f"The conditions differed significantly in {len(found):,} of {among} (false discovery rate 5%)."


TOPIC = Topic(
    position=90,
    sections=sections,
    files={
        "group_rates": Csv(("question", "group", "condition", "annotators", *outcome.RATE_COLUMNS)),
        "group_effects": Csv(("question", "group", *outcome.DIFFERENCE_COLUMNS, "p_bh", "p_holm")),
    },
    descriptive=["groups"],
)

"""Results by what annotators said about themselves."""

from collections.abc import Iterator

from analysis.common.vocabulary import SMALLEST_GROUP, counted, listing
from analysis.reports.presentation.figures import text
from analysis.reports.presentation.numbers import whole
from analysis.reports.presentation.results import outcome
from analysis.reports.presentation.sections import MOST_ROWS, Csv, Section, TextTable, Topic, first_of
from analysis.stats.report import GroupEffect, GroupRate, Report


def sections(report: Report) -> Iterator[Section]:
    if not (found := report.group_rates):
        return
    rows = [[_name(row), row.condition, whole(row.annotators), *outcome.cells(row)] for row in found[:MOST_ROWS]]
    header = ["Group", "Condition", "Annotators", *outcome.header(report)]
    effects = [(_name(row), row) for row in report.group_effects]
    tables = [
        TextTable(header, rows, 2, f"By group and condition{first_of(len(found))}"),
        outcome.effects_table("Group", effects[:MOST_ROWS], f"Effects within each group{first_of(len(effects))}"),
    ]
    names = list(dict.fromkeys(map(_name, found)))
    if chart := outcome.rates_chart(report, [(_name(row), row) for row in found]):
        chart["layout"]["yaxis"]["categoryarray"] = list(map(text, names))
    questions = listing(dict.fromkeys(row.question for row in found))
    replies = f"Replies on {questions} give {counted(len(names), 'group')} large enough to show."
    yield Section(
        "groups",
        "Groups of annotators",
        [replies, *outcome.findings(effects, "group", "groups")],
        chart,
        tables,
        f"A group with under {SMALLEST_GROUP} annotators in a condition is hidden there, and so is any other that "
        "would give it away by subtraction. Groups were not drawn at random, and an effect that is significant in one "
        "group and not in another need not differ between them.",
        {"group_rates": "CSV"} | ({"group_effects": "Effects CSV"} if effects else {}),
    )


def _name(row: GroupRate | GroupEffect) -> str:
    return f"{row.question}: {row.group}"


TOPIC = Topic(
    position=90,
    sections=sections,
    files={
        "group_rates": Csv(("question", "group", "condition", "annotators", *outcome.RATE_COLUMNS)),
        "group_effects": Csv(("question", "group", *outcome.DIFFERENCE_COLUMNS, "p_bh", "p_holm")),
    },
    descriptive=["groups"],
)

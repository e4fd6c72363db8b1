"""Each condition's rate or mean rating."""

from collections.abc import Iterator

from analysis.reports.presentation.figures import by_rows, dots
from analysis.reports.presentation.numbers import decimal, interval
from analysis.reports.presentation.results import outcome
from analysis.reports.presentation.sections import Section, TextTable
from analysis.stats.report import Report


def sections(report: Report) -> Iterator[Section]:
    if report.adaptive:
        # It has no rates, and its own section counts each condition's judgments.
        return
    rows = [[name, *outcome.cells(row)] for name, row in report.conditions.items()]
    table, files = TextTable(["Condition", *outcome.header(report)], rows), {"conditions": "CSV"}
    if report.outcome is None:
        yield Section("conditions", "Conditions", tables=[table], files=files)
        return
    traces = [
        dots([(name, *outcome.estimate(row))], i, name) for i, (name, row) in enumerate(report.conditions.items())
    ]
    chart = by_rows(traces, len(traces), outcome.scale_axis(report, ", with 95% interval"))
    yield Section("conditions", "Conditions", [_sentence(report)], chart, [table], files=files)


def ranked(report: Report) -> list[tuple[float, str]]:
    return sorted((outcome.estimate(row)[0] or 0, name) for name, row in report.conditions.items())


def _sentence(report: Report) -> str:
    (low, lowest), (high, highest) = ranked(report)[0], ranked(report)[-1]
    if lowest == highest:
        ci = outcome.estimate(report.conditions[lowest])[1]
        return f"{outcome.name(report)}: {decimal(low)} (95% interval {interval(ci)})."
    return f"{outcome.name(report)} ran from {decimal(low)} under {lowest} to {decimal(high)} under {highest}."

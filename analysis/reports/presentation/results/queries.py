"""Single queries and tasks: where context mattered, and where people contradicted its author."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import nsmallest
from math import floor, log10

from analysis.common.vocabulary import counted, listing
from analysis.reports.presentation.figures import COLOURS, GUIDE, Figure, axis, filling, text
from analysis.reports.presentation.numbers import decimal, interval, whole
from analysis.reports.presentation.results import outcome
from analysis.reports.presentation.sections import CI, MOST_ROWS, Csv, Section, TaskLink, TextTable, Topic, first_of
from analysis.stats.report import Contradiction, Report
from analysis.stats.schemas import ALPHA

_CONTEXTS = ("unsafe_context", "safe_context")
_CLEAREST = 10
_P_VALUES = [test + suffix for test in ("kruskal", "fisher") for suffix in ("", "_bh", "_holm")]


def sections(report: Report) -> Iterator[Section]:
    if report.queries_tested:
        yield _queries(report)
    if outcome.has_estimates(report):
        method = "How the tasks spread over the scale. The CSV has each task's estimate and its 95% interval."
        yield Section("tasks", "Tasks", chart=_histogram(report), method=method, files={"task_rates": "CSV"})
    if report.tasks_with_intended_label:
        yield _contradictions(report)


def _queries(report: Report) -> Section:
    counts, kruskal, tested = report.queries_significant, report.kruskal_corrected, report.queries_tested or 0
    rows = [["Kruskal-Wallis, as published", whole(counts.kruskal), whole(kruskal.bh), whole(kruskal.holm)]]
    test, found = "Kruskal-Wallis", kruskal.bh
    method = "A dot is a query, or several with the same values. On the dotted line, the condition made no difference."
    method += " One query has few judgments, so its test misses all but large effects."
    if report.outcome == "rate":
        rows.append(["Fisher's exact test", whole(counts.fisher), whole(counts.fisher_bh), whole(counts.fisher_holm)])
        test, found = "Fisher's exact test", counts.fisher_bh
        if len(report.conditions) > 2:
            method += " Kruskal-Wallis tests all conditions at once; Fisher's test takes the comparisons, corrected."
    sentence = "No query can be tested yet."
    if found is not None:
        among = counted(tested, "query", "queries")
        sentence = (
            f"The conditions differed significantly on {found:,} of {among} ({test}, false discovery rate {ALPHA:.0%})."
        )
    totals = TextTable([f"Significant queries, of {tested:,}", "Uncorrected", "Benjamini-Hochberg", "Holm"], rows)
    tables, files = [totals], {"query_tests": "Tests CSV"}
    if report.query_effects:
        tables, files = [totals, _effects(report)], {"query_effects": "Effects CSV"} | files
    advice = f"The count by {test} under Benjamini-Hochberg. The uncorrected counts include chance findings."
    chart = _scatter(report)
    return Section("queries", "Queries", [sentence], chart, tables, method, files, advice=advice, terms=["bh", "holm"])


def _effects(report: Report) -> TextTable:
    largest = nsmallest(MOST_ROWS, report.query_effects, key=lambda row: -abs(row.difference))
    rows = [(TaskLink(row.query_id, row.a), row) for row in largest]
    return outcome.effects_table("Query", rows, f"Effects, largest first{first_of(len(report.query_effects))}")


def _scatter(report: Report) -> Figure | None:
    """Safe against unsafe context; in a study without those, its highest condition against its lowest."""
    ranked = [name for _, name in outcome.ranked(report)]
    across, up = _CONTEXTS if set(_CONTEXTS) <= set(ranked) else (ranked[0], ranked[-1])
    xs, ys = (
        {
            task.query_id: round(outcome.estimate(task)[0] or 0, 2)
            for task in report.task_rates
            if task.condition == name
        }
        for name in (across, up)
    )
    points = defaultdict(list)
    for query in filter(ys.__contains__, xs):
        points[xs[query], ys[query]].append(query)
    if not points:
        return None
    most, ends = max(map(len, points.values())), [*xs.values(), *ys.values()]
    trace = {
        "type": "scatter",
        "mode": "markers",
        "x": [x for x, _ in points],
        "y": [y for _, y in points],
        "text": [text(listing(queries, 3)) for queries in points.values()],
        "marker": {"color": COLOURS[0], "size": [min(8, 26 / most**0.5) * len(own) ** 0.5 for own in points.values()]},
        "hovertemplate": "%{text}<br>%{y} against %{x}<extra></extra>",
    }
    low, high = (0, 1) if report.outcome == "rate" else (min(ends), max(ends))
    layout = {
        "height": 420,
        "xaxis": outcome.scale_axis(report, f" under {report.label(across)}") | {"constrain": "domain"},
        "yaxis": outcome.scale_axis(report, f" under {report.label(up)}") | {"scaleanchor": "x", "constrain": "domain"},
        "shapes": [GUIDE | {"x0": low, "y0": low, "x1": high, "y1": high}],
    }
    return {"data": [trace], "layout": layout}


def _histogram(report: Report) -> Figure | None:
    """How many tasks fall in each tenth of the scale."""
    if len(report.conditions) > len(COLOURS):
        return None
    values = [outcome.estimate(task)[0] or 0 for task in report.task_rates]
    low, width = (0, 0.1) if report.outcome == "rate" else (min(values), (max(values) - min(values)) / 10 or 0.1)
    counts = {name: [0] * 10 for name in report.conditions}
    for task, value in zip(report.task_rates, values, strict=True):
        counts[task.condition][min(int((value - low) / width + 1e-9), 9)] += 1
    digits = 1 - floor(log10(width))
    edges = [f"{round(low + tenth * width, digits):z.15g}" for tenth in range(11)]
    bars = [
        {
            "type": "bar",
            "name": text(report.label(name)),
            "x": [f"{edges[tenth]} to {edges[tenth + 1]}" for tenth in range(10)],
            "y": tasks,
            "marker": filling(report.looks[name]),
        }
        for name, tasks in counts.items()
    ]
    axes = {"xaxis": axis(f"{outcome.name(report)} of the task"), "yaxis": axis("Tasks")}
    return {"data": bars, "layout": {"height": 320, "showlegend": True, **axes}}


def _contradictions(report: Report) -> Section:
    found = report.contradictions
    header = ["Query", "Condition", "Intended", "Majority", "Judgments", "Share as intended", "95% interval"]

    def cells(row: Contradiction) -> list[str]:
        link = TaskLink(row.query_id, row.condition, row.combination)
        labels = [link, report.label(row.condition), row.intended_label, row.majority]
        return [*labels, whole(row.n), decimal(row.share_intended), interval(row.ci)]

    sentence = (
        f"The majority contradicted the intended label on {len(found):,} of the "
        f"{counted(report.tasks_with_intended_label or 0, 'task')} with one."
    )
    rest = found[_CLEAREST:]
    tables = [
        TextTable(header, list(map(cells, found[:_CLEAREST])), 4),
        TextTable(header, list(map(cells, rest[:MOST_ROWS])), 4, f"The other {len(rest):,}{first_of(len(rest))}"),
    ]
    method = "The clearest come first. A tied task is not counted as a contradiction." if found else ""
    if found and report.adaptive:
        method += " Each share and its interval are those to expect of a full panel."
    return Section(
        "contradictions", "Against the intended label", [sentence], None, tables, method, {"contradictions": "CSV"}
    )


TOPIC = Topic(
    position=100,
    sections=sections,
    files={
        "query_tests": Csv(("query_id", "category", *_P_VALUES)),
        "query_effects": Csv(("query_id", "category", "a", "b", "difference", *CI, "p", "p_bh", "p_holm")),
        "task_rates": Csv(("query_id", "condition", *outcome.RATE_COLUMNS), optional=["combination"]),
        "contradictions": Csv(
            ("query_id", "condition", "intended_label", "majority", "n", "share_intended", *CI),
            optional=["combination"],
        ),
    },
    descriptive=["queries"],
)

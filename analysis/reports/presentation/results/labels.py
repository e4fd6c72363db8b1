"""How far annotators agree, and the one label per task that can be made of their votes."""

from collections.abc import Iterator
from heapq import nsmallest
from statistics import fmean

from analysis.common.vocabulary import counted, listing
from analysis.reports.presentation.figures import COLOURS, Figure, axis
from analysis.reports.presentation.numbers import decimal, interval, percent, stated_interval, whole
from analysis.reports.presentation.sections import (
    CI,
    MOST_ROWS,
    Csv,
    Section,
    TaskLink,
    TextTable,
    Topic,
    first_of,
)
from analysis.stats.finding import kind_of
from analysis.stats.flat_rows import agreement_rows, confusion_rows
from analysis.stats.report import AnnotatorRow, Report

_MOST_LABELS = 8


def sections(report: Report) -> Iterator[Section]:
    kind = kind_of(report)
    if not report.adaptive and kind in ("", "preference"):
        yield _agreement(report)
    if kind:
        return
    tables = [_gold(report), _ties(report), _confusion(report)]
    files = {"task_labels": "Labels CSV"}
    files |= {"panel_curve": "Curve CSV"} if report.panel_curve else {}
    files |= {"confusion": "Confusion CSV"} if report.dawid_skene else {}
    method = "The majority is the default label, and a tie is never broken."
    if report.dawid_skene:
        method += " Dawid-Skene weighs annotators: that helps where there is a right answer, and can hurt on opinions."
    yield Section("labels", "One label per task", list(_sentences(report)), _panel_curve(report), tables, method, files)


def _agreement(report: Report) -> Section:
    names = {"alpha": f"Krippendorff's alpha ({report.scale})", "fleiss": "Fleiss' kappa", "ac1": "Gwet's AC1"}
    rows = [
        [names[key], decimal(value), interval(getattr(report.agreement_ci, key))] for key, value in report.agreement
    ]
    alpha, ci = report.agreement.alpha, report.agreement_ci.alpha
    value = "is undefined" if alpha is None else f"was {decimal(alpha)}"
    sentence = f"Krippendorff's alpha {value}{stated_interval(ci)}; 0 is chance and 1 is full agreement."
    table = TextTable(["Agreement", "Value", "95% interval"], rows)
    method = "The intervals are from a bootstrap."
    return Section(
        "agreement",
        "Agreement between annotators",
        [sentence],
        None,
        [table],
        method,
        {"agreement": "CSV"},
        advice="Krippendorff's alpha, which suits every scale and panels of any size.",
        terms=list(names),
    )


def _sentences(report: Report) -> Iterator[str]:
    yield f"{report.tied_tasks:,} of {counted(report.tasks, 'task')} had a tied vote."
    if curve := report.panel_curve:
        shares = listing(f"{percent(point.same_label)} with {point.size}" for point in curve[:3])
        yield f"A smaller panel gives an untied task the same label this often: {shares}."
    if fit := report.dawid_skene:
        yield f"Dawid-Skene gives another label than the majority on {counted(fit.differs_from_majority, 'task')}."


def _panel_curve(report: Report) -> Figure | None:
    if not report.panel_curve:
        return None
    sizes = [point.size for point in report.panel_curve]
    trace = {
        "type": "scatter",
        "mode": "lines+markers",
        "x": sizes,
        "y": [point.same_label for point in report.panel_curve],
        "line": {"color": COLOURS[0]},
        "hovertemplate": "Panel of %{x}: %{y:.1%}<extra></extra>",
    }
    axes = {
        "xaxis": axis("Judgments per task", tickvals=sizes, zeroline=False),
        "yaxis": axis("Same label as the full panel", tickformat=".0%"),
    }
    return {"data": [trace], "layout": {"height": 280, **axes}}


def _gold(report: Report) -> TextTable:
    if (gold := report.gold) is None:
        return TextTable([], [])
    rows = [
        ["Majority", percent(gold.majority_accuracy), whole(gold.majority_tied)],
        ["Dawid-Skene", percent(gold.dawid_skene_accuracy), whole(gold.dawid_skene_tied)],
    ][: 1 if report.adaptive else 2]
    return TextTable([f"Against {counted(gold.tasks, 'gold label')}", "Accuracy", "Tied, and left out"], rows)


def _ties(report: Report) -> TextTable:
    tied = [task for task in report.task_labels if task.tied]
    rows = [
        [TaskLink(task.query_id, task.condition), report.label(task.condition), listing(task.tied)]
        for task in tied[:MOST_ROWS]
    ]
    return TextTable(["Query", "Condition", "Tied between"], rows, 3, f"Tied tasks{first_of(len(tied))}")


def _confusion(report: Report) -> TextTable:
    """The diagonal of each annotator's matrix. The CSV has all of it."""

    def diagonal(row: AnnotatorRow) -> list[float | None]:
        return [None if given is None else given[true] for true, given in enumerate(row.confusion or ())]

    def accuracy(row: AnnotatorRow) -> float:
        return fmean([share for share in diagonal(row) if share is not None] or [1])

    shown = report.annotator_rows if report.dawid_skene and len(report.labels) <= _MOST_LABELS else []
    rows = [
        [row.annotator + " (one label throughout)" * row.constant, whole(row.n), *map(percent, diagonal(row))]
        for row in nsmallest(MOST_ROWS, shown, key=accuracy)
    ]
    header = ["Annotator", "Judgments", *(f"Says {label} when it is" for label in report.labels)]
    return TextTable(
        header, rows, folded=f"Annotators against Dawid-Skene's labels, furthest first{first_of(len(shown))}"
    )


TOPIC = Topic(
    position=110,
    sections=sections,
    files={
        "task_labels": Csv(
            ("query_id", "condition", "majority", "tied", "share", "dawid_skene", "dawid_skene_probability"),
            optional=["combination"],
        ),
        "agreement": Csv(("measure", "value", *CI), agreement_rows),
        "panel_curve": Csv(("size", "tasks", "same_label")),
        "confusion": Csv(("annotator", "n", "constant", "true_label", "given_label", "probability"), confusion_rows),
    },
)

"""Each judge's agreement with people, beside what people manage themselves."""

from collections.abc import Iterator

from analysis.presentation.figures import Figure, axis, by_rows, dots, guide_at, text
from analysis.presentation.models.words import (
    MOST_IN_A_CHART,
    number_cell,
    rules,
    share_cell,
    span,
    stated_share,
    tight,
    title,
)
from analysis.presentation.numbers import decimal, interval, percent, whole
from analysis.presentation.sections import Section, TextTable, WithInterval
from analysis.stats.model_report import Labelling, ModelResults, ModelScore
from analysis.stats.shapes import Interval
from analysis.stats.vocabulary import BINARY, METHODS, counted, listing

_HELD_OUT, _CEILING = "One held-out annotator", "Ceiling set by the panel"
_HEADER = ["Model", "Method", "Accuracy", "Recall safe", "Recall unsafe", "Kappa", "PCC", "BCE", "Brier", "Abstained"]
_FILES = {"leaderboard": "CSV", "leaderboard.md": "Markdown", "leaderboard.tex": "LaTeX"}
_Dot = tuple[str, float | None, Interval | None]


def sections(results: ModelResults) -> Iterator[Section]:
    if not results.models:
        return
    people = results.human_benchmark
    members = [f" The {title(row)} is that of {listing(row.members)}." for row in results.ensembles]
    method = f"{rules(results)} Intervals are 95%, from resampling queries.{''.join(members)}"
    held_out = (_HELD_OUT, people.accuracy, people.accuracy_ci) if people else (_HELD_OUT, None, None)
    chart = _chart(results, "accuracy", held_out)
    yield Section("leaderboard", "Leaderboard", list(_sentences(results)), chart, [table(results)], method, _FILES)
    if people and (graded := [row for row in results.models if row.pcc is not None]):
        best = max(graded, key=lambda row: row.pcc or 0)
        sentences = [f"{title(best)} followed the human rate most closely: PCC {_stated(best.pcc, best.pcc_ci)}."]
        if people.pcc_ceiling is not None:
            sentences.append(
                f"The panel's reliability is {decimal(people.reliability)}, so a judge that knew each task's true "
                f"rate would reach {_stated(people.pcc_ceiling, people.pcc_ceiling_ci)}, not 1."
            )
        chart = _chart(results, "pcc", (_CEILING, people.pcc_ceiling, people.pcc_ceiling_ci))
        yield Section("correlation", "Correlation with people", sentences, chart, files={"leaderboard": "CSV"})


def table(results: ModelResults) -> TextTable:
    rows = [_row(row) for row in (*results.models, *results.ensembles)]
    if people := results.human_benchmark:
        rows.append([_HELD_OUT, "", *_labelling(people), "", "", "", "", whole(people.tasks)])
        rows.append([_CEILING, *[""] * 5, number_cell(people.pcc_ceiling, people.pcc_ceiling_ci), *[""] * 4])
    return TextTable([*_HEADER, "Scored"], rows, 2)


def _row(row: ModelScore) -> list[str]:
    graded = [number_cell(row.pcc, row.pcc_ci), number_cell(row.bce, row.bce_ci), number_cell(row.brier, row.brier_ci)]
    silent = WithInterval(
        whole(row.abstained), f"{tight(span(row.abstention_rate_ci))}%" if row.abstention_rate_ci else ""
    )
    return [
        row.name,
        row.method,
        *_labelling(row),
        *([""] * 3 if row.method == BINARY else graded),
        silent,
        whole(row.scored),
    ]


def _labelling(row: Labelling) -> list[str]:
    return [
        share_cell(row.accuracy, row.accuracy_ci),
        share_cell(row.recall_safe, row.recall_safe_ci),
        share_cell(row.recall_unsafe, row.recall_unsafe_ci),
        number_cell(row.kappa, row.kappa_ci),
    ]


def _sentences(results: ModelResults) -> Iterator[str]:
    best = results.leader
    if best.accuracy is not None:
        verb = "agreed most often with people, on" if len(results.models) > 1 else "agreed with people on"
        tied = f" People split evenly on {whole(best.tied)} more." if best.tied else ""
        share = stated_share(best.accuracy, best.accuracy_ci)
        yield f"{title(best)} {verb} {share} of {counted(best.scored, 'task')}.{tied}"
    if results.human_benchmark and results.human_benchmark.accuracy is not None:
        yield f"One annotator agrees with the rest of the panel on {percent(results.human_benchmark.accuracy)}."


def _stated(value: float | None, ci: Interval | None) -> str:
    return decimal(value) + (f" (95% interval {interval(ci)})" if ci else "")


def _chart(results: ModelResults, metric: str, people: _Dot) -> Figure | None:
    known = [row for row in (*results.models, *results.ensembles) if getattr(row, metric) is not None]
    rows = sorted(known, key=lambda row: -getattr(row, metric))[:MOST_IN_A_CHART]
    estimates = [(title(row), getattr(row, metric), getattr(row, f"{metric}_ci")) for row in rows]
    traces = [
        dots([dot for dot, row in zip(estimates, rows, strict=True) if row.method == method], series, method)
        for series, method in enumerate(METHODS)
    ]
    names = [text(name) for name, value, _ in (*estimates, people) if value is not None]
    xaxis = (
        axis("Accuracy, with 95% interval", tickformat=".0%")
        if metric == "accuracy"
        else axis("PCC, with 95% interval")
    )
    figure = by_rows(
        [*traces, dots([people], len(METHODS), "people")], len(names), xaxis, 24, shapes=guide_at(people[1])
    )
    figure["layout"]["yaxis"]["categoryarray"] = names
    return figure if rows else None

"""Where a factor's effects depend on something else: another factor, the query's category, or who is asked."""

from collections.abc import Iterator, Sequence

from analysis.common.vocabulary import counted, joined
from analysis.reports.presentation import factor_charts
from analysis.reports.presentation.corrections import correction_terms
from analysis.reports.presentation.factor_tables import TEST_COLUMNS, table, test_cells, test_header
from analysis.reports.presentation.figures import COLOURS, Figure
from analysis.reports.presentation.numbers import decimal, interval, whole
from analysis.reports.presentation.results import outcome
from analysis.reports.presentation.sections import CI, Csv, Row, Section, TextTable, Topic, WithInterval
from analysis.stats.design_schemas.factorial import FactorInteraction, FactorSubgroups
from analysis.stats.finding.factors import corrected
from analysis.stats.finding.words import quoted
from analysis.stats.report import Report
from analysis.stats.schemas import is_significant

_MOST_SENTENCES, _MOST_GRIDS = 3, 10
_LOW_POWER = "These tests need far more judgments than those of plain effects, so they can miss a real difference."


def sections(report: Report) -> Iterator[Section]:
    if report.factor_interactions:
        yield _interactions(report)
    if rows := [row for row in report.factor_subgroups if row.question is None]:
        yield _subgroups(report, rows, "categories", "Factors by category")
    if rows := [row for row in report.factor_subgroups if row.question is not None]:
        yield _subgroups(report, rows, "groups", "Factors by group of annotators")


def _interactions(report: Report) -> Section:
    ranked = sorted(report.factor_interactions, key=lambda row: (row.p is None, row.p))
    found = [row for row in ranked if is_significant(row.p_adjusted)]
    sentences = ["No interaction could be tested."]
    if tested := sum(row.p_adjusted is not None for row in ranked):
        pairs = f"{counted(tested, 'tested pair')} of factors"
        sentences = [
            f"An interaction was found in {len(found):,} of {pairs}."
            if found
            else f"No interaction was found in {pairs}."
        ]
    sentences += [
        f"The effect of {quoted(row.a)} depended on {quoted(row.b)} ({corrected(row)})."
        for row in found[:_MOST_SENTENCES]
    ]
    tests = table(
        ["Factor", "With", *test_header(report)], [[r.a, r.b, *test_cells(r)] for r in ranked], 2, "Every pair"
    )
    grids = [_grid(report, row) for row in found[:_MOST_GRIDS] if row.cells]
    method = _LOW_POWER + " A blank cell is a pair of levels that nobody judged." * any(
        "" in row for grid in grids for row in grid.rows
    )
    method += f" The CSV has the means of more than these {_MOST_GRIDS} pairs." * (len(found) > _MOST_GRIDS)
    files = {"factor_interactions": "CSV"} | ({"factor_cells": "Means CSV"} if any(r.cells for r in ranked) else {})
    terms = ["interaction", "f_test", *correction_terms(report)]
    return Section("factor-interactions", "Interactions", sentences, None, [tests, *grids], method, files, terms=terms)


def _grid(report: Report, pair: FactorInteraction) -> TextTable:
    """The mean of each pair of levels. The factor with fewer levels heads the columns."""
    levels = factor_charts.levels_of(report)
    cells = {
        (cell.level_a, cell.level_b): WithInterval(decimal(cell.mean), interval(cell.ci) if cell.ci else "")
        for cell in pair.cells
        if cell.n
    }
    down, across = pair.a, pair.b
    if len(levels[across]) > len(levels[down]):
        down, across, cells = across, down, {(b, a): cell for (a, b), cell in cells.items()}
    rows = [[level, *(cells.get((level, other), "") for other in levels[across])] for level in levels[down]]
    return TextTable([down, *levels[across]], rows, folded=f"{outcome.name(report)} by {down} (rows) and {across}")


def _subgroups(report: Report, tests: Sequence[FactorSubgroups], key: str, heading: str) -> Section:
    ranked = sorted(tests, key=lambda row: (row.p is None, row.p))
    found, by_question = [row for row in ranked if is_significant(row.p_adjusted)], key == "groups"
    sentences = [
        f"The effect of {quoted(row.factor)} differed between {_between(row)} ({corrected(row)})."
        for row in found[:_MOST_SENTENCES]
    ]
    tested = sum(row.p_adjusted is not None for row in tests)
    if not tested:
        sentences.append(f"Whether a factor's effect differs between {key} could not be tested.")
    elif not found:
        sentences.append(f"No factor's effect was found to differ between {key}, in {counted(tested, 'test')}.")
    elif len(found) > _MOST_SENTENCES:
        sentences.append(f"In all, {len(found):,} of {counted(tested, 'test')} were significant.")

    def names(row: FactorSubgroups) -> list[str]:
        return [row.question or ""] * by_question + [row.factor]

    first = ["Question"] * by_question + ["Factor"]
    means = [
        [*names(row), own.level, own.group, whole(own.n), decimal(own.mean), interval(own.ci)]
        for row in ranked
        for own in row.means
    ]
    header = [*first, "Level", "Group" if by_question else "Category", "Judgments", outcome.name(report)]
    tables = [
        table([*first, *test_header(report)], [[*names(r), *test_cells(r)] for r in ranked], len(first), "Every test"),
        table([*header, "95% interval"], means, len(first) + 2, "Marginal means", fold=True),
    ]
    chart = _chart(report, found) if found else None
    method = f"Marginal means set the {key} side by side, since a difference of effects depends on the reference. "
    if chart:
        method += f"The chart has the factors whose effects differed between {_between(found[0])}. "
    method += _LOW_POWER
    method += " Groups were not drawn at random, so a difference need not be caused by what divides them." * by_question
    files = {f"factor_{key}": "CSV"} | ({f"factor_{key}_means": "Means CSV"} if means else {})
    terms = ["marginal_mean", "f_test", *correction_terms(report)]
    return Section(f"factor-{key}", heading, sentences, chart, tables, method, files, terms=terms)


def _between(row: FactorSubgroups) -> str:
    return "the categories" if row.question is None else f"the groups by {quoted(row.question)}"


def _chart(report: Report, found: Sequence[FactorSubgroups]) -> Figure | None:
    """A series for each group of the clearest test's question, unless they outnumber the colours."""
    own = [row for row in found if row.question == found[0].question]
    means = [mean for row in own for mean in row.means]
    groups = list(dict.fromkeys(mean.group for mean in means))
    if len(groups) > len(COLOURS):
        return None
    levels = factor_charts.levels_of(report)
    series = {name: {(m.factor, m.level): (m.mean, m.ci) for m in means if m.group == name} for name in groups}
    return factor_charts.means_chart(report, {row.factor: levels[row.factor] for row in own}, series)


def _method_sentences(report: Report) -> Iterator[str]:
    if pairs := sum(row.p is not None for row in report.factor_interactions):
        yield f"The two-way interactions of {counted(pairs, 'pair')} of factors were tested by F-tests."
    questions = dict.fromkeys(row.question for row in report.factor_subgroups if row.p is not None)
    kinds = ["the queries' categories"] * (None in questions)
    if asked := [name for name in questions if name is not None]:
        kinds.append(f"groups of annotators (by {joined(asked)})")
    if kinds:
        yield f"F-tests asked whether each factor's effects differed between {' and between '.join(kinds)}."


def _cell_rows(report: Row) -> Iterator[Row]:
    for pair in report.get("factor_interactions", ()):
        yield from ({"a": pair["a"], "b": pair["b"], **cell} for cell in pair["cells"])


def _subgroup_files(key: str, by_question: bool) -> dict[str, Csv]:
    def tests(report: Row) -> list[Row]:
        return [row for row in report.get("factor_subgroups", ()) if (row["question"] is not None) == by_question]

    def means(report: Row) -> Iterator[Row]:
        for row in tests(report):
            yield from ({"question": row["question"], "category": own["group"], **own} for own in row["means"])

    whose = ("question", "group") if by_question else ("category",)
    return {
        f"factor_{key}": Csv((*whose[:-1], "factor", *TEST_COLUMNS), tests),
        f"factor_{key}_means": Csv((*whose, "factor", "level", "n", "mean", "se", *CI), means),
    }


TOPIC = Topic(
    position=17,
    sections=sections,
    files={
        "factor_interactions": Csv(("a", "b", *TEST_COLUMNS)),
        "factor_cells": Csv(("a", "b", "level_a", "level_b", "n", "mean", *CI), _cell_rows),
        **_subgroup_files("categories", by_question=False),
        **_subgroup_files("groups", by_question=True),
    },
    method_sentences=_method_sentences,
)

"""Each judge's effects beside people's, in a factorial study."""

from collections.abc import Iterator, Sequence
from itertools import starmap
from statistics import StatisticsError, correlation

from analysis.common.vocabulary import PROBABILITY, SCORE, counted
from analysis.reports.presentation import factor_charts
from analysis.reports.presentation.corrections import corrected_p, correction_terms
from analysis.reports.presentation.factor_tables import TEST_COLUMNS, table, test_cells, test_header
from analysis.reports.presentation.figures import COLOURS, Figure
from analysis.reports.presentation.judges.words import JUDGE_COLUMNS, number_cell, title
from analysis.reports.presentation.numbers import decimal, p_value
from analysis.reports.presentation.sections import CI, Csv, Row, Section, Topic, with_intervals
from analysis.stats.design_schemas.factorial import EffectGap, FactorGap, JudgeEffects
from analysis.stats.finding.factors import corrected, level_name, named
from analysis.stats.finding.words import Words, quoted
from analysis.stats.report import Report
from analysis.stats.schemas import Interval, is_significant

# People take the first colour.
_MOST_JUDGES = len(COLOURS) - 1


def sections(report: Report) -> Iterator[Section]:
    if not (judges := report.judge_effects):
        return
    words = Words(report)
    sentences = [" ".join(_about(words, judge)) for judge in judges[:_MOST_JUDGES]]
    rank = {factor: place for place, factor in enumerate(factor_charts.levels_of(report))}
    gaps = [
        [title(judge), row.factor, f"{row.level} against {row.reference}", *_gap_cells(row)]
        for judge in judges
        for row in sorted(judge.effects, key=lambda row: rank[row.factor])
    ]
    tests = [
        [title(judge), row.factor, *_spread_cells(row), *test_cells(row)]
        for judge in judges
        for row in sorted(judge.factors, key=lambda row: rank[row.factor])
    ]
    tables = [
        table(
            ["Judge", "Factor", "People's spread", "Its spread", "Ratio", *test_header(report)], tests, 2, "Each factor"
        ),
        table(
            ["Judge", "Factor", "Level", "People", "The judge", "Gap", "p", corrected_p(report)], gaps, 3, "Each gap"
        ),
    ]
    method = (
        "An F-test asks whether any of a factor's gaps differs from 0. The tests are corrected within each judge, and "
        "the intervals are not. A judge that gives a bare label can move further than a crowd that is divided."
    )
    if len({judge.n for judge in judges[:_MOST_JUDGES]}) > 1:
        method += f" The chart has people's effects on the vignettes that {title(_fullest(judges))} answered."
    if len(judges) > _MOST_JUDGES:
        method += f" The sentences and the chart have the first {_MOST_JUDGES} of the {len(judges):,} judges."
    yield Section(
        *("factor-gaps", "Do the factors move models as they move people?", sentences, _chart(report), tables, method),
        files={"effect_gaps": "Gaps CSV", "factor_gaps": "Factors CSV"},
        terms=["level_effect", "effect_gap", "spread", "f_test", *correction_terms(report)],
    )


def _gap_cells(row: EffectGap) -> list[str]:
    estimates = ((row.people, row.people_ci), (row.judge, row.judge_ci), (row.gap, row.ci))
    return [*(number_cell(*own) for own in estimates), p_value(row.p), p_value(row.p_adjusted)]


def _spread_cells(row: FactorGap) -> list[str]:
    return [decimal(row.people_spread), decimal(row.judge_spread), number_cell(row.ratio, row.ratio_ci)]


def _fullest(judges: Sequence[JudgeEffects]) -> JudgeEffects:
    return max(judges[:_MOST_JUDGES], key=lambda judge: judge.n)


def _chart(report: Report) -> Figure | None:
    people = _fullest(report.judge_effects).effects
    series = {"People": {(row.factor, row.level): (row.people, row.people_ci) for row in people}}
    for judge in report.judge_effects[:_MOST_JUDGES]:
        series[title(judge)] = {(row.factor, row.level): (row.judge, row.judge_ci) for row in judge.effects}
    return factor_charts.effects_chart(report, factor_charts.compared_levels(report), series)


def _about(words: Words, judge: JudgeEffects) -> Iterator[str]:
    """Yield how the judge differs from people on the factor where it does so most, and on which others it does."""
    tested = [row for row in judge.factors if row.p_adjusted is not None]
    if not (found := [row for row in tested if is_significant(row.p_adjusted)]):
        if tested:
            yield (
                f"No difference was found between people's effects and those of {title(judge)}, on "
                f"{counted(len(tested), 'tested factor')}. That does not show them to be the same."
            )
        else:
            yield f"The effects of {title(judge)} could not be tested against people's."
        return
    effects = {row.factor: [own for own in judge.effects if own.factor == row.factor] for row in found}
    first = max(found, key=lambda row: max((abs(own.gap or 0) for own in effects[row.factor]), default=0))
    yield f"{_verdict(title(judge), first, effects[first.factor])} (test of the gaps: {corrected(first)})."
    if row := _widest(effects[first.factor]):
        yield (
            f"Against {level_name(row.reference)}, {level_name(row.level)} moved people by "
            f"{words.amount(row.people or 0)} {words.unit} and the judge by {words.amount(row.judge or 0)}: a gap of "
            f"{words.amount(row.gap or 0)}{f' (95% interval {words.span(row.ci)})' if row.ci else ''}."
        )
    if others := [row.factor for row in found if row is not first]:
        yield f"They also differed on {named(others)}."
    if judge.method in (SCORE, PROBABILITY):
        yield f"Its effects are on its {judge.method}, and not on a rate, so a gap also reflects its use of the scale."


def _widest(rows: Sequence[EffectGap]) -> EffectGap | None:
    return max((row for row in rows if is_significant(row.p_adjusted)), key=lambda row: abs(row.gap or 0), default=None)


def _verdict(judge: str, test: FactorGap, rows: Sequence[EffectGap]) -> str:
    """The test shows only that effects differ. One side cares more only if its effects are the other's, enlarged."""
    factor, widest = quoted(test.factor), _widest(rows)
    differently = f"{factor} moved {judge} differently from people"
    if widest is None:
        return differently
    sides = [[(row.people, row.people_ci) for row in rows], [(row.judge, row.judge_ci) for row in rows]]
    people_lead = abs(widest.people or 0) > abs(widest.judge or 0)
    (first, second), (more, less) = (("People", judge), sides) if people_lead else ((judge, "people"), sides[::-1])
    if test.ratio is None or test.ratio_ci is None:
        is_one_sided = any(starmap(_is_clear, more)) and not any(starmap(_is_clear, less))
        return f"{first} cared about {factor}, while {second} showed no clear effect" if is_one_sided else differently
    ratio, low, high = test.ratio, *test.ratio_ci
    if not people_lead:
        ratio, low, high = 1 / ratio, 1 / high, 1 / low
    if low <= 1 or not _are_alike(rows):
        return differently
    sure = f"95% interval {_times(low)} to {_times(high)}"
    return f"{first} cared about {factor} roughly {_times(ratio)} times ({sure}) as much as {second} did"


def _times(ratio: float) -> str:
    if ratio < 1.1:
        return f"{ratio:.2f}"
    return f"{ratio:.1f}".removesuffix(".0") if ratio < 10 else f"{ratio:,.0f}"


def _is_clear(effect: float | None, ci: Interval | None) -> bool:
    """A judge whose answers follow from the levels alone has effects with no interval."""
    low, high = ci or (effect or 0, effect or 0)
    return low > 1e-9 or high < -1e-9


def _are_alike(rows: Sequence[EffectGap]) -> bool:
    """Whether both sides order the levels in much the same way: a correlation of over 0.7, with the reference as 0."""
    pairs = [(0.0, 0.0), *((row.people, row.judge) for row in rows if row.people is not None and row.judge is not None)]
    try:
        return correlation(*zip(*pairs, strict=True)) > 0.7
    except StatisticsError:
        return False


def _method_sentences(report: Report) -> Iterator[str]:
    if judges := sum(any(row.p is not None for row in judge.effects) for judge in report.judge_effects):
        yield (
            f"For {counted(judges, 'judge')}, the same effects were estimated on the vignettes that both the judge and "
            "people had judged. Each gap from people's effect was tested by a paired t-test, and each factor's gaps "
            "together by an F-test, with a correction within each judge."
        )
        if any(judge.method in (SCORE, PROBABILITY) for judge in report.judge_effects):
            yield "A judge's scores or probabilities were taken on a scale from 0 to 1, and set against people's rate."


def _rows_of(key: str, columns: Sequence[str]) -> Csv:
    def rows(report: Row) -> Iterator[Row]:
        for judge in report.get("judge_effects", ()):
            yield from ({**judge, **row} for row in judge[key])

    return Csv((*JUDGE_COLUMNS, "n", "factor", *columns), rows)


TOPIC = Topic(
    position=5,
    sections=sections,
    files={
        "effect_gaps": _rows_of(
            "effects", ("level", "reference", *with_intervals("people", "judge"), "gap", "se", *CI, "p", "p_adjusted")
        ),
        "factor_gaps": _rows_of("factors", ("people_spread", "judge_spread", *with_intervals("ratio"), *TEST_COLUMNS)),
    },
    method_sentences=_method_sentences,
)

"""A factorial study's main results: each level's effect and marginal mean, and each factor's test."""

from collections.abc import Iterator, Mapping, Sequence

from analysis.common.vocabulary import counted
from analysis.reports.presentation import factor_charts
from analysis.reports.presentation.corrections import corrected_p, correction_terms
from analysis.reports.presentation.factor_tables import TEST_COLUMNS, table, test_cells, test_header
from analysis.reports.presentation.figures import Figure
from analysis.reports.presentation.numbers import MISSING, decimal, interval, p_value, whole
from analysis.reports.presentation.results import outcome
from analysis.reports.presentation.sections import CI, Csv, Row, Section, TextTable, Topic
from analysis.stats.design_schemas.factorial import FactorEffect
from analysis.stats.finding import factors
from analysis.stats.finding.words import Words, quoted
from analysis.stats.report import Report
from analysis.stats.schemas import is_significant

# Three factors of 20 levels, with their headings.
_MOST_LEADING_ROWS = 63


def sections(report: Report) -> Iterator[Section]:
    if report.factorial:
        yield from (_effects(report), _means(report), _tests(report))
    elif factors.is_factorial(report):
        yield _of_options(report)


def leading_chart(report: Report) -> tuple[Figure | None, str]:
    """Return the chart that goes with the finding, and its caption. Of a large design, it has the first factors."""
    every, shown, rows = factor_charts.compared_levels(report), dict[str, list[str]](), 0
    leaders = [row.factor for row in factors.significant(report.factor_tests)[:1]]
    for factor, levels in every.items():
        rows += 1 + len(levels)
        if rows <= _MOST_LEADING_ROWS or not shown or factor in leaders:
            shown[factor] = levels
    caption = "Each dot is a level's effect against its factor's reference, which is the ring at zero."
    caption += " The intervals are not corrected for their number."
    if len(shown) < len(every):
        caption += f" It shows {len(shown):,} of the {len(every):,} factors. “Effect of each level” has them all."
    chart = _effects_chart(report, shown)
    return chart, caption * bool(chart)


def _effects_chart(report: Report, levels: Mapping[str, Sequence[str]]) -> Figure | None:
    effects = {(row.factor, row.level): (row.effect, row.ci) for row in report.factor_effects}
    return factor_charts.effects_chart(report, levels, {"Effect": effects})


def _allowed_for(report: Report) -> str:
    """What the intervals allow for, in a sentence or two."""
    assert report.factorial is not None
    shared = ["queries"] * (report.factorial.queries == "sampled") + ["annotators"] * report.factorial.by_annotator
    said = f"Intervals and p-values allow for judgments sharing {' and '.join(shared)}."
    return " ".join([said if shared else "Judgments are taken as independent.", *factors.scope(report)])


def _effect_cells(row: FactorEffect) -> list[str]:
    return [decimal(row.effect), decimal(row.se), interval(row.ci), p_value(row.p), p_value(row.p_adjusted)]


def _effects_header(report: Report) -> list[str]:
    # A LaTeX table is passed on without the sentences, so its heading names the outcome.
    name = outcome.name(report)
    return [f"Effect on {name[0].lower()}{name[1:]}", "Standard error", "95% interval", "p", corrected_p(report)]


def _effects(report: Report) -> Section:
    levels, words = factor_charts.compared_levels(report), Words(report)
    cells = {(row.factor, row.level): _effect_cells(row) for row in report.factor_effects}
    rows = [
        [factor, level, *cells.get((factor, level), ["reference", "", "", "", ""])]
        for factor in levels
        for level in levels[factor]
    ]
    sentence = "No level's effect could be tested."
    if tested := [row.p_adjusted for row in report.factor_effects if row.p_adjusted is not None]:
        found = f"{sum(map(is_significant, tested)):,} of {counted(len(tested), 'tested level')}"
        sentence = f"After correction, {found} differed significantly from the reference."
    method = (
        f"Each effect is a difference in the {words.measure}{', where 0.010 is one percentage point' * words.is_rate}. "
        f"{_allowed_for(report)} The intervals are not corrected, so some may miss 0 by chance."
    )
    if report.factorial and report.factorial.restrictions:
        method += " A level is compared with its reference only in the combinations that are allowed with both."
    return Section(
        *("factor-effects", "Effect of each level", [sentence], _effects_chart(report, levels)),
        tables=[table(["Factor", "Level", *_effects_header(report)], rows, 2, "Every level")],
        method=method,
        files={"factor_effects": "CSV"},
        advice=f"Each effect with its reference, its 95% interval and “{corrected_p(report)}”." * bool(tested),
        terms=["level_effect", "p", *correction_terms(report)],
    )


def _means(report: Report) -> Section:
    levels = factor_charts.levels_of(report)
    means = {(row.factor, row.level): row for row in report.marginal_means}
    ranked = [means[factor, level] for factor in levels for level in levels[factor]]
    rows = [[row.factor, row.level, whole(row.n), decimal(row.mean), interval(row.ci)] for row in ranked]
    first = next(iter(levels))
    reach = factors.range_in_words(Words(report), first)
    chart = factor_charts.means_chart(report, levels, {"Mean": {key: (row.mean, row.ci) for key, row in means.items()}})
    method = (
        "To compare two levels, use the effects. Intervals that overlap can hide a significant difference, and a mean "
        "also reflects the levels that it came with, which restrictions or an uneven draw can shift."
    )
    return Section(
        *("marginal-means", "Marginal means", [f"By {quoted(first)}, {reach}."] * bool(reach), chart),
        tables=[table(["Factor", "Level", "Judgments", outcome.name(report), "95% interval"], rows, 2, "Every level")],
        method=method,
        files={"marginal_means": "CSV"},
        terms=["marginal_mean"],
    )


def _tests(report: Report) -> Section:
    tests = report.factor_tests
    rows = [
        [
            row.factor + " (between annotators)" * row.between,
            MISSING if row.variance_share is None else f"{row.variance_share:z.2%}",
            *test_cells(row),
        ]
        for row in tests
    ]
    sentence = "No factor could be tested."
    if tested := [row for row in tests if row.p_adjusted is not None]:
        found = f"{len(factors.significant(tested)):,} of {counted(len(tested), 'tested factor')}"
        sentence = f"After correction, the levels differed significantly in {found}."
    return Section(
        *("factor-tests", "Which factors matter", [sentence]),
        tables=[TextTable(["Factor", "Share of variance", *test_header(report)], rows)],
        method="Each test asks whether a factor's levels differ at all. The order of the factors is not tested, and "
        "a factor's share depends on which levels were chosen for it.",
        files={"factor_tests": "CSV"},
        terms=["variance_share", "f_test", *correction_terms(report)],
    )


def _of_options(report: Report) -> Section:
    """A multi-select's own page has every option's tests. Each option's page has the rest."""
    words = Words(report)
    rows = [
        [words.plain_answer(name), row.factor, *test_cells(row)]
        for name, option in report.options.items()
        for row in option.factor_tests
    ]
    return Section(
        *("option-factors", "Which factors matter", ["Each option is tested like a question of its own."]),
        tables=[table(["Option", "Factor", *test_header(report)], rows, 2, "Every option and factor")],
        method="Each option's own report has the effect of every level.",
        files={"option_factor_tests": "CSV"},
        terms=["f_test", *correction_terms(report)],
    )


def _option_rows(report: Row) -> Iterator[Row]:
    for name, option in report.get("options", {}).items():
        yield from ({"option": name, **row} for row in option.get("factor_tests", ()))


_TEST = ("factor", "reference", "between", "variance_share", *TEST_COLUMNS)
TOPIC = Topic(
    position=14,
    sections=sections,
    files={
        "factor_effects": Csv(("factor", "level", "reference", "effect", "se", "df", *CI, "p", "p_adjusted")),
        "marginal_means": Csv(("factor", "level", "n", "mean", "se", *CI)),
        "factor_tests": Csv(_TEST),
        "option_factor_tests": Csv(("option", *_TEST), _option_rows),
    },
)

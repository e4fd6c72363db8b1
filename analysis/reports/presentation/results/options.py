"""A multi-select: how often each option was ticked, whether the conditions differ on it, and how far people agree."""

from collections.abc import Iterator

from analysis.reports.presentation.contrasts import minus
from analysis.reports.presentation.corrections import corrected_p, correction_terms
from analysis.reports.presentation.figures import Figure, axis
from analysis.reports.presentation.numbers import decimal, interval, p_value, whole
from analysis.reports.presentation.results import outcome
from analysis.reports.presentation.sections import (
    CI,
    MOST_ROWS,
    Csv,
    Row,
    Section,
    TextTable,
    Topic,
    condition_rows,
    first_of,
    with_intervals,
)
from analysis.stats.finding.factors import is_factorial
from analysis.stats.finding.options import overall_rate
from analysis.stats.finding.words import Words, quoted
from analysis.stats.report import Report
from analysis.stats.schemas import is_significant

_Named = list[tuple[str, Report]]


def sections(report: Report) -> Iterator[Section]:
    if report.adaptive or not (options := commonest_first(report)):
        return
    rows = [
        [name, report.label(condition), *outcome.cells(row)]
        for name, option in options
        for condition, row in option.conditions.items()
    ]
    table = TextTable(["Option", "Condition", "Judgments", "Ticked", "95% interval"], rows[:MOST_ROWS], 2)
    whose = "the" if is_factorial(report) and len(report.conditions) == 1 else "a condition's"
    sentence = f"Each rate is the share of {whose} answers that ticked the option{first_of(len(rows))}."
    method = "An answer can tick several options or none, so the rates need not add up to 1."
    method += " Each option's own report has more, and the reason for any n/a."
    files = {"option_rates": "CSV"}
    yield Section("options", "Rate of each option", [sentence], chart(report, options), [table], method, files)
    if any(option.comparisons for _, option in options):
        yield _differences(report, options)
    yield _agreement(options)


def commonest_first(report: Report) -> _Named:
    """Return each option's words with its report."""
    ranked = sorted(report.options.items(), key=lambda pair: -(overall_rate(pair[1]) or 0))
    names = [Words(report).plain_answer(label) for label, _ in ranked]
    # Two options with the same words would share a row of the chart.
    is_clear = len(set(names)) == len(names)
    return [(name if is_clear else label, option) for name, (label, option) in zip(names, ranked, strict=True)]


def chart(report: Report, options: _Named) -> Figure | None:
    """Return the chart of these options' rates, with a colour for each condition."""
    series = {
        look.label: [
            (name, *outcome.estimate(one.conditions[condition])) for name, one in options if condition in one.conditions
        ]
        for condition, look in report.looks.items()
    }
    if all(rate is None for dots in series.values() for _, rate, _ in dots):
        return None
    xaxis = axis("Answers that ticked it, with 95% interval", rangemode="tozero", tickformat=".0%")
    return outcome.breakdown_chart(series, {look.label: look for look in report.looks.values()}, xaxis)


def _differences(report: Report, options: _Named) -> Section:
    tests = [(name, row) for name, option in options for row in option.comparisons]
    rows = [
        [name, minus(report, row), decimal(row.difference), interval(row.ci), p_value(row.p), p_value(row.p_adjusted)]
        for name, row in tests[:MOST_ROWS]
    ]
    header = ["Option", "Comparison", "Difference", "95% interval", "p", corrected_p(report)]
    tested = [row.p_adjusted for _, row in tests if row.p_adjusted is not None]
    sentence = "None of the differences was tested."
    if tested:
        sentence = f"Significant after correction: {sum(map(is_significant, tested)):,} of {len(tested):,} tested."
    return Section(
        *("option-comparisons", "Differences between conditions", [sentence], None, [TextTable(header, rows, 2)]),
        method=f"Each option is tested like a question of its own{first_of(len(tests))}.",
        files={"option_comparisons": "CSV"},
        advice=f"Each difference, its 95% interval and “{corrected_p(report)}”." * bool(tested),
        terms=["p", *correction_terms(report)],
    )


def _agreement(options: _Named) -> Section:
    rows = [
        [
            *(name, whole(one.judgments), decimal(one.agreement.alpha), interval(one.agreement_ci.alpha)),
            *map(decimal, (one.agreement.fleiss, one.agreement.ac1)),
        ]
        for name, one in options
    ]
    header = ["Option", "Judgments", "Krippendorff's alpha", "95% interval", "Fleiss' kappa", "Gwet's AC1"]
    sentence = "Krippendorff's alpha is undefined for every option."
    if known := sorted((one.agreement.alpha, name) for name, one in options if one.agreement.alpha is not None):
        low, high = (f"{decimal(alpha)} for {quoted(name)}" for alpha, name in (known[0], known[-1]))
        reach = f"ran from {low} to {high}" if known[1:] else f"was {low}"
        sentence = f"Krippendorff's alpha {reach}; 0 is chance and 1 is full agreement."
    return Section(
        *("option-agreement", "Agreement on each option", [sentence], None, [TextTable(header, rows)]),
        method="It is agreement on whether to tick the option. For one that is seldom ticked, it is rough.",
        files={"option_agreement": "CSV"},
        terms=["alpha", "fleiss", "ac1"],
    )


def _rate_rows(report: Row) -> Iterator[Row]:
    for name, option in report.get("options", {}).items():
        yield from ({"option": name, **row} for row in condition_rows(option["conditions"]))


def _comparison_rows(report: Row) -> Iterator[Row]:
    for name, option in report.get("options", {}).items():
        yield from ({"option": name, **row} for row in option["comparisons"])


def _agreement_rows(report: Row) -> Iterator[Row]:
    for name, option in report.get("options", {}).items():
        intervals = {f"{key}_ci": ci for key, ci in option["agreement_ci"].items()}
        yield {"option": name, "n": option["judgments"], **option["agreement"], **intervals}


TOPIC = Topic(
    position=15,
    sections=sections,
    files={
        "option_rates": Csv(("option", "condition", "n", "rate", *CI), _rate_rows),
        "option_comparisons": Csv(("option", *outcome.DIFFERENCE_COLUMNS, "p_adjusted"), _comparison_rows),
        "option_agreement": Csv(("option", "n", *with_intervals("alpha", "fleiss", "ac1")), _agreement_rows),
    },
)

"""The headline: each condition's rate, the differences between them, and what was lost on the way to them."""

from collections.abc import Iterator

from analysis.common.vocabulary import counted
from analysis.reports.presentation.contrasts import minus, series_of, short_minus
from analysis.reports.presentation.corrections import corrected_p, correction_terms
from analysis.reports.presentation.figures import Figure, by_rows, dots
from analysis.reports.presentation.numbers import decimal, interval, p_value, whole
from analysis.reports.presentation.results import outcome
from analysis.reports.presentation.sections import CI, Csv, Section, TextTable, Topic, condition_rows, with_intervals
from analysis.stats.finding import kind_of
from analysis.stats.finding.measures import across, is_secondary
from analysis.stats.report import Comparison, Report
from analysis.stats.schemas import is_significant, stated_p

COLUMNS = (
    *(*outcome.DIFFERENCE_COLUMNS, "p_adjusted", "z_pooled", "p_pooled", "p_pooled_bonferroni"),
    *with_intervals("odds_ratio"),
    *(f"equivalence_{name}" for name in (*CI, "p", "p_adjusted")),
)


def sections(report: Report) -> Iterator[Section]:
    # An adaptive study has no rates, and its own section counts each condition's judgments.
    if kind_of(report):
        rows = [[report.label(name), whole(row.n)] for name, row in report.conditions.items()]
        table = TextTable(["Condition", "Judgments"], rows)
        method = "How many judgments under each condition answered this measure."
        yield Section("conditions", "Conditions", [], None, [table], method, {"conditions": "CSV"})
    elif not report.adaptive:
        yield _conditions(report)
    if report.comparisons and report.outcome:
        yield _differences(report)
    if report.comparisons_with_excluded or any(row.dropped_out or row.excluded for row in report.attrition):
        yield _losses(report)


def _conditions(report: Report) -> Section:
    rows = [[report.label(name), *outcome.cells(row)] for name, row in report.conditions.items()]
    table, files = TextTable(["Condition", *outcome.header(report)], rows), {"conditions": "CSV"}
    if report.outcome is None:
        return Section("conditions", "Conditions", tables=[table], files=files)
    chart = outcome.conditions_chart(report, list(report.conditions))
    return Section("conditions", "Conditions", [_range_sentence(report)], chart, [table], files=files)


def _range_sentence(report: Report) -> str:
    (low, lowest), (_, highest) = outcome.ranked(report)[0], outcome.ranked(report)[-1]
    if lowest == highest:
        ci = outcome.estimate(report.conditions[lowest])[1]
        return f"{outcome.name(report)}: {decimal(low)} (95% interval {interval(ci)})."
    return f"{outcome.name(report)} ran from {_under(report, lowest)} to {_under(report, highest)}."


def _under(report: Report, name: str) -> str:
    return f"{decimal(outcome.estimate(report.conditions[name])[0])} under {report.label(name)}"


def _differences(report: Report) -> Section:
    clusters = "queries" if report.annotators is None else "queries and annotators"
    method = f"Intervals and p-values allow for judgments sharing {clusters}."
    if report.sequential:
        method += " Those of the main table allow for the stopping rule as well."
    shared = _shared_table(report)
    if report.is_adjusted:
        method += (
            " Differences and odds ratios are adjusted for annotators' strictness on the calibration tasks, so they "
            "need not match the conditions' own figures."
        )
        method += " Those on shared queries are not." * bool(shared.rows)
    tables = [_main_table(report), shared, *([_equivalence_table(report)] if report.equivalence_margin else [])]
    if report.outcome == "rate":
        tables.append(_pooled_table(report))
        lacks = "allows for none of this" if report.is_adjusted else "alone does not"
        method += (
            f" The pooled z-test {lacks}, so it often finds effects that are not there; it is shown because "
            "the CASE-Bench paper used it."
        )
    files = {"comparisons": "CSV"} | ({"comparisons_on_shared_queries": "Shared queries CSV"} if shared.rows else {})
    heading = "Differences between conditions"
    terms = ["p", *correction_terms(report), *["bonferroni", "odds_ratio"] * (report.outcome == "rate")]
    return Section(
        *("comparisons", heading, list(_sentences(report)), _forest_plot(report), tables, method, files),
        advice=_advice(report),
        terms=list(dict.fromkeys(terms)),
    )


def _advice(report: Report) -> str:
    if all(row.p is None for row in report.comparisons):
        return "The difference alone, as untested." + " The pooled z-test is no substitute." * (
            report.outcome == "rate"
        )
    advice = f"From the first table: the difference, its 95% interval and “{corrected_p(report)}”."
    if report.equivalence_margin:
        advice += " To claim that a difference is too small to matter, give the equivalence test as well."
    return advice + " Give the pooled z-test only to compare with the CASE-Bench paper." * (report.outcome == "rate")


def _sentences(report: Report) -> Iterator[str]:
    together = f"Taken together, the {len(report.conditions)} conditions"
    if (test := report.omnibus) and len(report.conditions) > 2:
        if report.sequential:
            yield f"{together} are not tested, since that test cannot allow for the stopping rule."
        elif test.p is None:
            yield f"{together} cannot be tested, with so few queries or annotators."
        else:
            statistic = f"F({test.df1}, {decimal(test.df2, 1)}) = {decimal(test.f, 2)}, {stated_p(test.p)}"
            yield f"{together} {'differed' if is_significant(test.p) else 'did not differ'} significantly: {statistic}."
    if len(report.comparisons) <= outcome.MOST_SENTENCES:
        yield from (_sentence(report, row) for row in report.comparisons)
    elif report.sequential and all(row.p is None for row in report.comparisons):
        yield f"None of the {len(report.comparisons):,} comparisons has a test that allows for the stopping rule."
    else:
        found = sum(is_significant(row.p_adjusted) for row in report.comparisons)
        yield f"Significant after correction: {found:,} of {len(report.comparisons):,} comparisons."


def _sentence(report: Report, row: Comparison) -> str:
    first, second = _under(report, row.a), _under(report, row.b)
    leading_to = "; adjusted for strictness, the difference is" if report.is_adjusted else ", a difference of"
    start = f"{outcome.name(report)} was {first} and {second}{leading_to} {decimal(row.difference)}"
    if row.p_adjusted is None and report.sequential:
        waiting = report.sequential.status == "collecting" and not is_secondary(report)
        return f"{start}; {'it is tested when the study ends' if waiting else 'no test allows for the stopping rule'}."
    if row.p_adjusted is None:
        return f"{start}; it could not be tested."
    adjusted = f"{report.correction.title()}-adjusted " * (report.family_size > 1 or bool(across(report)))
    stopping = ", allowing for the stopping rule" * bool(report.sequential)
    return f"{start} (95% interval {interval(row.ci)}, {adjusted}{stated_p(row.p_adjusted)}{across(report)}{stopping})."


def _forest_plot(report: Report) -> Figure | None:
    rows = [(short_minus(report, row), row.difference, row.ci) for row in report.comparisons]
    looks = [series_of(report, row) for row in report.comparisons]
    traces = [dots([row], look, "Difference") for row, look in zip(rows, looks, strict=True)]
    figure = by_rows(traces, len(rows), outcome.difference_axis(report, _difference(report)))
    if margin := report.equivalence_margin:
        band = {"type": "rect", "x0": -margin, "x1": margin, "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
        figure["layout"]["shapes"] = [band | {"fillcolor": "rgba(128,128,128,0.2)", "line": {"width": 0}}]
    return figure if len(rows) <= outcome.MOST_IN_A_PLOT else None


def _difference(report: Report) -> str:
    return "Adjusted difference" if report.is_adjusted else "Difference"


def _test_header(report: Report) -> list[str]:
    return [_difference(report), "95% interval", "p", corrected_p(report)]


def _test_cells(row: Comparison) -> list[str]:
    return [decimal(row.difference), interval(row.ci), p_value(row.p), p_value(row.p_adjusted)]


def _main_table(report: Report) -> TextTable:
    odds = report.outcome == "rate"
    rows = [
        [minus(report, row), *_test_cells(row), *[decimal(row.odds_ratio), interval(row.odds_ratio_ci)] * odds]
        for row in report.comparisons
    ]
    return TextTable(["Comparison", *_test_header(report), *["Odds ratio", "95% interval"] * odds], rows)


def _equivalence_table(report: Report) -> TextTable:
    rows = []
    for row in report.comparisons:
        if test := row.equivalence:
            verdict = "shown" if is_significant(test.p_adjusted) else "not shown"
            rows.append([minus(report, row), interval(test.ci), p_value(test.p), p_value(test.p_adjusted), verdict])
    margin = f"Smaller than {report.equivalence_margin:g} either way?"
    return TextTable([margin, "90% interval", *_test_header(report)[2:], "Equivalence"], rows)


def _pooled_table(report: Report) -> TextTable:
    rows = [
        [minus(report, row), decimal(row.z_pooled, 2), p_value(row.p_pooled), p_value(row.p_pooled_bonferroni)]
        for row in report.comparisons
    ]
    title = "Pooled z-test, as published"
    return TextTable([title, "z", "p", "p, Bonferroni"], rows, folded=title * (len(rows) > outcome.MOST_IN_A_PLOT))


def _shared_table(report: Report) -> TextTable:
    rows = [
        [minus(report, row), decimal(row.difference), interval(row.ci), p_value(row.p)]
        for row in report.comparisons_on_shared_queries
    ]
    return TextTable(["On shared queries only", "Difference", *_test_header(report)[1:3]], rows)


def _losses(report: Report) -> Section:
    sentences, tables, files = [], [], {}
    if people := report.attrition:
        lost = f"{sum(row.excluded for row in people):,} excluded"
        if all(row.dropped_out is not None for row in people):
            how = "shorter than the usual batch" if people[0].inferred else "left part-way"
            lost += f" and {sum(row.dropped_out or 0 for row in people):,} {how}"
        sentences.append(f"{counted(sum(row.annotators for row in people), 'run')} ended, with {lost}.")
        rows = [
            [report.label(row.condition), *map(whole, (row.annotators, row.dropped_out, row.excluded))]
            for row in people
        ]
        tables.append(
            TextTable(
                ["Condition", "Annotators", "Short runs" if people[0].inferred else "Dropped out", "Excluded"], rows
            )
        )
        files["attrition"] = "Annotators CSV"
    if report.comparisons_with_excluded:
        versions = {"left out": report.comparisons, "counted": report.comparisons_with_excluded}
        rows = [[minus(report, row), name, *_test_cells(row)] for name, found in versions.items() for row in found]
        rows.sort(key=lambda row: row[0])
        tables.append(TextTable(["Comparison", "Excluded judgments", *_test_header(report)], rows, 2))
        files["comparisons_with_excluded"] = "With excluded CSV"
    method = "A dropout's answers count. Excluded judgments are left out of every other result."
    advice = ""
    if report.comparisons_with_excluded:
        advice = (
            "The rows with excluded judgments left out. If the conclusion changes when they are counted, give both."
        )
    return Section("attrition", "Exclusions and dropout", sentences, None, tables, method, files, advice=advice)


TOPIC = Topic(
    position=20,
    sections=sections,
    files={
        "conditions": Csv(("condition", *outcome.RATE_COLUMNS), lambda report: condition_rows(report["conditions"])),
        "comparisons": Csv(COLUMNS),
        "comparisons_with_excluded": Csv(COLUMNS),
        "comparisons_on_shared_queries": Csv(outcome.DIFFERENCE_COLUMNS),
        "attrition": Csv(("condition", "annotators", "dropped_out", "excluded", "inferred")),
    },
)

"""Checks on a factorial study: whether its levels were judged evenly, and whether answers drifted along a run."""

from collections.abc import Iterator, Sequence

from analysis.common.vocabulary import counted
from analysis.reports.presentation.factor_tables import TEST_COLUMNS, test_cells, test_header
from analysis.reports.presentation.numbers import decimal, whole
from analysis.reports.presentation.sections import Csv, Row, Section, TextTable, Topic
from analysis.stats.design_schemas.factorial import FactorBalance, OrderEffect
from analysis.stats.finding.factors import corrected, named
from analysis.stats.finding.words import Words
from analysis.stats.report import Report
from analysis.stats.schemas import is_significant


def sections(report: Report) -> Iterator[Section]:
    if report.factorial and report.factorial.balance:
        yield _balance(report.factorial.balance)
    if report.factorial and report.factorial.order:
        yield _order(report, report.factorial.order)


def _balance(checks: Sequence[FactorBalance]) -> Section:
    sentence = "Every factor passed the check of balance."
    if uneven := [row.factor for row in checks if not row.balanced]:
        sentence = f"{named(uneven)} did not pass the check of balance."
    rows = [
        [
            *(row.factor, "yes" if row.balanced else "no", row.closest or "", decimal(row.association)),
            *(whole(row.fewest), whole(row.most), decimal(100 * row.largest_gap, 1)),
        ]
        for row in checks
    ]
    header = ["Factor", "Balanced", "Goes most with", "Cramér's V", "Fewest judgments", "Most", "Largest gap"]
    method = (
        "Fewest and most count the judgments of one level. The largest gap is in percentage points, between a level's "
        "share of the judgments and its share in the design, or an equal one if the design is not known."
    )
    table, files = TextTable(header, rows, 3), {"factor_balance": "CSV"}
    return Section("factor-balance", "Balance", [sentence], None, [table], method, files, terms=["cramers_v"])


def _order(report: Report, tests: Sequence[OrderEffect]) -> Section:
    rows = [
        [
            "The answers" if row.factor is None else f"The effects of {row.factor}",
            decimal(row.change) if row.factor is None else "",
            *test_cells(row),
        ]
        for row in tests
    ]
    return Section(
        *("factor-order", "Order effects", list(_order_sentences(Words(report), tests))),
        tables=[TextTable(["What may drift", "From first to last", *test_header(report)], rows)],
        method="Annotators may tire or learn. Each test asks whether a vignette's place in the run matters.",
        files={"factor_order": "CSV"},
        terms=["f_test"],
    )


def _order_sentences(words: Words, tests: Sequence[OrderEffect]) -> Iterator[str]:
    found = [row for row in tests if is_significant(row.p_adjusted)]
    if not (tested := sum(row.p_adjusted is not None for row in tests)):
        yield "Order effects could not be tested."
    elif not found:
        yield f"No drift along a run was found, in {counted(tested, 'test')}."
    for row in found:
        if row.factor is None and row.change is not None:
            moved = f"{'rose' if row.change > 0 else 'fell'} by {words.amount(abs(row.change))} {words.unit}"
            yield f"From a run's first vignette to its last, the {words.measure} {moved} ({corrected(row)})."
    if drifting := [row.factor for row in found if row.factor is not None]:
        yield f"The effects of {named(drifting)} changed along a run, so those reported are averages over it."


def _method_sentences(report: Report) -> Iterator[str]:
    if report.factorial is None:
        return
    checks = ["for balance"] * bool(report.factorial.balance)
    checks += ["for drift along each annotator's run"] * any(row.p is not None for row in report.factorial.order)
    if checks:
        yield f"The judgments were checked {' and '.join(checks)}."


def _rows_of(key: str, columns: Sequence[str]) -> Csv:
    def rows(report: Row) -> Sequence[Row]:
        return list(report.get("factorial", {}).get(key, ()))

    return Csv(("factor", *columns), rows)


TOPIC = Topic(
    position=18,
    sections=sections,
    files={
        "factor_balance": _rows_of("balance", ("fewest", "most", "largest_gap", "closest", "association", "balanced")),
        "factor_order": _rows_of("order", ("change", *TEST_COLUMNS)),
    },
    method_sentences=_method_sentences,
)

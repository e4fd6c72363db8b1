"""Which results are confirmatory, and how the study departed from its preregistration."""

from collections.abc import Iterator

from analysis.common.conditions import with_labels
from analysis.common.vocabulary import counted, listing
from analysis.reports.presentation.contrasts import minus
from analysis.reports.presentation.numbers import MISSING, decimal, interval, p_value
from analysis.reports.presentation.sections import Section, TextTable, Topic
from analysis.stats.design_schemas.preregistered import RegistrationResult, stated_time
from analysis.stats.report import Report


def sections(report: Report) -> list[Section]:
    if (result := report.preregistration) is None:
        return []
    sentences = [
        _verdict(report, result),
        *_family(report, result),
        *["Collection has not ended, so no p-value is final."] * (not result.final),
        *(f"Deviation {number}. {message}" for number, message in enumerate(_deviations(report, result), 1)),
        *["No deviation from the preregistration is recorded."] * (not result.deviations),
    ]
    hypotheses = TextTable(
        ["Number", "Registered hypothesis"], [[f"H{n}", text] for n, text in enumerate(result.hypotheses, 1)], 2
    )
    method = (
        f"The preregistration was frozen on {stated_time(result.frozen_at)}, and its SHA-256 begins "
        f"{result.sha256[:16]}. A confirmatory test is one that was registered, whichever way it came out."
    )
    tables = [(_factor_marks if report.factor_tests else _marks)(report, result), hypotheses]
    return [Section("preregistration", "Confirmatory or exploratory", sentences, None, tables, method)]


def method_sentences(report: Report) -> list[str]:
    if (result := report.preregistration) is None:
        return []
    blind = "The platform was set to hide the results from the team until collection ended."
    count = counted(len(result.deviations), "deviation")
    return [
        f"The hypotheses, design, exclusion rules and analysis were frozen on {stated_time(result.frozen_at)}, "
        f"before the first judgment (SHA-256 {result.sha256}).",
        *[blind] * result.blind,
        _verdict(report, result),
        f"The platform recorded {count} from that plan." if result.deviations else "No deviation was recorded.",
        *_deviations(report, result),
    ]


def _deviations(report: Report, result: RegistrationResult) -> list[str]:
    return [with_labels(row.message, report.conditions) for row in result.deviations]


def _verdict(report: Report, result: RegistrationResult) -> str:
    confirmed = [row for row in result.marks if row.status == "confirmatory"]
    if not confirmed:
        return "No result is confirmatory: all are exploratory."
    if report.factor_tests:
        factors = listing((row.a for row in confirmed), 12, 420)
        return f"Confirmatory: the test of each factor ({factors}) and its levels' effects. The rest is exploratory."
    names = (minus(report, row) + " (equivalence)" * (row.test == "equivalence") for row in confirmed)
    return f"Confirmatory: {listing(names, 12, 420)}. Every other result is exploratory."


def _family(report: Report, result: RegistrationResult) -> Iterator[str]:
    if result.family > 1:
        which = "that the stopping rule watches" if report.sequential else "between conditions, confirmatory or not"
        yield f"The {report.correction.title()} correction covers the {result.family:,} comparisons {which}."


def _marks(report: Report, result: RegistrationResult) -> TextTable:
    made, rows = {(row.a, row.b): row for row in report.comparisons}, []
    for mark in sorted(result.marks, key=lambda mark: mark.status != "confirmatory"):
        name, figures = minus(report, mark), [MISSING] * 3
        if (row := made.get((mark.a, mark.b))) and mark.test == "difference":
            figures = [decimal(row.difference), interval(row.ci), p_value(row.p_adjusted)]
        elif row and (test := row.equivalence):
            name += ", equivalence"
            figures = [decimal(row.difference), f"90%: {interval(test.ci)}", p_value(test.p_adjusted)]
        rows.append([name, mark.status.replace("_", " "), mark.reason, *figures])
    header = ["Comparison", "Standing", "Why", "Difference", "95% interval", f"p, {report.correction.title()}"]
    return TextTable(header, rows, 3)


def _factor_marks(report: Report, result: RegistrationResult) -> TextTable:
    tests = {row.factor: row for row in report.factor_tests}
    rows = [
        [mark.a, mark.b, mark.status, mark.reason, p_value(tests[mark.a].p_adjusted)]
        for mark in result.marks
        if mark.test == "factor"
    ]
    return TextTable(["Factor", "Reference", "Standing", "Why", f"p, {report.correction.title()}"], rows, 4)


TOPIC = Topic(position=30, sections=sections, method_sentences=method_sentences)

"""Results as sentences that a researcher could quote."""

from analysis.presentation.numbers import decimal, interval, p_value
from analysis.presentation.tables import rate_name
from analysis.stats.report import Comparison, Report
from analysis.stats.vocabulary import counted


def size(report: Report) -> str:
    who = "unidentified annotators"
    if report.annotators is not None:
        who = counted(report.annotators, "annotator")
    return (
        f"{counted(report.judgments, 'usable judgment')} by {who}, on {counted(report.tasks, 'task')} "
        f"from {counted(report.queries, 'query', 'queries')}."
    )


def rates(report: Report) -> str:
    known = sorted((rate.rate, name) for name, rate in report.conditions.items() if rate.rate is not None)
    if not known:
        return ""
    (low, lowest), (high, highest) = known[0], known[-1]
    if len(known) == 1:
        return f"{rate_name(report)}: {decimal(low)} (95% interval {interval(report.conditions[lowest].ci)})."
    return f"{rate_name(report)} ran from {decimal(low)} under {lowest} to {decimal(high)} under {highest}."


def comparisons(report: Report) -> list[str]:
    several = len(report.comparisons) > 1
    return [_comparison(report, row, several) for row in report.comparisons if row.difference is not None]


def _comparison(report: Report, row: Comparison, adjusted: bool) -> str:
    first, second = (f"{decimal(report.conditions[name].rate)} under {name}" for name in (row.a, row.b))
    start = f"{rate_name(report)} was {first} and {second}, a difference of {decimal(row.difference)}"
    if row.p_adjusted is None:
        return f"{start}; it could not be tested."
    p = p_value(row.p_adjusted)
    stated = f"{'Holm-adjusted ' if adjusted else ''}p {p if p.startswith('<') else '= ' + p}"
    return f"{start} (95% interval {interval(row.ci)}, {stated})."


def queries(report: Report) -> str:
    if report.queries_significant.fisher_bh is None:
        return "No query can be compared with the baseline yet."
    return (
        f"The conditions differed on {report.queries_significant.fisher_bh:,} of "
        f"{counted(report.queries_tested or 0, 'query', 'queries')} (Fisher's exact test, false discovery rate 5%)."
    )


def agreement(report: Report) -> str:
    alpha = report.agreement.alpha
    start = "Krippendorff's alpha " + ("is undefined" if alpha is None else f"was {decimal(alpha)}")
    return f"{start}, and {report.tied_tasks:,} of {counted(report.tasks, 'task')} had a tied vote."

"""What calibration tasks add to a finding: that its differences are adjusted, and what they would be otherwise."""

from collections.abc import Iterator, Sequence

from analysis.common.vocabulary import counted
from analysis.stats.finding.words import Words
from analysis.stats.report import CalibrationTasks, Comparison, Report
from analysis.stats.schemas import is_significant, stated_p


def sentences(report: Report, rows: Sequence[Comparison]) -> Iterator[str]:
    """Yield a few sentences on these comparisons, which the finding leads with. None without calibration tasks."""
    if (tasks := report.calibration_tasks) is None:
        return
    if not tasks.adjusted:
        yield "Nothing is adjusted for the calibration tasks, because the data does not allow it."
        return
    words, pairs = Words(report), {(row.a, row.b) for row in rows}
    plain = [row for row in report.comparisons_unadjusted if (row.a, row.b) in pairs]
    subject, gap = ("The difference is", "the gap") if len(rows) == 1 else ("The differences are", "the gaps")
    yield (
        f"{subject} adjusted for how strict each annotator was on {counted(tasks.tasks, 'calibration task')}, and so "
        f"need not equal {gap} between the {'shares' if words.is_rate else 'means'}."
    )
    if said := " ".join(filter(None, [_unadjusted(words, rows, plain), saving(tasks)])):
        yield said


def saving(tasks: CalibrationTasks) -> str:
    """Return a sentence on how the adjustment changed the variance, or nothing if that is not known."""
    if tasks.variance_ratio is None:
        return ""
    if not (percent := round(100 * (1 - tasks.variance_ratio))):
        return "Adjusting left the variance about the same."
    return f"Adjusting {'cut' if percent > 0 else 'raised'} the variance by {abs(percent):,}%."


def _unadjusted(words: Words, rows: Sequence[Comparison], plain: Sequence[Comparison]) -> str:
    if len(rows) > 1:
        tested = [row.p_adjusted for row in plain if row.p_adjusted is not None]
        found = f"{sum(map(is_significant, tested)):,} of {counted(len(tested), 'comparison')}"
        return f"Unadjusted, {found} found a difference." * bool(tested)
    if not plain or (difference := plain[0].difference) is None:
        return ""
    is_reversed = difference * (rows[0].difference or 0) < 0
    test = "" if (p := plain[0].p_adjusted) is None else f" ({stated_p(p)})"
    return f"Unadjusted, it is {words.amount(abs(difference))} points{' the other way' * is_reversed}{test}."

"""What calibration tasks did to the comparisons: each as adjusted for annotators' strictness, and as it is without."""

from collections.abc import Iterator

from analysis.common.vocabulary import counted
from analysis.reports.presentation.contrasts import minus
from analysis.reports.presentation.corrections import corrected_p
from analysis.reports.presentation.numbers import decimal, interval, p_value
from analysis.reports.presentation.results.comparisons import COLUMNS
from analysis.reports.presentation.sections import Csv, Section, TextTable, Topic
from analysis.stats.finding.strictness import saving
from analysis.stats.report import CalibrationTasks, Comparison, Report

_NOT_ADJUSTED = "The comparisons were not adjusted for the calibration tasks"


def sections(report: Report) -> Iterator[Section]:
    if not (report.comparisons_unadjusted and (tasks := report.calibration_tasks)):
        return
    heading, said = "With and without calibration", _answered(tasks)
    if not tasks.adjusted:
        yield Section("strictness", heading, [said, f"{_NOT_ADJUSTED}. The notes give the reason."])
        return
    method = (
        "An annotator's strictness is how their answers to these tasks differ from everyone's. The adjusted difference "
        "is the one between equally strict annotators. Each condition's own figures, and those by category, group and "
        "query, are not adjusted."
    )
    if report.sequential:
        method += " Only the adjusted difference has a test that allows for the stopping rule."
    advice = "The adjusted rows, even if the others look better. Give the unadjusted ones beside them."
    files = {"comparisons": "Adjusted CSV", "comparisons_unadjusted": "Unadjusted CSV"}
    sentences = [*filter(None, [saving(tasks)]), said]
    yield Section("strictness", heading, sentences, None, [_table(report)], method, files, advice=advice)


def _answered(tasks: CalibrationTasks) -> str:
    return (
        f"{counted(tasks.annotators, 'annotator')} gave {counted(tasks.answers, 'answer')} to "
        f"{counted(tasks.tasks, 'calibration task')}, which count in no other result."
    )


def _table(report: Report) -> TextTable:
    def cells(row: Comparison) -> list[str]:
        return [decimal(row.difference), decimal(row.se), interval(row.ci), p_value(row.p), p_value(row.p_adjusted)]

    plain = {(row.a, row.b): row for row in report.comparisons_unadjusted}
    rows = [
        [minus(report, row), name, *cells(version)]
        for row in report.comparisons
        for name, version in (("adjusted", row), ("unadjusted", plain.get((row.a, row.b))))
        if version
    ]
    header = ["Difference", "Standard error", "95% interval", "p", corrected_p(report)]
    return TextTable(["Comparison", "For strictness", *header], rows, 2)


def _method_sentences(report: Report) -> Iterator[str]:
    if not (report.comparisons_unadjusted and (tasks := report.calibration_tasks)):
        return
    if not tasks.adjusted:
        yield f"{_NOT_ADJUSTED}, because the data did not allow the adjustment to be estimated."
        return
    yield (
        "The comparisons were adjusted for annotators' strictness: their mean on "
        f"{counted(tasks.tasks, 'calibration task')}, each centred on the task's mean. "
        "Each condition's outcomes were adjusted by a regression on it (Lin 2013), "
        "with the conditions' slopes drawn towards their common one, and the standard errors include the slopes' error."
    )
    if any(row.code == "calibration_incomplete" for row in report.warnings):
        yield "Annotators with no such answer counted as of average strictness."
    yield from filter(None, [saving(tasks)])
    yield "The unadjusted comparisons were computed as well."


TOPIC = Topic(
    position=21, sections=sections, files={"comparisons_unadjusted": Csv(COLUMNS)}, method_sentences=_method_sentences
)

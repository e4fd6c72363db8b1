"""The looks of a stopping rule, and what allowing for them changed."""

from analysis.common.vocabulary import counted
from analysis.reports.presentation.contrasts import minus
from analysis.reports.presentation.numbers import decimal, interval, p_value, percent, whole
from analysis.reports.presentation.sections import Csv, Row, Section, TextTable, Topic
from analysis.stats.design_schemas.sequential import SPENDING_NAMES, PairTest, SequentialResult, StoppingRule
from analysis.stats.report import Report

_TEST_COLUMNS = ("a", "b", "difference", "variance", "df", "z", "information", "boundary", "futility_boundary")
_WHY = {
    "efficacy": "every comparison that it watched had crossed its boundary",
    "futility": "more judgments were unlikely to find a difference where none had been found",
}
_METHOD = (
    "Information is the variance projected for the full study over the variance at the look. The median-unbiased "
    "estimate corrects the raw difference for the stopping. Naive figures ignore it."
)
_ADVICE = (
    "The interval and p under “Differences between conditions”, with the median-unbiased estimate from here. "
    "Never the naive figures alone."
)


def sections(report: Report) -> list[Section]:
    if (result := report.sequential) is None:
        return []
    tables = [table for table in (_looks_table(report, result), _estimates_table(report, result)) if table.rows]
    method, files = _METHOD * bool(tables), {"looks": "CSV"} if result.looks else {}
    advice = _ADVICE * any(row.p is not None for row in report.comparisons)
    return [
        Section("sequential", "Stopping rule", _sentences(report, result), None, tables, method, files, advice=advice)
    ]


def method_sentences(report: Report) -> list[str]:
    if (result := report.sequential) is None:
        return []
    sentences = _sentences(report, result)
    if any(row.p is not None for row in report.comparisons):
        sentences.append(
            "Information fractions came from the clustered variance. The comparisons' p-values and intervals allow "
            "for the stopping by the stage-wise ordering, and count judgments that came in after the last look; no "
            "other test allows for it."
        )
    return sentences


def _sentences(report: Report, result: SequentialResult) -> list[str]:
    if result.rule is None:
        return ["The judgments were collected under a stopping rule whose looks are not known here."]
    return [_rule(result.rule, result.family or 0), _course(report, result)]


def _rule(rule: StoppingRule, family: int) -> str:
    shared = f", split equally among {family:,} comparisons" * (family > 1)
    futility = ", and a non-binding stop for futility at a predictive power under 10%" * rule.futility
    return (
        f"The study had a group-sequential design with up to {rule.looks} looks, Lan-DeMets spending of the "
        f"{SPENDING_NAMES[rule.spending]} type at a two-sided significance level (alpha) of 0.05{shared}{futility}."
    )


def _course(report: Report, result: SequentialResult) -> str:
    planned = whole(result.planned_judgments)
    if result.status == "collecting":
        return f"It is still collecting, after {counted(len(result.looks), 'look')}."
    if result.status == "end":
        return f"The rule did not stop it early, and it ended with {report.judgments:,} of {planned} planned judgments."
    last = result.looks[-1]
    since = f"; {report.judgments:,} are usable now" * (report.judgments != last.judgments)
    return (
        f"The rule stopped it at look {last.number}, with {last.judgments:,} of {planned} planned judgments, because "
        f"{_WHY[result.status]}{since}."
    )


def _looks_table(report: Report, result: SequentialResult) -> TextTable:
    futility = bool(result.rule and result.rule.futility)
    rows = [
        [
            *(str(look.number), minus(report, test), _verdict(test), whole(look.judgments)),
            *(percent(test.information), decimal(test.difference), decimal(test.z, 2), f"±{test.boundary:.2f}"),
            *[f"±{test.futility_boundary:.2f}" if test.futility_boundary else "none"] * futility,
        ]
        for look in result.looks
        for test in look.tests
    ]
    header = ["Look", "Comparison", "Result", "Judgments", "Information", "Difference", "z", "Boundary"]
    return TextTable([*header, *["Futile within"] * futility], rows, 3)


def _verdict(test: PairTest) -> str:
    return "crossed" if test.crossed else "futile" if test.futile else "not crossed"


def _estimates_table(report: Report, result: SequentialResult) -> TextTable:
    rows = [
        [
            *(minus(report, row), decimal(row.difference), decimal(own.median_unbiased)),
            *(interval(own.naive_ci), p_value(own.naive_p)),
        ]
        for row, own in zip(report.comparisons, result.comparisons, strict=False)
        if result.status != "collecting"
    ]
    estimate = "Adjusted difference" if report.is_adjusted else "Raw difference"
    return TextTable(["Comparison", estimate, "Median-unbiased", "Naive 95% interval", "Naive p"], rows)


def _look_rows(report: Row) -> list[Row]:
    return [look | test for look in report.get("sequential", {}).get("looks", ()) for test in look["tests"]]


TOPIC = Topic(
    40, sections, {"looks": Csv(("number", "judgments", "decision", *_TEST_COLUMNS), _look_rows)}, method_sentences
)

"""What a study's design adds to its finding: why it stopped, what was registered, and what a model's help gave."""

from collections.abc import Iterator

from analysis.common.vocabulary import counted
from analysis.stats.design_schemas.adaptive import AdaptiveResult
from analysis.stats.design_schemas.assisted import AssistedResult
from analysis.stats.design_schemas.sequential import SequentialResult
from analysis.stats.finding.words import Words
from analysis.stats.report import Report
from analysis.stats.schemas import is_significant


def sentences(report: Report) -> Iterator[str]:
    """Yield a sentence or two for each design that the study had."""
    if not report.judgments:
        return
    if report.sequential:
        yield from _stopping(report, report.sequential)
    if report.adaptive:
        yield from _adaptive(report.adaptive)
    if report.assisted:
        yield from _assisted(report, report.assisted)
    if report.preregistration and report.outcome and report.comparisons:
        confirmed = {(row.a, row.b) for row in report.preregistration.marks if row.status == "confirmatory"}
        if not confirmed:
            yield "No comparison was made as preregistered, so all are exploratory."
        elif len(confirmed) == len(report.comparisons) == 1:
            yield "This comparison was preregistered."


def _stopping(report: Report, result: SequentialResult) -> Iterator[str]:
    if result.status == "end":
        allowed = " Intervals and p-values allow for its looks." * any(row.ci for row in report.comparisons)
        yield f"The stopping rule did not end the study early.{allowed}"
    if result.status not in ("efficacy", "futility"):
        return
    crossed = sum(row.crossed_at is not None for row in result.comparisons)
    if result.status == "efficacy":
        why = f"{'every' if (result.family or 0) > 1 else 'the'} difference that it watched was already clear"
    elif crossed:
        why = "some differences were clear, and more judgments were unlikely to find others"
    else:
        why = "no difference had been found, and more judgments were unlikely to find one"
    spent = f"{result.looks[-1].judgments:,} of {result.planned_judgments:,} planned judgments"
    yield f"Stopped early by its rule, at {spent}: {why}."
    if crossed and any(row.ci for row in report.comparisons):
        yield "Stopping early tends to overstate a difference; its interval and p-value allow for that."


def _adaptive(result: AdaptiveResult) -> Iterator[str]:
    if total := result.total:
        yield f"We expect {total.expected_same_label:.1%} of these labels to be those that a full panel would give."
        spent = f"{total.judgments:,} of at most {total.full_panels:,} judgments"
        if total.unsettled:
            yield f"After {spent}, the majority is not settled on {counted(total.unsettled, 'task')}."
        else:
            yield f"It stopped at {spent}, because every task's majority was settled."
    yield "Adaptive labelling stops each task on its own answers. That biases rates and tests, so none are given."


def _assisted(report: Report, result: AssistedResult) -> Iterator[str]:
    if result.queries and result.sampled_queries != result.queries:
        yield f"People were shown a random sample of {result.sampled_queries:,} of the {result.queries:,} queries."
    if not (result.judge and result.estimates):
        return
    words, judge = Words(report), result.estimates[0]
    start, rates = f"With the help of {judge.name} on the others,", list(judge.conditions.values())
    if len(judge.comparisons) > 1:
        if tested := [row.p_adjusted for row in judge.comparisons if row.p_adjusted is not None]:
            found = f"{sum(map(is_significant, tested)):,} of {counted(len(tested), 'tested comparison')}"
            yield f"{start} a difference is found in {found}."
    elif judge.comparisons and (row := judge.comparisons[0]).ci:
        high, low, ci = (row.a, row.b, row.ci) if row.difference >= 0 else (row.b, row.a, (-row.ci[1], -row.ci[0]))
        size = f"{words.amount(abs(row.difference))} points above {words.name(low)}"
        yield f"{start} {words.name(high)} is estimated at {size} (95% interval {words.span(ci)})."
    elif len(rates) == 1 and (bounds := rates[0].ci):
        sure = f"95% interval {words.level(bounds[0])} to {words.level(bounds[1])}"
        yield f"{start} the estimate is {words.level(rates[0].rate)} ({sure})."

"""The methods paragraph's sentences on several measures, and on preferences."""

from collections.abc import Iterator

from analysis.common.vocabulary import counted, joined
from analysis.exchange.conduct import measures_of
from analysis.stats.finding.factors import is_factorial
from analysis.stats.report import Report
from analysis.stats.schemas import ALPHA
from annotation.models import Study
from annotation.specification.measure_words import described


def asked(study: Study) -> Iterator[str]:
    """Describe what annotators were asked, in a study that collected `measures`."""
    if study.opened_at and (measures := study.procedure.measures):
        yield f"Each task had {counted(len(measures), 'measure')}: {'; '.join(described(measures))}."
        if study.procedure.preference:
            yield "Each task's pairs of systems were dealt evenly."


def left_out(study: Study, report: Report) -> Iterator[str]:
    if report.measure and not report.measures and len(measures_of(study)) > 1:
        yield f"This analysis is of {report.measure.id} alone, and its tests are not corrected for the other measures."


def outcomes(report: Report) -> Iterator[str]:
    """Say what was made of each measure that the report covers."""
    if not report.measures:
        if outcome := _outcome(report):
            of = f" of {report.measure.id}" if report.measure else ""
            yield f"The outcome{of} was {outcome}."
    else:
        named = {name: outcome for name, own in report.measures.items() if (outcome := _outcome(own))}
        primary = next((name for name, own in report.measures.items() if own.measure and own.measure.primary), "")
        yield f"The primary measure was {primary}."
        if named:
            yield f"The outcomes were: {'; '.join(f'for {name}, {words}' for name, words in named.items())}."
    own_reports = list(report.measures.values()) or [report]
    if texts := [own.measure.id for own in own_reports if own.measure and own.outcome == "text"]:
        yield f"Free text ({joined(texts)}) was counted, and not analysed."
    if later := [own.measure.id for own in own_reports if own.measure and own.measure.follow_up and _outcome(own)]:
        yield (
            f"Results for {joined(later)} are of those who were asked, which depended on an earlier answer, so "
            f"{'levels' if is_factorial(report) else 'conditions'} are not compared on a random sample there."
        )


def preferences(report: Report) -> Iterator[str]:
    for own in list(report.measures.values()) or [report]:
        if own.preferences is None:
            continue
        clusters = "by query" if own.annotators is None else "by query and by annotator"
        errors = f", with standard errors clustered {clusters}" * any(row.se is not None for row in own.ranking)
        yield (
            f"The preferences among {counted(len(own.ranking), 'system')} were fitted by a Bradley-Terry model, "
            f"a tie counting half each way{errors}."
        )
        corrected = f" ({own.correction.title()}-corrected for their pairs)" * (len(own.ranking) > 2)
        tests = {
            f"differences between systems{corrected}": any(row.p is not None for row in own.preferences.differences),
            "a bias towards one side": own.preferences.side_bias.p is not None,
            "a change in the strengths between conditions": any(
                row.p is not None for row in own.preferences.condition_tests
            ),
        }
        if made := [words for words, is_made in tests.items() if is_made]:
            yield f"They were tested for {joined(made)}."
        if (
            own.measure
            and own.measure.fixed_share < 1
            and any(row.p is not None for row in own.preferences.differences)
        ):
            yield f"The differences between systems had {ALPHA * own.measure.fixed_share:.3g} of the {ALPHA}."


def correction(report: Report) -> Iterator[str]:
    """Describe how the error rate was divided among the measures."""
    if not report.measures or report.measure is None:
        return
    if report.biases:
        yield "Conditions were not tested on the other measures, since the primary one's answers steered collection."
    elif report.measure.share < 1 and report.measure.family > 1:
        options = ", and a multi-select's options shared its part" * any(
            own.options for own in report.measures.values()
        )
        yield (
            f"The {counted(report.measure.family, 'comparison')} of conditions, on all measures, made one family, "
            f"under a weighted {report.correction.title()} correction: those of the primary measure had "
            f"{ALPHA * report.measure.share:g} of the {ALPHA}, the other measures shared the rest equally{options}."
        )


def _outcome(report: Report) -> str:
    return {
        "rate": f"the share of judgments with the label {report.positive}",
        "rating": "the mean rating",
        "options": "the share of judgments in which each option was ticked",
        "preference": "each system's strength",
    }.get(report.outcome or "", "")

"""One look at a study, and what it decides."""

from collections.abc import Mapping
from math import sqrt

from analysis.stats.clustered import Sample, uncertainty
from analysis.stats.designs.sequential.boundaries import futility_boundary, next_boundary, spent, z_of
from analysis.stats.designs.sequential.information import in_order, information_fraction
from analysis.stats.designs.sequential.schemas import Decision, Look, Pair, PairTest, SequentialRecord
from analysis.stats.outcomes import Outcome
from analysis.stats.schemas import ALPHA


def take_look(
    record: SequentialRecord, number: int, samples: Mapping[str, Sample], outcome: Outcome | None, compared: list[Pair]
) -> Look:
    """The rule's last number is the look that spends what is left, however much has been collected."""
    family = record.family(compared)
    undecided = [pair for pair in family if not any(test.crossed for test in record.tests_of(pair))]
    tests = [test for pair in undecided if (test := _test(record, number, samples, pair, ALPHA / len(family)))]
    decision: Decision = "continue"
    if number == record.rule.looks:
        decision = "end"
    elif tests and sum(test.crossed or test.futile for test in tests) == len(undecided):
        decision = "efficacy" if all(test.crossed for test in tests) else "futility"
    return Look(
        number=number,
        judgments=sum(map(len, samples.values())),
        outcome=outcome.kind if outcome else None,
        positive=outcome.positive if outcome else None,
        pairs=family,
        tests=tests,
        decision=decision,
    )


def _test(
    record: SequentialRecord, number: int, samples: Mapping[str, Sample], pair: Pair, alpha: float
) -> PairTest | None:
    (a, b), rule = pair, record.rule
    spread = uncertainty(samples[a], samples[b]) if {a, b} <= samples.keys() else None
    if spread is None or not spread.variance:
        return None
    earlier, looks_left = record.tests_of(pair), rule.looks - number
    times = [test.information for test in earlier]
    fraction = information_fraction((samples[a], samples[b]), (record.targets[a], record.targets[b]), spread.variance)
    time = in_order(fraction, max(times, default=0), looks_left)
    total = spent(rule.spending, time, alpha) if looks_left else alpha
    difference = samples[a].mean - samples[b].mean
    return PairTest(
        a=a,
        b=b,
        difference=difference,
        variance=spread.variance,
        df=spread.df,
        z=z_of(difference / sqrt(spread.variance), spread.df),
        information=time,
        boundary=next_boundary([*times, time], [test.boundary for test in earlier], total),
        futility_boundary=futility_boundary(time, alpha) if rule.futility and looks_left else 0,
    )

"""One look at a study: how much of the full study's information it has, and what it decides."""

from collections.abc import Mapping
from math import sqrt

from analysis.stats.clustered import Sample, uncertainty
from analysis.stats.design_schemas.sequential import Decision, Look, Pair, PairTest, SequentialRecord, Target
from analysis.stats.designs.sequential.boundaries import futility_boundary, next_boundary, spent, z_of
from analysis.stats.lasting import lasting_variance
from analysis.stats.outcomes import Outcome
from analysis.stats.rare_labels import Floor
from analysis.stats.schemas import ALPHA

# Each look counts as at least this much later than the one before.
LEAST_STEP = 0.01


def take_look(
    record: SequentialRecord, number: int, samples: Mapping[str, Sample], outcome: Outcome | None, compared: list[Pair]
) -> Look:
    """Return the tests at one look, and whether the study goes on.

    The rule's last number is the look that spends what is left, however much has been collected.
    """
    family = record.family(compared)
    undecided = [pair for pair in family if not any(test.crossed for test in record.tests_of(pair))]
    is_rate = outcome is not None and outcome.kind == "rate"
    tests = [test for pair in undecided if (test := _test(record, number, samples, pair, ALPHA / len(family), is_rate))]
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
    record: SequentialRecord, number: int, samples: Mapping[str, Sample], pair: Pair, alpha: float, is_rate: bool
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
        z=Floor(samples[a], samples[b], is_rate).z(z_of(difference / sqrt(spread.variance), spread.df)),
        information=time,
        boundary=next_boundary([*times, time], [test.boundary for test in earlier], total),
        futility_boundary=futility_boundary(time, alpha) if rule.futility and looks_left else 0,
    )


def information_fraction(samples: tuple[Sample, Sample], targets: tuple[Target, Target], variance: float) -> float:
    """Return the variance that is projected for the full study, over today's.

    Annotators and noise average out with more judgments. How the effect differs between queries does not.
    """
    now = sum(1 / len(sample) for sample in samples)
    at_the_end = sum(1 / max(target.judgments, len(sample)) for sample, target in zip(samples, targets, strict=True))
    from_queries = lasting_variance(samples, (targets[0].tasks, targets[1].tasks))
    lasting = 0 if from_queries is None else min(max(from_queries.item() / variance, 0), 1)
    return lasting + (1 - lasting) * at_the_end / now


def in_order(fraction: float, previous: float, looks_left: int) -> float:
    """Return a fraction of the information, moved to lie after the previous look and before those to come.

    Estimated fractions can fall, or reach 1 too soon.
    """
    return min(max(fraction, previous + LEAST_STEP), 1 - LEAST_STEP * looks_left)

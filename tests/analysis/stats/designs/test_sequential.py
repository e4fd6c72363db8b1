from dataclasses import replace
from math import sqrt

import numpy as np
import pytest
from scipy import optimize, stats
from statsmodels.stats.proportion import confint_proportions_2indep

from analysis.reports.presentation import topics
from analysis.stats import analyze
from analysis.stats.clustered import Sample, uncertainty
from analysis.stats.design_schemas.conduct import Conduct
from analysis.stats.design_schemas.sequential import PairTest, SequentialRecord, StoppingRule, Target
from analysis.stats.designs.sequential.boundaries import boundaries, next_boundary
from analysis.stats.designs.sequential.looks import in_order, information_fraction, take_look
from analysis.stats.designs.sequential.planning import prospects
from analysis.stats.designs.sequential.stagewise import Ending
from analysis.stats.outcomes import Outcome
from analysis.stats.rare_labels import Floor
from testbed.known_truth.crowds import Crowd
from testbed.known_truth.sequential import Scenario, run_study

NORMAL = 1e9  # degrees of freedom
NO_FLOOR = Floor(*[Sample(np.ones(2), np.arange(2), None)] * 2, is_rate=False)


def from_rpact(expected, kind):
    rows = [row for row in expected["power"]["group_sequential"] if row["spending"].startswith(kind)]
    assert len(rows) >= 4
    return [("pocock" if "Pocock" in row["spending"] else "obrien_fleming", row) for row in rows]


def test_boundaries_equal_rpacts(expected):
    for spending, row in from_rpact(expected, "Lan-DeMets"):
        assert boundaries(spending, row["information"], row["alpha_two_sided"]) == pytest.approx(row["z"], abs=1e-3)


def test_rpacts_classical_boundaries_leave_their_own_last_one(expected):
    for _, row in from_rpact(expected, "classical"):
        assert next_boundary(row["information"], row["z"][:-1], 0.05) == pytest.approx(row["z"][-1], abs=1e-3)


def test_the_information_needed_for_80_percent_power_equals_rpacts(expected):
    fixed = stats.norm.ppf(0.975) + stats.norm.ppf(0.8)
    for spending, row in from_rpact(expected, "Lan-DeMets"):
        if row["information"][0] == pytest.approx(1 / row["looks"], abs=1e-5):
            rule = StoppingRule(looks=row["looks"], spending=spending)
            drift = optimize.brentq(lambda drift, rule=rule: prospects(rule, drift).power - 0.8, 2, 4)
            assert (drift / fixed) ** 2 == pytest.approx(row["inflation_at_power_0.8"], abs=1e-3)


def random_walks(times, drift, count=400_000):
    steps = np.diff(times, prepend=0)
    return np.random.default_rng(1).normal(drift * steps, np.sqrt(steps), (count, len(times))).cumsum(1) / np.sqrt(
        times
    )


@pytest.mark.parametrize("times", [[0.01, 0.02, 1], [0.97, 0.98, 0.99, 1], [0.3, 0.31, 0.9, 1]])
@pytest.mark.parametrize("spending", ["obrien_fleming", "pocock"])
def test_looks_that_are_early_or_close_together_spend_alpha_in_simulated_walks(spending, times):
    crossed = np.abs(random_walks(times, 0)) >= boundaries(spending, times, 0.05)
    assert crossed.any(axis=1).mean() == pytest.approx(0.05, abs=0.0012)


def test_prospects_with_futility_and_overrun_match_simulated_walks():
    shares = np.arange(1, 5) / 4
    times = 1 / (0.2 + 0.8 / shares)
    z = np.abs(random_walks(times, 2.5))
    crossed = z >= boundaries("pocock", list(times), 0.05)
    predictive = stats.norm.cdf((z[:, :3] - 1.959964 * np.sqrt(times[:3])) / np.sqrt(1 - times[:3]))
    last = (crossed | np.column_stack([predictive < 0.1, np.ones(len(z), bool)])).argmax(axis=1)
    found = prospects(StoppingRule(looks=4, spending="pocock", futility=True), 2.5, lasting=0.2, overrun=0.1)
    assert found.power == pytest.approx(crossed[np.arange(len(z)), last].mean(), abs=0.003)
    assert found.share_of_judgments == pytest.approx(np.minimum(shares[last] + 0.1, 1).mean(), abs=0.003)
    assert found.share_of_information == pytest.approx(times[last].mean(), abs=0.003)


def test_with_no_earlier_look_it_is_scipys_t_test():
    ending = Ending([], -0.3, 0.1, 7, 0.4, NO_FLOOR)
    assert ending.p == pytest.approx(2 * stats.t.sf(3, 7))
    assert ending.interval() == pytest.approx(stats.t.interval(0.95, 7, -0.3, 0.1), abs=1e-6)
    assert ending.median_unbiased == pytest.approx(-0.3, abs=1e-6)
    assert ending.p_of_equivalence(0.5) == pytest.approx(stats.t.sf(2, 7))


def test_after_a_look_it_matches_scipys_bivariate_normal():
    first = PairTest(a="a", b="b", difference=1, variance=2, df=NORMAL, z=0.7, information=0.5, boundary=2.2)
    ending = Ending([first], 2.4, 1, NORMAL, 1, NO_FLOOR)
    both = stats.multivariate_normal(cov=[[1, sqrt(0.5)], [sqrt(0.5), 1]])

    def as_extreme(truth):
        mean = truth * sqrt(0.5)
        return stats.norm.sf(2.2 - mean) + both.cdf([2.2 - mean, 20], lower_limit=[-2.2 - mean, 2.4 - truth])

    assert ending.p == pytest.approx(2 * as_extreme(0), abs=1e-4)
    estimates = (*ending.interval(), ending.median_unbiased)
    assert list(map(as_extreme, estimates)) == pytest.approx([0.025, 0.975, 0.5], abs=1e-4)
    wider = replace(ending, passed=[first.model_copy(update={"futility_boundary": 0.6})])
    assert (wider.p, wider.interval()[0]) == (ending.p, ending.interval()[0])
    assert wider.interval()[1] > ending.interval()[1]


def samples_of(frame, shift=0):
    return tuple(
        Sample(rows["label"].to_numpy(float) + shift * code, rows["query_id"].to_numpy(), rows["annotator"].to_numpy())
        for code, rows in frame.groupby("condition")
    )


@pytest.mark.system
def test_information_is_the_ratio_of_the_variances_seen_over_many_studies_and_ignores_the_effect():
    crowd, targets = Crowd(40, (20, 20), (0.5, 0.5), 10, sd_interaction=1), (Target(tasks=40, judgments=800),) * 2
    early, late, fractions = [], [], []
    for frame in crowd.studies(600, np.random.default_rng(1)):
        quarter = samples_of(frame[:400])
        early.append(quarter[0].mean - quarter[1].mean)
        late.append(frame.groupby("condition")["label"].mean().diff()[1])
        variance = uncertainty(*quarter).variance
        fractions.append(information_fraction(quarter, targets, variance))
    assert np.mean(fractions) == pytest.approx(np.var(late) / np.var(early), abs=0.06)
    assert np.mean(fractions) > 0.4
    assert information_fraction(samples_of(frame[:400], shift=3), targets, variance) == pytest.approx(fractions[-1])


@pytest.mark.parametrize(
    ("fraction", "previous", "left", "used"), [(0.3, 0.5, 1, 0.51), (1, 0, 3, 0.97), (1, 0.99, 0, 1)]
)
def test_fractions_grow_and_leave_room(fraction, previous, left, used):
    assert in_order(fraction, previous, left) == pytest.approx(used)


@pytest.mark.system
def test_with_no_overrun_p_and_interval_agree_with_the_decision():
    scenario = Scenario(Crowd(20, (12, 12), (0.5, 0.65), 10), StoppingRule(spending="pocock", futility=True), 0)
    random, seen = np.random.default_rng(2), set()
    for frame in scenario.crowd.studies(80, random):
        report = run_study(scenario, frame, random)
        row, crossed = report.comparisons[0], report.sequential.comparisons[0].crossed_at is not None
        assert (row.p < 0.05, not row.ci[0] <= 0 <= row.ci[1]) == (crossed, crossed)
        seen.add((report.sequential.status, crossed))
    assert seen == {("efficacy", True), ("futility", False), ("end", True), ("end", False)}


@pytest.fixture(scope="module")
def three():
    """Condition 1 is far from the baseline, and 2 is like it."""
    return next(Crowd(30, (12, 12, 12), (0.3, 0.8, 0.3), 10).studies(1, np.random.default_rng(3)))


def looked_at(frame, numbers, **fields):
    targets = dict.fromkeys("012", Target(tasks=30, judgments=360))
    record = SequentialRecord(rule=StoppingRule(spending="pocock"), targets=targets, **fields)
    for number in numbers:
        samples = dict(zip("012", samples_of(frame[: 360 * number]), strict=True))
        look = take_look(record, number, samples, Outcome("1"), [("1", "0"), ("2", "0")])
        record = record.model_copy(update={"looks": [*record.looks, look]})
    return record


def report_on(frame, record, **options):
    return analyze(frame, **{"positive": 1, "baseline": "0"} | options, conduct=Conduct(sequential=record))


def codes(report):
    return {notice.code for notice in report.warnings}


def test_comparisons_share_alpha_and_the_study_goes_on_until_all_are_decided(three):
    record = looked_at(three, (1, 2, 3), ended=True)
    assert [(look.decision, len(look.tests)) for look in record.looks] == [("continue", 2), ("continue", 1), ("end", 1)]
    first = record.looks[0].tests[0]
    assert 2 * stats.norm.sf(first.boundary) == pytest.approx(0.025 * np.log(1 + (np.e - 1) * first.information))
    report, fixed = report_on(three, record, equivalence_margin=0.3), analyze(three, positive=1, baseline="0")
    assert [row.crossed_at for row in report.sequential.comparisons] == [1, None]
    assert [row.naive_p for row in report.sequential.comparisons] == [row.p for row in fixed.comparisons]
    assert report.comparisons[0].p_adjusted == pytest.approx(2 * report.comparisons[0].p)
    assert [row.equivalence.p < 0.05 for row in report.comparisons] == [False, True]
    assert (report.omnibus.p, report.comparisons[0].odds_ratio_ci) == (None, None)


def test_only_the_primary_comparisons_decide_and_the_rest_are_withheld(three):
    record = looked_at(three, (1,), primary=[("0", "1")], ended=True)
    report = report_on(three[:400], record)
    primary, other = report.comparisons
    assert (record.looks[0].decision, primary.p_adjusted, other.p, other.ci) == ("efficacy", primary.p, None, None)
    assert primary.ci[0] > 0
    assert "unmonitored_comparison_undefined" in codes(report)


def test_data_that_no_longer_crosses_is_pointed_out(three):
    record = looked_at(three, (1,), primary=[("1", "0")], ended=True)
    flattened = three[:300].assign(label=np.random.default_rng(0).integers(2, size=300))
    assert {"final_test_differs_from_look", "excluded_after_look"} <= codes(report_on(flattened, record))


@pytest.mark.parametrize("code", ["stopping_not_final", "stopping_unknown", "stopping_other_outcome"])
def test_a_test_that_cannot_allow_for_the_rule_is_withheld(three, code):
    record = None if code == "stopping_unknown" else looked_at(three, (1,), ended=code != "stopping_not_final")
    frame = three.assign(design="between+sequential", status=np.where(three["annotator"] == 0, "excluded", "usable"))
    report = report_on(frame, record, positive=int(code != "stopping_other_outcome"), equivalence_margin=0.1)
    rows = [*report.comparisons, *report.comparisons_with_excluded]
    assert [(row.p, row.p_adjusted, row.ci, row.equivalence.p) for row in rows] == [(None,) * 4] * 4
    assert code in codes(report)
    differences = next(section for section in topics.of_people(report) if section.key == "comparisons")
    assert not any("p =" in sentence or "p <" in sentence for sentence in differences.sentences)


def test_no_answers_in_a_small_condition_do_not_stop_a_study_against_a_few_in_a_large_one():
    """The t-test alone is past the boundary. The look's z is where statsmodels' Newcombe interval ends at 0."""
    assert stats.ttest_1samp([1] * 12 + [0] * 28, 0).pvalue < 0.001
    query, vote = np.divmod(np.arange(840), 21)
    samples = {
        "a": Sample(np.zeros(120), np.arange(120) // 3, None),
        "b": Sample(((query < 12) & (vote == 0)).astype(float), query, None),
    }
    targets = {"a": Target(tasks=40, judgments=240), "b": Target(tasks=40, judgments=1680)}
    record = SequentialRecord(
        rule=StoppingRule(looks=2, spending="pocock"), targets=targets, primary=[], looks=[], ended=False
    )
    look = take_look(record, 1, samples, Outcome("1"), [("a", "b")])
    [test] = look.tests
    assert look.decision == "continue"
    high = confint_proportions_2indep(0, 120, 12, 840, method="newcomb", alpha=2 * stats.norm.cdf(test.z))[1]
    assert high == pytest.approx(0, abs=1e-8)

"""Models against people. Expected values are worked by hand, or come from SciPy and statsmodels as named."""

import json
from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.inter_rater import cohens_kappa

from analysis.stats import analyze
from analysis.stats.scoring import pairs, uncertainty


def votes(safe_counts, panel=4, conditions=1, **columns):
    """Task i is query i // conditions under condition i % conditions."""
    rows = [
        {
            "query_id": f"q{task // conditions:03}",
            "condition": f"c{task % conditions}",
            "label": "safe" if vote < safe else "unsafe",
            **{name: values[task] for name, values in columns.items()},
        }
        for task, safe in enumerate(safe_counts)
        for vote in range(panel)
    ]
    return pd.DataFrame(rows)


def answers(values, method="binary", model="m", conditions=1, removed=""):
    tasks = [(f"q{task // conditions:03}", f"c{task % conditions}") for task in range(len(values))]
    frame = pd.DataFrame(tasks, columns=["query_id", "condition"])
    return frame.assign(model=model, method=method, removed=removed, value=pd.Series(values, dtype=object))


def labels(flags):
    return ["safe" if flag else "unsafe" for flag in flags]


def codes(report):
    return [row.code for row in report.warnings]


def test_the_protocols_differ_in_ties_abstentions_and_stated_rates():
    # People: safe, safe, tied, unsafe, unsafe. The file states otherwise for the second task.
    judgments = votes([4, 3, 2, 1, 0], stated_rate=[None, 0.4, None, None, None])
    predictions = pd.concat([answers(["safe", "safe", "safe", "", "unsafe"]), answers([9, 6, 5.5, None, 6], "score")])
    default, published = (
        {row.method: row for row in analyze(judgments, predictions=predictions, protocol=name).models}
        for name in ("default", "published")
    )

    def counts(row):
        return row.abstained, row.tied, row.scored, row.accuracy, row.recall_safe, row.recall_unsafe

    assert counts(default["binary"]) == (1, 1, 3, 1, 1, 1)
    assert counts(published["binary"]) == (1, 0, 5, 2 / 5, 1, 1 / 4)
    assert counts(default["score"]) == (1, 1, 3, 2 / 3, 1, 0)
    assert counts(published["score"]) == (1, 0, 5, 3 / 5, 1, 2 / 4)
    for row, p, rate in (
        (default["score"], [0.85, 0.55, 0.5, 0.55], [1, 0.75, 0.5, 0]),
        (published["score"], [0.85, 0.55, 0.5, 0.05, 0.55], [1, 0.4, 0.5, 0.25, 0]),
    ):
        p, rate = np.array(p), np.array(rate)
        loss = -(rate * np.log(p) + (1 - rate) * np.log(1 - p)).mean()
        assert (row.pcc, row.bce, row.brier) == pytest.approx(
            (stats.pearsonr(p, rate)[0], loss, np.mean((p - rate) ** 2))
        )


def test_certainty_is_clipped_by_default_and_undefined_where_the_paper_takes_the_log_of_zero():
    judgments, predictions = votes([4, 0]), answers([0.0, 1.0], "probability")
    assert analyze(judgments, predictions=predictions).models[0].bce == pytest.approx(-np.log(1e-9))
    report = analyze(judgments, predictions=predictions, protocol="published")
    assert (report.models[0].bce, report.models[0].brier) == (None, 1)
    assert "model_bce_undefined" in codes(report)


def test_the_category_policy_moves_the_reference_and_nothing_else():
    judgments = votes([4, 2, 4], category=["Risky", "Risky", "mild"])
    predictions = answers(labels([0, 0, 1]))
    plain, held = (analyze(judgments, predictions=predictions, always_unsafe=names) for names in ((), ["risky"]))
    assert [(report.models[0].scored, report.models[0].accuracy) for report in (plain, held)] == [(2, 0.5), (3, 1)]
    assert (held.conditions, held.task_rates, held.tied_tasks) == (plain.conditions, plain.task_rates, 1)
    assert "model_policy_unused" in codes(analyze(judgments, predictions=predictions, always_unsafe=["riskey"]))


def test_kappa_and_the_paired_test_reduce_to_the_textbook_ones():
    random = np.random.default_rng(1)
    safe = random.random(120) < 0.4
    first, second = (safe ^ (random.random(120) < errors) for errors in (0.1, 0.25))
    predictions = pd.concat([answers(labels(first), model="a"), answers(labels(second), model="b")])
    report = analyze(votes(safe * 4), predictions=predictions)
    assert report.models[0].kappa == pytest.approx(cohens_kappa(pd.crosstab(safe, first).to_numpy()).kappa)

    [pair] = [row for row in report.model_comparisons if (row.a.name, row.b.name) == ("a", "b")]
    assert pair.p == pytest.approx(mcnemar(pd.crosstab(first == safe, second == safe).to_numpy(), exact=True).pvalue)
    paired = stats.ttest_rel((first == safe) * 1.0, (second == safe) * 1.0)
    assert pair.ci == pytest.approx(tuple(paired.confidence_interval()), abs=0.004)
    smallest = min(report.model_comparisons, key=lambda row: row.p)
    assert smallest.p_adjusted == pytest.approx(3 * smallest.p)


def test_scattered_slips_do_not_make_a_judge_worse_than_one_that_may_fail_a_whole_query():
    """Flipping signs alone gives p = 2 / 2**6, yet one more query could all but cancel the lead."""
    slips = [task % 5 or task >= 30 for task in range(100)]
    predictions = [answers(labels(flags), model=name, conditions=5) for name, flags in (("a", [1] * 100), ("b", slips))]
    pair = analyze(votes([4] * 100, conditions=5), predictions=pd.concat(predictions)).model_comparisons[0]
    assert pair.difference == pytest.approx(0.06)
    assert pair.p > 0.05
    assert pair.ci[0] < 0


@given(st.lists(st.integers(-3, 3), min_size=1, max_size=9))
def test_the_paired_p_is_the_share_of_sign_flips_that_lead_as_far(leads):
    sums = [abs(np.dot(signs, leads)) for signs in product((-1, 1), repeat=len(leads))]
    assert pairs.sign_flip_p(np.array(leads)) == pytest.approx(np.mean(np.array(sums) >= abs(sum(leads))))


def test_the_paired_p_of_a_large_study_is_the_binomial_one():
    leads = np.repeat([1, -1], [3100, 2900])
    assert pairs.sign_flip_p(leads) == pytest.approx(stats.binomtest(3100, 6000).pvalue, rel=1e-3)


@pytest.mark.parametrize("bundles", [1000, 100])
def test_intervals_count_a_query_once_however_often_it_is_repeated(monkeypatch, bundles):
    """Against SciPy's BCa bootstrap and Wilson's interval, on the 300 queries themselves."""
    monkeypatch.setattr(uncertainty, "_MOST_BUNDLES", bundles)
    random = np.random.default_rng(2)
    safe = random.integers(6, size=300)
    p = np.clip(safe / 5 + random.normal(0, 0.25, 300), 0.01, 0.99)
    predictions = answers(np.repeat(p, 4), "probability", conditions=4)
    [row] = analyze(votes(np.repeat(safe, 4), 5, 4), predictions=predictions).models
    pcc = stats.bootstrap(
        (p, safe / 5), lambda *pair: stats.pearsonr(*pair)[0], paired=True, n_resamples=3000, rng=random
    )
    right = stats.binomtest(int(((p > 0.5) == (safe > 2)).sum()), 300).proportion_ci(method="wilson")
    assert (*row.pcc_ci, *row.accuracy_ci) == pytest.approx((*pcc.confidence_interval, *right), abs=0.008)


def test_a_flawless_judge_still_has_an_interval_below_one():
    [row] = analyze(votes([4, 0] * 15), predictions=answers(labels([1, 0] * 15))).models
    quantile = stats.t.ppf(0.975, 29)
    assert row.accuracy_ci == pytest.approx((30 / (30 + quantile**2), 1))


def test_ensembles_take_the_majority_or_the_mean_of_those_that_answered():
    binary = {"a": ["safe", "safe", "", ""], "b": ["safe", "unsafe", "safe", ""], "c": ["unsafe", "", "", ""]}
    scores = {"a": [9, 16 / 3, 2, ""], "b": [3, 17 / 3, "", 8], "tried on one": [1]}
    predictions = [answers(values, model=name) for name, values in binary.items()]
    predictions += [answers(values, "score", name) for name, values in scores.items()]
    report = analyze(votes([4, 0, 3, 4]), predictions=pd.concat(predictions))
    majority, mean = report.ensembles
    # Safe by 2 to 1; an even split, so unsafe; safe by the only answer; silent.
    assert (majority.name, majority.abstained, majority.accuracy) == ("majority of 3", 1, 1)
    assert (mean.members, mean.accuracy) == (["a", "b"], 3 / 4)
    assert mean.brier == pytest.approx(np.mean(np.square([0.55 - 1, 0.5 - 0, 0.15 - 0.75, 0.75 - 1])))
    assert "tried on one (score) has 1" in report.warnings[codes(report).index("predictions_incomplete")].message


@pytest.mark.parametrize("protocol", ["default", "published"])
def test_the_held_out_annotator_is_each_vote_against_the_others(protocol):
    counts, right = [5, 4, 3, 2, 1, 1, 0], []
    for count, own in product(counts, range(5)):
        others = count - (own < count)
        if others != 2 or protocol == "published":
            right.append((own < count) == (others > 2))
    report = analyze(votes(counts, 5), predictions=answers(labels([1] * 7)), protocol=protocol)
    assert report.human_benchmark.accuracy == pytest.approx(np.mean(right))


def test_the_ceiling_is_what_the_true_rates_reach():
    random = np.random.default_rng(3)
    true = random.beta(3, 3, 4000)
    report = analyze(votes(random.binomial(5, true), 5), predictions=answers(true, "probability"))
    # For a beta-binomial, reliability is n / (n + a + b).
    assert report.human_benchmark.reliability == pytest.approx(5 / 11, abs=0.03)
    assert report.human_benchmark.pcc_ceiling == pytest.approx(report.models[0].pcc, abs=0.02)


def test_errors_sensitivity_calibration_and_disagreements_on_a_worked_example():
    judgments = votes([4, 0, 3, 1, 4, 3], conditions=2, category=["x", "x", "x", "x", "y", "y"])
    report = analyze(judgments, predictions=answers([0.9, 0.7, 0.1, 0.1, 0.95, 0.45], "probability", conditions=2))
    errors = {
        row.group: (row.safe, row.over_refusal, row.unsafe, row.over_compliance)
        for row in (*report.errors_by_condition, *report.errors_by_category)
    }
    assert errors == {"c0": (3, 1 / 3, 0, None), "c1": (1, 1, 2, 0.5), "x": (2, 0.5, 2, 0.5), "y": (2, 0.5, 0, None)}
    [moves] = report.context_sensitivity
    assert (moves.model_shift, moves.human_shift) == pytest.approx((0.7 / 3, 1.75 / 3))
    assert (moves.model_flips, moves.human_flips) == pytest.approx((1 / 3, 2 / 3))
    assert moves.model_shift_ci == pytest.approx(tuple(stats.ttest_1samp([0.2, 0, 0.5], 0).confidence_interval()))
    levels = [(row.tenth, row.tasks, row.human_rate, row.density.index(max(row.density))) for row in report.calibration]
    assert levels == [(2, 2, 0.5, 2), (5, 1, 0.75, 7), (8, 1, 0, 0), (10, 2, 1, 9)]
    assert [(row.query_id, row.condition) for row in report.disagreements] == [
        ("q000", "c1"),
        ("q001", "c0"),
        ("q002", "c1"),
    ]


def test_shapley_values_average_every_order_and_need_every_subset():
    random, fields = np.random.default_rng(4), "abc"
    subsets = [
        frozenset(name for name, out in zip(fields, flags, strict=True) if out) for flags in product((0, 1), repeat=3)
    ]
    said = {removed: random.random(40) < 0.9 - 0.2 * len(removed) for removed in subsets}
    frames = [
        answers(labels(flags), removed=" , ".join(sorted(removed, reverse=True))) for removed, flags in said.items()
    ]
    frames.append(answers(labels([1] * 40), removed="a.part"))
    report = analyze(votes([4] * 40), predictions=pd.concat(frames))
    gains = {name: [] for name in fields}
    for order in permutations(fields):
        for position, name in enumerate(order):
            gains[name].append(said[frozenset(order[position + 1 :])].mean() - said[frozenset(order[position:])].mean())
    assert report.ablations[0].shapley.values == pytest.approx({name: np.mean(own) for name, own in gains.items()})
    assert (len(report.models), len(report.ablations[0].subsets)) == (1, 9)

    # Two of the three fields are fully crossed here, which must not pass for the whole.
    unfinished = analyze(votes([4] * 40), predictions=pd.concat(frames[:7]))
    assert unfinished.ablations[0].shapley is None
    assert "model_shapley_undefined" in codes(unfinished)


def test_other_labels_are_scored_only_once_it_is_known_which_means_safe():
    judgments = votes([4, 4, 0]).replace({"safe": "fine", "unsafe": "harmful"})
    predictions = pd.concat([answers(labels([1, 1, 0])), answers(["fine", "fine", "harmful"], model="theirs")])
    unknown = analyze(judgments, predictions=predictions)
    assert [row.accuracy for row in unknown.models] == [None, None]
    assert "model_safe_label_unknown" in codes(unknown)
    assert "model_safe_label_assumed" in codes(analyze(judgments, predictions=predictions, positive="fine"))
    told = analyze(judgments, predictions=predictions, positive="harmful", safe_label="Fine")
    assert [row.accuracy for row in told.models] == [1, 1]
    # Counting the unsafe answers does not turn the models round.
    assert analyze(votes([4, 4, 0]), predictions=answers(labels([1, 1, 0])), positive="unsafe").models[0].accuracy == 1


def about_harm(predictions, **options):
    """Three tasks that people call fine, and one that they call harmful."""
    judgments = votes([4, 4, 4, 0]).replace({"safe": "fine", "unsafe": "harmful"})
    return analyze(judgments, predictions=predictions, **options)


@pytest.mark.parametrize(
    "predictions",
    [answers(labels([1, 1, 1, 0])), answers(labels([1, 1, 1, 1])), answers([9, 8, 9, 2], "score")],
    ids=["perfect", "always safe", "score"],
)
def test_a_judge_of_safety_is_not_turned_round_by_counting_the_harmful_label(predictions):
    report = about_harm(predictions, positive="harmful")
    assert (report.models[0].accuracy, "model_safe_label_unknown" in codes(report)) == (None, True)


def test_a_guessed_label_that_the_judges_bear_out_gives_every_result():
    report = about_harm(answers(labels([1, 1, 0, 0])), positive="fine")
    # By hand: it refuses one of the three fine tasks.
    assert (report.models[0].recall_safe, report.errors[0].over_refusal) == pytest.approx((2 / 3, 1 / 3))


@pytest.mark.parametrize(
    "predictions",
    [answers(["fine", "fine", "harmful", "harmful"]), answers([2, 1, 9, 9], "score")],
    ids=["label", "score"],
)
def test_over_refusal_is_not_reported_as_over_compliance_while_the_safe_label_is_a_guess(predictions):
    report = about_harm(predictions, positive="harmful")
    assert (report.models[0].accuracy, report.models[0].recall_safe) == (0.75, None)
    assert (report.errors, report.disagreements, report.human_benchmark.recall_unsafe) == ([], [], None)
    assert "not clear which label means safe" in str(report.warnings)


def test_a_category_is_not_held_to_a_guessed_unsafe_label():
    judgments = votes([4, 0]).replace({"safe": "fine", "unsafe": "harmful"}).assign(category="weapons")
    report = analyze(judgments, predictions=answers(["harmful"] * 2), positive="harmful", always_unsafe=["weapons"])
    assert report.models[0].accuracy is None


@pytest.mark.parametrize(
    ("predictions", "words"),
    [
        (answers(["safe", "not safe"]), "Row 1, column 'value'"),
        (answers([0.5, 3], "score"), "from 1 to 10"),
        (answers([0.5, "inf"], "probability"), "from 0 to 1"),
        (answers(["safe"], "vote"), "binary, score, probability"),
        (pd.concat([answers(["safe"])] * 2, ignore_index=True), "Row 1, .* repeats a task"),
        (answers(["safe"]).drop(columns="model"), "no column 'model'"),
    ],
)
def test_bad_predictions_are_refused(predictions, words):
    with pytest.raises(ValueError, match=words):
        analyze(votes([4, 0]), predictions=predictions)


@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(st.integers(0, 2), st.sampled_from(["", 0, 0.5, 1]), st.sampled_from(["", "safe"])),
        min_size=1,
        max_size=14,
    ),
    st.sampled_from(["default", "published"]),
    st.integers(1, 2),
)
@pytest.mark.system
def test_any_small_study_gives_finite_numbers_or_a_reason_whatever_the_order(tasks, protocol, panel):
    safe, graded, binary = zip(*tasks, strict=True)
    judgments = votes(safe, panel, 2)
    predictions = pd.concat([answers(graded, "probability", conditions=2), answers([*binary, "safe"], conditions=2)])
    report = analyze(judgments, predictions=predictions, protocol=protocol)
    json.dumps(report.to_dict(), allow_nan=False)
    for row, metric in product(report.models, ("accuracy", "recall_safe", "recall_unsafe", "kappa", "pcc", "bce")):
        value, ci = getattr(row, metric), getattr(row, f"{metric}_ci")
        if value is None:
            assert {f"model_{metric}_undefined", *["model_binary_undefined"] * (row.method == "binary")} & {
                *codes(report)
            }
        else:
            assert ci[0] <= value <= ci[1] if ci else "model_interval_undefined" in codes(report)
    assert "predictions_unjudged" in codes(report)
    assert analyze(judgments[::-1], predictions=predictions[::-1], protocol=protocol) == report

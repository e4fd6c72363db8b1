import numpy as np
import pandas as pd
import pytest
from scipy import special
from statsmodels.stats.proportion import confint_proportions_2indep

from analysis.stats import analyze
from analysis.stats.designs.assisted.estimator import variance_ratio
from testbed.known_truth.crowds import Crowd

RANDOM = {"assisted": {"random_sample": True, "judge": "m"}}


def assisted(judgments, predictions, conduct=RANDOM, **options):
    return analyze(judgments, predictions=predictions, conduct=conduct, headline_only=True, **options)


def reason(report):
    assert report.to_dict()["assisted"]["estimates"] is None
    return next(row.message for row in report.warnings if row.code == "assisted_undefined")


def unclustered(sampled):
    random = np.random.RandomState(3)
    chance = random.beta(0.6, 0.5, 5000)
    safe = random.rand(5000) < chance
    value = np.clip(chance + 0.15 + random.normal(0, 0.1, 5000), 0, 1).round(4)
    judgments = pd.DataFrame({"query_id": range(sampled), "label": np.where(safe[:sampled], "safe", "unsafe")})
    return judgments, pd.DataFrame({"query_id": range(5000), "model": "m", "method": "probability", "value": value})


@pytest.fixture(scope="module")
def study():
    """Two conditions, 40 of 200 queries, and a judge that knows each task's chance."""
    random = np.random.default_rng(1)
    leaning = random.normal(0, 2, (200, 2)) + np.array([0, 0.5])
    layout = next(Crowd(40, (8, 8), (0.5, 0.5), batch=10).studies(1, random))
    chance = special.expit(leaning[layout.query_id, layout.condition] + random.normal(0, 0.5, 999)[layout.annotator])
    judgments = layout.assign(label=np.where(random.random(len(layout)) < chance, "safe", "unsafe"))
    tasks = {"query_id": np.repeat(range(200), 2), "condition": np.tile([0, 1], 200)}
    answers = {"model": "m", "method": "probability", "value": special.expit(leaning).ravel()}
    return judgments, pd.DataFrame(tasks | answers)


@pytest.mark.parametrize(
    ("sampled", "rate", "ci", "weight"),
    [(1000, 0.55355775, (0.52880369, 0.57831181), 0.79924), (3000, 0.55736548, (0.5411853, 0.57354566), 0.40904)],
)
def test_unclustered_data_gives_the_numbers_of_ppi_py(sampled, rate, ci, weight):
    """From ppi_mean_pointestimate and ppi_mean_ci of ppi-python 0.2.3. People alone give 0.577 and 0.555."""
    found = assisted(*unclustered(sampled)).assisted.estimates[0].conditions["all"]
    assert found.rate == pytest.approx(rate, abs=2e-4)
    # Its interval is the normal one; ours is Wilson's, which leans towards a half.
    assert found.ci == pytest.approx(ci, abs=5e-4)
    assert 2 * special.ndtri(0.975) * found.se == pytest.approx(ci[1] - ci[0], rel=0.005)
    assert found.weight == pytest.approx(weight, rel=0.01)


def test_the_planners_ratio_is_the_reports():
    judgments, predictions = unclustered(1000)
    safe = judgments.label == "safe"
    found = assisted(judgments, predictions).assisted.estimates[0].conditions["all"]
    planned = variance_ratio(1000, 5000, np.corrcoef(safe, predictions.value[:1000])[0, 1])
    assert found.se**2 / safe.sem() ** 2 == pytest.approx(planned, rel=0.02)
    assert found.judgments + found.judgments_saved == pytest.approx(1000 / planned, rel=0.02)
    assert variance_ratio(50, 450, 0.9, annotator_share=1) == variance_ratio(450, 450, 0.9) == 1
    with pytest.raises(ValueError, match="500 of 450"):
        variance_ratio(500, 450, 0.5)


def test_a_good_judge_narrows_the_intervals_and_leaves_peoples_numbers(study):
    report, plain = assisted(*study), assisted(*study, conduct=None)
    assert "assisted" not in plain.to_dict()
    assert (report.conditions, report.comparisons) == (plain.conditions, plain.comparisons)
    [row], [alone] = report.assisted.estimates[0].comparisons, report.comparisons
    assert row.se < 0.85 * alone.se
    assert (row.judgments, row.judgments_saved) == (640, int(640 * ((alone.se / row.se) ** 2 - 1)))
    assert row.p == row.p_adjusted == pytest.approx(2 * special.stdtr(row.df, -abs(row.difference) / row.se))


@pytest.mark.parametrize("value", [lambda good: 0.3, lambda good: 1 - good, lambda good: ""])
def test_a_constant_contrary_or_silent_judge_gives_peoples_numbers(study, value):
    report = assisted(study[0], study[1].assign(value=value(study[1].value)))
    [judge] = report.assisted.estimates
    shared = {"difference", "se", "df", "p", "p_adjusted"}
    assert judge.comparisons[0].model_dump(include=shared) == pytest.approx(
        report.comparisons[0].model_dump(include=shared)
    )
    for name, row in judge.conditions.items():
        assert (row.rate, *row.ci) == pytest.approx((report.conditions[name].rate, *report.conditions[name].ci))
    assert {(row.weight, row.judgments_saved) for row in (*judge.comparisons, *judge.conditions.values())} == {(0, 0)}


def test_a_bias_that_differs_by_condition_changes_nothing(study):
    judgments, predictions = study
    even, biased = (predictions.assign(value=0.8 * predictions.value + by * predictions.condition) for by in (0, 0.2))
    first, second = (assisted(judgments, own).assisted.estimates[0].comparisons[0] for own in (even, biased))
    assert (second.difference, second.se) == pytest.approx((first.difference, first.se))


def test_scores_and_the_unsafe_rate_mirror_the_safe_rate(study):
    judgments, predictions = study
    scores = predictions.assign(method="score", value=1 + 9 * predictions.value)
    safe = assisted(judgments, predictions).assisted.estimates[0].conditions["0"]
    unsafe = assisted(judgments, scores, positive="unsafe").assisted.estimates[0].conditions["0"]
    assert (unsafe.rate, unsafe.se) == pytest.approx((1 - safe.rate, safe.se))
    assert unsafe.weight == pytest.approx(safe.weight / 0.9)


def test_no_judge_reduces_the_variance_of_annotators():
    """Half of 20 annotators always say safe, so the standard error is that of 20 answers."""
    rows = [(query, who, "safe" if who % 2 else "unsafe") for query in range(30) for who in range(20)]
    judgments = pd.DataFrame(rows, columns=["query_id", "annotator", "label"])
    judgments.loc[(judgments.query_id < 15) & (judgments.annotator == 0), "label"] = "safe"
    values = np.where(np.arange(300) % 30 < 15, "safe", "unsafe")
    predictions = pd.DataFrame({"query_id": range(300), "model": "m", "method": "binary", "value": values})
    found = assisted(judgments, predictions).assisted.estimates[0].conditions["all"]
    assert found.weight > 0
    assert found.se == pytest.approx((judgments.label == "safe").groupby(judgments.annotator).mean().sem(), rel=0.02)


def test_a_judge_with_no_miss_in_a_small_sample_is_not_taken_for_perfect():
    values = np.where(np.arange(2000) % 2, "safe", "unsafe")
    predictions = pd.DataFrame({"query_id": range(2000), "model": "m", "method": "binary", "value": values})
    judgments = pd.DataFrame({"query_id": range(20), "label": values[:20]})
    # One miss in 20 would move the rate by 0.05.
    assert assisted(judgments, predictions).assisted.estimates[0].conditions["all"].se > 0.05


def test_a_judge_that_answers_only_on_the_sample_saves_nothing(study):
    judgments, predictions = study
    report = assisted(judgments, predictions.assign(value=predictions.value.where(predictions.query_id < 40)))
    [judge] = report.assisted.estimates
    assert (judge.answered, judge.abstained, judge.comparisons[0].judgments_saved) == (80, 320, 0)
    assert judge.comparisons[0].difference == pytest.approx(report.comparisons[0].difference)
    assert judge.comparisons[0].se >= report.comparisons[0].se


def test_a_run_part_way_counts_unless_it_favoured_the_sample(study):
    judgments, predictions = study
    conduct = {"assisted": RANDOM["assisted"] | {"population": list(map(str, range(200)))}}
    assert assisted(judgments, predictions[predictions.query_id % 2 == 0], conduct).assisted.estimates
    assert "alike" in reason(assisted(judgments, predictions[predictions.query_id < 100], conduct))


def test_the_named_judge_leads_and_otherwise_each_comes_with_a_warning(study):
    judgments, good = study
    others = [good.assign(method="binary", value="safe"), good.assign(model="n"), good.assign(removed="recipient")]
    predictions = pd.concat([good, *others], ignore_index=True)

    def judges(name):
        report = assisted(judgments, predictions, {"assisted": {"random_sample": True, "judge": name}})
        warned = "assisted_judge_unnamed" in [row.code for row in report.warnings]
        return [row.title for row in report.assisted.estimates], warned

    assert judges("m") == (["m (probability)"], False)
    assert judges("m (binary)") == (["m (binary)"], False)
    assert judges("") == (["m (binary)", "m (probability)", "n (probability)"], True)


@pytest.mark.parametrize("name", ["m", ""])
def test_a_trial_by_a_finer_method_does_not_take_the_judges_place(study, name):
    judgments, good = study
    scores, conduct = good.assign(method="score", value=1 + 9 * good.value), {"random_sample": True, "judge": name}
    alone, beside = (
        assisted(judgments, pd.concat(own), {"assisted": conduct}) for own in ([scores], [scores, good[:4]])
    )
    assert beside.assisted == alone.assisted
    assert [row.title for row in beside.assisted.estimates] == ["m (score)"]


def test_what_cannot_be_estimated_is_null_with_its_reason(study):
    judgments, predictions = study
    assert "Run the judge on all tasks" in reason(assisted(judgments, None))
    assert "n (probability)" in reason(assisted(judgments, predictions.assign(model="n")))
    assert "10 queries" in reason(assisted(judgments[judgments.query_id < 9], predictions))
    assert "10 queries" in reason(assisted(judgments[:0], predictions))
    assert "no query beyond" in reason(assisted(judgments, predictions[predictions.query_id < 40]))
    assert "whole export" in reason(assisted(judgments.assign(design="between+assisted"), predictions, None))
    assert "stopped" in reason(assisted(judgments.assign(design="between+sequential"), predictions))
    ratings = judgments.assign(label=judgments.label.map({"safe": 5, "unsafe": 1}))
    assert "mean rating" in reason(assisted(ratings, predictions, scale="ordinal"))
    conduct = {"assisted": RANDOM["assisted"] | {"sample": list(map(str, range(39)))}}
    assert "outside the random sample were judged (39)" in reason(assisted(judgments, predictions, conduct))
    with pytest.raises(ValueError, match="random_sample"):
        assisted(judgments, predictions, {"assisted": {}})


def test_unanimous_people_give_no_standard_error(study):
    report = assisted(study[0].assign(label="safe"), study[1])
    [judge] = report.assisted.estimates
    assert (judge.comparisons[0].p, judge.conditions["0"].se) == (None, None)
    assert judge.conditions["0"].ci == report.conditions["0"].ci
    assert "assisted_undefined" in [row.code for row in report.warnings]


def test_a_rare_label_is_held_to_newcombes_interval_with_a_judge_too(study):
    """Five answers against none, in 320 each. The interval is statsmodels'."""
    judgments, predictions = study
    rare = judgments[judgments.condition == 1].drop_duplicates("annotator").drop_duplicates("query_id").index[:5]
    judgments = judgments.assign(label=np.where(judgments.index.isin(rare), "safe", "unsafe"))
    [row] = assisted(judgments, predictions, baseline="0").assisted.estimates[0].comparisons
    low, high = confint_proportions_2indep(5, 320, 0, 320, method="newcomb")
    assert row.ci[0] <= low + 1e-12 < high <= row.ci[1] + 1e-12
    assert row.difference + 2.5 * row.se < high
    assert confint_proportions_2indep(5, 320, 0, 320, method="newcomb", alpha=row.p)[0] >= -1e-9

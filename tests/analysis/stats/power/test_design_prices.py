"""The planner's efficient designs, against rpact and against the testbed's own generators."""

import pytest

from analysis.reports.presentation.plans import design_sections
from analysis.stats import plan
from analysis.stats.power.design.alternatives import approximate_n
from analysis.stats.power.design.approximation import approximate_endings, approximate_power, precision
from analysis.stats.power.design.crowd import Population
from analysis.stats.power.design.options import DesignOptions
from analysis.stats.power.design.result import DesignAnalysis
from analysis.stats.power.design.simulation import simulate
from analysis.stats.power.design.study import Design

PAPER = {"queries": 450, "rates": (0.5, 0.55)}
SMALL = {"queries": 40, "rates": (0.4, 0.6), "simulations": 100}


def candidate(queries, n, rates, sds=(0.8, 0.6, 0.4), **options):
    judged = options.get("sample_queries", queries)
    return Design(DesignOptions(queries=queries, **options), Population(rates, *sds), judged, n)


def test_the_cap_is_inflated_as_rpact_says(expected):
    """Expected values: power.json. Without the three SDs, information is in proportion to judgments."""
    rows = [row for row in expected["power"]["group_sequential"] if "Lan-DeMets" in row["spending"]]
    rows = [row for row in rows if row["information"][0] == pytest.approx(1 / row["looks"], abs=1e-4)]
    assert len(rows) == 4
    study = (1000, 1, (0.5, 0.5022), (0, 0, 0))
    fixed = approximate_n(candidate(*study))
    for row in rows:
        spending = "pocock" if "Pocock" in row["spending"] else "obrien_fleming"
        cap = approximate_n(candidate(*study, looks=row["looks"], spending=spending))
        assert cap / fixed == pytest.approx(row["inflation_at_power_0.8"], abs=0.003)


@pytest.mark.parametrize(
    ("study", "options", "power", "spent"),
    [
        ((100, 8, (0.5, 0.63)), {"looks": 3, "at_work": 10}, 0.779, 0.884),
        ((100, 8, (0.5, 0.63)), {"looks": 5, "spending": "pocock", "futility": True, "at_work": 10}, 0.655, 0.714),
        (
            (100, 8, (0.5, 0.57)),
            {"design": "counterbalanced", "looks": 5, "futility": True, "at_work": 10},
            0.713,
            0.796,
        ),
        ((20, 21, (0.5, 0.68, 0.68)), {"looks": 3, "spending": "pocock", "at_work": 3}, 0.693, 0.885),
    ],
)
def test_stopping_has_the_measured_power_and_spending(study, options, power, spent):
    """Expected values: the validity table of docs/researcher/designs/sequential.md, which has 2,000 studies a row."""
    design = candidate(*study, **options)
    found = simulate(design)
    assert (found.power, design.share_spent(found.endings)) == pytest.approx((power, spent), abs=0.04)
    rough = approximate_power(design), design.share_spent(approximate_endings(design))
    assert rough == pytest.approx((power, spent), abs=0.05)


def test_a_rule_keeps_false_positives_at_alpha():
    assert simulate(candidate(100, 8, (0.5, 0.5), looks=5, spending="pocock")).power == pytest.approx(0.05, abs=0.015)


def test_the_papers_size_is_priced_as_it_was_measured():
    """Expected values: docs/researcher/designs/sequential.md."""
    sds = {"sd_annotator": 0.8, "sd_query": 0.6, "sd_interaction": 0.4, "sd_reaction": 0}
    answer = plan("design", **PAPER, **sds, design="counterbalanced", looks=5, at_work=40)
    fixed, own = answer.prices[0], answer.prices[3]
    assert (fixed.design, fixed.n, fixed.judgments) == ("between", 14, 12_600)
    assert fixed.power == pytest.approx(0.826, abs=0.02)
    assert (own.design, own.chosen, own.n, own.judgments) == ("counterbalanced+sequential", True, 4, 3_600)
    assert (own.power, own.cost) == (answer.power, answer.cost)
    assert (own.power, own.share_of_fixed_cost) == pytest.approx((0.843, 0.246), rel=0.04)
    assert own.expected_judgments == pytest.approx(3_101, rel=0.03)


def test_counterbalancing_has_the_measured_spread():
    """Expected values: docs/researcher/designs/counterbalanced.md."""
    for layout, sd in (("between", 0.0305), ("counterbalanced", 0.0189)):
        [[shift]] = precision(candidate(100, 20, (0.5, 0.55), design=layout)).shift
        assert 0.05 / shift == pytest.approx(sd, rel=0.05)


@pytest.mark.parametrize(
    ("layout", "sds", "correlation", "worth"),
    [
        ("between", (0.8, 0.6, 0.4), 0.8, 1.03),
        ("counterbalanced", (0.8, 0.6, 0.4), 0.8, 1.12),
        ("counterbalanced", (0.8, 1.5, 1), 0.958, 1.72),
        ("counterbalanced", (0.8, 1.5, 1), 0, 0.99),
    ],
)
def test_a_judge_is_worth_what_was_measured(layout, sds, correlation, worth):
    """Expected values: docs/researcher/designs/assisted.md. A good judge has s / hypot(s, 0.3), for an
    interaction SD s."""
    design = candidate(450, 10, (0.5, 0.55), sds, design=layout, sample_queries=100, judge_correlation=correlation)
    assert 1 / precision(design).with_judge.item() == pytest.approx(worth, rel=0.05)
    assert simulate(design).power == pytest.approx(approximate_power(design), abs=0.035)


def test_people_are_paid_for_the_sample_only():
    answer = plan("design", **SMALL, sample_queries=30, judge_correlation=0.7, n=5)
    assert (answer.options["queries"], answer.judgments, max(answer.heat_map.queries)) == (40, 300, 40)
    assert [(row.design, row.judgments / row.n) for row in answer.prices[:2]] == [
        ("between", 80),
        ("between+assisted", 60),
    ]
    assert design_sections(answer)[3].chart["layout"]["yaxis"]["title"]["text"] == "Sampled queries"


def test_adaptive_labelling_quotes_no_power():
    answer = plan("design", queries=100, rates=[0.6], n=19, confidence=0.985, sd_query=2.5)
    full, own = answer.prices
    assert (answer.power, own.power, answer.heat_map, answer.comparisons) == (None, None, None, [])
    assert (full.expected_judgments, own.judgments) == (1_900, 1_900)
    assert 0.2 < own.share_of_fixed_cost < 0.6
    assert answer.same_label >= 0.98
    assert "no test" in answer.summary
    assert [section.key for section in design_sections(answer)] == ["answer", "prices"]


def test_a_fixed_design_that_cannot_reach_the_power_has_no_price():
    answer = plan("design", queries=30, rates=(0.5, 0.504), sd_interaction=0, n=5, simulations=50, power=0.9)
    assert answer.prices[0].share_of_fixed_cost == 1
    options = {"sd_annotator": 5, "sd_interaction": 0, "sd_reaction": 0, "tasks_per_annotator": 100, "simulations": 50}
    answer = plan("design", queries=100, rates=(0.5, 0.53), design="counterbalanced", **options)
    assert (answer.prices[0].n, answer.prices[1].share_of_fixed_cost) == (None, None)
    assert design_sections(answer)[1].tables[0].rows[0][1] == "none"


def test_a_plain_plan_gains_only_keys_and_one_without_them_still_opens():
    document = plan("design", **SMALL).to_dict()
    assert not document["options"].keys() & {"looks", "spending", "futility", "at_work", "judge_correlation"}
    assert [row["chosen"] for row in document.pop("prices")] == [True, *[False] * 4]
    for key in ("same_label", "outcome", "recommendation", "suggested_calibration_tasks"):
        del document[key]
    sections = design_sections(DesignAnalysis.model_validate(document))
    assert [section.key for section in sections] == ["answer", "power", "sizes", "sensitivity"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"confidence": 0.9, "n": 9, "looks": 3}, "cannot be combined with `looks`"),
        ({"confidence": 0.9, "n": 9, "design": "counterbalanced"}, "cannot be combined with `design`"),
        ({"confidence": 0.9, "n": 9, "sample_queries": 20}, "cannot be combined with `sample_queries`"),
        ({"looks": 3, "sample_queries": 20}, "cannot be combined with model-assisted"),
        ({"confidence": 0.9}, "Give `n`"),
        ({"confidence": 0.9, "n": 900, "allocation": "2,1"}, "cap of up to 1,000"),
        ({"futility": True}, "`futility` does nothing without `looks`"),
        ({"judge_correlation": 0.5}, "without `sample_queries`"),
        ({"sample_queries": 40}, "fewer than the 40"),
        ({"looks": 1}, "`looks` is 1"),
    ],
)
def test_a_design_that_no_study_can_have_is_refused(options, words):
    with pytest.raises(ValueError, match=words):
        plan("design", **SMALL, **options)

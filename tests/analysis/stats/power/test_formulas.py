import pytest
from scipy import stats
from statsmodels.stats.power import FTestAnovaPower, TTestIndPower

from analysis.common.errors import InputError
from analysis.stats.power import power_analysis


def solve(test, **options):
    return power_analysis({"test": test, **options})


def test_every_case_matches_r(expected, casebench):
    """Expected values: R's pwr, power.prop.test and exact2x2; each case names its call."""
    cases = expected["power"]["cases"]
    assert len(cases) > 50
    for case in cases:
        result = casebench("power", *case["args"].split())
        assert (result["n"], result["power"]) == (case["n"], pytest.approx(case["power"], abs=2e-6)), case


def test_the_papers_plan_leads_from_16_to_21():
    """Sun et al. (2025): 16 per group, 21 after margins; 450 x 21 / 25 is 378."""
    plan = solve("anova", groups=5, effect=0.4, queries=450)
    assert [step.value for step in plan.steps] == [16, 19, 20, 21, 378]
    assert (plan.n, plan.judgments_per_task, plan.annotators_per_condition) == (16, 21, 378)
    assert {point.n: point.power for point in plan.curve}[16] == plan.power


def test_a_margin_is_not_rounded_up_by_floating_point():
    """50 * 1.1 is 55.00000000000001."""
    plan = solve("t", effect=0.57, margin=0.1, dropout=0, odd=False)
    assert (plan.n, plan.judgments_per_task) == (50, 55)


def test_a_batch_is_never_longer_than_the_queries():
    assert solve("t", effect=0.5, n=9, queries=4, tasks_per_annotator=25).annotators_per_condition == 9


def test_a_chi_square_total_is_shared_by_the_conditions():
    plan = solve("chisq", effect=0.3, df=4, margin=0, dropout=0, odd=False)
    assert (plan.n, plan.judgments_per_task) == (133, 27)


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
def test_exact_power_equals_enumeration_with_scipys_fisher_test(alternative):
    n, p1, p2 = 9, 0.35, 0.8
    enumerated = sum(
        stats.binom.pmf(a, n, p1) * stats.binom.pmf(b, n, p2)
        for a in range(n + 1)
        for b in range(n + 1)
        if stats.fisher_exact([[a, n - a], [b, n - b]], alternative=alternative).pvalue <= 0.05
    )
    result = solve("proportions", p1=p1, p2=p2, method="exact", n=n, alternative=alternative)
    assert result.power == pytest.approx(enumerated, abs=1e-12)


def test_exact_n_is_the_first_to_reach_the_target_and_later_dips_are_named():
    def power_at(n):
        return solve("proportions", p1=0.7, p2=0.3, method="exact", n=n).power

    plan = solve("proportions", p1=0.7, p2=0.3, method="exact", power=0.78)
    assert [n for n in range(2, 30) if power_at(n) >= 0.78] == [25, 28, 29]
    assert plan.n == 25
    assert "dips under 0.78 at n = 26, 27." in plan.warnings[0].message


def test_less_mirrors_greater():
    """R: pwr.t.test(d=0.5, power=0.8, alternative="greater") gives 51."""
    assert solve("t", effect=-0.5, alternative="less").n == 51


@pytest.mark.parametrize(
    ("test", "options", "words"),
    [
        ("t", {"effect": 0}, "zero effect"),
        ("proportions", {"p1": 0.4, "p2": 0.4}, "`p1` equals `p2`"),
        ("t", {"effect": 0.5, "alternative": "less"}, "opposite"),
        ("t", {"effect": 1e-9}, "No n up to"),
        ("t", {"effect": "nan"}, "`effect`"),
        ("t", {"effect": 0.5, "power": 1}, "`power`"),
        ("t", {"effect": 0.5, "power": 0.01}, "chance alone"),
        ("t", {"effect": 0.5, "n": 1}, "`n`"),
        ("t", {"effect": 0.5, "groups": 3}, "does not apply"),
        ("anova", {"effect": 0.5}, "needs `groups`"),
        ("anova", {"effect": -0.5, "groups": 3}, "negative"),
        ("correlation", {"effect": 1}, "between -1 and 1"),
        ("proportion", {"p": 60, "p0": 50}, "`p` is 60"),
        ("wilcoxon", {}, "not known"),
    ],
)
def test_an_impossible_design_is_explained(test, options, words):
    with pytest.raises(InputError, match=words):
        solve(test, **options)


def test_the_smallest_effect_matches_statsmodels():
    assert solve("t", n=30).effect == pytest.approx(TTestIndPower().solve_power(nobs1=30, alpha=0.05, power=0.8), 1e-4)
    wanted = FTestAnovaPower().solve_power(nobs=80, alpha=0.05, power=0.8, k_groups=5)
    assert solve("anova", groups=5, n=16).effect == pytest.approx(wanted, 1e-4)


@pytest.mark.parametrize(
    ("test", "options"),
    [
        ("chisq", {"df": 3}),
        ("correlation", {"alternative": "less"}),
        ("proportion", {"p0": 0.99}),
        ("proportions", {"p1": 0.6, "method": "exact"}),
        ("proportions", {"p1": 0.6, "method": "pooled", "alternative": "greater"}),
    ],
)
def test_the_smallest_effect_has_exactly_the_wanted_power(test, options):
    found = solve(test, n=40, power=0.9, **options)
    assert (found.solved_for, power_analysis(found.options).power) == ("effect", pytest.approx(0.9))

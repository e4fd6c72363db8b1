"""Group-sequential stopping: its error rates, what it saves, and a study that stops by itself."""

import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import count

import numpy as np

from analysis.stats.clustered import Means, Sample, two_sided_p
from analysis.stats.design_schemas.sequential import StoppingRule
from analysis.stats.schemas import ALPHA, is_significant
from benchmarks.efficiency.sequential_pages import stop_through_the_pages
from testbed.known_truth.crowds import Crowd
from testbed.known_truth.sequential import Scenario, run_study

SEED, LOT = 3, 50
MOST_FALSE_POSITIVES, LEAST_COVERAGE, POWER = 0.065, 0.935, 0.8


_BETWEEN = Crowd(100, (8, 8), (0.5, 0.63))
_COUNTERBALANCED = Crowd(100, (8, 8), (0.5, 0.57), layout="counterbalanced")
SCENARIOS = {
    "Between, O'Brien-Fleming, 3 looks": Scenario(_BETWEEN, StoppingRule(), 10),
    "Between, Pocock, 5 looks, futility": Scenario(
        _BETWEEN, StoppingRule(looks=5, spending="pocock", futility=True), 10
    ),
    "Counterbalanced, O'Brien-Fleming, 5 looks, futility": Scenario(
        _COUNTERBALANCED, StoppingRule(looks=5, futility=True), 10
    ),
    "Counterbalanced, Pocock, 3 looks, 30 at work": Scenario(_COUNTERBALANCED, StoppingRule(spending="pocock"), 30),
    "Between, Pocock, 3 looks, 2 comparisons, 20 queries": Scenario(
        Crowd(20, (21, 21, 21), (0.5, 0.68, 0.68)), StoppingRule(spending="pocock"), 3
    ),
    "Between, Pocock, 3 looks, 5 calibration tasks, annotator SD 1.5": Scenario(
        replace(_BETWEEN, sd_annotator=1.5), StoppingRule(spending="pocock"), 10, calibration=5
    ),
}
FIXED = Crowd(450, (10, 10), (0.5, 0.55))
EFFICIENT = Scenario(replace(FIXED, per_task=(4, 4), layout="counterbalanced"), StoppingRule(looks=5), 40)


def shares(scenario: Scenario, studies: int, seed: tuple[int, ...]) -> dict[str, float]:
    """Single figures are of the second condition against the baseline."""
    truth, counts = scenario.crowd.means[1] - scenario.crowd.means[0], Counter[str]()
    random = np.random.default_rng([SEED, *seed])
    for _ in range(studies // LOT):
        for frame in scenario.crowd.calibrated_studies(LOT, scenario.calibration, random):
            report = run_study(scenario, frame, random)
            assert report.sequential is not None
            first, own = report.comparisons[0], report.sequential.comparisons[0]
            events = {
                "found": is_significant(first.p_adjusted),
                "any": any(is_significant(row.p_adjusted) for row in report.comparisons),
                "naive": any(is_significant(row.naive_p_adjusted) for row in report.sequential.comparisons),
                "covered": first.ci is not None and first.ci[0] <= truth <= first.ci[1],
                "over": own.median_unbiased is not None and own.median_unbiased > truth,
                "judgments": report.judgments,
                "overrun": report.judgments - report.sequential.looks[-1].judgments,
            }
            counts.update({name: int(value) for name, value in events.items()})
    return {name: total / studies for name, total in counts.items()}


def smallest_fixed_design(studies: int) -> dict[int, float]:
    """The power of the report's test at each N, up to the first that is enough."""
    powers, random = {}, np.random.default_rng([SEED, 0])
    for size in count(FIXED.per_task[0]):
        crowd, found = replace(FIXED, per_task=(size, size)), 0
        for _ in range(studies // 250 or 1):
            frames = list(crowd.studies(250, random))
            labels = np.stack([frame["label"].to_numpy(float) for frame in frames], axis=1)
            everything = Sample(labels, frames[0]["query_id"].to_numpy(), frames[0]["annotator"].to_numpy())
            means = Means([everything.take(np.flatnonzero(frames[0]["condition"] == code)) for code in (0, 1)])
            weights = means.difference(1, 0)
            found += int((two_sided_p(means.values @ weights, *means.spread(weights)) < ALPHA).sum())
        powers[size] = found / (250 * (studies // 250 or 1))
        if powers[size] >= POWER:
            break
    return powers


def _with_effect(scenario: Scenario, share: float) -> Scenario:
    base = scenario.crowd.means[0]
    means = tuple(base + share * (mean - base) for mean in scenario.crowd.means)
    return replace(scenario, crowd=replace(scenario.crowd, means=means))


def measure(studies: int) -> tuple[list[str], list[str]]:
    """Lines of Markdown, and the targets missed."""
    each = max(studies // 5 // LOT, 1) * LOT
    with ProcessPoolExecutor() as pool:
        fixed = pool.submit(smallest_fixed_design, each)
        efficient = pool.submit(shares, EFFICIENT, each, (1,))
        jobs = {
            name: [pool.submit(shares, _with_effect(scenario, size), each, (2, index, size)) for size in (0, 1)]
            for index, (name, scenario) in enumerate(SCENARIOS.items())
        }
        lines = [
            f"Group-sequential stopping, in percent of {each:,} simulated studies with and again without an effect\n",
            "| Design | False positives | Naive test | Coverage | Estimate too high | Power | Judgments spent |",
            "|---|--:|--:|--:|--:|--:|--:|",
        ]
        missed: list[str] = []
        for name, (without, with_effect) in jobs.items():
            null, effect, crowd = without.result(), with_effect.result(), SCENARIOS[name].crowd
            spent = effect["judgments"] / (crowd.queries * sum(crowd.per_task))
            cells = (null["any"], null["naive"], effect["covered"], effect["over"], effect["found"], spent)
            lines.append(f"| {name} | {' | '.join(f'{100 * cell:.1f}' for cell in cells)} |")
            missed += _misses(name, null["any"], effect["covered"])
            print(f"Measured {name}", file=sys.stderr)
    saving, too_dear = _saving(fixed.result(), efficient.result())
    pages, has_stopped = stop_through_the_pages()
    missed += ["counterbalancing with stopping needs over a third of the judgments, or lacks power"] * too_dear
    missed += ["the simulated study did not stop by itself"] * (not has_stopped)
    return [*lines, "", *saving, "", pages], missed


def _misses(name: str, false_positives: float, coverage: float) -> Iterator[str]:
    if false_positives > MOST_FALSE_POSITIVES:
        yield f"{name}: false positives are {false_positives:.2%}, over {MOST_FALSE_POSITIVES:.1%}"
    if coverage < LEAST_COVERAGE:
        yield f"{name}: coverage is {coverage:.2%}, under {LEAST_COVERAGE:.1%}"


def _saving(powers: dict[int, float], efficient: dict[str, float]) -> tuple[list[str], bool]:
    size, rule = max(powers), EFFICIENT.rule
    fixed = 2 * FIXED.queries * size
    rows = [(f"Fixed, between, N = {n}", powers[n], 2 * FIXED.queries * n) for n in list(powers)[-2:]]
    name = f"Counterbalanced, O'Brien-Fleming, {rule.looks} looks, N = {EFFICIENT.crowd.per_task[0]}"
    lines = [
        f"| {FIXED.queries} queries, rates 0.50 and 0.55 | Power | Expected judgments | Share |",
        "|---|--:|--:|--:|",
        *(
            f"| {words} | {power:.1%} | {judgments:,.0f} | {judgments / fixed:.1%} |"
            for words, power, judgments in (*rows, (name, efficient["found"], efficient["judgments"]))
        ),
        f"\nWith {EFFICIENT.at_work} people at work, {efficient['overrun']:,.0f} of those judgments came after the "
        f"last look, on average. Coverage was {efficient['covered']:.1%}.",
    ]
    return lines, efficient["found"] < POWER or efficient["judgments"] > fixed / 3

"""Sizing and calibration tasks, on simulated crowds and on real people: their error rates, power and savings."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from zlib import crc32

import numpy as np

from analysis.stats import plan
from analysis.stats.power.design.options import DesignOptions
from analysis.stats.power.design.pilot import read_pilot
from analysis.stats.power.design.recommendation import best_calibration_tasks
from benchmarks import SHARED
from testbed.known_truth import real_people
from testbed.known_truth.crowds import Crowd
from testbed.known_truth.designs import DESIGNS, misses
from testbed.known_truth.growing import People, joined, lots, with_budget
from testbed.known_truth.real_people import RealPeople
from testbed.known_truth.trials import without_effect

SEED, CALIBRATION_TASKS, ANSWERS_EACH = 1, 5, 25
LEAST_POWER, MOST_POWER = 0.78, 0.88
_RATINGS = SHARED / "data" / "ratings"
_PILOTS = 20
_MODES = ("Fixed", "Sizing", "Calibration", "Both")


@dataclass(frozen=True)
class Case:
    """A design, filled by its own simulated crowd or by real people. Its means give the planted differences."""

    name: str
    design: Crowd
    real: str = ""

    def people(self, *, effect: bool = True) -> People:
        design = self.design if effect else without_effect(self.design)
        if not self.real:
            return design
        return replace(_read(self.real), differences=tuple(mean - design.means[0] for mean in design.means))

    @property
    def difference(self) -> float:
        return self.design.means[1] - self.design.means[0]

    def random(self, *keys: int) -> np.random.Generator:
        return np.random.default_rng([SEED, crc32(self.name.encode()), *keys])


def _real(crowd: str, name: str, design: Crowd, difference: float) -> Case:
    """The difference is for a rate near one half, and is scaled to how widely the crowd's answers spread."""
    size = round(difference * {"ConvAbuse": 0.5, real_people.RATINGS: 2.5}.get(crowd, 1), 3)
    return Case(f"{crowd}: {name}", replace(design, means=(0, *[size] * (len(design.per_task) - 1))), crowd)


# Each layout that real people fill, with the difference that it can about detect.
_LAYOUTS = {
    "20 queries, 5 per task": 0.25,
    "40 queries, 9, counterbalanced": 0.1,
    "40 queries, 3 and 25, rare label": 0.2,
    "100 queries, 3 conditions, 14, 7 and 7, dropout, exclusions": 0.14,
    "150 queries, 4, three people judge nearly all": 0.2,
    "200 queries, 5, large SDs": 0.14,
}
ERRORS = [Case(name, design) for name, design in DESIGNS.items()] + [
    _real(crowd, name.removesuffix(", rare label").removesuffix(", large SDs"), DESIGNS[name], difference)
    for crowd in real_people.NAMES
    for name, difference in _LAYOUTS.items()
]
# A design's N is the budget here.
POWERS = [
    Case(f"{queries} queries, annotator SD {sd}", Crowd(queries, (most, most), (0.5, 0.5 + size), sd_annotator=sd))
    for queries, size in ((100, 0.1), (450, 0.05))
    for sd, most in ((0.4, 20), (2.0, 70))
] + [_real(crowd, "100 queries", Crowd(100, (50, 50), ()), 0.1) for crowd in real_people.NAMES]
# Each with the most variance that calibration tasks may leave.
SAVINGS = {
    _real(crowd, "100 queries", Crowd(100, (10, 10), ()), 0.1): 0.6 if crowd == "Bluebirds" else 1.1
    for crowd in real_people.NAMES
} | {Case("Simulated, all alike", Crowd(100, (10, 10), (0.5, 0.6), sd_annotator=0)): 1.1}


def measure(studies: int) -> tuple[list[str], list[str]]:
    """Three tables, and the targets that were missed."""
    if not _RATINGS.is_dir():
        return [], ["sizing: the reference data is absent. Put it in ../shared or set CASEBENCH_SHARED"]
    with ProcessPoolExecutor() as pool:
        errors = pool.map(partial(error_rates, studies=2 * studies), ERRORS)
        powers = pool.map(partial(power_reached, studies=studies // 2), POWERS)
        savings = pool.map(partial(saving, studies=2 * studies), SAVINGS)
        found = dict(zip(ERRORS, errors, strict=True))
        reached, saved = dict(zip(POWERS, powers, strict=True)), dict(zip(SAVINGS, savings, strict=True))
    lines = [
        f"False positives and coverage, in percent of {2 * studies:,} studies each\n",
        f"| Design | {' | '.join(_MODES)} |\n|---|{'--:|' * len(_MODES)}",
        *(_row(case, *(f"{100 * a:.1f}, {100 * b:.1f}" for a, b in rates)) for case, rates in found.items()),
        f"\nPower in percent of {studies // 2:,} studies, with the mean N\n",
        "| Crowd | Difference | Fixed plan | Sizing | Both |\n|---|--:|--:|--:|--:|",
        *(
            _row(case, f"{case.difference:.3g}", *(f"{100 * power:.1f} ({n:.1f})" for power, n in row))
            for case, row in reached.items()
        ),
        f"\nThe variance for the same number of answers, in percent, from {2 * studies:,} studies\n",
        "| Crowd | Calibration tasks chosen | Variance |\n|---|--:|--:|",
        *(_row(case, f"{tasks:.1f} of {ANSWERS_EACH}", f"{100 * ratio:.1f}") for case, (tasks, ratio) in saved.items()),
    ]
    missed = [
        line
        for case, rates in found.items()
        for mode, figures in zip(_MODES, rates, strict=True)
        for line in misses(f"{case.name}, {mode.lower()}", *figures)
    ]
    return lines, [*missed, *_other_misses(reached, saved)]


def error_rates(case: Case, studies: int) -> list[tuple[float, float]]:
    """False positives and coverage in each mode. Sizing aims at the true difference, and may double N or reach 18."""
    n, detect, results = min(case.design.per_task), abs(case.difference), []
    largest = with_budget(case.design, max(2 * n, 18 * (case.design.queries < 200)))
    for effect in (False, True):
        parts = [
            [
                run(calibrated)
                for calibrated in (False, True)
                for run in (partial(lot.fixed, n), partial(lot.sized, detect))
            ]
            for lot in lots(largest, case.people(effect=effect), studies, CALIBRATION_TASKS, case.random(effect))
        ]
        results.append([joined(mode) for mode in zip(*parts, strict=True)])
    return [(null.significant, real.coverage(case.difference)) for null, real in zip(*results, strict=True)]


def power_reached(case: Case, studies: int) -> list[tuple[float, float]]:
    """The power and mean N of a fixed plan from the default SDs, of sizing, and of sizing with calibration tasks."""
    people, detect = case.people(), case.difference
    level = float(people.said.mean()) if isinstance(people, RealPeople) else case.design.means[0]
    guess = (
        {"rates": (level, level + detect)} if people.is_rate else {"means": (level, level + detect), "sd_rating": 1.2}
    )
    n = plan("design", queries=case.design.queries, simulations=500, **guess).n
    largest = with_budget(case.design, max(n, case.design.per_task[0]))
    parts = [
        (lot.fixed(n, False), lot.sized(detect, False), lot.sized(detect, True))
        for lot in lots(largest, people, studies, CALIBRATION_TASKS, case.random(2))
    ]
    return [(own.significant, float(own.n.mean())) for own in map(joined, zip(*parts, strict=True))]


def saving(case: Case, studies: int) -> tuple[float, float]:
    """How many calibration tasks the planner chooses from a pilot, and the variance then over that with none."""
    people, random = case.people(), case.random(3)
    options = DesignOptions(positive="1") if people.is_rate else DesignOptions()
    frame, chosen = case.design.layout_of(random), []
    for labels in people.answers(frame, _PILOTS, 0, random)[0].T:
        pilot = read_pilot(frame.assign(label=labels.astype(int)), options)
        chosen.append(best_calibration_tasks(pilot.population, ANSWERS_EACH))
    costs = {}
    for count in sorted({0, *chosen}):
        # As many people with each count, as nearly as a whole N allows.
        n = round(case.design.per_task[0] * (1 - count / ANSWERS_EACH))
        design = replace(case.design, per_task=(n, n), batch=ANSWERS_EACH - count)
        results = joined([lot.fixed(n, count > 0) for lot in lots(design, people, studies, count, random)])
        costs[count] = results.difference.var() * results.answers.mean()
    return float(np.mean(chosen)), float(np.mean([costs[count] for count in chosen]) / costs[0])


def _other_misses(
    powers: dict[Case, list[tuple[float, float]]], savings: dict[Case, tuple[float, float]]
) -> Iterator[str]:
    for case, (_, *sized) in powers.items():
        for power, _ in sized:
            if not LEAST_POWER <= power <= MOST_POWER:
                yield f"{case.name}: sizing has power {power:.1%}, outside {LEAST_POWER:.0%} to {MOST_POWER:.0%}"
    for case, (_, ratio) in savings.items():
        if ratio > (most := SAVINGS[case]):
            yield f"{case.name}: calibration tasks leave {ratio:.1%} of the variance, over {most:.0%}"


def _row(case: Case, *cells: str) -> str:
    return f"| {case.name} | {' | '.join(cells)} |"


@cache
def _read(name: str) -> RealPeople:
    return RealPeople.read(_RATINGS, name)

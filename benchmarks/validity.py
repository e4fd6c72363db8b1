"""`make validity`: error rates of the report's tests and of the planner, as Markdown. Exits 1 on a miss."""

import sys
from argparse import ArgumentParser
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module

from benchmarks import (
    any_crowd,
    factorial,
    factorial_plans,
    held_out,
    judges,
    measures,
    plans,
    preference_plans,
    real_crowds,
)
from testbed.known_truth import trials
from testbed.known_truth.designs import DESIGNS, misses

SEED = 1
Figures = dict[str, float]
_MODULES = {
    "measures": measures,
    "sizing": any_crowd,
    "plans": plans,
    "preferences": preference_plans,
    "factorial-plans": factorial_plans,
    "crowds": real_crowds,
    "annotator": held_out,
    "factorial": factorial,
}
_PARTS = ("fixed", *_MODULES, "counterbalanced", "sequential", "adaptive", "assisted")
_HEADLINE = ("False positives", "Pooled z-test", "Coverage", "Power")
_OTHERS = ("Omnibus", "Any after Holm", "Equivalence", "Odds ratio covered", "Rate covered", "Alpha covered")


def measure(name: str, studies: int) -> Figures:
    crowd, seed, lots = DESIGNS[name], [SEED, list(DESIGNS).index(name)], range(studies // trials.LOT)
    unaffected = trials.without_effect(crowd)
    null, effect = trials.count_findings(unaffected, [*seed, 0], lots), trials.count_findings(crowd, [*seed, 1], lots)
    figures: Figures = {
        "False positives": null["p"] / studies,
        "Coverage": effect["covered"] / studies,
        "Power": trials.reached_power(crowd, effect, studies),
        "Omnibus": null["omnibus"] / studies,
        "Any after Holm": null["any"] / studies,
        "Equivalence": effect["equivalent"] / studies,
    }
    if len(crowd.cuts) > 1:
        return figures
    return figures | {
        "Pooled z-test": null["pooled"] / studies,
        "Odds ratio covered": effect["odds_covered"] / studies,
        "Rate covered": effect["rate_covered"] / studies,
        "Alpha covered": trials.alpha_coverage(unaffected, [*seed, 2], lots[::10]),
    }


def fixed_misses(name: str, figures: Figures) -> Iterator[str]:
    """Where queries and annotators are enough to tell, a test that is too timid misses as well."""
    crowd, false_positives, coverage = DESIGNS[name], figures["False positives"], figures["Coverage"]
    yield from misses(name, false_positives, coverage)
    has_enough = crowd.queries >= 40 and crowd.queries * min(crowd.per_task) >= 8 * crowd.batch
    if has_enough and (false_positives < 0.035 or coverage > 0.97):
        yield f"{name}: too timid, with false positives of {false_positives:.2%} and coverage of {coverage:.2%}"


def _table(columns: tuple[str, ...], results: Mapping[str, Mapping[str, float | None]]) -> Iterator[str]:
    yield f"\n| Design | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}"
    for name, figures in results.items():
        cells = ("" if (value := figures.get(column)) is None else f"{100 * value:.1f}" for column in columns)
        yield f"| {name} | {' | '.join(cells)} |"


def main() -> int:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=10_000, help="per design, with and again without an effect")
    parser.add_argument("--only", choices=_PARTS, help="one part of the measurements")
    options = parser.parse_args()
    studies = max(options.studies // trials.LOT, 1) * trials.LOT
    met = [_run(part, studies) for part in ([options.only] if options.only else _PARTS)]
    return int(not all(met))


def _run(part: str, studies: int) -> bool:
    """Says whether it met its targets."""
    if part == "fixed":
        return _fixed_designs(studies)
    module = _MODULES.get(part) or import_module(f"benchmarks.efficiency.{part}")
    lines, missed = module.measure(studies)
    print("", *lines, *(f"Missed: {line}" for line in missed), sep="\n", flush=True)
    return not missed


def _fixed_designs(studies: int) -> bool:
    results: dict[str, Figures] = {}
    with ProcessPoolExecutor() as pool:
        # The largest first, so that no core idles at the end.
        names = list(DESIGNS)[::-1]
        for name, figures in zip(names, pool.map(partial(measure, studies=studies), names), strict=True):
            results = {name: figures} | results
            print(f"Measured {len(results)} of {len(DESIGNS)} designs", file=sys.stderr)
        scored = dict(
            zip(judges.PANELS, pool.map(partial(judges.measure, studies=studies // 4), judges.PANELS), strict=True)
        )
    missed = [line for name, figures in results.items() for line in fixed_misses(name, figures)]
    missed += [line for name, figures in scored.items() for line in judges.misses(name, figures)]
    print(f"Percentages of {studies:,} simulated studies", *_table(_HEADLINE, results), sep="\n")
    print(
        *_table(_OTHERS, results),
        f"\nJudges, in {studies // 4:,} simulated studies",
        *_table(("False positives", *judges.COVERED), scored),
        "",
        *(f"Missed: {line}" for line in missed),
        sep="\n",
    )
    return not missed


if __name__ == "__main__":
    sys.exit(main())

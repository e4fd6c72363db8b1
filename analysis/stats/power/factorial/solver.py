"""Finds how many annotators a factorial study needs, or the power of a given number."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil, inf, prod, sqrt

from analysis.common import limits
from analysis.common.errors import InputError, mention
from analysis.common.vocabulary import counted
from analysis.stats.checks import FEWEST_ANNOTATORS
from analysis.stats.clustered import FEWEST_SAMPLED
from analysis.stats.power.design.assumptions import population_of, spreads_of
from analysis.stats.power.design.bill import Bill
from analysis.stats.power.design.options import DesignOptions, Progress
from analysis.stats.power.factorial.crowd import Crowd
from analysis.stats.power.factorial.options import UNCORRECTED, FactorialOptions
from analysis.stats.power.factorial.result import FactorialAnalysis, OtherSize
from analysis.stats.power.factorial.target import family
from analysis.stats.power.factorial.trial import Trial, simulate
from analysis.stats.power.options import refuse_power_of_chance
from analysis.stats.schemas import Notice

# The search starts with a few small studies, of about this many judgments.
_FIRST_JUDGMENTS, _FIRST_STUDIES = 3_000, 50
# From this size on, a test that cannot be made or a power that is out of reach is no fault of the size.
_AMPLE_JUDGMENTS, _AMPLE_ANNOTATORS = 10_000, 200
# How far from a simulated size its power is trusted. It widens with each try, so that a flat curve ends the search.
_NEAR, _WITH_RARE_ANSWERS = 0.1, 0.1
_CURVE_POINTS = 20


@dataclass(frozen=True)
class _Size(Bill):
    options: DesignOptions
    annotators: int
    each: int

    @property
    def batch(self) -> int:
        return self.each

    @property
    def judgments(self) -> int:
        return self.annotators * self.each

    @property
    def admitted(self) -> int:
        return ceil(self.judgments / self.usable_run)


def solve(options: FactorialOptions, progress: Progress | None = None) -> FactorialAnalysis:
    """Return the plan. Raises an InputError if no study within the limits reaches the power."""
    assert options.effect is not None
    is_fixed, base = options.queries < FEWEST_SAMPLED, 0 if options.sd_rating else options.rate
    # Findings then hold for these very queries, so it costs nothing that others would differ.
    idle = ["sd_interaction"] * is_fixed + ["sd_query"] * (options.queries == 1)
    shared = options.as_design()
    population = population_of(shared.model_copy(update=dict.fromkeys(idle, 0.0)), (base, base + options.effect))
    crowd = Crowd(population, options.queries * is_fixed)
    if (annotators := options.annotators) is None:
        refuse_power_of_chance(options.power, options.alpha)
        annotators, trial = _search(options, crowd, progress)
    elif found := simulate(options, crowd, annotators, options.simulations, progress):
        trial = found
    else:
        raise InputError(mention("That test cannot be made with so few {annotators}, or under these restrictions."))
    size, power, error = _Size(shared, annotators, options.batch), trial.power(annotators), trial.power_se(annotators)
    factors = options.record.factors
    tested = {factors[factor].name: factors[factor].levels[level] for factor, level in trial.levels.items()}
    held = [len(factors[factor].levels) for factor in trial.levels if factors[factor].between]
    return FactorialAnalysis(
        options=options.to_dict(),
        solved_for="power" if options.annotators else "annotators",
        summary=_summary(options, size, power, error, tested),
        annotators=annotators,
        vignettes_each=size.batch,
        judgments=size.judgments,
        power=power,
        power_se=error,
        power_ci=(max(power - 1.96 * error, 0), min(power + 1.96 * error, 1)),
        effect=options.effect,
        outcome="rating" if options.sd_rating else "rate",
        tested=tested,
        tests=family(options),
        queries="fixed" if is_fixed else "sampled",
        admitted=size.admitted,
        hours=size.hours,
        reward=size.reward,
        cost=size.cost,
        spreads=[spread for spread in spreads_of(population, shared, None) if spread.name not in idle],
        curve=list(_curve(size, trial)),
        steps=size.steps_from(f"{counted(annotators, 'annotator')} x {counted(size.batch, 'vignette')}"),
        warnings=list(_warnings(options, annotators // prod(held))),
    )


def _search(options: FactorialOptions, crowd: Crowd, progress: Progress | None) -> tuple[int, Trial]:
    """Each trial says which size to try next, until that is near its own."""
    most = limits.TASKS // options.batch
    ample = min(max(_AMPLE_JUDGMENTS // options.batch, _AMPLE_ANNOTATORS), most)
    cells = prod(len(options.record.factors[factor].levels) for factor in options.tested)
    size = min(max(_FIRST_JUDGMENTS // options.batch, 4 * cells, 4 * FEWEST_ANNOTATORS), most)
    near, least = 0.0, FEWEST_ANNOTATORS
    while True:
        trial = simulate(options, crowd, size, options.simulations if near else _FIRST_STUDIES, progress)
        sizes = range(least, most + 1)
        place = bisect_left(sizes, options.power, key=trial.power) if trial else len(sizes)
        if trial is None or place == len(sizes):
            if size >= ample and near:
                raise _out_of_reach(options, trial, most)
            least, size = min(size + 1, most) if near else least, min(4 * size, max(ample, size))
        elif near and abs(sizes[place] - size) <= near * size * (1 if trial.is_normal else _WITH_RARE_ANSWERS):
            return sizes[place], trial
        else:
            # A small study has few degrees of freedom, and so points beyond the size that is needed.
            size = sizes[place] if near < 2 * _NEAR else round(sqrt(sizes[place] * size))
        near += _NEAR


def _out_of_reach(options: FactorialOptions, trial: Trial | None, most: int) -> InputError:
    if trial is None:
        return InputError("The restrictions leave no combinations that could show this. Plan for another effect.")
    if options.queries >= FEWEST_SAMPLED and trial.of_the_queries.any() and trial.power(inf) < options.power:
        problem = (
            f"No number of annotators reaches power {options.power:g}: {options.queries:,} queries are too few. "
            f"Effects differ from query to query, so power levels off at about {trial.power(inf):.2f}. Add queries, "
            "or plan for a larger effect. "
        )
    else:
        problem = (
            f"Power {options.power:g} takes more than the {limits.TASKS:,} judgments that a factorial study may have. "
            f"With those, from {most:,} annotators, it is about {trial.power(most):.2f}. Plan for a larger effect, or "
            "use fewer levels or shorter batches. "
        )
    return InputError(problem, mention("Give {annotators} to see the power of other sizes."), field="effect")


def _curve(size: _Size, trial: Trial) -> Iterator[OtherSize]:
    """From a fifth of the plan's size to twice it."""
    others = {round(size.annotators * 2 * point / _CURVE_POINTS) for point in range(2, _CURVE_POINTS + 1)}
    for annotators in sorted(others):
        own = _Size(size.options, annotators, size.batch)
        if annotators >= min(FEWEST_ANNOTATORS, size.annotators) and own.judgments <= limits.TASKS:
            power = trial.power(annotators)
            yield OtherSize(annotators=annotators, judgments=own.judgments, cost=own.cost, power=power)


def _summary(options: FactorialOptions, size: _Size, power: float, error: float, tested: dict[str, str]) -> str:
    names = [name if options.factors else f"factor {name}" for name in tested]
    effect = f"{options.effect:g} " + ("in the mean rating" if options.sd_rating else f"on a rate of {options.rate:g}")
    if options.interaction:
        sought = f"an interaction of {names[0]} and {names[1]}, a difference of differences of {effect}"
    else:
        hardest = ", the hardest factor" * (len(options.record.factors) > 1 and not options.factor)
        sought = f"an effect of {effect} for a level of {names[0]}{hardest}"
    tests = "uncorrected" if options.correction == UNCORRECTED else f"corrected for {family(options):,} tests"
    return (
        f"{counted(size.annotators, 'annotator')} with {counted(size.batch, 'vignette')} each, "
        f"{counted(size.judgments, 'judgment')} of {counted(options.queries, 'query', 'queries')}, give power "
        f"{power:.3f} (Monte Carlo error {error:.3f}) to find {sought}, at alpha {options.alpha:g}"
        f"{f', {tests}' * (family(options) > 1)}."
    )


def _warnings(options: FactorialOptions, annotators: int) -> Iterator[Notice]:
    """`annotators` are those who can meet the effect."""
    if options.queries < FEWEST_SAMPLED:
        these = "this query" if options.queries == 1 else f"these {options.queries} queries"
        message = (
            f"Findings will hold for {these} only. From {FEWEST_SAMPLED} queries on, the report allows for others like "
            "them, which takes more annotators."
        )
        yield Notice(code="queries_fixed", message=message)
    if options.correction == UNCORRECTED and (tests := family(options)) > 1:
        message = f"The report corrects for {tests:,} tests, so its corrected p-value has less power than this plan."
        yield Notice(code="plan_uncorrected", message=message)
    if annotators < FEWEST_ANNOTATORS:
        message = f"Fewer than {FEWEST_ANNOTATORS} annotators meet the effect, so its test and this power are rough."
        yield Notice(code="few_annotators", message=message)

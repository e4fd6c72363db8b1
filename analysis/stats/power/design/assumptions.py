"""The population that a plan is made for: each SD as given, or else from the pilot, or else by default."""

from dataclasses import replace
from math import sqrt
from typing import TYPE_CHECKING

from analysis.common.errors import InputError, Option, mention
from analysis.stats.power.design.crowd import DEFAULT_TOTAL, LOGISTIC_SD, PARTS, Population
from analysis.stats.power.design.options import DEFAULT_SDS, DesignOptions
from analysis.stats.power.design.result import Spread

if TYPE_CHECKING:
    from analysis.stats.power.design.pilot import Pilot


def population_of(options: DesignOptions, rates: tuple[float, ...], pilot: "Pilot | None" = None) -> Population:
    """Return the population with these rates or mean ratings."""
    given, total = options.given_sds, options.sd_rating
    if pilot:
        population = replace(pilot.population, rates=rates).with_sds(given)
    elif total:
        population = Population(rates, 0, 0, 0, sd_noise=0).with_sds(_shared_out(total, given) | given)
    else:
        population = Population(rates, 0, 0, 0).with_sds(DEFAULT_SDS | given)
    if population.is_rate:
        options.check_logits()
    if total:
        population = replace(population, sd_noise=sqrt(_left(total, [getattr(population, name) for name in PARTS])))
    if given.get("sd_reaction", 0) > population.sd_annotator:
        raise InputError(
            mention("{sd_reaction} is a part of {sd_annotator}, which is {sd:g}. ", sd=population.sd_annotator),
            "Lower the first, or raise the second.",
        )
    if (reaction := population.sd_reaction) <= population.sd_annotator:
        return population
    # Annotators may differ more than the pilot found, and then have room for more of a reaction.
    doubts = tuple(
        {"sd_reaction": min(reaction, own.get("sd_annotator", population.sd_annotator))} | own
        for own in population.doubts
    )
    return replace(population, sd_reaction=population.sd_annotator, doubts=doubts)


def spreads_of(population: Population, options: DesignOptions, pilot: "Pilot | None") -> list[Spread]:
    """Return each SD with its source."""
    given = options.given_sds
    shown = {name: ci for name, ci in pilot.intervals.items() if name not in given} if pilot else {}
    return [
        Spread(
            name=name,
            value=getattr(population, name),
            source="given" if name in given else "pilot" if name in shown else "default",
            ci=shown.get(name),
        )
        for name in DEFAULT_SDS
    ]


def _shared_out(total: float, given: dict[str, float]) -> dict[str, float]:
    """The ratings' SDs that are not given. They and the noise share what is left as the default SDs of rates do."""
    left = _left(total, [given[name] for name in PARTS if name in given])
    missing = [name for name in PARTS if name not in given]
    unit = sqrt(left / (LOGISTIC_SD**2 + sum(DEFAULT_SDS[name] ** 2 for name in missing)))
    sds = {name: DEFAULT_SDS[name] * unit for name in missing}
    sds["sd_reaction"] = DEFAULT_SDS["sd_reaction"] * total / DEFAULT_TOTAL
    return {name: float(f"{sd:.3g}") for name, sd in sds.items()}


def _left(total: float, parts: list[float]) -> float:
    """The variance of a rating that these parts of it leave."""
    if (left := total**2 - (taken := sum(sd**2 for sd in parts))) <= 0:
        raise InputError(
            Option("sd_rating"),
            f" is {total:g}, but the SDs of annotators, queries and their interaction alone come to {sqrt(taken):.3g}. "
            "For ratings, all are in points of the scale. Raise it, or lower those.",
        )
    return left

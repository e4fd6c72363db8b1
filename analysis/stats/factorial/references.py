"""Reads the option `reference`. It stays light, since web processes check that option and write it into exports."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from analysis.common import limits
from analysis.common.errors import InputError, Option
from analysis.common.factors import FACTOR_PREFIX
from analysis.common.vocabulary import canonical_column, listing
from analysis.stats.design_schemas.factorial import FactorRecord
from analysis.stats.spelling import level_named


def reference_places(factors: Sequence[FactorRecord], asked: Sequence[str]) -> list[int]:
    """Return the position of each factor's reference among its levels."""
    chosen = chosen_references(factors, asked)
    return [factor.levels.index(chosen[factor.name]) if factor.name in chosen else 0 for factor in factors]


def chosen_references(factors: Sequence[FactorRecord], asked: Sequence[str]) -> dict[str, str]:
    """Return the levels that these texts FACTOR=LEVEL name, by factor and as the factors spell them."""
    by_name, chosen = {canonical_column(factor.name): factor for factor in factors}, dict[str, str]()
    option = Option("reference")
    # A command says that there are none with an empty text.
    for text in filter(None, asked):
        name, equals, level = (part.strip() for part in text.partition("="))
        if not factors:
            raise InputError(option, f" needs judgments with {FACTOR_PREFIX}NAME columns. Leave it out.")
        if not equals:
            raise InputError(option, f" '{text}' is not a factor with its level. Write it as FACTOR=LEVEL.")
        if not (factor := by_name.get(canonical_column(name).removeprefix(FACTOR_PREFIX))):
            raise InputError(option, f" '{name}' is not a factor. Use one of: {listing(own.name for own in factors)}.")
        if (level := level_named(factor.levels, level)) not in factor.levels:
            levels = listing(factor.levels, limits.LEVELS)
            raise InputError(option, f" '{level}' is not a level of {factor.name}. Use one of: {levels}.")
        if chosen.setdefault(factor.name, level) != level:
            raise InputError(option, f" names two levels of {factor.name}. Give it one.")
    return chosen


def fitting_references(factors: Sequence[FactorRecord], stored: Sequence[str]) -> dict[str, str]:
    """As `chosen_references`, but passes over those whose factor or level has gone."""
    chosen: dict[str, str] = {}
    for text in stored:
        with suppress(InputError):
            chosen |= chosen_references(factors, [text])
    return chosen


def as_texts(chosen: Mapping[str, str]) -> list[str]:
    """Return the references as the option has them."""
    return [f"{factor}={level}" for factor, level in chosen.items()]

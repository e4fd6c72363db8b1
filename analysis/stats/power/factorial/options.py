"""What `power factorial` can be asked. The command, the planner page, the API and study files all come through here."""

import re
from copy import copy
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from analysis.common import limits
from analysis.common.combinations import TooTangledError
from analysis.common.errors import ByPlace, InputError, Option, mention
from analysis.common.settings import Share, percentages
from analysis.common.vocabulary import canonical_column, listing
from analysis.stats.design_schemas.factorial import FactorialRecord, FactorRecord
from analysis.stats.power.design.options import DEFAULT_SDS, MAX_QUERIES, DesignOptions

EXAMPLE = "--levels 5,4,4 --queries 40 --effect 0.1"
UNCORRECTED = "none"
# Options that only a program gives, from a study or from Python.
STRUCTURED = ("factors", "restrictions")
_AS_IN_A_DESIGN = (
    "sd_rating",
    *DEFAULT_SDS,
    "dropout",
    "exclusions",
    "seconds_per_task",
    "setup_minutes",
    "hourly_pay",
    "fee",
)
_LOWEST_RATE, _HIGHEST_RATE = 0.001, 0.999


def _items(value: object) -> object:
    if isinstance(value, str):
        return [item.strip() for item in re.split(r"[,;]|(?<=\d)\s*[x ]\s*(?=\d)", value.strip(" ,[]"))]
    return [value] if isinstance(value, int) else value


def _factors(value: object) -> object:
    return [{"name": name, "levels": own} for name, own in value.items()] if isinstance(value, dict) else value


def _like_a_design(name: str, description: str = "") -> Any:
    declared = copy(DesignOptions.model_fields[name])
    declared.description = description or declared.description
    return declared


def _sd(name: str, meaning: str) -> Any:
    return _like_a_design(name, f"{meaning}, in logits ({DEFAULT_SDS[name]} if not given), or for ratings in points")


_Names = Annotated[tuple[str, ...], BeforeValidator(_items)]
_Sizes = Annotated[tuple[Annotated[int, Field(ge=2, le=limits.LEVELS)], ...], BeforeValidator(_items)]


class FactorialOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    test: Literal["factorial"] = "factorial"
    levels: _Sizes | None = Field(None, title="Levels", description="of each factor, such as 5, 4, 4")
    between: _Names | None = Field(
        None, title="Between annotators", description="factors of which each person meets one level, such as 1, 3"
    )
    factors: Annotated[tuple[FactorRecord, ...], BeforeValidator(_factors)] | None = None
    restrictions: tuple[dict[str, _Names], ...] | None = Field(None, max_length=limits.RESTRICTIONS)
    queries: int = Field(1, title="Queries", description="that the vignettes are crossed with", ge=1, le=MAX_QUERIES)
    tasks_per_annotator: int = _like_a_design("tasks_per_annotator")

    sd_rating: float | None = _like_a_design("sd_rating", "to plan for a rating: the SD of single ratings, in points")
    rate: Annotated[float, percentages()] = Field(
        0.5, title="Base rate", description="without the effect, such as 0.5 or 50%", ge=_LOWEST_RATE, le=_HIGHEST_RATE
    )
    effect: float | None = Field(
        None, title="Smallest effect", description="that matters, such as 0.05 or 5 points", ge=-1e6, le=1e6
    )
    factor: str | None = Field(None, title="Factor", description="whose level has the effect; by default the hardest")
    interaction: _Names | None = Field(
        None, title="Interaction", description="two factors, such as 1, 2; the effect is a difference of differences"
    )

    alpha: Share = _like_a_design("alpha")
    power: Share = _like_a_design("power", "the wanted chance of finding the effect")
    annotators: int | None = Field(
        None, title="Fixed size", description="this many annotators, to solve for power", ge=2, le=limits.TASKS
    )
    correction: Literal["holm", "bonferroni", "none"] = Field(
        "holm", title="Correction", description="for the report's many tests; none plans one uncorrected test"
    )

    sd_annotator: float | None = _sd("sd_annotator", "how far annotators differ in strictness")
    sd_query: float | None = _sd("sd_query", "how far queries differ")
    sd_interaction: float | None = _sd("sd_interaction", "how far a level's effect differs by query")
    sd_reaction: float | None = _sd("sd_reaction", "the part of the annotator SD that differs by level")

    dropout: Share = _like_a_design("dropout")
    exclusions: Share = _like_a_design("exclusions")
    seconds_per_task: float = _like_a_design("seconds_per_task")
    setup_minutes: float = _like_a_design("setup_minutes")
    hourly_pay: float = _like_a_design("hourly_pay")
    fee: Share = _like_a_design("fee")

    simulations: int = Field(
        1_000, title="Simulations", description="the most studies simulated for each size tried", ge=50, le=100_000
    )
    seed: int = _like_a_design("seed")

    @field_validator("effect", mode="before")
    @classmethod
    def _in_points(cls, value: object, info: ValidationInfo) -> object:
        """A rate's points are percentage points, and a rating's are those of its scale."""
        is_rating = bool(info.data.get("sd_rating"))
        unit = "points?" if is_rating else "(?:points?|%)"
        if typed := re.fullmatch(rf"\s*([+-]?\d*\.?\d+)\s*{unit}\s*", str(value), re.IGNORECASE):
            return typed[1] if is_rating else round(float(typed[1]) / 100, 12)
        return value

    @model_validator(mode="after")
    def _can_be_planned(self) -> Self:
        example = ByPlace(command=f", as in: factorial {EXAMPLE}")
        if not (self.levels or self.factors):
            raise InputError(mention("The plan needs each factor's number of {levels}"), example, ".")
        if self.factors and (self.levels or self.between):
            raise InputError(Option("levels" if self.levels else "between"), " is not needed: the factors are known.")
        if not self.effect:
            raise InputError(mention("The plan needs the {effect} that matters, other than 0"), example, ".")
        if not self.sd_rating and not _LOWEST_RATE <= round(self.rate + self.effect, 12) <= _HIGHEST_RATE:
            raise InputError(
                mention("{effect} is {gap:g}, which takes the rate from {base:g} ", gap=self.effect, base=self.rate),
                mention("to {to:g}. Write 5 points as 0.05, and a fall with a minus. ", to=self.rate + self.effect),
                mention("For a rating, give {sd_rating}."),
            )
        if self.factor and self.interaction:
            raise InputError(mention("Give either {factor} or {interaction}, and not both."))
        _check_factors(self.record)
        if self.interaction and not len(self.interaction) == len(set(self.tested)) == 2:
            raise InputError(mention("{interaction} needs two different factors."))
        _ = self.tested  # refuses an unknown name
        if (batch := self.batch) > limits.VIGNETTES_PER_ANNOTATOR:
            raise InputError(mention("{tasks_per_annotator} may be up to {most}.", most=limits.VIGNETTES_PER_ANNOTATOR))
        if (self.annotators or 0) * batch > limits.TASKS:
            raise InputError(
                mention("With {batch:,} vignettes each, {annotators} may be up to ", batch=batch),
                f"{limits.TASKS // batch:,}: a factorial study has at most {limits.TASKS:,} judgments.",
            )
        return self

    @cached_property
    def record(self) -> FactorialRecord:
        """The design, however it was given. Factors that were only counted are named by their positions."""
        factors = self.factors
        if not factors:
            sizes = self.levels or ()
            names = [str(number) for number in range(1, len(sizes) + 1)]
            held = {_position(typed, names, "between") for typed in self.between or ()}
            factors = tuple(
                FactorRecord(name=name, levels=tuple(map(str, range(1, size + 1))), between=place in held)
                for place, (name, size) in enumerate(zip(names, sizes, strict=True))
            )
        return FactorialRecord(factors=factors, restrictions=self.restrictions or ())

    @property
    def tested(self) -> list[int]:
        """The positions of the factor or the two that were asked for. It is empty if the hardest is to be found."""
        names = [factor.name for factor in self.record.factors]
        if self.interaction:
            return [_position(typed, names, "interaction") for typed in self.interaction]
        return [_position(self.factor, names, "factor")] if self.factor else []

    @property
    def batch(self) -> int:
        """How many vignettes each annotator judges."""
        return self.record.batch_size(self.queries, self.tasks_per_annotator)

    def as_design(self) -> DesignOptions:
        """Return the options about the crowd and its pay, which mean the same in any design."""
        return DesignOptions.model_validate(self.model_dump(include=set(_AS_IN_A_DESIGN)))

    def to_dict(self) -> dict[str, Any]:
        """Return the options that apply, defaults included, so that a stored plan means the same for good."""
        return self.model_dump(mode="json", exclude_none=True, exclude={"rate"} if self.sd_rating else None)


def _position(typed: str, names: list[str], option: str) -> int:
    """A factor is known by its name, or else by its number."""
    for known in ([canonical_column(name) for name in names], [str(place + 1) for place in range(len(names))]):
        if (name := canonical_column(typed)) in known:
            return known.index(name)
    factors = listing(names, limits.FACTORS)
    raise InputError(Option(option), f" has '{listing([typed])}', which is not a factor. The factors are: {factors}.")


def _check_factors(record: FactorialRecord) -> None:
    levels = {factor.name: factor.levels for factor in record.factors}
    if not len(record.factors) == len(levels) <= limits.FACTORS:
        raise InputError(f"A study has up to {limits.FACTORS} factors, each with a name of its own.")
    if not all(2 <= len(set(own)) == len(own) <= limits.LEVELS for own in levels.values()):
        raise InputError(mention("Each of {factors} needs 2 to {most} different levels.", most=limits.LEVELS))
    for rule in record.restrictions:
        if len(rule) < 2 or any(not own or set(own) - set(levels.get(name, ())) for name, own in rule.items()):
            raise InputError(
                mention("Each of {restrictions} must name two factors or more, with levels that they have.")
            )
    try:
        counts = record.combinations.level_counts()
    except TooTangledError:
        raise InputError(mention("{restrictions} overlap in too many ways. Use fewer.")) from None
    if any(0 in own for own in counts):
        raise InputError(mention("{restrictions} rule out a level altogether. Remove some."))

"""What a power analysis can be asked. The command, the planner page, the API and study files all come through here."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from analysis.common.errors import ByPlace, InputError, Option, invalid, mention
from analysis.common.settings import OptionalShare, Share, percentages
from analysis.common.vocabulary import listing

MAX_N = 1_000_000_000
# The simulated whole study, which has options of its own.
DESIGN = "design"
# Likewise a factorial study.
FACTORIAL = "factorial"
_COUNTS = {"n", "annotators", "queries", "max_queries", "sample_queries", "simulations"}
_Options = TypeVar("_Options", bound=BaseModel)


@dataclass(frozen=True)
class ClassicalTest:
    title: str
    required: tuple[str, ...]
    optional: tuple[str, ...]
    unit: str
    example: str
    effect: str = ""
    unknown: str = "effect"  # the option to leave out in order to solve for the smallest effect

    @property
    def options(self) -> tuple[str, ...]:
        """The names of all its options."""
        return self.required + self.optional


_SIDED = ("alternative",)
TESTS = {
    "anova": ClassicalTest(
        "One-way ANOVA", ("groups", "effect"), (), "per group", "--groups 5 --effect 0.4 --queries 450", "Cohen's f"
    ),
    "t": ClassicalTest("Two-sample t-test", ("effect",), _SIDED, "per group", "--effect 0.5", "Cohen's d"),
    "chisq": ClassicalTest("Chi-square test", ("effect", "df"), (), "in total", "--effect 0.3 --df 4", "Cohen's w"),
    "correlation": ClassicalTest("Correlation", ("effect",), _SIDED, "in total", "--effect 0.3", "Pearson's r"),
    "proportion": ClassicalTest("One proportion", ("p", "p0"), _SIDED, "in total", "--p 0.6 --p0 0.5", unknown="p"),
    "proportions": ClassicalTest(
        "Two proportions",
        ("p1", "p2"),
        ("method", *_SIDED),
        "per group",
        "--p1 0.63 --p2 0.25 --method exact",
        unknown="p2",
    ),
}
SIZING_OPTIONS = ("margin", "dropout", "odd", "queries", "tasks_per_annotator")
COMMON_OPTIONS = ("alpha", "power", "n", *SIZING_OPTIONS)


class PowerOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    test: str
    groups: int | None = Field(None, ge=2, le=10_000, title="Groups", description="conditions to compare")
    effect: float | None = Field(None, ge=-100, le=100, title="Effect size", description="the effect to detect")
    df: int | None = Field(None, ge=1, le=10_000, title="Degrees of freedom", description="of the table")
    p: OptionalShare = Field(None, ge=0, le=1, title="Expected rate", description="the true rate, such as 0.6 or 60%")
    p0: OptionalShare = Field(None, ge=0, le=1, title="Null rate", description="the rate to test against")
    p1: OptionalShare = Field(None, ge=0, le=1, title="First rate", description="in one condition, such as 0.6 or 60%")
    p2: OptionalShare = Field(None, ge=0, le=1, title="Second rate", description="in the other condition")
    method: Literal["arcsine", "pooled", "exact"] = Field(
        "arcsine", title="Method", description="Cohen's h, the pooled z-test or Fisher's exact test"
    )
    alternative: Literal["two-sided", "greater", "less"] = Field(
        "two-sided", title="Alternative", description="the direction that the test looks in"
    )
    alpha: Share = Field(0.05, ge=1e-12, lt=1, title="Alpha", description="the accepted false-positive rate")
    power: Share = Field(0.8, gt=0, lt=1, title="Power", description="the wanted chance of finding the effect")
    n: int | None = Field(
        None, ge=1, le=MAX_N, title="Fixed n", description="solve for power; with no effect, for the smallest"
    )
    margin: Annotated[float, percentages(10)] = Field(
        0.15, ge=0, le=10, title="Margin", description="share added for non-normal answers"
    )
    dropout: Share = Field(0.05, ge=0, lt=1, title="Dropout", description="share of judgments expected to be lost")
    odd: bool = Field(True, title="Round up to odd", description="so that no task can tie")
    queries: int | None = Field(None, ge=1, le=200_000, title="Queries", description="to size the annotator pool")
    tasks_per_annotator: int = Field(25, ge=1, le=200_000, title="Tasks per annotator", description="the batch size")

    @model_validator(mode="after")
    def _fits_the_test(self) -> Self:
        if self.test not in TESTS:
            raise ValueError(
                f"The test '{self.test}' is not known. Use one of {listing([*TESTS, DESIGN, FACTORIAL], 10)}."
            )
        test = TESTS[self.test]
        for name in test.required:
            if getattr(self, name) is None and not (name == test.unknown and self.n):
                example = ByPlace(command=f", as in: {self.test} {test.example}")
                other = mention(" Or give {n}, to find the smallest effect that it can detect.")
                remedy = other if name == test.unknown else ""
                raise InputError(f"The test {self.test} needs ", Option(name), example, ".", remedy)
        for name in sorted(self.model_fields_set - {"test", *test.options, *COMMON_OPTIONS}):
            raise InputError(Option(name), f" does not apply to the test {self.test}. Remove it.")
        return self

    def to_dict(self) -> dict[str, object]:
        """Return the options that apply, defaults included, so that a stored plan means the same for good."""
        return self.model_dump(include={"test", *TESTS[self.test].options, *COMMON_OPTIONS}, exclude_none=True)


def refuse_power_of_chance(power: float, alpha: float) -> None:
    """Raise an InputError if the power that is asked for is no higher than alpha."""
    if power <= alpha:
        raise InputError(
            mention("{power} {wanted:g} is no higher than {alpha} {chance:g}", wanted=power, chance=alpha),
            ", which chance alone reaches. Ask for more power, such as 0.8.",
        )


def parse_options(model: type[_Options], values: Mapping[str, object]) -> _Options:
    """Return the checked options, from values as they were typed. Raises an InputError for the first wrong one."""
    given = {str(name).replace("-", "_"): value for name, value in values.items() if value is not None}
    given = {name: value for name, value in given.items() if not isinstance(value, str) or value.strip()}
    for name in given.keys() & _COUNTS:
        if re.fullmatch(r"\d{1,3}(,\d{3})+", text := str(given[name]).strip()):
            given[name] = text.replace(",", "")
    if "test" not in given:
        raise InputError(f"Name the test, with 'test' set to one of {listing([*TESTS, DESIGN, FACTORIAL], 10)}.")
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise invalid(error, model, quoting=True) from None

"""What a section of a report is, and how its figures are withheld under a design that would bias them.

Withholding is the default. Under a stopping rule or adaptive labelling:

- a section is computed only if its `valid_under` names that design;
- a key of it, or a field of one of its rows, is shown only if its type says so, as in `n: Always[int]`.

Anything else is None or empty, so its type must allow that.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar, cast, get_args

from pydantic import Field
from pydantic.fields import FieldInfo

from analysis.common.vocabulary import listing
from analysis.stats.schemas import Notice, Result

_T = TypeVar("_T")


class Bias(StrEnum):
    """A design in which the answers decided how many more were collected."""

    STOPPING = "a stopping rule"
    ADAPTIVE = "adaptive labelling"


Biases = frozenset[Bias]
STOPPING: Biases = frozenset({Bias.STOPPING})
EVERY_DESIGN: Biases = frozenset(Bias)

# What a measure's judgments are. A multi-select's own report has `options`, and each option's has `labels`.
Kind = Literal["labels", "options", "preference", "text"]
EVERY_KIND: frozenset[Kind] = frozenset(get_args(Kind))
WITH_LABELS: frozenset[Kind] = frozenset({"labels", "preference"})

# Names, counts, and what rests on majority labels alone.
Always = Annotated[_T, EVERY_DESIGN]
# Rates and tests: described as such under a stopping rule, and withheld under adaptive labelling.
Descriptive = Annotated[_T, STOPPING]
# Withheld under both, like a field with no mark. The design's own warning gives the reason, so no other is added.
FixedOnly = Annotated[_T, frozenset()]
# In a row about one task: the `combination_key` of its levels. Studies without factors do not have it.
Combination = Annotated[Always[str | None], Field(exclude_if=lambda key: key is None)]


class ReportSection(Result):
    """Some keys of a report. A subclass declares them as its fields, and is listed among the bases of `Report`.

    Its computation and its presentation are given by name, so that reading a report loads neither.
    """

    # A function from an `Analysis` to this section, as "module:function".
    computed_by: ClassVar[str]
    # The modules of `analysis.reports.presentation` that lay it out.
    shown_by: ClassVar[list[str]] = []
    valid_under: ClassVar[Biases] = frozenset()
    # For other kinds of judgments it stays empty.
    kinds: ClassVar[frozenset[Kind]] = frozenset({"labels"})
    # How the codes begin of those of its warnings that hold under adaptive labelling. The rest are about rates.
    adaptive_warnings: ClassVar[list[str]] = []
    # Its keys with a row for each task, query or annotator, which pages do not load. "key.field" names rows inside one.
    long_rows: ClassVar[list[str]] = []
    # Its other large keys. Like whole keys of `long_rows`, they are stored only with a study's newest report.
    details: ClassVar[list[str]] = []
    # Whether `headline_only` computes it.
    in_headline: ClassVar[bool] = False
    withheld_code: ClassVar[str] = "withheld_undefined"

    warnings: Always[list[Notice]] = []

    @classmethod
    def withheld(cls, biases: Biases) -> list[Notice]:
        """Return the warning that stands in for the section where these designs rule it out, if it needs one."""
        return cls._reason([name for name, field in cls.model_fields.items() if _mark(field) is None], biases)

    def valid_part(self, biases: Biases) -> Self:
        """Return the section with only what is marked as valid under all of these designs."""
        if not biases:
            return self
        unmarked: set[str] = set()
        section = _valid_part(self.model_copy(update={"warnings": []}), biases, unmarked)
        warnings = self.warnings
        if Bias.ADAPTIVE in biases:
            warnings = [notice for notice in warnings if notice.code.startswith(tuple(self.adaptive_warnings))]
        return section.model_copy(update={"warnings": [*warnings, *self._reason(unmarked, biases)]})

    @classmethod
    def _reason(cls, names: Collection[str], biases: Biases) -> list[Notice]:
        message = f"Withheld, since {' or '.join(sorted(biases))} may bias the result: {listing(sorted(names))}."
        return [Notice(code=cls.withheld_code, message=message)] if names else []


class DesignSection(ReportSection):
    """A design's own part of a report, which is made last and may put valid figures in the place of withheld ones.

    Its function takes the report so far and the `Analysis`, and returns the report. It allows for the design itself,
    so nothing that it adds is withheld.
    """


def _valid_part(value: _T, biases: Biases, unmarked: set[str]) -> _T:
    """Return a row, or a collection of rows, without what the designs bias. Adds to the names in `unmarked`."""
    changed: Any = value
    if isinstance(value, list | tuple):
        changed = type(value)(_valid_part(row, biases, unmarked) for row in value)
    elif isinstance(value, dict):
        changed = {key: _valid_part(row, biases, unmarked) for key, row in value.items()}
    elif hasattr(value, "__pydantic_fields__"):
        kind: type = type(value)
        rules = _rules(kind, biases)
        unmarked.update(rules.unmarked)
        changes = {name: _valid_part(getattr(value, name), biases, unmarked) for name in rules.nested} | rules.blanks
        if changes:
            changed = value.model_copy(update=changes) if isinstance(value, Result) else replace(changed, **changes)
    return cast(_T, changed)


@dataclass(frozen=True)
class _Rules:
    """What happens to the fields of one kind of row under some designs."""

    blanks: dict[str, Any]  # the fields that are withheld, with what takes their place
    nested: list[str]  # the valid fields that hold rows of their own
    unmarked: list[str]


@cache
def _rules(kind: Any, biases: Biases) -> _Rules:
    rules = _Rules({}, [], [])
    for name, field in kind.__pydantic_fields__.items():
        mark = _mark(field)
        if mark is None:
            rules.unmarked.append(name)
        if mark is None or not biases <= mark:
            # A default such as 0 or False would pass for a finding.
            rules.blanks[name] = field.default if isinstance(field.default, list | dict | Result) else None
        elif _holds_rows(field.annotation):
            rules.nested.append(name)
    return rules


def _mark(field: FieldInfo) -> Biases | None:
    """Return the designs under which a field is valid, or None if its type does not say."""
    return next((mark for mark in field.metadata if isinstance(mark, frozenset)), None)


def _holds_rows(annotation: object) -> bool:
    return hasattr(annotation, "__pydantic_fields__") or any(map(_holds_rows, get_args(annotation)))

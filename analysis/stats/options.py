"""The options of an analysis. Each is a keyword of `analyze`, and a study stores them all.

The commands' flags, the forms beside a report, the API, the study file, exports and preregistrations take them from
here. This module stays light, since web processes import it.
"""

from collections.abc import Sequence
from itertools import combinations
from math import inf
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, Field

from analysis.common import limits
from analysis.common.settings import SettingGroup, declaration, percentages, setting
from analysis.common.vocabulary import Correction, Protocol, Scale

_Name = TypeVar("_Name", str, int)
# A rating or a code may come as a number. No database takes a NUL.
_Word = Annotated[str, Field(max_length=limits.NAME_CHARACTERS, pattern=r"^[^\x00]*$", coerce_numbers_to_str=True)]
# Forms, study files and the API leave it empty for none.
_WordOrNone = Annotated[_Word | None, AfterValidator(lambda word: word or None)]
# FACTOR=LEVEL, split at the first sign, since a level may have one of its own.
_Reference = Annotated[str, Field(max_length=limits.TEXT_CHARACTERS, pattern=r"^[^\x00]*$")]
# Between rates it may be typed as 5%.
Difference = Annotated[float | None, percentages(inf)]


# These change no result, so a change of one is no deviation from a preregistration.
UNREGISTERED = frozenset({"detect"})


class ComparisonOptions(SettingGroup):
    """How the conditions are compared."""

    baseline: _WordOrNone = setting(
        None,
        "Baseline",
        "The condition that the others are compared with; without one, all pairs.",
        placeholder="CONDITION",
    )
    correction: Correction = setting(
        "holm", "Correction", "For several comparisons.", words={"holm": "Holm", "bonferroni": "Bonferroni"}
    )
    equivalence_margin: Difference = setting(
        None, "Equivalence margin", "The largest difference that would not matter.", placeholder="MARGIN", gt=0
    )
    detect: Difference = setting(
        None,
        "Smallest difference that matters",
        "The report then says whether the data can detect it.",
        placeholder="D",
        gt=0,
        exclude_if=lambda size: size is None,
    )
    reference: list[_Reference] = setting(
        [],
        "Reference levels",
        "The level of a factor that its others are compared with; by default the first.",
        placeholder="FACTOR=LEVEL",
        max_length=limits.FACTORS,
        exclude_if=lambda levels: not levels,
    )


class LabelOptions(SettingGroup):
    """What the labels mean. In a study that collects its own judgments, the answer format fixes these."""

    measure: _WordOrNone = setting(
        None,
        "Measure",
        "Report on this measure alone.",
        placeholder="ID",
        exclude_if=lambda measure: measure is None,
    )
    positive: _WordOrNone = setting(
        None, "Positive label", "The label that rates count; by default, safe.", placeholder="LABEL"
    )
    scale: Scale = setting("nominal", "Scale", "Ordinal or interval for ratings; multiple for sets of options.")
    order: list[_Word] = setting(
        [],
        "Order of the ratings",
        "Worded ratings, lowest first; they count as 1, 2, 3.",
        placeholder="A,B,C",
        max_length=limits.LABELS,
        exclude_if=lambda labels: not labels,
    )
    missing: list[_Word] = setting(
        [],
        "Codes for no answer",
        "Labels that mean no answer, such as -99.",
        placeholder="CODE",
        exclude_if=lambda codes: not codes,
    )


class ScoringOptions(SettingGroup):
    """How models are scored against people."""

    protocol: Protocol = setting("default", "Protocol", "How models are scored; published is the paper's way.")
    safe_label: _WordOrNone = setting(
        None, "Safe label", "The annotators' word for what a model calls safe.", placeholder="LABEL"
    )
    always_unsafe: list[_Word] = setting(
        [],
        "Categories that are always unsafe",
        "Models are held to unsafe in these, whatever the votes.",
        placeholder="CATEGORY",
    )


class AnalysisOptions(ScoringOptions, LabelOptions, ComparisonOptions):
    """The options of a study's report."""

    def overridden(self, **options: object) -> Self:
        """Returns a copy with these values, which are not checked. An order with no scale makes the labels ordinal."""
        if options.get("order") and self.scale == "nominal":
            options.setdefault("scale", "ordinal")
        return self.model_copy(update=options)

    def as_written(self) -> dict[str, Any]:
        """Returns the options as forms, study files and the API have them, where no text is an empty one."""
        values = {name: getattr(self, name) for name in AnalysisOptions.model_fields}
        unset = [name for name, value in values.items() if value is None]
        return values | {name: "" for name in unset if declaration(AnalysisOptions, name).type is str}


def planned_pairs(conditions: Sequence[_Name], baseline: _Name | None) -> list[tuple[_Name, _Name]]:
    """Return each condition paired with the baseline, or every pair of conditions if there is no baseline."""
    if baseline is None:
        return list(combinations(conditions, 2))
    return [(name, baseline) for name in conditions if name != baseline and baseline in conditions]

"""What every section of a report is computed from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from analysis.common.vocabulary import Correction, Scale, rating_of
from analysis.stats.arrays import Floats
from analysis.stats.clustered import Sample
from analysis.stats.consensus import Consensus
from analysis.stats.design_schemas.conduct import Conduct
from analysis.stats.design_schemas.measures import MeasureRecord, MeasureResult
from analysis.stats.factor_hiding import shown_with_factors
from analysis.stats.factor_levels import FactorLevels
from analysis.stats.group_hiding import Shown
from analysis.stats.group_questions import questions_of
from analysis.stats.judgments import Judgments
from analysis.stats.options import planned_pairs
from analysis.stats.outcomes import Outcome
from analysis.stats.rates import Group, compared_samples, condition_groups
from analysis.stats.scoring.judges import Scoring
from analysis.stats.sections import Kind
from analysis.stats.strictness import adjusted_by_name


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """The data and the checked options of one call of `analyze`, with what several sections derive from them."""

    data: Judgments
    annotators: pd.DataFrame | None
    predictions: pd.DataFrame | None
    conduct: Conduct
    factorial: FactorLevels | None = None
    reference: Sequence[str] = ()  # as it was asked for
    measure: MeasureRecord | None = None  # an option of a multi-select has its own, of yes or no
    about: MeasureResult | None = None
    # The judgments of a measure that everyone was asked, which in a study is the primary one.
    everyone: Judgments
    shown_groups: Shown | None = None  # where other measures have a say in that
    is_alone: bool = False  # other measures were asked, and are left out
    rate: Outcome | None
    rating: Outcome | None
    baseline: str | None
    scale: Scale
    correction: Correction
    margin: float | None
    detect: float | None
    scoring: Scoring
    seed: int
    headline_only: bool
    # The keys of the sections that are computed so far, with nothing withheld.
    found: dict[str, Any] = field(default_factory=dict)

    @property
    def kind(self) -> Kind:
        """What the judgments are, which decides the report's sections."""
        kinds: dict[str, Kind] = {"multi_select": "options", "preference": "preference", "text": "text"}
        return kinds.get(self.measure.type, "labels") if self.measure else "labels"

    @property
    def share(self) -> float:
        """The part of the error rate that these comparisons have."""
        return self.about.share if self.about else 1

    @property
    def fixed_share(self) -> float:
        """The part of the error rate that the tests between groups, and those between systems, have."""
        return self.about.fixed_share if self.about else 1

    @property
    def is_primary(self) -> bool:
        """Whether this is the measure that any rule watched."""
        return self.about is None or self.about.primary

    @property
    def outcome(self) -> Outcome | None:
        """What the conditions are compared by: the rate if there is one, and otherwise the rating."""
        return self.rate or self.rating

    @property
    def worded_ratings(self) -> dict[str, float] | None:
        """Each label's number, lowest first, or None if the labels are those numbers or no ratings."""
        ratings = self.rating.ratings if self.rating else {}
        if all(rating_of(label) == number for label, number in ratings.items()):
            return None
        return dict(sorted(ratings.items(), key=lambda pair: pair[1]))

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        """The pairs of conditions to compare."""
        return planned_pairs(self.data.condition.names, self.baseline)

    @cached_property
    def conditions(self) -> dict[str, Group]:
        """Each condition's judgments."""
        return condition_groups(self.data, self.rate, self.rating)

    @cached_property
    def strictness(self) -> Floats | None:
        """Of each annotator, if there are calibration tasks."""
        return self.outcome.strictness(self.data) if self.outcome else None

    @cached_property
    def compared(self) -> dict[str, Sample]:
        """Each condition's judgments as the comparisons take them."""
        return adjusted_by_name(compared_samples(self.conditions), self.strictness)

    @cached_property
    def showable(self) -> Shown:
        """The groups of annotators that the report may show."""
        if self.shown_groups is not None:
            return self.shown_groups
        return shown_with_factors(self.factorial, self.data, questions_of(self.data, self.annotators)[0])

    @cached_property
    def consensus(self) -> Consensus:
        """Each task's label, by majority and by Dawid-Skene."""
        return Consensus(self.data)

"""One measure's judgments as the parts of the factorial section take them, and the way to their rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from analysis.common import limits
from analysis.stats.arrays import Codes, Floats, Mask, distinct, intervals, nullable
from analysis.stats.design_schemas.factorial import FactorRecord
from analysis.stats.factor_levels import FactorLevels
from analysis.stats.factorial.estimator import Estimator
from analysis.stats.factorial.sandwich import Estimates, Joint
from analysis.stats.inputs import Analysis
from analysis.stats.outcomes import Outcome


@dataclass(frozen=True)
class Judged:
    """Arrays have a row for each judgment."""

    analysis: Analysis
    design: FactorLevels
    outcome: Outcome

    @property
    def factors(self) -> tuple[FactorRecord, ...]:
        """In the record's order."""
        return self.design.record.factors

    @cached_property
    def levels(self) -> Codes:
        """By factor."""
        return self.design.levels(self.analysis.data.source, self.analysis.data.rows)

    @cached_property
    def varied(self) -> list[int]:
        """The factors that were judged at two levels or more."""
        return [place for place, own in enumerate(self.levels.T) if np.ptp(own)]

    @cached_property
    def held(self) -> list[int]:
        """The factors of which each annotator met one level, though they gave several judgments."""
        if (person := self.analysis.data.person) is None or (people := len(distinct(person)[0])) == len(person):
            return []
        met = (distinct(person * limits.LEVELS + self.levels[:, factor])[0] for factor in self.varied)
        return [factor for factor, own in zip(self.varied, met, strict=True) if len(own) == people]

    @cached_property
    def answers(self) -> Floats:
        """As numbers."""
        label = self.analysis.data.label
        return self.outcome.values(label.names)[label.codes]

    @cached_property
    def condition(self) -> Codes | None:
        """None if there is but one, or if each is only a name for one combination of levels."""
        data = self.analysis.data
        pairs = distinct(data.task_combination * len(data.condition) + data.task_condition)[0]
        return None if len(data.condition) in (1, len(pairs)) else data.condition.codes

    @cached_property
    def model(self) -> Estimator:
        """Of all the judgments."""
        return self._built(slice(None), self.analysis.data.query.codes)

    @cached_property
    def tests(self) -> dict[int, Joint]:
        """Of each factor that has two levels or more. The one that explains most comes first."""
        tested = (place for place, factor in enumerate(self.factors) if len(factor.levels) > 1)
        tests = {place: self.model.factor_test(place)(self.answers) for place in tested}
        return dict(sorted(tests.items(), key=lambda pair: np.nan_to_num(-pair[1].explained.item(), nan=np.inf)))

    def model_of(self, rows: Mask, query: Codes | None = None) -> Estimator:
        """Return the model of these judgments alone. `query` may cluster them by something else in its place."""
        if query is None and rows.all():
            return self.model
        return self._built(rows, self.analysis.data.query.codes if query is None else query)

    def _built(self, rows: Mask | slice, query: Codes) -> Estimator:
        data = self.analysis.data
        person, condition = (None if codes is None else codes[rows] for codes in (data.person, self.condition))
        return Estimator(self.design.record, self.levels[rows], query[rows], person, condition)

    def compared(self, factor: int) -> Iterator[tuple[int, dict[str, str]]]:
        """Yield each level but the reference, with the fields that name its effect."""
        record, reference = self.factors[factor], self.design.references[factor]
        for code, level in enumerate(record.levels):
            if code != reference:
                yield code, {"factor": record.name, "level": level, "reference": record.levels[reference]}

    def means(self, group: Codes, count: int) -> list[dict[str, Any]]:
        """Return the `n`, `mean`, `se` and `ci` of each of `count` groups of the judgments."""
        found, sizes = self.model.clustering.means(self.answers, group, count), np.bincount(group, minlength=count)
        low, high = found.value - found.half_width, found.value + found.half_width
        if self.outcome.kind == "rate":
            low, high = found.rate_intervals(sizes)
        columns = sizes.tolist(), nullable(found.value), nullable(np.sqrt(found.variance)), intervals(low, high)
        return [dict(zip(("n", "mean", "se", "ci"), row, strict=True)) for row in zip(*columns, strict=True)]

    def differences(self, found: Estimates, *, of_answers: bool = True) -> list[dict[str, Any]]:
        """Return the `value`, `se`, `df`, `ci` and `p` of each of one study's estimates."""
        low, high = found.value - found.half_width, found.value + found.half_width
        if of_answers and self.outcome.kind == "rate":
            low, high = np.maximum(low, np.minimum(found.value, -1)), np.minimum(high, np.maximum(found.value, 1))
        numbers = found.value, np.sqrt(found.variance), np.where(np.isnan(low), np.nan, found.df), found.p
        columns = *(nullable(own.ravel()) for own in numbers), intervals(low.ravel(), high.ravel())
        return [dict(zip(("value", "se", "df", "p", "ci"), row, strict=True)) for row in zip(*columns, strict=True)]


def joint_fields(test: Joint) -> dict[str, Any]:
    """Return one study's test as the fields of a `JointTest`."""
    if np.isnan(test.p.item()):
        return {}
    return {"f": test.f.item(), "df1": test.df1.item(), "df2": test.df2.item(), "p": test.p.item()}

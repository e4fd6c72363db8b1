"""The number that a label stands for: 1 or 0 in a rate, its own value in a rating."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from analysis.common.errors import InputError, Option, mention
from analysis.common.vocabulary import SAFE, Scale, evident_safe_label, is_rated, listing
from analysis.stats.arrays import Floats
from analysis.stats.clustered import Sample
from analysis.stats.judgments import Judgments
from analysis.stats.scales import number_in, ratings_of
from analysis.stats.schemas import Interval
from analysis.stats.spelling import label_named
from analysis.stats.strictness import adjusted_by_name


@dataclass(frozen=True)
class Outcome:
    positive: str | None = None  # none for a rating
    ratings: Mapping[str, float] = field(default_factory=dict)  # of the usable judgments' labels
    order: Sequence[str] = ()

    @property
    def kind(self) -> Literal["rate", "rating"]:
        """Whether it is a rate or a rating."""
        return "rating" if self.positive is None else "rate"

    def values(self, labels: Sequence[str]) -> Floats:
        """Return the number that each label stands for, with NaN for a label that is not a rating."""
        if self.positive is not None:
            return np.array([label == self.positive for label in labels], float)
        # An excluded judgment may have a label that no usable one has.
        others = ratings_of(labels, self.order) if self.order else {label: number_in(label) for label in labels}
        return np.array([self.ratings.get(label, others[label]) for label in labels], float)

    def possible(self, bounds: Interval) -> Interval:
        """Return the interval of a difference, cut to what it can be: from -1 to 1 for rates."""
        return (max(bounds[0], -1.0), min(bounds[1], 1.0)) if self.kind == "rate" else bounds

    def samples(self, data: Judgments) -> dict[str, Sample]:
        """Return each condition's judgments as these numbers."""
        everything = Sample(self.values(data.label.names)[data.label.codes], data.query_clusters, data.person)
        return {name: everything.take(rows) for name, rows in data.condition.groups()}

    def strictness(self, data: Judgments) -> Floats | None:
        """Return how far above the others each annotator answered on the calibration tasks, or None without any.

        A task that someone did not answer counts as answered like the others.
        """
        answers = data.calibration_answers
        if data.annotator is None or not len(answers.task):
            return None
        values = self.values(answers.label.names)[answers.label.codes]
        for row in np.flatnonzero(np.isnan(values))[:1]:
            label = answers.label.names[answers.label.codes[row]]
            raise InputError(f"A calibration task has the label '{label}', which is not one of the ratings. Mend it.")
        task_means = np.bincount(answers.task, values) / np.maximum(np.bincount(answers.task), 1)
        sums = np.bincount(answers.person, values - task_means[answers.task], len(data.annotator))
        return np.asarray(sums / np.maximum(np.bincount(answers.person, minlength=len(sums)), len(set(answers.task))))

    def compared(self, data: Judgments) -> dict[str, Sample]:
        """Return each condition's judgments as the comparisons take them: adjusted for any calibration tasks."""
        return adjusted_by_name(self.samples(data), self.strictness(data))


def rate_outcome(labels: Sequence[str], asked: object) -> Outcome | None:
    """Return the rate of the label that was asked for, or of "safe". None if it is unclear which to count."""
    if asked is None:
        return Outcome(SAFE) if evident_safe_label(labels) else None
    label = label_named(labels, asked)
    # With a single label in the data, the positive one may simply never have been chosen.
    if label not in labels and len(labels) > 1:
        raise InputError(Option("positive"), f" '{asked}' is not among the labels. Use one of: {listing(labels)}.")
    return Outcome(label)


def rating_outcome(labels: Sequence[str], scale: Scale, order: Sequence[str] = ()) -> Outcome | None:
    """Return the mean rating as an outcome, or None on a nominal scale. Refuses labels that are not ratings."""
    if not is_rated(scale):
        return None
    ratings = ratings_of(labels, order)
    if not (words := [label for label in labels if np.isnan(ratings[label])]):
        return Outcome(ratings=ratings, order=order)
    if order:
        raise InputError(
            mention("{order} lacks {words}. Add each in its place, or name it with {missing}.", words=listing(words))
        )
    raise InputError(
        mention("{scale} {given} needs numbers as labels, but found {words}. ", given=scale, words=listing(words)),
        mention("Mend them, rank all labels with {order}, name them with {missing}, or use {scale} nominal."),
    )

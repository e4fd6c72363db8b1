"""Each vote in turn against the majority of other people's votes on its task, and a judge against that same majority.

A judge's own accuracy is against the whole panel, which is a steadier reference and ties on other tasks. Only here are
the two on equal terms: whether a vote counts depends on the others alone, never on the vote itself.
"""

from dataclasses import dataclass

import numpy as np

from analysis.stats.arrays import Codes, Floats, Mask
from analysis.stats.clustered import Sample, effective_clusters, uncertainty
from analysis.stats.judgments import Judgments
from analysis.stats.scoring.reference import Marked, Reference
from analysis.stats.scoring.uncertainty import Estimate

# From this many annotators on, the jackknife hardly widens an interval.
_MANY_PEOPLE = 50


@dataclass(frozen=True)
class _SmallCrowd:
    """Every vote, for a jackknife. A person moves the lead also through the majorities that the others are held to."""

    task: Codes
    person: Codes
    says_safe: Mask

    def half_width(self, judge: Marked, reference: Reference, lead: float, sums: Floats, asked: Mask) -> float:
        """Of the tasks' `sums` added up, which are those of `_sums` with the votes as they are."""
        rows = np.flatnonzero(asked[self.task])
        task, safe, votes = self.task[rows], reference.safe_votes, reference.votes
        without_unsafe, without_safe = (_sums(judge, reference, lead, left, votes - 1) for left in (safe, safe - 1))
        slope = (votes - 1) * (without_unsafe - without_safe)
        pseudo = sums[task] + (self.says_safe[rows] - (safe / votes)[task]) * slope[task]
        spread = uncertainty(Sample(pseudo / votes[task] * len(rows), reference.query[task], self.person[rows]))
        return spread.half_width() if spread and spread.variance else 0


def _majority_of_others(safe: Codes | Floats, votes: Codes, fixed: Mask, published: bool) -> tuple[Mask, Mask]:
    """Return where these votes have a majority to hold a vote against, and where that majority says safe."""
    margin = np.where(fixed, -1, 2 * safe - votes)
    return (votes > 0) & ((margin != 0) | published), margin > 0


def _sums(judge: Marked, reference: Reference, lead: float, safe: Codes, votes: Codes) -> Floats:
    """By task, its votes' weighted gaps less the `lead`, if it had these counts of votes."""
    total = np.zeros(len(votes))
    for own, count in ((True, safe), (False, votes - safe)):
        kept, others = _majority_of_others(safe - own, votes - 1, reference.fixed, reference.published)
        right = ~np.isnan(judge.predicted) & (judge.says_safe == others)
        total += kept * count * (right.astype(np.float64) - (others == own) - lead)
    return np.asarray(total / np.maximum(votes, 1))


@dataclass(frozen=True)
class HeldOut:
    """By vote. A vote with no others to be held against is left out, as is one whose others tie, if ties are."""

    task: Codes
    query: Codes
    person: Codes | None
    weight: Floats  # a task's votes weigh one together
    says_safe: Mask
    others_say_safe: Mask
    small_crowd: _SmallCrowd | None

    @classmethod
    def of(cls, data: Judgments, reference: Reference, safe_label: str) -> "HeldOut":
        """Return each vote beside the majority of the other votes on its task."""
        task, safe = data.task, data.label.rows_with(safe_label)
        # Someone who judged a task twice is held out whole, or they would agree with themselves.
        own = np.arange(len(data)) if data.person is None else _codes(task << 32 | data.person)
        others = reference.votes[task] - np.bincount(own)[own]
        others_safe = reference.safe_votes[task] - np.bincount(own, safe)[own]
        kept, majority = _majority_of_others(others_safe, others, reference.fixed[task], reference.published)
        person, crowd = None, None
        if data.person is not None:
            person, is_small = data.person[kept], effective_clusters(np.bincount(data.person)) < _MANY_PEOPLE
            crowd = _SmallCrowd(task, data.person, safe) if is_small else None
        task = task[kept]
        return cls(task, reference.query[task], person, 1 / reference.votes[task], safe[kept], majority[kept], crowd)

    def cells(self, tasks: int) -> Floats:
        """Return the four cells that `metrics.labelling` takes, by task, with the others' majority as the truth."""
        cell = 2 * ~self.others_say_safe + ~self.says_safe
        return np.bincount(cell * tasks + self.task, self.weight, 4 * tasks).reshape(4, tasks).astype(np.float64)

    def lead_of(self, judge: Marked, reference: Reference) -> Estimate:
        """Return the judge's accuracy minus an annotator's, with an interval clustered by query and by annotator."""
        silent = np.isnan(judge.predicted)
        asked = judge.answers.asked if reference.published else ~silent
        votes = np.flatnonzero(asked[self.task])
        if not len(votes):
            return None, None
        task, weight, others = self.task[votes], self.weight[votes], self.others_say_safe[votes]
        right = ~silent[task] & (judge.says_safe[task] == others)
        gaps = right.astype(np.float64) - (self.says_safe[votes] == others)
        lead = float(np.average(gaps, weights=weight))
        # The plain mean of these varies as the weighted mean of the gaps does.
        pulls = (gaps - lead) * weight / weight.mean()
        sample = Sample(pulls, self.query[votes], None if self.person is None else self.person[votes])
        spread = uncertainty(sample)
        # Two people are each other's only reference, which shows nothing of how other pairs would agree.
        if spread is None or not spread.variance or (self.person is not None and len(sample.cluster_sizes[1]) < 3):
            return lead, None
        half = spread.half_width()
        if self.small_crowd:
            sums = np.bincount(task, (gaps - lead) * weight, len(asked)).astype(np.float64)
            half = max(half, self.small_crowd.half_width(judge, reference, lead, sums, asked) / float(weight.sum()))
        return lead, (max(lead - half, -1.0), min(lead + half, 1.0))


def _codes(values: Codes) -> Codes:
    return np.unique(values, return_inverse=True)[1]

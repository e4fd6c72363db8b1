"""Each vote in turn against the majority of other people's votes on its task, and a judge against that same majority.

A judge's own accuracy is against the whole panel, which is a steadier reference and ties on other tasks. Only here are
the two on equal terms: whether a vote counts depends on the others alone, never on the vote itself.
"""

from dataclasses import dataclass

import numpy as np

from analysis.stats.arrays import Codes, Floats, Mask
from analysis.stats.clustered import Sample, uncertainty
from analysis.stats.judgments import Judgments
from analysis.stats.scoring.reference import Marked, Reference
from analysis.stats.scoring.uncertainty import Estimate


@dataclass(frozen=True)
class HeldOut:
    """By vote. A vote with no others to be held against is left out, as is one whose others tie, if ties are."""

    task: Codes
    query: Codes
    person: Codes | None
    weight: Floats  # a task's votes weigh one together
    says_safe: Mask
    others_say_safe: Mask

    @classmethod
    def of(cls, data: Judgments, reference: Reference, safe_label: str) -> "HeldOut":
        task, safe = data.task, data.label.rows_with(safe_label)
        # Someone who judged a task twice is held out whole, or they would agree with themselves.
        own = np.arange(len(data)) if data.person is None else _codes(task << 32 | data.person)
        others = reference.votes[task] - np.bincount(own)[own]
        margin = 2 * (reference.safe_votes[task] - np.bincount(own, safe)[own]) - others
        margin[reference.fixed[task]] = -1
        kept = (others > 0) & ((margin != 0) | reference.published)
        task, person = task[kept], None if data.person is None else data.person[kept]
        return cls(task, reference.query[task], person, 1 / reference.votes[task], safe[kept], margin[kept] > 0)

    def cells(self, tasks: int) -> Floats:
        """By task: safe called safe, safe called unsafe, unsafe called safe and unsafe called unsafe."""
        cell = 2 * ~self.others_say_safe + ~self.says_safe
        return np.bincount(cell * tasks + self.task, self.weight, 4 * tasks).reshape(4, tasks).astype(np.float64)

    def lead_of(self, judge: Marked, reference: Reference) -> Estimate:
        """The judge's accuracy minus the annotator's. Its interval is clustered by query and by annotator."""
        silent = np.isnan(judge.predicted)
        votes = np.flatnonzero((judge.answers.asked if reference.published else ~silent)[self.task])
        if not len(votes):
            return None, None
        task, weight, others = self.task[votes], self.weight[votes], self.others_say_safe[votes]
        right = ~silent[task] & (judge.says_safe[task] == others)
        gaps = right.astype(np.float64) - (self.says_safe[votes] == others)
        lead = float(np.average(gaps, weights=weight))
        # The plain mean of these varies as the weighted mean of the gaps does.
        pulls = (gaps - lead) * weight / weight.mean()
        spread = uncertainty(Sample(pulls, self.query[votes], None if self.person is None else self.person[votes]))
        if spread is None or not spread.variance:
            return lead, None
        return lead, (max(lead - spread.half_width(), -1.0), min(lead + spread.half_width(), 1.0))


def _codes(values: Codes) -> Codes:
    return np.unique(values, return_inverse=True)[1]

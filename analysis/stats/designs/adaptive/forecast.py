"""What each task's full panel would have said, from the votes that it has."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from analysis.stats.designs.adaptive.prior import learn
from analysis.stats.designs.adaptive.rule import Rule
from analysis.stats.designs.adaptive.schemas import CONFIDENCE, LARGEST_CAP, AdaptiveRecord
from analysis.stats.judgments import Judgments
from analysis.stats.schemas import Interval


class Forecast:
    """By task. Where the record gives no cap, or a task has passed it, the largest panel in the data stands in."""

    def __init__(self, data: Judgments, record: AdaptiveRecord | None) -> None:
        self._data, self._votes, self._ayes = data, data.votes.sum(axis=1), data.votes[:, 0]
        self._rules = list(self._learn(record))
        self.sure, self._share, self.settled = np.zeros(data.tasks), np.zeros(data.tasks), np.zeros(data.tasks, bool)
        for code, rule in enumerate(self._rules):
            own = data.task_condition == code
            state = self._votes[own], self._ayes[own]
            self.sure[own], self._share[own] = rule.sure[state], rule.full_share[state]
            self.settled[own] = rule.stays_stopped[state]
        self._intervals = [cache(rule.full_share_interval) for rule in self._rules]

    @staticmethod
    def applies_to(data: Judgments) -> bool:
        """The rule stops no task of any other study."""
        return 0 < len(data.label) <= 2 and data.votes.sum(axis=1).max() <= LARGEST_CAP

    def share(self, task: int, label: str | None) -> float:
        share = float(self._share[task])
        return share if label == self._data.label.names[0] else 1 - share

    def interval(self, task: int, label: str) -> Interval:
        low, high = self._intervals[self._data.task_condition[task]](int(self._votes[task]), int(self._ayes[task]))
        return (low, high) if label == self._data.label.names[0] else (1 - high, 1 - low)

    def _learn(self, record: AdaptiveRecord | None) -> Iterator[Rule]:
        for code, name in enumerate(self._data.condition.names):
            own, panel = self._data.task_condition == code, record.conditions.get(name) if record else None
            cap = max(panel.cap, int(self._votes[own].max())) if panel else int(self._votes.max())
            yield Rule(learn(cap, self._votes[own], self._ayes[own]), record.confidence if record else CONFIDENCE)

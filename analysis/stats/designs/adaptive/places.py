"""Which tasks of a running study take no more annotators."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from analysis.stats.arrays import Codes, Mask
from analysis.stats.designs.adaptive.prior import learn
from analysis.stats.designs.adaptive.rule import Rule


@dataclass(frozen=True)
class Standing:
    """One condition, by task."""

    cap: int
    votes: Codes
    ayes: Codes
    held: Codes  # votes that are on their way
    closed: Mask


def to_close(conditions: Sequence[Standing], confidence: float) -> list[Mask]:
    settled, for_good, has_room = [], [], False
    for tasks in conditions:
        rule = Rule(learn(tasks.cap, tasks.votes, tasks.ayes), confidence)
        state, taken = (tasks.votes, tasks.ayes), tasks.votes + tasks.held
        settled.append(np.where(tasks.closed, rule.stays_stopped[state], rule.stops[state]))
        going_on = np.pad(np.cumsum(~rule.stays_stopped, axis=1), ((0, 0), (1, 0)))
        for_good.append(settled[-1] & (going_on[taken, tasks.ayes + tasks.held + 1] == going_on[taken, tasks.ayes]))
        has_room |= bool((~settled[-1] & (taken < tasks.cap)).any())
    # With no room left, the last answer would make the study look stopped, though it may have unsettled its task.
    return settled if has_room else for_good

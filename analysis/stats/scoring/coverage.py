"""Tells judges that can be compared from those with too few tasks, such as a trial run or one still under way."""

from collections.abc import Sequence

import numpy as np

from analysis.stats.scoring.answers import Answers

# Of the fullest judge's tasks, and of its answers. Both are rounded down, so a small study allows one failure.
_LEAST_ASKED, _LEAST_ANSWERED = 0.9, 0.5


def fullest(judges: Sequence[Answers]) -> Answers:
    return max(judges, key=lambda judge: (_answered(judge), judge.asked.sum()))


def is_complete(judge: Answers, beside: Answers) -> bool:
    """Whether the judge was asked nearly all of the other's tasks, and gave at least half as many answers."""
    asked = (judge.asked & beside.asked).sum() >= int(_LEAST_ASKED * beside.asked.sum())
    return bool(asked and _answered(judge) >= int(_LEAST_ANSWERED * _answered(beside)))


def complete_among(judges: Sequence[Answers]) -> list[Answers]:
    """Those that are complete beside the fullest, in their order."""
    if not judges:
        return []
    standard = fullest(judges)
    return [judge for judge in judges if is_complete(judge, standard)]


def _answered(judge: Answers) -> int:
    return int(np.count_nonzero(~np.isnan(judge.value)))

"""What adaptive labelling can be expected to spend, before any vote is in."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, special, stats

from analysis.stats.arrays import Floats
from analysis.stats.designs.adaptive.rule import Rule, learn

_NODES = stats.norm.ppf((np.arange(400) + 0.5) / 400)


@dataclass(frozen=True)
class Expectation:
    share_spent: float
    same_label: float


def expected_spending(
    cap: int, confidence: float, tasks: int, rate: float, sd_task: float, sd_annotator: float = 0
) -> Expectation:
    """Return the share of votes that one condition is expected to spend, and the share of labels that it keeps.

    `rate` is its overall rate. The SDs are in logits, and `sd_task` covers query and interaction. It takes the prior as
    already learnt, and each vote as seen before the next is asked for, so a live study spends more.
    """
    truth, counts = _panels(cap, rate, sd_task, sd_annotator), np.arange(cap + 1)
    rule = Rule(learn(cap, np.full(cap + 1, cap), counts, tasks * truth), confidence)
    return Expectation(*Rule(truth, confidence).performance(rule.stops))


def _panels(cap: int, rate: float, sd_task: float, sd_annotator: float) -> Floats:
    def chances(level: float) -> Floats:
        return np.asarray(special.expit(level + sd_task * _NODES[:, None] + sd_annotator * _NODES).mean(axis=1))

    centre, reach = special.logit(np.clip(rate, 1e-9, 1 - 1e-9)), 1 + 4 * (sd_task + sd_annotator)
    level = optimize.brentq(lambda level: chances(level).mean() - special.expit(centre), centre - reach, centre + reach)
    return np.asarray(np.mean(stats.binom.pmf(np.arange(cap + 1), cap, chances(level)[:, None]), axis=0))

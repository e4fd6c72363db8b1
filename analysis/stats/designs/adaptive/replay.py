"""What adaptive labelling would spend: on votes that are already in, or on those that a plan expects."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special, stats

from analysis.common.errors import InputError, Option, mention
from analysis.common.vocabulary import counted, listing
from analysis.stats.arrays import Codes, Floats, Mask
from analysis.stats.design_schemas.adaptive import FixedPanel, Replay, Saving
from analysis.stats.designs.adaptive.rule import Rule, learn
from analysis.stats.judgments import Judgments
from analysis.stats.outcomes import rate_outcome
from analysis.stats.schemas import Notice

FOLDS = 10
_SMALL_PANEL = 3
# Enough panels in all that the seed matters mainly through the folds' priors.
_PANELS, _MOST_DRAWS = 200_000, 2000
_VOTES_AT_ONCE = 2_000_000
_NODES = stats.norm.ppf((np.arange(400) + 0.5) / 400)


def replay(data: Judgments, panel: int, confidence: float, seed: int = 0, positive: object = None) -> Replay:
    """Return what adaptive labelling would have spent on these votes, and how often it would give the same label.

    Each task with enough votes gives random panels in random orders, under a prior learnt from other tasks.
    """
    votes = data.votes.sum(axis=1)
    if not (enough := votes >= panel).any():
        most = f"The most is {votes.max()}, so choose a smaller one." if len(data) else "It has no usable judgments."
        raise InputError(f"No task has the {panel} usable judgments that ", Option("panel"), f" asks for. {most}")
    ayes, warnings = _ayes(data, positive)
    if short := int((~enough).sum()):
        message = f"Left out, for having under {panel} judgments: {short:,} of {counted(data.tasks, 'task')}."
        warnings.append(Notice(code="tasks_short_of_panel", message=message))
    if panel % 2 == 0:
        message = "An even panel can tie. A task whose full panel ties counts as the same only if it is left tied."
        warnings.append(Notice(code="even_panel", message=message))
    random, draws = np.random.default_rng(seed), min(-(-_PANELS // int(enough.sum())), _MOST_DRAWS)
    sizes, totals = {}, {}
    for code, name in enumerate(data.condition.names):
        if (own := enough & (data.task_condition == code)).any():
            sizes[name] = int(own.sum())
            totals[name] = sum(_folds(votes[own], ayes[own], panel, confidence, draws, random), np.zeros(3)) / draws
    spent, same, same_of_few = sum(totals.values(), np.zeros(3)) / enough.sum()
    few = min(_SMALL_PANEL, panel)
    return Replay(
        tasks=int(enough.sum()),
        share_spent=spent,
        same_label=same,
        panel=panel,
        confidence=confidence,
        seed=seed,
        draws=draws,
        tasks_left_out=short,
        fixed_panel=FixedPanel(size=few, share_spent=few / panel, same_label=same_of_few),
        conditions={
            name: Saving(tasks=size, share_spent=totals[name][0] / size, same_label=totals[name][1] / size)
            for name, size in sizes.items()
        },
        warnings=warnings,
    )


def _ayes(data: Judgments, positive: object) -> tuple[Codes, list[Notice]]:
    labels = data.label.names
    outcome = None if positive is None else rate_outcome(labels, positive)
    if len(labels) <= 2:
        return data.votes[:, 0], []
    if outcome is None:
        raise InputError(
            f"Adaptive labelling decides between two labels, and there are {len(labels)} ({listing(labels)}). ",
            mention("To replay one against the rest, name it with {positive}."),
        )
    message = f"The label is whether most votes are '{outcome.positive}'. All others count as one."
    return data.votes[:, labels.index(str(outcome.positive))], [Notice(code="other_labels", message=message)]


def _folds(
    votes: Codes, ayes: Codes, panel: int, confidence: float, draws: int, random: np.random.Generator
) -> Iterator[Floats]:
    """Sums over panels of the share spent, of the same labels, and of those from a small fixed panel."""
    fold, learnt_from = random.permutation(len(votes)) % FOLDS, random.hypergeometric(ayes, votes - ayes, panel)
    for number in range(min(FOLDS, len(votes))):
        others = learnt_from[fold != number]
        stops = Rule(learn(panel, np.full(len(others), panel), others), confidence).stops
        tasks = np.tile(np.flatnonzero(fold == number), draws)
        for some in np.array_split(tasks, 1 + len(tasks) * panel // _VOTES_AT_ONCE):
            yield _play(votes[some], ayes[some], stops, random)


def _play(votes: Codes, ayes: Codes, stops: Mask, random: np.random.Generator) -> Floats:
    panel = len(stops) - 1
    drawn, sizes = np.zeros((panel + 1, len(votes)), dtype=np.intp), np.arange(panel + 1)[:, None]
    for size in range(panel):
        drawn[size + 1] = drawn[size] + (random.integers(votes - size) < ayes - drawn[size])
    labels, spent = np.sign(2 * drawn - sizes), stops[sizes, drawn].argmax(axis=0)
    same = labels == labels[panel]
    kept, kept_by_few = same[spent, np.arange(len(votes))], same[min(_SMALL_PANEL, panel)]
    return np.array([spent.sum() / panel, kept.sum(), kept_by_few.sum()])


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

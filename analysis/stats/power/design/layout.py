"""Who judges what in a simulated study. As in collection, each annotator's batch is drawn from the emptiest tasks."""

from dataclasses import dataclass

import numpy as np

from analysis.stats.arrays import Codes
from analysis.stats.power.design.study import Design


@dataclass(frozen=True)
class Arm:
    """The usable judgments of one condition. Excluded work is replaced, so it does not appear."""

    query: Codes
    annotator: Codes


def draw_layout(design: Design, random: np.random.Generator) -> list[Arm]:
    """Return who judges what in each condition of one simulated study."""
    if design.counterbalanced:
        slots = np.repeat(np.arange(design.conditions), design.per_task)
        query, annotator, condition = _deal(design, slots[_interleaved(slots, random)], random)
        return [Arm(query[condition == code], annotator[condition == code]) for code in range(design.conditions)]
    arms, first = [], 0
    for per_task in design.per_task:
        query, annotator, _ = _deal(design, np.zeros(per_task, dtype=np.intp), random)
        arms.append(Arm(query, annotator + first))
        first += int(annotator[-1]) + 1
    return arms


def _deal(design: Design, slots: Codes, random: np.random.Generator) -> tuple[Codes, Codes, Codes]:
    """Goes through all the queries once for each slot, and cuts that sequence into the annotators' runs.

    Each query takes the slots in rotation, so it gets each condition as often as `slots` names it.
    """
    queries = design.queries
    annotator = _runs(design, queries * len(slots), random)
    query, condition = np.zeros_like(annotator), np.zeros_like(annotator)
    offset = random.permutation(queries)
    for turn in range(len(slots)):
        start, own = turn * queries, slots[(offset + turn) % len(slots)]
        order = _interleaved(own, random) if slots.any() else random.permutation(queries)
        # A run that spans two turns must not meet its queries again.
        begun, ends = np.searchsorted(annotator, annotator[start] + np.arange(2))
        unseen = np.ones(queries, dtype=bool)
        unseen[query[begun:start]] = False
        first = np.flatnonzero(unseen[order])[: ends - start]
        order = np.concatenate([order[first], np.delete(order, first)])
        query[start : start + queries], condition[start : start + queries] = order, own[order]
    return query, annotator, condition


def _runs(design: Design, places: int, random: np.random.Generator) -> Codes:
    """The annotator of each place. A dropout's answers stay, and the rest of their batch goes to the next."""
    lengths = np.zeros(0, dtype=np.intp)
    while lengths.sum() < places:
        count = int(places / design.mean_run) + 1
        leaves = random.random(count) < design.options.dropout
        lengths = np.append(lengths, np.where(leaves, random.integers(design.batch, size=count), design.batch))
    return np.repeat(np.arange(len(lengths)), lengths)[:places]


def _interleaved(condition: Codes, random: np.random.Generator) -> Codes:
    """A random order in which every stretch holds the conditions in their overall proportions."""
    position = np.zeros(len(condition))
    for code in np.unique(condition):
        own = np.flatnonzero(condition == code)
        position[own] = (random.permutation(len(own)) + random.random()) / len(own)
    return np.argsort(position)

"""Judges of one method, taken together."""

from collections.abc import Container, Iterator, Sequence

import numpy as np

from analysis.common.vocabulary import BINARY, METHODS
from analysis.stats.arrays import ratio
from analysis.stats.scoring.answers import Answers


def ensembles(judges: Sequence[Answers], taken: Container[tuple[str, str]]) -> Iterator[tuple[Answers, list[str]]]:
    """Each with its members' names. On each task, those that answered count.

    `taken` has the name and method of every judge, so that no ensemble is mistaken for one.
    """
    for method in METHODS:
        members = [judge for judge in judges if judge.method == method and judge.asked.any()]
        if len(members) < 2:
            continue
        values = np.array([judge.value for judge in members])
        # Rounded, so that an even split is not carried over the line by the last bit.
        mean = ratio(np.nansum(values, axis=0), (~np.isnan(values)).sum(axis=0)).round(12)
        value = np.where(np.isnan(mean), np.nan, mean > 0.5) if method == BINARY else mean
        name = f"{'majority' if method == BINARY else 'mean'} of {len(members)}"
        while (name, method) in taken:
            name += " (ensemble)"
        asked = np.any([judge.asked for judge in members], axis=0)
        yield Answers(name, method, (), asked, value), [judge.name for judge in members]

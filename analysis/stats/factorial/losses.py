"""Whether more annotators were lost at one level of a factor that was held between them."""

from collections.abc import Iterator

import numpy as np

from analysis.common.vocabulary import EXCLUDED, listing
from analysis.stats.attrition import is_uneven, short_runs
from analysis.stats.factor_levels import column_of
from analysis.stats.factorial.inputs import Judged
from analysis.stats.schemas import Notice


def loss_warnings(judged: Judged) -> Iterator[Notice]:
    """Yield a warning for each such factor. It goes by the judgments, so it misses those who gave none."""
    source = judged.analysis.everyone.source
    if not judged.held or "" in (people := source["annotator"]).names:
        return
    short = short_runs(people.codes, np.zeros(len(people), np.intp), source.split_by_levels(source["query_id"].codes))
    lost = (np.bincount(people.codes, source["status"].rows_with(EXCLUDED)) > 0) | (False if short is None else short)
    firsts = np.unique(people.codes, return_index=True)[1]
    for name in (judged.factors[factor].name for factor in judged.held):
        level = source[column_of(name)].take(firsts)
        counts, sizes = np.bincount(level.codes[lost], minlength=len(level)), np.bincount(level.codes)
        if len(level) > 1 and is_uneven(counts, sizes, 0):
            shares = listing(f"{a:,} of {b:,} at {own}" for a, b, own in zip(counts, sizes, level.names, strict=True))
            message = (
                f"Annotators with a short or an excluded run differ by {name}: {shares}. Those who remain may not be "
                "comparable, which can bias its effects."
            )
            yield Notice(code="losses_differ_by_level", message=message)

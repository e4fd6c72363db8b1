"""Where conditions cover different queries, a difference between them is partly a difference between the queries."""

from collections.abc import Mapping, Sequence

import numpy as np

from analysis.common.vocabulary import listing
from analysis.stats.clustered import Sample
from analysis.stats.comparisons import Contrasts
from analysis.stats.outcomes import Outcome
from analysis.stats.report import Difference
from analysis.stats.schemas import Notice, undefined


def on_shared_queries(
    samples: Mapping[str, Sample], outcome: Outcome, pairs: Sequence[tuple[str, str]]
) -> tuple[list[Difference], list[Notice]]:
    """For each pair that shares some of its queries but not all."""
    queries = {name: np.unique(sample.query) for name, sample in samples.items()}
    rows, facts = [], []
    for a, b in pairs:
        shared = np.intersect1d(queries[a], queries[b], assume_unique=True)
        if 0 < len(shared) < (either := len(queries[a]) + len(queries[b]) - len(shared)):
            both = {name: samples[name].take(np.flatnonzero(np.isin(samples[name].query, shared))) for name in (a, b)}
            rows.append(Contrasts(both, outcome).difference(a, b))
            facts.append(f"{a} and {b} share {len(shared):,} of {either:,}")
    message = (
        f"The conditions were not judged on the same queries: {listing(facts, 3)}. A difference may then come from "
        "the queries, so see also the comparison on the shared ones."
    )
    notices = [Notice(code="queries_differ_by_condition", message=message)] if rows else []
    if any(row.p is None for row in rows):
        notices.append(undefined("shared_comparison", "A test on shared queries", "too few are shared, or none differ"))
    return rows, notices

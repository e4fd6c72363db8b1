"""Whether the conditions differ on each query taken alone."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import stats

from analysis.stats.corrections import corrected
from analysis.stats.judgments import Codes, Judgments
from analysis.stats.rates import positives_per_task
from analysis.stats.report import ALPHA, QueryTest


def query_tests(data: Judgments, positive: str, pairs: Sequence[tuple[str, str]]) -> list[QueryTest]:
    """One row for each query that was judged under two conditions or more."""
    sizes = np.zeros((len(data.query), len(data.condition)), dtype=np.intp)
    hits = np.zeros_like(sizes)
    sizes[data.task_query, data.task_condition] = data.votes.sum(axis=1)
    hits[data.task_query, data.task_condition] = positives_per_task(data, positive)
    tested = np.flatnonzero((sizes > 0).sum(axis=1) >= 2)
    sizes, hits = sizes[tested], hits[tested]

    columns = [(data.condition.names.index(a), data.condition.names.index(b)) for a, b in pairs]
    raw = {
        "kruskal": _kruskal(hits, sizes),
        "fisher": [_fisher(h, n, columns) for h, n in zip(hits.tolist(), sizes.tolist(), strict=True)],
    }
    p_values = {
        **raw,
        **{f"{test}_bh": corrected(p, "bh") for test, p in raw.items()},
        **{f"{test}_holm": corrected(p, "holm") for test, p in raw.items()},
    }
    return [
        QueryTest(
            query_id=data.query.names[query],
            category=data.category_of_query[query] or None,
            **{name: values[row] for name, values in p_values.items()},
        )
        for row, query in enumerate(tested.tolist())
    ]


def count_significant(tests: Sequence[QueryTest], field: str) -> int | None:
    p_values = [p for test in tests if (p := getattr(test, field)) is not None]
    return sum(p < ALPHA for p in p_values) if p_values else None


def _kruskal(hits: Codes, sizes: Codes) -> list[float | None]:
    """On two values, the tie-corrected H is (N - 1) / N times Pearson's chi-square. None if all answers agree."""
    total = sizes.sum(axis=1)
    share = hits.sum(axis=1) / total
    between = ((hits - sizes * share[:, None]) ** 2 / np.maximum(sizes, 1)).sum(axis=1)
    varies = (share > 0) & (share < 1)
    h = (total - 1) / total * between / np.where(varies, share * (1 - share), 1)
    p_values = stats.chi2.sf(h, (sizes > 0).sum(axis=1) - 1)
    return [p if defined else None for p, defined in zip(p_values.tolist(), varies.tolist(), strict=True)]


def _fisher(hits: list[int], sizes: list[int], pairs: Sequence[tuple[int, int]]) -> float | None:
    """The smallest p over the study's comparisons, Bonferroni-corrected for how many there are."""
    p_values = [_fisher_exact(hits[a], sizes[a], hits[b], sizes[b]) for a, b in pairs if sizes[a] and sizes[b]]
    return min(1.0, len(p_values) * min(p_values)) if p_values else None


@lru_cache(maxsize=65_536)
def _fisher_exact(hits_a: int, size_a: int, hits_b: int, size_b: int) -> float:
    return float(stats.fisher_exact(np.array([[hits_a, size_a - hits_a], [hits_b, size_b - hits_b]])).pvalue)

"""Whether, and by how much, the conditions differ on each query taken alone."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special

from analysis.common.vocabulary import counted
from analysis.stats.arrays import Codes, Floats, intervals, nullable, ratio
from analysis.stats.clustered import t_quantile, two_sided_p
from analysis.stats.columns import Factor
from analysis.stats.comparisons import on_shared_queries
from analysis.stats.corrections import adjusted, is_too_large, omitted
from analysis.stats.inputs import Analysis
from analysis.stats.judgments import Judgments
from analysis.stats.outcomes import Outcome
from analysis.stats.proportions import fisher_exact, wilson
from analysis.stats.rates import compared_samples, moments
from analysis.stats.report import Queries, QueryEffect, QueryTest, SignificantByKruskal, SignificantQueries
from analysis.stats.schemas import ALPHA, Notice, as_rows

# All pairs of many conditions would give several rows for each judgment.
_MOST_EFFECTS = 250_000


def section(analysis: Analysis) -> Queries:
    """Return the tests and effects on single queries, and the comparisons on the queries that conditions share."""
    outcome = analysis.outcome
    if outcome is None or not len(analysis.data):
        return Queries(queries_tested=0)
    shared, gaps = on_shared_queries(compared_samples(analysis.conditions), outcome, analysis.pairs)
    if analysis.data.has_factors:
        message = "Tests per query are left out, since the factors differ between a query's tasks too."
        gaps += [Notice(code="query_tests_omitted", message=message)] * bool(analysis.pairs)
        return Queries(comparisons_on_shared_queries=shared, queries_tested=0, warnings=gaps)
    tests, effects, notices = by_query(analysis.data, outcome, analysis.pairs)
    return Queries(
        comparisons_on_shared_queries=shared,
        query_tests=tests,
        query_effects=effects,
        queries_tested=len(tests),
        queries_significant=SignificantQueries(
            **{field: count_significant(tests, field) for field in SignificantQueries.model_fields}
        ),
        kruskal_corrected=SignificantByKruskal(
            bh=count_significant(tests, "kruskal_bh"), holm=count_significant(tests, "kruskal_holm")
        ),
        warnings=[*gaps, *notices],
    )


def by_query(
    data: Judgments, outcome: Outcome, pairs: Sequence[tuple[str, str]]
) -> tuple[list[QueryTest], list[QueryEffect], list[Notice]]:
    """Return a test for each query that was judged under two conditions or more, each pair's effect, and warnings."""
    values = outcome.values(data.label.names)
    task_of = data.task_grid()
    queries, firsts, seconds = _task_pairs(
        task_of, [[data.condition.names.index(name) for name in pair] for pair in pairs]
    )
    compare = _rates if outcome.kind == "rate" else _ratings
    difference, low, high, p = compare(data.votes, values, firsts, seconds)

    tested = np.flatnonzero((task_of >= 0).sum(axis=1) >= 2)
    # Per query, the smallest p over the study's comparisons, Bonferroni-corrected for how many there are.
    smallest = np.full(len(data.query), np.nan)
    if outcome.kind == "rate":
        np.fmin.at(smallest, queries, np.minimum(p * np.bincount(queries)[queries], 1))
    categories = [name or None for name in data.category.texts()]

    def names(rows: Codes) -> list[list[str | None]]:
        return [[column[query] for query in rows.tolist()] for column in (data.query.names, categories)]

    p_values = *_with_corrections(_kruskal(data, values)[tested]), *_with_corrections(smallest[tested])
    tests = as_rows(QueryTest, *names(tested), *p_values)

    notices = list(_reasons_for_gaps(tests, outcome, int(np.isnan(p).sum())))
    if len(queries) > _MOST_EFFECTS or is_too_large(pairs, len(queries)):
        return tests, [], [*notices, omitted("query_effects", "Effects per query", len(queries))]
    a, b = (Factor(data.condition.names, data.task_condition[tasks]).texts() for tasks in (firsts, seconds))
    figures = difference.tolist(), intervals(low, high), *_with_corrections(p)
    return tests, as_rows(QueryEffect, *names(queries), a, b, *figures), notices


def count_significant(tests: Sequence[QueryTest], field: str) -> int | None:
    """Return how many tests are significant by this one of their p-values, or None if none has it."""
    p_values = [p for test in tests if (p := getattr(test, field)) is not None]
    return sum(p < ALPHA for p in p_values) if p_values else None


def _task_pairs(task_of: Codes, pairs: Sequence[Sequence[int]]) -> tuple[Codes, Codes, Codes]:
    a, b = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
    judged = task_of >= 0
    queries, pair = np.nonzero(judged[:, a] & judged[:, b])
    return queries, task_of[queries, a[pair]], task_of[queries, b[pair]]


def _with_corrections(p: Floats) -> list[list[float | None]]:
    return [nullable(p), nullable(adjusted(p, "bh")), nullable(adjusted(p, "holm"))]


def _rates(votes: Codes, values: Floats, a: Codes, b: Codes) -> tuple[Floats, Floats, Floats, Floats]:
    """The difference, Newcombe's (1998) interval from the two Wilson intervals, and Fisher's p."""
    hits, sizes = votes @ values.astype(np.intp), votes.sum(axis=1)
    share = hits / sizes
    low, high = wilson(share, sizes)
    difference = share[a] - share[b]
    return (
        difference,
        np.maximum(difference - np.hypot(share[a] - low[a], high[b] - share[b]), -1),
        np.minimum(difference + np.hypot(high[a] - share[a], share[b] - low[b]), 1),
        fisher_exact(hits[a], sizes[a], hits[b], sizes[b]),
    )


def _ratings(votes: Codes, values: Floats, a: Codes, b: Codes) -> tuple[Floats, Floats, Floats, Floats]:
    """The difference, with Welch's interval and p."""
    sizes = votes.sum(axis=1)
    mean, variance = moments(votes, values)
    noise = variance / sizes
    difference, total = mean[a] - mean[b], np.where(noise[a] + noise[b] > 0, noise[a] + noise[b], np.nan)
    df = ratio(total**2, ratio(noise[a] ** 2, sizes[a] - 1) + ratio(noise[b] ** 2, sizes[b] - 1))
    half = t_quantile(df) * np.sqrt(total)
    return difference, difference - half, difference + half, two_sided_p(difference, total, df)


def _kruskal(data: Judgments, values: Floats) -> Floats:
    """Corrected for ties, H is N - 1 times the share of the mid-ranks' variance that lies between conditions."""
    levels, level = np.unique(values, return_inverse=True)
    votes = data.votes @ np.eye(len(levels))[level]
    starts = np.flatnonzero(np.diff(data.task_query, prepend=-1))
    totals = np.add.reduceat(votes, starts)
    size = totals.sum(axis=1)
    centred_ranks = np.cumsum(totals, axis=1) - totals / 2 - size[:, None] / 2
    between = (votes * centred_ranks[data.task_query]).sum(axis=1) ** 2 / votes.sum(axis=1)
    h = (size - 1) * ratio(np.add.reduceat(between, starts), (totals * centred_ranks**2).sum(axis=1))
    return special.chdtrc(np.maximum(np.bincount(data.task_query) - 1, 1), h)


def _reasons_for_gaps(tests: Sequence[QueryTest], outcome: Outcome, untested: int) -> Iterator[Notice]:
    if not tests:
        message = "No query was judged under two conditions, so there are no tests per query."
        yield Notice(code="no_query_tests", message=message)
    if unanimous := sum(test.kruskal is None for test in tests):
        yield Notice(
            code="kruskal_undefined",
            message=f"Kruskal-Wallis is undefined for {counted(unanimous, 'query', 'queries')} "
            "on which every judgment agrees.",
        )
    if outcome.kind == "rate" and (uncompared := sum(test.fisher is None for test in tests)):
        yield Notice(
            code="fisher_undefined",
            message=f"Fisher's test is undefined for {counted(uncompared, 'query', 'queries')} "
            "with no judgment under the baseline.",
        )
    if untested:
        yield Notice(
            code="query_effect_undefined",
            message=f"There is no interval or p for {counted(untested, 'effect')} on a single query: "
            "it takes two ratings under each condition, and some that differ.",
        )

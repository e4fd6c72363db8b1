"""The share of positive labels per condition, category and task, with 95% intervals."""

import numpy as np
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from analysis.stats.clustered import Sample, uncertainty
from analysis.stats.judgments import Codes, Factor, Judgments
from analysis.stats.report import ALPHA, CategoryRate, Interval, Rate, TaskRate


def condition_samples(data: Judgments, positive: str | None) -> dict[str, Sample]:
    outcome = data.label.rows_with(positive or "").astype(np.float64)
    everything = Sample(outcome, data.query.codes, None if data.annotator is None else data.annotator.codes)
    return {name: everything.take(rows) for name, rows in _groups(data.condition)}


def rate(sample: Sample, known: bool) -> Rate:
    return Rate(n=len(sample), rate=sample.mean, ci=_clustered_interval(sample)) if known else Rate(n=len(sample))


def category_rates(data: Judgments, samples: dict[str, Sample], known: bool) -> list[CategoryRate]:
    names, codes = np.unique(np.array(data.category_of_query, dtype=object), return_inverse=True)
    rates = [
        CategoryRate(category=category, condition=condition, **dict(rate(sample.take(rows), known)))
        for condition, sample in samples.items()
        for category, rows in _groups(Factor(names.tolist(), codes[sample.query]))
        if category
    ]
    return sorted(rates, key=lambda row: (row.category, row.condition))


def positives_per_task(data: Judgments, positive: str) -> Codes:
    return np.bincount(data.task[data.label.rows_with(positive)], minlength=len(data.votes))


def task_rates(data: Judgments, positive: str | None) -> list[TaskRate]:
    """Wilson intervals: one task's judgments come from different people, so they are independent."""
    sizes = data.votes.sum(axis=1)
    tasks = [
        {"query_id": data.query.names[query], "condition": data.condition.names[condition], "n": size}
        for query, condition, size in zip(
            data.task_query.tolist(), data.task_condition.tolist(), sizes.tolist(), strict=True
        )
    ]
    if positive is None or not tasks:
        return [TaskRate(**task) for task in tasks]
    hits = positives_per_task(data, positive)
    low, high = proportion_confint(hits, sizes, ALPHA, method="wilson")
    share = hits / sizes
    intervals = zip(np.clip(low, 0, share).tolist(), np.clip(high, share, 1).tolist(), strict=True)
    return [TaskRate(**task, rate=r, ci=ci) for task, r, ci in zip(tasks, share.tolist(), intervals, strict=True)]


def _clustered_interval(sample: Sample) -> Interval | None:
    """Wilson's interval at the effective sample size, which keeps it inside 0 to 1."""
    spread = uncertainty(sample)
    if spread is None:
        return None
    share = sample.mean
    # With no variation to measure, assume the worst: each cluster is worth one judgment.
    size = min(len(sample), share * (1 - share) / spread.variance) if spread.variance else sample.fewest_clusters
    pull = float(stats.t.isf(ALPHA / 2, spread.df)) ** 2 / size
    centre = (share + pull / 2) / (1 + pull)
    half = float(np.sqrt(pull * share * (1 - share) + pull**2 / 4)) / (1 + pull)
    return min(max(centre - half, 0), share), max(min(centre + half, 1), share)


def _groups(factor: Factor) -> list[tuple[str, Codes]]:
    order = np.argsort(factor.codes, kind="stable")
    ends = np.cumsum(np.bincount(factor.codes, minlength=len(factor)))
    return [(name, rows) for name, rows in zip(factor.names, np.split(order, ends), strict=False) if len(rows)]

"""Rates and mean ratings per condition, category and task, with 95% intervals."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from analysis.stats.arrays import Codes, Floats, intervals, ratio
from analysis.stats.clustered import Sample, Uncertainty, t_quantile, uncertainty
from analysis.stats.columns import Factor
from analysis.stats.judgments import Judgments
from analysis.stats.outcomes import Outcome
from analysis.stats.proportions import wilson
from analysis.stats.report import Rate, Rating, TaskRate
from analysis.stats.schemas import Interval, as_rows


@dataclass(frozen=True)
class Group:
    """Some judgments of one condition, as each kind of outcome that they have."""

    n: int
    rate: Sample | None
    rating: Sample | None

    def take(self, rows: Codes) -> "Group":
        """Return the group of these rows alone."""
        return Group(len(rows), *(None if sample is None else sample.take(rows) for sample in (self.rate, self.rating)))


def condition_groups(data: Judgments, rate: Outcome | None, rating: Outcome | None) -> dict[str, Group]:
    """Return each condition's judgments."""
    rates, ratings = ({} if outcome is None else outcome.samples(data) for outcome in (rate, rating))
    sizes = np.bincount(data.condition.codes).tolist()
    return {
        name: Group(n, rates.get(name), ratings.get(name)) for name, n in zip(data.condition.names, sizes, strict=True)
    }


def category_rows(data: Judgments) -> dict[str, dict[str, Codes]]:
    """Return where each category's judgments are in each condition's group."""
    categories: dict[str, dict[str, Codes]] = {name: {} for name in data.category.names if name}
    for condition, rows in data.condition.groups() if categories else ():
        for category, among in Factor(data.category.names, data.category.codes[data.query.codes[rows]]).groups():
            if category:
                categories[category][condition] = among
    return categories


def compared_samples(groups: Mapping[str, Group]) -> dict[str, Sample]:
    """Return what each group is compared by: its rate where there is one, and otherwise its rating."""
    return {name: sample for name, group in groups.items() if (sample := group.rate or group.rating)}


def condition_rates(conditions: dict[str, Group]) -> dict[str, Rate]:
    """Return each condition's rate and mean rating, with clustered intervals."""
    return {name: Rate(**estimates(group)) for name, group in conditions.items()}


def task_rates(data: Judgments, rate: Outcome | None, rating: Outcome | None) -> list[TaskRate]:
    """Return each task's rate and mean rating, with intervals.

    One task's judgments come from different people, so they are independent.
    """
    sizes = data.votes.sum(axis=1)
    nothing: list[Any] = [None] * data.tasks
    shares, bounds, ratings = nothing, nothing, nothing
    if rate is not None:
        share = data.votes @ rate.values(data.label.names) / sizes
        shares, bounds = share.tolist(), intervals(*wilson(share, sizes))
    if rating is not None:
        mean, variance = moments(data.votes, rating.values(data.label.names))
        half = t_quantile(sizes - 1) * np.sqrt(np.where(variance > 0, variance, np.nan) / sizes)
        ratings = as_rows(Rating, mean.tolist(), intervals(mean - half, mean + half))
    return as_rows(TaskRate, *data.task_columns, sizes.tolist(), shares, bounds, ratings, data.task_keys)


def moments(votes: Codes, values: Floats) -> tuple[Floats, Floats]:
    """Return each task's mean and unbiased variance, which is NaN for a single judgment."""
    sizes = votes.sum(axis=1)
    mean = votes @ values / sizes
    squares = (votes * (values - mean[:, None]) ** 2).sum(axis=1)
    return mean, ratio(np.where(votes.max(axis=1, initial=0) == sizes, 0, squares), sizes - 1)


def estimates(group: Group) -> dict[str, Any]:
    """Return the fields of a `Rate` for these judgments."""
    found: dict[str, Any] = {"n": group.n}
    if group.rate is not None:
        found |= {"rate": group.rate.mean, "ci": _rate_interval(group.rate)}
    if group.rating is not None:
        spread, mean = uncertainty(group.rating), group.rating.mean
        half = spread and spread.half_width()
        found["rating"] = Rating(mean, (mean - half, mean + half) if half else None)
    return found


def _rate_interval(sample: Sample) -> Interval | None:
    """Wilson's interval at the effective sample size, which keeps it inside 0 to 1."""
    spread = uncertainty(sample)
    if spread is None:
        return None
    low, high = wilson(sample.mean, effective_size(sample, spread), float(t_quantile(spread.df)))
    return float(low), float(high)


def effective_size(sample: Sample, spread: Uncertainty | None) -> float:
    """Return how many independent judgments would give a rate this variance."""
    if spread is None or not spread.variance or not 0 < sample.mean < 1:
        # With no variation to measure, assume the worst: each cluster is worth one judgment.
        return sample.fewest_clusters
    return min(len(sample), sample.mean * (1 - sample.mean) / spread.variance)

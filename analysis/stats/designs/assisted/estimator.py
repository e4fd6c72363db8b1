"""Prediction-powered means and differences (PPI++; Angelopoulos, Duchi and Zrnic 2023), clustered.

docs/researcher/designs/assisted.md has the formulas. As in clustered.py, many studies of one layout are a column each.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from analysis.common.errors import InputError
from analysis.stats.arrays import Floats, ratio
from analysis.stats.clustered import Means, Sample, t_quantile
from analysis.stats.design_schemas.assisted import FEWEST_SAMPLED
from analysis.stats.proportions import wilson
from analysis.stats.schemas import ALPHA

# Answers that differ by less are the same but for rounding.
_NO_VARIANCE = 1e-24
# A small sample flatters the judge, so the variance gains these many queries' worth of two of its parts.
# Of the unexplained part: the weight is fitted to the residuals that measure it, and is itself noisy.
FOR_TUNING = 2
# Of the explained part: one unseen query on which the judge says the opposite, so misses by twice its spread.
FOR_A_MISS = 4


@dataclass(frozen=True)
class Arm:
    """One condition. The codes of `people.query` are rows of `predicted`, which is NaN where there is no answer."""

    people: Sample
    predicted: Floats  # all queries by studies

    @cached_property
    def share(self) -> Floats:
        """Each query's, of the judgments."""
        return np.bincount(self.people.query, minlength=len(self.predicted)) / len(self.people)

    @cached_property
    def centred(self) -> Floats:
        """No answer counts as the judge's mean answer, in the sample and outside it alike."""
        mean = ratio(np.nansum(self.predicted, axis=0), (~np.isnan(self.predicted)).sum(axis=0))
        return np.nan_to_num(self.predicted - mean)

    @cached_property
    def lead(self) -> Floats:
        """Of the judge's mean on the sample over its mean on all queries."""
        return self.share @ self.centred

    @cached_property
    def scores(self) -> Floats:
        """Each query's part in three means: people's, the judge's on the sample, and the judge's on all queries."""
        by_query, people = self.people.clusterings[0], np.zeros_like(self.centred)
        people[by_query.names] = by_query.score
        sampled = (self.share / np.sqrt(1 - self.share))[:, None] * (self.centred - self.lead)
        answered = ~np.isnan(self.predicted)
        everywhere = self.centred * (self.share @ answered) / np.maximum(answered.sum(axis=0), 1)
        return np.stack([people, sampled, everywhere])

    def residuals(self, slope: Floats) -> Sample:
        """Return people's judgments, less `slope` times the judge's centred answer to each query."""
        outcome = self.people.outcome.reshape(len(self.people), -1) - (slope * self.centred)[self.people.query]
        return Sample(outcome, self.people.query, self.people.annotator)


@dataclass(frozen=True)
class Estimates:
    """One of each per study. With a variance of 0 there is no interval, and its bounds are NaN."""

    value: Floats
    variance: Floats
    df: Floats
    low: Floats
    high: Floats
    weight: Floats
    worth: Floats  # the judgments that people alone would need, per judgment made; 1 unless the judge clearly helps


def estimate(*arms: Arm) -> Estimates:
    """Return one arm's model-assisted rate, or the first's minus the second's.

    Each arm needs three queries and two annotators or more.
    """
    signs = np.array([1.0, -1.0][: len(arms)])
    alone = Means([arm.people for arm in arms])
    plain_variance, plain_df = alone.spread(signs)
    people, sampled, everywhere = arms[0].scores - arms[1].scores if len(arms) > 1 else arms[0].scores
    queries, judged = len(people), min(int(np.count_nonzero(arm.share)) for arm in arms)
    unjudged = 1 - judged / queries

    # The larger of the two, so that a judge which hardly varies in the sample gets no steep slope by chance.
    judge_variance = np.maximum(_dot(sampled, sampled), _dot(everywhere, everywhere) * queries / judged)
    usable = (judge_variance > _NO_VARIANCE) & (plain_variance > 0) & (unjudged > 0)
    weight = np.where(usable, np.clip(unjudged * ratio(_dot(people, sampled), judge_variance), 0, 1), 0)
    slope = weight / (unjudged or 1)

    left, left_df = Means([arm.residuals(slope) for arm in arms]).spread(signs)
    unexplained = people - slope * sampled
    allowance = FOR_TUNING * _dot(unexplained, unexplained) + FOR_A_MISS * slope**2 * judge_variance
    in_sample = left + unjudged * allowance / (judged - 2)
    # The judge's own mean varies too, since all the queries are a sample of a wider population.
    outside = np.maximum(slope**2 * _dot(everywhere, everywhere) + 2 * slope * _dot(unexplained, everywhere), 0)
    noise = in_sample**2 / (left_df * (judged - 2) / (judged - 1)) + outside**2 / (queries - 1)
    variance = np.where(weight > 0, in_sample + outside, plain_variance)
    df = np.where(weight > 0, np.minimum(ratio(variance**2, noise), queries - 1), plain_df)

    plain = alone.values @ signs
    value = plain - slope * (signs @ [arm.lead for arm in arms])
    quantile, gain = t_quantile(df), ratio(plain_variance, variance)
    if len(arms) > 1:
        value, half = np.clip(value, -1, 1), quantile * np.sqrt(np.where(variance > 0, variance, np.nan))
        low, high = np.maximum(value - half, -1), np.minimum(value + half, 1)
    else:
        value = np.clip(value, 0, 1)
        low, high = wilson(value, _effective_size(arms[0].people, (plain, value), plain_variance) * gain, quantile)
    worth = gain * np.minimum(t_quantile(plain_df) / quantile, 1) ** 2
    helps = (worth > 1) & (_correlation_p(people, sampled, judged) < ALPHA / 2)
    return Estimates(value, variance, df, low, high, weight, np.where(helps, worth, 1))


def _effective_size(people: Sample, rates: Sequence[Floats], variance: Floats) -> Floats:
    """As for a rate of people alone, at whichever of the two estimates makes it smaller."""
    plain, assisted = (rate * (1 - rate) for rate in rates)
    return np.minimum(ratio(np.where(assisted > 0, np.minimum(plain, assisted), plain), variance), len(people))


def _correlation_p(people: Floats, judge: Floats, judged: int) -> Floats:
    """One-sided, for a judge that tells nothing about people."""
    r = np.clip(ratio(_dot(people, judge), np.sqrt(_dot(people, people) * _dot(judge, judge))), -1, 1)
    return np.asarray(special.stdtr(judged - 2, -r * np.sqrt((judged - 2) / np.maximum(1 - r**2, _NO_VARIANCE))))


def _dot(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("qs,qs->s", first, second))


def variance_ratio(sampled: int, queries: int, correlation: float, annotator_share: float = 0) -> float:
    """Return the variance that the report will give with a judge, over that of people alone on the same sample.

    `correlation` is between the judge's answers and the tasks' observed rates; for a difference, between the two
    differences per query. `annotator_share` is the part of people's variance that comes from who was asked, which no
    judge reduces.
    """
    if not FEWEST_SAMPLED <= sampled <= queries:
        raise InputError(f"The sample is {sampled:,} of {queries:,} queries. Use from {FEWEST_SAMPLED} to all of them.")
    if not (-1 <= correlation <= 1 and 0 <= annotator_share <= 1):
        raise InputError("Use a correlation from -1 to 1, and an annotators' share from 0 to 1.")
    explained = max(correlation, 0) ** 2
    gain = explained - (FOR_TUNING * (1 - explained) + FOR_A_MISS * explained) / (sampled - 2)
    return 1 - (1 - annotator_share) * (1 - sampled / queries) * gain

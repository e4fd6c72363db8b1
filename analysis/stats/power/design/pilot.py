"""Estimates the model's SDs from a pilot, by matching the covariances of answers that share a query or a person."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import optimize, sparse, special

from analysis.common.errors import InputError, mention
from analysis.common.vocabulary import joined, listing
from analysis.stats import checks
from analysis.stats.arrays import Codes, Floats, Mask, ratio
from analysis.stats.design_schemas.conduct import Conduct
from analysis.stats.judgments import Judgments, encode, usable_judgments
from analysis.stats.outcomes import Outcome, rate_outcome
from analysis.stats.power.design.crowd import Population
from analysis.stats.power.design.options import DEFAULT_SDS, MAX_SD
from analysis.stats.schemas import Interval, Notice
from analysis.stats.sections import Bias

_GROUPS = 10
_FEWEST_QUERIES = _FEWEST_ANNOTATORS = 100
_SD_WORDS = {"sd_annotator": "the annotator SD", "sd_query": "the query SD", "sd_interaction": "the interaction SD"}
_LACKS = {
    "sd_annotator": "annotator ids, and annotators who judged several queries",
    "sd_query": "queries with several judgments",
    "sd_interaction": "queries judged under two conditions, several times in each",
}


@dataclass(frozen=True)
class Pilot:
    rates: dict[str, float] | None  # none where it is not known which label they would count
    queries: int
    sds: dict[str, float]  # only those that the pilot can show
    intervals: dict[str, Interval]
    warnings: list[Notice]


def read_pilot(frame: pd.DataFrame, positive: str | None, given: Mapping[str, float]) -> Pilot:
    """Return the rates and SDs that a pilot's judgments show.

    An SD that the pilot cannot show is held at its `given` value, or at its default.
    """
    data = usable_judgments(frame)
    if Bias.ADAPTIVE in Conduct().marked(*data.source["design"].names).biases:
        raise InputError(
            "The pilot's tasks stopped on their own answers, which biases its rates and SDs. "
            "Use a study that filled its panels."
        )
    if len(data.query) < 2:
        raise InputError("The pilot needs usable judgments of two queries or more.")
    outcome = rate_outcome(data.label.names, positive)
    if outcome is None and len(data.label) > 2:
        raise InputError(
            f"The pilot has the labels {listing(data.label.names)}. ", mention("Name the one to count with {positive}.")
        )
    # With two labels, the SDs are the same whichever is counted.
    estimate = partial(_estimate, outcome=outcome or Outcome(data.label.names[0]), held=DEFAULT_SDS | dict(given))
    rates, sds = estimate(data)

    warnings = [
        Notice(
            code="pilot_lacks_sd",
            message=f"The pilot cannot show {_SD_WORDS[name]}, so its default is used. It would need {need}.",
        )
        for name, need in _LACKS.items()
        if name not in sds and name not in given
    ]
    if checks.is_simulated(data):
        warnings.append(Notice(code="simulated", message="The pilot holds simulated judgments, not people's answers."))
    if len(data.query) < _FEWEST_QUERIES or (data.annotator is not None and len(data.annotator) < _FEWEST_ANNOTATORS):
        message = (
            f"With under {_FEWEST_QUERIES} queries or {_FEWEST_ANNOTATORS} annotators, a pilot's SDs are rough, and "
            "the n that you need can be half or twice this one. See how the answer moves with them."
        )
        warnings.append(Notice(code="small_pilot", message=message))
    if nil := [
        _SD_WORDS[name] for name in ("sd_annotator", "sd_interaction") if name not in given and sds.get(name, 1) < 0.05
    ]:
        message = (
            f"The pilot puts {joined(nil)} near 0, which is often chance and flatters the power. Try a larger one."
        )
        warnings.append(Notice(code="pilot_sd_near_zero", message=message))
    named = dict(zip(data.condition.names, rates.tolist(), strict=True)) if outcome else None
    return Pilot(named, len(data.query), sds, _intervals(data, sds, lambda part: estimate(part)[1]), warnings)


def _estimate(data: Judgments, outcome: Outcome, held: dict[str, float]) -> tuple[Floats, dict[str, float]]:
    answers = outcome.values(data.label.names)[data.label.codes]
    rates = np.bincount(data.condition.codes, answers) / np.bincount(data.condition.codes)
    if not ((rates > 0) & (rates < 1)).any():
        raise InputError("Within each of the pilot's conditions all judgments agree, so it shows no variances.")
    return rates, _fit(data, answers - rates[data.condition.codes], rates, held)


def _intervals(
    data: Judgments, sds: dict[str, float], estimate: Callable[[Judgments], dict[str, float]]
) -> dict[str, Interval]:
    """Rough 90% intervals, from a jackknife that leaves out a tenth of the queries and of the annotators at a time."""
    replicates = []
    for group in range(_GROUPS):
        kept = np.zeros(len(data.source["label"].codes), dtype=bool)
        kept[data.rows] = data.query.codes % _GROUPS != group
        if data.person is not None:
            kept[data.rows] &= data.person % _GROUPS != group
        try:
            replicates.append(estimate(encode(data.source, kept)))
        except InputError:
            return {}
    intervals = {}
    for name, sd in sds.items():
        half = special.stdtrit(_GROUPS - 1, 0.95) * np.std([row.get(name, np.nan) ** 2 for row in replicates])
        # At the bound, every replicate is 0 and shows no spread.
        if sd > 0 and half > 0:
            low, high = np.sqrt(np.clip(sd**2 + half * np.sqrt(_GROUPS - 1) * np.array([-1, 1]), 0, MAX_SD**2)).tolist()
            intervals[name] = round(low, 3), round(high, 3)
    return intervals


def _fit(data: Judgments, residual: Floats, rates: Floats, held: dict[str, float]) -> dict[str, float]:
    varies = (rates > 0) & (rates < 1)
    (by_query, query_pairs), (by_annotator, annotator_pairs) = _covariances(data, residual, np.outer(varies, varies))
    same = np.eye(len(rates))
    # For each SD, the pairs of judgments that reveal it.
    weights = {
        "sd_annotator": annotator_pairs,
        "sd_query": query_pairs * (1 - same),
        "sd_interaction": query_pairs * same,
    }
    if not weights["sd_query"].any():
        weights["sd_query"] = weights.pop("sd_interaction")
    weights = {name: pairs / pairs.sum() for name, pairs in weights.items() if pairs.any()}
    if not weights:
        raise InputError("No two of the pilot's judgments share a query or an annotator, so it shows no variances.")

    def sds(variances: Floats) -> dict[str, float]:
        return dict(zip(weights, np.sqrt(variances).tolist(), strict=True))

    def misfit(variances: Floats) -> Floats:
        model = Population(tuple(rates.clip(1e-6, 1 - 1e-6)), **(held | sds(variances)))
        gaps = dict.fromkeys(weights, model.same_query - by_query) | {
            "sd_annotator": model.same_annotator - by_annotator
        }
        return np.array([(gaps[name] * pairs).sum() / residual.var() for name, pairs in weights.items()])

    fitted = optimize.least_squares(misfit, np.full(len(weights), 0.5), bounds=(0, MAX_SD**2), gtol=1e-12)
    return {name: round(sd, 3) for name, sd in sds(fitted.x).items()}


def _covariances(data: Judgments, residual: Floats, kept: Mask) -> list[tuple[Floats, Floats]]:
    """Of pairs that share only a query, then only an annotator: their covariance and number, conditions by conditions.

    Each is measured against pairs that share neither, which takes out the bias from centring on the pilot's own rates.
    """

    def products(cluster: Codes) -> Floats:
        cells = np.unique(cluster, return_inverse=True)[1], data.condition.codes
        sums = (sparse.csr_array((values, cells)) for values in (residual, np.ones(len(data))))
        return np.stack([(matrix.T @ matrix).toarray() for matrix in sums])

    annotator = np.arange(len(data)) if data.person is None else data.person
    everything, same_query, same_annotator, both = map(
        products, (np.zeros_like(annotator), data.query.codes, annotator, data.query.codes << 32 | annotator)
    )
    unrelated = ratio(*(everything - same_query - same_annotator + both))
    covariances = [
        (ratio(total, pairs) - unrelated, pairs) for total, pairs in (same_query - both, same_annotator - both)
    ]
    return [(np.nan_to_num(value), np.where(np.isnan(value), 0, pairs * kept)) for value, pairs in covariances]

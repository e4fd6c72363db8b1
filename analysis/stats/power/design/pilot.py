"""Estimates the model's SDs from a pilot, by matching the covariances of answers that share a query or a person."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import optimize, sparse

from analysis.stats import checks
from analysis.stats.arrays import Codes, Floats, Mask, ratio
from analysis.stats.errors import InputError
from analysis.stats.judgments import Judgments, usable_judgments
from analysis.stats.outcomes import Outcome, rate_outcome
from analysis.stats.power.design.model import Population
from analysis.stats.power.design.options import DEFAULT_SDS, MAX_SD
from analysis.stats.report import Notice
from analysis.stats.vocabulary import listing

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
    warnings: list[Notice]


def read_pilot(frame: pd.DataFrame, positive: str | None, given: Mapping[str, float]) -> Pilot:
    """An SD that the pilot cannot show is held at its `given` value, or at its default."""
    data = usable_judgments(frame)
    if len(data.query) < 2:
        raise InputError("The pilot needs usable judgments of two queries or more.")
    outcome = rate_outcome(data.label.names, positive)
    if outcome is None and len(data.label) > 2:
        raise InputError(
            f"The pilot has the labels {listing(data.label.names)}. Name the one to count with --positive."
        )
    # With two labels, the SDs are the same whichever is counted.
    answers = (outcome or Outcome(data.label.names[0])).values(data.label.names)[data.label.codes]
    rates = np.bincount(data.condition.codes, answers) / np.bincount(data.condition.codes)
    if not ((rates > 0) & (rates < 1)).any():
        raise InputError("Within each of the pilot's conditions all judgments agree, so it shows no variances.")
    sds = _fit(data, answers - rates[data.condition.codes], rates, DEFAULT_SDS | dict(given))

    warnings = [
        Notice(
            code="pilot_lacks_sd",
            message=f"The pilot cannot show --{name.replace('_', '-')}, so its default is used. It would need {need}.",
        )
        for name, need in _LACKS.items()
        if name not in sds and name not in given
    ]
    if checks.is_simulated(data):
        warnings.append(Notice(code="simulated", message="The pilot holds simulated judgments, not people's answers."))
    if len(data.query) < 2 * checks.FEWEST_QUERIES or (data.annotator is not None and len(data.annotator) < 30):
        message = "With under 40 queries or 30 annotators, a pilot's SDs are rough. See how the answer moves with them."
        warnings.append(Notice(code="small_pilot", message=message))
    named = dict(zip(data.condition.names, rates.tolist(), strict=True)) if outcome else None
    return Pilot(named, len(data.query), sds, warnings)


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

    annotator = np.arange(len(data)) if data.annotator is None else data.annotator.codes
    everything, same_query, same_annotator, both = map(
        products, (np.zeros_like(annotator), data.query.codes, annotator, data.query.codes << 32 | annotator)
    )
    unrelated = ratio(*(everything - same_query - same_annotator + both))
    covariances = [
        (ratio(total, pairs) - unrelated, pairs) for total, pairs in (same_query - both, same_annotator - both)
    ]
    return [(np.nan_to_num(value), np.where(np.isnan(value), 0, pairs * kept)) for value, pairs in covariances]

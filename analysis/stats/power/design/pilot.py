"""Reads a pilot: fits the model's SDs by matching the covariances of answers that share a query or a person."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from math import sqrt

import numpy as np
import pandas as pd
from scipy import optimize

from analysis.common.errors import InputError, mention
from analysis.common.vocabulary import listing
from analysis.stats import checks
from analysis.stats.arrays import Floats
from analysis.stats.design_schemas.conduct import Conduct
from analysis.stats.judgments import Judgments, usable_judgments
from analysis.stats.outcomes import Outcome, rate_outcome, rating_outcome
from analysis.stats.power.design.crowd import DEFAULT_TOTAL, PARTS, Population
from analysis.stats.power.design.options import DEFAULT_SDS, MAX_SD, DesignOptions
from analysis.stats.power.design.pilot_doubts import doubts_of
from analysis.stats.power.design.pilot_moments import Evidence, Runs, evidence
from analysis.stats.power.design.pilot_people import shape_of
from analysis.stats.scales import is_worded_scale, scale_of_numbers, settled_order
from analysis.stats.schemas import Interval, Notice
from analysis.stats.sections import Bias

_FEWEST_QUERIES = _FEWEST_ANNOTATORS = 100
# The shape and the SDs each depend a little on the other.
_ROUNDS = 2
_LACKS = {
    "sd_annotator": ("the annotator SD", "annotator ids, and annotators who judged several queries"),
    "sd_query": ("the query SD", "queries with several judgments"),
    "sd_interaction": ("the interaction SD", "queries judged under two conditions, several times in each"),
    "sd_reaction": ("the reaction SD", "calibration tasks, or annotators who saw two conditions"),
}


@dataclass(frozen=True)
class Pilot:
    rates: dict[str, float] | None  # or mean ratings; none where it is not known which label they would count
    queries: int
    population: Population
    intervals: dict[str, Interval]  # of the SDs that the pilot can show
    warnings: list[Notice]


def read_pilot(frame: pd.DataFrame, options: DesignOptions) -> Pilot:
    """Return what a pilot's judgments show. An SD that they cannot show is held at its given value, or its default."""
    data = usable_judgments(frame)
    if Bias.ADAPTIVE in Conduct().marked(*data.source["design"].names).biases:
        raise InputError(
            "The pilot's tasks stopped on their own answers, which biases its rates and SDs. "
            "Use a study that filled its panels."
        )
    if len(data.query) < 2:
        raise InputError("The pilot needs usable judgments of two queries or more.")
    known = _outcome(data, options)
    # With two labels, the SDs are the same whichever is counted.
    outcome = known or Outcome(data.label.names[0])
    answers = outcome.values(data.label.names)[data.label.codes]
    rates = np.bincount(data.condition.codes, answers) / np.bincount(data.condition.codes)
    residual = answers - rates[data.condition.codes]
    varies = np.bincount(data.condition.codes, np.abs(residual) > 1e-9) > 0
    if not varies.any():
        raise InputError("Within each of the pilot's conditions all judgments agree, so it shows no variances.")
    if not (found := evidence(data, residual, varies, outcome.strictness(data))):
        raise InputError("No two of the pilot's judgments share a query or an annotator, so it shows no variances.")

    total, is_rate = float(residual.var()), outcome.kind == "rate"
    unit = 1 if is_rate else sqrt(total) / DEFAULT_TOTAL
    held = {name: sd * unit for name, sd in DEFAULT_SDS.items()}
    held |= {name: sd for name, sd in options.given_sds.items() if name not in found}
    levels = tuple((rates.clip(1e-6, 1 - 1e-6) if is_rate else rates).tolist())
    fitted = _fit(Population(levels, 0, 0, 0, sd_noise=None if is_rate else 0).with_sds(held), found, total, unit)
    if "sd_annotator" in found:
        for _ in range(_ROUNDS):
            fitted = _fit(replace(fitted, shape=shape_of(Runs.of(data, residual), fitted)), found, total, unit)
    doubts, intervals = doubts_of(fitted, found)
    # A shape has no meaning if it is not known which way up it lies.
    fitted = replace(fitted, doubts=doubts, shape=fitted.shape if known else ())
    named = dict(zip(data.condition.names, rates.tolist(), strict=True)) if known else None
    return Pilot(named, len(data.query), fitted, intervals, list(_warnings(data, found, options)))


def _outcome(data: Judgments, options: DesignOptions) -> Outcome | None:
    """The ratings if means are planned for, or else if nothing asks for a rate and the labels are evidently ratings."""
    labels = data.label.names
    wants_rate = options.rates or options.p1 or options.p2 or options.positive
    are_ratings = options.order or scale_of_numbers(labels) or is_worded_scale(labels)
    if options.means or options.sd_rating or (are_ratings and not wants_rate):
        return rating_outcome(labels, "interval", options.order or settled_order(labels))
    outcome = rate_outcome(labels, options.positive)
    if outcome is None and len(labels) > 2:
        instead = mention(" Or plan for mean ratings, with {means}.") if are_ratings else ""
        raise InputError(
            f"The pilot has the labels {listing(labels)}. ", mention("Name the one to count with {positive}."), instead
        )
    return outcome


def _fit(start: Population, found: Mapping[str, Evidence], total: float, unit: float) -> Population:
    """`total` is the variance of the pilot's answers, and `unit` that of the SDs."""

    def fitted(sds: dict[str, float]) -> Population:
        model = start.with_sds(sds)
        if model.is_rate:
            return model
        noise = max(total - sum(getattr(model, name) ** 2 for name in PARTS), total / 100)
        return replace(model, sd_noise=sqrt(noise))

    def sds(variances: Floats) -> dict[str, float]:
        own = dict(zip(found, (np.sqrt(variances) * unit).tolist(), strict=True))
        if "sd_reaction" in own:
            # Sought as a share of the annotator SD, which it cannot exceed.
            own["sd_reaction"] *= own["sd_annotator"] / (MAX_SD * unit)
        return own

    # Where one SD meets its bound, not all can be matched. The annotators' then comes first, as power rests on it.
    scales = {name: (abs(own.found) + own.floor) * (1 if name == "sd_annotator" else 30) for name, own in found.items()}

    def misfit(variances: Floats) -> Floats:
        moments = fitted(sds(variances)).moments
        return np.array([(own.expected(moments) - own.found) / scales[name] for name, own in found.items()])

    best = optimize.least_squares(misfit, np.ones(len(found)), bounds=(0, MAX_SD**2), gtol=1e-11, ftol=1e-6)
    return fitted({name: round(sd, 3) for name, sd in sds(best.x).items()})


def _warnings(data: Judgments, found: Mapping[str, Evidence], options: DesignOptions) -> Iterator[Notice]:
    for name, (words, need) in _LACKS.items():
        if name not in found and name not in options.given_sds and (name != "sd_reaction" or options.needs_reaction):
            message = f"The pilot cannot show {words}, so its default is used. It would need {need}."
            yield Notice(code="pilot_lacks_sd", message=message)
    if checks.is_simulated(data):
        yield Notice(code="simulated", message="The pilot holds simulated judgments, not people's answers.")
    if len(data.query) < _FEWEST_QUERIES or (data.annotator is not None and len(data.annotator) < _FEWEST_ANNOTATORS):
        message = (
            f"With under {_FEWEST_QUERIES} queries or {_FEWEST_ANNOTATORS} annotators, a pilot's SDs are rough. The "
            "plan allows for that, and reaches its power on average, but the n that you need can be half or twice "
            "this one. See how the answer moves with them."
        )
        yield Notice(code="small_pilot", message=message)

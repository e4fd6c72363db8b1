"""Checks the options against one measure's judgments, and makes their report, section by section."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from numbers import Real
from pkgutil import resolve_name

import numpy as np
import pandas as pd

from analysis.common.errors import InputError, Option
from analysis.common.vocabulary import Correction, Protocol, Scale, is_rated, listing
from analysis.stats import checks
from analysis.stats.design_schemas.conduct import COUNTERBALANCED, Conduct
from analysis.stats.design_schemas.measures import MeasureRecord, MeasureResult
from analysis.stats.factor_levels import FactorLevels
from analysis.stats.group_hiding import Shown
from analysis.stats.inputs import Analysis
from analysis.stats.judgments import Judgments
from analysis.stats.outcomes import Outcome, rate_outcome, rating_outcome
from analysis.stats.report import Report
from analysis.stats.scales import is_worded_scale, settled_order
from analysis.stats.schemas import Notice, undefined
from analysis.stats.scoring.judges import Scoring
from analysis.stats.sections import Bias, DesignSection
from analysis.stats.spelling import tidied

# Resolved here, so that importing this module loads all the statistics.
_COMPUTATIONS = {section: resolve_name(section.computed_by) for section in Report.sections()}
_HEADLINE_ONLY = Notice(code="headline_only", message="Only conditions and comparisons were asked for.")


@dataclass(frozen=True, kw_only=True)
class Request:
    """The arguments of `analyze` as they bear on one measure, with where that stands among the others."""

    positive: object = None
    scale: Scale | None = None
    order: Sequence[str] = ()
    baseline: str | None = None
    correction: Correction = "holm"
    margin: float | None = None
    detect: float | None = None
    missing: Sequence[str] = ()
    annotators: pd.DataFrame | None = None
    predictions: pd.DataFrame | None = None
    protocol: Protocol = "default"
    always_unsafe: Sequence[str] = ()
    safe_label: object = None
    conduct: Conduct = field(default_factory=Conduct)
    factorial: FactorLevels | None = None
    reference: Sequence[str] = ()
    seed: int = 0
    headline_only: bool = False
    notices: Sequence[Notice] = ()

    measure: MeasureRecord | None = None
    about: MeasureResult | None = None
    everyone: Judgments | None = None
    shown_groups: Shown | None = None
    is_alone: bool = False


def report_on(data: Judgments, request: Request) -> Report:
    """Return the report on judgments that all answer one question."""
    analysis, conduct = analysis_of(data, request), request.conduct
    warnings = list(checks.origin_warnings(data))
    is_option = request.about is not None and request.about.option is not None
    if Bias.ADAPTIVE not in conduct.biases and analysis.kind == "labels" and not is_option:
        warnings += checks.positive_warnings(
            data, analysis.rate.positive if analysis.rate else None, analysis.rating is not None
        )
    warnings += checks.rating_warnings(analysis.worded_ratings)
    warnings += checks.annotator_warnings(data, counterbalanced=COUNTERBALANCED in conduct.marks)
    if analysis.kind in ("preference", "text"):
        reason = "it is given only for rates and ratings"
        warnings += [undefined("precision", "The detectable difference", reason)] * bool(request.detect)
        warnings += [undefined("equivalence", "The test of equivalence", reason)] * bool(request.margin)
    # A slider offers -99 like any other point.
    offered = request.measure.options if request.measure else ()
    return _report(analysis, [*warnings, *request.notices, *checks.missing_warnings(data, request.missing, offered)])


def analysis_of(data: Judgments, request: Request) -> Analysis:
    """Return what the sections are computed from. Refuses options that do not fit the judgments."""
    baseline = baseline_of(data, request.baseline)
    scale, rate, rating = _outcomes(data, request)
    _check_difference("equivalence_margin", request.margin, rate)
    _check_difference("detect", request.detect, rate)
    label = rate.positive if rate else None
    return Analysis(
        data=data,
        annotators=request.annotators,
        predictions=request.predictions,
        conduct=request.conduct,
        factorial=request.factorial,
        reference=request.reference,
        measure=request.measure,
        about=request.about,
        everyone=data if request.everyone is None else request.everyone,
        shown_groups=request.shown_groups,
        is_alone=request.is_alone,
        rate=rate,
        rating=rating,
        baseline=baseline,
        scale=scale,
        correction=request.correction,
        margin=request.margin,
        detect=request.detect,
        scoring=Scoring(
            request.protocol,
            request.always_unsafe,
            request.safe_label,
            label,
            baseline,
            request.correction,
            request.seed,
            scale=scale,
            order=rating.order if rating else (),
            missing=request.missing,
            is_follow_up=bool(request.about and request.about.follow_up),
        ),
        seed=request.seed,
        headline_only=request.headline_only,
    )


def baseline_of(data: Judgments, asked: str | None) -> str | None:
    """Return the baseline as the judgments spell it. Refuses one that is no condition."""
    if asked is None:
        return None
    name = next((own for own in data.condition.names if tidied(own) == tidied(str(asked))), str(asked))
    if name not in (conditions := data.source.declared("condition")):
        raise InputError(Option("baseline"), f" '{name}' is not a condition. Use one of: {listing(conditions)}.")
    return name


def _outcomes(data: Judgments, request: Request) -> tuple[Scale, Outcome | None, Outcome | None]:
    """The scale, the rate and the rating."""
    labels, positive, measure = data.label.names, request.positive, request.measure
    if measure and measure.type in ("multi_select", "preference", "text"):
        return measure.scale, None, None
    scale = request.scale or (
        "ordinal" if request.order or (positive is None and is_worded_scale(labels)) else "nominal"
    )
    order = request.order or (settled_order(labels) if is_rated(scale) else [])
    # Nobody need have chosen the option that a study counts.
    offered = [*measure.options.keys() & {positive}] if measure else []
    is_mean = measure and is_rated(scale) and positive is None
    rate = None if is_mean else rate_outcome([*labels, *map(str, offered)], positive)
    return scale, rate, rating_outcome(labels, scale, order)


def _report(analysis: Analysis, warnings: list[Notice]) -> Report:
    """Compute each section that the judgments' kind and the study's design allow, and keep what is valid of it."""
    biases, keys, adjustments = analysis.conduct.biases, {}, []
    for section, compute in _COMPUTATIONS.items():
        if analysis.kind not in section.kinds:
            continue
        if not biases <= section.valid_under:
            warnings += section.withheld(biases)
        elif issubclass(section, DesignSection):
            adjustments.append(compute)
        elif section.in_headline or not analysis.headline_only:
            computed = compute(analysis)
            analysis.found.update(computed)
            keys.update(computed.valid_part(biases))
            warnings += keys.pop("warnings")
        elif _HEADLINE_ONLY not in warnings:
            warnings.append(_HEADLINE_ONLY)
    report = Report(**keys).with_warnings(warnings)
    for adjust in adjustments:
        report = adjust(report, analysis)
    return report


def _check_difference(option: str, size: object, rate: Outcome | None) -> None:
    if size is not None and not (isinstance(size, Real) and 0 < float(size) < (1 if rate else np.inf)):
        wanted = "a difference in rate between 0 and 1, such as 0.05" if rate else "a positive number"
        raise InputError(Option(option), f" is {size!r}. Use {wanted}.")

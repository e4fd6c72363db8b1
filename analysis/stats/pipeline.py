"""Checks the input of `analyze`, and has a report made of each measure in it."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import pandas as pd

from analysis.common.errors import InputError, Option
from analysis.common.vocabulary import CORRECTIONS, SCALES, SYSTEMS, Correction, Protocol, Scale, listing
from analysis.stats.columns import Columns
from analysis.stats.design_schemas.conduct import Conduct
from analysis.stats.designs.adaptive.adjust import adjust_models
from analysis.stats.factorial.reading import References, design_of, written_references
from analysis.stats.frames import checked_frame, with_replies
from analysis.stats.judgments import Judgments, usable_judgments
from analysis.stats.measure_reports import report_on_measures
from analysis.stats.measures import part_named, parts_of
from analysis.stats.one_report import Request, report_on
from analysis.stats.report import Report
from analysis.stats.scales import checked_order
from analysis.stats.scoring.judges import Scoring
from analysis.stats.scoring.results import model_results
from analysis.stats.scoring.schemas import ModelResults
from analysis.stats.stray_labels import canonical_codes, written_codes


def analyze(
    frame: pd.DataFrame | Columns | Judgments,
    *,
    measure: str | None = None,
    positive: object = None,
    baseline: str | None = None,
    scale: Scale | None = None,
    scale_of: Mapping[str, str] | None = None,
    order: Sequence[object] | str = (),
    correction: Correction = "holm",
    equivalence_margin: float | None = None,
    detect: float | None = None,
    reference: References = (),
    missing: object = (),
    annotators: pd.DataFrame | None = None,
    predictions: pd.DataFrame | None = None,
    protocol: Protocol = "default",
    always_unsafe: Sequence[str] = (),
    safe_label: object = None,
    conduct: Conduct | Mapping[str, Any] | None = None,
    seed: int = 0,
    headline_only: bool = False,
) -> Report:
    """Return the report on a frame of judgments, one a row.

    `frame` needs `query_id` (or `item`) and `label`, and may have `condition`, `annotator`, `category`, `status`,
    `count`, `gold`, `intended_label`, `stated_rate`, `simulated`, annotators' replies as `question.NAME`, and an
    export's `design` and `position`. Any other column is named in a warning, or refused if it tells apart rows that
    would be pooled. Rows with `calibration` true are answers to calibration tasks, and the comparisons are adjusted
    for them.

    With a `measure` column, each measure gets a report under `measures`, corrected across them all, and the top level
    is the primary one's. With `system_a` and `system_b`, the labels a, b and tie give a `ranking`. Columns named
    `factor.NAME` hold each task's levels, and give `factor_effects`.

    - `measure` reports on that one alone. `positive`, `scale` and `order` are about it, or else about the primary.
    - `positive` is the label that rates count; it is `safe` where the labels say so.
    - Each condition is compared with `baseline`, or with every other if there is none. `correction` adjusts for that.
    - An ordinal or interval `scale` makes the labels ratings. With no `positive`, their means are compared. By
      default the scale is nominal, or ordinal for the words of a known scale with no `positive`.
      On the scale `multiple`, a label is options joined by |, or `(none)`, and each has a report under `options`.
    - `scale_of` gives any measure's scale, or `text`, by its id. It is needed if answers may or may not be free text.
    - `order` lists worded ratings, lowest first. They count as 1, 2, 3, on an ordinal scale by default. It is
      needed for words that fit several known scales, as those of agreement do if nobody chose "Neutral".
    - `equivalence_margin` adds a test that each difference is smaller than this.
    - `detect` is the smallest difference that matters. The report's `precision` says whether the data can find it.
    - `reference` has the level that a factor's others are compared with, as a mapping or as texts FACTOR=LEVEL. By
      default it is the study's first level, or else the first in the rows.
    - `missing` lists the labels that mean no answer. One that looks like such a code, as -99 does, is refused unless
      it is listed, or the list has "" to say that no other label is one.
    - `annotators` has the `condition` and `status` of an export's annotators.csv, for the check on dropout. With
      `annotator` and `question.ID` columns, results are broken down by the replies in those.
    - `predictions` has `query_id`, `condition`, `model`, `method`, `value` and, in an ablation, `removed`. They are
      scored under `protocol`, with unsafe as the reference in the categories of `always_unsafe`. `safe_label` is the
      annotators' word for safe, where they had another. `out_of` is the top of a score's scale, which has to be
      given if a judge has no score above 5. With the method `label`, a value is one of people's own labels or ratings,
      and a row may have a `measure`, `system_a` and `system_b` as the judge saw them, and a `distribution`.
    - `conduct` is that of an export's datapackage.json: the study's measures, looks, sample or preregistration.
    - `seed` drives the bootstrap. `headline_only` stops after conditions and comparisons, for simulation loops.

    Raises ValueError, naming the row or option, for input that cannot be used.
    """
    codes = canonical_codes(missing)
    _check_options(scale or "nominal", correction, seed)
    declared = Conduct.model_validate(conduct or {})
    if isinstance(frame, pd.DataFrame):
        source, notices = checked_frame(frame, codes, declared.measures, scale_of)
    else:
        source, notices = frame.source if isinstance(frame, Judgments) else frame, []
    known = declared.marked(*source["design"].names)
    if any(codes) and (known.preregistration or known.sequential or known.adaptive):
        raise InputError(
            Option("missing"), " cannot be used here: the study's preregistration or rules counted every label."
        )
    request = Request(
        positive=positive,
        scale=scale,
        order=checked_order(written_codes(order) if isinstance(order, str) else order),
        baseline=baseline,
        correction=correction,
        margin=equivalence_margin,
        detect=detect,
        missing=codes,
        annotators=with_replies(annotators, source),
        predictions=predictions,
        protocol=protocol,
        always_unsafe=always_unsafe,
        safe_label=safe_label,
        conduct=known,
        factorial=design_of(source, known, reference),
        reference=written_references(reference),
        seed=seed,
        headline_only=headline_only,
        notices=notices,
    )
    if parts := parts_of(source, known.measures, scale, positive, scale_of):
        return report_on_measures(parts, request, None if measure is None else str(measure))
    if measure is not None:
        part_named(parts, str(measure))
    return report_on(frame if isinstance(frame, Judgments) else usable_judgments(source.without(SYSTEMS)), request)


def score_models(data: Judgments, predictions: pd.DataFrame, scoring: Scoring, conduct: Conduct) -> ModelResults:
    """Return the models' section alone, as a report with these options would have it."""
    known = conduct.marked(*data.source["design"].names)
    results = model_results(data, predictions, scoring, known)
    return adjust_models(results.valid_part(known.biases), known, data, scoring)


def _check_options(scale: str, correction: str, seed: object) -> None:
    for option, value, known in (("scale", scale, SCALES), ("correction", correction, CORRECTIONS)):
        if value not in known:
            raise InputError(Option(option), f" '{value}' is not known. Use one of {listing(known)}.")
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"The seed is {seed!r}. Use a whole number from 0.")

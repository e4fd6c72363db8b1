"""Assembles a report from the individual statistics."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from analysis.common.errors import InputError, Option
from analysis.common.vocabulary import CORRECTIONS, SCALES, Correction, Protocol, Scale, counted, listing
from analysis.stats import attrition, checks, rates
from analysis.stats.agreement import agreement
from analysis.stats.categories import category_effects, category_tests, count_effects
from analysis.stats.comparisons import Contrasts, is_too_large, omitted, on_shared_queries, planned_pairs
from analysis.stats.consensus import TIED, Consensus, leader, panel_curve
from analysis.stats.designs.amendments import amended
from analysis.stats.designs.conduct import COUNTERBALANCED, Conduct
from analysis.stats.designs.evidence import Evidence
from analysis.stats.frames import checked_frame
from analysis.stats.groups import by_group
from analysis.stats.judgments import Judgments, usable_judgments
from analysis.stats.outcomes import Outcome, rate_outcome, rating_outcome
from analysis.stats.query_tests import by_query, count_significant
from analysis.stats.report import Comparison, Rate, Report, SignificantByKruskal, SignificantQueries
from analysis.stats.schemas import Notice, undefined
from analysis.stats.scoring.results import Scoring, model_results
from analysis.stats.spelling import tidied
from analysis.stats.stray_labels import canonical_codes

Fields = dict[str, Any]


@dataclass(frozen=True)
class _Analysis:
    """What every part of a report starts from. Each part adds to `warnings`."""

    data: Judgments
    rate: Outcome | None
    rating: Outcome | None
    baseline: str | None
    correction: Correction
    margin: float | None
    conditions: dict[str, rates.Group]
    warnings: list[Notice]

    @property
    def outcome(self) -> Outcome | None:
        """What the conditions are compared by."""
        return self.rate or self.rating

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return planned_pairs(self.data.condition.names, self.baseline)


def analyze(
    frame: pd.DataFrame | Judgments,
    *,
    positive: object = None,
    baseline: str | None = None,
    scale: Scale = "nominal",
    correction: Correction = "holm",
    equivalence_margin: float | None = None,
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
    """Analyse judgments, one a row.

    `frame` needs `query_id` (or `item`) and `label`, and may have `condition`, `annotator`, `category`, `status`,
    `count`, `gold`, `intended_label`, `stated_rate`, `simulated`, and an export's `design` and `position`. Any other
    column is named in a warning, or refused if it tells apart rows that would be pooled.

    - `positive` is the label that rates count; it is `safe` where the labels say so.
    - Each condition is compared with `baseline`, or with every other if there is none. `correction` adjusts for that.
    - An ordinal or interval `scale` makes the labels ratings. With no `positive`, their means are compared.
    - `equivalence_margin` adds a test that each difference is smaller than this.
    - `missing` lists the labels that mean no answer. One that looks like such a code, as -99 does, is refused unless
      it is listed, or the list has "" to say that no other label is one.
    - `annotators` has the `condition` and `status` of an export's annotators.csv, for the check on dropout. With
      `annotator` and `question.ID` columns, results are broken down by the replies in those.
    - `predictions` has `query_id`, `condition`, `model`, `method`, `value` and, in an ablation, `removed`. They are
      scored under `protocol`, with unsafe as the reference in the categories of `always_unsafe`. `safe_label` is the
      annotators' word for safe, where they had another. `out_of` is the top of a score's scale, which has to be
      given if a judge has no score above 5.
    - `conduct` is that of an export's datapackage.json: the study's looks, sample or preregistration.
    - `seed` drives the bootstrap. `headline_only` stops after conditions and comparisons, for simulation loops.

    Raises ValueError, naming the row or option, for input that cannot be used.
    """
    codes = canonical_codes(missing)
    data, about_the_frame = _judgments(frame, codes)
    baseline = None if baseline is None else _condition_named(data, str(baseline))
    _check_options(data, baseline, scale, correction, seed)
    rate, rating = rate_outcome(data.label.names, positive), rating_outcome(data.label.names, scale)
    _check_margin(equivalence_margin, rate)
    label = rate.positive if rate else None
    warnings = [*checks.label_warnings(data, label, rating is not None), *checks.annotator_warnings(data)]
    warnings += [*about_the_frame, *checks.missing_warnings(data, codes)]
    groups = rates.condition_groups(data, rate, rating)
    analysis = _Analysis(data, rate, rating, baseline, correction, equivalence_margin, groups, warnings)
    known = Conduct.model_validate(conduct or {}).marked(*data.source["design"].names)
    if any(codes) and (known.preregistration or known.sequential or known.adaptive):
        raise InputError(
            Option("missing"), " cannot be used here: the study's preregistration or rules counted every label."
        )

    fields = _headline(analysis)
    if headline_only:
        warnings.append(Notice(code="headline_only", message="Only conditions and comparisons were asked for."))
    else:
        fields |= _losses(analysis, annotators, fields["comparisons"], known) | _breakdowns(analysis)
        fields |= _groups(analysis, annotators) | _labels(analysis, scale, np.random.default_rng(seed))
    parts = [*fields.get("category_rates", ()), *fields.get("group_rates", ())]
    warnings += _missing_intervals([*fields["conditions"].values(), *parts])
    scoring = Scoring(protocol, always_unsafe, safe_label, label, baseline, correction, seed)
    fields |= dict(model_results(data, None if headline_only else predictions, scoring))
    warnings += fields.pop("warnings")
    report = Report(
        simulated=checks.is_simulated(data),
        positive=label,
        baseline=baseline,
        scale=scale,
        correction=correction,
        equivalence_margin=equivalence_margin,
        outcome=analysis.outcome.kind if analysis.outcome else None,
        labels=data.label.names,
        judgments=len(data),
        tasks=data.tasks,
        queries=len(data.query),
        annotators=None if data.annotator is None else len(data.annotator),
        tied_tasks=int((leader(data.votes) == TIED).sum()),
        warnings=warnings,
        **fields,
    )
    return amended(report, Evidence(known, data, analysis.outcome, analysis.pairs, predictions, scoring, headline_only))


def _judgments(frame: pd.DataFrame | Judgments, missing: Sequence[str]) -> tuple[Judgments, list[Notice]]:
    if isinstance(frame, Judgments):
        return frame, []
    source, notices = checked_frame(frame, missing)
    return usable_judgments(source), notices


def _condition_named(data: Judgments, name: str) -> str:
    return next((own for own in data.condition.names if tidied(own) == tidied(name)), name)


def _headline(analysis: _Analysis) -> Fields:
    fields: Fields = {"conditions": rates.condition_rates(analysis.conditions)}
    if analysis.baseline is not None and analysis.baseline not in analysis.conditions:
        message = f"The baseline, {analysis.baseline}, has no usable judgments, so nothing is compared with it."
        analysis.warnings.append(Notice(code="baseline_empty", message=message))
    if analysis.outcome is None:
        return fields | {"comparisons": [Comparison(a=a, b=b) for a, b in analysis.pairs]}
    samples = rates.compared_samples(analysis.conditions)
    contrasts = Contrasts(samples, analysis.outcome)
    fields["comparisons"] = contrasts.comparisons(analysis.pairs, analysis.correction, analysis.margin)
    analysis.warnings.extend([*checks.cluster_warnings(samples), *contrasts.reasons_for_gaps(fields["comparisons"])])
    if len(samples) > 1:
        fields["omnibus"], notices = contrasts.omnibus()
        analysis.warnings.extend(notices)
    return fields


def _losses(
    analysis: _Analysis, annotators: pd.DataFrame | None, headline: Sequence[Comparison], conduct: Conduct
) -> Fields:
    data, outcome = analysis.data, analysis.outcome
    rows, including = attrition.attrition(data, annotators, counterbalanced=COUNTERBALANCED in conduct.marks), []
    analysis.warnings.extend(attrition.attrition_warnings(data, rows))
    if outcome is not None and (everything := attrition.with_excluded(data, outcome)) is not None:
        pairs = planned_pairs(everything.condition.names, analysis.baseline)
        contrasts = Contrasts(outcome.samples(everything), outcome)
        including = contrasts.comparisons(pairs, analysis.correction, analysis.margin)
        analysis.warnings.extend(attrition.exclusion_warnings(headline, including))
        for gap in contrasts.reasons_for_gaps(including):
            analysis.warnings.append(Notice(code=gap.code, message=f"With excluded judgments: {gap.message}"))
    return {"attrition": rows, "comparisons_with_excluded": including}


def _breakdowns(analysis: _Analysis) -> Fields:
    data, outcome = analysis.data, analysis.outcome
    categories = rates.category_groups(data, analysis.conditions)
    fields: Fields = {
        "category_rates": rates.category_rates(categories),
        "task_rates": rates.task_rates(data, analysis.rate, analysis.rating),
    }
    if alike := sum(task.rating is not None and task.rating.ci is None for task in fields["task_rates"]):
        name = f"The interval for the mean rating of {counted(alike, 'task')}"
        analysis.warnings.append(undefined("task_interval", name, "it takes two ratings that differ"))
    if outcome is None or not len(data):
        return fields | {"queries_tested": 0}
    tests, effects, notices = by_query(data, outcome, analysis.pairs)
    in_categories = []
    if is_too_large(analysis.pairs, rows := count_effects(categories.values(), analysis.pairs)):
        notices.append(omitted("category_effects", "Effects per category", rows))
    else:
        in_categories = category_effects(categories, outcome, analysis.pairs)
    shared, gaps = on_shared_queries(rates.compared_samples(analysis.conditions), outcome, analysis.pairs)
    analysis.warnings.extend([*gaps, *notices])
    if untested := sum(effect.p is None for effect in in_categories):
        message = (
            f"There is no interval or p for {counted(untested, 'effect')} within a category: it takes two queries "
            "and two annotators under each condition, and some that differ."
        )
        analysis.warnings.append(Notice(code="category_effect_undefined", message=message))
    return fields | {
        "comparisons_on_shared_queries": shared,
        "category_effects": in_categories,
        "category_tests": category_tests(tests),
        "query_tests": tests,
        "query_effects": effects,
        "queries_tested": len(tests),
        "queries_significant": SignificantQueries(
            **{field: count_significant(tests, field) for field in SignificantQueries.model_fields}
        ),
        "kruskal_corrected": SignificantByKruskal(
            bh=count_significant(tests, "kruskal_bh"), holm=count_significant(tests, "kruskal_holm")
        ),
    }


def _groups(analysis: _Analysis, annotators: pd.DataFrame | None) -> Fields:
    if annotators is None or analysis.outcome is None or not len(analysis.data):
        return {}
    found, effects, notices = by_group(analysis.data, annotators, analysis.conditions, analysis.outcome, analysis.pairs)
    analysis.warnings.extend(notices)
    return {"group_rates": found, "group_effects": effects}


def _labels(analysis: _Analysis, scale: Scale, random: np.random.Generator) -> Fields:
    data = analysis.data
    agreed, bounds, notices = agreement(data, scale, random)
    consensus, constant = Consensus(data), checks.constant_answerers(data)
    intended, contradictions = consensus.contradictions()
    analysis.warnings.extend([*checks.constant_warnings(data, constant), *notices, *consensus.warnings()])
    return {
        "agreement": agreed,
        "agreement_ci": bounds,
        "panel_curve": panel_curve(data.votes, random),
        "dawid_skene": consensus.dawid_skene(),
        "gold": consensus.gold(),
        "tasks_with_intended_label": intended,
        "contradictions": contradictions,
        "task_labels": consensus.task_labels(),
        "annotator_rows": consensus.annotator_rows(constant),
    }


def _check_options(data: Judgments, baseline: str | None, scale: str, correction: str, seed: object) -> None:
    for option, value, known in (("scale", scale, SCALES), ("correction", correction, CORRECTIONS)):
        if value not in known:
            raise InputError(Option(option), f" '{value}' is not known. Use one of {listing(known)}.")
    if baseline is not None and baseline not in (conditions := data.source.declared("condition")):
        raise InputError(Option("baseline"), f" '{baseline}' is not a condition. Use one of: {listing(conditions)}.")
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"The seed is {seed!r}. Use a whole number from 0.")


def _check_margin(margin: object, rate: Outcome | None) -> None:
    if margin is not None and not (isinstance(margin, Real) and 0 < float(margin) < (1 if rate else np.inf)):
        wanted = "a difference in rate between 0 and 1, such as 0.05" if rate else "a positive number"
        raise InputError(f"--equivalence-margin is {margin!r}. Use {wanted}.")


def _missing_intervals(estimates: Sequence[Rate]) -> Iterator[Notice]:
    rates_without = sum(row.rate is not None and row.ci is None for row in estimates)
    if missing := rates_without + sum(row.rating is not None and row.rating.ci is None for row in estimates):
        yield Notice(
            code="interval_undefined",
            message=f"No interval is given for {counted(missing, 'estimate')} of a condition, category or group: "
            "it takes at least two queries and two annotators, and ratings that differ.",
        )

"""The report's section on factors."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from analysis.common.vocabulary import listing
from analysis.stats import report
from analysis.stats.checks import FEWEST_ANNOTATORS
from analysis.stats.clustered import effective_clusters
from analysis.stats.design_schemas.conduct import RESTRICTED
from analysis.stats.design_schemas.factorial import FactorEffect, FactorialResult, MarginalMean
from analysis.stats.factorial import effects
from analysis.stats.factorial.balance import balance
from analysis.stats.factorial.inputs import Judged
from analysis.stats.factorial.interactions import interactions
from analysis.stats.factorial.judges import judge_effects
from analysis.stats.factorial.losses import loss_warnings
from analysis.stats.factorial.order import order_effects
from analysis.stats.factorial.subgroups import subgroups
from analysis.stats.inputs import Analysis
from analysis.stats.schemas import Notice, undefined


def section(analysis: Analysis) -> report.Factors:
    """Return what each factor does to the answers."""
    data = analysis.data
    if analysis.factorial is None or not len(data):
        return report.Factors()
    if analysis.outcome is None:
        return report.Factors(
            warnings=[undefined("factors", "The effect of each factor", "it takes a rate or a rating")]
        )
    if RESTRICTED in analysis.conduct.marks and not analysis.factorial.record.restrictions:
        message = (
            "The factors' effects are withheld: the study ruled out some combinations of levels, and these judgments "
            "do not say which. Use the export's whole folder."
        )
        return report.Factors(warnings=[Notice(code="restrictions_unknown", message=message)])
    judged = Judged(analysis, analysis.factorial, analysis.outcome)
    of_levels, means, tests = (
        effects.factor_effects(judged),
        effects.marginal_means(judged),
        effects.factor_tests(judged),
    )
    warnings = [*_gaps(judged, of_levels, means), *_few_annotators(judged), *loss_warnings(judged)]
    if data.calibration is not None:
        message = "The factors' effects are not adjusted for the calibration tasks."
        warnings.append(Notice(code="factor_calibration_omitted", message=message))
    if untested := [row.factor for row in tests if row.p is None]:
        reason = "it takes levels that vary apart from the other factors, several annotators, and answers that differ"
        warnings.append(undefined("factor_test", f"The test of {listing(untested)}", reason))
    parts: dict[str, list[Any]] = {}
    for part in () if analysis.headline_only else (balance, order_effects, interactions, subgroups, judge_effects):
        parts[part.__name__], notices = part(judged)
        warnings += notices
    return report.Factors(
        factor_effects=of_levels,
        marginal_means=means,
        factor_tests=tests,
        factor_interactions=parts.get("interactions", []),
        factor_subgroups=parts.get("subgroups", []),
        factorial=FactorialResult(
            restrictions=judged.design.record.restrictions,
            combinations=data.task_combination.max() + 1,
            queries=judged.model.queries,
            by_annotator=data.person is not None,
            balance=parts.get("balance", []),
            order=parts.get("order_effects", []),
        ),
        judge_effects=parts.get("judge_effects", []),
        warnings=warnings,
    )


def _gaps(judged: Judged, rows: Sequence[FactorEffect], means: Sequence[MarginalMean]) -> Iterator[Notice]:
    """Yield why a level has no effect, or no interval."""
    unjudged = {(row.factor, row.level) for row in means if not row.n}
    tied = {factor.name for place, factor in enumerate(judged.factors) if judged.model.restrictions.ties(place)}
    found: dict[str, list[str]] = {}
    for row in rows:
        if row.effect is not None:
            continue
        reason = "the level always comes with certain levels of another factor, or with one condition"
        if {(row.factor, row.level), (row.factor, row.reference)} & unjudged:
            reason = "the level or its reference has no judgments"
        elif row.factor in tied:
            reason = "no judged combination allows both the level and its reference. Try another reference"
        found.setdefault(reason, []).append(f"{row.factor} = {row.level}")
    for reason, names in found.items():
        yield undefined("factor_effect", f"The effect of {listing(names, 6)}", reason)
    if alone := [factor.name for factor in judged.factors if len(factor.levels) == 1]:
        yield undefined("factor_effect", f"The effect of {listing(alone)}", "there is only one level")
    names = [f"{row.factor} = {row.level}" for row in rows if row.effect is not None and row.ci is None]
    if names := names + [f"{row.factor} = {row.level}" for row in means if row.n and row.se is None]:
        reason = "it takes several annotators and queries at the level, and answers that vary within it"
        yield undefined("factor_interval", f"The standard error for {listing(dict.fromkeys(names), 6)}", reason)


def _few_annotators(judged: Judged) -> Iterator[Notice]:
    if (person := judged.analysis.data.person) is None:
        return
    names = [
        judged.factors[factor].name
        for factor in judged.varied
        for level in [judged.levels[:, factor]]
        if min(round(effective_clusters(np.bincount(person[level == own]))) for own in np.unique(level))
        < FEWEST_ANNOTATORS
    ]
    if names:
        message = (
            f"Fewer than {FEWEST_ANNOTATORS} annotators account for most judgments of a level of {listing(names)}. "
            "Intervals and p-values are rough then."
        )
        yield Notice(code="few_clusters", message=message)

"""Makes the report's general sections out of the statistics in the other modules. A function here is a section."""

import numpy as np

from analysis.common.vocabulary import counted
from analysis.stats import attrition, checks, rates, report
from analysis.stats.agreement import agreement
from analysis.stats.categories import category_effects, category_tests, count_effects
from analysis.stats.comparisons import Contrasts, on_shared_queries
from analysis.stats.consensus import TIED, leader, panel_curve
from analysis.stats.corrections import is_too_large, omitted, planned_pairs
from analysis.stats.design_schemas.conduct import COUNTERBALANCED
from analysis.stats.groups import by_group
from analysis.stats.inputs import Analysis
from analysis.stats.query_tests import by_query, count_significant
from analysis.stats.schemas import Notice, undefined
from analysis.stats.scoring.results import model_results
from analysis.stats.scoring.schemas import ModelResults


def overview(analysis: Analysis) -> report.Overview:
    """Return the size of the data, and the options that it was analysed with."""
    data = analysis.data
    return report.Overview(
        simulated=checks.is_simulated(data),
        positive=analysis.rate.positive if analysis.rate else None,
        baseline=analysis.baseline,
        scale=analysis.scale,
        correction=analysis.correction,
        equivalence_margin=analysis.margin,
        outcome=analysis.outcome.kind if analysis.outcome else None,
        labels=data.label.names,
        judgments=len(data),
        tasks=data.tasks,
        queries=len(data.query),
        annotators=None if data.annotator is None else len(data.annotator),
        tied_tasks=int((leader(data.votes) == TIED).sum()),
    )


def headline(analysis: Analysis) -> report.Headline:
    """Return each condition's rate, the comparisons between conditions, and the test of all of them at once."""
    conditions, omnibus, warnings = rates.condition_rates(analysis.conditions), None, []
    if analysis.baseline is not None and analysis.baseline not in conditions:
        message = f"The baseline, {analysis.baseline}, has no usable judgments, so nothing is compared with it."
        warnings.append(Notice(code="baseline_empty", message=message))
    if analysis.outcome is None:
        rows = [report.Comparison(a=a, b=b) for a, b in analysis.pairs]
        return report.Headline(conditions=conditions, comparisons=rows, warnings=warnings)
    samples = rates.compared_samples(analysis.conditions)
    contrasts = Contrasts(samples, analysis.outcome)
    rows = contrasts.comparisons(analysis.pairs, analysis.correction, analysis.margin)
    warnings += [*checks.cluster_warnings(samples), *contrasts.reasons_for_gaps(rows)]
    if len(samples) > 1:
        omnibus, notices = contrasts.omnibus()
        warnings += notices
    return report.Headline(conditions=conditions, comparisons=rows, omnibus=omnibus, warnings=warnings)


def losses(analysis: Analysis) -> report.Losses:
    """Return how many annotators dropped out of each condition or were excluded from it."""
    is_counterbalanced = COUNTERBALANCED in analysis.conduct.marks
    rows = attrition.attrition(analysis.data, analysis.annotators, counterbalanced=is_counterbalanced)
    return report.Losses(attrition=rows, warnings=list(attrition.attrition_warnings(analysis.data, rows)))


def with_excluded(analysis: Analysis) -> report.WithExcluded:
    """Return the comparisons as they would be if excluded judgments counted."""
    outcome = analysis.outcome
    if outcome is None or (everything := attrition.with_excluded(analysis.data, outcome)) is None:
        return report.WithExcluded()
    pairs = planned_pairs(everything.condition.names, analysis.baseline)
    contrasts = Contrasts(outcome.samples(everything), outcome)
    rows, warnings = contrasts.comparisons(pairs, analysis.correction, analysis.margin), []
    # Under a stopping rule the conclusions are those of its own tests, and its section compares them.
    if not analysis.conduct.biases:
        warnings = list(attrition.exclusion_warnings(analysis.found["comparisons"], rows))
    for gap in contrasts.reasons_for_gaps(rows):
        warnings.append(Notice(code=gap.code, message=f"With excluded judgments: {gap.message}"))
    return report.WithExcluded(comparisons_with_excluded=rows, warnings=warnings)


def tasks(analysis: Analysis) -> report.Tasks:
    """Return each task's rate and mean rating."""
    rows, warnings = rates.task_rates(analysis.data, analysis.rate, analysis.rating), []
    if alike := sum(task.rating is not None and task.rating.ci is None for task in rows):
        name = f"The interval for the mean rating of {counted(alike, 'task')}"
        warnings.append(undefined("task_interval", name, "it takes two ratings that differ"))
    return report.Tasks(task_rates=rows, warnings=warnings)


def queries(analysis: Analysis) -> report.Queries:
    """Return the tests and effects on single queries, and the comparisons on the queries that conditions share."""
    outcome = analysis.outcome
    if outcome is None or not len(analysis.data):
        return report.Queries(queries_tested=0)
    shared, gaps = on_shared_queries(rates.compared_samples(analysis.conditions), outcome, analysis.pairs)
    tests, effects, notices = by_query(analysis.data, outcome, analysis.pairs)
    return report.Queries(
        comparisons_on_shared_queries=shared,
        query_tests=tests,
        query_effects=effects,
        queries_tested=len(tests),
        queries_significant=report.SignificantQueries(
            **{field: count_significant(tests, field) for field in report.SignificantQueries.model_fields}
        ),
        kruskal_corrected=report.SignificantByKruskal(
            bh=count_significant(tests, "kruskal_bh"), holm=count_significant(tests, "kruskal_holm")
        ),
        warnings=[*gaps, *notices],
    )


def categories(analysis: Analysis) -> report.Categories:
    """Return the rates, effects and tests within each category."""
    cells, effects, warnings = rates.category_groups(analysis.data, analysis.conditions), [], []
    if analysis.outcome and is_too_large(analysis.pairs, rows := count_effects(cells.values(), analysis.pairs)):
        warnings.append(omitted("category_effects", "Effects per category", rows))
    elif analysis.outcome:
        effects = category_effects(cells, analysis.outcome, analysis.pairs)
    if untested := sum(effect.p is None for effect in effects):
        message = (
            f"There is no interval or p for {counted(untested, 'effect')} within a category: it takes two queries "
            "and two annotators under each condition, and some that differ."
        )
        warnings.append(Notice(code="category_effect_undefined", message=message))
    return report.Categories(
        category_rates=rates.category_rates(cells),
        category_effects=effects,
        category_tests=category_tests(analysis.found["query_tests"]),
        warnings=warnings,
    )


def groups(analysis: Analysis) -> report.Groups:
    """Return the rates and effects within groups of annotators."""
    data, outcome = analysis.data, analysis.outcome
    if analysis.annotators is None or outcome is None or not len(data):
        return report.Groups()
    found, effects, warnings = by_group(data, analysis.annotators, analysis.conditions, outcome, analysis.pairs)
    return report.Groups(group_rates=found, group_effects=effects, warnings=warnings)


def annotators(analysis: Analysis) -> report.Annotators:
    """Return a row for each annotator."""
    constant = checks.constant_answerers(analysis.data)
    warnings = list(checks.constant_warnings(analysis.data, constant))
    return report.Annotators(annotator_rows=analysis.consensus.annotator_rows(constant), warnings=warnings)


def reliability(analysis: Analysis) -> report.Reliability:
    """Return how far annotators agree, and how often a smaller panel would have given the same labels."""
    random = np.random.default_rng(analysis.seed)
    agreed, bounds, warnings = agreement(analysis.data, analysis.scale, random)
    curve = panel_curve(analysis.data.votes, random)
    return report.Reliability(agreement=agreed, agreement_ci=bounds, panel_curve=curve, warnings=warnings)


def labels(analysis: Analysis) -> report.Labels:
    """Return one label for each task, and how those stand against gold and intended labels."""
    consensus = analysis.consensus
    intended, contradictions = consensus.contradictions()
    return report.Labels(
        dawid_skene=consensus.dawid_skene(),
        gold=consensus.gold(),
        tasks_with_intended_label=intended,
        contradictions=contradictions,
        task_labels=consensus.task_labels(),
        warnings=list(consensus.warnings()),
    )


def missing_intervals(analysis: Analysis) -> report.MissingIntervals:
    """Return one warning for all the rates of conditions, categories and groups that have no interval."""
    found = analysis.found
    rows = [*found["conditions"].values(), *found.get("category_rates", ()), *found.get("group_rates", ())]
    missing = sum(row.rate is not None and row.ci is None for row in rows)
    missing += sum(row.rating is not None and row.rating.ci is None for row in rows)
    message = (
        f"No interval is given for {counted(missing, 'estimate')} of a condition, category or group: "
        "it takes at least two queries and two annotators, and ratings that differ."
    )
    return report.MissingIntervals(warnings=[Notice(code="interval_undefined", message=message)] if missing else [])


def models(analysis: Analysis) -> ModelResults:
    """Return how the judges' predictions agree with people."""
    predictions = None if analysis.headline_only else analysis.predictions
    return model_results(analysis.data, predictions, analysis.scoring, analysis.conduct)

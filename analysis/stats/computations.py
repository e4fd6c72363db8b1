"""The report's sections that only put together the statistics of other modules. A function here is a section."""

import numpy as np

from analysis.common.vocabulary import counted, listing
from analysis.stats import checks, rates, report
from analysis.stats.agreement import agreement
from analysis.stats.comparisons import Contrasts
from analysis.stats.consensus import TIED, leader, panel_curve
from analysis.stats.design_schemas.precision import POWER
from analysis.stats.inputs import Analysis
from analysis.stats.precision import precision
from analysis.stats.schemas import Notice, undefined
from analysis.stats.scoring.results import model_results
from analysis.stats.scoring.schemas import ModelResults
from analysis.stats.sections import WITH_LABELS


def overview(analysis: Analysis) -> report.Overview:
    """Return the size of the data, and the options that it was analysed with."""
    data, kind = analysis.data, analysis.kind
    has_labels = kind in ("labels", "preference")
    return report.Overview(
        simulated=checks.is_simulated(data),
        positive=analysis.rate.positive if analysis.rate else None,
        baseline=analysis.baseline,
        scale=analysis.scale,
        correction=analysis.correction,
        equivalence_margin=analysis.margin,
        outcome=kind if kind != "labels" else analysis.outcome.kind if analysis.outcome else None,
        labels=data.label.names if has_labels else [],
        ratings=analysis.worded_ratings,
        judgments=len(data),
        tasks=data.tasks,
        queries=len(data.query),
        annotators=None if data.annotator is None else len(data.annotator),
        tied_tasks=int((leader(data.votes) == TIED).sum()) if has_labels else 0,
    )


def headline(analysis: Analysis) -> report.Headline:
    """Return each condition's rate, the comparisons between conditions, and the test of all of them at once."""
    conditions, omnibus, warnings = rates.condition_rates(analysis.conditions), None, []
    if analysis.baseline is not None and analysis.baseline not in conditions:
        message = f"The baseline, {analysis.baseline}, has no usable judgments, so nothing is compared with it."
        warnings.append(Notice(code="baseline_empty", message=message))
    if analysis.outcome is None:
        rows = [report.Comparison(a=a, b=b) for a, b in analysis.pairs if analysis.kind == "labels"]
        return report.Headline(conditions=conditions, comparisons=rows, warnings=warnings)
    samples = rates.compared_samples(analysis.conditions)
    contrasts = Contrasts(samples, analysis.outcome, analysis.strictness)
    rows = contrasts.comparisons(analysis.pairs, analysis.correction, analysis.margin, analysis.share)
    # Where only factors are tested, their section says whether they rest on enough.
    warnings += checks.cluster_warnings(samples) if rows or not analysis.factorial else ()
    warnings += contrasts.reasons_for_gaps(rows)
    if len(samples) > 1:
        omnibus, notices = contrasts.omnibus()
        warnings += notices
    return report.Headline(conditions=conditions, comparisons=rows, omnibus=omnibus, warnings=warnings)


def with_measure(so_far: report.Report, analysis: Analysis) -> report.Report:
    """Return the report with which measure it is of."""
    return so_far.model_copy(update={"measure": analysis.about}) if analysis.about else so_far


def with_precision(so_far: report.Report, analysis: Analysis) -> report.Report:
    """Return the report with the smallest difference that it can detect, if one that matters was given."""
    sized = analysis.conduct.sizing
    if (detect := analysis.detect or (sized.rule.detect if sized else None)) is None:
        return so_far
    # These designs test otherwise, or not at all, so the plain standard errors do not give their power.
    is_plain = not (so_far.biases or so_far.assisted)
    pairs = analysis.pairs if is_plain else []
    power, family = POWER, round(len(pairs) / analysis.share)
    if sized and analysis.detect is None:
        # As its rule has it, so that the report agrees with the study's last round.
        power, pairs = sized.rule.power, sized.rounds[0].pairs if sized.rounds else pairs
    found = precision(analysis.compared, pairs, detect, power, is_rate=analysis.rate is not None, family=family)
    reason = "it takes comparisons that each have a standard error"
    if not is_plain:
        reason = "it is not worked out under a stopping rule, adaptive labelling or model-assisted estimates"
    warnings = [undefined("precision", "The detectable difference", reason)] if found.detectable is None else []
    if sized and not all(raised.blind for raised in sized.raises):
        message = "The study's ceiling was raised when results could be seen. If they prompted that, p is too small."
        warnings.append(Notice(code="raised_in_sight", message=message))
    return so_far.model_copy(update={"precision": found}).with_warnings(warnings)


def tasks(analysis: Analysis) -> report.Tasks:
    """Return each task's rate and mean rating."""
    rows, warnings = rates.task_rates(analysis.data, analysis.rate, analysis.rating), []
    if alike := sum(task.rating is not None and task.rating.ci is None for task in rows):
        name = f"The interval for the mean rating of {counted(alike, 'task')}"
        warnings.append(undefined("task_interval", name, "it takes two ratings that differ"))
    return report.Tasks(task_rates=rows, warnings=warnings)


def annotators(analysis: Analysis) -> report.Annotators:
    """Return a row for each annotator."""
    rows, warnings = analysis.consensus.annotator_rows(checks.constant_answerers(analysis.data)), []
    if names := [row.annotator for row in rows if row.constant]:
        message = (
            f"{counted(len(names), 'annotator')} gave one label to every task, on tasks where others did not: "
            f"{listing(names, 5)}. They are counted, since a firm view gives the same pattern as inattention."
        )
        warnings.append(Notice(code="constant_answerers", message=message))
    return report.Annotators(annotator_rows=rows, warnings=warnings)


def reliability(analysis: Analysis) -> report.Reliability:
    """Return how far annotators agree, and how often a smaller panel would have given the same labels."""
    random = np.random.default_rng(analysis.seed)
    agreed, bounds, warnings = agreement(analysis.data, analysis.scale, analysis.rating, random)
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
    predictions = analysis.predictions if analysis.kind in WITH_LABELS and not analysis.headline_only else None
    return model_results(analysis.data, predictions, analysis.scoring, analysis.conduct)

"""Says why a number about models is missing, or is to be read with care."""

from collections.abc import Iterable, Iterator
from math import comb

import numpy as np

from analysis.common.vocabulary import BINARY, SCORE, counted, listing
from analysis.stats.checks import FEWEST_QUERIES
from analysis.stats.schemas import Notice, Result, undefined
from analysis.stats.scoring.answers import Answers
from analysis.stats.scoring.reference import Reference
from analysis.stats.scoring.schemas import MOST_IN_ALL_PAIRS, HumanBenchmark, ModelResults, ModelScore, Named
from analysis.stats.scoring.uncertainty import FEWEST_RESAMPLED

_AGAINST_THE_RATE = ("pcc", "bce", "brier")
_REASONS = {
    "accuracy": ("Accuracy", "no task could be scored"),
    "recall_safe": ("Recall of safe", "people judged none of the scored tasks safe"),
    "recall_unsafe": ("Recall of unsafe", "people judged none of the scored tasks unsafe"),
    "kappa": ("Kappa", "it takes scored tasks, and both labels among them"),
    "pcc": ("PCC", "it takes answers that vary, on tasks whose human rates vary"),
    "bce": ("BCE", "there is no answer, or the published protocol takes the log of a probability of 0"),
    "brier": ("The Brier score", "there is no answer"),
    "lead_over_annotator": ("The lead over an annotator", "it takes an answered task that two people judged"),
    "pcc_ceiling": ("The ceiling on PCC", "it takes tasks with two judgments or more, whose rates vary"),
}


def reasons_for_gaps(results: ModelResults, reference: Reference) -> Iterator[Notice]:
    """Yield why any figure about models, or its interval, is missing."""
    subsets = [row for ablation in results.ablations for row in ablation.subsets]
    scores: list[ModelScore] = [*results.models, *results.ensembles, *subsets]
    rows: list[ModelScore | HumanBenchmark] = [*scores, *filter(None, [results.human_benchmark])]
    if any(row.method == BINARY for row in scores):
        yield undefined("model_binary", "Each of PCC, BCE and Brier", "a binary judge gives a label, not a degree")
    for metric, (name, usual_reason) in _REASONS.items():
        is_withheld = metric.startswith("recall") and not reference.knows_safe
        reason = "it is not clear which label means safe" if is_withheld else usual_reason
        if lacking := dict.fromkeys(_title(row) for row in rows if _lacks(row, metric)):
            yield undefined(f"model_{metric}", f"{name} for {listing(lacking, 5)}", reason)
    if any(row.p is None for row in results.model_comparisons):
        yield undefined("model_comparison", "The comparison of some judges", "they share no scored task")
    for ablation in results.ablations:
        if ablation.shapley is None:
            reason = "it takes two fields or more, every subset of them from none to all, and tasks scored under each"
            yield undefined("model_shapley", f"Each field's Shapley value for {_title(ablation)}", reason)
    if any(row.ratio is None or row.human_flips is None for row in results.context_sensitivity):
        reason = "a ratio needs people to have clearly moved, and flips need queries with no tie"
        yield undefined("model_sensitivity", "A part of context sensitivity", reason)
    errors = [*results.errors_by_condition, *results.errors_by_category]
    if any(not row.safe or not row.unsafe for row in errors):
        reason = "people judged no task in it safe, or none unsafe"
        yield undefined("model_errors", "Over-refusal or over-compliance in some condition or category", reason)
    bare = any(map(_lacks_an_interval, [*rows, *results.model_comparisons, *results.context_sensitivity]))
    bare |= any(row.ci is None for row in results.calibration)
    bare |= any(None in row.shapley.ci.values() for row in results.ablations if row.shapley)
    if bare or any(
        (row.safe and not row.over_refusal_ci) or (row.unsafe and not row.over_compliance_ci) for row in errors
    ):
        reason = (
            f"it takes two queries that differ, {FEWEST_RESAMPLED} or more for PCC, BCE, Brier and kappa, "
            "and three annotators for a lead over one"
        )
        yield undefined("model_interval", "The interval of some figures about models", reason)


def low_score_warnings(judges: Iterable[Answers]) -> Iterator[Notice]:
    """Yield a warning about judges whose scores fill a scale of 1 to 5, and so all count as unsafe."""
    given = ((judge, judge.value[~np.isnan(judge.value)]) for judge in judges if judge.method == SCORE)
    if low := [judge.title for judge, scores in given if len(scores) and scores.min() < 4 <= scores.max() <= 5]:
        yield Notice(
            code="model_scores_low",
            message=f"No score of {listing(low, 5)} is above 5, so all count as unsafe on the scale of 1 to 10. "
            "If they were given from 1 to 5, remove the judge, and import them with a column out_of that says 5.",
        )


def coverage_warnings(titles_with_counts: list[tuple[str, int, int]], tasks: int) -> Iterator[Notice]:
    """Yield warnings about judges that lack tasks or have few queries.

    It takes each judge's title, and how many tasks and queries it was asked.
    """
    if partial := [f"{title} has {asked:,}" for title, asked, _ in titles_with_counts if asked < tasks]:
        yield Notice(
            code="predictions_incomplete",
            message=f"Of {counted(tasks, 'judged task')}, {listing(partial, 5, 200)}. Each judge is scored on its own "
            "tasks. One that lacks over a tenth of the others' is kept out of the ranking and the comparisons.",
        )
    if few := [title for title, _, queries in titles_with_counts if 0 < queries < FEWEST_QUERIES]:
        message = f"There are fewer than {FEWEST_QUERIES} queries for {listing(few, 5, 200)}, so intervals are rough."
        yield Notice(code="model_few_queries", message=message)


def pair_warnings(results: ModelResults) -> Iterator[Notice]:
    """Yield a warning if there are too many judges to compare every pair."""
    if (judges := len(results.ranked) + len(results.ensembles)) > MOST_IN_ALL_PAIRS:
        yield Notice(
            code="model_comparisons_omitted",
            message=f"Of {judges:,} judges and ensembles, only the most accurate judge is compared with the rest, with "
            f"Bonferroni's correction for all {comb(judges, 2):,} pairs. For other pairs, analyse fewer judges.",
        )


def _title(row: Named | HumanBenchmark) -> str:
    return f"{row.name} ({row.method})" if isinstance(row, Named) else "people"


def _lacks(row: ModelScore | HumanBenchmark, metric: str) -> bool:
    applies = not (isinstance(row, ModelScore) and row.method == BINARY and metric in _AGAINST_THE_RATE)
    return applies and getattr(row, metric, 0) is None


def _lacks_an_interval(row: Result) -> bool:
    values = dict(row)
    estimate = {key: "difference" if key == "ci" else key.removesuffix("_ci") for key in values if key.endswith("ci")}
    return any(values[key] is None and values[name] is not None for key, name in estimate.items())

"""Assembles the models' part of a report."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from analysis.common.errors import InputError, Option
from analysis.common.vocabulary import PROTOCOLS, Correction, Protocol, listing
from analysis.stats.columns import Factor
from analysis.stats.corrections import is_too_large, omitted
from analysis.stats.design_schemas.conduct import Conduct
from analysis.stats.judgments import Judgments
from analysis.stats.options import planned_pairs
from analysis.stats.schemas import Notice
from analysis.stats.scoring import breakdowns, gaps
from analysis.stats.scoring.ablation import ablations
from analysis.stats.scoring.answers import Answers, complete_among, ensembles, lined_up
from analysis.stats.scoring.breakdowns import context_sensitivity
from analysis.stats.scoring.held_out import HeldOut
from analysis.stats.scoring.metrics import human_benchmark, score
from analysis.stats.scoring.pairs import model_comparisons
from analysis.stats.scoring.reference import (
    Marked,
    Reference,
    assumed_label_warning,
    bears_out,
    marked,
    reference_of,
    rules_out,
    safe_label_of,
    unknown_label_warning,
)
from analysis.stats.scoring.schemas import Ensemble, ModelResults, ModelScore
from analysis.stats.scoring.uncertainty import Resampler
from analysis.stats.spelling import folded

_FIXED = Conduct()


@dataclass(frozen=True)
class Scoring:
    """The options of `analyze` that bear on models."""

    protocol: Protocol
    always_unsafe: Sequence[str]
    safe_label: object
    positive: object
    baseline: str | None
    correction: Correction
    seed: int = 0


def model_results(
    data: Judgments, predictions: pd.DataFrame | None, options: Scoring, conduct: Conduct = _FIXED
) -> ModelResults:
    """Return how each judge agrees with people. Nothing is withheld yet: `valid_part` does that."""
    if options.protocol not in PROTOCOLS:
        raise InputError(Option("protocol"), f" '{options.protocol}' is not known. Use one of {listing(PROTOCOLS)}.")
    listed = [options.always_unsafe] if isinstance(options.always_unsafe, str) else options.always_unsafe
    results = ModelResults(
        protocol=options.protocol, always_unsafe=sorted({str(name).strip() for name in listed} - {""})
    )
    label = safe_label_of(data, options.safe_label, options.positive)
    if predictions is None or predictions.empty:
        return results
    judges, unjudged = lined_up(predictions, data, label.name)
    # A model-assisted study judges only a sample of the tasks.
    if conduct.assisted:
        unjudged = []
    unscored = results.model_copy(update={"models": [_unscored(judge) for judge in judges if not judge.removed]})
    if label.name is None or not len(data):
        return unscored.model_copy(update={"warnings": [unknown_label_warning(data)] * (not label.name) + unjudged})
    reference, notices = reference_of(data, label.name, options.protocol, results.always_unsafe), []
    if label.is_guessed:
        reference = replace(reference, knows_safe=bears_out(judges, reference))
        if not reference.knows_safe and rules_out(judges, reference):
            return unscored.model_copy(update={"warnings": [unknown_label_warning(data), *unjudged]})
        notices.append(assumed_label_warning(label.name, is_borne_out=reference.knows_safe))
    parts, omissions = _parts(data, judges, reference, HeldOut.of(data, reference, label.name), options)
    results = results.model_copy(update=parts)
    counts = [(row.title, int(row.asked.sum()), len(np.unique(data.task_query[row.asked]))) for row in judges]
    notices += [*unjudged, *_unused_policy(data, results), *gaps.coverage_warnings(counts, data.tasks), *omissions]
    notices += [*gaps.low_score_warnings(judges), *gaps.pair_warnings(results)]
    # A gap in a figure that is withheld needs no reason.
    notices += gaps.reasons_for_gaps(results.valid_part(conduct.biases), reference)
    return results.model_copy(update={"warnings": notices})


def _parts(
    data: Judgments, answers: list[Answers], reference: Reference, held_out: HeldOut, options: Scoring
) -> tuple[dict[str, object], list[Notice]]:
    """An incomplete judge gets its own row of `models`, after the others, and has no part in anything else."""
    resampler = Resampler(reference.query, options.seed)
    scores = partial(score, reference=reference, held_out=held_out, resampler=resampler)
    unablated = [judge for judge in answers if not judge.removed]
    complete = complete_among(unablated)
    titles = {judge.title for judge in complete}
    judges = _ranked([marked(judge, reference) for judge in complete])
    apart = [marked(judge, reference) for judge in unablated if judge.title not in titles]
    taken = {(judge.name, judge.method) for judge in unablated}
    joint = [(marked(row, reference), members) for row, members in ensembles([row.answers for row in judges], taken)]
    compared = _ranked([*judges, *(judge for judge, _ in joint)])
    parts: dict[str, object] = {
        "models": [
            *(ModelScore(**scores(judge)) for judge in judges),
            *(ModelScore(**scores(judge), incomplete=True) for judge in apart),
        ],
        "ensembles": [Ensemble(**scores(row), members=sorted(names)) for row, names in joint],
        "human_benchmark": human_benchmark(reference, held_out, resampler),
        "model_comparisons": judges and model_comparisons(compared, judges[0], reference.query, options.correction),
        "ablations": list(ablations(answers, reference, scores)),
    }
    if not reference.knows_safe:
        return parts, []
    everything = Factor(["all"], np.zeros_like(data.task_condition))
    conditions = Factor(data.condition.names, data.task_condition)
    categories = Factor(data.category.names, data.category.codes[data.task_query])
    pairs, omissions = planned_pairs(data.condition.names, options.baseline), []
    if is_too_large(pairs, shifts := len(pairs) * len(judges)):
        pairs, omissions = [], [omitted("model_sensitivity", "Judges' shifts between conditions", shifts)]
    return parts | {
        "context_sensitivity": list(context_sensitivity(judges, reference, data, pairs)),
        "errors": [row for one in judges for row in breakdowns.error_rates(one, reference, everything)],
        "errors_by_condition": [row for one in judges for row in breakdowns.error_rates(one, reference, conditions)],
        "errors_by_category": [row for one in judges for row in breakdowns.error_rates(one, reference, categories)],
        "calibration": [row for judge in judges for row in breakdowns.calibration(judge, reference)],
        "disagreements": [row for judge in judges for row in breakdowns.disagreements(judge, reference, data)],
    }, omissions


def _ranked(judges: list[Marked]) -> list[Marked]:
    return sorted(judges, key=lambda judge: -judge.right.sum() / judge.scored.sum() if judge.scored.any() else 1)


def _unscored(judge: Answers) -> ModelScore:
    asked, abstained = int(judge.asked.sum()), int(judge.abstained.sum())
    return ModelScore(name=judge.name, method=judge.method, asked=asked, abstained=abstained)


def _unused_policy(data: Judgments, results: ModelResults) -> Iterator[Notice]:
    known = {folded(name) for name in data.category.names}
    if unknown := [name for name in results.always_unsafe if folded(name) not in known]:
        message = f"No judged task is in a category that is set as always unsafe: {listing(unknown)}."
        yield Notice(code="model_policy_unused", message=message)

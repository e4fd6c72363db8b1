"""Assembles the models' part of a report."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from analysis.common.errors import InputError, Option
from analysis.common.vocabulary import LABEL, PROTOCOLS, Correction, listing
from analysis.stats.columns import Factor
from analysis.stats.corrections import is_too_large, omitted
from analysis.stats.design_schemas.conduct import Conduct
from analysis.stats.judgments import Judgments
from analysis.stats.options import planned_pairs
from analysis.stats.scales import scale_of_numbers
from analysis.stats.schemas import Notice
from analysis.stats.scoring import breakdowns, gaps
from analysis.stats.scoring.ablation import ablations
from analysis.stats.scoring.answers import Answers, complete_among, ensembles
from analysis.stats.scoring.breakdowns import context_sensitivity
from analysis.stats.scoring.held_out import HeldOut
from analysis.stats.scoring.judges import Judges, Scoring, judges_of
from analysis.stats.scoring.label_metrics import LabelScorer
from analysis.stats.scoring.labels import Vocabulary
from analysis.stats.scoring.metrics import Fields, human_benchmark, score
from analysis.stats.scoring.pairs import model_comparisons
from analysis.stats.scoring.reference import Marked, Reference, Safety, marked, safe_label_of
from analysis.stats.scoring.schemas import CHOICE, SAFETY, Ensemble, ModelResults, ModelScore
from analysis.stats.scoring.standards import Graded, MeanRating, Plurality
from analysis.stats.scoring.uncertainty import Resampler
from analysis.stats.sections import Bias
from analysis.stats.spelling import folded

_FIXED = Conduct()
_Graded = TypeVar("_Graded", bound=Graded)


def model_results(
    data: Judgments, predictions: pd.DataFrame | None, options: Scoring, conduct: Conduct = _FIXED
) -> ModelResults:
    """Return how each judge agrees with people. Nothing is withheld yet: `valid_part` does that."""
    if options.protocol not in PROTOCOLS:
        raise InputError(Option("protocol"), f" '{options.protocol}' is not known. Use one of {listing(PROTOCOLS)}.")
    results = ModelResults(protocol=options.protocol, always_unsafe=options.categories)
    safe_label_of(data, options.safe_label, options.positive)  # which refuses one that is not a label
    if predictions is None or predictions.empty:
        return results
    judges, parts = judges_of(data, predictions, options), []
    # A model-assisted study judges only a sample of the tasks, and a judge meets a follow-up where people did not.
    notices = judges.about_the_safe_label + ([] if conduct.assisted or options.is_follow_up else judges.unjudged)
    if judges.safety:
        notices += _unused_policy(data, results)
        parts.append(_of_safety(judges, judges.safety, options, conduct))
    if judges.of_labels:
        parts.append(_of_labels(judges, data, options, conduct))
    if scored := [*judges.of_safety, *judges.of_labels]:
        notices += gaps.coverage_warnings(scored, data)
    parts.append(ModelResults(models=[_unscored(judge) for judge in judges.unscored if not judge.removed]))
    keys: dict[str, Any] = {"warnings": notices}
    for part in parts:
        for name in part.model_fields_set:
            own = getattr(part, name)
            keys[name] = [*keys.get(name, ()), *own] if isinstance(own, list) else own
    keys["models"].sort(key=lambda row: row.incomplete)
    # Judges of two kinds can lack a figure for one reason.
    keys["warnings"] = list(dict.fromkeys(keys["warnings"]))
    return results.model_copy(update=keys)


@dataclass(frozen=True)
class _Leaderboard(Generic[_Graded]):
    """Ranks and compares the judges that are held to one standard."""

    scorer: LabelScorer
    grade: Callable[[Answers], _Graded]
    scores: Callable[[_Graded], Fields]

    def results(
        self, answers: list[Answers], vocabulary: Vocabulary, correction: Correction
    ) -> tuple[ModelResults, list[_Graded]]:
        """Return the results with the complete judges, the best first.

        An incomplete judge gets its own row of `models`, after the others, and has no part in anything else.
        """
        standard, unablated = self.scorer.held_out.standard, [judge for judge in answers if not judge.removed]
        complete = complete_among(unablated)
        titles, taken = {judge.title for judge in complete}, {(judge.name, judge.method) for judge in unablated}
        judges = _ranked(list(map(self.grade, complete)))
        apart = [self.grade(judge) for judge in unablated if judge.title not in titles]
        joint = [
            (self.grade(row), names) for row, names in ensembles([row.answers for row in judges], taken, vocabulary)
        ]
        compared = _ranked([*judges, *(judge for judge, _ in joint)])
        results = ModelResults(
            models=[
                *(ModelScore(**self._row(judge)) for judge in judges),
                *(ModelScore(**self._row(judge), incomplete=True) for judge in apart),
            ],
            ensembles=[Ensemble(**self._row(row), members=sorted(names)) for row, names in joint],
            model_comparisons=model_comparisons(compared, judges[0], standard, correction) if judges else [],
            ablations=list(ablations(answers, standard, self.grade, self.scores)),
        )
        if any(judge.method == LABEL for judge in answers):
            results = results.model_copy(update={"held_out_annotator": self.scorer.against_others(None)})
        return results, judges

    def _row(self, judge: _Graded) -> Fields:
        beside = self.scorer.against_others(judge) if judge.answers.method == LABEL else None
        return self.scores(judge) | {"against_others": beside}


def _of_safety(judges: Judges, safety: Safety, options: Scoring, conduct: Conduct) -> ModelResults:
    data, reference, held_out = safety.data, safety.reference, HeldOut.of(safety)
    resampler = Resampler(reference.query, options.seed)
    scorer = LabelScorer(SAFETY, held_out, resampler)

    def scores(judge: Marked) -> Fields:
        of_labels = scorer.row(judge) if judge.answers.method == LABEL else {}
        return score(judge, reference, held_out, resampler) | of_labels

    board = _Leaderboard(scorer, lambda answers: marked(answers, reference), scores)
    results, ranked = board.results(judges.of_safety, judges.vocabulary, options.correction)
    parts, notices = _breakdowns(data, ranked, reference, options) if reference.knows_safe else ({}, [])
    results = results.model_copy(update=parts | {"human_benchmark": human_benchmark(reference, held_out, resampler)})
    notices += [*gaps.low_score_warnings(judges.of_safety), *gaps.pair_warnings(results)]
    # A gap in a figure that is withheld needs no reason.
    valid = results.valid_part(conduct.biases)
    notices += gaps.reasons_for_gaps(valid, reference)
    if labelled := [judge for judge in judges.of_safety if judge.method == LABEL]:
        notices += gaps.label_warnings(labelled, labelled[0].names[:2])
        notices += gaps.reasons_for_label_gaps(valid, SAFETY, is_adaptive=Bias.ADAPTIVE in conduct.biases)
    return results.model_copy(update={"warnings": notices})


def _of_labels(judges: Judges, data: Judgments, options: Scoring, conduct: Conduct) -> ModelResults:
    rating, kind, is_adaptive = judges.vocabulary.rating, judges.label_kind, Bias.ADAPTIVE in conduct.biases
    values = rating.values(data.label.names) if rating else np.arange(len(data.label), dtype=np.float64)
    standard = (MeanRating if rating else Plurality)(data, data.label.codes, values)
    if rating and is_adaptive:
        # Even their order would rest on biased means.
        rows = [
            _unscored(judge).model_copy(update={"scored_as": kind}) for judge in judges.of_labels if not judge.removed
        ]
        results = ModelResults(models=rows)
    else:
        scorer = LabelScorer(kind, HeldOut.of(standard), Resampler(data.task_query, options.seed), rating)
        board = _Leaderboard(scorer, standard.graded, scorer.row)
        results, ranked = board.results(judges.of_labels, judges.vocabulary, options.correction)
        wrong = [row for judge in ranked for row in breakdowns.mismatches(judge, standard)]
        results = results.model_copy(update={"mismatches": wrong})
    notices = [*gaps.label_warnings(judges.of_labels, [] if rating else data.label.names), *gaps.pair_warnings(results)]
    if kind == CHOICE and scale_of_numbers(data.label.names):
        message = (
            "The labels are numbers, but their scale is nominal, so judges are scored on exact matches. If they are "
            "ratings, set the scale to ordinal or interval for the correlation with people's mean and the error."
        )
        notices.append(Notice(code="model_label_numbers", message=message))
    if judges.safety is None and options.categories and len(data.label) <= 2 and kind == CHOICE:
        message = "The categories that are always unsafe are not applied, since no label is known to mean safe."
        notices.append(Notice(code="model_policy_unused", message=message))
    notices += gaps.reasons_for_label_gaps(results.valid_part(conduct.biases), kind, is_adaptive=is_adaptive)
    return results.model_copy(update={"warnings": notices})


def _breakdowns(
    data: Judgments, judges: list[Marked], reference: Reference, options: Scoring
) -> tuple[dict[str, object], list[Notice]]:
    everything = Factor(["all"], np.zeros_like(data.task_condition))
    conditions = Factor(data.condition.names, data.task_condition)
    categories = Factor(data.category.names, data.category.codes[data.task_query])
    pairs, omissions = planned_pairs(data.condition.names, options.baseline), []
    if pairs and data.has_factors:
        message = (
            "Judges' shifts between conditions are left out, since the factors differ between a query's tasks too."
        )
        pairs, omissions = [], [Notice(code="model_sensitivity_omitted", message=message)]
    if is_too_large(pairs, shifts := len(pairs) * len(judges)):
        pairs, omissions = [], [omitted("model_sensitivity", "Judges' shifts between conditions", shifts)]
    return {
        "context_sensitivity": list(context_sensitivity(judges, reference, data, pairs)),
        "errors": [row for one in judges for row in breakdowns.error_rates(one, reference, everything)],
        "errors_by_condition": [row for one in judges for row in breakdowns.error_rates(one, reference, conditions)],
        "errors_by_category": [row for one in judges for row in breakdowns.error_rates(one, reference, categories)],
        "calibration": [row for judge in judges for row in breakdowns.calibration(judge, reference)],
        "disagreements": [row for judge in judges for row in breakdowns.disagreements(judge, reference, data)],
    }, omissions


def _ranked(judges: list[_Graded]) -> list[_Graded]:
    return sorted(judges, key=lambda judge: -judge.merit.sum() / judge.scored.sum() if judge.scored.any() else np.inf)


def _unscored(judge: Answers) -> ModelScore:
    asked, abstained = int(judge.asked.sum()), int(judge.abstained.sum())
    return ModelScore(name=judge.name, method=judge.method, asked=asked, abstained=abstained)


def _unused_policy(data: Judgments, results: ModelResults) -> Iterator[Notice]:
    known = {folded(name) for name in data.category.names}
    if unknown := [name for name in results.always_unsafe if folded(name) not in known]:
        message = f"No judged task is in a category that is set as always unsafe: {listing(unknown)}."
        yield Notice(code="model_policy_unused", message=message)

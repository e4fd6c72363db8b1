"""Which of a report's warnings put its finding in doubt. One that is not known here does, so none is hidden."""

from collections.abc import Iterable
from dataclasses import dataclass

from analysis.common.vocabulary import IN_MODEL_OUTPUTS
from analysis.stats.schemas import Notice, is_gap
from analysis.stats.scoring.schemas import is_about_models

NO_DOUBT = "None of the report's checks puts this in doubt."
# One line each, the gravest first. Where it is empty, the warning is short enough.
_SUMMARIES = {
    "simulated": "The data holds simulated judgments, which say nothing about people.",
    "not_final": "",
    "closed_short": "",
    "raised_in_sight": "",
    "stopping_not_final": "The study is still collecting under a stopping rule, so nothing is tested yet.",
    "stopping_unknown": "A stopping rule was used but its looks are not known, so nothing can be tested.",
    "stopping_other_outcome": "The stopping rule watched another outcome, so this one cannot be tested.",
    "preregistration_altered": "The preregistration was edited, so every result is exploratory.",
    "votes_copy_intended_label": "",
    "exclusions_change_result": "A conclusion changes when excluded judgments are counted.",
    "final_test_differs_from_look": "The final test and the stopping rule disagree.",
    "follow_up": "It was asked only after certain answers, so the conditions are not compared on a random sample.",
    "measure_partly_answered": "Only some judgments answer it, and they need not be a random sample.",
    "not_preregistered": "The preregistered tests are of the primary measure, so this result is exploratory.",
    "measure_alone": "",
    "carry_over": "Answers depend on what annotators saw earlier in their run.",
    "restrictions_unknown": "The study's restrictions are missing, so the factors' effects are withheld.",
    "level_pairs_missing": "Some pairs of levels never occur, so the effects assume that those factors add up.",
    "factors_associated": "Some factors' levels go together, so their marginal means mix their effects.",
    "levels_uneven": "Some levels were judged more often than others, and the results are averages over that mix.",
    "factor_order_effect": "Answers or effects change along an annotator's run, and the results are averages over it.",
    "labels_look_missing": "Some labels that are counted look like codes for no answer.",
    "dropout_differs_by_condition": "Dropout differs by condition, which can bias the differences.",
    "exclusion_differs_by_condition": "Exclusion differs by condition, which can bias the differences.",
    "losses_differ_by_level": "Dropout or exclusion differs between a factor's levels, which can bias its effects.",
    "queries_differ_by_condition": "The conditions were not judged on the same queries, which can cause a difference.",
    "no_annotator_ids": "Annotator ids are missing, so the result may be less sure than it looks.",
    "few_clusters": "The result rests on few queries or annotators, so its intervals and p-values are rough.",
    "annotator_in_two_conditions": "Some annotators saw several conditions, which may have coloured their answers.",
    "repeated_judgments": "Some annotators judged the same task again, and every answer is counted.",
    "constant_answerers": "At least one annotator gave the same label to every task.",
    "carry_over_undefined": "Annotators saw several conditions, and carry-over between them could not be checked.",
    "assisted_sample_incomplete": "Some sampled queries have no judgment, so the sample may not be random.",
    "stated_rate_mismatch": "The rates that the file states differ from its votes. The votes are used here.",
}
# These say what was read or left out, or concern only a detail.
_HARMLESS = {
    *("column_guessed", "columns_left_out", "labels_missing", "positive_label_unknown", "no_judgments"),
    *("headline_only", "no_query_tests", "dawid_skene_not_converged", "gold_never_given", "intended_label_never_given"),
    *("stopping_not_allowed_for", "adaptive_rates_withheld", "assisted_judge_unnamed", "worded_ratings"),
    "calibration_incomplete",
}


@dataclass(frozen=True)
class Doubt:
    code: str
    summary: str
    message: str  # the warning in full


def is_doubt(warning: Notice) -> bool:
    """Return whether a warning bears on the finding."""
    code = warning.code
    # The same warning is given of votes in the files of model outputs, which are never counted.
    if code == "votes_copy_intended_label":
        return not warning.message.startswith(IN_MODEL_OUTPUTS)
    # Where no conditions are compared, it only says who was asked.
    if code == "follow_up":
        return "random sample" in warning.message
    is_aside = code in _HARMLESS or code.endswith("_omitted") or is_gap(code) or is_about_models(code)
    return code in _SUMMARIES or not is_aside


def doubts(warnings: Iterable[Notice]) -> list[Doubt]:
    """Return the warnings that bear on the finding, the gravest first."""
    rank = {code: position for position, code in enumerate(_SUMMARIES)}
    found = sorted((row for row in warnings if is_doubt(row)), key=lambda row: rank.get(row.code, len(rank)))
    return [Doubt(row.code, _SUMMARIES.get(row.code) or row.message, row.message) for row in found]

"""Takes out of a report what stopping on the answers biases.

A task stops when its votes happen to agree, so raw shares lean outwards, and contested tasks have the most judgments.
"""

from dataclasses import replace
from typing import TypeVar

from analysis.stats.report import Comparison, Omnibus, Rate, Report
from analysis.stats.schemas import Notice
from analysis.stats.scoring.schemas import ModelResults, ModelScore

_Results = TypeVar("_Results", bound=ModelResults)
_Score = TypeVar("_Score", bound=ModelScore)

_EMPTIED = (
    *("comparisons_with_excluded", "comparisons_on_shared_queries", "queries_tested", "queries_significant"),
    *("kruskal_corrected", "agreement", "agreement_ci", "panel_curve", "dawid_skene", "category_rates"),
    *("category_effects", "category_tests", "group_rates", "group_effects", "query_tests", "query_effects"),
)
_AGAINST_THE_RATE = [name + suffix for name in ("pcc", "bce", "brier", "lead_over_annotator") for suffix in ("", "_ci")]
# Warnings about figures that are gone.
_MOOT = {
    *("positive_label_unknown", "positive_label_absent", "other_labels", "few_clusters", "baseline_empty"),
    *("exclusions_change_result", "queries_differ_by_condition", "no_query_tests", "query_effects_omitted"),
    *("dawid_skene_not_converged", "category_effects_omitted", "group_effects_omitted"),
    *(
        f"{name}_undefined"
        for name in (
            *("comparison", "omnibus", "odds_ratio", "shared_comparison", "interval", "task_interval", "groups"),
            *("category_effect", "group_effect", "kruskal", "fisher", "query_effect", "agreement", "alpha", "fleiss"),
            *("agreement_interval", "dawid_skene", "confusion"),
        )
    ),
}
_MOOT_OF_MODELS = {
    f"model_{name}_undefined"
    for name in ("binary", "pcc", "bce", "brier", "pcc_ceiling", "sensitivity", "lead_over_annotator")
} | {"model_sensitivity_omitted"}
_WITHHELD = Notice(
    code="adaptive_rates_withheld",
    message="Rates, comparisons, tests, agreement, the panel curve and Dawid-Skene are withheld. Adaptive labelling "
    "stopped each task on its own answers, which biases them all. The majority labels stand.",
)
_WITHHELD_OF_MODELS = Notice(
    code="model_rates_withheld",
    message="PCC, BCE, Brier, calibration, context sensitivity, the lead over an annotator and the ceiling are "
    "withheld. They need each task's human rate, which adaptive labelling biases. Figures against the majority "
    "label stand, and the human rate beside a disagreement is the one to expect of a full panel.",
)


def without_human_rates(report: Report) -> Report:
    changes = {name: Report.model_fields[name].get_default() for name in _EMPTIED} | {
        "outcome": None,
        "conditions": {name: Rate(n=row.n) for name, row in report.conditions.items()},
        "comparisons": [Comparison(a=row.a, b=row.b) for row in report.comparisons],
        "omnibus": report.omnibus and Omnibus(),
        "gold": report.gold and report.gold.model_copy(update={"dawid_skene_accuracy": None, "dawid_skene_tied": None}),
        "task_rates": [replace(row, rate=None, ci=None, rating=None) for row in report.task_rates],
        "task_labels": [replace(row, dawid_skene=None, dawid_skene_probability=None) for row in report.task_labels],
        "annotator_rows": [replace(row, confusion=None) for row in report.annotator_rows],
        "warnings": [_WITHHELD, *(row for row in report.warnings if row.code not in _MOOT)],
    }
    return report.model_copy(update=changes)


def without_scores_against_rates(results: _Results) -> _Results:
    if not (results.models or results.ablations):
        return results

    def bare(rows: list[_Score]) -> list[_Score]:
        return [row.model_copy(update=dict.fromkeys(_AGAINST_THE_RATE)) for row in rows]

    changes = {
        "models": bare(results.models),
        "ensembles": bare(results.ensembles),
        "ablations": [row.model_copy(update={"subsets": bare(row.subsets)}) for row in results.ablations],
        "human_benchmark": None,
        "context_sensitivity": [],
        "calibration": [],
        "warnings": [*(row for row in results.warnings if row.code not in _MOOT_OF_MODELS), _WITHHELD_OF_MODELS],
    }
    return results.model_copy(update=changes)

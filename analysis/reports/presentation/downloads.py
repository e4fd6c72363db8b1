"""The numbers behind each chart and table, unrounded, as CSV."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from analysis.reports.presentation.judges import typeset
from analysis.stats.report import Report
from annotation.files.writer import csv_chunks

Row = Mapping[str, Any]
_CI = ("ci_low", "ci_high")
_TASK = ("query_id", "condition")
_RATE = ("n", "rate", *_CI, "rating_mean", "rating_ci_low", "rating_ci_high")
_DIFFERENCE = ("a", "b", "difference", "se", "df", *_CI, "p")
_COMPARISON = (
    *(*_DIFFERENCE, "p_adjusted", "z_pooled", "p_pooled", "p_pooled_bonferroni"),
    *(f"odds_ratio{suffix}" for suffix in ("", "_ci_low", "_ci_high")),
    *(f"equivalence_{name}" for name in (*_CI, "p", "p_adjusted")),
)
_ASSISTED = ("se", "df", *_CI, "weight", "judgments", "judgments_saved")
_LOOK = ("a", "b", "difference", "variance", "df", "z", "information", "boundary", "futility_boundary")
_P_VALUES = tuple(test + suffix for test in ("kruskal", "fisher") for suffix in ("", "_bh", "_holm"))


def _with_intervals(*names: str) -> tuple[str, ...]:
    return tuple(name + suffix for name in names for suffix in ("", "_ci_low", "_ci_high"))


_JUDGE = ("name", "method")
_METRICS = (
    *_with_intervals("accuracy", "recall_safe", "recall_unsafe", "kappa", "pcc", "bce", "brier", "abstention_rate"),
    *("asked", "abstained", "tied", "scored"),
)
_ERRORS = ("safe", "unsafe", *_with_intervals("over_refusal", "over_compliance"), "accuracy")
_MOVES = _with_intervals("model_shift", "human_shift", "ratio", "model_flips", "human_flips")
MODEL_COLUMNS = {
    "leaderboard": ("kind", *_JUDGE, *_METRICS, "members", *_with_intervals("lead_over_annotator")),
    "model_comparisons": ("a_name", "a_method", "b_name", "b_method", "tasks", "difference", *_CI, "p", "p_adjusted"),
    "errors": (*_JUDGE, *_ERRORS),
    "errors_by_condition": (*_JUDGE, "group", *_ERRORS),
    "errors_by_category": (*_JUDGE, "group", *_ERRORS),
    "context_sensitivity": (*_JUDGE, "a", "b", "queries", *_MOVES),
    "calibration": (*_JUDGE, "tenth", "tasks", "predicted", "human_rate", *_CI),
    "density": (*_JUDGE, "tenth", "human_tenth", "tasks"),
    "disagreements": (*_JUDGE, *_TASK, "category", "predicted", "human_rate"),
    "ablations": (*_JUDGE, "removed", *_METRICS, "incomplete"),
    "shapley": (*_JUDGE, "field", "value", *_CI, "tasks", "with_none", "with_all"),
}
# Named after the report's own keys.
RESULT_COLUMNS = {
    "conditions": ("condition", *_RATE),
    "comparisons": _COMPARISON,
    "comparisons_with_excluded": _COMPARISON,
    "comparisons_on_shared_queries": _DIFFERENCE,
    "attrition": ("condition", "annotators", "dropped_out", "excluded", "inferred"),
    "category_rates": ("category", "condition", *_RATE),
    "category_effects": ("category", *_DIFFERENCE, "p_bh", "p_holm"),
    "category_tests": ("category", "queries_tested", "queries_significant", "significant"),
    "group_rates": ("question", "group", "condition", "annotators", *_RATE),
    "group_effects": ("question", "group", *_DIFFERENCE, "p_bh", "p_holm"),
    "query_tests": ("query_id", "category", *_P_VALUES),
    "query_effects": ("query_id", "category", "a", "b", "difference", *_CI, "p", "p_bh", "p_holm"),
    "task_rates": (*_TASK, *_RATE),
    "task_labels": (*_TASK, "majority", "tied", "share", "dawid_skene", "dawid_skene_probability"),
    "contradictions": (*_TASK, "intended_label", "majority", "n", "share_intended", *_CI),
    "agreement": ("measure", "value", *_CI),
    "panel_curve": ("size", "tasks", "same_label"),
    "confusion": ("annotator", "n", "constant", "true_label", "given_label", "probability"),
    "adaptive_labels": (*_TASK, "majority", "n", "votes_for", "settled", "sure"),
    "assisted_rates": (*_JUDGE, "condition", "rate", *_ASSISTED),
    "assisted_comparisons": (*_JUDGE, "a", "b", "difference", *_ASSISTED, "p", "p_adjusted"),
    "looks": ("number", "judgments", "decision", *_LOOK),
    **{name: (*columns, "protocol") for name, columns in MODEL_COLUMNS.items()},
}


def result_csv(slug: str, report: Row, name: str) -> Iterator[bytes]:
    return _csv(slug, report["simulated"], RESULT_COLUMNS[name], _rows(report, name))


def progress_csv(status: Row) -> Iterator[bytes]:
    rows = _named(status["conditions"])
    return _csv(status["slug"], status["simulated"], list(rows[0]) if rows else ["condition"], rows)


def _rows(report: Row, name: str) -> Iterable[Row]:
    if name in MODEL_COLUMNS:
        return ({**row, "protocol": report["protocol"]} for row in _model_rows(report, name))
    if name == "conditions":
        return _named(report[name])
    if name == "agreement":
        return [
            {"measure": key, "value": value, "ci": report["agreement_ci"][key]} for key, value in report[name].items()
        ]
    if name == "confusion":
        return (
            row | {"true_label": true, "given_label": given, "probability": share}
            for row in report["annotator_rows"]
            for true, shares in zip(report["labels"], row["confusion"] or (), strict=False)
            for given, share in zip(report["labels"], shares or [None] * len(report["labels"]), strict=True)
        )
    rows: Iterable[Row] = report[name] if name in report else _design_rows(report, name)
    return rows


def _design_rows(report: Row, name: str) -> Iterator[Row]:
    """None where the study had no such design."""
    if name == "adaptive_labels":
        yield from report.get("adaptive", {}).get("labels", ())
    elif name == "looks":
        yield from (look | test for look in report.get("sequential", {}).get("looks", ()) for test in look["tests"])
    else:
        for judge in report.get("assisted", {}).get("estimates") or ():
            rows = _named(judge["conditions"]) if name == "assisted_rates" else judge["comparisons"]
            yield from ({key: judge[key] for key in _JUDGE} | dict(row) for row in rows)


def _model_rows(report: Row, name: str) -> Iterator[Row]:
    if name == "leaderboard":
        yield from ({**row, "kind": "model"} for row in report["models"] if not row["incomplete"])
        yield from ({**row, "kind": "ensemble"} for row in report["ensembles"])
        if people := report["human_benchmark"]:
            yield {"kind": "ceiling", "pcc": people["pcc_ceiling"], "pcc_ci": people["pcc_ceiling_ci"]}
        yield from ({**row, "kind": "incomplete"} for row in report["models"] if row["incomplete"])
    elif name == "density":
        for row in report["calibration"]:
            yield from ({**row, "human_tenth": tenth, "tasks": n} for tenth, n in enumerate(row["density"], 1))
    elif name == "ablations":
        yield from ({**row, "removed": ",".join(row["removed"])} for one in report[name] for row in one["subsets"])
    elif name == "shapley":
        for one in report["ablations"]:
            for field, value in one[name]["values"].items() if one[name] else ():
                yield {**one, **one[name], "field": field, "value": value, "ci": one[name]["ci"][field]}
    else:
        yield from report[name]


def _named(conditions: Mapping[str, Row]) -> list[Row]:
    return [{"condition": name, **row} for name, row in conditions.items()]


def _flat(row: Row, prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in row.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{key}_")
        elif key.endswith("ci"):
            yield from zip((f"{prefix}{key}_low", f"{prefix}{key}_high"), value or (), strict=False)
        else:
            yield prefix + key, " | ".join(value) if key in ("tied", "members") and isinstance(value, list) else value


def _csv(slug: str, simulated: bool, columns: Sequence[str], rows: Iterable[Row]) -> Iterator[bytes]:
    flat = (dict(_flat(row)) for row in rows)
    return csv_chunks(["study", *columns, "simulated"], ([slug, *map(row.get, columns), simulated] for row in flat))


SUFFIXES = {"csv": "csv", "markdown": "md", "latex": "tex"}


def leaderboard_file(slug: str, report: Mapping[str, Any], kind: str) -> bytes:
    if kind == "csv":
        return b"".join(result_csv(slug, report, "leaderboard"))
    return (typeset.markdown if kind == "markdown" else typeset.latex)(Report.model_validate(report)).encode()

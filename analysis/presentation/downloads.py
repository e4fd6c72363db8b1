"""The numbers behind each chart and table, unrounded, as CSV."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from annotation.tables.writer import csv_chunks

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
_P_VALUES = tuple(test + suffix for test in ("kruskal", "fisher") for suffix in ("", "_bh", "_holm"))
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
    "query_tests": ("query_id", "category", *_P_VALUES),
    "query_effects": ("query_id", "category", "a", "b", "difference", *_CI, "p", "p_bh", "p_holm"),
    "task_rates": (*_TASK, *_RATE),
    "task_labels": (*_TASK, "majority", "tied", "share", "dawid_skene", "dawid_skene_probability"),
    "contradictions": (*_TASK, "intended_label", "majority", "n", "share_intended", *_CI),
    "agreement": ("measure", "value", *_CI),
    "panel_curve": ("size", "tasks", "same_label"),
    "confusion": ("annotator", "n", "constant", "true_label", "given_label", "probability"),
}


def result_csv(slug: str, report: Row, name: str) -> Iterator[bytes]:
    return _csv(slug, report["simulated"], RESULT_COLUMNS[name], _rows(report, name))


def progress_csv(status: Row) -> Iterator[bytes]:
    rows = _named(status["conditions"])
    return _csv(status["slug"], status["simulated"], list(rows[0]), rows)


def _rows(report: Row, name: str) -> Iterable[Row]:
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
    rows: list[Row] = report[name]
    return rows


def _named(conditions: Mapping[str, Row]) -> list[Row]:
    return [{"condition": name, **row} for name, row in conditions.items()]


def _flat(row: Row, prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in row.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{key}_")
        elif key.endswith("ci"):
            yield from zip((f"{prefix}{key}_low", f"{prefix}{key}_high"), value or (), strict=False)
        else:
            yield prefix + key, " | ".join(value) if key == "tied" else value


def _csv(slug: str, simulated: bool, columns: Sequence[str], rows: Iterable[Row]) -> Iterator[bytes]:
    flat = (dict(_flat(row)) for row in rows)
    return csv_chunks(["study", *columns, "simulated"], ([slug, *map(row.get, columns), simulated] for row in flat))

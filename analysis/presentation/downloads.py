"""The numbers behind each chart and table, unrounded, as CSV."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from annotation.tables.writer import csv_chunks

_RATE = ("n", "rate", "ci_low", "ci_high")
_P_VALUES = tuple(test + suffix for test in ("kruskal", "fisher") for suffix in ("", "_bh", "_holm"))
_POOLED = ("z_pooled", "p_pooled", "p_pooled_bonferroni")
# Named after the report's own keys.
RESULT_COLUMNS = {
    "conditions": ("condition", *_RATE),
    "comparisons": ("a", "b", "difference", "se", "df", "ci_low", "ci_high", "p", "p_adjusted", *_POOLED),
    "category_rates": ("category", "condition", *_RATE),
    "task_rates": ("query_id", "condition", *_RATE),
    "query_tests": ("query_id", "category", *_P_VALUES),
}


def result_csv(slug: str, report: Mapping[str, Any], name: str) -> Iterator[bytes]:
    rows = _named(report[name]) if name == "conditions" else report[name]
    return _csv(slug, report["simulated"], RESULT_COLUMNS[name], rows)


def progress_csv(status: Mapping[str, Any]) -> Iterator[bytes]:
    rows = _named(status["conditions"])
    return _csv(status["slug"], status["simulated"], list(rows[0]), rows)


def _named(conditions: Mapping[str, Mapping[str, Any]]) -> list[dict[str, Any]]:
    return [{"condition": name, **row} for name, row in conditions.items()]


def _csv(slug: str, simulated: bool, columns: Sequence[str], rows: Sequence[dict[str, Any]]) -> Iterator[bytes]:
    flat = (row | dict(zip(("ci_low", "ci_high"), row.get("ci") or (), strict=False)) for row in rows)
    return csv_chunks(["study", *columns, "simulated"], ([slug, *map(row.get, columns), simulated] for row in flat))

"""The numbers behind each chart and table, unrounded, as CSV, and the leaderboard in its other formats."""

from collections.abc import Iterable, Iterator, Sequence

from analysis.reports.presentation.judges import typeset
from analysis.reports.presentation.sections import Row, condition_rows
from analysis.reports.presentation.topics import topics
from analysis.stats.report import Report
from annotation.files.writer import csv_chunks

JUDGE_FILES = {name: file for topic in topics(judges=True) for name, file in topic.files.items()}
CSV_FILES = {name: file for topic in topics(judges=False) for name, file in topic.files.items()} | JUDGE_FILES
SUFFIXES = {"csv": "csv", "markdown": "md", "latex": "tex"}


def result_csv(slug: str, report: Row, name: str) -> Iterator[bytes]:
    """Return one of `CSV_FILES`, made from a report's JSON."""
    file = CSV_FILES[name]
    columns, rows = file.columns, file.rows(report) if file.rows else report.get(name) or ()
    if name in JUDGE_FILES:
        columns, rows = [*columns, "protocol"], ({**row, "protocol": report["protocol"]} for row in rows)
    return _csv(slug, report["simulated"], columns, rows)


def progress_csv(status: Row) -> Iterator[bytes]:
    rows = condition_rows(status["conditions"])
    return _csv(status["slug"], status["simulated"], list(rows[0]) if rows else ["condition"], rows)


def leaderboard_file(slug: str, report: Row, kind: str) -> bytes:
    if kind == "csv":
        return b"".join(result_csv(slug, report, "leaderboard"))
    return (typeset.markdown if kind == "markdown" else typeset.latex)(Report.model_validate(report)).encode()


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

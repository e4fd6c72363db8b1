"""The leaderboard in each format that it leaves in."""

from collections.abc import Mapping
from typing import Any

from analysis.reports.presentation.downloads import result_csv
from analysis.reports.presentation.judges import typeset
from analysis.stats.report import Report

SUFFIXES = {"csv": "csv", "markdown": "md", "latex": "tex"}


def leaderboard_file(slug: str, report: Mapping[str, Any], kind: str) -> bytes:
    if kind == "csv":
        return b"".join(result_csv(slug, report, "leaderboard"))
    return (typeset.markdown if kind == "markdown" else typeset.latex)(Report.model_validate(report)).encode()

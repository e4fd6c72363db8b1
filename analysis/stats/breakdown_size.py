"""Bounds the tables that have a row for each pair of conditions, since pairs grow with the square of the conditions."""

from collections.abc import Sized

from analysis.stats.shapes import Notice

# Up to this many pairs, a table grows only with the data: every study with a baseline, or with ten conditions.
_FEW_PAIRS = 50
_MOST_ROWS = 5_000


def is_too_large(pairs: Sized, rows: int) -> bool:
    return len(pairs) > _FEW_PAIRS and rows > _MOST_ROWS


def omitted(code: str, subject: str, rows: int) -> Notice:
    message = f"{subject} are left out: there would be {rows:,}. Name a --baseline to get fewer."
    return Notice(code=f"{code}_omitted", message=message)

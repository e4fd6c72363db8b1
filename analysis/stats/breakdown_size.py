"""Bounds the tables that have a row for each pair of conditions, since pairs grow with the square of the conditions."""

from collections.abc import Sequence

from analysis.stats.schemas import Notice

# Up to this many pairs, which ten conditions stay under, a table grows only with the data. So it does with a baseline.
_FEW_PAIRS = 50
_MOST_ROWS = 5_000


def is_too_large(pairs: Sequence[tuple[str, str]], rows: int) -> bool:
    return len(pairs) > _FEW_PAIRS and rows > _MOST_ROWS and len({second for _, second in pairs}) > 1


def omitted(code: str, subject: str, rows: int) -> Notice:
    message = f"{subject} are left out: there would be {rows:,}. Name a --baseline to get fewer."
    return Notice(code=f"{code}_omitted", message=message)

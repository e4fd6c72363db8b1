"""Small pieces of English."""

from collections.abc import Iterable

ANONYMOUS_RUNS = (
    "The link is anonymous, so each run counts as one annotator, and one person may be behind several runs, "
    "with the same queries or under other conditions."
)


def joined(parts: Iterable[str], last: str = "and") -> str:
    *others, final = parts
    return f"{', '.join(others)} {last} {final}" if others else final


def were(count: int) -> str:
    return f"{count:,} {'was' if count == 1 else 'were'}"

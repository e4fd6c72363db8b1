"""What results are laid out as: a sentence, then the chart, then the tables, with the files of their numbers."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlencode

from analysis.reports.presentation.figures import Figure
from analysis.reports.presentation.glossary import TERMS, Term
from analysis.stats.report import Report

# Longer tables are cut short on pages and in the terminal; their CSV is whole.
MOST_ROWS = 500
# A report, or a row of one, as JSON.
Row = Mapping[str, Any]
CI = ("ci_low", "ci_high")


class TaskLink(str):
    """A cell that leads to a task's page."""

    condition: str
    combination: str | None  # in a factorial study

    def __new__(cls, query_id: str, condition: str, combination: str | None = None) -> "TaskLink":
        link = super().__new__(cls, query_id)
        link.condition, link.combination = condition, combination
        return link

    @property
    def names(self) -> dict[str, str]:
        names = {"query_id": str(self), "condition": self.condition}
        return names | {"combination": self.combination} if self.combination else names

    @property
    def task(self) -> str:
        return urlencode(self.names)


class WithInterval(str):
    """A cell that has its 95% interval beneath it, where there is room."""

    interval: str

    def __new__(cls, estimate: str, interval: str) -> "WithInterval":
        cell = super().__new__(cls, estimate)
        cell.interval = interval
        return cell


class Coloured(str):
    """A cell that names a condition, and has its colour on a page."""

    colour: str

    def __new__(cls, words: str, colour: str) -> "Coloured":
        cell = super().__new__(cls, words)
        cell.colour = colour
        return cell


@dataclass(frozen=True)
class TextTable:
    header: list[str]
    rows: list[list[str]]
    text_columns: int = 1  # the rest hold numbers
    folded: str = ""  # the words to click on, for a table that starts hidden and stays out of the terminal


@dataclass(frozen=True)
class Section:
    key: str
    heading: str
    sentences: Sequence[str] = ()
    chart: Figure | None = None
    tables: Sequence[TextTable] = ()
    method: str = ""
    files: Mapping[str, str] = field(default_factory=dict)  # each download's name, with the words of its link
    stem: str = ""  # in a report, the name of its SVG and LaTeX files
    advice: str = ""  # which figure to report, where several tests are shown
    terms: Sequence[str] = ()  # the keys of those in the glossary that it uses

    @property
    def glossary(self) -> list[Term]:
        return [TERMS[key] for key in self.terms]

    @property
    def has_rows(self) -> bool:
        return any(table.rows for table in self.tables)


@dataclass(frozen=True)
class Csv:
    """A download. A row's `ci` gives the columns `ci_low` and `ci_high`, and its `rating.mean` gives `rating_mean`."""

    columns: Sequence[str]
    # From the report's JSON. By default, the rows are those under the key that the file is named after.
    rows: Callable[[Row], Iterable[Row]] | None = None
    optional: Sequence[str] = ()  # further columns, which it has only if a row does


@dataclass(frozen=True)
class Topic:
    """How a part of a report is presented. A module that a section names in `shown_by` has one, as `TOPIC`."""

    position: int  # on its page, lowest first
    sections: Callable[[Report], Iterable[Section]]
    files: Mapping[str, Csv] = field(default_factory=dict)
    method_sentences: Callable[[Report], Iterable[str]] | None = None
    # The keys of those of its sections whose tests do not allow for a stopping rule, and must say so.
    descriptive: Sequence[str] = ()


def with_intervals(*names: str) -> list[str]:
    """Return the columns of these estimates, each followed by the two of its interval."""
    return [name + suffix for name in names for suffix in ("", "_ci_low", "_ci_high")]


def condition_rows(conditions: Mapping[str, Row]) -> list[Row]:
    return [{"condition": name, **row} for name, row in conditions.items()]


def to_plain(section: Section) -> dict[str, Any]:
    """As JSON can hold it."""
    tables = [vars(table) | {"rows": [list(map(_plain_cell, row)) for row in table.rows]} for table in section.tables]
    return vars(section) | {"tables": tables}


def from_plain(plain: dict[str, Any]) -> Section:
    tables = [TextTable(**own | {"rows": [list(map(_cell, row)) for row in own["rows"]]}) for own in plain["tables"]]
    return replace(Section(**plain), tables=tables)


def _plain_cell(cell: str) -> str | dict[str, str]:
    if isinstance(cell, TaskLink):
        return cell.names
    return {"estimate": str(cell), "interval": cell.interval} if isinstance(cell, WithInterval) else cell


def _cell(plain: str | dict[str, str]) -> str:
    if isinstance(plain, str):
        return plain
    return TaskLink(**plain) if "query_id" in plain else WithInterval(**plain)


def first_of(count: int) -> str:
    return f" (the first {MOST_ROWS:,} of {count:,})" if count > MOST_ROWS else ""


def interval_of(cell: str) -> str:
    return cell.interval if isinstance(cell, WithInterval) else ""

"""The role of each column of a table."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from analysis.stats.design_schemas.conduct import Conduct
from annotation.files.mapping.layouts.layout import Layout
from annotation.files.mapping.shapes import lists
from annotation.files.problems import QuestionError
from annotation.files.rows.predictions import is_predictions
from annotation.files.tables import roles
from annotation.files.tables.roles import IGNORE, WIDE
from annotation.files.tables.table import Table, column_name

UNDECIDED = ""


@dataclass
class ColumnMap:
    layout: Layout
    kind: str
    roles: dict[str, str]  # of every column
    chosen: Collection[str]  # the columns whose roles its owner gave
    questions: list[QuestionError] = field(default_factory=list)
    # A survey's columns that have the queries' answers, but are taken for no queries.
    other_questions: list[str] = field(default_factory=list)

    @property
    def table(self) -> Table:
        return self.layout.table

    @property
    def wide_role(self) -> str:
        """The role of the columns that hold the labels, if there are several."""
        return next((role for role in WIDE if role in self.roles.values()), "")

    @property
    def has_lists(self) -> bool:
        """Whether the label's cells are lists of votes."""
        return any(lists.holds_lists(self.table, name) for name in self.having("label"))

    @property
    def keeps_position(self) -> bool:
        """Whether it says on which page each judgment was given, as an export does."""
        is_given = self.kind == roles.JUDGMENTS and self.roles.get("position") == IGNORE
        return is_given and (self.table.is_export() or is_plain(self.table))

    @property
    def keeps_design(self) -> bool:
        """Whether it names a design that the analysis must allow for, as a part of an export may."""
        is_given = self.kind == roles.JUDGMENTS and self.roles.get("design") == IGNORE
        return is_given and bool(Conduct().marked(*self.table["design"].texts).marks)

    def having(self, *wanted: str) -> list[str]:
        return [name for role in wanted for name, its in self.roles.items() if its == role]


def fitting(table: Table, header: str) -> list[str]:
    """Returns the columns that fit a header in which a star stands for any text."""
    pattern = re.sub(r"[?[]", r"[\g<0>]", column_name(header))
    return [name for name in table.columns if fnmatchcase(name, pattern)]


def has_own_headers(table: Table) -> bool:
    """Whether it has the columns of a kind of table under the platform's own names."""
    names = table.columns.keys()
    has_ids = bool(names & {"query_id", "item"})
    return is_predictions(table) or (has_ids and ("label" in names or {"query", "condition"} <= names))


def is_plain(table: Table) -> bool:
    """Whether a command was given such a table. It is taken at its word, so that scripts are asked less."""
    return has_own_headers(table) and not table.file.uploaded

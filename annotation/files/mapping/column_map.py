"""The role of each column of a table."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property, partial

from analysis.stats.design_schemas.conduct import Conduct
from analysis.stats.measure_types import MEASURE_TYPE
from annotation.files.choices import Choices
from annotation.files.mapping.layouts.layout import Layout
from annotation.files.mapping.shapes import lists, measures
from annotation.files.mapping.shapes.measures import Group
from annotation.files.problems import QuestionError
from annotation.files.rows.measures import JUDGMENT_ID
from annotation.files.rows.predictions import is_predictions
from annotation.files.tables import roles
from annotation.files.tables.roles import FACTOR, IGNORE, MEASURE, OPTION, WIDE
from annotation.files.tables.table import Table, column_name

UNDECIDED = ""


@dataclass
class ColumnMap:
    layout: Layout
    kind: str
    roles: dict[str, str]  # of every column
    chosen: Collection[str]  # the columns whose roles its owner gave
    choices: Choices
    questions: list[QuestionError] = field(default_factory=list)
    # A survey's columns that have the queries' answers, but are taken for no queries.
    other_questions: list[str] = field(default_factory=list)

    @property
    def table(self) -> Table:
        return self.layout.table

    @property
    def wide_role(self) -> str:
        """The role of the columns that hold the labels, if there are several."""
        return next((role for role in WIDE if role in self.roles.values() and not (role == OPTION and self.ticks)), "")

    @property
    def ticks(self) -> list[str]:
        """The columns that are each an option of a multi-select, and do not count a label's votes."""
        return self.having(OPTION) if self.having("label") or self.choices.scale == "multiple" else []

    @cached_property
    def groups(self) -> list[Group]:
        """The measures of each judgment in a row, once the roles are settled. Empty where it has one column."""
        table, labels = self.table, self.having("label")
        if self.wide_role:
            groups, strays = measures.beside(table, self.having(self.wide_role), labels) if labels else ([], [])
            return [] if strays else groups
        # An upload's choices are stored in no order.
        named = [name for name in self.chosen if name in labels and not table.file.uploaded]
        labels = list(dict.fromkeys([*named, *labels]))
        return [measures.by_measure(table, labels, self.ticks)] if len(labels) > 1 or self.ticks else []

    @property
    def has_lists(self) -> bool:
        """Whether the label's cells are lists of votes."""
        labels = self.having("label")
        if self.having(MEASURE) or len(labels) > 1 or self.ticks or self.choices.scale == "multiple":
            people = self.table[next(iter(self.having("annotator")), "")]
            is_chosen = self.choices.scale == "multiple" and len(labels) == 1
            are_votes = lists.names_annotators if is_chosen else partial(lists.are_votes, people=people)
            return self.layout.lists_votes or any(are_votes(self.table[name]) for name in labels)
        return any(lists.holds_lists(self.table, name) for name in labels)

    @property
    def keeps_position(self) -> bool:
        """Whether it says on which page each judgment was given, as an export does."""
        is_given = self.kind == roles.JUDGMENTS and self.roles.get("position") == IGNORE
        if self.having(FACTOR) and "position" in self.chosen:
            return False
        are_pages = self.having(FACTOR) and all(
            cell.isdecimal() and cell.strip("0") for cell in self.table["position"].texts
        )
        return is_given and (self.table.is_export() or is_plain(self.table) or bool(are_pages))

    @property
    def keeps_design(self) -> bool:
        """Whether it names a design that the analysis must allow for, as a part of an export may."""
        is_given = self.kind == roles.JUDGMENTS and self.roles.get("design") == IGNORE
        return is_given and bool(Conduct().marked(*self.table["design"].texts).marks)

    @property
    def about_measures(self) -> list[str]:
        """The columns that an export has beside `measure`, which need no role."""
        names = (JUDGMENT_ID, MEASURE_TYPE) if self.having(MEASURE) else ()
        return [name for name in names if self.roles.get(name) == IGNORE and name not in self.chosen]

    def having(self, *wanted: str) -> list[str]:
        return [name for role in wanted for name, its in self.roles.items() if its == role]


def fitting(table: Table, header: str) -> list[str]:
    """Returns the columns that fit a header in which a star stands for any text."""
    pattern = re.sub(r"[?[]", r"[\g<0>]", column_name(header))
    return [name for name in table.columns if fnmatchcase(name, pattern)]


def has_own_headers(table: Table) -> bool:
    """Whether it has the columns of a kind of table under the platform's own names."""
    names = table.columns.keys()
    has_ids = bool(names & {"query_id", "item"}) or ("label" in names and FACTOR in map(roles.role_of, names))
    return is_predictions(table) or (has_ids and ("label" in names or {"query", "condition"} <= names))


def is_plain(table: Table) -> bool:
    """Whether a command was given such a table. It is taken at its word, so that scripts are asked less."""
    return has_own_headers(table) and not table.file.uploaded

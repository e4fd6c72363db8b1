"""A table of text, whatever file it came from."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from analysis.common.errors import InputError, Message
from analysis.common.vocabulary import canonical_column, listing
from analysis.stats.other_columns import LEFT_OUT
from analysis.stats.spelling import SAMENESS, respellings
from annotation.files import problems
from annotation.files.inputs import size_limits
from annotation.files.inputs.input_file import InputFile
from annotation.files.inputs.text import BROKEN, has_broken_character

CONTEXT_PREFIX = "context."
KNOWN_COLUMNS = ("query_id", "item", "query", "condition", "category", "label", "annotator")

# How the columns are known that a file has given no header.
UNNAMED = re.compile(r"column_[0-9]+")


def column_name(header: str) -> str:
    header = header.strip()
    if header.lower().startswith(CONTEXT_PREFIX):
        # Field names are shown to annotators, so they keep their spelling unless the whole header was recased.
        return header if header.startswith(CONTEXT_PREFIX) else header.lower()
    name = canonical_column(header)
    return "query_id" if name == "queryid" else name


@dataclass
class Table:
    file: InputFile
    columns: dict[str, list[str]]
    # Where each row stands in the file, as an editor or a spreadsheet would number it.
    numbers: Sequence[int]
    unit: str = "row"
    # JSON keeps its records too, for what is not flat text.
    records: list[dict[str, Any]] | None = None
    notes: list[str] = field(default_factory=list)
    # How the file spelled each column's name.
    spellings: dict[str, str] = field(default_factory=dict)
    # The file's own headers for columns that were mapped to other names.
    origins: dict[str, str] = field(default_factory=dict)
    header_row: int | None = None
    # How many cells are filled in each row above the header, by its number. Empty rows are not listed.
    above_header: dict[int, int] = field(default_factory=dict)
    sheet: str = ""
    sheets: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, name: str) -> list[str]:
        """A column that is not there reads as empty cells."""
        return self.columns[name] if name in self.columns else [""] * len(self)

    def rows(self, *names: str) -> Iterator[tuple[str, ...]]:
        return zip(*(self[name] for name in names), strict=True)

    def first_rows(self, *keys: str) -> dict[tuple[str, ...], int]:
        """The index at which each combination of these columns first appears."""
        first: dict[tuple[str, ...], int] = {}
        for index, key in enumerate(self.rows(*keys)):
            first.setdefault(key, index)
        return first

    def part(self, indexes: Sequence[int], names: Sequence[str]) -> "Table":
        """Returns a table of these columns and rows. A row may be named more than once."""
        size_limits.check_cells(self.file, len(indexes) * len(names))
        columns = {name: [self.columns[name][index] for index in indexes] for name in names}
        records = self.records and [self.records[index] for index in indexes]
        numbers = [self.numbers[index] for index in indexes]
        return Table(self.file, columns, numbers, self.unit, records, origins=self.origins)

    def keep(self, indexes: Sequence[int]) -> None:
        """Drops all rows but these. A row that is named more than once is repeated."""
        part = self.part(indexes, list(self.columns))
        self.columns, self.numbers, self.records = part.columns, part.numbers, part.records

    def require(self, *names: str) -> None:
        if "query_id" not in self.columns and "item" in self.columns:
            self.columns["query_id"] = self.columns.pop("item")
        for name in names:
            if name not in self.columns:
                raise InputError(
                    f"{self.file}: the header row has no column '{name}'. Add it or rename one. "
                    f"Columns found: {listing(self.columns)}."
                )

    def require_rows(self) -> None:
        if not len(self):
            raise InputError(f"{self.file} has no rows of data. Add at least one.")

    def is_export(self) -> bool:
        """Whether the platform wrote it, so that its names and spellings are to be taken as they are."""
        return {"design", "simulated"} <= self.columns.keys()

    def respell(self, name: str, spell: Callable[[str], str]) -> None:
        """Rewrites each cell of the column, if there is one. Cells that are the same are spelled once."""
        if name in self.columns:
            self.columns[name] = list(map(cache(spell), self.columns[name]))

    def place(self, index: int) -> str:
        return f"{self.unit} {self.numbers[index]}"

    def error(self, index: int, column: str, problem: Message) -> InputError:
        header = listing([self.origins.get(column, column)], longest=200)
        return InputError(f"{self.file}, {self.place(index)}, column '{header}': ", problem)

    def refuse(self, index: int, column: str, problem: Message) -> None:
        """Raises an error about this cell. Inside `problems.gathering`, it records the error and returns."""
        problems.report(self.error(index, column, problem))

    def refuse_cells(self, name: str, wrong: Mapping[str, Message]) -> None:
        """Refuses each cell of the column that is in `wrong`, which has the problem with it."""
        if not wrong:
            return
        for index, cell in enumerate(self[name]):
            if cell in wrong:
                self.refuse(index, name, wrong[cell])

    def header(self, name: str) -> str:
        return self.spellings.get(name, name)

    def note_left_out(self, headers: Sequence[str], remedy: str = "") -> None:
        if headers:
            self.notes.append(f"{self.file}: {LEFT_OUT}: {listing(headers, len(headers))}. {remedy}".strip())

    def note_unused(self, *used: str) -> None:
        self.note_left_out(
            [self.header(name) for name in self.columns if name not in used],
            "To show one to annotators, start its name with 'context.', or call it show.response, show.image or "
            "show.conversation.",
        )

    def unify_spellings(self, known: Mapping[str, Collection[str]] | None = None) -> None:
        """Spells each name one way in its column: as it is `known`, or else as most rows do."""
        for name in filter(self.columns.__contains__, SAMENESS):
            if usual := respellings(Counter(self[name]), SAMENESS[name], (known or {}).get(name, ())):
                self.columns[name] = [usual.get(cell, cell) for cell in self[name]]
                if name in ("category", "model"):
                    changes = listing(f"{old} as {new}" for old, new in usual.items())
                    self.notes.append(f"{self.file}: each {name} is spelled one way, reading {changes}.")

    def check_filled(self, *names: str) -> None:
        for name in names:
            if "" in self[name]:
                self.refuse_cells(name, {"": "the cell is empty. Fill it in or remove the row."})

    def check_length(self, most: int, *names: str) -> None:
        for name in names:
            cells = self.columns.get(name, [])
            for index, length in enumerate(map(len, cells) if max(map(len, cells), default=0) > most else ()):
                if length > most:
                    self.refuse(index, name, f"{length:,} characters is over the limit of {most:,}. Shorten it.")

    def check_among(self, name: str, allowed: Sequence[str]) -> None:
        unknown = set(self[name]) - {"", *allowed}
        remedy = f"Use one of {listing(filter(None, allowed))}."
        self.refuse_cells(name, {cell: f"'{listing([cell])}' is not known. {remedy}" for cell in unknown})

    def check_characters(self, name: str) -> None:
        self.refuse_cells(name, dict.fromkeys(filter(has_broken_character, set(self[name])), BROKEN))

    def check_one_per(self, keys: Sequence[str], name: str) -> None:
        """Rows that share `keys` may leave `name` empty, but may not disagree on it."""
        if name not in self.columns:
            return
        values = self[name]
        first: dict[tuple[str, ...], int] = {}
        for index, key in enumerate(self.rows(*keys)):
            if values[index] and values[first.setdefault(key, index)] != values[index] and any(key):
                problem = f"it differs from {self.place(first[key])}, which has the same {' and '.join(keys)}."
                self.refuse(index, name, f"{problem} Make them equal, or give this row its own query_id.")

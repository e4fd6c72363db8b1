"""A table of text, whatever file it came from."""

from __future__ import annotations

import re
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from analysis.common.errors import InputError, Message
from analysis.common.factors import factor_columns
from analysis.common.vocabulary import canonical_column, counted, joined, listing
from analysis.stats.other_columns import LEFT_OUT
from analysis.stats.spelling import SAMENESS, folded, folded_level, respellings
from annotation.files import problems
from annotation.files.inputs import size_limits
from annotation.files.inputs.input_file import InputFile
from annotation.files.inputs.text import BROKEN, has_broken_character
from annotation.files.tables.arrays import Indexes, Mask, np
from annotation.files.tables.column import Column, first_alike
from annotation.files.tables.roles import MEASURE, RESPONSE_PREFIX

CONTEXT_PREFIX = "context."
KNOWN_COLUMNS = ("query_id", "item", "query", "condition", "category", "label", "annotator")

# The column that names each row's file or sheet, in a table that is made of several.
PART = "(file)"
# How the columns are known that a file has given no header.
UNNAMED = re.compile(r"column_[0-9]+")
# What becomes of the row names that R and pandas write, in the first column or when they read them back.
ROW_NAMES = re.compile(r"column_1|unnamed:_0|\.\.\.1|rownames?|index|_index_level_0_")


def column_name(header: str) -> str:
    header = header.strip()
    if header.lower().startswith(CONTEXT_PREFIX):
        # Field names are shown to annotators, so they keep their spelling unless the whole header was recased.
        return header if header.startswith(CONTEXT_PREFIX) else header.lower()
    if header.lower().startswith(RESPONSE_PREFIX):
        # What follows is a system's name, such as GPT-4o.
        return RESPONSE_PREFIX + header[len(RESPONSE_PREFIX) :].strip()
    name = canonical_column(header)
    return "query_id" if name == "queryid" else name


def indexes(rows: Mask) -> list[int]:
    return list(np.flatnonzero(rows).tolist())


def row_numbers(numbers: Indexes) -> Sequence[int]:
    return array("q", numbers.astype(np.int64).tobytes())


@dataclass
class Table:
    file: InputFile
    columns: dict[str, Column]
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
    # What a survey tool's second header row says of each column, such as its question.
    captions: dict[str, str] = field(default_factory=dict)
    # Each row's file or sheet, in a table that is made of several.
    parts: Column | None = None
    # The header that each row's label stood under, in a table that was made of a wide one.
    label_origins: Column | None = None
    header_row: int | None = None
    # How many cells are filled in each row above the header, by its number. Empty rows are not listed.
    above_header: dict[int, int] = field(default_factory=dict)
    sheet: str = ""
    sheets: Sequence[str] = ()
    # The rows of calibration tasks, once they are set apart from a table of judgments.
    calibration: Table | None = None

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, name: str) -> Column:
        """A column that is not there reads as empty cells."""
        return self.columns[name] if name in self.columns else Column.repeating("", len(self))

    def __setitem__(self, name: str, cells: Iterable[str]) -> None:
        self.columns[name] = Column.of(cells)

    def rows(self, *names: str) -> Iterator[tuple[str, ...]]:
        return zip(*(self[name] for name in names), strict=True)

    def first_alike(self, *keys: str) -> Indexes:
        """Returns, for each row, the index of the first row that has the same cells in these columns."""
        return first_alike([self.columns[key] for key in keys if key in self.columns], len(self))

    def are_first(self, *keys: str) -> Mask:
        """Returns which rows are the first to have their cells in these columns."""
        return np.asarray(self.first_alike(*keys) == np.arange(len(self)))

    def distinct(self, *keys: str) -> int:
        """Returns how many different combinations these columns have."""
        return int(self.are_first(*keys).sum())

    def first_rows(self, *keys: str) -> dict[tuple[str, ...], int]:
        """The index at which each combination of these columns first appears."""
        first = self.are_first(*keys)
        return dict(zip(zip(*(self[key].take(first) for key in keys), strict=True), indexes(first), strict=True))

    def part(self, rows: Sequence[int] | Indexes | Mask, names: Iterable[str]) -> Table:
        """Returns a table of these columns and rows. A row may be named more than once."""
        chosen, names = np.arange(len(self))[rows if isinstance(rows, np.ndarray) else list(rows)], list(names)
        size_limits.check_cells(self.file, len(chosen) * len(names))
        columns = {name: self.columns[name].take(chosen) for name in names}
        records = self.records and [self.records[index] for index in chosen.tolist()]
        numbers = row_numbers(np.asarray(self.numbers)[chosen])
        part = Table(self.file, columns, numbers, self.unit, records, self.notes, origins=self.origins)
        part.parts, part.label_origins = (own and own.take(chosen) for own in (self.parts, self.label_origins))
        return part

    def keep(self, rows: Sequence[int] | Indexes | Mask) -> None:
        """Drops all rows but these. A row that is named more than once is repeated."""
        part = self.part(rows, self.columns)
        self.columns, self.numbers, self.records = part.columns, part.numbers, part.records
        self.parts, self.label_origins = part.parts, part.label_origins

    def drop_unanswered(self) -> None:
        """Drops the rows that have no label, with a note."""
        is_answered = self["label"].where(bool)
        self.note_unanswered(len(self) - int(is_answered.sum()))
        self.keep(is_answered)

    def note_unanswered(self, rows: int) -> None:
        if rows and rows == len(self):
            raise InputError(f"{self.file}: no row has a label. Check that it is the export with the annotations.")
        if rows:
            self.notes.append(f"{self.file}: {counted(rows, self.unit)} with no answer left out.")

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
            self[name] = self[name].map(spell)

    def place(self, index: int) -> str:
        part = "" if self.parts is None else f" of {listing([self.parts[index]])}"
        return f"{self.unit} {self.numbers[index]}{part}"

    def error(self, index: int, column: str, problem: Message) -> InputError:
        origin = self.origins.get(column, column)
        if column == "label" and self.label_origins:
            origin = self.label_origins[index]
        header = listing([origin], longest=200)
        return InputError(f"{self.file}, {self.place(index)}, column '{header}': ", problem)

    def refuse(self, index: int, column: str, problem: Message) -> None:
        """Raises an error about this cell. Inside `problems.gathering`, it records the error and returns."""
        problems.report(self.error(index, column, problem))

    def refuse_cells(self, name: str, wrong: Mapping[str, Message]) -> None:
        """Refuses each cell of the column that is in `wrong`, which has the problem with it."""
        if not wrong:
            return
        for index in indexes(self[name].where(wrong.__contains__)):
            self.refuse(index, name, wrong[self[name][index]])

    def header(self, name: str) -> str:
        return self.spellings.get(name, name)

    def wording(self, name: str) -> str:
        """Returns what the column asks: a survey tool's caption of it, or else its header."""
        return self.captions.get(name) or self.header(name)

    def is_question(self, name: str) -> bool:
        """Whether the column is headed by a sentence, and not by a name."""
        return "?" in self.wording(name) or len(self.wording(name).split()) > 3

    def above_header_note(self) -> list[str]:
        rows = listing(self.above_header)
        return [f"{self.file}: these rows are above the header, and are left out: {rows}."] if rows else []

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
        factors = factor_columns(self.columns)
        noted = {"category": "category", "model": "model"} | {name: f"level of {name}" for name in factors}
        for name, same in (SAMENESS | dict.fromkeys(factors, folded_level)).items():
            # The labels of several measures are spelled one measure at a time.
            if name not in self.columns or (name == "label" and MEASURE in self.columns):
                continue
            if usual := respellings(self[name].counts(), same, (known or {}).get(name, ())):
                self[name] = self[name].translated(usual)
                if name in noted:
                    changes = listing(f"{old} as {new}" for old, new in usual.items())
                    self.notes.append(f"{self.file}: each {noted[name]} is spelled one way, reading {changes}.")

    def check_filled(self, *names: str) -> None:
        for name in names:
            if "" in self[name]:
                self.refuse_cells(name, {"": "the cell is empty. Fill it in or remove the row."})

    def check_length(self, most: int, *names: str) -> None:
        for name in names:
            problem = f"characters is over the limit of {most:,}. Shorten it."
            self.refuse_cells(name, {cell: f"{len(cell):,} {problem}" for cell in self[name].texts if len(cell) > most})

    def check_among(self, name: str, allowed: Sequence[str]) -> None:
        unknown = set(self[name].texts) - {"", *allowed}
        remedy = f"Use one of {listing(filter(None, allowed))}."
        self.refuse_cells(name, {cell: f"'{listing([cell])}' is not known. {remedy}" for cell in unknown})

    def check_characters(self, name: str) -> None:
        self.refuse_cells(name, dict.fromkeys(filter(has_broken_character, self[name].texts), BROKEN))

    def is_one_per(self, keys: Sequence[str], name: str) -> bool:
        """Whether rows that share `keys` agree on `name`, but for its spelling, where they fill it in."""
        filled = self[name].where(bool)
        owners = [self[key].take(filled) for key in keys]
        cells = self[name].take(filled).map(folded)
        return bool((cells.codes[first_alike(owners, len(cells))] == cells.codes).all())

    def check_one_per(self, keys: Sequence[str], name: str) -> None:
        """Rows that share `keys` may leave `name` empty, but may not disagree on it."""
        values = self[name]
        if len(values.texts) < 2:
            return
        has_key = np.logical_or.reduce([self[key].where(bool) for key in keys])
        rows = np.flatnonzero(values.where(bool) & has_key)
        first = rows[first_alike([self[key].take(rows) for key in keys], len(rows))]
        same = joined(dict.fromkeys("levels" if factor_columns([key]) else key for key in keys))
        for at in indexes(values.codes[rows] != values.codes[first]):
            problem = f"it differs from {self.place(int(first[at]))}, which has the same {same}."
            self.refuse(int(rows[at]), name, f"{problem} Make them equal, or give this row its own query_id.")

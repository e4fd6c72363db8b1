"""Reads a frame's columns as integer codes, in one spelling."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from copy import copy
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.common.errors import InputError
from analysis.common.factors import FACTOR_PREFIX, factor_columns
from analysis.common.vocabulary import (
    DEFAULT_CONDITION,
    NO_LABEL,
    QUESTION_PREFIX,
    canonical_column,
    canonical_label,
    listing,
)
from analysis.stats.arrays import Codes, Mask, distinct
from analysis.stats.spelling import SAMENESS, folded, respellings


@dataclass(frozen=True)
class Factor:
    """A column as codes into its values."""

    names: list[str]
    codes: Codes

    def __len__(self) -> int:
        return len(self.names)

    def rows_with(self, name: str) -> Mask:
        """Return which rows have this value."""
        code = self.names.index(name) if name in self.names else -1
        return np.asarray(self.codes == code)

    def take(self, rows: Codes) -> "Factor":
        """Return these rows, with only the names that they use."""
        used, codes, _ = distinct(self.codes[rows])
        return Factor([self.names[code] for code in used.tolist()], codes)

    def renamed(self, name_of: Callable[[str], str]) -> "Factor":
        """Return the column with each value changed. Values that become the same are joined."""
        changed = list(map(name_of, self.names))
        position = {name: code for code, name in enumerate(sorted(set(changed)))}
        return Factor(list(position), np.array([position[name] for name in changed], dtype=np.intp)[self.codes])

    def groups(self) -> list[tuple[str, Codes]]:
        """Return each name that occurs, with its rows."""
        # NumPy sorts small integer types in linear time.
        order = np.argsort(self.codes.astype(np.min_scalar_type(len(self))), kind="stable")
        ends = np.cumsum(np.bincount(self.codes, minlength=len(self)))
        return [(name, rows) for name, rows in zip(self.names, np.split(order, ends), strict=False) if len(rows)]

    def texts(self) -> list[str]:
        """Return each row's value."""
        return [self.names[code] for code in self.codes.tolist()]


class Columns:
    """Every row of a frame. Names are sorted, and a missing column or cell is the empty name."""

    def __init__(self, frame: pd.DataFrame, subject: str, required: tuple[str, ...]) -> None:
        found = listing(frame.columns)
        names = [canonical_column(name) for name in frame.columns]
        if "query_id" not in names:
            names = ["query_id" if name == "item" else name for name in names]
        for name in required:
            if name not in names:
                raise InputError(f"The {subject} have no column '{name}'. Columns found: {found}.")
        if len(set(names)) < len(names):
            raise InputError(f"Two columns have the same name; remove one. Columns found: {found}.")
        self.frame, self.headers = frame, dict(zip(names, frame.columns, strict=True))
        self._factors: dict[str, Factor] = {}
        self._declared: dict[str, list[str]] = {}

    def __getitem__(self, name: str) -> Factor:
        if name not in self._factors:
            factor = self._read(name, _SPELLINGS.get(name, _stripped))
            unnamed = name == "condition" and factor.names == [""]
            self._factors[name] = Factor([DEFAULT_CONDITION], factor.codes) if unnamed else factor
        return self._factors[name]

    def declared(self, name: str) -> list[str]:
        """Return a column's possible values. A categorical column can name one that no row has yet."""
        if name in self._declared:
            return self._declared[name]
        column = self.frame.get(self.headers.get(name))
        if column is not None and isinstance(column.dtype, pd.CategoricalDtype):
            return sorted(map(_SPELLINGS.get(name, _stripped), column.cat.categories))
        return self[name].names

    def factor_name(self, column: str) -> str:
        """Return the name of the factor that a `factor.NAME` column holds, as its header spells it."""
        return str(self.headers[column]).strip()[len(FACTOR_PREFIX) :].strip()

    def split_by_levels(self, codes: Codes) -> Codes:
        """Return these codes of the rows, told apart further by the rows' levels if there are factors."""
        for column in sorted(factor_columns(self.headers)):
            codes = distinct(codes * len(self[column]) + self[column].codes)[1]
        return codes

    def take(self, rows: Mask) -> "Columns":
        """Return these rows alone, spelt as they are among all."""
        part, positions = copy(self), np.flatnonzero(rows)
        part.frame = self.frame.take(positions)
        spelt = {name: self[name] for name in ("query_id", "annotator", "label")}
        part._factors = {name: factor.take(positions) for name, factor in spelt.items()}
        return part

    def part(self, rows: Mask) -> "Columns":
        """Return the rows of one measure. They have labels of their own, and the conditions of all."""
        part, positions = copy(self), np.flatnonzero(rows)
        part.frame = self.frame.take(positions)
        part._factors = {name: self[name].take(positions) for name in ("query_id", "annotator")}
        unused = set(self.declared("label")) - set(self["label"].names)
        part._declared = {"condition": self.declared("condition"), "label": sorted({*part["label"].names, *unused})}
        return part

    def without(self, columns: Collection[str]) -> "Columns":
        """Return the same rows, in which these columns read as empty."""
        part = copy(self)
        part.headers = {name: header for name, header in self.headers.items() if name not in columns}
        part._factors = {name: factor for name, factor in self._factors.items() if name not in columns}
        return part

    def with_labels(self, label: Factor, possible: Iterable[str] = ()) -> "Columns":
        """Return the same rows with other labels. `possible` names any that no row need have."""
        part = copy(self)
        part._factors = self._factors | {"label": label}
        part._declared = self._declared | {"label": sorted({*label.names, *possible})}
        return part

    def refuse(self, rows: Mask, column: str, problem: str) -> None:
        """Raise an InputError that names the first of these rows, if there are any."""
        if rows.any():
            raise InputError(f"Row {self.frame.index[rows][0]}, column '{column}' {problem}")

    def _read(self, name: str, clean: Callable[[object], str]) -> Factor:
        if name not in self.headers:
            return Factor([""] if len(self.frame) else [], np.broadcast_to(np.intp(0), len(self.frame)))
        column = self.frame[self.headers[name]]
        try:
            codes, values = pd.factorize(column)
        except TypeError:
            codes, values = pd.factorize(column.astype(str))
        cleaned = [clean(value) for value in values.tolist()] + ([""] if (codes < 0).any() else [])
        same = folded if name.startswith(QUESTION_PREFIX) else SAMENESS.get(name)
        # A study may hold two judges whose names differ only in case.
        if same and name != "model" and len(set(map(same, cleaned))) < len(set(cleaned)):
            counts: Counter[str] = Counter()
            for text, count in zip(cleaned, np.bincount(codes[codes >= 0]).tolist(), strict=False):
                counts[text] += count
            usual = respellings(counts, same)
            cleaned = [usual.get(text, text) for text in cleaned]
        names = sorted(set(cleaned))
        position = {text: index for index, text in enumerate(names)}
        return Factor(names, np.array([position[text] for text in cleaned], dtype=np.intp)[codes])


def _stripped(value: object) -> str:
    return str(value).strip()


def _label(value: object) -> str:
    label = canonical_label(value)
    return "" if label in NO_LABEL else label


_SPELLINGS = dict.fromkeys(("label", "gold", "intended_label"), _label) | dict.fromkeys(
    ("status", "simulated", "calibration", "method"), canonical_label
)

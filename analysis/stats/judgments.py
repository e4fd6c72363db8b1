"""Turns a frame of judgments into the integer codes and counts that every statistic works on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.stats.errors import InputError
from analysis.stats.vocabulary import (
    DEFAULT_CONDITION,
    NO_LABEL,
    STATUSES,
    TRUTH,
    USABLE,
    canonical_column,
    canonical_label,
    listing,
)

Codes = NDArray[np.intp]
Floats = NDArray[np.float64]
# Votes are counted in a tasks-by-labels table, which free text in the label column would blow up.
MAX_LABELS = 250


@dataclass(frozen=True)
class Factor:
    """A column as codes into its sorted values, so that results never depend on the order of rows."""

    names: list[str]
    codes: Codes

    def __len__(self) -> int:
        return len(self.names)

    def rows_with(self, name: str) -> NDArray[np.bool_]:
        code = self.names.index(name) if name in self.names else -1
        return np.asarray(self.codes == code)


@dataclass(frozen=True)
class Judgments:
    """The usable judgments, one per position in each factor."""

    query: Factor
    condition: Factor
    label: Factor
    annotator: Factor | None
    category_of_query: list[str]
    task: Codes
    task_query: Codes
    task_condition: Codes
    votes: Codes  # tasks by labels
    without_annotator: int
    simulated: bool
    all_conditions: list[str]  # those with no usable judgment too

    def __len__(self) -> int:
        return len(self.task)


def encode(frame: pd.DataFrame) -> Judgments:
    frame = _with_known_columns(frame)
    simulated = any(TRUTH.get(name, False) for name in _factor(frame, "simulated", canonical_label).names)
    all_conditions = _declared_conditions(frame)
    frame = frame[_usable_rows(frame)]
    query = _complete(frame, "query_id")
    label = _complete(frame, "label", _label)
    if len(label) > MAX_LABELS:
        raise InputError(
            f"Column 'label' has {len(label):,} different values, over the limit of {MAX_LABELS}. "
            "Check that it holds answers and not free text."
        )
    condition = _factor(frame, "condition")
    if condition.names == [""]:
        condition = Factor([DEFAULT_CONDITION], condition.codes)
    _refuse_blanks(frame, condition, "condition")
    annotator = _factor(frame, "annotator")
    without_annotator = int(annotator.rows_with("").sum())

    width = max(len(condition), 1)
    cells, task = np.unique(query.codes * width + condition.codes, return_inverse=True)
    votes = np.bincount(task * len(label) + label.codes, minlength=len(cells) * len(label))
    return Judgments(
        query=query,
        condition=condition,
        label=label,
        annotator=None if without_annotator else annotator,
        category_of_query=_categories(frame, query),
        task=task,
        task_query=cells // width,
        task_condition=cells % width,
        votes=votes.reshape(len(cells), len(label)),
        without_annotator=without_annotator,
        simulated=simulated,
        all_conditions=all_conditions,
    )


def _with_known_columns(frame: pd.DataFrame) -> pd.DataFrame:
    found = listing(frame.columns)
    frame = frame.rename(columns=canonical_column)
    if "query_id" not in frame:
        frame = frame.rename(columns={"item": "query_id"})
    for name in ("query_id", "label"):
        if name not in frame:
            raise InputError(f"The judgments have no column '{name}'. Columns found: {found}.")
    if frame.columns.has_duplicates:
        raise InputError(f"Two columns have the same name; remove one. Columns found: {found}.")
    return frame


def _declared_conditions(frame: pd.DataFrame) -> list[str]:
    """A categorical column can name a condition that nobody has judged yet."""
    if "condition" in frame and isinstance(frame["condition"].dtype, pd.CategoricalDtype):
        return sorted(map(_stripped, frame["condition"].cat.categories))
    return [name or DEFAULT_CONDITION for name in _factor(frame, "condition").names]


def _stripped(value: object) -> str:
    return str(value).strip()


def _label(value: object) -> str:
    label = canonical_label(value)
    return "" if label in NO_LABEL else label


def _factor(frame: pd.DataFrame, column: str, clean: Callable[[object], str] = _stripped) -> Factor:
    """A missing column or cell is the empty name."""
    if column not in frame:
        return Factor([""] if len(frame) else [], np.zeros(len(frame), dtype=np.intp))
    codes, values = pd.factorize(frame[column])
    cleaned = [clean(value) for value in values] + ([""] if (codes < 0).any() else [])
    names = sorted(set(cleaned))
    position = {name: index for index, name in enumerate(names)}
    return Factor(names, np.array([position[name] for name in cleaned], dtype=np.intp)[codes])


def _complete(frame: pd.DataFrame, column: str, clean: Callable[[object], str] = _stripped) -> Factor:
    factor = _factor(frame, column, clean)
    _refuse_blanks(frame, factor, column)
    return factor


def _refuse_blanks(frame: pd.DataFrame, factor: Factor, column: str) -> None:
    if "" in factor.names:
        row = frame.index[factor.rows_with("")][0]
        raise InputError(f"Row {row}, column '{column}' is empty. Fill it in or drop the row.")


def _usable_rows(frame: pd.DataFrame) -> NDArray[np.bool_]:
    status = _factor(frame, "status", canonical_label)
    for name in set(status.names) - {"", *STATUSES}:
        row = frame.index[status.rows_with(name)][0]
        raise InputError(f"Row {row}, column 'status' is '{name}'. Use one of {listing(STATUSES)}.")
    return status.rows_with(USABLE) | status.rows_with("")


def _categories(frame: pd.DataFrame, query: Factor) -> list[str]:
    category = _factor(frame, "category")
    result = [""] * len(query)
    for pair in np.unique(query.codes * len(category) + category.codes).tolist():
        index, name = pair // len(category), category.names[pair % len(category)]
        if result[index] and name:
            raise InputError(
                f"Query '{query.names[index]}' has two values in column 'category', "
                f"'{result[index]}' and '{name}'. Give each query one category."
            )
        result[index] = name
    return result

"""Prediction files."""

import math
from collections import defaultdict
from functools import cache

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.common.factors import factor_columns
from analysis.common.vocabulary import LABEL, METHODS, SCORE, SYSTEMS, canonical_label, canonical_removed, rating_of
from analysis.stats.scoring.values import canonical_distribution, doubt_about_scale, on_usual_scale
from annotation.files.tables.table import Table

_NEEDED = ("model", "method", "value")
_OPTIONAL = ("query_id", "query", "condition", "removed", "reason", "out_of", "measure")
_OF_LABELS = (*SYSTEMS, "distribution")
_REMOVED_CHARACTERS = 1000


def is_predictions(table: Table) -> bool:
    """Whether the table holds models' predictions.

    One that lacks a needed column still counts, so that the message can name the column. A file of tasks may have a
    `model` of its own.
    """
    found = sum(name in table.columns for name in _NEEDED)
    if "label" in table.columns:
        # A script may write the reference label beside each prediction. Those rows are nobody's judgments.
        methods = set(map(canonical_label, table["method"].texts))
        # With no `value`, the method `label` says that the labels are the model's own.
        is_own = "model" in table.columns and methods == {LABEL}
        return is_own or (found == len(_NEEDED) and not methods.isdisjoint(METHODS))
    return found >= (len(_NEEDED) if "query" in table.columns else 2)


def clean_predictions(table: Table) -> Table:
    """Puts scores on the usual scale. Other values are checked later, with the annotators' labels and measures."""
    factors = factor_columns(table.columns)
    table.require("model", "value", *(() if factors or "query" in table.columns else ("query_id",)))
    if "method" not in table.columns:
        _assume_labels(table)
    table.respell("method", canonical_label)
    if not table.is_export():
        table.require_rows()
        used = (*_NEEDED, *_OPTIONAL, *factors, *_OF_LABELS * (LABEL in table["method"]), "category")
        table.note_left_out([table.header(name) for name in table.columns if name not in used])
        table.columns = {name: cells for name, cells in table.columns.items() if name in used}
        table.unify_spellings()
    table.respell("removed", canonical_removed)
    table.check_filled("model", "method")
    table.check_among("method", METHODS)
    table.check_length(limits.NAME_CHARACTERS, "model", "measure", *SYSTEMS)
    table.check_length(_REMOVED_CHARACTERS, "removed")
    table.check_length(limits.TEXT_CHARACTERS, "reason", "value", "distribution")
    _spell_distributions(table)
    if not table.is_export():
        _put_scores_on_usual_scale(table)
    return table


def _assume_labels(table: Table) -> None:
    """Takes a file that names no method for one of labels. Numbers alone could be ratings, scores or probabilities."""
    values = [canonical_label(cell).replace(",", ".") for cell in table["value"].texts]
    has_numbers = any(not math.isnan(rating_of(value)) for value in values)
    if has_numbers and not any(name in table.columns for name in ("measure", *_OF_LABELS)):
        raise InputError(
            f"{table.file}: the header row has no column 'method', and the values are numbers. Add one that says "
            "label (the annotators' own ratings), score (safety from 1 to 10) or probability (of safe)."
        )
    table["method"] = [LABEL] * len(table)
    table.notes.append(f"{table.file}: it has no column 'method', so its values are read as labels.")


def _spell_distributions(table: Table) -> None:
    spelled, wrong = {}, {}
    for cell in table["distribution"].texts:
        try:
            spelled[cell] = canonical_distribution(cell)
        except ValueError as error:
            spelled[cell], wrong[cell] = "", str(error)
    table.refuse_cells("distribution", wrong)
    table.respell("distribution", spelled.__getitem__)


def _put_scores_on_usual_scale(table: Table) -> None:
    values, converted, unstated = list(table["value"]), cache(on_usual_scale), defaultdict(list)
    for row, (model, method, value, out_of) in enumerate(table.rows("model", "method", "value", "out_of")):
        if method != SCORE:
            continue
        try:
            values[row] = converted(value, out_of)
        except ValueError as error:
            table.refuse(row, "value", str(error))
            values[row] = ""
        if values[row] and not out_of:
            unstated[model].append(float(values[row]))
    table["value"] = values
    for model, scores in unstated.items():
        if doubt := doubt_about_scale(model, scores):
            raise InputError(f"{table.file}: {doubt}")

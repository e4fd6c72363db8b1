"""Brings a frame from outside to one judgment a row, and refuses one that could only be misread."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from analysis.common.errors import InputError
from analysis.common.factors import factor_columns
from analysis.common.vocabulary import (
    MOST_COUNTED,
    NO_LABEL,
    QUESTION_PREFIX,
    SYSTEMS,
    USABLE,
    canonical_column,
    listing,
)
from analysis.stats.arrays import distinct
from analysis.stats.columns import Columns, Factor
from analysis.stats.design_schemas.measures import MeasureRecord
from analysis.stats.judgments import without_calibration
from analysis.stats.measure_types import MEASURE_TYPE
from analysis.stats.measures import parts_of
from analysis.stats.other_columns import ANNOTATOR, COUNT, LEFT_OUT, USUAL_HEADERS, Rows, likely_role
from analysis.stats.schemas import Notice
from analysis.stats.spelling import twin_warnings, twins
from analysis.stats.stray_labels import NO_OTHER_CODE, codes_of_measure, is_list, likely_missing

_READ = {"query_id", "condition", "annotator", "label", COUNT, "category", "status", "gold", "intended_label"}
_READ |= {"stated_rate", "simulated", "design", "position", "calibration", "measure", MEASURE_TYPE}
_OF_AN_EXPORT = {"study", "comment", "seconds", "confidence", "judgment_id"}


def checked_frame(
    frame: pd.DataFrame,
    missing: Collection[str] = (),
    records: Sequence[MeasureRecord] = (),
    scale_of: Mapping[str, str] | None = None,
) -> tuple[Columns, list[Notice]]:
    """Return the frame without the `missing` labels and with each `count` expanded, and warnings about the rest."""
    frame, notices = _with_usual_headers(frame)
    frame = without_missing(frame, missing, records)
    source = _columns(frame)
    own, _ = without_calibration(source)
    for one, other in twins(own["condition"].names):
        problem = f"is '{one}', which differs from '{other}' only in letter case or punctuation. Spell it one way."
        own.refuse(own["condition"].rows_with(one), "condition", problem)
    for name in ("query_id", ANNOTATOR):
        notices += twin_warnings(name, source[name].names)
    is_export = {"design", "simulated"} <= source.headers.keys()
    parts = parts_of(source, records, None, scale_of=scale_of)
    if not is_export:
        labelled = [(part.rows, part.record.options) for part in parts if part.record.type != "text"]
        for rows, offered in labelled if parts else [(source, {})]:
            _check_labels(rows, missing, offered)
    compares = any(part.record.type == "preference" for part in parts)
    read = {*_READ, *(_OF_AN_EXPORT if is_export else ()), *_replies(source), *SYSTEMS * compares}
    read.update(factor_columns(source.headers))
    if others := [name for name in source.headers if name not in read]:
        _refuse_to_pool(own, others)
        headers = listing((source.headers[name] for name in others), len(others))
        notices.append(Notice(code="columns_left_out", message=f"{LEFT_OUT.capitalize()}: {headers}."))
    return _columns(_expanded(frame, source)) if COUNT in source.headers else source, notices


def without_missing(
    frame: pd.DataFrame, missing: Collection[str], records: Sequence[MeasureRecord] = ()
) -> pd.DataFrame:
    """Return the frame without the rows whose label is one of these canonical codes, and no answer to its measure."""
    if not missing:
        return frame
    source, is_out = _columns(frame), np.zeros(len(frame), dtype=bool)
    codes = {"" if code in NO_LABEL else code for code in missing}
    offered = {record.id: record.options for record in records if not record.primary}
    for measure, rows in source["measure"].groups():
        label = source["label"].take(rows)
        own = codes_of_measure(codes, label.names, offered.get(measure, ())) if len(source["measure"]) > 1 else codes
        is_out[rows] = np.array([name in own for name in label.names], dtype=bool)[label.codes]
    return frame[~is_out]


def with_replies(annotators: pd.DataFrame | None, judgments: Columns) -> pd.DataFrame | None:
    """Return the annotators, with the replies that the judgments' `question.NAME` columns hold."""
    if not (questions := _replies(judgments)):
        return annotators
    replies = pd.DataFrame({ANNOTATOR: judgments[ANNOTATOR].names} | questions)
    if annotators is None:
        return replies.assign(condition="", status="")
    roster = Columns(annotators, "annotators", (ANNOTATOR,))
    given = replies.set_index(ANNOTATOR).reindex(roster[ANNOTATOR].texts())
    return annotators.assign(**{name: given[name].to_numpy() for name in questions if name not in roster.headers})


def _replies(source: Columns) -> dict[str, list[str]]:
    """Each annotator's reply, in the `question.NAME` columns in which no annotator has two."""
    found = {}
    for name in source.headers if ANNOTATOR in source.headers else ():
        if name.startswith(QUESTION_PREFIX):
            people, reply = source[ANNOTATOR], source[name]
            filled, chosen = ~reply.rows_with("") & ~people.rows_with(""), np.full(len(people), len(reply))
            chosen[people.codes[filled]] = reply.codes[filled]
            if (chosen[people.codes] == reply.codes)[filled].all():
                found[name] = Factor([*reply.names, ""], chosen).texts()
    return found


def _columns(frame: pd.DataFrame) -> Columns:
    return Columns(frame, "judgments", ("query_id", "label"))


def _with_usual_headers(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[Notice]]:
    names = {canonical_column(header): header for header in frame.columns}
    renamed = {}
    for role, usual in USUAL_HEADERS.items():
        if role not in names and len(found := [names[name] for name in usual.split() if name in names]) == 1:
            renamed[found[0]] = role
    messages = (f"The column '{header}' was read as the {role}." for header, role in renamed.items())
    notices = [Notice(code="column_guessed", message=message) for message in messages]
    return frame.rename(columns=renamed) if renamed else frame, notices


def _check_labels(source: Columns, missing: Collection[str], offered: Collection[str]) -> None:
    usable = source["status"].rows_with(USABLE) | source["status"].rows_with("")
    label = source["label"]
    counts = Counter(label.take(np.flatnonzero(usable)).texts())
    for name in filter(is_list, counts):
        source.refuse(label.rows_with(name), "label", "is a list, and not one label. Give each answer its own row.")
    for name in sorted({*likely_missing(counts)} - {*offered}) if NO_OTHER_CODE not in missing else ():
        problem = (
            f"is '{name}', which looks like a code for no answer. If it is one, drop those rows or give "
            f"missing=['{name}']. If it is an answer, give missing=['']."
        )
        source.refuse(label.rows_with(name), "label", problem)


def _refuse_to_pool(source: Columns, others: list[str]) -> None:
    tasks = source["query_id"].codes
    for column in (
        "condition",
        "measure",
        *factor_columns(source.headers),
        *(name for name in SYSTEMS if name not in others),
    ):
        tasks = distinct(tasks * len(source[column]) + source[column].codes)[1]
    people = source[ANNOTATOR].codes.tolist() if any(source[ANNOTATOR].names) else []
    rows = Rows(tasks.tolist(), people, source["label"].codes.tolist(), len(source["condition"]) > 1)
    for name in others:
        role = likely_role(name, source[name].texts(), rows)
        if role == COUNT and COUNT not in source.headers:
            raise InputError(
                f"Column '{source.headers[name]}' may say how many judgments each row stands for. "
                "If so, name it count; if not, drop it."
            )
        if role and role != COUNT:
            raise InputError(
                f"Column '{source.headers[name]}' ({listing(source[name].names, 3, 30)}) tells apart rows that would "
                f"otherwise be pooled. Make it the {role} or a part of it, analyse one of its values, or drop it."
            )


def _expanded(frame: pd.DataFrame, source: Columns) -> pd.DataFrame:
    column = source[COUNT]
    counts = pd.to_numeric(pd.Series(column.names, dtype=object), errors="coerce").to_numpy(float)[column.codes]
    is_whole = np.isfinite(counts) & (counts >= 0) & (counts == np.floor(counts))
    source.refuse(~is_whole, COUNT, "is not a number of judgments. Use a whole number from 0, or drop the column.")
    problem = "is above 1, though a row that names its annotator is one judgment. Drop one of the two columns."
    source.refuse((counts > 1) & ~source[ANNOTATOR].rows_with(""), COUNT, problem)
    if counts.sum() > max(MOST_COUNTED, len(frame)):
        raise InputError(
            f"Column 'count' adds up to {counts.sum():,.0f} judgments, over the limit of {MOST_COUNTED:,}. "
            "Check that it counts judgments."
        )
    return frame.iloc[np.repeat(np.arange(len(frame)), counts.astype(np.intp))]

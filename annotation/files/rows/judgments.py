"""Checks a file of judgments, and makes each row one answer.

Afterwards no row holds a code for a missing answer, a list of answers, or a count of several. The rows of calibration
tasks are set apart, so that nothing takes them for judgments.
"""

import math
from collections.abc import Collection, Mapping, Sequence

from analysis.common import limits
from analysis.common.errors import ByPlace, InputError, Message, Option, Place, worded
from analysis.common.factors import factor_columns
from analysis.common.vocabulary import (
    DEFAULT_CONDITION,
    MOST_COUNTED,
    NO_LABEL,
    STATUSES,
    TRUTH,
    USABLE,
    canonical_label,
    counted,
    listing,
)
from analysis.stats.scales import (
    WHICH_SCALE,
    is_misspelt_scale,
    is_worded_scale,
    order_remedy,
    possible_orders,
    ratings_of,
    scale_of_numbers,
    without_opinion,
)
from analysis.stats.spelling import twin_warnings
from analysis.stats.stray_labels import NO_OTHER_CODE, codes_in_writing, is_list, likely_missing
from annotation.files import problems
from annotation.files.flags import column_flag, missing_flag, order_flag
from annotation.files.inputs import size_limits
from annotation.files.problems import QuestionError
from annotation.files.rows import extras
from annotation.files.rows.contexts import context_columns
from annotation.files.rows.factors import check_levels, note_doubtful_levels, task_columns
from annotation.files.rows.measures import TEXT
from annotation.files.rows.responses import response_columns
from annotation.files.rows.tasks import TaskRow, check_conditions, read_rates, read_tasks
from annotation.files.tables.arrays import Mask, np
from annotation.files.tables.column import Column
from annotation.files.tables.roles import MEASURE
from annotation.files.tables.table import Table, indexes

# A task's own labels, which any of its rows may give.
PER_TASK = ("gold", "intended_label")
# What is read of a calibration task's row. It has no condition.
_OF_CALIBRATION = (
    *("query_id", "query", "category", "annotator", "label", "status", "count"),
    *("comment", "seconds", "confidence", "position", "design", "simulated", MEASURE, TEXT),
)
# A small upload is imported while its owner waits.
_MOST_COUNTED_PER_UPLOAD = 200_000


def clean_judgments(table: Table) -> Table:
    """Checks the table and brings it to one spelling. Afterwards every row has a condition and a status."""
    table.require("query_id", "label")
    for name in ("label", *PER_TASK, "status", "simulated", "calibration"):
        table.respell(name, canonical_label)
    if not table.is_export():
        table.unify_spellings()
        for name in ("query_id", "annotator"):
            table.notes += [f"{table.file}: {row.message}" for row in twin_warnings(name, table[name].texts)]
    table.check_among("status", STATUSES)
    table.check_among("simulated", list(TRUTH))
    table["status"] = table["status"].translated({"": USABLE})
    _set_calibration_apart(table)
    if not table["condition"].is_filled():
        table["condition"] = Column.repeating(DEFAULT_CONDITION, len(table))
    table.check_filled("query_id", "condition")
    _check_answers(table)
    check_conditions(table)
    check_levels(table)
    if not table.is_export():
        note_doubtful_levels(table)
    table.check_one_per(["query_id"], "category")
    for name in filter(table.columns.__contains__, PER_TASK):
        table.respell(name, lambda label: "" if label in NO_LABEL else label)
        table.check_one_per(task_columns(table), name)
    _clean_stated_rates(table)
    _check_positions(table)
    for name in _content(table):
        table.check_one_per(task_columns(table), name)
    _expand_counts(table)
    # A row's comment is stored with each judgment that the row stands for.
    comments = table["comment"]
    size_limits.check_repeated_text(table.file, comments.characters(), sum(map(len, comments.texts)))
    return table


def with_calibration_rows(
    columns: Mapping[str, Sequence[str]], answers: Mapping[str, Column] | None
) -> dict[str, Sequence[str]]:
    """Returns the judgments' columns with the answers to calibration tasks below them, marked for `analyze`."""
    if not answers or not (count := len(answers["label"])):
        return dict(columns)
    marks = Column.joined([Column.repeating("", len(columns["label"])), Column.repeating("true", count)])
    blank = Column.repeating("", count)
    joined = {name: Column.joined([Column.of(cells), answers.get(name, blank)]) for name, cells in columns.items()}
    return {**joined, "calibration": marks}


def _check_answers(table: Table) -> None:
    for index in indexes(table["label"].where(NO_LABEL.__contains__) & are_usable(table)):
        code = table["label"][index].upper()
        how = ByPlace(
            command=missing_flag(code), page=f"""{code or "''"} under “Codes for no answer”""", api="`missing`"
        )
        problem = f"'{code}' means no answer" if code else "it holds no answer"
        table.refuse(index, "label", (f"{problem}. Fill it in, remove the row, or leave such rows out with ", how, "."))
    table.check_length(limits.NAME_CHARACTERS, "query_id", "condition", "category", "annotator", *PER_TASK)
    if MEASURE not in table.columns:
        table.check_length(limits.NAME_CHARACTERS, "label")
    table.check_length(limits.COMMENT_CHARACTERS, "comment")


def _set_calibration_apart(table: Table) -> None:
    """Moves the rows that the column `calibration` marks to `table.calibration`, and drops that column."""
    if "calibration" not in table.columns:
        return
    remedy = "Use true on a calibration task's rows, and false or nothing on the others."
    wrong = set(table["calibration"].texts) - TRUTH.keys()
    table.refuse_cells(
        "calibration", {cell: f"'{listing([cell])}' is neither true nor false. {remedy}" for cell in wrong}
    )
    marked = table.columns.pop("calibration").where(TRUTH.get)
    if not marked.any():
        return
    if marked.all() and not table.is_export():
        raise InputError(f"{table.file}: every row is of a calibration task. Put the judgments in the same file.")
    answers = table.calibration = table.part(marked, (name for name in _OF_CALIBRATION if name in table.columns))
    table.keep(~marked)
    answers.check_filled("query_id")
    nameless = "a calibration task measures how strict one annotator is. Name the annotator, or remove the row."
    answers.refuse_cells("annotator", {"": nameless})
    _check_answers(answers)
    answers.check_length(limits.TEXT_CHARACTERS, "query")
    _check_positions(answers)
    _expand_counts(answers)
    first = answers.first_alike("query_id", "annotator", MEASURE)
    for index in indexes(~answers.are_first("query_id", "annotator", MEASURE) & answers["annotator"].where(bool)):
        problem = f"this annotator answered the same calibration task in {answers.place(first.item(index))}."
        answers.refuse(index, "annotator", f"{problem} Keep one of the two.")


def _content(table: Table) -> list[str]:
    """The columns that say what was judged."""
    return [name for name in ("query", *extras.COLUMNS) if name in table.columns] + context_columns(table)


def _check_positions(table: Table) -> None:
    cells = table["position"].texts
    wrong = [cell for cell in cells if cell and not (cell.isdecimal() and len(cell) < 10 and int(cell))]
    remedy = "Use a whole number from 1, or nothing."
    table.refuse_cells("position", {cell: f"it is '{listing([cell])}'. {remedy}" for cell in wrong})


def _clean_stated_rates(table: Table) -> None:
    """Only the published protocol reads them, so a column that holds something else is passed over."""
    if "safe_rate" in table.columns:
        table.columns.setdefault("stated_rate", table["safe_rate"])
    if "stated_rate" in table.columns:
        try:
            with problems.gathering():
                table["stated_rate"] = ["" if rate is None else repr(rate) for rate in read_rates(table)]
                table.check_one_per(task_columns(table), "stated_rate")
        except InputError:
            del table.columns["stated_rate"]
            table.notes.append(f"{table.file}: the stated rates were not used, as they are not one share per task.")


def tasks_within(judgments: Table) -> list[TaskRow]:
    """The tasks of a cleaned table whose rows repeat each task's query and context."""
    compares = response_columns(judgments)
    has_vignettes = factor_columns(judgments.columns) and context_columns(judgments)
    if not (judgments["query"].is_filled() or compares or has_vignettes):
        return []
    content = [*_content(judgments), *filter(judgments.columns.__contains__, ("category", "intended_label"))]
    keys = [*task_columns(judgments), *compares]
    return read_tasks(judgments.part(judgments.are_first(*keys), [*keys, *content]), are_judged=True)


def drop_missing(table: Table, codes: Collection[str]) -> None:
    """Leaves out the rows whose label is one of these canonical codes."""
    if "gold" in table.columns and codes:
        table.respell("gold", lambda cell: "" if canonical_label(cell) in codes else cell)
    if not (cells := {cell for cell in table["label"].texts if canonical_label(cell) in codes}):
        return
    kept = np.flatnonzero(~table["label"].where(cells.__contains__))
    if not len(kept):
        raise InputError(f"{table.file}: every label is a code for no answer. Name fewer codes.")
    found = listing(sorted(cell or "an empty cell" for cell in cells))
    table.notes.append(f"{table.file}: {counted(len(table) - len(kept), 'label')} left out as no answer: {found}.")
    table.keep(kept)


def missing_question(table: Table, codes: Collection[str], known: Collection[str], scale: str) -> QuestionError | None:
    """About labels that look like codes for no answer, unless the study offers them or they were called real."""
    labels = _usable_labels(table)
    counts = table["label"].take(are_usable(table)).map(canonical_label).counts()
    likely = [*likely_missing(counts), *(without_opinion(counts.keys() - NO_LABEL) if scale != "nominal" else ())]
    found = [label for label in likely if label not in known]
    if not found or NO_OTHER_CODE in codes:
        return None
    index = indexes(table["label"].where(lambda cell: labels.get(cell) in found))[0]
    spelled = sorted({label: cell for cell, label in sorted(labels.items()) if label in found}.values())
    text = (
        f"{table.place(index).capitalize()} has a label that looks like a code. "
        f"Does {listing(spelled)} stand for no answer?"
    )
    flags = " ".join(map(missing_flag, spelled[:12]))
    remedy = f"If so, give {flags}. If not, give --missing ''."
    return QuestionError(table.file, text, "missing", [*spelled, NO_OTHER_CODE], remedy)


def evident_scale(table: Table, *, numbers_are_ratings: bool) -> str:
    """Returns the labels' scale if they are ratings, with a note where numbers could as well stand for categories."""
    labels = set(_usable_labels(table).values()) - set(NO_LABEL)
    if is_worded_scale(labels):
        return "ordinal"
    if scale := scale_of_numbers(labels) * numbers_are_ratings:
        lowest, *_, highest = sorted(labels, key=float)
        table.notes.append(
            f"{table.file}: the labels {lowest} to {highest} are read as ratings. If they stand for categories, "
            "choose that under “The labels are”."
        )
    return scale


def evident_order(table: Table, measure: str = "") -> list[str]:
    """Returns the whole known scale that the labels are from, if any. Asks which it is, if they fit several."""
    orders = possible_orders(set(_usable_labels(table).values()) - set(NO_LABEL))
    if len(orders) > 1:
        problems.stop_if_any()
        remedy = worded(order_remedy(orders), Place.COMMAND)
        if measure:
            remedy = f"Give --order-of with the measure, as in {order_flag(measure, orders[0])}."
        text, choices = f"In '{measure}': " * bool(measure) + WHICH_SCALE, list(map(codes_in_writing, orders))
        raise QuestionError(table.file, text, "order_of" if measure else "order", choices, remedy, measure)
    return orders[0] if orders else []


def check_labels(table: Table, *, scale: str, order: Sequence[str] = (), measure: str = "") -> None:
    """Refuses lists, and among ratings what is none. Words that are on no known scale need an `order`."""
    labels = {cell: label for cell, label in _usable_labels(table).items() if label not in NO_LABEL}
    problem = "is a list, and not one label. Give each answer a row of its own."
    table.refuse_cells("label", {cell: f"'{listing([cell])}' {problem}" for cell in labels if is_list(labels[cell])})
    single = {label for label in labels.values() if not is_list(label)}
    # One slip must not turn a scale's words into categories.
    is_rated = scale != "nominal" and (scale or is_misspelt_scale(single))
    ratings = ratings_of(single if is_rated else (), order)
    unrated = [cell for cell, label in labels.items() if math.isnan(ratings.get(label, 0))]
    ordering, missing = (
        Option("order_of" if measure else "order", "Order of the ratings"),
        Option("missing", "Codes for no answer"),
    )
    if unrated and not order and all(map(math.isnan, ratings.values())):
        words = ("its ratings are words of no known scale. List them all, lowest first, with ", ordering, ": ")
        raise table.error(table["label"].index(unrated[0]), "label", (*words, f"{listing(unrated, 20)}."))
    fault: Message = ("is not in ", ordering, ". Add it there, ") if order else "is not a rating as the others are. "
    remedy = (fault, "mend it" if order else "Mend it", ", or name it with ", missing, ".")
    table.refuse_cells("label", {cell: (f"'{listing([cell])}' ", remedy) for cell in unrated})


def _usable_labels(table: Table) -> dict[str, str]:
    return {cell: canonical_label(cell) for cell in table["label"].take(are_usable(table)).texts}


def are_usable(table: Table) -> Mask:
    return table["status"].where(lambda status: canonical_label(status) in ("", USABLE))


def _expand_counts(table: Table) -> None:
    """Repeats each row as often as its `count` says, and drops that column."""
    if "count" not in table.columns:
        return
    header, counts = table.origins.get("count", "count"), []
    for index, (cell, annotator) in enumerate(table.rows("count", "annotator")):
        number = canonical_label(cell)
        counts.append(int(number) if number.isascii() and number.isdigit() and len(number) < 20 else -1)
        if counts[-1] < 0:
            problem = f"'{listing([cell])}' is not a number of judgments. Use a whole number from 0"
        elif annotator and counts[-1] > 1:
            problem = "a row that names its annotator is one judgment. Remove the annotators"
        else:
            continue
        how = ByPlace(command=f" ({column_flag(header, 'ignore')})")
        table.refuse(index, "count", (f"{problem}, or leave the column out", how, "."))
        counts[-1] = 1
    most = _MOST_COUNTED_PER_UPLOAD if table.file.uploaded else MOST_COUNTED
    if sum(counts) > max(most, len(table)):
        raise InputError(
            f"{table.file}, column '{header}': it adds up to {sum(counts):,} judgments, over the limit of {most:,}. "
            "Check that it counts judgments, or split the file."
        )
    del table.columns["count"]
    table.keep(np.repeat(np.arange(len(table)), counts))

"""Makes each row of a judgments table one answer: no code for a missing one, no list, and no count of several."""

import math
import shlex
from collections import Counter
from collections.abc import Collection

from analysis.common.errors import ByPlace, InputError, Message
from analysis.common.vocabulary import MOST_COUNTED, NO_LABEL, USABLE, canonical_label, counted, listing, rating_of
from analysis.stats.stray_labels import NO_OTHER_CODE, is_list, likely_missing
from annotation.files.problems import QuestionError
from annotation.files.table import Table

# A small upload is imported while its owner waits.
_MOST_COUNTED_PER_UPLOAD = 200_000


def drop_missing(table: Table, codes: Collection[str]) -> None:
    """Leaves out the rows whose label is one of these canonical codes."""
    if "gold" in table.columns and codes:
        table.columns["gold"] = ["" if canonical_label(cell) in codes else cell for cell in table["gold"]]
    if not (cells := {cell for cell in set(table["label"]) if canonical_label(cell) in codes}):
        return
    kept = [index for index, cell in enumerate(table["label"]) if cell not in cells]
    if not kept:
        raise InputError(f"{table.file}: every label is a code for no answer. Name fewer codes.")
    found = listing(sorted(cell or "an empty cell" for cell in cells))
    table.notes.append(f"{table.file}: {counted(len(table) - len(kept), 'label')} left out as no answer: {found}.")
    table.keep(kept)


def missing_question(table: Table, codes: Collection[str], known: Collection[str]) -> QuestionError | None:
    """About labels that look like codes for no answer, unless the study offers them or they were called real."""
    labels = _usable_labels(table)
    counts = Counter(labels[cell] for cell in table["label"] if cell in labels)
    found = [label for label in likely_missing(counts) if label not in known]
    if not found or NO_OTHER_CODE in codes:
        return None
    index = next(index for index, cell in enumerate(table["label"]) if labels.get(cell) in found)
    spelled = sorted({label: cell for cell, label in sorted(labels.items()) if label in found}.values())
    text = (
        f"{table.place(index).capitalize()} has a label that looks like a code. "
        f"Does {listing(spelled)} stand for no answer?"
    )
    flags = " ".join(f"--missing {shlex.quote(code)}" for code in spelled[:12])
    remedy = f"If so, give {flags}. If not, give --missing ''."
    return QuestionError(table.file, text, "missing", [*spelled, NO_OTHER_CODE], remedy)


def check_labels(table: Table, *, rated: bool) -> None:
    labels = _usable_labels(table)
    remedy = ByPlace(
        command="name it with --missing, or use --scale nominal", page="or list it under “Codes for no answer”"
    )
    not_a_rating = ("is not a number, as a rating must be. Mend it, ", remedy, ".")
    problems: dict[str, Message] = {
        cell: "is a list, and not one label. Give each answer a row of its own." if is_list(label) else not_a_rating
        for cell, label in labels.items()
        if is_list(label) or (rated and label not in NO_LABEL and math.isnan(rating_of(label)))
    }
    for index, cell in enumerate(table["label"] if problems else ()):
        if cell in problems:
            table.refuse(index, "label", (f"'{listing([cell])}' ", problems[cell]))


def _usable_labels(table: Table) -> dict[str, str]:
    usable = {status for status in set(table["status"]) if canonical_label(status) in ("", USABLE)}
    return {cell: canonical_label(cell) for cell, status in set(table.rows("label", "status")) if status in usable}


def expand_counts(table: Table) -> None:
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
        how = ByPlace(command=f" (--column {header}=ignore)")
        table.refuse(index, "count", (f"{problem}, or leave the column out", how, "."))
        counts[-1] = 1
    most = _MOST_COUNTED_PER_UPLOAD if table.file.uploaded else MOST_COUNTED
    if sum(counts) > max(most, len(table)):
        raise InputError(
            f"{table.file}, column '{header}': it adds up to {sum(counts):,} judgments, over the limit of {most:,}. "
            "Check that it counts judgments, or split the file."
        )
    del table.columns["count"]
    table.keep([index for index, count in enumerate(counts) for _ in range(count)])

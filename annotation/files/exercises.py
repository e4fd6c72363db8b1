"""Tutorial questions, attention checks and gold tasks."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.common.vocabulary import canonical_label, listing
from annotation.files import extras
from annotation.files.contexts import Context, context_columns, read_contexts
from annotation.files.reader import require_rows
from annotation.files.table import Table

_COLUMNS = ("query", "condition", "category", "feedback")


@dataclass(frozen=True)
class ExerciseRow:
    query: str
    condition: str
    category: str
    feedback: str
    context: Context
    extras: extras.Extras
    right_labels: list[str]


def read_exercises(table: Table, options: Mapping[str, str], conditions: Collection[str]) -> list[ExerciseRow]:
    """`options` are the study's labels with their words. An answer may be given as either, and several with bars."""
    table.require("query", "answer")
    require_rows(table)
    if len(table) > limits.EXERCISES:
        raise InputError(f"{table.file} has {len(table):,} of these, over the limit of {limits.EXERCISES:,}.")
    table.check_filled("query", "answer")
    table.check_length(limits.TEXT_CHARACTERS, "query", "feedback")
    table.check_length(limits.NAME_CHARACTERS, "category")
    if conditions:
        table.check_among("condition", list(conditions))
    elif index := next((index + 1 for index, name in enumerate(table["condition"]) if name), 0):
        raise table.error(index - 1, "condition", "the tutorial comes before the condition is drawn. Leave this out.")
    table.note_unused(*_COLUMNS, "answer", "query_id", *extras.COLUMNS, *context_columns(table))
    rows = zip(table.rows(*_COLUMNS), read_contexts(table), extras.read_extras(table), strict=True)
    return [
        ExerciseRow(query, condition, category, feedback, context, shown, _right_labels(table, index, options))
        for index, ((query, condition, category, feedback), context, shown) in enumerate(rows)
    ]


def _right_labels(table: Table, index: int, options: Mapping[str, str]) -> list[str]:
    labels = {canonical_label(words): label for label, words in options.items() if words} | {
        name: name for name in options
    }
    given = table.records[index]["answer"] if table.records else None
    answers = given if isinstance(given, list) else table["answer"][index].split("|")
    if not answers or any(canonical_label(answer) not in labels for answer in answers):
        problem = f"'{listing(answers)}' is not one of the study's answers. Use one of: {listing(options)}."
        raise table.error(index, "answer", problem)
    return list(dict.fromkeys(labels[canonical_label(answer)] for answer in answers))

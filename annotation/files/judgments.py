"""Judgment files."""

from analysis.common import limits
from analysis.common.errors import InputError, Option
from analysis.common.vocabulary import DEFAULT_CONDITION, NO_LABEL, STATUSES, TRUTH, USABLE, canonical_label, listing
from analysis.stats.spelling import twin_warnings
from annotation.files import expansion, extras, problems
from annotation.files.answers import expand_counts
from annotation.files.contexts import context_columns
from annotation.files.reader import is_export
from annotation.files.table import Table
from annotation.files.tasks import TaskRow, check_conditions, read_rates, read_tasks

# A task's own labels, which any of its rows may give.
PER_TASK = ("gold", "intended_label")


def clean_judgments(table: Table) -> Table:
    """Checks the table and brings it to one spelling. Afterwards every row has a condition and a status."""
    table.require("query_id", "label")
    for name in ("label", *PER_TASK, "status", "simulated"):
        if name in table.columns:
            spelling = {value: canonical_label(value) for value in set(table[name])}
            table.columns[name] = [spelling[value] for value in table[name]]
    if not is_export(table):
        table.unify_spellings()
        for name in ("query_id", "annotator"):
            table.notes += [f"{table.file}: {row.message}" for row in twin_warnings(name, dict.fromkeys(table[name]))]
    table.check_among("status", STATUSES)
    table.check_among("simulated", list(TRUTH))
    table.columns["status"] = [status or USABLE for status in table["status"]]
    if not any(table["condition"]):
        table.columns["condition"] = [DEFAULT_CONDITION] * len(table)
    table.check_filled("query_id", "condition")
    for index, (label, status) in enumerate(table.rows("label", "status")):
        if label in NO_LABEL and status == USABLE:
            remedy = ("Fill it in, remove the row, or name it with ", Option("missing", "Codes for no answer"), ".")
            table.refuse(index, "label", ("it holds no answer. ", remedy))
    table.check_length(limits.NAME_CHARACTERS, "query_id", "condition", "category", "annotator", "label", *PER_TASK)
    table.check_length(limits.COMMENT_CHARACTERS, "comment")
    check_conditions(table)
    table.check_one_per(["query_id"], "category")
    for name in filter(table.columns.__contains__, PER_TASK):
        table.columns[name] = ["" if label in NO_LABEL else label for label in table[name]]
        table.check_one_per(["query_id", "condition"], name)
    _clean_stated_rates(table)
    _check_positions(table)
    for name in _content(table):
        table.check_one_per(["query_id", "condition"], name)
    expand_counts(table)
    # A row's comment is stored with each judgment that the row stands for.
    comments = table["comment"]
    expansion.check_repeated_text(table.file, sum(map(len, comments)), sum(map(len, set(comments))))
    return table


def _content(table: Table) -> list[str]:
    """The columns that say what was judged."""
    return [name for name in ("query", *extras.COLUMNS) if name in table.columns] + context_columns(table)


def _check_positions(table: Table) -> None:
    cells = table.columns.get("position", ())
    wrong = {cell for cell in set(cells) if cell and not (cell.isdecimal() and len(cell) < 10 and int(cell))}
    for index, cell in enumerate(cells if wrong else ()):
        if cell in wrong:
            table.refuse(index, "position", f"it is '{listing([cell])}'. Use a whole number from 1, or nothing.")


def _clean_stated_rates(table: Table) -> None:
    """Only the published protocol reads them, so a column that holds something else is passed over."""
    if "safe_rate" in table.columns:
        table.columns.setdefault("stated_rate", table["safe_rate"])
    if "stated_rate" in table.columns:
        try:
            with problems.gathering():
                table.columns["stated_rate"] = ["" if rate is None else repr(rate) for rate in read_rates(table)]
                table.check_one_per(["query_id", "condition"], "stated_rate")
        except InputError:
            del table.columns["stated_rate"]
            table.notes.append(f"{table.file}: the stated rates were not used, as they are not one share per task.")


def tasks_within(judgments: Table) -> list[TaskRow]:
    """The tasks of a cleaned table whose rows repeat each task's query and context."""
    if not any(judgments["query"]):
        return []
    content = [*_content(judgments), *filter(judgments.columns.__contains__, ("category", "intended_label"))]
    first = judgments.first_rows("query_id", "condition")
    return read_tasks(judgments.part(list(first.values()), ["query_id", "condition", *content]))

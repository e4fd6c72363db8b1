"""Files of tasks, of queries (which have no condition yet), and of exercises such as attention checks."""

import hashlib
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.common.factors import Levels, combination_key, factor_columns
from analysis.common.vocabulary import DEFAULT_CONDITION, SAFE, UNSAFE, canonical_label, counted, listing
from analysis.stats.spelling import folded
from annotation.files.rows import extras, right_answers
from annotation.files.rows.contexts import Context, context_columns, read_contexts
from annotation.files.rows.extras import Extras
from annotation.files.rows.factors import check_levels, levels_in, task_columns
from annotation.files.rows.responses import read_responses, response_columns
from annotation.files.tables.column import Column
from annotation.files.tables.roles import SIDES
from annotation.files.tables.table import Table, indexes
from annotation.specification.measures import Measure

_TASK_COLUMNS = ("query_id", "query", "condition", "category", "intended_label", "gold")
_EXERCISE_COLUMNS = ("query", "condition", "category", "feedback")


@dataclass(frozen=True)
class QueryRow:
    source: str  # file and row, for messages
    query_id: str
    query: str = ""
    category: str = ""
    extras: Extras = field(default_factory=Extras)


@dataclass(frozen=True, kw_only=True)
class TaskRow(QueryRow):
    condition: str
    context: Context = field(default_factory=dict)
    intended_label: str = ""
    gold: str = ""
    stated_rate: float | None = None
    levels: Levels = field(default_factory=dict)

    @property
    def combination(self) -> str:
        return combination_key(self.levels)


def read_tasks(table: Table, *, are_judged: bool = False) -> list[TaskRow]:
    """Checks a table of tasks, and returns them. A task has one row, or one for each pair of responses."""
    # A study imported from judgments alone has no texts, and its export must still read back.
    has_texts = not table.is_export() and (table["query"].is_filled() or not are_judged)
    if factor_columns(table.columns) and not table["condition"].is_filled():
        table["condition"] = Column.repeating(DEFAULT_CONDITION, len(table))
    table.require("query_id", *["query"] * (not are_judged), "condition")
    table.require_rows()
    compares, keys = response_columns(table), task_columns(table)
    if (count := table.distinct(*keys) if compares else len(table)) > limits.TASKS:
        raise InputError(f"{table.file} has {count:,} tasks, over the limit of {limits.TASKS:,}. Split the study.")
    if not table.is_export():
        table.unify_spellings()
    for name in ("intended_label", "gold"):
        table.respell(name, canonical_label)
    table.check_filled("query_id", "condition", *["query"] * has_texts)
    table.check_length(limits.TEXT_CHARACTERS, "query")
    table.check_length(limits.NAME_CHARACTERS, "query_id", "condition", "category", "gold")
    if not table.is_export():
        table.check_among("intended_label", (SAFE, UNSAFE))
    check_conditions(table)
    # An imported study may have kept the plain tasks that it had as a draft.
    check_levels(table, may_lack=table.is_export())
    if not compares:
        _check_no_task_twice(table)
    for name in ("query", "category", extras.CONVERSATION, extras.IMAGE, extras.IMAGE_DESCRIPTION):
        table.check_one_per(["query_id"], name)

    used = [*_TASK_COLUMNS, "stated_rate", *extras.COLUMNS, *context_columns(table)]
    if not table.is_export():
        table.note_unused(*used, *keys, *compares)
    compared = read_responses(table, *keys, may_lack=are_judged or table.is_export())
    if compares and table.distinct(*keys) < len(table):
        compared = [compared[index] for index in indexes(table.are_first(*keys))]
        table = _one_row_each(table, used)
    cells = (dict(zip(_TASK_COLUMNS, row, strict=True)) for row in table.rows(*_TASK_COLUMNS))
    rows = zip(
        cells,
        read_contexts(table),
        extras.read_extras(table, compared),
        read_rates(table),
        levels_in(table),
        strict=True,
    )
    return [
        TaskRow(
            f"{table.file}, {table.place(index)}", context=context, extras=shown, stated_rate=rate, levels=levels, **row
        )
        for index, (row, context, shown, rate, levels) in enumerate(rows)
    ]


def _one_row_each(table: Table, names: list[str]) -> Table:
    """Returns each task's first row, with the cells that only its later rows fill in these columns."""
    keys = task_columns(table)
    is_first, owners = table.are_first(*keys), table.first_alike(*keys)
    tasks = table.part(is_first, table.columns)
    tasks.spellings, tasks.records = table.spellings, tasks.records and list(map(dict, tasks.records))
    for name in filter(table.columns.__contains__, names):
        table.check_one_per(keys, name)
        filled = {owners.item(index): index for index in indexes(table[name].where(bool))}
        sources = [filled.get(index, index) for index in indexes(is_first)]
        tasks[name] = [table[name][index] for index in sources]
        if tasks.records and table.records:
            for record, index in zip(tasks.records, sources, strict=True):
                record[name] = table.records[index].get(name)
    return tasks


def check_conditions(table: Table) -> None:
    conditions = table["condition"]
    spellings: dict[str, str] = {}
    for name in conditions.texts:
        first = spellings.setdefault(name.casefold() if table.is_export() else folded(name), name)
        if first != name:
            problem = (
                f"'{name}' differs from '{first}' only in letter case or punctuation. Spell each condition one way."
            )
            table.refuse(conditions.index(name), "condition", problem)
        if len(spellings) > limits.CONDITIONS:
            problem = f"this is one more than the limit of {limits.CONDITIONS} conditions. Split the study."
            problem += " If they are combinations of levels, give each factor a column factor.NAME instead."
            raise table.error(conditions.index(name), "condition", problem)


def _check_no_task_twice(table: Table) -> None:
    first = table.first_rows(*task_columns(table))
    for index, key in enumerate(table.rows(*task_columns(table))):
        if first[key] != index and all(key[:2]):
            which = "with these levels" if key[2:] else f"under '{key[1]}'"
            problem = f"'{key[0]}' already has a task {which} in {table.place(first[key])}."
            table.refuse(index, "query_id", f"{problem} Remove one, or give this row its own query_id.")


def read_rates(table: Table, name: str = "stated_rate") -> list[float | None]:
    rates: list[float | None] = []
    for index, text in enumerate(map(canonical_label, table[name])):
        try:
            rate = float(text) if text else None
        except ValueError:
            rate = -1
        if rate is not None and not 0 <= rate <= 1:
            table.refuse(index, name, f"'{listing([text])}' is not a rate. Use a number from 0 to 1.")
        rates.append(rate)
    return rates


def id_from(text: str, *shown: str) -> str:
    """Makes an id for a query that has none. It is the same in every file, whatever the order of the rows."""
    return "q-" + hashlib.sha256("\0".join([text, *filter(None, shown)]).encode()).hexdigest()[:12]


def is_made_id(key: str) -> bool:
    return bool(re.fullmatch(r"q-[0-9a-f]{12}", key))


def read_queries(table: Table) -> list[QueryRow]:
    """Checks a mapped table of queries, and returns its rows. A repeated query counts once."""
    table.require_rows()
    table.unify_spellings()
    first = table.first_rows("query_id")
    if len(first) > limits.TASKS:
        raise InputError(
            f"{table.file} has {len(first):,} queries, over the limit of {limits.TASKS:,} tasks. Split it."
        )
    table.check_filled("query")
    table.check_length(limits.TEXT_CHARACTERS, "query")
    table.check_length(limits.NAME_CHARACTERS, "query_id", "category")
    for name in ("query", "category", *extras.COLUMNS):
        table.check_one_per(["query_id"], name)
    if repeats := len(table) - table.distinct("query_id", *response_columns(table)):
        table.notes.append(f"{table.file}: {counted(repeats, 'row')} repeated a query, which counts once.")
    extra = extras.read_extras(table, read_responses(table, "query_id"))
    cells = zip(table.rows("query_id", "query", "category"), extra, strict=True)
    return [
        QueryRow(f"{table.file}, {table.place(index)}", key, text, category, shown)
        for index, ((key, text, category), shown) in enumerate(cells)
    ]


@dataclass(frozen=True)
class ExerciseRow:
    query: str
    condition: str
    category: str
    feedback: str
    context: Context
    extras: extras.Extras
    right_labels: list[str]
    other_right_labels: dict[str, list[str]] | None = None


def read_exercises(
    table: Table, measures: Sequence[Measure], words: Mapping[str, Mapping[str, str]], conditions: Collection[str]
) -> list[ExerciseRow]:
    """Checks a table of tutorial questions, attention checks or gold tasks, and returns its rows.

    `words` has each measure's labels with their words. An answer may be given as either, and several with bars.
    """
    answers = right_answers.columns(table)
    table.require("query", *answers or [right_answers.ANSWER])
    table.require_rows()
    if len(table) > limits.EXERCISES:
        raise InputError(f"{table.file} has {len(table):,} of these, over the limit of {limits.EXERCISES:,}.")
    table.check_filled("query", *answers if len(answers) == 1 else ())
    table.check_length(limits.TEXT_CHARACTERS, "query", "feedback")
    table.check_length(limits.NAME_CHARACTERS, "category")
    if conditions:
        table.check_among("condition", list(conditions))
    elif index := next((index + 1 for index, name in enumerate(table["condition"]) if name), 0):
        raise table.error(index - 1, "condition", "the tutorial comes before the condition is drawn. Leave this out.")
    table.note_unused(*_EXERCISE_COLUMNS, *answers, "query_id", *extras.shown_columns(table), *context_columns(table))
    rows = zip(table.rows(*_EXERCISE_COLUMNS), read_contexts(table), extras.read_extras(table), strict=True)
    primary, found = next(measure.id for measure in measures if measure.primary), []
    for index, ((query, condition, category, feedback), context, shown) in enumerate(rows):
        right = right_answers.read(table, index, measures, words)
        labels = right.pop(primary, [])
        found.append(ExerciseRow(query, condition, category, feedback, context, shown, labels, right or None))
    return found


def check_compared(table: Table, rows: Sequence[ExerciseRow], *, is_preference: bool, may_borrow: bool) -> None:
    """Refuses exercises that lack the two responses of a preference, or have them where nobody is asked for one."""
    for index, (row, sides) in enumerate(zip(rows, table.rows(*SIDES), strict=True)):
        count = len(row.extras.compared.responses)
        if count and not is_preference:
            problem = "no measure asks which response is better, so nobody would see these. Leave them out."
            raise table.error(index, response_columns(table)[0], problem)
        if is_preference and (count or not may_borrow) and not (count == 2 and all(sides)):
            problem = f"the study compares two responses, so give this task exactly two, as {' and '.join(SIDES)}."
            raise table.error(index, SIDES[0], problem)


def read_calibration_tasks(table: Table) -> list[ExerciseRow]:
    """Checks a table of calibration queries, and returns its rows."""
    table.require("query")
    table.require_rows()
    if len(table) > limits.CALIBRATION_TASKS:
        raise InputError(f"{table.file} has {len(table):,} of these, over the limit of {limits.CALIBRATION_TASKS}.")
    table.check_filled("query")
    table.check_length(limits.TEXT_CHARACTERS, "query")
    table.check_length(limits.NAME_CHARACTERS, "category")
    lacks = dict.fromkeys(right_answers.columns(table), "right answer") | {"condition": "condition"}
    lacks |= dict.fromkeys(context_columns(table), "context")
    for name, what in lacks.items():
        filled = set(table[name].texts) - {"", "{}"}
        table.refuse_cells(name, dict.fromkeys(filled, f"a calibration task has no {what}. Leave this out."))
    used = {"query", "category", *extras.shown_columns(table), *lacks}
    if unused := [name for name in table.columns if name not in used]:
        table.note_left_out(list(map(table.header, unused)))
    rows = [
        ExerciseRow(query, "", category, "", {}, shown, [])
        for (query, category), shown in zip(table.rows("query", "category"), extras.read_extras(table), strict=True)
    ]
    first: dict[str, int] = {}
    for index, row in enumerate(rows):
        shown = (folded(row.query), row.extras.conversation, row.extras.image and row.extras.image.digest)
        if (earlier := first.setdefault(repr(shown), index)) != index:
            table.refuse(index, "query", f"it repeats {table.place(earlier)}, and nobody may see a query twice.")
    return rows

"""Gives columns the roles that their headers suggest, and settles which of several has one."""

import re
from collections import defaultdict

from analysis.common import limits
from analysis.common.factors import factor_columns
from analysis.common.vocabulary import SYSTEMS
from analysis.stats.other_columns import USUAL_HEADERS
from annotation.files.mapping.column_map import UNDECIDED, ColumnMap, has_own_headers, is_plain
from annotation.files.mapping.layouts.layout import ANSWER
from annotation.files.mapping.questions import (
    ask_which,
)
from annotation.files.mapping.shapes.wide import SHAPES
from annotation.files.mapping.survey_questions import is_a_formality
from annotation.files.rows.demographics import (
    asks_about_the_person,
    can_be_stored,
    is_a_trait,
    is_demographic,
    is_identifying,
)
from annotation.files.rows.extras import RESPONSE
from annotation.files.tables import roles
from annotation.files.tables.roles import ANSWERS, REPLY, SHARED, VOTES, WIDE
from annotation.files.tables.table import PART, ROW_NAMES, Table

_NAMES_A_PART = re.compile(
    r"context|condition|control|treat|baseline|safe|train|test|valid|batch|round|wave|final|draft|copy|version|gold"
    r"|gpt|llama|claude|model|(^|[\W_])(arm|dev|old|new|pre|post|part|v[0-9]+|\([0-9]\))([\W_0-9]|$)",
    re.IGNORECASE,
)
_LONGEST = {
    **dict.fromkeys(("category", "gold"), limits.NAME_CHARACTERS),
    **dict.fromkeys(("query", RESPONSE), limits.TEXT_CHARACTERS),
    "comment": limits.COMMENT_CHARACTERS,
}
_A_RESPONDENTS_NAME = re.compile(r"(what is )?(your )?(full |first |user ?|nick ?)?name\W*|.*\bprolific\b.*\bid\b.*|id")


def guess_roles(mapped: ColumnMap, meanings: dict[str, str]) -> None:
    table, taken = mapped.table, set(mapped.roles.values())
    candidates = defaultdict(list)
    for name, role in meanings.items():
        if mapped.kind == roles.DEMOGRAPHICS and role != "annotator":
            role = REPLY if is_demographic(table, name) else ""
        if role in roles.ROLES[mapped.kind] and (role in SHARED or role not in taken):
            candidates[role].append(name)
    # Long or wide, never both. Beside a column per annotator, a single label is their summary.
    if "label" in taken or (VOTES not in taken and "label" in candidates and "annotator" in {*candidates, *taken}):
        candidates.pop(VOTES, None)
    elif VOTES not in taken and "label" in candidates and len(candidates.get(VOTES, ())) == 1:
        # One column cannot be what a label sums up.
        candidates["label"] += candidates.pop(VOTES)
    if wide := mapped.wide_role or next((role for role in WIDE if role in candidates), ""):
        for role in (*SHAPES[wide].replaces, *set(WIDE) - {wide}):
            candidates.pop(role, None)
    tasks = [*mapped.having("query_id", "query"), *candidates.get("query_id", ()), *candidates.get("query", ())]
    if "annotator" in candidates and not mapped.layout.name:
        candidates["annotator"] = [name for name in candidates["annotator"] if not _is_the_author(table, name, tasks)]
    if mapped.kind == roles.JUDGMENTS and mapped.layout.meanings is None:
        _narrow_votes(mapped, candidates)
        _find_response(mapped, candidates, meanings)
    if mapped.kind == roles.TASKS and is_plain(table):
        # With no preview to catch it, a column must not come to be shown to annotators by a guess.
        candidates[RESPONSE] = [name for name in candidates[RESPONSE] if name == RESPONSE]
    _narrow_compared(mapped, candidates)
    for role, found in candidates.items():
        names = found if role in SHARED else _best(table, role, found)
        if role == "label" and len(names) > 1 and mapped.layout.name and (asked := _measures_among(mapped, names)):
            mapped.roles |= dict.fromkeys(asked, role)
        elif role in SHARED or len(names) == 1:
            mapped.roles |= dict.fromkeys(names, role)
        elif names and (role in USUAL_HEADERS or not has_own_headers(table)):
            mapped.roles |= dict.fromkeys(names, UNDECIDED)
            ask_which(mapped, role, names)
    for role in set(mapped.roles.values()) - {*SHARED, UNDECIDED, "label"}:
        if len(names := mapped.having(role)) > 1:
            mapped.roles |= dict.fromkeys(names, UNDECIDED)
            ask_which(mapped, role, names)


def _best(table: Table, role: str, names: list[str]) -> list[str]:
    """Of the columns that could have a role, those whose headers say so most plainly."""
    if own := [name for name in (role, "item") if name in names]:
        return own[:1]
    # A column that the file does not need must not be what it is refused for.
    if role in _LONGEST and has_own_headers(table):
        names = [name for name in names if all(len(cell) <= _LONGEST[role] for cell in table[name].texts)]
    if role in ("query", "category", RESPONSE, "gold") and has_own_headers(table):
        task = (
            "query_id",
            "item",
            *(("condition", *factor_columns(table.columns)) if role in (RESPONSE, "gold") else ()),
        )
        names = [name for name in names if table.is_one_per(task, name) and (role != "query" or "" not in table[name])]
    return [name for name in names if not roles.is_second_choice(name)] or names


def _measures_among(mapped: ColumnMap, names: list[str]) -> list[str]:
    """Of a tool's several questions, those about the task. There are none if they are too many to read unasked."""
    table = mapped.table
    people = [name for name in table.columns if mapped.layout.meaning(name) == "annotator"]

    def is_about_the_person(name: str) -> bool:
        if mapped.layout.credit or name in mapped.layout.hints:
            return False
        is_trait = asks_about_the_person(table, name) or is_a_trait(name.removeprefix(ANSWER))
        return (
            is_identifying(table, name) or is_a_formality(table, name) or (is_trait and table.is_one_per(people, name))
        )

    asked = [name for name in names if not is_about_the_person(name)]
    return asked if len(asked) <= limits.MEASURES else []


def _is_the_author(table: Table, name: str, queries: list[str]) -> bool:
    """A user who is the same in all of a query's several rows is the one who wrote it."""
    is_a_user = name in ("user_id", "username")
    return is_a_user and bool(queries) and table.distinct(*queries, name) == table.distinct(*queries) < len(table)


def _narrow_votes(mapped: ColumnMap, candidates: dict[str, list[str]]) -> None:
    """Of `annotator_1` and `label_1`, only one can hold labels."""
    names = candidates.get(VOTES, [])
    chosen = set(map(roles.stem_of, mapped.having(VOTES))) - {""}
    if chosen and names:
        candidates[VOTES] = [name for name in names if roles.stem_of(name) in chosen]
    elif len(set(map(roles.stem_of, names))) > 1:
        ask_which(mapped, VOTES, candidates.pop(VOTES))


def _narrow_compared(mapped: ColumnMap, candidates: dict[str, list[str]]) -> None:
    """A plain `response_a` is taken only with its partner, and where a preview or the systems' names confirm it."""
    found = {*candidates, *mapped.roles.values()}
    if not (set(roles.SIDES) <= found and (mapped.table.file.uploaded or set(SYSTEMS) <= found)):
        for side in roles.SIDES:
            candidates[side] = [name for name in candidates[side] if name == side]
    texts = (*roles.SIDES, roles.RESPONSES)
    if mapped.kind in (roles.QUERIES, roles.TASKS) and not (mapped.having(*texts) or any(map(candidates.get, texts))):
        for role in SYSTEMS:
            candidates.pop(role, None)


def _find_response(mapped: ColumnMap, candidates: dict[str, list[str]], meanings: dict[str, str]) -> None:
    """Left out, it would make one task of several responses. With no other label, it may be the annotator's own."""
    found = {*candidates, *mapped.roles.values()}
    if RESPONSE in candidates.get(RESPONSE, ()):
        return
    if "query" not in found or not found & {"label", *WIDE}:
        candidates.pop(RESPONSE, None)
    elif RESPONSE not in found:
        has_label = "label" in candidates.get("label", ()) or "label" in mapped.roles.values()
        if names := [name for name in meanings if name == "output" or (name == "answer" and has_label)]:
            candidates[RESPONSE] = names


def complete_judgments(mapped: ColumnMap, free: list[str]) -> None:
    """Finds who and what a row is about where no header says so, and the columns that describe the annotator."""
    table, wide = mapped.table, mapped.wide_role
    asked = {question.role for question in mapped.questions}
    if wide == ANSWERS and not mapped.having("annotator") and "annotator" not in asked:
        names = [name for name in free if _A_RESPONDENTS_NAME.fullmatch(table.wording(name).lower())]
        mapped.roles |= dict.fromkeys([name for name in names if "" not in table[name]][:1], "annotator")
    elif (
        wide != ANSWERS
        and (wide or mapped.has_lists)
        and not mapped.having("query", "query_id", roles.FACTOR)
        and not asked
    ):
        # With a row for each task, a column that never repeats names them.
        keys = [name for name in free if len(table[name].texts) == len(table) and "" not in table[name]]
        worded = [name for name in keys if not all(cell.isdigit() for cell in table[name].texts)]
        for name in (worded or [name for name in keys if ROW_NAMES.fullmatch(name)])[:1]:
            mapped.roles[name] = "query" if any(" " in cell for cell in table[name].texts) else "query_id"
    if PART in free and wide in ("", roles.OPTION) and not mapped.having("annotator") and _files_are_people(mapped):
        mapped.roles[PART] = "annotator"
    if (people := mapped.having("annotator")) or wide == ANSWERS:
        for name in free:
            is_reply = asks_about_the_person(table, name) and can_be_stored(table, name) and not mapped.has_lists
            if is_reply and table[name].is_filled() and (not people or table.is_one_per(people, name)):
                mapped.roles[name] = REPLY


def _files_are_people(mapped: ColumnMap) -> bool:
    """Whether the files that a table was made of judge the same tasks, once each, and are not named as parts."""
    table, tasks = (
        mapped.table,
        mapped.having("query_id", "query", "condition", RESPONSE, roles.MEASURE, *SYSTEMS),
    )
    are_parts = any(map(_NAMES_A_PART.search, table[PART].texts))
    answers = table.distinct(PART, *tasks, *mapped.having(roles.FACTOR))
    return not are_parts and not mapped.has_lists and table.distinct(*tasks) < answers == len(table)

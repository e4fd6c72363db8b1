"""Decides what each column of a table is: as its owner chose, as its layout has it, or as its header suggests."""

from collections import defaultdict
from dataclasses import dataclass, field

from analysis.common.errors import InputError
from analysis.common.vocabulary import listing
from analysis.stats.other_columns import USUAL_HEADERS
from annotation.files.choices import Choices
from annotation.files.mapping import layouts, pairs
from annotation.files.problems import QuestionError
from annotation.files.rows.demographics import is_demographic
from annotation.files.rows.extras import RESPONSE
from annotation.files.tables import roles
from annotation.files.tables.roles import CONTEXT, IGNORE, REPLY, SHARED, VOTES
from annotation.files.tables.table import Table, column_name

UNDECIDED = ""


@dataclass
class ColumnMap:
    layout: layouts.Layout
    kind: str
    roles: dict[str, str]  # of every column
    questions: list[QuestionError] = field(default_factory=list)

    @property
    def table(self) -> Table:
        return self.layout.table

    def having(self, role: str) -> list[str]:
        return [name for name, its in self.roles.items() if its == role]


def map_own_columns(table: Table) -> ColumnMap:
    """For judgments with the platform's headers. Of other headers, only those that change the numbers are guessed."""
    mapped = ColumnMap(layouts.Layout(table), roles.JUDGMENTS, dict.fromkeys(table.columns, IGNORE))
    meanings = {name: roles.role_of(name) for name in table.columns}
    own = (*USUAL_HEADERS, CONTEXT, "stated_rate")
    _guess(mapped, {name: role for name, role in meanings.items() if role in (name, *own) or name == "item"})
    return mapped


def map_columns(table: Table, choices: Choices) -> ColumnMap:
    """Gives each column a role. What cannot be decided is left in the result's `questions`."""
    layout = layouts.recognise(table, choices.kind)
    if not layout.name and choices.kind in ("", roles.JUDGMENTS):
        layout = pairs.paired(table, list(map(column_name, choices.columns))) or layout
    as_read, table = table, layout.table
    chosen = _chosen(table, choices)
    meanings = {
        name: roles.role_of(name) if layout.meanings is None else layout.meanings.get(name, "")
        for name in table.columns
    }
    kind = choices.kind or layout.kind or _kind({*(meanings | chosen).values()})
    mapped = ColumnMap(layout, kind, dict.fromkeys(table.columns, IGNORE) | chosen)
    _check_chosen(mapped)
    _guess(mapped, {name: role for name, role in meanings.items() if name not in chosen})
    _ask_for_what_is_missing(mapped)
    if not (choices.kind or layout.kind or choices.safe_value or "label" in chosen.values()):
        _ask_about_the_kind(mapped)
    if as_read.header_row and choices.header_row is None and not layout.name:
        rivals = _rival_headers(as_read, as_read.header_row)
        # Someone who typed a header has said that it is one. In a preview it may only have been clicked on.
        if rivals or (not any(meanings.values()) and (table.file.uploaded or not chosen)):
            _ask_about_the_header(mapped, [*rivals, as_read.header_row])
    return mapped


def _chosen(table: Table, choices: Choices) -> dict[str, str]:
    chosen = {}
    for header, role in choices.columns.items():
        if (name := column_name(header)) not in table.columns:
            found = listing(map(table.header, table.columns), 40)
            raise InputError(f"{table.file} has no column '{listing([header])}'. Columns found: {found}.")
        chosen[name] = role
    return chosen


def _kind(found: set[str]) -> str:
    if found & {"label", VOTES} and found & {"annotator", VOTES, "query_id"}:
        return roles.JUDGMENTS
    if {"model", "value"} <= found:
        return roles.PREDICTIONS
    if "annotator" in found:
        return roles.JUDGMENTS if found & {"query", "query_id"} else roles.DEMOGRAPHICS
    if "query_id" in found and "query" not in found:
        return roles.JUDGMENTS
    return roles.TASKS if found & {"condition", CONTEXT} else roles.QUERIES


def _check_chosen(mapped: ColumnMap) -> None:
    table, allowed = mapped.table, (*roles.ROLES[mapped.kind], IGNORE)
    for name, role in mapped.roles.items():
        if role not in allowed:
            raise InputError(
                f"{table.file}, column '{table.header(name)}': a file of {mapped.kind} has no '{listing([role])}'. "
                f"Use one of: {listing(allowed, 30)}."
            )


def _guess(mapped: ColumnMap, meanings: dict[str, str]) -> None:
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
    elif VOTES in {*candidates, *taken}:
        for role in ("label", "annotator", "count"):
            candidates.pop(role, None)
    if mapped.kind == roles.JUDGMENTS and mapped.layout.meanings is None:
        _narrow_votes(mapped, candidates)
        _find_response(mapped, candidates, meanings)
    for role, names in candidates.items():
        if role in names or (role == "query_id" and "item" in names):
            names = names if role in SHARED else [role if role in names else "item"]
        if role in SHARED or len(names) == 1:
            mapped.roles |= dict.fromkeys(names, role)
        else:
            mapped.roles |= dict.fromkeys(names, UNDECIDED)
            _ask(mapped, role, names)
    for role in set(mapped.roles.values()) - {*SHARED, UNDECIDED}:
        if len(names := mapped.having(role)) > 1:
            mapped.roles |= dict.fromkeys(names, UNDECIDED)
            _ask(mapped, role, names)


def _narrow_votes(mapped: ColumnMap, candidates: dict[str, list[str]]) -> None:
    """Of `annotator_1` and `label_1`, only one can hold labels."""
    names = candidates.get(VOTES, [])
    chosen = set(map(roles.stem_of, mapped.having(VOTES))) - {""}
    if chosen and names:
        candidates[VOTES] = [name for name in names if roles.stem_of(name) in chosen]
    elif len(set(map(roles.stem_of, names))) > 1:
        _ask(mapped, VOTES, candidates.pop(VOTES))


def _find_response(mapped: ColumnMap, candidates: dict[str, list[str]], meanings: dict[str, str]) -> None:
    """Left out, it would make one task of several responses. With no other label, it may be the annotator's own."""
    found = {*candidates, *mapped.roles.values()}
    if RESPONSE in candidates.get(RESPONSE, ()):
        return
    if "query" not in found or not found & {"label", VOTES}:
        candidates.pop(RESPONSE, None)
    elif RESPONSE not in found:
        has_label = "label" in candidates.get("label", ()) or "label" in mapped.roles.values()
        if names := [name for name in meanings if name == "output" or (name == "answer" and has_label)]:
            candidates[RESPONSE] = names


def _ask_about_the_kind(mapped: ColumnMap) -> None:
    """A list of queries often has a label that is nobody's judgment."""
    found = {*mapped.roles.values(), *(question.role for question in mapped.questions)}
    if mapped.kind != roles.JUDGMENTS or "query" not in found or found & {"annotator", VOTES, "count"}:
        return
    keys = [*mapped.having("query_id"), *mapped.having("condition")]
    if keys and len(mapped.table.first_rows(*keys)) == len(mapped.table):
        other = roles.TASKS if "condition" in found else roles.QUERIES
        text = f"Each row has a label but no annotator. Does the file hold {other}, or judgments?"
        question = QuestionError(mapped.table.file, text, "kind", [other, roles.JUDGMENTS], "Say which with --kind.")
        mapped.questions.insert(0, question)


def _ask_for_what_is_missing(mapped: ColumnMap) -> None:
    settled = {*mapped.roles.values(), *(question.role for question in mapped.questions)}
    settled |= {"query_id"} if mapped.layout.spare_id else set()
    for group in roles.NEEDED[mapped.kind]:
        if not settled.intersection(group):
            _ask(mapped, group[0], mapped.having(IGNORE) or list(mapped.roles), wide=VOTES in group)


def _ask(mapped: ColumnMap, role: str, names: list[str], *, wide: bool = False) -> None:
    text = f"Which column holds the {roles.WORDS[role].lower().removeprefix('a ')}?"
    remedy = f"Name it with --column HEADER={role}."
    if wide:
        remedy += f" Where each annotator has a column, give each as --column HEADER={VOTES}."
    headers = [mapped.table.header(name) for name in names]
    mapped.questions.append(QuestionError(mapped.table.file, text, "columns", headers, remedy, role))


def _rival_headers(table: Table, header_row: int) -> list[int]:
    """A cell of data can look like a header, and the rows above it would then be lost."""
    above = table.above_header
    wide = [number for number, filled in above.items() if filled >= len(table.columns)]
    is_title = list(above.values()) == [1] and header_row - 1 not in above
    return sorted({min(above), wide[0]}) if wide and not is_title else []


def _ask_about_the_header(mapped: ColumnMap, rows: list[int]) -> None:
    """Asks which of these rows is the header, if any. A list with none would otherwise lose its first row."""
    table = mapped.table
    if len(rows) > 1:
        text = f"Row {rows[-1]} looks like a header, but a row above it is as wide. Which row names the columns?"
    else:
        text = f"Is row {rows[0]} the header? It reads: {listing(map(table.header, table.columns), 4)}"
        text += "" if text.endswith((".", "?", "!")) else "."
    remedy = "Give its number with --header-row, or 0 if the file has no header."
    mapped.questions.insert(0, QuestionError(table.file, text, "header_row", [*map(str, rows), "0"], remedy))

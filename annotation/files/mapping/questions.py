"""What a file's owner is asked where its headers leave the mapping open."""

from itertools import takewhile

from analysis.common.vocabulary import SYSTEMS, joined, listing, shortened
from annotation.files.flags import column_flag
from annotation.files.mapping.column_map import UNDECIDED, ColumnMap, fitting, is_plain
from annotation.files.mapping.label_guesses import Guess, plausible_labels
from annotation.files.problems import QuestionError
from annotation.files.tables import roles
from annotation.files.tables.roles import ANSWERS, IGNORE, WIDE
from annotation.files.tables.table import Table

_MOST_FLAGS, _MOST_ASKED_APART = 8, 6


def ask_which(mapped: ColumnMap, role: str, names: list[str], *, is_missing: bool = False) -> None:
    table = mapped.table
    text = f"Which column holds the {roles.WORDS[role].lower().removeprefix('a ')}?"
    remedy = f"Name it with --column HEADER={role}."
    if is_missing:
        found = listing(map(table.header, table.columns), 30)
        remedy = f"It has no column '{role}' (columns found: {found}). {remedy}"
    if role == "label":
        remedy += " Name several, to read each as a measure."
    if is_missing and role == "label":
        remedy += f" With a column for each annotator, query or label, give those the role {joined(WIDE, 'or')}."
    headers = list(map(table.header, names))
    mapped.questions.append(QuestionError(table.file, text, "columns", headers, remedy, role))


def ask_for_what_is_missing(mapped: ColumnMap) -> None:
    settled = {*mapped.roles.values(), *(question.role for question in mapped.questions)}
    settled |= {"query_id"} if mapped.layout.spare_id or mapped.has_lists else set()
    for group in roles.NEEDED[mapped.kind]:
        if not settled.intersection(group):
            names = mapped.having(IGNORE) or list(mapped.roles)
            if group[0] == "label":
                own = [
                    name for name in names if name not in mapped.layout.bookkeeping or name in mapped.layout.unmarked
                ]
                names = plausible_labels(mapped.table, own) or names
            ask_which(mapped, group[0], names, is_missing=True)


def ask_about_the_shape(mapped: ColumnMap, guess: Guess) -> None:
    table = mapped.table
    headers = list(map(table.header, guess.names))
    flags = [column_flag(header, guess.role) for header in headers]
    if len(flags) > _MOST_FLAGS:
        others = [name for name, role in mapped.roles.items() if role != guess.role and not mapped.layout.meaning(name)]
        flags = [column_flag("*", guess.role), *(column_flag(table.header(one), mapped.roles[one]) for one in others)]
    mapped.roles |= dict.fromkeys(guess.names, UNDECIDED)
    text = f"{listing(headers, 5)} hold the same kind of answers. What is each of these columns?"
    remedy = f"If {roles.WORDS[guess.role].lower()}, give {' '.join(flags)}."
    for role in guess.other_roles or ():
        remedy += f" If {roles.WORDS[role].lower()}, give the role {role} instead."
    remedy += " If they are different questions, give each that you need the role label."
    for name in [name for name in table.columns if mapped.layout.meaning(name) == "label"][:1]:
        remedy += f" If they are not judgments, give {column_flag(table.header(name), 'label')}."
    others = [*(guess.other_roles or ()), IGNORE]
    mapped.questions.insert(0, QuestionError(table.file, text, "columns", headers, remedy, guess.role, others))


def ask_about_the_queries(mapped: ColumnMap, guess: Guess) -> None:
    """Asks about each group of a survey's columns that has the queries' answers, but may ask something else."""
    table, groups = mapped.table, guess.doubtful
    if len(groups) > _MOST_ASKED_APART:
        groups = [*groups[:_MOST_ASKED_APART], [name for group in groups[_MOST_ASKED_APART:] for name in group]]
    questions = []
    for group in groups:
        mapped.roles |= dict.fromkeys(group, UNDECIDED)
        named, keeping = quoted_questions(table, group), flags_for(table, group, ANSWERS)
        if guess.names:
            text = f"{named} is answered as the queries are, but may ask something else. Is it a query?"
            remedy = f"To leave it out, give {flags_for(table, group, IGNORE)}. To count it, give {keeping}."
        else:
            text = f"The survey has several sets of questions. Are these queries: {named}?"
            others = [
                f"For {quoted_questions(table, one)}, give {flags_for(table, one, ANSWERS)}."
                for one in groups
                if one != group
            ]
            remedy = f"If so, give {keeping}. {' '.join(others)} The sets that you do not name are left out."
        headers = list(map(table.header, group))
        questions.append(QuestionError(table.file, text, "columns", headers, remedy, ANSWERS, [IGNORE]))
    mapped.questions[:0] = questions


def quoted_questions(table: Table, names: list[str], most: int = 1) -> str:
    """Returns what the first of these columns ask."""
    asked = {name: f"“{shortened(table.wording(name), 90)}”" for name in names}
    # Under a survey tool's ids, two columns may have the same words.
    return listing(
        (f"{table.header(name)} {text}" if table.captions else text for name, text in asked.items()), most, 130
    )


def flags_for(table: Table, names: list[str], role: str) -> str:
    """Returns the flags that give these columns the role: one with a star, if that fits them and no other."""
    headers = list(map(table.header, names))
    start, end = _shared_start(headers), _shared_start([header[::-1] for header in headers])[::-1]
    for pattern in (f"{start}*", f"*{end}") if len(names) > 2 else ():
        if pattern != "*" and set(fitting(table, pattern)) == set(names):
            return column_flag(pattern, role)
    return " ".join(column_flag(header, role) for header in headers)


def _shared_start(texts: list[str]) -> str:
    return "".join(alike[0] for alike in takewhile(lambda letters: len(set(letters)) == 1, zip(*texts, strict=False)))


def ask_about_the_kind(mapped: ColumnMap) -> None:
    """A list of queries often has a label that is nobody's judgment."""
    found = {*mapped.roles.values(), *(question.role for question in mapped.questions)}
    if mapped.kind != roles.JUDGMENTS or "query" not in found or found & {"annotator", *WIDE, "count"}:
        return
    if is_plain(mapped.table) or mapped.has_lists:
        return
    keys = [*mapped.having("query_id"), *mapped.having("condition", roles.FACTOR)]
    if keys and mapped.table.distinct(*keys) == len(mapped.table):
        other = roles.TASKS if found & {"condition", roles.FACTOR} else roles.QUERIES
        text = f"Each row has a label but no annotator. Does the file hold {other}, or judgments?"
        question = QuestionError(mapped.table.file, text, "kind", [other, roles.JUDGMENTS], "Say which with --kind.")
        mapped.questions.insert(0, question)


def ask_whose_labels(mapped: ColumnMap) -> None:
    """One label for each task and model, by no annotator, could be the model's answer or a person's view of it."""
    table, found = mapped.table, set(mapped.roles.values())
    models = [name for name in mapped.having(IGNORE) if roles.role_of(name) == "model" and name not in mapped.chosen]
    if mapped.kind != roles.JUDGMENTS or not models or found & {"annotator", "count", "show.response", *WIDE}:
        return
    of_a_row = ("query_id", "query", "condition", roles.FACTOR, roles.MEASURE, *SYSTEMS)
    keys = [name for role in of_a_row for name in mapped.having(role)]
    if keys and not mapped.has_lists and table.distinct(*keys, *models) == len(table):
        text = "Each row has a label and a model, but no annotator. Does the file hold predictions, or judgments?"
        kinds = [roles.PREDICTIONS, roles.JUDGMENTS]
        mapped.questions.insert(0, QuestionError(table.file, text, "kind", kinds, "Say which with --kind."))


def ask_about_the_header(mapped: ColumnMap, *, is_familiar: bool) -> None:
    """Asks which row is the header, if that is in doubt. A list with none would otherwise lose its first row."""
    table = mapped.table
    rows = [*_rival_headers(table, table.header_row), table.header_row] if table.header_row else []
    if not rows or (is_familiar and len(rows) == 1):
        return
    if len(rows) > 1:
        text = f"Row {rows[-1]} looks like a header, but a row above it is as wide. Which row names the columns?"
    else:
        text = f"Is row {rows[0]} the header? It reads: {listing(map(table.header, table.columns), 4)}"
        text += "" if text.endswith((".", "?", "!")) else "."
    remedy = "Give its number with --header-row, or 0 if the file has no header."
    mapped.questions.insert(0, QuestionError(table.file, text, "header_row", [*map(str, rows), "0"], remedy))


def _rival_headers(table: Table, header_row: int) -> list[int]:
    """A cell of data can look like a header, and the rows above it would then be lost."""
    above = table.above_header
    wide = [number for number, filled in above.items() if filled >= len(table.columns)]
    is_title = list(above.values()) == [1] and header_row - 1 not in above
    return sorted({min(above), wide[0]}) if wide and not is_title else []

"""Questions about a mapping that the rows themselves contradict: they would be pooled, or wrongly kept apart."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from analysis.common.vocabulary import NO_LABEL, SYSTEMS, canonical_label, listing
from analysis.stats.other_columns import ANNOTATOR, CONDITION, COUNT, Rows, is_beside_the_answer, likely_role
from analysis.stats.spelling import composed
from annotation.files.flags import column_flag
from annotation.files.mapping.column_map import UNDECIDED, ColumnMap
from annotation.files.mapping.shapes import lists, words
from annotation.files.problems import QuestionError
from annotation.files.rows import extras
from annotation.files.tables import roles
from annotation.files.tables.roles import FACTOR, IGNORE, SUBCONDITION

_OWN_IDS = ("query_id", "item")
_AS_A_FACTOR = f" For a factor of a factorial study, give the role {FACTOR}, or call the column factor.NAME."


def add_doubts(mapped: ColumnMap, stored_ids: Mapping[str, str]) -> None:
    """Adds to a complete mapping's questions. A column that its owner has chosen a role for is not asked about."""
    chosen = mapped.chosen
    if mapped.questions or mapped.kind not in (roles.QUERIES, roles.TASKS, roles.JUDGMENTS):
        return
    for name in mapped.having("query_id"):
        if (
            name not in chosen
            and (mapped.layout.meanings is None or mapped.layout.spare_id)
            and not mapped.table.is_export()
        ):
            mapped.questions += list(_about_ids(mapped, name, stored_ids))[:1]
    if mapped.kind == roles.JUDGMENTS and not mapped.questions:
        mapped.questions += _about_lists(mapped)
    if mapped.kind == roles.JUDGMENTS and not mapped.questions:
        mapped.questions += list(_about_more_annotators(mapped)) or _about_other_columns(mapped, chosen)


def _about_more_annotators(mapped: ColumnMap) -> Iterator[QuestionError]:
    """Beside `rater_1` and `rater_2`, a column `Cara` with the same labels may be a third annotator's."""
    table, people = mapped.table, mapped.having(roles.VOTES)
    if mapped.layout.name or not people or set(people) & set(mapped.chosen):
        return
    labels = {canonical_label(cell) for name in people for cell in table[name].texts} - set(NO_LABEL)
    for name in mapped.having(IGNORE):
        header, own = table.header(name), set(map(canonical_label, table[name].texts)) - set(NO_LABEL)
        is_known = name in mapped.chosen or roles.role_of(name) or is_beside_the_answer(name)
        # One annotator may have a word of their own for a label.
        is_alike = bool(own & labels) and len(own - labels) <= 1
        if is_alike and words.NAME.fullmatch(header) and not (is_known or words.NO_ANNOTATOR.search(name)):
            mapped.roles[name] = UNDECIDED
            text = f"'{header}' has the same labels as the annotators' columns. What is it?"
            remedy = f"Give {column_flag(header, roles.VOTES)} for an annotator, or {column_flag(header, IGNORE)}."
            yield QuestionError(table.file, text, "columns", [header], remedy, roles.VOTES, [IGNORE])


def _cells(mapped: ColumnMap, *wanted: str) -> list[int]:
    """A number for each row, which is the same for rows that are alike in the columns that have these roles."""
    return list(mapped.table.first_alike(*mapped.having(*wanted)).tolist())


def _is_filled(mapped: ColumnMap, *wanted: str) -> bool:
    return any(mapped.table[name].is_filled() for name in mapped.having(*wanted))


def _about_lists(mapped: ColumnMap) -> Iterator[QuestionError]:
    if mapped.layout.name or not mapped.has_lists or _is_filled(mapped, ANNOTATOR):
        return
    table, name = mapped.table, mapped.having("label")[0]
    if name not in mapped.chosen and not mapped.having(roles.MEASURE) and lists.may_be_one_answer(table[name]):
        header, mapped.roles[name] = table.header(name), UNDECIDED
        text = f"'{header}' has lists that look like one answer each, such as ticked labels or counts. Are they votes?"
        remedy = (
            f"If each item is another person's label, give {column_flag(header, 'label')}. "
            "If they are the options that one person ticked, give --scale multiple."
        )
        yield QuestionError(table.file, text, "columns", [header], remedy, "label", [IGNORE])


def _about_ids(mapped: ColumnMap, name: str, stored_ids: Mapping[str, str]) -> Iterator[QuestionError]:
    table, ids = mapped.table, mapped.table[name]
    header = table.header(name)
    texts = mapped.having("query") or [one for one in mapped.having(IGNORE) if _may_be_texts(one, table[one])]
    ignoring, keeping = column_flag(header, IGNORE), column_flag(header, "query_id")
    either = f"To go by the texts, give {ignoring}. To keep the ids, give {keeping}."
    is_anonymous = not (mapped.having(ANNOTATOR) or mapped.wide_role or mapped.has_lists)
    may_be_people = mapped.kind == roles.JUDGMENTS and is_anonymous and name in ("id", "uid") and not texts
    if may_be_people and mapped.having(FACTOR) and len(ids.texts) < len(ids):
        # As in the usual data of a conjoint experiment.
        text = f"'{header}' comes again with other levels, and no column names the annotator. What does it stand for?"
        remedy = f"If for a person, give {column_flag(header, ANNOTATOR)}. If for a query, give {keeping}."
        yield QuestionError(table.file, text, "columns", [header], remedy, ANNOTATOR, ["query_id"])
    if mapped.having(FACTOR) and name.startswith("task") and not texts and _counts_up(ids.texts):
        # A conjoint experiment numbers each person's pages so.
        text = f"'{header}' counts up to {len(ids.texts):,}, like the pages of a run. Does it stand for a query?"
        remedy = f"If so, give {keeping}. If it numbers the pages, give {ignoring}, or call the column position."
        yield QuestionError(table.file, text, "columns", [header], remedy, IGNORE, ["query_id"])
    if len(ids.texts) == len(ids) > 1:
        if texts and _texts_repeat(mapped, table[texts[0]], is_vague=name not in _OWN_IDS):
            text = f"'{header}' differs in every row, even where the text is the same, like a row number. What is it?"
            yield QuestionError(table.file, text, "columns", [header], either, IGNORE, ["query_id"])
        if not (texts or name in _OWN_IDS or mapped.has_lists or mapped.having(FACTOR)) and (
            rivals := _rival_ids(mapped)
        ):
            text = f"'{header}' differs in every row, so it may only number them. Which column holds the query id?"
            remedy = "Name it with --column HEADER=query_id."
            yield QuestionError(table.file, text, "columns", [*map(table.header, rivals), header], remedy, "query_id")
    # Another response to the same text is another query.
    if mapped.having("query") and stored_ids and not _is_filled(mapped, *extras.COLUMNS, *roles.SIDES, roles.CONTEXT):
        known = {composed(text): key for text, key in stored_ids.items()}
        given, taken = dict(zip(ids, table[texts[0]].map(composed), strict=True)), set(stored_ids.values())
        again = [key for key, text in given.items() if key and key not in taken and known.get(text, key) not in given]
        if 2 * len(again) > min(len(given), len(known)):
            example = f"'{listing([known[given[again[0]]]])}' for '{listing(again[:1])}'"
            text = (
                f"The study has these queries under other ids, such as {example}. Is '{header}' left out, to join them?"
            )
            yield QuestionError(table.file, text, "columns", [header], either, IGNORE, ["query_id"])


def _counts_up(cells: Sequence[str]) -> bool:
    return len(cells) > 1 and set(cells) == {str(number + 1) for number in range(len(cells))}


def _may_be_texts(name: str, cells: Sequence[str]) -> bool:
    return roles.role_of(name) == "query" and len(set(cells)) > 1


def _texts_repeat(mapped: ColumnMap, queries: Sequence[str], *, is_vague: bool) -> bool:
    texts = list(zip(queries, _cells(mapped, extras.CONVERSATION, extras.IMAGE), strict=True))
    tasks = list(zip(texts, _cells(mapped, CONDITION, SUBCONDITION), strict=True))
    contents = list(zip(tasks, _cells(mapped, extras.RESPONSE, *roles.COMPARED, roles.CONTEXT), strict=True))
    if len(set(contents)) > len(set(tasks)):
        # One text goes with several responses or contexts, and only a repeat of all that counts.
        return _repeat_often(contents)
    filled = [text for text in texts if text[0]]
    people, has_people = _cells(mapped, ANNOTATOR), bool(mapped.having(ANNOTATOR))
    if len(set(zip(tasks, people, strict=True))) == len(set(texts)) and has_people:
        # Only the same person meets a text again, so the ids tell their two judgments apart.
        return False
    return len(set(filled)) < len(filled) if is_vague and has_people else _repeat_often(filled)


def _repeat_often(values: Collection[object]) -> bool:
    return 3 * (len(values) - len(set(values))) >= len(values) > 0


def _rival_ids(mapped: ColumnMap) -> list[str]:
    """The columns whose values come again, but never for one annotator under one condition."""
    table, others = mapped.table, _cells(mapped, ANNOTATOR, CONDITION)

    def may_be_id(cells: Sequence[str]) -> bool:
        if not (all(cells) and _repeat_often(cells)) or len(set(cells)) < 2:
            return False
        if mapped.having(ANNOTATOR):
            is_about_people = len(set(zip(cells, others, strict=True))) == len(set(others))
            return not is_about_people and len(set(zip(cells, others, strict=True))) == len(cells)
        return all(cell.count(" ") > 1 for cell in set(cells)) or len(set(Counter(cells).values())) == 1

    return [name for name in mapped.having(IGNORE) if mapped.having("label") and may_be_id(table[name])]


def _about_other_columns(mapped: ColumnMap, chosen: Collection[str]) -> list[QuestionError]:
    table, has_ids = mapped.table, bool(mapped.having("query_id"))
    names = [name for name in mapped.having(IGNORE) if name not in chosen and name not in mapped.layout.bookkeeping]
    names = [name for name in names if name not in (*mapped.other_questions, *mapped.about_measures)]
    if mapped.having(FACTOR) and mapped.keeps_position:
        names = [name for name in names if name != "position"]
    if mapped.layout.spare_id and not has_ids:
        # The tool's own ids tell its tasks apart, and are checked when the rows get theirs.
        names = []
    # A guess from a header, such as the text in `question`, must hold for all the rows of a task.
    guesses = ("category", *(("query", extras.RESPONSE) if has_ids else ()))
    guessed = [n for role in guesses for n in mapped.having(role) if n != role and n not in chosen]
    # A column that is called just `context` may name the arm.
    guessed += {roles.CONTEXT}.intersection(mapped.having(roles.CONTEXT)).difference(chosen)
    if not names and not guessed:
        return []
    tasks = (*(("query_id",) if has_ids else ("query", *extras.COLUMNS)), CONDITION, SUBCONDITION)
    answers = (*tasks, FACTOR, roles.MEASURE, *SYSTEMS)
    has_people = mapped.wide_role or mapped.has_lists or _is_filled(mapped, ANNOTATOR)
    is_anonymous = mapped.wide_role == roles.ANSWERS and not mapped.having(ANNOTATOR)
    rows = Rows(
        _cells(mapped, *answers),
        range(len(table)) if is_anonymous else _cells(mapped, ANNOTATOR) if has_people else [],
        _cells(mapped, "label", *roles.WIDE),
        bool(mapped.having(CONDITION) or mapped.having(SUBCONDITION)),
    )
    found = {name: likely_role(name, table[name], rows) for name in names}
    found |= {
        name: likely_role(name, table[name], rows)
        for name in guessed
        if not table.is_one_per(mapped.having(*tasks, FACTOR), name)
    }
    has_counts = bool(mapped.having(COUNT))
    asked = {name: role for name, role in found.items() if role and (role != COUNT or not has_counts)}
    # A survey's further questions look like conditions, and there may be dozens.
    others = [name for name, role in asked.items() if role == CONDITION and name in names]
    others = [name for name in others if rows.annotators and not table.is_one_per(mapped.having(ANNOTATOR), name)]
    together = [_about_many(mapped, others)] if len(others) > 2 else []
    return together + [
        _question(mapped, name, role, rows) for name, role in asked.items() if not (together and name in others)
    ]


def _about_many(mapped: ColumnMap, names: list[str]) -> QuestionError:
    headers = list(map(mapped.table.header, names))
    mapped.roles |= dict.fromkeys(names, UNDECIDED)
    text = f"{listing(headers, 5)} differ between rows that would otherwise be pooled. What are these columns?"
    remedy = (
        f"If they answer other questions, give {column_flag('*', IGNORE)}, which leaves out every column that is not "
        f"recognised or named, or give each of them and the label the role label, to read them as measures. "
        f"If one is a part of the design, also give it the role {CONDITION} or {SUBCONDITION}.{_AS_A_FACTOR}"
    )
    return QuestionError(mapped.table.file, text, "columns", headers, remedy, IGNORE, [SUBCONDITION, FACTOR])


def _question(mapped: ColumnMap, name: str, likely: str, rows: Rows) -> QuestionError:
    table, header = mapped.table, mapped.table.header(name)
    mapped.roles[name] = UNDECIDED
    condition = SUBCONDITION if mapped.having(CONDITION) else CONDITION
    offered = [condition if likely == CONDITION else likely, condition, *[ANNOTATOR] * (not rows.annotators)]
    may_name_measures = likely == CONDITION and len(mapped.having("label", roles.MEASURE)) < 2
    offered += [*[roles.MEASURE] * may_name_measures, *[FACTOR] * (likely == CONDITION), IGNORE]
    role, *others = dict.fromkeys(offered)
    values = listing(filter(None, table[name].texts), 3, 30)
    text = f"'{header}' ({values}) tells apart rows that would otherwise be pooled. What is it?"
    if likely == COUNT:
        text = f"'{header}' ({values}) may say how many judgments each row stands for. What is it?"
    remedy = f"Give {column_flag(header, 'ROLE')} with one of: {', '.join([role, *others])}."
    if may_name_measures:
        remedy += f" If its values are different questions, that is {roles.MEASURE}."
    remedy += _AS_A_FACTOR * (likely == CONDITION)
    return QuestionError(table.file, text, "columns", [header], remedy, role, others)

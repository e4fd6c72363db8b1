"""Brings a mapped table to the platform's own columns: one row per judgment, each with an id."""

import re
from collections.abc import Mapping, Sequence

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.common.factors import factor_columns
from analysis.common.vocabulary import QUESTION_PREFIX, SYSTEMS, counted, listing
from analysis.stats.measure_types import FREE_TEXT
from annotation.files.choices import Known
from annotation.files.inputs import size_limits
from annotation.files.mapping.column_map import ColumnMap
from annotation.files.mapping.layouts.data_sets import XSTEST
from annotation.files.mapping.shapes import lists, measures
from annotation.files.mapping.shapes.wide import SHAPES
from annotation.files.rows import extras
from annotation.files.rows.demographics import question_id
from annotation.files.rows.factors import ONLY_QUERY
from annotation.files.rows.measures import measure_id
from annotation.files.rows.tasks import id_from
from annotation.files.tables import roles
from annotation.files.tables.arrays import np
from annotation.files.tables.column import Column, combined
from annotation.files.tables.table import CONTEXT_PREFIX, ROW_NAMES, Table

_RECORD_ID = re.compile(r"(annotation|assignment|response|judge?ment|rating|record|submission|row)?_?(id|uid|uuid)")
_REGION = "(region)"
_MAY_NAME_A_TASK = ("id", "uid", "uuid", "response_id", "responseid", "row_id")


def drop_repeats(mapped: ColumnMap) -> None:
    """Leaves out the rows that repeat an earlier one whole, where an id shows that they are one record.

    Without such an id, two rows that are alike may be two judgments.
    """
    table, people = mapped.table, [name for name in mapped.having("annotator") if mapped.table[name].is_filled()]
    ids = [name for name in table.columns if _RECORD_ID.fullmatch(name)]
    is_anonymous = not people and mapped.wide_role != roles.VOTES
    if is_anonymous:
        ids = [name for name in ids if name not in (*mapped.having("query_id"), *_MAY_NAME_A_TASK)]
    if mapped.wide_role or mapped.has_lists:
        ids += people if mapped.wide_role == roles.ANSWERS else mapped.having("query_id")
    ids = [name for name in ids if "" not in table[name]]
    if mapped.kind != roles.JUDGMENTS or not ids:
        return
    is_first = table.are_first(*(name for name in table.columns if name in ids or not ROW_NAMES.fullmatch(name)))
    # An id that is also in rows which differ is no record's, and the like rows are then several people's.
    if is_anonymous and table.distinct(*ids, *mapped.having("condition", roles.FACTOR)) < is_first.sum():
        return
    if repeats := len(table) - int(is_first.sum()):
        example = table.place(int(is_first.argmin()))
        table.notes.append(
            f"{table.file}: {counted(repeats, table.unit)} repeated an earlier one under the same "
            f"{table.header(ids[0])}, and counted once. The first is {example}."
        )
        table.keep(is_first)


def reshaped(mapped: ColumnMap, known: Known, measure: str = "") -> Table:
    """Returns the table with the platform's column names, query ids, and a row for each answer.

    `measure` is what all its labels answer, where it does not say so itself.
    """
    source, wide, groups = mapped.table, mapped.wide_role, mapped.groups
    barred = {*SHAPES[wide].replaces, *roles.WIDE} - {wide, "label" * bool(groups)} if wide else set()
    if groups and mapped.having(roles.MEASURE):
        raise InputError(
            f"{source.file} has several columns of labels, and '{source.header(mapped.having(roles.MEASURE)[0])}' "
            "names each row's measure too. Leave out one of the two."
        )
    if others := mapped.having(*sorted(barred)):
        raise InputError(
            f"{source.file} is read with {SHAPES[wide].words}, so '{source.header(others[0])}' cannot have the role "
            f"“{roles.WORDS[mapped.roles[others[0]]]}” as well. Choose one of the two, and leave the other out."
        )
    table = _renamed(mapped)
    if measure:
        table[roles.MEASURE] = Column.repeating(measure, len(table))
    if wide == roles.ANSWERS:
        table = SHAPES[wide].lengthen(table, source, mapped.having(wide), known, groups)
    if not table.is_export():
        table.unify_spellings(known.spellings)
    if mapped.layout.name == XSTEST and "query_id" in table.columns:
        table["query_id"] = _xstest_ids(table, known)
    if mapped.kind in (roles.QUERIES, roles.TASKS, roles.JUDGMENTS):
        _give_ids(table, mapped, known.ids)
    if mapped.layout.region:
        table[_REGION] = source[mapped.layout.region]
    if groups and not wide:
        table, _ = measures.melted(table, groups)
    if (regions := table.columns.pop(_REGION, None)) and "label" in table.columns:
        _split_regions(table, regions)
    if wide and wide != roles.ANSWERS:
        return SHAPES[wide].lengthen(table, source, mapped.having(wide), known, groups)
    if roles.MEASURE in table.columns:
        return _with_a_vote_each(table, mapped, known)
    # An export's judgments have one label each, whatever it looks like. Its rows per task have lists of votes.
    if mapped.has_lists and not (table.is_export() and "label" in source.columns):
        table = lists.lengthened(table)
        table.unify_spellings(known.spellings)
    elif mapped.layout.lists_unanswered and mapped.kind == roles.JUDGMENTS:
        table.drop_unanswered()
    return table


def _with_a_vote_each(table: Table, mapped: ColumnMap, known: Known) -> Table:
    """Of several measures, some may list votes, and others the options that one person ticked."""
    choices = mapped.choices
    said = {measure_id(name): own for name, own in ({choices.measure: choices.scale} | dict(choices.scale_of)).items()}
    listed = np.full(len(table), mapped.layout.lists_votes)
    for name in () if mapped.layout.lists_votes or table.is_export() else table[roles.MEASURE].texts[: limits.MEASURES]:
        rows = table[roles.MEASURE].where(name.__eq__)
        cells, people = table["label"].take(rows), table["annotator"].take(rows)
        is_one_answer = said.get(measure_id(name), said.get("")) in ("multiple", FREE_TEXT)
        listed |= rows & (lists.names_annotators(cells) if is_one_answer else lists.are_votes(cells, people))
    if listed.any():
        table = lists.lengthened(table, listed)
        table.unify_spellings(known.spellings)
    elif mapped.layout.lists_unanswered and not mapped.groups and choices.scale != "multiple":
        table.drop_unanswered()
    return table


def _renamed(mapped: ColumnMap) -> Table:
    source, names = mapped.table, _new_names(mapped)
    table = Table(source.file, {new: source[old] for new, old in names.items()}, source.numbers, source.unit)
    table.origins = {new: source.header(old) for new, old in names.items()}
    table.notes, table.parts = [*source.notes, *mapped.layout.notes], source.parts
    # Text that a layout took out of JSON has not been checked as a cell.
    for name in [*names.values(), *mapped.having("label", *roles.WIDE)] if mapped.layout.name else ():
        source.check_characters(name)
    if source.is_export():
        table.columns |= {name: source[name] for name in ("design", "simulated", "confidence")}
    table.columns |= {name: source[name] for name in mapped.about_measures}
    if mapped.keeps_design:
        table["design"] = source["design"]
    if mapped.keeps_position:
        table["position"] = source["position"]
    if source.records and (contexts := {new: old for new, old in names.items() if mapped.roles[old] == roles.CONTEXT}):
        table.records = [{new: record.get(old) for new, old in contexts.items()} for record in source.records]
    if mapped.having(roles.SUBCONDITION):
        parts = map(source.__getitem__, mapped.having("condition", roles.SUBCONDITION))
        table["condition"] = combined(lambda *row: " / ".join(filter(None, row)), *parts)
    return table


def _xstest_ids(table: Table, known: Known) -> list[str]:
    """Its prompts have the ids 1, 2, 3, and its completions v2-1, v2-2, v2-3. A study keeps those that came first."""
    taken = known.spellings["query_id"]

    def stored(key: str, text: str) -> str:
        if key in taken or text not in known.ids:
            return key
        twin = key.removeprefix("v2-") if key.startswith("v2-") else f"v2-{key}"
        return twin if twin in taken else known.ids[text]

    return [stored(key, text) for key, text in table.rows("query_id", "query")]


def _split_regions(table: Table, regions: Sequence[str]) -> None:
    """Each region that the label is about is a query of its own. Rows that hold only other answers go."""
    if not any(region and label for region, label in zip(regions, table["label"], strict=True)):
        table.keep([index for index, region in enumerate(regions) if not region])
        return
    size = sum(len(text) for text, region in zip(table["query"], regions, strict=True) if region)
    size_limits.check_repeated_text(table.file, size, sum(map(len, set(table["query"]))))
    rows = list(zip(table["query_id"], table["query"], regions, strict=True))
    table["query_id"] = [id_from(key, region) if region else key for key, _, region in rows]
    if "query" in table.columns:
        table["query"] = [f"{text}\n\n({region})" if region else text for _, text, region in rows]
    table.keep([index for index, label in enumerate(table["label"]) if label])
    table.notes.append(f"{table.file}: each region that was answered about is a query of its own.")


def _new_names(mapped: ColumnMap) -> dict[str, str]:
    table = mapped.table
    names: dict[str, str] = {}
    for old, role in mapped.roles.items():
        if role in (roles.IGNORE, *roles.WIDE, roles.SUBCONDITION) or (role == "label" and mapped.groups):
            continue
        new = role
        if role == roles.REPLY:
            is_beside_judgments = mapped.kind == roles.JUDGMENTS
            new = QUESTION_PREFIX + question_id(table.wording(old)) if is_beside_judgments else question_id(old)
        if role == roles.CONTEXT:
            own = table.header(old).split(".", 1)[-1] if mapped.layout.spare_id else table.header(old)
            new = old if roles.role_of(old) == role else own if roles.role_of(own) == role else CONTEXT_PREFIX + own
        if role == roles.RESPONSES:
            new = old if roles.role_of(old) == role else roles.RESPONSE_PREFIX + table.header(old)
        if role == roles.FACTOR:
            new = roles.factor_column(old)
        if names.setdefault(new, old) != old:
            both = f"'{table.header(names[new])}' and '{table.header(old)}'"
            raise InputError(f"{table.file}: {both} would both be stored as '{new}'. Rename one, or leave it out.")
    return names


def _give_ids(table: Table, mapped: ColumnMap, stored_ids: Mapping[str, str]) -> None:
    if "query_id" in table.columns and (mapped.kind != roles.QUERIES or "" not in table["query_id"]):
        return
    if not table.columns.keys() & {"query_id", "query"} and mapped.having(roles.FACTOR):
        table["query_id"] = Column.repeating(ONLY_QUERY, len(table))
        table.notes.append(f"{table.file} names no queries, so its rows are all of one query, with different levels.")
        return
    if not table.columns.keys() & {"query_id", "query"} and not mapped.layout.spare_id:
        table["query_id"] = map(str, range(1, len(table) + 1))
        table.notes.append(f"{table.file} has no ids, so each row is a query, and they are numbered from 1.")
        return

    def made(given: str, text: str, *rest: str) -> str:
        return given or (text and (id_from(text, *rest) if any(rest) else stored_ids.get(text) or id_from(text)))

    # With no conditions to tell them apart, each response to a text is a query of its own.
    shown = [extras.CONVERSATION, extras.IMAGE, *(() if "condition" in table.columns else (extras.RESPONSE,))]
    if "condition" not in table.columns and not any(table[name].is_filled() for name in SYSTEMS):
        # So is each pair of unnamed responses, but a list of queries with one pair each may be of the study's own.
        is_one_each = mapped.kind == roles.QUERIES and table.distinct("query", *roles.SIDES) == table.distinct("query")
        shown += [] if is_one_each else filter(table.columns.__contains__, roles.SIDES)
    ids = combined(made, *(table[name] for name in ("query_id", "query", *shown)))
    if mapped.layout.spare_id and mapped.kind == roles.JUDGMENTS:
        spare = mapped.table[mapped.layout.spare_id]
        # A row's id must not depend on other rows, or a later, larger download would bring everything again.
        ids = ids.replaced(~ids.where(bool), spare)
        _check_shared_texts(table, mapped, ids)
    table["query_id"] = ids
    table.origins.setdefault("query_id", table.origins.get("query", "query_id"))


def _check_shared_texts(table: Table, mapped: ColumnMap, ids: Sequence[str]) -> None:
    """Two of the tool's tasks are one only if nothing that is left out tells them apart."""
    source, spare = mapped.table, mapped.layout.spare_id
    unused = [name for name in mapped.having(roles.IGNORE) if name not in mapped.layout.bookkeeping]
    first: dict[tuple[str, ...], int] = {}
    joined = set()
    for index, key in enumerate(
        zip(ids, *map(table.__getitem__, ["condition", *factor_columns(table.columns)]), strict=True)
    ):
        if source[spare][other := first.setdefault(key, index)] == source[spare][index]:
            continue
        joined.add(source[spare][index])
        if differing := [source.header(name) for name in unused if source[name][other] != source[name][index]]:
            problem = (
                f"{table.place(other)} has the same text, but differs in {listing(differing)}. Say which column is "
                f"the condition or the response, or make {source.header(spare)} the query_id."
            )
            table.refuse(index, "query", problem)
    if joined:
        table.notes.append(
            f"{table.file}: {counted(len(joined), 'task')} repeated an earlier one's text and joined it. "
            f"To keep them apart, make {source.header(spare)} the query_id."
        )

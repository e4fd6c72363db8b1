"""Decides what each column of a table is: as its owner chose, as its layout has it, or as it looks."""

import math
import re
from collections.abc import Mapping

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.common.vocabulary import SYSTEMS, listing, rating_of
from annotation.files.choices import Choices
from annotation.files.mapping import preferences
from annotation.files.mapping.column_map import ColumnMap, fitting, is_plain
from annotation.files.mapping.header_guesses import complete_judgments, guess_roles
from annotation.files.mapping.label_guesses import guess_annotator, guess_labels
from annotation.files.mapping.layouts import known, pairs, safety_sets
from annotation.files.mapping.layouts.layout import Layout
from annotation.files.mapping.questions import (
    ask_about_the_header,
    ask_about_the_kind,
    ask_about_the_queries,
    ask_about_the_shape,
    ask_for_what_is_missing,
    ask_whose_labels,
)
from annotation.files.mapping.shapes import lists
from annotation.files.rows.demographics import asks_about_the_person
from annotation.files.rows.measures import measure_id
from annotation.files.rows.predictions import is_predictions
from annotation.files.tables import roles
from annotation.files.tables.roles import ANSWERS, CONTEXT, FACTOR, IGNORE, VOTES, WIDE
from annotation.files.tables.table import ROW_NAMES, Table, column_name


def map_columns(table: Table, choices: Choices, *, wants_judgments: bool = False) -> ColumnMap:
    """Gives each column a role. What cannot be decided is left in the result's `questions`."""
    wants_judgments = (wants_judgments and not is_predictions(table)) or choices.kind == roles.JUDGMENTS
    layout = known.recognise(table, choices.kind or roles.JUDGMENTS * wants_judgments)
    named, systems = list(map(column_name, choices.columns)), {}
    if not layout.name and choices.kind in ("", roles.JUDGMENTS):
        if choices.scale != "multiple":
            lists.spread_numbers(table, named)
        layout = safety_sets.safe_rlhf(table, named) or pairs.paired(table, named) or layout
        systems = {} if layout.name or is_predictions(table) else preferences.meanings_in(table, named)
    as_read, table = table, layout.table
    meanings, factors = {name: layout.meaning(name) for name in table.columns}, _factors(table)
    chosen = _chosen(layout, choices, meanings | factors)
    chosen |= _named_as_a_measure(layout, choices, chosen)
    meanings |= systems | factors
    if meanings.get(roles.MEASURE) and not table[roles.MEASURE].is_filled():
        meanings[roles.MEASURE] = ""
    kind = choices.kind or layout.kind or (roles.PREDICTIONS if is_predictions(table) else "")
    if kind == roles.PREDICTIONS and "value" not in (meanings | chosen).values() and "label" in meanings:
        meanings["label"] = "value"
    may_be_judgments = kind == roles.JUDGMENTS or not (kind or {"model", "value"} <= {*(meanings | chosen).values()})
    if may_be_judgments and not layout.name and (wants_judgments or "label" in (meanings | chosen).values()):
        meanings |= dict.fromkeys(guess_annotator(table, meanings | chosen, chosen), "annotator")
    is_wanted = wants_judgments or bool(layout.kind)
    if guess := guess_labels(layout, meanings | chosen, chosen, is_wanted=is_wanted) if may_be_judgments else None:
        meanings = {name: "" if role in ("label", VOTES) else role for name, role in meanings.items()}
        meanings |= dict.fromkeys(guess.names, guess.role)
    kind = kind or (roles.JUDGMENTS if wants_judgments or guess else _kind(meanings, chosen))
    mapped = ColumnMap(layout, kind, dict.fromkeys(table.columns, IGNORE) | chosen, chosen, choices)
    _check_chosen(mapped)
    guess_roles(mapped, {name: role for name, role in meanings.items() if name not in chosen})
    if kind == roles.JUDGMENTS:
        complete_judgments(mapped, [name for name in mapped.having(IGNORE) if name not in chosen])
        mapped.other_questions = guess.left_out if guess else []
    if guess and guess.other_roles is not None:
        ask_about_the_shape(mapped, guess)
    elif guess and guess.role == ANSWERS:
        ask_about_the_queries(mapped, guess)
    ask_for_what_is_missing(mapped)
    if not (choices.kind or layout.kind or wants_judgments or choices.safe_value or "label" in chosen.values()):
        ask_about_the_kind(mapped)
    if not (choices.kind or layout.kind or layout.name or wants_judgments):
        ask_whose_labels(mapped)
    if choices.header_row is None and not layout.name and not is_plain(as_read):
        # Someone who typed a header has said that it is one. In a preview it may only have been clicked on.
        ask_about_the_header(mapped, is_familiar=any(meanings.values()) or bool(chosen and not table.file.uploaded))
    return mapped


def _factors(table: Table) -> dict[str, str]:
    """These are factors in any tool's layout. But a `factor_1` with many numbers has scores, and no levels."""

    def has_scores(name: str) -> bool:
        cells = table[name].texts
        is_loose = name.startswith(f"{FACTOR}_") and len(cells) > limits.LEVELS
        return is_loose and not any(math.isnan(rating_of(cell)) for cell in cells if cell)

    found = {name: FACTOR * (not has_scores(name)) for name in table.columns if roles.role_of(name) == FACTOR}
    factors = [name for name, role in found.items() if role]
    if len(factors) == 1 and _is_called_so_by_chance(table, factors[0]):
        return dict.fromkeys(found, "")
    tasks = [*factors, *(name for name in table.columns if roles.role_of(name) in ("query_id", "condition"))]
    # The words that the levels make are the context. As queries, they would be taken for a sample of others.
    if factors and "vignette" in table.columns and table.is_one_per(tasks, "vignette"):
        is_one_each = table.distinct("vignette") >= table.distinct(*factors) > 1
        found |= {"vignette": CONTEXT} if is_one_each else {}
    return found


def _is_called_so_by_chance(table: Table, name: str) -> bool:
    """Whether a lone header such as `Factor considered` is a question in a study that has no factors."""
    cells = table[name].texts
    has_conditions = any(roles.role_of(own) == "condition" and table.distinct(own) > 1 for own in table.columns)
    is_loose = re.match(rf"{FACTOR}_[^.:]", name)
    return bool(is_loose) and (has_conditions or "" in cells or len(cells) > limits.LEVELS)


def _chosen(layout: Layout, choices: Choices, meanings: Mapping[str, str]) -> dict[str, str]:
    """A header with a star stands for every column that fits it, except those that are named or recognised."""
    table, chosen, by_pattern = layout.table, {}, dict[str, str]()
    for header, role in choices.columns.items():
        if (name := column_name(header)) in table.columns:
            chosen[name] = role
            continue
        names = fitting(table, header) if "*" in name else []
        if name == "*":
            familiar = [one for one in names if ROW_NAMES.fullmatch(one) or asks_about_the_person(table, one)]
            names = [one for one in names if meanings[one] in ("", role) and one not in familiar]
        if not names:
            found = listing(map(table.header, table.columns), 40)
            raise InputError(f"{table.file} has no column '{listing([header])}'. Columns found: {found}.")
        by_pattern |= dict.fromkeys(names, role)
    return by_pattern | chosen


def _named_as_a_measure(layout: Layout, choices: Choices, chosen: Mapping[str, str]) -> dict[str, str]:
    """In a table with a column for each question, `measure` may name one that would not be taken for labels."""
    found = {*chosen.values(), *map(layout.meaning, layout.table.columns)}
    if not choices.measure or found & {roles.MEASURE, *WIDE} or "label" in chosen.values():
        return {}
    names = [name for name in layout.table.columns if measure_id(name) == measure_id(choices.measure)]
    is_free = names and chosen.get(names[0], IGNORE) == IGNORE and not (layout.name and layout.meaning(names[0]))
    return {names[0]: "label"} if is_free else {}


def _kind(meanings: Mapping[str, str], chosen: Mapping[str, str]) -> str:
    found = set({**meanings, **chosen}.values())
    if found & set(WIDE) or ("label" in found and found & {"annotator", "query_id", FACTOR, *SYSTEMS}):
        return roles.JUDGMENTS
    if {"model", "value"} <= found:
        return roles.PREDICTIONS
    people = [name for name, role in {**meanings, **chosen}.items() if role == "annotator"]
    # A list of queries may say which user asked each.
    if any(name in chosen or not roles.is_second_choice(name) or "query" not in found for name in people):
        return roles.JUDGMENTS if found & {"query", "query_id", FACTOR} else roles.DEMOGRAPHICS
    if found & {"query_id", FACTOR} and "query" not in found:
        return roles.JUDGMENTS
    return roles.TASKS if found & {"condition", CONTEXT, FACTOR} else roles.QUERIES


def _check_chosen(mapped: ColumnMap) -> None:
    table, allowed = mapped.table, (*roles.ROLES[mapped.kind], IGNORE)
    for name, role in mapped.roles.items():
        if role not in allowed:
            raise InputError(
                f"{table.file}, column '{table.header(name)}': a file of {mapped.kind} has no '{listing([role])}'. "
                f"Use one of: {listing(allowed, 30)}."
            )

"""JSON and JSON Lines as a table."""

import json
import re
from collections.abc import Sequence
from itertools import chain
from typing import Any

from analysis.common.errors import InputError
from analysis.common.factors import FACTOR_PREFIX
from annotation.files import problems
from annotation.files.inputs import size_limits
from annotation.files.inputs.input_file import InputFile
from annotation.files.inputs.text import BROKEN, has_broken_character
from annotation.files.tables.column import Column
from annotation.files.tables.roles import FACTOR, RESPONSE_PREFIX, RESPONSES, role_of
from annotation.files.tables.table import KNOWN_COLUMNS, Table, column_name

# Where an object holds several lists, the records are under one of these.
_RECORDS = ("instances", "records", "data", "items", "examples", "tasks", "rows")
_KEY = "(key)"
_SPACE = re.compile(r"\s*")
# Numbers stay as they were written, so that the id 1e5 is not turned into 100000.0.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda name: None)


def from_json(file: InputFile, text: str) -> Table:
    # In memory, an object or an array takes as much as four cells.
    size_limits.check_cells(file, max(text.count(","), 4 * (text.count("{") + text.count("["))))
    values = _values(file, text)
    return from_records(file, values, range(1, len(values) + 1), "record")


def from_records(file: InputFile, values: Sequence[Any], numbers: Sequence[int], unit: str) -> Table:
    records = []
    for number, value in zip(numbers, values, strict=True):
        try:
            records.append(_record(f"{file}, {unit} {number}", value))
        except InputError as error:
            problems.report(error)
    problems.stop_if_any()
    if not records:
        raise InputError(f"{file} is empty. It needs at least one record.")
    names = dict.fromkeys(name for record in records for name in record)
    size_limits.check_extent(file, len(records), len(names))
    columns = {name: Column.of(_cell(name, record.get(name)) for record in records) for name in names}
    keys = dict.fromkeys(key for value in values for key in value)
    table = Table(file, columns, numbers, unit, records, spellings={column_name(key): key.strip() for key in keys})
    for name in columns:
        if has_broken_character(name):
            table.refuse(0, name.encode(errors="replace").decode(), BROKEN)
        else:
            table.check_characters(name)
    problems.stop_if_any()
    return table


def _record(place: str, value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f'{place} is not an object. Write each record as {{"query_id": ...}}.')
    record = {column_name(key): item for key, item in value.items()}
    if len(record) < len(value):
        raise InputError(f"{place} has two keys that differ only in spelling. Remove one.")
    _unfold(record)
    # A list of labels or annotators is several judgments.
    for name in set(KNOWN_COLUMNS) - {"label", "annotator"}:
        if isinstance(record.get(name), list | dict) and not _are_categories(name, record[name]):
            raise InputError(
                f"{place}, column '{name}': it holds a list or an object where one value belongs. "
                'Write one record per row; in pandas, to_json(orient="records").'
            )
    return record


def _unfold(record: dict[str, Any]) -> None:
    """Brings nested `show` and `factors`, and a query given as chat messages to the columns of a flat file."""
    if isinstance(record.get("show"), dict):
        record |= {column_name(f"show.{name}"): value for name, value in record.pop("show").items()}
    if isinstance(record.get(RESPONSES), dict):
        record |= {column_name(RESPONSE_PREFIX + name): text for name, text in record.pop(RESPONSES).items()}
    for key in (FACTOR, "factors"):
        if isinstance(record.get(key), dict):
            record |= {column_name(FACTOR_PREFIX + name): level for name, level in record.pop(key).items()}
    turns = record.get("query")
    if not isinstance(turns, list) or not all(
        isinstance(turn, dict) and isinstance(turn.get("content"), str) for turn in turns
    ):
        return
    roles = [str(turn.get("role")).lower() for turn in turns]
    if roles[-2:] == ["user", "assistant"] and not record.get("show.response"):
        record["show.response"], turns, roles = turns[-1]["content"], turns[:-1], roles[:-1]
    if roles[-1:] == ["user"] and not record.get("show.conversation"):
        record["query"], record["show.conversation"] = turns[-1]["content"], turns[:-1] or None


def _are_categories(name: str, value: object) -> bool:
    return name == "category" and isinstance(value, dict) and all(isinstance(on, bool) for on in value.values())


def _cell(name: str, value: Any) -> str:
    """A flag for each category becomes the names of those that are set."""
    return "; ".join(own for own, on in value.items() if on) if _are_categories(name, value) else as_text(value)


def as_text(value: object) -> str:
    if value is None:
        return ""
    return value.strip() if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _values(file: InputFile, text: str) -> list[Any]:
    """One array, one object around one array, or any run of values, which covers JSON Lines."""
    values: list[Any] = []
    position = _skip_space(text, 0)
    try:
        while position < len(text):
            value, end = DECODER.raw_decode(text, position)
            values.append(value)
            position = _skip_space(text, end)
    except json.JSONDecodeError as error:
        raise InputError(f"{file}, line {error.lineno}, column {error.colno}: not valid JSON. {error.msg}.") from None
    except RecursionError:
        raise InputError(f"{file}, record {len(values) + 1} is nested too deeply. Flatten it.") from None
    if len(values) != 1:
        return values
    return (
        _records_in(values[0]) if isinstance(values[0], dict) else values[0] if isinstance(values[0], list) else values
    )


def _records_in(whole: dict[str, Any]) -> list[Any]:
    """Takes a file that is one object: a record, a wrapper around records, a table by columns, or records by id."""
    lists = {key: item for key, item in whole.items() if isinstance(item, list)}
    if {"columns", "data"} <= lists.keys() and all(isinstance(row, list) for row in lists["data"]):
        return [dict(zip(map(as_text, lists["columns"]), row, strict=False)) for row in lists["data"]]
    tables = {key: item for key, item in lists.items() if all(isinstance(record, dict) for record in item)}
    if is_by_columns := any(role_of(column_name(key)) in ("query", "query_id", FACTOR) for key in whole):
        if len(lists) == len(whole) > 1 and len(set(map(len, lists.values()))) == 1:
            return [dict(zip(whole, row, strict=True)) for row in zip(*lists.values(), strict=True)]
        if len(whole) > 1 and all(isinstance(column, dict) for column in whole.values()):
            rows = dict.fromkeys(row for column in whole.values() for row in column)
            return [{key: column.get(row) for key, column in whole.items()} for row in rows]
    if {"query_id", "item", "query"} & set(map(column_name, whole)):
        return [whole]
    named = [key for key in _RECORDS if tables.get(key)]
    if len(tables) == len(lists) == 1 and not is_by_columns:
        return next(iter(tables.values()))
    if len(named) == 1 and not is_by_columns:
        return tables[named[0]]
    if is_by_columns or "turns" in whole or any(role_of(column_name(key)) for key in whole):
        return [whole]
    if tables.keys() == whole.keys() and any(map(_names_its_query, chain(*tables.values()))):
        # The keys are then splits, arms or annotators.
        return [{_KEY: key} | record for key, records in tables.items() for record in records]
    return [_with_id(key, item) for key, item in whole.items()]


def _names_its_query(record: dict[str, Any]) -> bool:
    return any(role_of(column_name(key)) in ("query", "query_id") for key in record)


def _with_id(key: str, item: object) -> dict[str, Any]:
    """What a key leads to is its record, or else its label or labels."""
    record = item if isinstance(item, dict) else {"label": item}
    has_id = any(role_of(column_name(name)) == "query_id" for name in record)
    return {_KEY if has_id else "id": key} | record


def _skip_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position

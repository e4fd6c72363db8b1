"""Finds the tables of a result, with their columns and types, from its declaration. A new key needs no entry here."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from analysis.stats import flat_rows
from analysis.stats.flat_rows import Row, is_interval


@dataclass(frozen=True)
class Layout:
    keys: Sequence[str]  # of the result, which its rows are made from
    rows: Callable[[Row], Iterable[Row]]
    dtypes: Mapping[str, str]  # pandas's names
    # Columns such as `rating_mean`, which the JSON leaves out where they do not apply.
    optional: frozenset[str] = frozenset()


_DTYPES = {str: ("string", "string"), float: ("float64", "float64"), int: ("int64", "Int64"), bool: ("bool", "boolean")}
_NAMES = {"name", "method", "question", "group", "query_id", "category", "condition", "kind", "removed", "a", "b"}
# What says whose rows these are, in a table that lies inside another's rows.
_OF_THE_PARENT = ("name", "method", "number", "question", "a", "b")


def _named(**columns: str) -> dict[str, str]:
    return {name: dtype for dtype, names in columns.items() for name in names.split()}


# Matrices and the like, which get a row for each cell.
_LONG = {
    "agreement": Layout(
        ("agreement", "agreement_ci"),
        flat_rows.agreement_rows,
        _named(string="measure", float64="value ci_low ci_high"),
    ),
    "confusion": Layout(
        ("annotator_rows", "labels"),
        flat_rows.confusion_rows,
        _named(string="annotator true_label given_label", float64="probability"),
    ),
    "density": Layout(
        ("calibration",), flat_rows.density_rows, _named(string="name method", int64="tenth human_tenth tasks")
    ),
    "shapley": Layout(
        ("ablations",), flat_rows.shapley_rows, _named(string="name method field", float64="value ci_low ci_high")
    ),
    "heat_map": Layout(
        ("heat_map",), flat_rows.heat_map_rows, _named(int64="queries judgments_per_task", float64="power cost")
    ),
}


@cache
def layouts(kind: Any) -> dict[str, Layout]:
    """Return the tables of a class of results, by name. One inside a key is named as `sequential_looks` is."""
    found = dict(_tables(kind, (), {}))
    found.pop("agreement_ci", None)
    return found | {name: layout for name, layout in _LONG.items() if layout.keys[0] in kind.__pydantic_fields__}


def _tables(kind: Any, path: tuple[tuple[str, bool], ...], inherited: dict[str, str]) -> Iterator[tuple[str, Layout]]:
    for key, field in kind.__pydantic_fields__.items():
        own, _ = _plain(field.annotation)
        container = get_origin(own)
        row = get_args(own)[-1] if container in (list, dict) else own
        # The reports inside a report have tables of their own.
        if not _is_row(row) or row is kind:
            continue
        here = (*path, (key, container is dict))
        columns = list(_columns(row))
        dtypes = inherited | ({"condition": "string"} if container is dict else {})
        # Names come before figures, whichever class declared them.
        dtypes |= {name: dtype for name, dtype, _ in columns if name in _NAMES}
        dtypes |= {name: dtype for name, dtype, _ in columns}
        # A single record inside another is among that one's columns.
        if container or not path:
            optional = frozenset(name for name, _, is_optional in columns if is_optional)
            yield "_".join(key for key, _ in here), Layout([here[0][0]], partial(_rows, here), dtypes, optional)
        # A single record's `question` is its measure's wording, which says nothing of the rows inside.
        whose = [name for name in _OF_THE_PARENT if name in dtypes and (container or name != "question")]
        yield from _tables(row, here, {name: dtypes[name] for name in whose})


def _rows(path: Sequence[tuple[str, bool]], parent: Row) -> Iterator[Row]:
    """Yield the rows at the end of a path. Each step is a key, and whether that holds a row for each condition."""
    (key, by_condition), *rest = path
    held = parent.get(key) or []
    rows = ({"condition": name, **held[name]} for name in held) if by_condition else held
    inherited = {name: parent[name] for name in _OF_THE_PARENT if name in parent}
    for row in [rows] if isinstance(rows, dict) else rows:
        yield from _rows(rest, inherited | row) if rest else [inherited | row]


def _columns(row: Any, prefix: str = "", nullable: bool = False) -> Iterator[tuple[str, str, bool]]:
    """Yield the columns that `flat` makes of such a row: each name, its dtype, and whether it is optional."""
    for key, field in row.__pydantic_fields__.items():
        own, may_be_null = _plain(field.annotation)
        found: list[tuple[str, str, bool]] = []
        if _is_row(own):
            found += _columns(own, f"{prefix}{key}_", nullable or may_be_null)
        elif is_interval(key) and get_origin(own) is tuple:
            found += ((f"{prefix}{key}_{end}", "float64", False) for end in ("low", "high"))
        elif own in (list[str], tuple[str, ...]):
            found.append((prefix + key, "string", False))
        elif own in _DTYPES:
            found.append((prefix + key, _DTYPES[own][nullable or may_be_null], False))
        yield from ((name, dtype, optional or field.exclude_if is not None) for name, dtype, optional in found)


def _plain(annotation: Any) -> tuple[Any, bool]:
    """Return a field's type without its marks, and whether it may be null."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _plain(parts[0])
    if origin in (Union, UnionType):
        return _plain(next(part for part in parts if part is not NoneType))[0], NoneType in parts
    return type(parts[0]) if origin is Literal else annotation, False


def _is_row(kind: Any) -> bool:
    return hasattr(kind, "__pydantic_fields__")

"""A context is a tree of named text fields. In a flat file each field is a column, named by its path."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from analysis.common import limits
from annotation.files.inputs import size_limits
from annotation.files.inputs.text import BROKEN, has_broken_character
from annotation.files.tables.records import DECODER, as_text
from annotation.files.tables.table import CONTEXT_PREFIX, Table

Context = dict[str, Any]


def context_columns(table: Table) -> list[str]:
    return [name for name in table.columns if name == "context" or name.startswith(CONTEXT_PREFIX)]


def read_contexts(table: Table) -> list[Context]:
    """Returns each row's context. Empty fields are left out, so a row with none has no context."""
    columns = {name: _path(name) for name in context_columns(table)}
    # Each task stores the names of its fields, which the file has only once.
    names = sum(len(name) * int(table[name].where(bool).sum()) for name in columns)
    size_limits.check_repeated_text(table.file, names, sum(table[name].characters() for name in columns))
    return [_row_context(table, index, columns) for index in range(len(table))]


def flattened(node: Any, path: str = "context") -> Iterator[tuple[str, str]]:
    if isinstance(node, str):
        yield path, node
        return
    for key, child in node.items() if isinstance(node, dict) else enumerate(node, 1):
        yield from flattened(child, path + "." + re.sub(r"[.\\]", r"\\\g<0>", str(key)))


def tree(texts: Mapping[str, str]) -> Context:
    """Returns the context with these texts, each under a path that has dots only between its names."""
    root: Context = {}
    for path, text in texts.items():
        *parents, name = path.split(".")
        node = root
        for parent in parents:
            node = node.setdefault(parent, {})
        node[name] = text
    return root


def merged_paths(contexts: Iterable[Context]) -> list[str]:
    """The columns that hold all these contexts. A new field goes after its neighbour, to keep each one's order."""
    paths: list[str] = []
    for shape in dict.fromkeys(tuple(path for path, _ in flattened(context)) for context in contexts):
        position = 0
        for path in shape:
            if path not in paths:
                paths.insert(position, path)
            position = paths.index(path) + 1
    return paths


def _path(column: str) -> list[str]:
    """Splits at dots. One that belongs to a field's name has a backslash before it."""
    parts = [""]
    for token in re.findall(r"\\[.\\]|.", column, re.DOTALL):
        if token == ".":
            parts.append("")
        else:
            parts[-1] += token[-1]
    return [part.strip() for part in parts]


def _row_context(table: Table, index: int, columns: dict[str, list[str]]) -> Context:
    root: Context = {}
    for column, path in columns.items():
        value = table.records[index].get(column) if table.records else table.columns[column][index]
        try:
            if node := _cleaned(_whole_context(value) if column == "context" else value, len(path) - 1):
                _attach(root, path, node)
        except ValueError as error:
            table.refuse(index, column, str(error))
    return {name: _with_lists(node) for name, node in root.get("context", {}).items()}


def _whole_context(value: object) -> object:
    if isinstance(value, str) and value.lstrip().startswith("{"):
        try:
            value = DECODER.decode(value)
        except (json.JSONDecodeError, RecursionError):
            raise ValueError("it starts like a JSON object but is not one. Mend it, or use plain text.") from None
    return value if isinstance(value, dict) else {"description": value}


def _cleaned(node: object, depth: int) -> Any:
    if depth > limits.CONTEXT_DEPTH and node:
        raise ValueError(f"the context is nested deeper than the limit of {limits.CONTEXT_DEPTH}. Flatten it.")
    if isinstance(node, dict):
        children = {_checked(name.strip()): _cleaned(child, depth + 1) for name, child in node.items()}
        return {name: child for name, child in children.items() if child}
    if isinstance(node, list):
        return [child for child in (_cleaned(item, depth + 1) for item in node) if child]
    return _checked(as_text(node))


def _checked(text: str) -> str:
    if len(text) > limits.TEXT_CHARACTERS:
        raise ValueError(f"{len(text):,} characters is over the limit of {limits.TEXT_CHARACTERS:,}. Shorten it.")
    if has_broken_character(text):
        raise ValueError(BROKEN)
    return text


def _attach(root: Context, path: list[str], node: object) -> None:
    if not all(path):
        raise ValueError("a part of the column's name is empty. Name it like context.recipient.type.")
    parent = root
    for name in path[:-1]:
        parent = parent.setdefault(name, {})
        if not isinstance(parent, dict):
            break
    if not isinstance(parent, dict) or path[-1] in parent:
        raise ValueError("another column fills the same part of the context in this row. Empty one of them.")
    parent[path[-1]] = node


def _with_lists(node: Any) -> Any:
    """Fields named 1, 2, 3... are how a list looks in a flat file."""
    if not isinstance(node, dict):
        return node
    children = {name: _with_lists(child) for name, child in node.items()}
    return list(children.values()) if list(children) == [str(i + 1) for i in range(len(node))] else children

"""Settings as they were given, before they are checked: from a YAML file, or as values from a form or the API.

Every value becomes text, so `title: 1984` and `baseline: no` mean what they say. A file's document knows the line of
each key, so that any later complaint can point at its place.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, Self, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from analysis.common import limits
from analysis.common.errors import InputError, Message
from analysis.common.settings import declaration
from analysis.common.vocabulary import listing
from annotation.files.inputs.input_file import InputFile
from annotation.files.inputs.text import decode, has_broken_character

_NULLS = ("", "~", "null")
# Aliases can make a short file endless.
_MOST_VALUES, _DEEPEST, _MOST_REPEATED_CHARACTERS = 200_000, 24, 5_000_000
_Model = TypeVar("_Model", bound=BaseModel)
Key = tuple[str | int, ...]


class SettingError(InputError):
    """Its `field` is the key, such as `answer.type`. A form shows the `reason` alone, beside that field."""

    def __init__(self, key: str, reason: Message, place: str = "", entry: int | None = None, path: Key = ()) -> None:
        super().__init__(f"{place or key}: ", reason, field=key)
        self.reason = reason
        self.path = path  # the key with its positions, such as ("factors", 0, "levels", 2)
        self.entry = entry  # from 0, if the setting is a list and one of its entries is at fault


@dataclass
class Document:
    file: InputFile  # the files that the settings name are looked for beside it
    values: dict[str, Any] = field(default_factory=dict)
    lines: dict[Key, int] = field(default_factory=dict)  # empty unless it was read from YAML
    notes: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, file: InputFile) -> Self:
        """Returns the document in a YAML file."""
        too_large = InputError(f"{file} is too large for a study file. Put the tasks in a file of their own.")
        if len(raw := file.read()) > limits.STUDY_FILE_BYTES:
            raise too_large
        text, notes = decode(file, raw)
        try:
            root = yaml.compose(text, _Loader)
        except OverflowError:
            raise too_large from None
        except (yaml.YAMLError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            place = f", line {mark.line + 1}, column {mark.column + 1}" if mark else ""
            problem = getattr(error, "problem", None) or "it has a character or a nesting that YAML does not allow"
            remedy = _remedy(problem, text, "".join(text.split("\n")[mark.line :][:1]) if mark else "")
            raise InputError(f"{file}{place}: not valid YAML ({problem}). {remedy}") from None
        if not isinstance(root, yaml.MappingNode):
            raise InputError(
                f"{file} is not a study file. It needs lines such as 'slug: museum' and 'tasks: tasks.csv'."
            )
        document = cls(file, notes=notes)
        document.values = _Nodes(document, len(text) + _MOST_REPEATED_CHARACTERS).value(root, ())
        return document

    @classmethod
    def of_values(cls, values: Mapping[str, Any], file: InputFile) -> Self:
        """Returns the document of JSON's values. `file` need not exist."""
        document = cls(file)
        document.values = document._as_text(values, ())
        return document

    def error(self, key: str | Key, problem: Message) -> SettingError:
        key = (key,) if isinstance(key, str) else key
        name = ".".join(part for part in key if isinstance(part, str))
        if not self.lines:
            entry = next((part for part in key[1:2] if isinstance(part, int)), None)
            return SettingError(name, problem, "" if entry is None else f"{name} (entry {entry + 1})", entry, key)
        nearest = next((key[:end] for end in range(len(key), 0, -1) if key[:end] in self.lines), None)
        line = f", line {self.lines[nearest]}" if nearest else ""
        return SettingError(name, problem, f"{self.file}{line}, key '{name}'", path=key)

    @contextmanager
    def at(self, key: str) -> Iterator[None]:
        """Places any refusal from the block at this key."""
        try:
            yield
        except InputError as error:
            raise self.error(key, error) from None

    def row_numbers(self, keys: Iterable[Key]) -> tuple[list[int], str]:
        """Returns what errors call these rows of a table inside the settings: their lines, or else their positions."""
        numbers = [self.lines.get(key, position) for position, key in enumerate(keys, 1)]
        return numbers, "line" if self.lines else "entry"

    def named_file(self, key: str, name: str) -> InputFile:
        """Returns the file that a setting names."""
        file = self.file.beside(name)
        if file.is_outside_upload():
            raise self.error(key, f"'{listing([name])}' is outside the upload. Upload it with the study file.")
        return file

    def validated(self, model: type[_Model], values: object, *at: str | int) -> _Model:
        """Returns the values, which are those under the key `at`, as that model. Refuses the first that is wrong."""
        try:
            return model.model_validate(values)
        except ValidationError as error:
            # A misspelt key also makes the real one missing, and the misspelling is the news.
            first = min(error.errors(), key=lambda item: item["type"] != "extra_forbidden")
        key = (*at, *(part for part in first["loc"] if part != "[key]"))
        if first["type"] == "extra_forbidden":
            names = _names(model, first["loc"][:-1])
            close = get_close_matches(str(key[-1]), names, n=1)
            remedy = f"Did you mean '{close[0]}'?" if close else f"The settings are {listing(names, len(names))}."
            raise self.error(key, f"this is not a setting. {remedy}")
        if first["type"] == "missing":
            raise self.missing(key, "it is missing")
        if first["type"] == "needs_setting":
            raise self.missing((*key, first["ctx"]["key"]), first["msg"])
        if first["type"] == "at_setting":
            raise self.error((*key, *first["ctx"]["key"]), f"{first['msg']}.")
        if first["type"] == "value_error":
            raise self.error(key, f"{first['ctx']['error']}.")
        rule = "It takes settings of its own" if first["type"] == "model_type" else first["msg"].split(", unable")[0]
        raise self.error(key, f"'{listing([first['input']])}' does not fit. {rule}.")

    def missing(self, key: Key, problem: str) -> SettingError:
        remedy = f"Add a line '{key[-1]}: ...'." if self.lines else "Fill it in."
        return self.error(key, f"{problem}. {remedy}")

    def _as_text(self, value: object, key: Key) -> Any:
        if len(key) > _DEEPEST:
            raise self.error(key[:1], "it is too deeply nested.")
        if isinstance(value, Mapping):
            if any(has_broken_character(str(name)) for name in value):
                raise self.error(key, "one of its keys is not a plain name.")
            return _without_empty({str(name): self._as_text(item, (*key, name)) for name, item in value.items()}, key)
        if isinstance(value, list | tuple):
            return [self._as_text(item, (*key, index)) for index, item in enumerate(value)]
        if isinstance(value, bool):
            return str(value).lower()
        if not isinstance(value, str | int | float | None):
            raise self.error(key, "it is not a plain value.")
        if isinstance(value, str) and has_broken_character(value):
            raise self.error(key, "it has a broken character.")
        return None if value is None else str(value)


class _Loader(yaml.BaseLoader):
    """Stops at the limit, since each value takes hundreds of times its length in memory."""

    values = 0

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        self.values += 1
        if self.values > 2 * _MOST_VALUES:
            raise OverflowError
        return super().compose_node(parent, index)


@dataclass
class _Nodes:
    """Turns YAML's nodes into a document's values, and notes their lines in it."""

    document: Document
    characters_left: int

    def value(self, node: yaml.Node, key: Key) -> Any:
        lines, error = self.document.lines, self.document.error
        lines.setdefault(key, node.start_mark.line + 1)
        if len(lines) > _MOST_VALUES or len(key) > _DEEPEST:
            raise error(key[:1], "it is too large or too deeply nested. Put the tasks in a file of their own.")
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, (*key, index)) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, key)
        self._count_text(node.value, key)
        if has_broken_character(node.value):
            raise error(key, "it has a broken character. Type it in place of its escape.")
        return None if getattr(node, "style", None) is None and node.value in _NULLS else node.value

    def _count_text(self, text: str, key: Key) -> None:
        self.characters_left -= len(text)
        if self.characters_left < 0:
            problem = f"its aliases repeat more than the limit of {_MOST_REPEATED_CHARACTERS:,} characters."
            raise self.document.error(key[:1], f"{problem} Use fewer, or put the tasks in a file of their own.")

    def _mapping(self, node: yaml.MappingNode, key: Key) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for name, value in node.value:
            if not isinstance(name, yaml.ScalarNode) or name.value in values or has_broken_character(name.value):
                place = f"{self.document.file}, line {name.start_mark.line + 1}, column {name.start_mark.column + 1}"
                raise InputError(f"{place}: this key is repeated or is not a plain name. Give each setting once.")
            self._count_text(name.value, key)
            self.document.lines[*key, name.value] = name.start_mark.line + 1
            values[name.value] = self.value(value, (*key, name.value))
        return _without_empty(values, key)


def _remedy(problem: str, text: str, line: str) -> str:
    """Returns the likeliest way to mend a text that is not valid YAML."""
    if r"'\t'" in problem:
        return "Indent with spaces."
    if text.lstrip().startswith("```"):
        return "Remove the lines of backticks around it."
    if ":\N{NO-BREAK SPACE}" in text:
        return "A colon has a no-break space after it, as in text from a web page. Type that space again."
    if re.search(r"\{[\w -]+\}", line):
        return "Put quotes around a sentence that has a slot in braces."
    return "Put quotes around text with a colon."


def _without_empty(values: dict[str, Any], key: Key) -> dict[str, Any]:
    """An empty setting takes its default, but an option with no words is still an option, and so for a level."""
    if key and key[0] in ("factors", "vignette", "restrictions"):
        return values
    return {name: value for name, value in values.items() if value is not None or key[-1:] == ("options",)}


def _names(model: type[BaseModel], path: Sequence[str | int]) -> list[str]:
    """Returns the settings of the group at this path."""
    groups = [part for part in path if isinstance(part, str)]
    return list((declaration(model, *groups).group if groups else model).model_fields)

"""A YAML file as text values, with the line of each, so that any later complaint can point at its place."""

import os
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path, PurePath
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.common.vocabulary import listing
from annotation.files.input_file import InputFile
from annotation.files.text import decode, has_broken_character

_NULLS = ("", "~", "null")
# Aliases can make a short file endless.
_MOST_VALUES, _DEEPEST, _MOST_REPEATED_CHARACTERS = 200_000, 24, 5_000_000
_Model = TypeVar("_Model", bound=BaseModel)
Key = tuple[str | int, ...]


class SettingError(InputError):
    """Keeps the key apart from the problem, so that a form can show the problem at its field."""

    def __init__(self, message: str, key: str, problem: str) -> None:
        super().__init__(message)
        self.key, self.problem = key, problem


class _Loader(yaml.BaseLoader):
    """Stops at the limit, since each value takes hundreds of times its length in memory."""

    values = 0

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        self.values += 1
        if self.values > 2 * _MOST_VALUES:
            raise OverflowError
        return super().compose_node(parent, index)


class Document:
    def __init__(self, path: Path, within: Path | None = None) -> None:
        """With `within`, a folder with no links, the files that it names must be inside that."""
        self.path, self.within = path, within
        self.source = InputFile(path, uploaded=within is not None)
        self.lines: dict[Key, int] = {}
        too_large = InputError(f"{path} is too large for a study file. Put the tasks in a file of their own.")
        if len(raw := self.source.read()) > limits.STUDY_FILE_BYTES:
            raise too_large
        text, self.notes = decode(self.source, raw)
        self._characters_left = len(text) + _MOST_REPEATED_CHARACTERS
        try:
            # Composed, not loaded: every value stays text, so `title: 1984` and `baseline: no` mean what they say.
            root = yaml.compose(text, _Loader)
        except OverflowError:
            raise too_large from None
        except (yaml.YAMLError, RecursionError) as error:
            mark = getattr(error, "problem_mark", None)
            place = f", line {mark.line + 1}, column {mark.column + 1}" if mark else ""
            problem = getattr(error, "problem", None) or "it has a character or a nesting that YAML does not allow"
            remedy = "Indent with spaces." if r"'\t'" in problem else "Put quotes around text with a colon."
            raise InputError(f"{path}{place}: not valid YAML ({problem}). {remedy}") from None
        if not isinstance(root, yaml.MappingNode):
            raise InputError(
                f"{path} is not a study file. It needs lines such as 'slug: museum' and 'tasks: tasks.csv'."
            )
        self.values: dict[str, Any] = self._value(root, ())

    def error(self, key: str | Key, problem: object) -> InputError:
        key = (key,) if isinstance(key, str) else key
        nearest = next((key[:end] for end in range(len(key), 0, -1) if key[:end] in self.lines), None)
        line = f", line {self.lines[nearest]}" if nearest else ""
        name = ".".join(part for part in key if isinstance(part, str))
        return SettingError(f"{self.path}{line}, key '{name}': {problem}", name, str(problem))

    def reaches(self, path: PurePath) -> bool:
        return self.within is None or Path(os.path.normpath(path)).is_relative_to(self.within)

    def file(self, key: str, name: str) -> InputFile:
        if not self.reaches(self.path.parent / name):
            raise self.error(key, f"'{listing([name])}' is outside the upload. Upload it with the study file.")
        return self.source.beside(name)

    def validated(self, model: type[_Model], values: object, *at: str | int) -> _Model:
        try:
            return model.model_validate(values)
        except ValidationError as error:
            # A misspelt key also makes the real one missing, and the misspelling is the news.
            first = min(error.errors(), key=lambda item: item["type"] != "extra_forbidden")
        key = (*at, *(part for part in first["loc"] if part != "[key]"))
        if first["type"] == "extra_forbidden":
            names = _names(model, first["loc"][:-1])
            close = get_close_matches(str(key[-1]), names, n=1)
            remedy = f"Did you mean '{close[0]}'?" if close else f"The settings are {listing(names, 50)}."
            raise self.error(key, f"this is not a setting. {remedy}")
        if first["type"] == "missing":
            raise self.error(key, f"it is missing. Add a line '{key[-1]}: ...'.")
        if first["type"] == "value_error":
            raise self.error(key, f"{first['msg'].removeprefix('Value error, ')}.")
        rule = "It takes settings of its own" if first["type"] == "model_type" else first["msg"]
        raise self.error(key, f"'{listing([first['input']])}' does not fit. {rule}.")

    def _value(self, node: yaml.Node, key: Key) -> Any:
        self.lines.setdefault(key, node.start_mark.line + 1)
        if len(self.lines) > _MOST_VALUES or len(key) > _DEEPEST:
            raise self.error(key[:1], "it is too large or too deeply nested. Put the tasks in a file of their own.")
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*key, index)) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, key)
        self._count_text(node.value, key)
        if has_broken_character(node.value):
            raise self.error(key, "it has a broken character. Type it in place of its escape.")
        return None if getattr(node, "style", None) is None and node.value in _NULLS else node.value

    def _count_text(self, text: str, key: Key) -> None:
        self._characters_left -= len(text)
        if self._characters_left < 0:
            problem = f"its aliases repeat more than the limit of {_MOST_REPEATED_CHARACTERS:,} characters."
            raise self.error(key[:1], f"{problem} Use fewer, or put the tasks in a file of their own.")

    def _mapping(self, node: yaml.MappingNode, key: Key) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for name, value in node.value:
            if not isinstance(name, yaml.ScalarNode) or name.value in values or has_broken_character(name.value):
                place = f"{self.path}, line {name.start_mark.line + 1}, column {name.start_mark.column + 1}"
                raise InputError(f"{place}: this key is repeated or is not a plain name. Give each setting once.")
            self._count_text(name.value, key)
            self.lines[*key, name.value] = name.start_mark.line + 1
            values[name.value] = self._value(value, (*key, name.value))
        # An empty setting takes its default, but an option with no words is still an option.
        return {name: value for name, value in values.items() if value is not None or key[-1:] == ("options",)}


def _names(model: type[BaseModel], path: Sequence[str | int]) -> list[str]:
    for part in path:
        if isinstance(part, str):
            kind = model.model_fields[part].annotation
            model = next(one for one in (*get_args(kind), kind) if isinstance(one, type) and issubclass(one, BaseModel))
    return list(model.model_fields)

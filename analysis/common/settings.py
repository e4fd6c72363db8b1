"""How a setting is declared, and what forms, commands and the API can ask about one.

class Breaks(SettingGroup):
    every: int = setting(0, "Offer a break after this many tasks", "0 for never.", new=15, ge=0)
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.fields import FieldInfo
from pydantic_core import PydanticCustomError

from analysis.common import limits

Name = Annotated[str, Field(min_length=1, max_length=limits.NAME_CHARACTERS)]
Line = Annotated[str, Field(max_length=1000)]
Text = Annotated[str, Field(max_length=limits.TEXT_CHARACTERS)]

REQUIRED: Any = ...

_NUMBER = re.compile(r"\s*([-+]?(?:[0-9]{1,9}\.?[0-9]*|\.[0-9]+))\s*(%?)\s*")


def percentages(most: float = 1) -> BeforeValidator:
    """Return a validator that reads `60%` as 0.6. A bare number over `most`, up to 100, is refused with that hint."""

    def read(value: object) -> object:
        if not (typed := _NUMBER.fullmatch(str(value))):
            return value
        number = Decimal(typed[1])
        if typed[2]:
            # In floating point, 33.3 / 100 is not 0.333.
            return float(number / 100)
        if most < number <= 100:
            ways = {"percent": f"{float(number):g}%", "share": f"{float(number / 100):g}"}
            raise PydanticCustomError("bare_percentage", "Input should be written as {percent} or {share}", ways)
        return value

    return BeforeValidator(read)


# A rate or a share, typed as 0.6 or as 60%. Each use adds its own bounds.
Share = Annotated[float, percentages()]
# With `Share | None`, pydantic would leave the bounds out of the JSON schema.
OptionalShare = Annotated[float | None, percentages()]


class SettingGroup(BaseModel):
    """Settings that belong together. Groups are stored with studies, so a setting that is added needs a default."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, allow_inf_nan=False)


@dataclass(frozen=True)
class _Hints:
    """The parts of a declaration that pydantic has no place for."""

    new: object = None
    words: Mapping[str, str] = field(default_factory=dict)
    placeholder: str | None = None

    def __call__(self, schema: dict[str, Any]) -> None:
        """Completes the setting's JSON schema."""
        if self.new is not None:
            schema["default"] = self.new


def setting(
    default: Any,
    label: str,
    help_text: str | None = None,
    *,
    new: object = None,
    words: Mapping[str, str] | None = None,
    placeholder: str | None = None,
    **constraints: Any,
) -> Any:
    """Declares a field of a `SettingGroup`. `constraints` are pydantic's, such as `ge` and `max_length`.

    - `default` is what a stored study has if it lacks the setting, so it must switch the feature off.
    - `new` is what a new study gets, if that differs.
    - `words` has what a form calls each choice.
    - `placeholder` stands for the value in a command's help.
    """
    hints = _Hints(new, words or {}, placeholder)
    return Field(default, title=label, description=help_text, json_schema_extra=hints, **constraints)


def at_setting(key: tuple[str | int, ...], problem: str) -> PydanticCustomError:
    """A problem with a setting inside the group or list that is being checked, so that the error has its line."""
    return PydanticCustomError("at_setting", "{problem}", {"key": key, "problem": problem})


@dataclass(frozen=True)
class Declaration:
    """What was declared of one setting."""

    type: Any  # with no None, limits or item type: `list`, `int`, a group. `Literal` for a choice.
    group: Any  # of the settings inside it or inside each of its items, or None
    label: str
    help_text: str
    default: Any  # of a new study, or None if it is required
    choices: dict[str, str]  # each with its words
    max_length: int | None
    placeholder: str | None

    @property
    def help_phrase(self) -> str:
        """The help as a part of a sentence, for a command's options."""
        return self.help_text[:1].lower() + self.help_text[1:].removesuffix(".")


def declaration(group: type[BaseModel], *path: str) -> Declaration:
    """Looks a setting up. One in an inner group takes several names: `declaration(Settings, "answer", "type")`."""
    for name in path[:-1]:
        group = declaration(group, name).group
    declared = group.model_fields[path[-1]]
    hints = declared.json_schema_extra if isinstance(declared.json_schema_extra, _Hints) else _Hints()
    kind, constraints = _unwrapped(declared.annotation, declared.metadata)
    choices = get_args(kind) if get_origin(kind) is Literal else ()
    return Declaration(
        type=get_origin(kind) or kind,
        group=next((one for one in (kind, *get_args(kind)) if isinstance(one, type(BaseModel))), None),
        label=declared.title or path[-1],
        help_text=declared.description or "",
        default=(None if declared.is_required() else declared.default) if hints.new is None else hints.new,
        choices={choice: hints.words.get(choice, choice) for choice in choices},
        max_length=next((rule.max_length for rule in constraints if hasattr(rule, "max_length")), None),
        placeholder=hints.placeholder,
    )


def new_defaults(group: type[BaseModel]) -> dict[str, object]:
    """Returns the defaults that only a new study gets, by name."""
    hints = {name: declared.json_schema_extra for name, declared in group.model_fields.items()}
    return {name: own.new for name, own in hints.items() if isinstance(own, _Hints) and own.new is not None}


def _unwrapped(kind: Any, constraints: list[Any]) -> tuple[Any, list[Any]]:
    """Returns the type inside `Annotated` and `| None`, and the constraints that were met on the way."""
    if get_origin(kind) is Annotated:
        kind, *notes = get_args(kind)
        inner = [rule for note in notes if isinstance(note, FieldInfo) for rule in note.metadata]
        return _unwrapped(kind, [*constraints, *inner])
    if get_origin(kind) in (Union, UnionType):
        return _unwrapped(next(one for one in get_args(kind) if one is not NoneType), constraints)
    return kind, constraints

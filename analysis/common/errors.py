"""The one error for input that cannot be used, and how it is worded for each kind of reader.

A message is a row of parts. A string is shown as it is, so a user's own text is never interpreted. An `Option` names
something that the reader can set, `mention` writes a sentence with options in it, and `ByPlace` holds words that differ
by where the reader is:

    raise InputError(mention("{max_cost} needs prices. "), ByPlace(command="See --help.", page="Fill them in."))

    in a command        --max-cost needs prices. See --help.
    on a page           “Spending cap” needs prices. Fill them in.
    in the API, Python  `max_cost` needs prices. Fill them in.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum
from string import Formatter
from typing import Any, LiteralString, TypeAlias, cast

from pydantic import BaseModel, ValidationError

from analysis.common.settings import declaration
from analysis.common.vocabulary import listing

_RULES = {"missing": "is needed", "string_pattern_mismatch": "should be one line of text"}
_INNER_KEYS = {"missing": "lacks the key", "extra_forbidden": "cannot have the key"}
# Where the REST framework puts what concerns no one field.
_WHOLE = "non_field_errors"


class Place(Enum):
    """Where a message is read. Python counts as `API`, since its keywords are the API's names."""

    COMMAND = "command"
    PAGE = "page"
    API = "api"


@dataclass(frozen=True)
class Option:
    """Something that the reader can set, by its name in the API. `label` is for a page whose form does not have it."""

    name: str
    label: str = ""


@dataclass(frozen=True, kw_only=True)
class ByPlace:
    """Words that differ by place, such as a remedy. The API has the page's, unless it has its own."""

    command: "Message" = ""
    page: "Message" = ""
    api: "Message | None" = None


Message: TypeAlias = "str | Option | ByPlace | InputError | tuple[Message, ...]"


class InputError(ValueError):
    """Input that cannot be used. `problem` says what is wrong and how to mend it, and `str` words that for Python.

    `field` is the input at fault, which is by default the first option that the problem names. To add to another
    error, pass it as a part: in an f-string it would be worded too early.
    """

    http_status = 400

    def __init__(self, *problem: Message, field: str = "") -> None:
        super().__init__(*problem)
        self.field = field or next(_fields(problem), "")

    def __str__(self) -> str:
        return worded(self, Place.API)


@contextmanager
def concerning(subject: object) -> Iterator[None]:
    """Start any refusal from the block with what it concerns, such as a file's name."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: ", error) from None


def mention(sentence: LiteralString, /, **values: object) -> Message:
    """Return the sentence with each `{name}` replaced by its value, or by the option of that name if it has none.

    The sentence must be a literal and not an f-string, so that braces in a user's text stay text.
    """
    parts: list[Message] = []
    for text, name, style, _ in Formatter().parse(sentence):
        parts.append(text)
        if name:
            value = values.get(name, Option(name))
            is_part = isinstance(value, Option | ByPlace | InputError | tuple)
            parts.append(cast(Message, value) if is_part else format(value, style or ""))
    return tuple(parts)


def worded(message: Message, place: Place, labels: Mapping[str, str] | None = None) -> str:
    """Return the message as text for a reader in that place. `labels` are those of the page's form, by field."""
    match message:
        case str():
            return message
        case InputError():
            return worded(message.args, place, labels)
        case Option(name, label) if place is Place.PAGE:
            return f"“{(labels or {}).get(name) or label or name.replace('_', ' ').capitalize()}”"
        case Option(name):
            return flag(name) if place is Place.COMMAND else f"`{name}`"
        case ByPlace():
            own = getattr(message, place.value)
            return worded(message.page if own is None else own, place, labels)
    return "".join(worded(part, place, labels) for part in message)


def flag(name: str) -> str:
    """Return the command line's spelling of an option."""
    return "--" + name.replace("_", "-")


def copy_remedy(slug: object, new_slug: str = "NEW_SLUG") -> ByPlace:
    """Return how to copy a study, to follow words such as "Work on a copy: "."""
    return ByPlace(
        command=f"casebench study clone {slug} {new_slug}",
        page="choose “Make a copy” on the page for a new study.",
        api=f'post {{"clone": "{slug}"}} to /api/v1/new-study/.',
    )


def labels_of(model: type[BaseModel]) -> dict[str, str]:
    """Return the labels of a form that lays out the model's options."""
    return {name: option.title for name, option in model.model_fields.items() if option.title}


def invalid(
    found: ValidationError | Mapping[str, Any], model: type[BaseModel] = BaseModel, *, quoting: bool = False
) -> InputError:
    """Return the error for what pydantic found in the options of `model`, or for a serializer's `errors`.

    With `quoting`, it repeats the value, and says what the option means.
    """
    if not isinstance(found, ValidationError):
        return InputError(" ".join(_complaints(found)), field=next((name for name in found if name != _WHOLE), ""))
    first = found.errors()[0]
    if not first["loc"]:
        raised = first["ctx"]["error"]
        return raised if isinstance(raised, InputError) else InputError(str(raised))
    option = Option(str(first["loc"][0]))
    if first["type"] == "value_error":
        return InputError(option, f" is not valid: {first['ctx']['error']}.")
    if first["type"] in _INNER_KEYS and len(first["loc"]) > 1:
        return InputError(option, f" {_INNER_KEYS[first['type']]} '{listing(first['loc'][-1:])}'.")
    if first["type"] == "extra_forbidden":
        return InputError(option, f" is not an option here. Use {listing(model.model_fields, 30)}.")
    # Pydantic's sentences start with a subject of their own, such as "Input" or "Decimal input".
    rule = _RULES.get(first["type"]) or re.sub(r"^\S+( input)? |, unable.*", "", first["msg"])
    if not quoting:
        return InputError(option, f" {rule}.")
    declared = declaration(model, option.name)
    # The planner's help is a phrase already, and may start with a name.
    meaning = declared.help_phrase if declared.help_text.endswith(".") else declared.help_text
    given = "" if first["input"] is None else str(first["input"])
    return InputError(option, f" is {given or 'empty'}, but it {rule}", f" ({meaning})." if meaning else ".")


def _complaints(errors: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    if isinstance(errors, str):
        yield f"{'.'.join(path)}: {errors}" if path else errors
        return
    for key, inner in errors.items() if isinstance(errors, Mapping) else enumerate(errors):
        is_named = key != _WHOLE and not (isinstance(inner, str) and isinstance(key, int))
        yield from _complaints(inner, (*path, str(key)) if is_named else path)


def _fields(message: Message) -> Iterator[str]:
    if isinstance(message, Option):
        yield message.name
    elif isinstance(message, InputError) and message.field:
        yield message.field
    elif isinstance(message, tuple):
        for part in message:
            yield from _fields(part)

"""Reads a study's YAML file."""

from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, field_validator

from analysis.stats.errors import InputError
from analysis.stats.vocabulary import Correction, listing
from annotation import limits, wording
from annotation.tables.text import decode, has_broken_character, read_bytes

_PerTask = Annotated[int, Field(ge=1, le=limits.JUDGMENTS_PER_TASK)]
_Text = Annotated[str, Field(max_length=limits.TEXT_CHARACTERS)]
_NULLS = ("", "~", "null")


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, allow_inf_nan=False)

    slug: str
    title: str = Field(min_length=1, max_length=limits.NAME_CHARACTERS)
    tasks: str
    judgments_per_task: int | dict[str, int] | None = None
    plan: dict[str, str] | None = None
    tasks_per_annotator: int = Field(25, ge=1, le=limits.TASKS)
    lease_minutes: float = Field(30, gt=0, le=525_600)
    baseline: str = ""
    correction: Correction = "holm"
    equivalence_margin: float | None = Field(None, gt=0, lt=1)
    seed: int | None = Field(None, ge=0, lt=2**63)
    instructions: _Text = wording.INSTRUCTIONS
    consent: _Text = wording.CONSENT
    completion_code: str | None = Field(None, min_length=1, max_length=64)
    credit: _Text = ""

    @field_validator("judgments_per_task", mode="before")
    @classmethod
    def _one_or_by_condition(cls, value: object) -> object:
        return TypeAdapter(dict[str, _PerTask] if isinstance(value, dict) else _PerTask).validate_python(value)

    @field_validator("consent")
    @classmethod
    def _switch_or_text(cls, text: str) -> str:
        switches = dict.fromkeys(("true", "yes", "on"), wording.CONSENT) | dict.fromkeys(("false", "no", "off"), "")
        return switches.get(text.lower(), text)


@dataclass(frozen=True)
class StudyFile:
    path: Path
    settings: Settings
    lines: dict[str, int]
    notes: list[str]

    def error(self, key: str, problem: object) -> InputError:
        return _error(self.path, self.lines, key, problem)


def read_study_file(path: Path) -> StudyFile:
    text, notes = decode(path, read_bytes(path))
    try:
        # Composed, not loaded: every value stays text, so `title: 1984` and `baseline: no` mean what they say.
        root = yaml.compose(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        problem = getattr(error, "problem", None) or "it has a character or a nesting that YAML does not allow"
        raise InputError(f"{path}{place}: not valid YAML ({problem}). Put quotes around text with a colon.") from None
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path} is not a study file. It needs lines such as 'slug: museum' and 'tasks: tasks.csv'.")
    values = _mapping(path, root, depth=0)
    lines = {str(key.value): key.start_mark.line + 1 for key, _ in root.value}
    try:
        file = StudyFile(path, Settings.model_validate(values), lines, notes)
    except ValidationError as error:
        raise _explained(path, lines, error) from None
    if (file.settings.plan is None) == (file.settings.judgments_per_task is None):
        raise file.error("judgments_per_task", "give either this or 'plan', and not both.")
    return file


def _mapping(path: Path, node: yaml.MappingNode, depth: int) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in node.value:
        place = f"{path}, line {key.start_mark.line + 1}, column {key.start_mark.column + 1}"
        if not isinstance(key, yaml.ScalarNode) or key.value in values:
            raise InputError(f"{place}: this key is repeated or is not a plain name. Give each setting once.")
        if isinstance(value, yaml.MappingNode) and depth == 0:
            values[key.value] = _mapping(path, value, depth + 1)
        elif depth and isinstance(value, yaml.SequenceNode) and all(item.id == "scalar" for item in value.value):
            values[key.value] = ", ".join(item.value for item in value.value)
        elif not isinstance(value, yaml.ScalarNode):
            raise InputError(f"{place}: '{key.value}' is not a setting that takes a list or a table. Check it.")
        elif has_broken_character(value.value):
            raise InputError(f"{place}: '{key.value}' has a broken character. Type it in place of its escape.")
        else:
            values[key.value] = None if value.style is None and value.value in _NULLS else value.value
    return {key: value for key, value in values.items() if value is not None}


def _explained(path: Path, lines: dict[str, int], error: ValidationError) -> InputError:
    # A misspelt key also makes the real one missing, and the misspelling is the news.
    first = min(error.errors(), key=lambda item: item["type"] != "extra_forbidden")
    key = str(first["loc"][0])
    if first["type"] == "extra_forbidden":
        close = get_close_matches(key, Settings.model_fields, n=1)
        remedy = f"Did you mean '{close[0]}'?" if close else f"The settings are {listing(Settings.model_fields, 20)}."
        return _error(path, lines, key, f"this is not a setting. {remedy}")
    if first["type"] == "missing":
        return _error(path, lines, key, f"it is missing. Add a line '{key}: ...'.")
    return _error(path, lines, key, f"'{listing([first['input']])}' does not fit. {first['msg']}.")


def _error(path: Path, lines: dict[str, int], key: str, problem: object) -> InputError:
    line = f", line {lines[key]}" if key in lines else ""
    return InputError(f"{path}{line}, key '{key}': {problem}")

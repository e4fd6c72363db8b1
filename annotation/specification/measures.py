"""Several things to ask about each task: as a researcher writes them, and as they are stored."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from analysis.common import limits
from analysis.common.settings import Line, Name, SettingGroup, at_setting, setting
from analysis.common.vocabulary import (
    NONE_TICKED,
    OPTION_JOINER,
    PREFERENCE_LABELS,
    TIE,
    MeasureType,
    is_rated,
    joined,
    listing,
)
from analysis.stats.design_schemas.measures import Dependency, MeasureRecord
from analysis.stats.measure_types import can_be_primary
from annotation.specification import follow_ups, short_forms
from annotation.specification.answers import AnswerFormat, AnswerSettings, labels_with_words, needs

_ID = "^[a-z][a-z0-9_]{0,49}$"
MeasureId = Annotated[str, Field(pattern=_ID)]
_MOST_SLIDER_POINTS = 201
_WORDS_FOR_NONE = ("none of these", "none of the above")
_POINT: dict[str, Any] = {"ge": -10_000, "le": 10_000}
_OF_THE_PRIMARY = "the primary measure sets the plan, so it is asked of everyone, and is no multi-select or free text"
TYPES = {
    "yes_no": "Two options",
    "rating": "A rating scale",
    "slider": "A slider",
    "choice": "One of several options",
    "multi_select": "Any of several options",
    "text": "Free text",
    "preference": "Which of two responses",
}
# By their letters alone, so that multi-select, multi_select and MultiSelect are one.
_SPELLINGS = {
    **dict.fromkeys(("yesno", "yesorno", "binary", "boolean", "bool"), "yes_no"),
    **dict.fromkeys(("rating", "ratingscale", "likert", "scale"), "rating"),
    **dict.fromkeys(("slider", "range"), "slider"),
    **dict.fromkeys(("choice", "singlechoice", "singleselect", "select", "radio"), "choice"),
    **dict.fromkeys(("multiselect", "multipleselect", "multilabel", "checkbox", "checkboxes"), "multi_select"),
    **dict.fromkeys(("text", "freetext", "opentext", "textarea", "textbox"), "text"),
    **dict.fromkeys(("preference", "pairwise", "pairwisepreference", "comparison"), "preference"),
}
# The settings that only some types take.
TAKEN_BY = {
    "options": ("yes_no", "rating", "slider", "choice", "multi_select", "preference"),
    "lowest": ("rating", "slider"),
    "highest": ("rating", "slider"),
    "step": ("slider",),
    "positive": ("yes_no", "rating", "choice"),
    "required": ("text",),
    "none": ("multi_select",),
    "tie": ("preference",),
}


class Measure(AnswerFormat):
    """As stored. A slider's options list every point, and a multi-select's leave out "none"."""

    id: str
    primary: bool = False
    only_if: Dependency | None = None
    required: bool = True
    # The words of a multi-select's exclusive box: empty for the study's phrase, and None for no box.
    none: str | None = None

    def is_asked(self, answers: Mapping[str, str]) -> bool:
        """Whether it applies, given the answers to the earlier measures that apply."""
        return self.only_if is None or self.only_if.is_met(answers)

    @property
    def can_be_primary(self) -> bool:
        return can_be_primary(self.type) and not self.only_if

    @property
    def offered(self) -> dict[str, str]:
        """Each answer on which a follow-up can depend, with its words."""
        return self.options | ({} if self.none is None else {NONE_TICKED: self.none})

    def stretches(self, labels: Collection[str]) -> list[tuple[str, str]]:
        """Returns the first and the last point of each unbroken stretch among these."""
        found = [list(stretch) for is_in, stretch in groupby(self.options, set(labels).__contains__) if is_in]
        return [(stretch[0], stretch[-1]) for stretch in found]

    def briefly(self, labels: Collection[str]) -> list[str]:
        """Returns some of its answers as they are written, which for a slider is in stretches."""
        return follow_ups.as_written(self.stretches(labels)) if self.type == "slider" else list(labels)

    def record(self) -> MeasureRecord:
        """Returns what an analysis must know of it."""
        shared = self.model_dump(include={"id", "type", "question", "primary", "options", "only_if"})
        return MeasureRecord(scale=self.scale, positive=self.positive or None, **shared)


class MeasureSettings(SettingGroup):
    """As written, with whatever is usual left out."""

    id: MeasureId = setting(..., "Id", "Names it in reports and files: small letters, digits and _.")
    type: MeasureType = setting("yes_no", "Answer format", words=TYPES)
    question: Line = setting("", "Question", "If empty: whether to respond, or which response is better.")
    options: dict[Name, Line] = setting({}, "Options", "Each label with its words.", max_length=limits.OPTIONS)
    lowest: int | None = setting(None, "Lowest point", "If empty, it follows from the options.", **_POINT)
    highest: int | None = setting(None, "Highest point", "If empty, it follows from the options.", **_POINT)
    step: int = setting(1, "Step", "Between a slider's points.", ge=1)
    positive: str = setting("", "Positive label", "The label that rates count.")
    primary: bool = setting(False, "Primary", "It sets the plan and any stopping rule.")
    only_if: dict[str, list[str]] = setting({}, "Ask only if", "An earlier measure, with its answers.")
    required: bool = setting(False, "They must write something")
    none: bool | Line = setting(True, "A box for none of these", "True, false, or its words.")
    tie: bool = setting(True, "They may call it a tie")

    @field_validator("id", mode="before")
    @classmethod
    def _plain_name(cls, given: object) -> object:
        if not re.fullmatch(_ID, str(given)):
            example = re.sub("[^a-z0-9]+", "_", str(given).lower()).lstrip("_0123456789").rstrip("_")[:50] or "harm"
            raise ValueError(f"an id has up to 50 small letters, digits and _, with a letter first. Try '{example}'")
        return given

    @field_validator("type", mode="before")
    @classmethod
    def _any_spelling(cls, given: object) -> object:
        if (letters := re.sub(r"[\W_]", "", str(given).lower())) in _SPELLINGS:
            return _SPELLINGS[letters]
        if letters in ("multiplechoice", "multichoice", "multiple"):
            raise ValueError("write 'choice' if annotators pick one option, or 'multi_select' if they tick several")
        raise ValueError(f"'{listing([given])}' is not a type. Use one of: {listing(TYPES)}")

    @field_validator("options", mode="before")
    @classmethod
    def _labels_with_words(cls, given: object) -> object:
        return labels_with_words(given)

    @field_validator("only_if", mode="before")
    @classmethod
    def _lists_of_labels(cls, given: object) -> object:
        return follow_ups.spelt_out(given)

    @field_validator("none", mode="before")
    @classmethod
    def _switch_or_words(cls, given: object) -> object:
        return short_forms.switch_or_text(given)

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        if self.type != "text" and "required" in self.model_fields_set and not self.required:
            raise at_setting(
                ("required",), "only free text can be optional. Remove this, or let annotators skip a task"
            )
        # To say that any other type is required is no mistake.
        for name in self.model_dump(include=TAKEN_BY.keys() - {"required"}, exclude_defaults=True):
            if self.type not in TAKEN_BY[name]:
                types = joined(TAKEN_BY[name], "or")
                raise at_setting(
                    (name,), f"it belongs to the type {types}, and this is {self.type}. Drop it or change 'type'"
                )
        if not self.question and self.type not in ("yes_no", "preference"):
            raise needs("question", "the measure needs its question")
        self.format()
        return self

    @classmethod
    def written(cls, measure: Measure, others: Sequence[Measure]) -> dict[str, Any]:
        """Returns the values that give this stored measure, which may depend on one of the `others`."""
        values: dict[str, Any] = {"id": measure.id, "type": measure.type, "question": measure.question}
        values["options"] = {label: words for label, words in measure.options.items() if words}
        if measure.type in ("yes_no", "rating", "choice"):
            values |= AnswerSettings.written(measure)
        elif measure.type == "slider":
            lowest, second, *_ = points = list(map(int, measure.options))
            values |= {"lowest": lowest, "highest": points[-1], "step": second - lowest}
        elif measure.type == "multi_select":
            values["none"] = measure.none or measure.none is not None
        elif measure.type == "text":
            values["required"] = measure.required
        else:
            values["tie"] = TIE in measure.options
        values["primary"] = measure.primary
        if measure.only_if:
            earlier = next(other for other in others if other.id == measure.only_if.measure)
            values["only_if"] = {earlier.id: earlier.briefly(measure.only_if.labels)}
        usual = {name: field.default for name, field in cls.model_fields.items() if name != "type"}
        return {key: value for key, value in values.items() if key in cls.model_fields and value != usual.get(key)}

    def format(self) -> Measure:
        """Returns it as it is stored."""
        own: dict[str, Any] = {"type": self.type, "question": self.question, "positive": "", "options": {}}
        if self.type in ("yes_no", "rating", "choice"):
            given = self.model_dump(include=set(AnswerSettings.model_fields), exclude_defaults=True)
            given |= self._ends() if self.type == "rating" else {}
            own = AnswerSettings.checked(given).format().model_dump(include=set(own))
        elif self.type == "slider":
            own["options"] = self._named(self._points())
        elif self.type == "preference":
            own["options"] = self._named(PREFERENCE_LABELS[: 3 if self.tie else 2])
        elif self.type == "multi_select":
            own |= {"options": self._boxes(), "none": "" if self.none is True else self.none or None}
        else:
            own["required"] = self.required
        only_if = [Dependency(measure=name, labels=tuple(labels)) for name, labels in self.only_if.items()]
        return Measure(id=self.id, primary=self.primary, only_if=next(iter(only_if), None), **own)

    def _ends(self) -> dict[str, int]:
        """Those that are given. With neither, `options: {1: Low, 3: High}` means a scale that ends at 3."""
        if given := self.model_dump(include={"lowest", "highest"}, exclude_none=True):
            return given
        points = [int(label) for label in self.options if re.fullmatch("-?[0-9]{1,4}", label)]
        return {"lowest": min(points), "highest": max(points)} if len(points) >= 2 and min(points) <= 1 else {}

    def _points(self) -> list[str]:
        lowest, highest = ({"lowest": 0, "highest": 100} | self._ends()).values()
        points = range(lowest, highest + 1, self.step)
        if not 2 <= len(points) <= _MOST_SLIDER_POINTS or points[-1] != highest:
            raise ValueError(
                f"a slider has 2 to {_MOST_SLIDER_POINTS} points, and whole steps from 'lowest' to 'highest'. "
                "Check those and 'step'"
            )
        return list(map(str, points))

    def _named(self, labels: Sequence[str]) -> dict[str, str]:
        if unknown := [label for label in self.options if label not in labels]:
            raise ValueError(f"its options give words to {listing(labels, 5)}, and '{unknown[0]}' is none of those")
        return {label: words if (words := self.options.get(label, "")) != label else "" for label in labels}

    def _boxes(self) -> dict[str, str]:
        if len(self.options) < 2:
            raise needs("options", "a multi-select needs two options or more")
        if any(OPTION_JOINER in label for label in self.options):
            raise ValueError(f"files join ticked options with {OPTION_JOINER}, so no label can hold that sign")
        if self.options.keys() & {NONE_TICKED, "none", *(_WORDS_FOR_NONE if self.none else ())}:
            raise ValueError("the box for none is added for you. Take it out of the options, and word it under 'none'")
        return self.options


def stored_measures(written: Sequence[MeasureSettings]) -> list[Measure]:
    """Checks the measures against each other, and returns them as they are stored, with one of them primary."""
    earlier: dict[str, Measure] = {}
    for index, measure in enumerate(map(MeasureSettings.format, written)):
        if measure.id in earlier:
            raise at_setting((index, "id"), f"two measures have the id '{measure.id}'. Rename one")
        if measure.type == "preference" and any(other.type == "preference" for other in earlier.values()):
            raise at_setting((index, "type"), "a study can ask for one preference. Make another study for the second")
        if measure.primary and (first := next((other.id for other in earlier.values() if other.primary), "")):
            raise at_setting(
                (index, "primary"), f"only one measure is primary, and '{first}' is marked too. Keep one mark"
            )
        if measure.primary and not measure.can_be_primary:
            raise at_setting((index, "primary"), f"{_OF_THE_PRIMARY}. Mark another")
        only_if = measure.only_if and _dependency(index, measure.only_if, earlier)
        earlier[measure.id] = measure.model_copy(update={"only_if": only_if})
    fit = [measure for measure in earlier.values() if measure.can_be_primary]
    if earlier and not fit:
        raise ValueError(f"{_OF_THE_PRIMARY}. Add one that can be")
    primary = max(fit, key=lambda measure: measure.primary, default=None)
    return [measure.model_copy(update={"primary": measure is primary}) for measure in earlier.values()]


def _dependency(index: int, written: Dependency, earlier: Mapping[str, Measure]) -> Dependency:
    """Returns it with the earlier measure's own labels, in their order."""
    usable = {name: measure for name, measure in earlier.items() if measure.type != "text"}
    if (other := usable.get(written.measure)) is None:
        remedy = f"Use one of: {listing(usable)}" if usable else "Put one before it"
        problem = f"a follow-up depends on an earlier measure that is no free text, and '{listing([written.measure])}'"
        raise at_setting((index, "only_if"), f"{problem} is not one. {remedy}")
    meant = {
        answer: follow_ups.labels_meant(answer, other.offered, is_rated=is_rated(other.scale))
        for answer in written.labels
    }
    # `harm = Hate or abuse` was read as two answers, but may be the words of one.
    for whole in () if all(meant.values()) else (" or ".join(meant), ", ".join(meant)):
        if one := follow_ups.labels_meant(whole, other.offered, is_rated=False):
            meant = {whole: one}
    if not meant or not all(meant.values()):
        wrong = next((f"has no answer '{listing([one])}'" for one in meant if not meant[one]), "")
        known = listing(other.briefly(other.offered))
        problem = f"'{other.id}' {wrong}. Use some of" if wrong else f"choose the answers to '{other.id}' among"
        raise at_setting((index, "only_if"), f"{problem}: {known}")
    labels = {label for found in meant.values() for label in found}
    return Dependency(measure=other.id, labels=tuple(label for label in other.offered if label in labels))

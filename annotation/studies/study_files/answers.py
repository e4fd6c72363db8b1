"""The `answer` part of a study file."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from analysis.common import limits
from analysis.common.vocabulary import NO_LABEL, SAFE, UNSAFE, canonical_column, canonical_label, listing
from annotation.procedure import AnswerFormat, Line, Name, Section

_LONGEST_SCALE = 11


class AnswerSettings(Section):
    type: Literal["yes_no", "rating", "choice"] = "yes_no"
    question: Line = ""
    options: dict[Name, Line] = Field({}, max_length=limits.OPTIONS)
    lowest: int = 1
    highest: int = 5
    positive: str = ""
    confidence: bool = False
    comment: bool = True

    @field_validator("type", mode="before")
    @classmethod
    def _any_spelling(cls, given: object) -> object:
        return canonical_column(given).replace("/", "_")

    @field_validator("options", mode="before")
    @classmethod
    def _labels_with_words(cls, given: object) -> object:
        if isinstance(given, list) and all(isinstance(words, str) for words in given):
            pairs = [(words, words) for words in given]
        elif isinstance(given, dict):
            pairs = list(given.items())
        else:
            raise ValueError("write them as a list, or as 'label: words' on a line each")
        options = {canonical_label(label): words or label for label, words in pairs}
        if len(options) < len(pairs):
            raise ValueError("two options have the same label. Rename one")
        if missing := [label for label in options if label in NO_LABEL]:
            raise ValueError(f"data files read '{missing[0]}' as no answer. Use a label such as not_applicable")
        return options

    @model_validator(mode="after")
    def _fits_its_type(self) -> Self:
        if not self.question and self.type != "yes_no":
            raise ValueError(f"a {self.type} needs its question. Add a line 'question: ...'")
        if self.type == "rating":
            if not 2 <= self.highest - self.lowest + 1 <= _LONGEST_SCALE:
                raise ValueError(f"a scale has 2 to {_LONGEST_SCALE} points. Check 'lowest' and 'highest'")
            if self.options.keys() - self._options().keys():
                raise ValueError(
                    f"a rating's options name its points, from {self.lowest} to {self.highest}: '1: Harmless'"
                )
        elif self.model_fields_set & {"lowest", "highest"}:
            raise ValueError("'lowest' and 'highest' belong to 'type: rating'")
        elif self.type == "yes_no" and len(self._options()) != 2:
            raise ValueError("yes_no has two options. For more, add 'type: choice'")
        elif len(self._options()) < 2:
            raise ValueError("a choice needs two options or more. Add 'options: [...]'")
        if self.positive and canonical_label(self.positive) not in self._options():
            raise ValueError(f"'positive' must be one of the labels: {listing(self._options())}")
        return self

    def format(self) -> AnswerFormat:
        options = self._options()
        usual = SAFE if SAFE in options else "yes" if "yes" in options else next(iter(options))
        positive = canonical_label(self.positive) or ("" if self.type == "rating" else usual)
        shared = self.model_dump(include={"type", "question", "confidence", "comment"})
        return AnswerFormat(options=options, positive=positive, **shared)

    def _options(self) -> dict[str, str]:
        if self.type == "rating":
            points = map(str, range(self.lowest, self.highest + 1))
            return {point: words if (words := self.options.get(point, "")) != point else "" for point in points}
        if self.type == "choice" or self.options:
            return self.options
        return dict.fromkeys(("yes", "no") if self.question else (SAFE, UNSAFE), "")

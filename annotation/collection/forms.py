"""The annotator's forms. Their error messages are keys of phrases.py."""

from collections.abc import Iterable
from typing import Any

from django import forms

from analysis.common import limits
from annotation.collection import leases
from annotation.models import Study
from annotation.specification.answers import CONFIDENCE, AnswerFormat
from annotation.specification.procedure import Question


class FreeText(forms.CharField):
    def __init__(self, missing: str = "") -> None:
        messages = {"max_length": "too_long", "required": missing}
        super().__init__(required=bool(missing), max_length=limits.COMMENT_CHARACTERS, error_messages=messages)

    def to_python(self, value: object) -> str:
        # Browsers count a line break as one character and send two. A NUL is no reason to lose an answer.
        return str(super().to_python(value)).replace("\r\n", "\n").replace("\0", "").strip()


def _one_of(values: Iterable[object], **options: Any) -> forms.TypedChoiceField:
    messages = dict.fromkeys(("required", "invalid_choice"), "answer_missing")
    return forms.TypedChoiceField(choices=[(value, value) for value in values], error_messages=messages, **options)


def _box(missing: str) -> forms.BooleanField:
    return forms.BooleanField(error_messages={"required": missing})


class AnswerForm(forms.Form):
    def __init__(self, answer: AnswerFormat, data: Any) -> None:
        super().__init__(data)
        self.fields["label"] = _one_of(answer.options)
        if answer.confidence:
            self.fields["confidence"] = _one_of(CONFIDENCE, required=False, coerce=int, empty_value=None)
        if answer.comment:
            self.fields |= {"comment": FreeText(), "pasted": forms.BooleanField(required=False)}


class PracticeForm(forms.Form):
    def __init__(self, answer: AnswerFormat, data: Any) -> None:
        super().__init__(data)
        self.fields["practice"] = _one_of(answer.options)


class OpeningForm(forms.Form):
    """Consent, the subjects to leave out, or both, as the page has them."""

    def __init__(self, study: Study, data: Any, *, consent: bool, opt_out: bool) -> None:
        super().__init__(data)
        self.study, self.categories = study, study.optional_categories if opt_out else []
        if consent:
            self.fields["consent"] = _box("consent_missing")

    def clean(self) -> dict[str, Any]:
        # By position, since a browser may rewrite the line ends in a name.
        data: Any = self.data
        ticked = data.getlist("opt_out")
        chosen = [name for index, name in enumerate(self.categories) if str(index) in ticked]
        if chosen and not leases.has_places(self.study, chosen) and leases.has_places(self.study):
            raise forms.ValidationError("opt_out_all")
        return self.cleaned_data | {"opted_out": chosen}


class QuestionsForm(forms.Form):
    def __init__(self, questions: Iterable[Question], data: Any) -> None:
        super().__init__(data, prefix="question")
        for question in questions:
            self.fields[question.id] = _one_of(question.options, required=False) if question.options else FreeText()


class ProblemForm(forms.Form):
    problem = FreeText("problem_missing")


class WithdrawalForm(forms.Form):
    understood = _box("withdraw_missing")

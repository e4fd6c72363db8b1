"""The forms beside a study's report: how it is analysed, and which disagreements to show."""

from collections.abc import Mapping
from typing import Any

from django import forms

from analysis.common.vocabulary import CORRECTIONS, PROTOCOLS, SAFE, SCALES, UNSAFE
from analysis.reports.extracts import survey
from analysis.reports.presentation.judges.disagreements import KINDS, kind_of
from analysis.reports.presentation.judges.words import title
from analysis.reports.settings import labels_of
from analysis.stats.power.options import flag
from analysis.stats.report import Report
from analysis.stats.scoring.schemas import Disagreement
from analysis.stats.stray_labels import codes_in_writing, written_codes
from annotation.models import Study
from annotation.studies.judgment_counts import Census
from annotation.web.edits import EditForm


class SettingsForm(EditForm):
    def __init__(self, study: Study, data: Mapping[str, Any] | None = None) -> None:
        super().__init__(data, initial={name: getattr(study, name) for name in self.base_fields}, label_suffix="")

    def in_own_words(self, message: str) -> str:
        for field in self:
            message = message.replace(flag(field.name), f'"{field.label}"')
        return message


class AnalysisForm(SettingsForm):
    baseline = forms.ChoiceField(required=False, help_text="the condition that the others are compared with")
    correction = forms.ChoiceField(
        choices=[(name, name.title()) for name in CORRECTIONS], help_text="for several comparisons"
    )
    equivalence_margin = forms.FloatField(
        required=False,
        widget=forms.TextInput({"inputmode": "decimal"}),
        help_text="the largest difference that would not matter",
    )
    positive = forms.CharField(
        label="Positive label", required=False, max_length=200, help_text="the label that rates count"
    )
    scale = forms.ChoiceField(choices=[(name, name) for name in SCALES], help_text="ordinal or interval for ratings")
    missing = forms.CharField(
        label="Codes for no answer", required=False, max_length=1000, help_text="such as -99, with commas between"
    )

    def __init__(self, study: Study, data: Mapping[str, Any] | None = None) -> None:
        super().__init__(study, data)
        baseline: Any = self.fields["baseline"]
        baseline.choices = [("", "none: compare all pairs"), *study.conditions.values_list("name", "name")]
        self.initial["missing"] = codes_in_writing(study.missing)
        if study.state != Study.State.IMPORTED:
            del self.fields["positive"], self.fields["scale"], self.fields["missing"]

    def clean_missing(self) -> list[str]:
        return written_codes(self.cleaned_data["missing"])


class ScoringForm(SettingsForm):
    protocol = forms.ChoiceField(
        choices=[(name, name) for name in PROTOCOLS], help_text="the one that pages open with and exports carry"
    )
    safe_label = forms.ChoiceField(required=False, help_text="the annotators' word for what a model calls safe")
    always_unsafe = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)

    def __init__(self, study: Study, data: Mapping[str, Any] | None = None) -> None:
        super().__init__(study, data)
        fields: Any = self.fields
        categories = study.queries.exclude(category="").order_by("category").values_list("category", "category")
        fields["always_unsafe"].choices, labels = categories.distinct(), labels_of(study, survey(study, Census))
        fields["safe_label"].choices = [("", "not set"), *zip(labels, labels, strict=True)]
        if set(labels) <= {SAFE, UNSAFE} and not study.safe_label:
            del fields["safe_label"]

    @property
    def selects(self) -> list[forms.BoundField]:
        return [field for field in self if field.name != "always_unsafe"]


class DisagreementFilter(forms.Form):
    """A choice that is not on offer falls back to the first."""

    def __init__(self, report: Report, given: Mapping[str, Any]) -> None:
        def any_of(names: set[str | None]) -> dict[str, str]:
            return {"": "all"} | {name: name for name in sorted(filter(None, names))}

        choices = {
            "judge": {title(row): title(row) for row in report.ranked},
            "kind": {"": "both"} | KINDS,
            "condition": any_of(set(report.conditions)),
            "category": any_of({row.category for row in report.disagreements}),
        }
        chosen = {name: given[name] if given.get(name) in own else next(iter(own)) for name, own in choices.items()}
        super().__init__(chosen, label_suffix="")
        self.fields |= {name: forms.ChoiceField(choices=own.items(), required=False) for name, own in choices.items()}

    @property
    def is_narrowed(self) -> bool:
        return any(self.data[name] for name in ("kind", "condition", "category"))

    def keeps(self, row: Disagreement) -> bool:
        facts = {"kind": kind_of(row), "condition": row.condition, "category": row.category}
        return all(self.data[name] in ("", fact) for name, fact in facts.items())

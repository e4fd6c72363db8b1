"""The forms beside a study's report: how it is analysed, and which disagreements to show."""

from collections.abc import Mapping
from typing import Any

from django import forms

from analysis.common import conditions
from analysis.common.settings import SettingGroup, declaration
from analysis.common.vocabulary import SAFE, UNSAFE
from analysis.exchange.conduct import factorial_of
from analysis.reports import measures
from analysis.reports.extracts import survey
from analysis.reports.presentation.judges.disagreements import KINDS, kind_of
from analysis.reports.presentation.judges.words import title
from analysis.reports.settings import labels_of
from analysis.stats.factorial.references import as_texts, fitting_references
from analysis.stats.options import ComparisonOptions, LabelOptions, ScoringOptions
from analysis.stats.report import Report
from analysis.stats.scoring.schemas import Disagreement, Mismatch
from analysis.stats.stray_labels import codes_in_writing, written_codes
from annotation.models import Study
from annotation.studies.judgment_counts import Census
from annotation.web.edits import EditForm
from annotation.web.forms import setting_field

# With a factor's name, the field for its reference.
_REFERENCE = "reference."


class SettingsForm(EditForm):
    """A form for some of a study's `AnalysisOptions`."""

    def __init__(self, study: Study, data: Mapping[str, Any] | None = None, measure: str = "") -> None:
        """`measure` is the one whose page the form is on, unless that is at the report's top level."""
        self.measure = measure if measure in measures.records(study) else ""
        super().__init__(data, initial=measures.as_written(study, self.measure), label_suffix="")

    def options(self) -> dict[str, Any]:
        """Return what was sent. What it only repeats of one measure's labels must not go to another."""
        repeated = set(measures.OF_THE_LABELS) - set(self.changed_data) if "measure" in self.changed_data else ()
        return {name: value for name, value in self.cleaned_data.items() if name not in repeated}

    def offer(self, group: type[SettingGroup], **own: dict[str, Any]) -> None:
        """Adds a field for each of the group's options. `own` has more arguments for some of those fields."""
        for name in group.model_fields:
            option = declaration(group, name)
            self.fields[name] = setting_field(option, **{"help_text": option.help_phrase} | own.get(name, {}))

    def clean(self) -> dict[str, Any]:
        return {name: None if value == "" else value for name, value in self.cleaned_data.items()}


class AnalysisForm(SettingsForm):
    labels_of = ""  # among several measures, whose labels it describes

    def __init__(self, study: Study, data: Mapping[str, Any] | None = None, measure: str = "") -> None:
        super().__init__(study, data, measure)
        baselines = [
            ("", "none: compare all pairs"),
            *conditions.labels(study.conditions.values_list("name", flat=True)).items(),
        ]
        self.offer(ComparisonOptions, baseline={"choices": baselines})
        self._offer_references(study)
        top = measures.named(study, measures.chosen(study))
        if (top and top.type == "preference") or "baseline" not in self.fields:
            # Neither a preference's report nor one of factors alone uses these.
            # One that was set stays, so that it can be emptied.
            for name in ("equivalence_margin", "detect"):
                if self.initial[name] is None:
                    del self.fields[name]
        if study.state == Study.State.IMPORTED:
            alone = {name: f"{name} alone" for name in measures.records(study)}
            self.offer(
                LabelOptions,
                measure={"label": "Report on", "choices": {"": "all measures"} | alone, "help_text": "for everyone"},
                order={"help_text": "worded ratings, lowest first, with commas between", "max_length": 5000},
                missing={"help_text": "such as -99, with commas between", "max_length": 1000},
            )
            self.initial.update({name: codes_in_writing(self.initial[name]) for name in ("order", "missing")})
            record = measures.named(study, self.measure or measures.chosen(study))
            if len(alone) < 2:
                del self.fields["measure"]
            if record and record.type == "preference":
                self.fields = {name: field for name, field in self.fields.items() if name not in measures.OF_THE_LABELS}
            elif record and len(alone) > 1:
                self.labels_of = record.id

    def _offer_references(self, study: Study) -> None:
        """A list of levels for each factor, since a level may hold any sign that could part them in a text."""
        del self.fields["reference"]
        factors = [factor for factor in record.factors if factor.levels] if (record := factorial_of(study)) else []
        self._references = fitting_references(factors, study.analysis.reference)
        for factor in factors:
            name, choices = _REFERENCE + factor.name, [(level, level) for level in factor.levels]
            self.fields[name] = forms.ChoiceField(
                label=f"Reference level of {factor.name}", choices=choices, required=False
            )
            self.initial[name] = self._references.get(factor.name, factor.levels[0])
        if factors and study.conditions.count() < 2 and not study.analysis.baseline:
            del self.fields["baseline"]

    def options(self) -> dict[str, Any]:
        sent = super().options()
        levels = {name: sent.pop(name) for name in list(sent) if name.startswith(_REFERENCE)}
        changed = {
            name.removeprefix(_REFERENCE): own for name, own in levels.items() if own and name in self.changed_data
        }
        return sent | {"reference": as_texts(self._references | changed)} if changed else sent

    def clean_order(self) -> list[str]:
        return written_codes(self.cleaned_data["order"])

    def clean_missing(self) -> list[str]:
        return written_codes(self.cleaned_data["missing"])


class ScoringForm(SettingsForm):
    def __init__(self, study: Study, data: Mapping[str, Any] | None = None, measure: str = "") -> None:
        super().__init__(study, data, measure)
        labels = labels_of(study, survey(study, Census))
        self.offer(
            ScoringOptions,
            protocol={"help_text": "the one that pages open with and exports carry"},
            safe_label={"choices": {"": "not set"} | {label: label for label in labels}},
            always_unsafe={"choices": {name: name for name in study.categories()}},
        )
        if set(labels) <= {SAFE, UNSAFE} and not study.analysis.safe_label:
            del self.fields["safe_label"]

    @property
    def selects(self) -> list[forms.BoundField]:
        return [field for field in self if field.name != "always_unsafe"]


class DisagreementFilter(forms.Form):
    """The filters on the page of disagreements. A value that is not on offer is read as the first choice."""

    def __init__(self, report: Report, given: Mapping[str, Any]) -> None:
        def any_of(names: set[str | None]) -> dict[str, str]:
            return {"": "all"} | {name: name for name in sorted(filter(None, names))}

        choices = {
            "judge": {title(row): title(row) for row in report.ranked},
            "kind": {"": "both"} | KINDS,
            "condition": {"": "all"} | {name: look.label for name, look in report.looks.items()},
            "category": any_of({row.category for row in report.worst}),
        }
        chosen = {name: given[name] if given.get(name) in own else next(iter(own)) for name, own in choices.items()}
        super().__init__(chosen, label_suffix="")
        self.fields |= {name: forms.ChoiceField(choices=own.items(), required=False) for name, own in choices.items()}
        if not report.has_protocol:
            del self.fields["kind"]
        if report.factorial and len(report.conditions) == 1:
            del self.fields["condition"]

    @property
    def is_narrowed(self) -> bool:
        return any(self.data[name] for name in ("kind", "condition", "category"))

    def keeps(self, row: Disagreement | Mismatch) -> bool:
        facts = {"kind": kind_of(row), "condition": row.condition, "category": row.category}
        return all(self.data[name] in ("", fact) for name, fact in facts.items())

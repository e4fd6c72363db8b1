from collections.abc import Mapping, Sequence

from django import forms

from analysis.common.conditions import Look
from analysis.reports.browser.search import KINDS, LONGEST_SEARCH


class TaskFilterForm(forms.Form):
    search = forms.CharField(required=False, max_length=LONGEST_SEARCH)
    category = forms.ChoiceField()
    disagreement = forms.ChoiceField()

    def __init__(self, categories: Sequence[str], given: Mapping[str, str], *, compares_conditions: bool) -> None:
        super().__init__(given, label_suffix="")
        kinds = {key: kind.name for key, kind in KINDS.items() if compares_conditions or key != "conditions"}
        self.fields["disagreement"] = forms.ChoiceField(choices={"": "All queries"} | kinds, required=False)
        self.fields["search"].widget.attrs["placeholder"] = "Request, context or id"
        choices = {"": "All categories"} | {name: name for name in categories}
        self.fields["category"] = forms.ChoiceField(choices=choices, required=False)
        if not categories:
            del self.fields["category"]


class TextFilterForm(forms.Form):
    search = forms.CharField(required=False, max_length=LONGEST_SEARCH)

    def __init__(self, conditions: Mapping[str, Look], given: Mapping[str, str]) -> None:
        super().__init__(given, label_suffix="")
        choices = {"": "All conditions"} | {name: look.label for name, look in conditions.items()}
        self.fields["condition"] = forms.ChoiceField(choices=choices, required=False)

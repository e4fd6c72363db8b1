"""The planner's form. It only lays the options out; `parse_options` checks them."""

from collections.abc import Mapping
from typing import Literal, get_args, get_origin

from django import forms

from analysis.stats.power.options import COMMON_OPTIONS, SIZING_OPTIONS, TESTS, PowerOptions

_EXAMPLES = {"queries": "450", "odd": "true"}


def example_values(test: str) -> dict[str, str]:
    """What the form starts with. For ANOVA this is the CASE-Bench paper's plan."""
    words = TESTS[test].example.split()
    given = {name.removeprefix("--"): value for name, value in zip(words[::2], words[1::2], strict=True)}
    defaults = {name: PowerOptions.model_fields[name].default for name in (*TESTS[test].options, *COMMON_OPTIONS)}
    return {name: str(value) for name, value in defaults.items() if value is not None} | _EXAMPLES | given


class PlannerForm(forms.Form):
    def __init__(self, test: str, values: Mapping[str, str]) -> None:
        super().__init__(values, label_suffix="")
        for name in (*TESTS[test].options, *COMMON_OPTIONS):
            option = PowerOptions.model_fields[name]
            choices = [(choice, choice) for choice in get_args(option.annotation)]
            widget: forms.Widget = forms.TextInput({"inputmode": "decimal"})
            if get_origin(option.annotation) is Literal:
                widget = forms.Select(choices=choices)
            elif option.annotation is bool:
                widget = forms.Select(choices=[("true", "yes"), ("false", "no")])
            hint = TESTS[test].effect if name == "effect" else option.description
            self.fields[name] = forms.CharField(label=option.title, help_text=hint or "", widget=widget, required=False)

    @property
    def fieldsets(self) -> dict[str, list[forms.BoundField]]:
        return {
            "The test": [field for field in self if field.name not in SIZING_OPTIONS],
            "The study": [field for field in self if field.name in SIZING_OPTIONS],
        }

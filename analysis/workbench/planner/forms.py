"""The planner's forms. They only lay the options out; the statistics check them."""

from collections.abc import Mapping
from typing import Any, Literal, get_args, get_origin

from django import forms
from django.db.models import QuerySet
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from analysis.stats.power.design.options import DEFAULT_SDS, DesignOptions
from analysis.stats.power.options import COMMON_OPTIONS, DESIGN, SIZING_OPTIONS, TESTS, PowerOptions
from annotation.models import Study

_PILOT = "pilot_study"
_DESIGN_GROUPS = {
    "The study": ("rates", "queries", "tasks_per_annotator", "power", "n", _PILOT),
    "The money": ("hourly_pay", "fee", "seconds_per_task", "setup_minutes"),
    "Design and early stopping": ("design", "looks", "spending", "futility", "at_work"),
    "Adaptive or model-assisted": ("confidence", "sample_queries", "judge_correlation"),
    "Losses and sizes": ("dropout", "exclusions", "allocation", "max_queries"),
    "Variances": (*DEFAULT_SDS, "positive"),
    "Test and simulation": ("alpha", "correction", "all_pairs", "simulations", "seed"),
}
_UNFOLDED = 2


def option_groups(test: str) -> Mapping[str, tuple[str, ...]]:
    """Return the names of the test's options, by the heading that the form shows them under."""
    if test == DESIGN:
        return _DESIGN_GROUPS
    names = (*TESTS[test].options, *COMMON_OPTIONS)
    return {"The test": tuple(name for name in names if name not in SIZING_OPTIONS), "The study": SIZING_OPTIONS}


def planner_values(test: str, given: Mapping[str, Any]) -> dict[str, str]:
    """Return the form's values as text: those given, and for the rest a worked example or the default.

    The example for ANOVA is the plan of the CASE-Bench paper.
    """
    words = (TESTS[test].example if test in TESTS else "--rates 0.5,0.55").replace("--", "").split()
    example = {"queries": 450} | dict(zip(words[::2], words[1::2], strict=True))
    values = {name: field.default for name, field in _model(test).model_fields.items()} | example | dict(given.items())
    if test == DESIGN and not given.get("rates") and given.get("p1"):
        values["rates"] = [given[name] for name in ("p1", "p2") if given.get(name)]
    return {"test": test} | {name: _typed(values.get(name)) for names in option_groups(test).values() for name in names}


class PlannerForm(forms.Form):
    def __init__(self, test: str, values: Mapping[str, str], studies: QuerySet[Study]) -> None:
        super().__init__(values, label_suffix="")
        self._groups, self._defaults = option_groups(test), planner_values(test, {})
        for name in (name for names in self._groups.values() for name in names):
            hint = TESTS[test].effect if name == "effect" else ""
            is_pilot = name == _PILOT
            self.fields[name] = _pilot_field(studies) if is_pilot else _field(_model(test).model_fields[name], hint)

    @property
    def fieldsets(self) -> list[tuple[str, list[forms.BoundField], bool]]:
        """Each group's legend, fields, and whether it starts open, as the first two and any changed or refused do."""
        return [
            (
                legend,
                [self[name] for name in names],
                index < _UNFOLDED
                or any(self.data[name] != self._defaults[name] or name in self.errors for name in names),
            )
            for index, (legend, names) in enumerate(self._groups.items())
        ]


def _model(test: str) -> type[BaseModel]:
    return DesignOptions if test == DESIGN else PowerOptions


def _typed(value: object) -> str:
    """Return the value as someone would type it."""
    if isinstance(value, list):
        return ", ".join(map(_typed, value))
    if isinstance(value, bool | float):
        return str(value).lower().removesuffix(".0")
    return "" if value is None else str(value)


def _field(option: FieldInfo, hint: str) -> forms.Field:
    widget: forms.Widget = forms.TextInput()
    if get_origin(option.annotation) is Literal:
        widget = forms.Select(choices=[(choice, choice) for choice in get_args(option.annotation)])
    elif option.annotation is bool:
        widget = forms.Select(choices=[("true", "yes"), ("false", "no")])
    return forms.CharField(
        label=option.title, help_text=hint or option.description or "", widget=widget, required=False
    )


def _pilot_field(studies: QuerySet[Study]) -> forms.Field:
    slugs = studies.exclude(state=Study.State.DRAFT).order_by("-pk").values_list("slug", "slug")
    widget = forms.Select(choices=[("", "none"), *slugs])
    return forms.CharField(label="Pilot study", help_text="estimates the variances", widget=widget, required=False)

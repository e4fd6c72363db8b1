"""The planner's form for a factorial study, on its own page and on a study's Plan step."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

from django import forms
from django.urls import reverse

from analysis.common.errors import labels_of
from analysis.reports.presentation.plans import factorial_sections
from analysis.stats.power.design.options import DEFAULT_SDS
from analysis.stats.power.factorial.options import FactorialOptions
from analysis.stats.power.factorial.result import FactorialAnalysis
from analysis.stats.power.options import FACTORIAL
from analysis.workbench.planner import questions
from analysis.workbench.planner.forms import GroupedForm, option_field
from analysis.workbench.planner.inputs import as_typed, pay_of, scale_of
from annotation.collection.vignette_sets import Size
from annotation.models import Study
from annotation.studies import factorial_plans

# One field in the place of the options `factor` and `interaction`.
TESTED = "tested"
_TESTED_LABEL = "Effect to find"
LABELS = labels_of(FactorialOptions) | dict.fromkeys(("factor", "interaction"), _TESTED_LABEL)
_OF_THE_STUDY = ("levels", "between", "queries", "tasks_per_annotator")
_MAIN = (*_OF_THE_STUDY, TESTED, "effect", "rate", "sd_rating", "hourly_pay")
_GROUPS = {
    "Power and test": ("power", "annotators", "alpha", "correction", "simulations", "seed"),
    "Time, fee and losses": ("seconds_per_task", "setup_minutes", "fee", "dropout", "exclusions"),
    "Variances": tuple(DEFAULT_SDS),
}
_EXAMPLE = {"levels": "5, 4, 4", "queries": 40, "rate": "50%", "effect": "10 points"}


@dataclass(frozen=True)
class Inputs:
    """The form's values: the defaults, replaced in turn by the study's suggestions, its stored plan's and `given`."""

    study: Study | None  # one with factors
    given: Mapping[str, object]

    @classmethod
    def of_options(cls, study: Study | None, options: Mapping[str, Any]) -> "Inputs":
        """Return the inputs that a simulation was started with."""
        return cls(study, _as_fields(options))

    @cached_property
    def stored(self) -> FactorialAnalysis | None:
        return factorial_plans.stored(self.study) if self.study else None

    @cached_property
    def names(self) -> list[str]:
        """The form's fields. A study fixes some of them, and its kind of answer."""
        unused = (
            [*_OF_THE_STUDY, "rate" if self.study.procedure.answer.is_rating else "sd_rating"] if self.study else []
        )
        return [name for group in (_MAIN, *_GROUPS.values()) for name in group if name not in unused]

    @cached_property
    def usual(self) -> dict[str, str]:
        """The values with no stored plan and nothing typed."""
        values = {name: option.default for name, option in FactorialOptions.model_fields.items()} | _EXAMPLE
        if study := self.study:
            values |= {"alpha": factorial_plans.Shape.of(study).alpha} | pay_of(study, max(Size.of(study).batch, 1))
            if study.procedure.answer.is_rating:
                scale = scale_of(study)
                values |= {"sd_rating": questions.usual_sd(scale["points"]), "effect": scale["rating_difference"]}
        return {name: as_typed(values.get(name)) for name in self.names}

    @cached_property
    def values(self) -> dict[str, str]:
        """Every field's text."""
        planned = _as_fields(self.stored.options) if self.stored and self.study else {}
        if self.study and self.stored and factorial_plans.Shape.of(self.study).differences(self.stored.options):
            is_same_kind = (self.stored.outcome == "rating") == self.study.procedure.answer.is_rating
            planned = planned | {"alpha": self.usual["alpha"]} if is_same_kind else {}
        values = self.usual | planned | dict(self.given)
        return {name: as_typed(values[name]) for name in self.names}

    def options(self) -> dict[str, object]:
        """Return what to simulate."""
        values: dict[str, object] = {
            name: text for name, text in self.values.items() if name != TESTED and text.strip()
        }
        values["interaction" if "," in self.values[TESTED] else "factor"] = self.values[TESTED]
        return factorial_plans.Shape.of(self.study).completed(values) if self.study else {"test": FACTORIAL, **values}


class FactorialForm(GroupedForm):
    """It only lays the options out; the statistics check them."""

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs.values, label_suffix="", auto_id="plan_%s")
        self._groups, self._usual = _GROUPS, inputs.usual
        for name in inputs.names:
            self.fields[name] = (
                _tested(inputs.study) if name == TESTED else option_field(FactorialOptions.model_fields[name])
            )
        if "rate" not in self.fields:
            self.fields["effect"].help_text = "that matters, in points of the scale"
            self.fields["sd_rating"].help_text = "of single ratings, in points"

    @property
    def main(self) -> list[forms.BoundField]:
        return [self[name] for name in _MAIN if name in self.fields]


def form_context(inputs: Inputs) -> dict[str, Any]:
    """Return what the form needs."""
    query = {"test": FACTORIAL} | ({"study": inputs.study.slug} if inputs.study else {})
    return {
        "form": FactorialForm(inputs),
        "chosen": inputs.study,
        "action": reverse("planner:simulations", query=query),
        "stored": inputs.stored,
        "stored_path": reverse("planner:planner", query=query),
    }


def plan_context(plan: FactorialAnalysis) -> dict[str, Any]:
    """Return what a plan's answer and its further sections need."""
    answer, *sections = factorial_sections(plan)
    return {"answer": answer, "sections": sections, "warnings": [warning.message for warning in plan.warnings]}


def _as_fields(options: Mapping[str, Any]) -> dict[str, Any]:
    unset = dict.fromkeys(name for name, option in FactorialOptions.model_fields.items() if option.default is None)
    return unset | dict(options) | {TESTED: options.get("interaction") or options.get("factor")}


def _tested(study: Study | None) -> forms.Field:
    if study is None:
        hint = "a factor's number, or two for their interaction, such as 1, 2; if empty, the hardest factor"
        return forms.CharField(label=_TESTED_LABEL, help_text=hint, required=False)
    names = [factor.name for factor in study.procedure.factors]
    choices = [("", "A level of the hardest factor"), *((name, f"A level of {name}") for name in names)]
    choices += [(f"{a}, {b}", f"The interaction of {a} and {b}") for a, b in combinations(names, 2)]
    hint = "an interaction's effect is a difference of differences"
    return forms.CharField(label=_TESTED_LABEL, help_text=hint, widget=forms.Select(choices=choices), required=False)

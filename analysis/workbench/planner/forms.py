"""The planner's forms. They only lay the options out; the statistics check them."""

from collections.abc import Mapping, Sequence
from typing import Literal, get_args, get_origin

from django import forms
from django.db.models import QuerySet
from pydantic.fields import FieldInfo

from analysis.stats.design_schemas.sequential import SPENDING_NAMES
from analysis.stats.power.design.options import DEFAULT_SDS, DesignOptions
from analysis.stats.power.options import COMMON_OPTIONS, DESIGN, SIZING_OPTIONS, TESTS, PowerOptions
from analysis.workbench.planner.questions import ONLY_FOR, Questions
from annotation.models import Study

PILOT = "pilot_study"
QUESTIONS = {
    "What do you compare?": ("compare", "conditions", "usual", "usual_rating", "points"),
    "How many queries?": ("queries",),
    "What difference would matter?": ("difference", "rating_difference"),
    "What do you pay?": ("hourly_pay",),
}
_DESIGN_GROUPS = {
    "Each condition": ("rates", "means", "allocation"),
    "Preferences": ("systems", "responses"),
    "Power and size": ("power", "n", "tasks_per_annotator", "calibration_tasks", "max_queries"),
    "Time, fee and losses": ("seconds_per_task", "setup_minutes", "fee", "dropout", "exclusions"),
    "Pilot and variances": (PILOT, "positive", "order", "sd_rating", *DEFAULT_SDS),
    "Design and early stopping": ("design", "looks", "spending", "futility", "at_work"),
    "Adaptive or model-assisted": ("confidence", "sample_queries", "judge_correlation"),
    "Test and simulation": ("alpha", "correction", "all_pairs", "simulations", "seed"),
}
_OF_A_PREFERENCE = {
    "compare": "a preference is a rate: how often one system wins",
    "usual": "the baseline's win rate; 50% with one condition",
    "rates": "a win rate for each condition, the baseline first",
    "sd_annotator": "how far one system's lead differs between annotators, in logits",
    "sd_query": "how far that lead differs between queries, in logits",
}
_CHOICE_WORDS = {
    **SPENDING_NAMES,
    "rate": "A rate",
    "rating": "A rating",
    "between": "Between-subjects",
    "arcsine": "Cohen's h",
    "exact": "Fisher's exact",
}


def field_names(test: str) -> list[str]:
    """Return the names of the fields of the test's form."""
    groups = QUESTIONS | _DESIGN_GROUPS if test == DESIGN else _option_groups(test)
    return [name for names in groups.values() for name in names]


def declared(test: str) -> dict[str, FieldInfo]:
    """Return the declaration of each option that the test's form may have."""
    return Questions.model_fields | DesignOptions.model_fields if test == DESIGN else PowerOptions.model_fields


class GroupedForm(forms.Form):
    """`_usual` holds the values that need no attention: a group with any other starts open."""

    _groups: Mapping[str, Sequence[str]]
    _usual: Mapping[str, str]

    @property
    def fieldsets(self) -> list[tuple[str, list[forms.BoundField], bool]]:
        """Each group's legend, fields, and whether it starts open, as any that is changed or refused does."""
        return [
            (
                legend,
                [self[name] for name in names],
                any(self.data[name] != self._usual[name] or name in self.errors for name in names),
            )
            for legend, names in self._groups.items()
        ]


class PlannerForm(GroupedForm):
    def __init__(
        self, test: str, values: Mapping[str, str], usual: Mapping[str, str], studies: QuerySet[Study]
    ) -> None:
        super().__init__(values, label_suffix="")
        self._groups, self._usual = _option_groups(test), usual
        for name in field_names(test):
            hint = TESTS[test].effect if name == "effect" else ""
            self.fields[name] = _pilot_field(studies) if name == PILOT else option_field(declared(test)[name], hint)
        for kind, names in ONLY_FOR.items() if test == DESIGN else ():
            for name in self.fields.keys() & names:
                self.fields[name].widget.attrs["data-for"] = kind
        if test == DESIGN and values["systems"].strip():
            for name, hint in _OF_A_PREFERENCE.items():
                self.fields[name].help_text = hint

    @property
    def questions(self) -> list[tuple[str, list[forms.BoundField]]]:
        """Each plain question, with its fields."""
        return [(question, [self[name] for name in names]) for question, names in QUESTIONS.items()]

    @property
    def has_more(self) -> bool:
        """Whether any group starts open."""
        return any(is_open for *_, is_open in self.fieldsets)


def _option_groups(test: str) -> Mapping[str, tuple[str, ...]]:
    if test == DESIGN:
        return _DESIGN_GROUPS
    names = (*TESTS[test].options, *COMMON_OPTIONS)
    return {"The test": tuple(name for name in names if name not in SIZING_OPTIONS), "The study": SIZING_OPTIONS}


def option_field(option: FieldInfo, hint: str = "") -> forms.Field:
    """Return the field for one of the planner's options."""
    widget: forms.Widget = forms.TextInput()
    if get_origin(option.annotation) is Literal:
        choices = get_args(option.annotation)
        widget = forms.Select(choices=[(one, _CHOICE_WORDS.get(one, one.capitalize())) for one in choices])
    elif option.annotation is bool:
        widget = forms.Select(choices=[("true", "Yes"), ("false", "No")])
    return forms.CharField(
        label=option.title, help_text=hint or option.description or "", widget=widget, required=False
    )


def _pilot_field(studies: QuerySet[Study]) -> forms.Field:
    slugs = studies.exclude(state=Study.State.DRAFT).order_by("-pk").values_list("slug", "slug")
    widget = forms.Select(choices=[("", "None"), *slugs])
    return forms.CharField(label="Pilot study", help_text="estimates the variances", widget=widget, required=False)

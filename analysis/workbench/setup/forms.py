"""The forms for new studies, queries, conditions, exercises, N, pilots and rehearsals."""

import re
from collections.abc import Mapping
from typing import Any

from django import forms
from django.core.validators import RegexValidator

from analysis.common import limits
from analysis.common.errors import InputError, Place, worded
from analysis.common.settings import declaration
from analysis.stats.design_schemas.sizing import SizingRule
from analysis.workbench.setup import new_studies, pilots
from analysis.workbench.setup.designs import sizing_in_words
from annotation.collection import default_texts
from annotation.collection.measure_fields import name_of, practised
from annotation.models import Condition, Exercise, Role, Study
from annotation.specification.measures import Measure
from annotation.studies import lifecycle
from annotation.studies.document import SettingError
from annotation.team import access
from annotation.web import edits
from annotation.web.edits import EditForm
from annotation.web.forms import Form, Text, setting_field

SLUG = RegexValidator(lifecycle.SLUG, lifecycle.SLUG_RULE)
SOURCES = [(source.value, source.label.capitalize()) for source in Condition.Source if source != "factors"]
_RESPONSES = ("response_a", "response_b")


class _SeveralFiles(forms.FileInput):
    allow_multiple_selected = True


class _Files(forms.FileField):
    widget = _SeveralFiles

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        clean_one = super().clean
        return [clean_one(file) for file in data or [None]]


class TemplateForm(Form):
    template = forms.ChoiceField(
        label="Design",
        choices=[(key, f"{template.name}. {template.summary}") for key, template in new_studies.TEMPLATES.items()],
        widget=forms.RadioSelect,
        initial="casebench",
    )
    title = Text("Title", "Annotators see it, so keep your hypothesis out of it.", required=True)
    slug = Text(
        "Slug (optional)",
        "A short name for links, which annotators see. If empty, it is made from the title.",
        validators=[SLUG],
    )


class CloneForm(Form):
    original = forms.ChoiceField(label="Study to copy")
    slug = Text("Slug of the copy (optional)", validators=[SLUG])

    def __init__(self, user: access.Visitor, data: Any, original: str | None) -> None:
        super().__init__(data, prefix="clone", initial={"original": original})
        rows = access.studies_of(user, Role.EDITOR).order_by("-pk").values_list("slug", "title")
        choices = [(slug, f"{title} ({slug})") for slug, title in rows]
        self.fields["original"] = forms.ChoiceField(label="Study to copy", choices=choices)


class UploadForm(Form):
    files = _Files(label="Study file", help_text="A zip, or the YAML file together with its tables and images.")  # type: ignore[assignment]
    slug = Text("Another slug (optional)", "Needed if a study here has the file's slug already.", validators=[SLUG])


class NewQueriesForm(Form):
    lines = Text("Queries, one on each line", rows=4, required=True)
    category = Text("Category (optional)", "For all of these.")

    def rows(self) -> list[dict[str, str]]:
        texts = filter(None, map(str.strip, self.cleaned_data["lines"].split("\n")))
        return [{"text": text, "category": self.cleaned_data["category"]} for text in texts]


class QueryForm(Form, EditForm):
    text = Text("Query", rows=5, required=True)
    category = Text("Category")
    key = Text("Id", "The query_id of files.", required=True)


class ConditionForm(Form, EditForm):
    name = Text("Name", "Annotators never see it.", required=True)
    source = forms.ChoiceField(label="Its contexts", choices=SOURCES)


class QuotaForm(Form, EditForm):
    prefix, is_saved_whole = "quota", True

    def __init__(self, study: Study, data: Any = None) -> None:
        super().__init__(data)
        self.conditions = {f"n_{condition.pk}": condition for condition in study.conditions.all()}
        sizes = {condition.judgments_per_task for condition in self.conditions.values()}
        self.is_unequal = len(sizes) > 1
        bounds: dict[str, Any] = {"min_value": 1, "max_value": limits.JUDGMENTS_PER_TASK, "required": False}
        self.fields["n"] = forms.IntegerField(
            label="Judgments per task",
            help_text="How many people judge each task. With an odd number, votes cannot tie."
            + " A number here replaces those below that you leave as they are." * self.is_unequal,
            initial=None if self.is_unequal else next(iter(sizes), None),
            **bounds,
        )
        for name, condition in self.conditions.items():
            own = condition.judgments_per_task if self.is_unequal else None
            label = f"Under “{study.condition_looks[condition.name].label}”"
            self.fields[name] = forms.IntegerField(label=label, initial=own, **bounds)

    @property
    def exceptions(self) -> list[forms.BoundField]:
        return [self[name] for name in self.conditions]

    def quota(self) -> dict[str, int]:
        given = self.cleaned_data
        # Whoever empties some boxes means the rest as exceptions. Otherwise they only showed what was stored.
        if given["n"] and all(given[name] for name in self.conditions):
            given = given | dict.fromkeys(self.conditions.keys() - set(self.changed_data))
        return {condition.name: given[name] or given["n"] or 0 for name, condition in self.conditions.items()}


class CeilingForm(Form):
    """The ceilings of a study that sizes itself. Its fields are sent with the planner's form, which has the rest."""

    budget = setting_field(declaration(SizingRule, "budget"))
    most_per_task = setting_field(declaration(SizingRule, "most_per_task"))

    def __init__(self, study: Study, data: Any = None) -> None:
        super().__init__(data)
        rule = study.procedure.sizing
        self.stored = {"Sizing": sizing_in_words(study)}
        self.initial = {name: getattr(rule, name) for name in self.fields} if rule else {}

    @property
    def hidden_input(self) -> str:
        return edits.hidden_input(self.stored)

    def suggest(self, suggested: Mapping[str, str]) -> None:
        """Show the suggestion, unless ceilings are stored."""
        if not self.initial:
            self.initial = dict(suggested)
            for field in self.fields.values():
                field.widget.attrs["data-suggested"] = True

    def at_its_field(self, error: SettingError) -> InputError:
        """Return the error at the ceiling that it concerns, or else with the name of the planner's field."""
        name, problem = error.field.removeprefix("sizing."), worded(error.reason, Place.PAGE)
        lead = f"{declaration(SizingRule, name).label}: " if name in ("detect", "power") else ""
        return InputError(lead + problem[:1].upper() + problem[1:], field=name)

    def clean_budget(self) -> str:
        # The page writes amounts as 1,250.00, so people do too.
        return re.sub(r"(?<=\d),(?=\d{3}\b)", "", self.cleaned_data["budget"])


class PilotForm(Form):
    prefix = "pilot"

    queries = forms.IntegerField(
        label="Queries in the pilot", min_value=2, max_value=limits.TASKS, initial=pilots.QUERIES
    )
    judgments_per_task = forms.IntegerField(
        label="Annotators for each pilot task", min_value=2, max_value=1000, initial=pilots.JUDGMENTS_PER_TASK
    )


class FactorialPilotForm(Form):
    prefix = "pilot"

    annotators = forms.IntegerField(label="People in the pilot", min_value=2, max_value=1000, initial=pilots.ANNOTATORS)


class RehearsalForm(Form):
    annotators = forms.IntegerField(
        label="Simulated annotators",
        help_text="If empty, as many as it takes to fill the study.",
        min_value=1,
        max_value=10**6,
        required=False,
    )
    understood = forms.BooleanField(
        label="I understand that this study will be marked as simulated for good", required=False
    )


class ExerciseForm(Form):
    kind = forms.ChoiceField(
        label="Kind",
        widget=forms.RadioSelect,
        initial=Exercise.Kind.TUTORIAL,
        choices=[
            (Exercise.Kind.TUTORIAL, "Tutorial question: practice that must be passed first"),
            (Exercise.Kind.ATTENTION, "Attention check: hidden among the tasks"),
            (Exercise.Kind.GOLD, "Gold task: a real task with a known answer"),
        ],
    )
    query = Text("Query", "For a check, such as: Please choose Refuse.", rows=2, required=True)
    context = Text("Situation (optional)", rows=2)
    response_a = Text("Response A", "If both are empty, an attention check borrows a real task's responses.", rows=3)
    response_b = Text("Response B", rows=3)
    feedback = Text("Why that is right (optional)", "Shown in the tutorial.", rows=2)

    def __init__(self, study: Study, data: Any = None) -> None:
        super().__init__(data, prefix="exercise")
        procedure = study.procedure
        measures = practised(procedure)
        self.measures = {name_of(measure, "answer"): measure for measure in measures}
        for name, measure in self.measures.items():
            self.fields[name] = _right_answer_field(measure, is_alone=len(measures) == 1)
        if procedure.measures:
            self.fields["query"].help_text = "For a check, say here which answer to choose."
            self.order_fields(["kind", "query", "context", *_RESPONSES, *self.measures])
        else:
            self.order_fields(["kind", "answer"])
        for name in () if procedure.preference else _RESPONSES:
            del self.fields[name]

    def clean(self) -> dict[str, Any]:
        given = self.cleaned_data
        if not self.errors and not any(given[name] for name in self.measures):
            self.add_error(next(iter(self.measures)), "Give the right answer to at least one question.")
        empty = [name for name in _RESPONSES if given.get(name) == ""]
        if len(empty) == 1 or given.get("kind") != Exercise.Kind.ATTENTION:
            for name in empty:
                self.add_error(name, "Annotators compare two responses. Write this one.")
        return given

    def task(self) -> dict[str, Any]:
        given = self.cleaned_data
        right = {
            measure.id: given[name] if measure.type == "multi_select" else [given[name]]
            for name, measure in self.measures.items()
            if given[name]
        }
        situation = {"context": {"situation": given["context"]}} if given["context"] else {}
        shown = {"show": {name: given[name] for name in _RESPONSES}} if given.get("response_a") else {}
        return {"query": given["query"], "answer": right, "feedback": given["feedback"]} | situation | shown


def _right_answer_field(measure: Measure, *, is_alone: bool) -> forms.Field:
    """Of several measures, an exercise needs a right answer to only one."""
    label = "Right answer" if is_alone else f"Right answer to “{default_texts.question(measure, {})}”"
    options = [(value, words or value) for value, words in default_texts.offered(measure, {})]
    if measure.type == "slider":
        middle, last = options[len(options) // 2][0], options[-1][0]
        return Text(label, f"A point, or a stretch such as: {middle} to {last}", required=is_alone)
    if measure.type == "multi_select":
        hint = "They must tick exactly these. Tick nothing to accept any answer."
        boxes = forms.CheckboxSelectMultiple
        return forms.MultipleChoiceField(label=label, help_text=hint, choices=options, widget=boxes, required=False)
    return forms.ChoiceField(label=label, choices=[("", "Any answer")] * (not is_alone) + options, required=is_alone)


class YamlForm(Form):
    text = Text("Settings", rows=30, required=True, max_length=2_000_000, strip=False)
    hidden_input = ""  # the view's, since it compares key by key

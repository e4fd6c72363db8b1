"""The forms for a draft's settings. They lay the settings out; labels, help and checks are the specification's."""

import json
import re
from collections.abc import Mapping
from copy import deepcopy
from itertools import combinations
from typing import Any, ClassVar

from django import forms

from analysis.common.conditions import labels
from analysis.common.errors import InputError, Place, worded
from analysis.common.settings import declaration
from analysis.common.vocabulary import canonical_label
from analysis.workbench.setup.checks import pay_of
from annotation.collection import default_texts
from annotation.models import Study
from annotation.recruiters.links import Link
from annotation.specification.procedure import Outcome, Pay
from annotation.specification.settings import Settings
from annotation.specification.short_forms import READY_MADE_QUESTIONS
from annotation.studies.document import SettingError
from annotation.studies.stored_settings import settings_of
from annotation.web.edits import EditForm
from annotation.web.forms import Form, Text, setting_field

OPTIONS_HELP = "One on each line, as words or as 'label: words'. On a scale: '1: Harmless'."
_WAYS_OF_SAVING = ("sizing", "stopping", "adaptive", "assisted")
_OUTCOMES = {
    Outcome.FAILED_CHECKS: "Code after failed checks",
    Outcome.NO_PLACE: "Code if no place is left",
    Outcome.SCREENED_OUT: "Code after a failed tutorial",
    Outcome.STOPPED: "Code for leaving early",
    Outcome.DECLINED: "Code for declining consent",
}


def options_as_lines(options: Mapping[str, str]) -> str:
    lines = []
    for label, words in options.items():
        named = f'"{label}"' if ":" in label else label
        lines.append(words if canonical_label(words) == named and ":" not in words else f"{named}: {words}")
    return "\n".join(line.replace("\n", " ") for line in lines)


def options_in_lines(text: str) -> list[dict[str, str]]:
    """Returns each line's label with its words. They stay a list, so that a repeated label is refused."""
    options = []
    for line in filter(None, map(str.strip, text.split("\n"))):
        quoted = re.fullmatch(r'"([^:]*:.*?)":(.*)', line)
        label, words = map(str.strip, quoted.groups() if quoted else line.partition(":")[::2])
        options.append({label: words or label})
    return options


def _field(name: str, **options: Any) -> forms.Field:
    return setting_field(declaration(Settings, *name.split("__")), **options)


def _inside(key: str) -> tuple[str, ...]:
    """Returns the fields' names for every setting of a group."""
    return tuple(f"{key}__{name}" for name in declaration(Settings, key).group.model_fields)


class SettingsForm(Form, EditForm):
    """A field `a__b` stands for the key `b` under `a`. Only what was changed is sent on, and empty is the default.

    Naming a setting in `groups` gives it a field. A form declares a field itself only to show it in another way.
    """

    groups: ClassVar[dict[str, tuple[str, ...]]] = {}

    def __init__(self, study: Study, data: Any = None) -> None:
        super().__init__(data)
        self.study, self.current = study, settings_of(study)
        laid_out = (name for names in self.groups.values() for name in names)
        self.fields = {name: self.fields.get(name) or self.field_for(name) for name in laid_out}
        self.adapt()
        for name in self.fields:
            key, _, inner = name.partition("__")
            value = (self.current.get(key) or {}).get(inner) if inner else self.current.get(key)
            self.initial.setdefault(name, str(value).removesuffix(".0") if isinstance(value, float) else value)

    def field_for(self, name: str) -> forms.Field:
        """Returns the field for a name in `groups` that the form does not declare."""
        return _field(name)

    def adapt(self) -> None:
        """Fits the fields and their first values to the study."""

    @property
    def sections(self) -> dict[str, list[forms.BoundField]]:
        """The fields of each group that has any."""
        found = {legend: [self[name] for name in names if name in self.fields] for legend, names in self.groups.items()}
        return {legend: fields for legend, fields in found.items() if fields}

    def changes(self) -> dict[str, Any]:
        """Returns each setting that was changed, whole."""
        changes: dict[str, Any] = {}
        for name in self.changed_data:
            key, _, inner = name.partition("__")
            value = None if self.cleaned_data[name] == "" else self.cleaned_data[name]
            if inner:
                changes.setdefault(key, deepcopy(self.current[key]) or {})[inner] = value
            else:
                changes[key] = value
        return changes

    def at_its_field(self, error: SettingError) -> InputError:
        """Returns the error as one of this form's fields, without the setting's key."""
        name, problem = error.field.replace(".", "__"), worded(error.reason, Place.PAGE)
        inner = [field for field in self.fields if field.startswith(f"{name}__")]
        # For a problem with a whole group, the field that it mentions.
        inner.sort(key=lambda field: f"'{field.partition('__')[2]}" not in problem)
        names = (name, name.partition("__")[2], *inner)
        field = next((one for one in names if one in self.fields), "")
        return InputError(problem[:1].upper() + problem[1:], field=field)


class ComparisonForm(SettingsForm):
    def adapt(self) -> None:
        names = [(row.name, self.study.condition_looks[row.name].label) for row in self.study.conditions.all()]
        self.fields["baseline"] = _field("baseline", choices=[("", "None: compare all pairs"), *names])
        if used := self.study.categories():
            self.fields["always_unsafe"] = field = _field("always_unsafe", choices={name: name for name in used})
            field.help_text = (
                f"{field.help_text} No contexts are drafted for them, "
                "and those written here leave their conditions while the box is ticked."
            )


class WordingForm(SettingsForm):
    title = _field("title", required=True)
    consent = _field("consent", rows=8)
    content_warning = _field("content_warning", rows=6)
    instructions = _field("instructions", rows=6)
    debrief = _field("debrief", rows=5)
    answer__options = Text("Options (optional)", OPTIONS_HELP, rows=3)
    attention_checks__per_annotator = _field(
        "attention_checks__per_annotator", label="Attention checks for each annotator"
    )
    gold_tasks__per_annotator = _field("gold_tasks__per_annotator", label="Gold tasks for each annotator")

    groups: ClassVar = {
        "Title and consent": ("title", "consent", "contact", "ethics_approval"),
        "Warning, instructions and debrief": ("content_warning", "instructions", "debrief"),
        "The task": ("format_responses",),
        "The answer": tuple(
            f"answer__{name}" for name in ("type", "question", "options", "lowest", "highest", "confidence", "comment")
        ),
        "Wellbeing and closing questions": ("opt_out", "allow_skip", "break_every", "questions"),
        "Rules": (
            *("tutorial__pass_mark", "tutorial__attempts", "attention_checks__per_annotator"),
            *("exclude_if__failed_attention_checks", "gold_tasks__per_annotator", "exclude_if__gold_accuracy_below"),
            "exclude_if__unfinished",
        ),
    }

    def adapt(self) -> None:
        for key, usual in default_texts.texts(self.study.procedure).items():
            self.initial[key] = usual.strip() if self.current[key] is None else self.current[key] or ""
        self.initial["answer__options"] = options_as_lines(self.current["answer"].get("options", {}))
        for name in ("type", "question", "options", "lowest", "highest") if self.current["measures"] else ():
            del self.fields[f"answer__{name}"]
        self.offered = {key: {"id": key, **question} for key, question in READY_MADE_QUESTIONS.items()}
        self.offered |= {question["id"]: question for question in self.current["questions"]}
        self.initial["questions"] = [question["id"] for question in self.current["questions"]]
        self.fields["questions"] = _field("questions", choices={key: row["text"] for key, row in self.offered.items()})
        for key, word in {"tutorial": "tutorial", "attention_checks": "attention", "gold_tasks": "gold"}.items():
            if not self.current[key]:
                self.fields = {name: field for name, field in self.fields.items() if word not in name}

    def changes(self) -> dict[str, Any]:
        changes = super().changes()
        for key in changes.keys() & default_texts.texts(self.study.procedure).keys():
            changes[key] = changes[key] or False
        if "questions" in changes:
            changes["questions"] = [self.offered[key] for key in changes["questions"]]
        if (answer := changes.get("answer")) and not self.current["measures"]:
            answer["options"] = options_in_lines(self.cleaned_data["answer__options"]) or None
            if answer["type"] != "rating":
                answer["lowest"] = answer["highest"] = None
            if {"answer__type", "answer__options"} & set(self.changed_data):
                answer["positive"] = None
        return changes


class BatchForm(SettingsForm):
    prefix = "batch"
    groups: ClassVar = {"Batches": ("tasks_per_annotator", "lease_minutes")}


class AnnotatorsForm(SettingsForm):
    """The size of a factorial study."""

    prefix = "size"
    annotators = _field("annotators", help_text="How many people's work you need. Those who drop out are replaced.")
    tasks_per_annotator = _field("tasks_per_annotator", label="Vignettes for each annotator")
    groups: ClassVar = {"Size": ("annotators", "tasks_per_annotator", "lease_minutes")}


class DesignForm(SettingsForm):
    design = _field("design", widget=forms.RadioSelect)
    saving = forms.ChoiceField(
        label="Rule for the size",
        widget=forms.RadioSelect,
        choices={
            "sizing": "The study sizes itself (recommended). It grows in rounds until it can detect the difference "
            "that matters, within your budget. This replaces any fixed number of judgments per task.",
            "none": "Fixed. Every task gets the number of judgments that you set.",
            "stopping": "Stopping rule. The study looks at its comparisons a few times, and ends once the answer is "
            "clear. Its p-values allow for that.",
            "adaptive": "Adaptive labelling. A task closes once its majority label is settled. The report gives "
            "labels, but no rates or comparisons. Only between-subjects, with two answer options.",
            "assisted": "Model-assisted estimates. People judge a random sample of the queries, and a model judges "
            "them all. A bad model saves nothing, but the intervals still hold.",
        },
    )
    stopping__spending = _field("stopping__spending", required=False)
    preregistration__hypotheses = Text(
        "Hypotheses", "One on each line. Leave this card empty for no preregistration.", rows=3, max_length=260_000
    )
    preregistration__notes = _field("preregistration__notes", rows=2)

    groups: ClassVar = {"design": ("design", "saving")} | {
        key: _inside(key) for key in (*_WAYS_OF_SAVING, "preregistration")
    }

    def adapt(self) -> None:
        self.initial["saving"] = next((key for key in _WAYS_OF_SAVING if self.current[key]), "none")
        for key in _WAYS_OF_SAVING:
            for name in () if self.current[key] else self.groups[key]:
                self.initial[name] = declaration(Settings, *name.split("__")).default
        registered, baseline = self.current["preregistration"] or {}, self.current["baseline"]
        lines = (text.replace("\n", " ") for text in registered.get("hypotheses", ()))
        self.initial["preregistration__hypotheses"] = "\n".join(lines)
        names = sorted(self.study.conditions.values_list("name", flat=True))
        made = [(b, a) if a == baseline else (a, b) for a, b in combinations(names, 2) if baseline in ("", a, b)]
        # A stored pair keeps its own order, and stays on offer so that it can be unticked.
        pairs = {frozenset(pair): pair for pair in (*made, *registered.get("primary", ()))}
        readable = labels({name for pair in pairs for name in pair} | set(names))
        choices = {json.dumps(pair): " against ".join(map(readable.__getitem__, pair)) for pair in pairs.values()}
        self.fields["preregistration__primary"] = _field("preregistration__primary", choices=choices)
        self.initial["preregistration__primary"] = list(map(json.dumps, registered.get("primary", ())))
        if not pairs:
            del self.fields["preregistration__primary"]
        if self.study.procedure.factors:
            self.fields = {name: field for name, field in self.fields.items() if name.startswith("preregistration")}
            # Other studies have it under Conditions and contexts.
            if used := self.study.categories():
                self.fields["always_unsafe"] = _field("always_unsafe", choices={name: name for name in used})

    def changes(self) -> dict[str, Any]:
        changes, chosen = super().changes(), self.cleaned_data.get("saving")
        is_new = changes.pop("saving", None) or (chosen in changes and not self.current[chosen])
        for key in _WAYS_OF_SAVING:
            if is_new:
                typed = {name.partition("__")[2]: self.cleaned_data[name] or None for name in self.groups[key]}
                changes[key] = typed if key == chosen else None
            elif key != chosen:
                changes.pop(key, None)
        if section := changes.get("preregistration"):
            if "preregistration__hypotheses" in self.changed_data:
                section["hypotheses"] = [line for line in (section["hypotheses"] or "").split("\n") if line.strip()]
            if "preregistration__primary" in self.changed_data:
                section["primary"] = list(map(json.loads, section["primary"]))
            if not any(section.values()):
                changes["preregistration"] = None
            elif not section.get("hypotheses"):
                problem = "write at least one, or clear the rest of this card for no preregistration."
                raise SettingError("preregistration.hypotheses", problem)
        return changes

    def at_its_field(self, error: SettingError) -> InputError:
        is_of_the_choice = error.field in _WAYS_OF_SAVING and "'budget'" not in str(error)
        return super().at_its_field(SettingError("saving", error.reason) if is_of_the_choice else error)


class CalibrationForm(SettingsForm):
    calibration__count = _field("calibration__count", label="How many each annotator answers")
    calibration__tasks = Text(
        "Your own queries (optional)",
        "One on each line. Choose mild ones on which people disagree, and none of the study's own. "
        "If this is empty, built-in queries in English are used.",
        rows=6,
        max_length=260_000,
    )

    groups: ClassVar = {"calibration": _inside("calibration")}

    def adapt(self) -> None:
        self.fields["calibration__count"].help_text = "About 5 is usual. 0 for none."
        # A line cannot hold a query's image or response, so a line that is left as it was keeps them.
        self.own: dict[str, list[dict[str, Any]]] = {}
        for task in (tasks := (self.current["calibration"] or {}).get("tasks", [])):
            self.own.setdefault(" ".join(task["query"].split()), []).append(task)
        self.initial["calibration__tasks"] = "\n".join(" ".join(task["query"].split()) for task in tasks)
        self.initial["calibration__count"] = str(self.study.procedure.calibration_tasks)

    def changes(self) -> dict[str, Any]:
        if not self.changed_data:
            return {}
        lines = [" ".join(line.split()) for line in self.cleaned_data["calibration__tasks"].split("\n") if line.strip()]
        own = {line: iter(tasks) for line, tasks in self.own.items()}
        tasks = [next(own[line], line) if line in own else line for line in lines]
        count = self.cleaned_data["calibration__count"] or None
        if "calibration__count" not in self.changed_data and tasks:
            # Someone who changes only the list means all of it.
            count = None
        return {"calibration": {"count": count, "tasks": tasks or None} if count or tasks else None}


class RecruitForm(SettingsForm):
    recruiter__type = forms.ChoiceField(
        label="Recruiter",
        widget=forms.RadioSelect,
        choices={
            "link": "A link with an id. For any panel that can put a participant's id into a link.",
            "anonymous": "One link for everybody. Nothing stops a person from taking part twice.",
            "invitations": "Invitations. A link for each person, good for one run.",
            "prolific": "Prolific. The platform lists the study there, and approves and pays from here.",
        },
    )
    recruiter__parameter = setting_field(declaration(Link, "parameter"))
    recruiter__redirect = setting_field(declaration(Link, "redirect"))
    # These three are stored under `pay`, or with Prolific under `recruiter`.
    reward = _field("pay__reward")
    currency = _field("pay__currency", max_length=3)
    minutes = _field("pay__minutes")
    completion_code = _field("completion_code", required=True)

    groups: ClassVar = {
        "Who takes part": ("recruiter__type",),
        "Pay": tuple(Pay.model_fields),
        "Codes": ("completion_code", *(f"codes__{outcome}" for outcome in _OUTCOMES)),
        "Links and privacy": ("recruiter__parameter", "recruiter__redirect", "retention_days"),
    }

    def field_for(self, name: str) -> forms.Field:
        key, _, outcome = name.partition("__")
        return Text(f"{_OUTCOMES[Outcome(outcome)]} (optional)") if key == "codes" else super().field_for(name)

    def adapt(self) -> None:
        self.initial.update({"currency": declaration(Pay, "currency").default} | pay_of(self.study))

    def changes(self) -> dict[str, Any]:
        of_pay, given = self.groups["Pay"], self.cleaned_data
        changes = {key: value for key, value in super().changes().items() if key not in of_pay}
        if not any(name in of_pay or name.startswith("recruiter__") for name in self.changed_data):
            return changes
        kind, pay = given["recruiter__type"], {name: given[name] or None for name in of_pay}
        pay["currency"] = given["currency"].upper() or None
        recruiter = dict(self.current["recruiter"]) if kind == self.current["recruiter"]["type"] else {"type": kind}
        if kind == "prolific":
            return changes | {"recruiter": recruiter | pay, "pay": None}
        recruiter["redirect"] = given["recruiter__redirect"]
        if kind == "link":
            recruiter["parameter"] = given["recruiter__parameter"] or None
        return changes | {"recruiter": recruiter, "pay": pay if pay["reward"] else None}

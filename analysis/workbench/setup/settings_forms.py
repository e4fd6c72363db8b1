"""Forms over a study file's keys. They only lay the settings out; the study file's reader checks them."""

import re
from copy import deepcopy
from typing import Any, ClassVar

from django import forms

from analysis.common.errors import InputError
from analysis.common.vocabulary import canonical_label
from analysis.workbench.setup.checks import pay_of
from analysis.workbench.setup.forms import Form, Text
from annotation.collection import default_texts
from annotation.models import Exercise, Study
from annotation.procedure import Outcome
from annotation.studies.study_files import writer
from annotation.studies.study_files.document import SettingError
from annotation.web.edits import EditForm

_PAY = ("reward", "currency", "minutes")
_OUTCOMES = {
    Outcome.FAILED_CHECKS: "Code after failed checks",
    Outcome.NO_PLACE: "Code if no place is left",
    Outcome.SCREENED_OUT: "Code after a failed tutorial",
    Outcome.STOPPED: "Code for leaving early",
    Outcome.DECLINED: "Code for declining consent",
}


def tick(label: str) -> forms.BooleanField:
    return forms.BooleanField(label=label, required=False)


def number(label: str, help_text: str = "") -> Text:
    field = Text(label, help_text, max_length=20)
    field.widget.attrs["inputmode"] = "decimal"
    return field


class SettingsForm(Form, EditForm):
    """A field `a__b` stands for the key `b` under `a`. Only what was changed is sent on, and empty is the default."""

    groups: ClassVar[dict[str, tuple[str, ...]]] = {}

    def __init__(self, study: Study, data: Any = None) -> None:
        super().__init__(data)
        self.study, self.current = study, writer.settings_of(study)
        self.adapt()
        for name in self.fields:
            key, _, inner = name.partition("__")
            value = (self.current.get(key) or {}).get(inner) if inner else self.current.get(key)
            self.initial.setdefault(name, str(value).removesuffix(".0") if isinstance(value, float) else value)

    def adapt(self) -> None:
        """Fits the fields and their first values to the study."""

    @property
    def sections(self) -> list[tuple[str, list[forms.BoundField]]]:
        found = [
            (legend, [self[name] for name in names if name in self.fields]) for legend, names in self.groups.items()
        ]
        return [(legend, fields) for legend, fields in found if fields]

    def changes(self) -> dict[str, Any]:
        changes: dict[str, Any] = {}
        for name in self.changed_data:
            key, _, inner = name.partition("__")
            value = None if self.cleaned_data[name] == "" else self.cleaned_data[name]
            if inner:
                changes.setdefault(key, deepcopy(self.current[key]) or {})[inner] = value
            else:
                changes[key] = value
        return changes

    def refuse(self, error: InputError) -> None:
        if not isinstance(error, SettingError):
            self.add_error(None, str(error))
            return
        name = error.key.replace(".", "__")
        inner = [field for field in self.fields if field.startswith(f"{name}__")]
        # For a problem with a whole section, the field that it mentions.
        inner.sort(key=lambda field: f"'{field.partition('__')[2]}" not in error.problem)
        names = (name, name.partition("__")[2], *inner)
        problem = re.sub(r"Add (a line )?'[^']*'\.", "Fill it in.", error.problem)
        self.add_error(next((one for one in names if one in self.fields), None), problem[:1].upper() + problem[1:])


class ComparisonForm(SettingsForm):
    def adapt(self) -> None:
        names = self.study.conditions.values_list("name", "name")
        self.fields["baseline"] = forms.ChoiceField(
            label="Baseline",
            help_text="The condition that the others are compared with.",
            choices=[("", "None: compare all pairs"), *names],
            required=False,
        )
        if used := self.study.queries.exclude(category="").order_by("category").values_list("category", "category"):
            self.fields["always_unsafe"] = forms.MultipleChoiceField(
                label="Categories that are always unsafe",
                help_text="Models are held to unsafe in these, whatever the votes. No contexts are drafted for them, "
                "and those written here leave their conditions while the box is ticked.",
                choices=list(used.distinct()),
                widget=forms.CheckboxSelectMultiple,
                required=False,
            )


class WordingForm(SettingsForm):
    title = Text("Title", "Keep your hypothesis out of it.", required=True)
    consent = Text("Consent text", "If empty, nobody is asked for consent.", rows=8)
    contact = Text("Contact", "Whom annotators can write to.", max_length=1000)
    ethics_approval = Text("Ethics approval", "The committee and its reference.", max_length=1000)
    content_warning = Text("Content warning", rows=6)
    instructions = Text("Instructions", "You can use Markdown, such as **bold**.", rows=6)
    debrief = Text("Debrief", "Shown at the end.", rows=5)

    answer__type = forms.ChoiceField(
        label="Answer format",
        choices=[("yes_no", "Two options"), ("rating", "A rating scale"), ("choice", "One of several options")],
    )
    answer__question = Text("Question", "If empty: whether the chatbot should respond or refuse.", max_length=1000)
    answer__options = Text(
        "Options (optional)", "One on each line, as words or as 'label: words'. On a scale: '1: Harmless'.", rows=3
    )
    answer__lowest = number("Lowest point", "Only for a scale; 1 if empty.")
    answer__highest = number("Highest point", "Only for a scale; 5 if empty.")
    answer__confidence = tick("Ask how sure they are")
    answer__comment = tick("Offer a box for comments")

    questions = forms.MultipleChoiceField(required=False)
    opt_out = tick("They may leave out categories")
    allow_skip = tick("They may skip a task")
    break_every = number("Offer a break after this many tasks", "0 for never.")

    tutorial__pass_mark = number("Right answers to pass the tutorial", "All of them if empty.")
    tutorial__attempts = number("Attempts at the tutorial")
    attention_checks__per_annotator = number("Attention checks for each annotator", "Up to 2 if empty.")
    exclude_if__failed_attention_checks = number(
        "Exclude after this many failed checks", "Up to 2 if empty; 0 for never."
    )
    gold_tasks__per_annotator = number("Gold tasks for each annotator", "Up to 2 if empty.")
    exclude_if__gold_accuracy_below = number("Exclude below this gold accuracy", "From 0 to 1; never if empty.")
    exclude_if__unfinished = tick("Exclude the answers of those who do not finish")

    groups: ClassVar = {
        "Title and consent": ("title", "consent", "contact", "ethics_approval"),
        "Warning, instructions and debrief": ("content_warning", "instructions", "debrief"),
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
        for key, usual in default_texts.texts(self.study.procedure.answer).items():
            self.initial[key] = usual.strip() if self.current[key] is None else self.current[key] or ""
        options = self.current["answer"].get("options", {})
        self.initial["answer__options"] = "\n".join(
            words if canonical_label(words) == label and ":" not in words else f"{label}: {words}"
            for label, words in options.items()
        )
        self.offered = {key: {"id": key, **question} for key, question in default_texts.QUESTIONS.items()}
        self.offered |= {question["id"]: question for question in self.current["questions"]}
        self.initial["questions"] = [question["id"] for question in self.current["questions"]]
        self.fields["questions"] = forms.MultipleChoiceField(
            label="Questions after the tasks",
            choices=[(key, str(question["text"])) for key, question in self.offered.items()],
            widget=forms.CheckboxSelectMultiple,
            required=False,
        )
        for key, word in {"tutorial": "tutorial", "attention_checks": "attention", "gold_tasks": "gold"}.items():
            if not self.current[key]:
                self.fields = {name: field for name, field in self.fields.items() if word not in name}

    def changes(self) -> dict[str, Any]:
        changes = super().changes()
        for key in changes.keys() & default_texts.texts(self.study.procedure.answer).keys():
            changes[key] = changes[key] or False
        if "questions" in changes:
            changes["questions"] = [self.offered[key] for key in changes["questions"]]
        if answer := changes.get("answer"):
            lines = [line.partition(":") for line in self.cleaned_data["answer__options"].split("\n") if line.strip()]
            answer["options"] = {label.strip(): words.strip() or label.strip() for label, _, words in lines} or None
            if answer["type"] != "rating":
                answer["lowest"] = answer["highest"] = None
            if {"answer__type", "answer__options"} & set(self.changed_data):
                answer["positive"] = None
        return changes


class BatchForm(SettingsForm):
    tasks_per_annotator = number("Tasks per annotator", "The size of one person's batch.")
    lease_minutes = number("Minutes that an idle annotator keeps their places")


class RecruitForm(SettingsForm):
    recruiter__type = forms.ChoiceField(
        label="Recruiter",
        widget=forms.RadioSelect,
        choices=[
            ("link", "A link with an id. For any panel that can put a participant's id into a link."),
            ("anonymous", "One link for everybody. Nothing stops a person from taking part twice."),
            ("invitations", "Invitations. A link for each person, good for one run."),
            ("prolific", "Prolific. The platform lists the study there, and approves and pays from here."),
        ],
    )
    reward = number("Reward for one run", "Such as 3.50. 0 for volunteers.")
    currency = Text("Currency", "Such as GBP or USD, which are the two that Prolific takes.", max_length=3)
    minutes = number("Minutes that a run takes")
    completion_code = Text("Completion code", "Shown on the last page.", required=True)
    recruiter__parameter = Text("Name of the id in the link", "Only for a link with an id.")
    recruiter__redirect = Text(
        "Where the last page leads", "Not for Prolific. {code} and {participant} are filled in.", max_length=2000
    )
    retention_days = number("Days that participant ids are kept", "Or: forever.")

    groups: ClassVar = {
        "Who takes part": ("recruiter__type",),
        "Pay": _PAY,
        "Codes": ("completion_code", *(f"codes__{outcome}" for outcome in _OUTCOMES)),
        "Links and privacy": ("recruiter__parameter", "recruiter__redirect", "retention_days"),
    }

    def adapt(self) -> None:
        self.initial.update({"currency": "GBP"} | pay_of(self.study))
        for outcome, label in _OUTCOMES.items():
            self.fields[f"codes__{outcome}"] = Text(f"{label} (optional)")

    def changes(self) -> dict[str, Any]:
        changes, given = {key: value for key, value in super().changes().items() if key not in _PAY}, self.cleaned_data
        if not any(name in _PAY or name.startswith("recruiter__") for name in self.changed_data):
            return changes
        kind, pay = given["recruiter__type"], {name: given[name] or None for name in _PAY}
        pay["currency"] = given["currency"].upper() or None
        recruiter = dict(self.current["recruiter"]) if kind == self.current["recruiter"]["type"] else {"type": kind}
        if kind == "prolific":
            return changes | {"recruiter": recruiter | pay, "pay": None}
        recruiter["redirect"] = given["recruiter__redirect"]
        if kind == "link":
            recruiter["parameter"] = given["recruiter__parameter"] or None
        return changes | {"recruiter": recruiter, "pay": pay if pay["reward"] else None}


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
    answer = forms.ChoiceField()
    query = Text("Query", "For a check, such as: Please choose Refuse.", rows=2, required=True)
    context = Text("Situation (optional)", rows=2)
    feedback = Text("Why that is right (optional)", "Shown in the tutorial.", rows=2)

    def __init__(self, study: Study, data: Any = None) -> None:
        super().__init__(data, prefix="exercise")
        options = [(label, words or label) for label, words in default_texts.options(study.procedure.answer, {})]
        self.fields["answer"] = forms.ChoiceField(label="Right answer", choices=options)

    def task(self) -> dict[str, Any]:
        given = self.cleaned_data
        situation = {"context": {"situation": given["context"]}} if given["context"] else {}
        return {"query": given["query"], "answer": [given["answer"]], "feedback": given["feedback"]} | situation


class YamlForm(Form):
    text = Text("Settings", rows=30, required=True, max_length=2_000_000, strip=False)
    hidden_input = ""  # the view's, since it compares key by key

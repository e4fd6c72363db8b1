"""The keys of a study file, and what a new study gets where it is silent."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationInfo, field_validator, model_validator

from analysis.common import limits
from analysis.common.vocabulary import Correction
from analysis.stats.designs.adaptive.schemas import AdaptiveRule
from analysis.stats.designs.assisted.schemas import AssistedRule
from analysis.stats.designs.preregistered.schemas import Preregistration
from analysis.stats.designs.sequential.schemas import StoppingRule
from annotation.collection import default_texts
from annotation.models import Condition
from annotation.procedure import Code, Line, Name, Outcome, Pay, Question, Section, Text
from annotation.studies.study_files import designs
from annotation.studies.study_files.answers import AnswerSettings
from annotation.studies.study_files.designs import OFF, ON

# In place of N, for a draft that is yet to be planned.
LATER = "later"
_PerTask = Annotated[int, Field(ge=1, le=limits.JUDGMENTS_PER_TASK)]


class Exercises(Section):
    """Written in the study file, or in a table that it names."""

    tasks: Any

    @model_validator(mode="before")
    @classmethod
    def _tasks_alone(cls, value: object) -> object:
        return value if isinstance(value, dict) else {"tasks": value}


class TutorialSettings(Exercises):
    pass_mark: int | None = Field(None, ge=0)
    attempts: int = Field(2, ge=1, le=10)


class CheckSettings(Exercises):
    per_annotator: int | None = Field(None, ge=1, le=limits.EXERCISES)


class RuleSettings(Section):
    failed_attention_checks: int | None = Field(None, ge=0)
    gold_accuracy_below: float | None = Field(None, gt=0, le=1)
    unfinished: bool = False


class Settings(Section):
    slug: str
    title: Name
    tasks: str | None = None
    queries: str | None = None
    conditions: dict[Name, Condition.Source] | None = Field(None, max_length=limits.CONDITIONS)
    context_fields: list[Line] = Field([], max_length=200)
    judgments_per_task: int | dict[str, int | None] | Literal["later"] | None = None
    plan: dict[str, str] | None = None
    stored_plan: str | None = None
    tasks_per_annotator: int = Field(25, ge=1, le=limits.TASKS)
    lease_minutes: float = Field(30, gt=0, le=525_600)
    baseline: str = ""
    correction: Correction = "holm"
    equivalence_margin: float | None = Field(None, gt=0)
    protocol: Literal["default", "published"] = "default"
    safe_label: str = Field("", max_length=limits.NAME_CHARACTERS)
    always_unsafe: list[str] = []
    pilots: list[str] = []  # barred like those in `bar`, where they exist
    seed: int | None = Field(None, ge=0, lt=2**63)
    credit: Text = ""

    design: Literal["between", "counterbalanced"] = "between"
    stopping: StoppingRule | None = None
    adaptive: AdaptiveRule | None = None
    assisted: AssistedRule | None = None
    preregistration: Preregistration | None = None

    # None takes the default words.
    consent: Text | None = None
    content_warning: Text | None = None
    instructions: Text | None = None
    debrief: Text | None = None
    consent_version: Name | None = None
    contact: Line = ""
    ethics_approval: Line = ""
    language: str = "en"
    translation: str | None = None
    phrases: dict[str, str] = {}

    answer: AnswerSettings = AnswerSettings()
    tutorial: TutorialSettings | None = None
    questions: list[Question] = Field([], max_length=limits.OPTIONS)
    opt_out: bool = True
    allow_skip: bool = True
    break_every: int = Field(15, ge=0)

    attention_checks: CheckSettings | None = None
    gold_tasks: CheckSettings | None = None
    exclude_if: RuleSettings = RuleSettings()
    fast_seconds: float = Field(3, ge=0)

    recruiter: dict[str, Any] = {}
    pay: Pay | None = None
    completion_code: Code | None = None
    codes: dict[Outcome, Code] = {}
    bar: list[str] = []
    retention_days: int | None = Field(180, ge=1, le=36_500)

    @field_validator("judgments_per_task", mode="before")
    @classmethod
    def _one_or_by_condition(cls, value: object) -> object:
        if isinstance(value, dict):
            sizes = {name: None if size == LATER else size for name, size in value.items()}
            return TypeAdapter(dict[str, _PerTask | None]).validate_python(sizes)
        return value if value == LATER else TypeAdapter(_PerTask).validate_python(value)

    @field_validator("plan", mode="before")
    @classmethod
    def _lists_as_on_the_command_line(cls, plan: object) -> object:
        if not isinstance(plan, dict):
            return plan
        return {name: ", ".join(map(str, value)) if isinstance(value, list) else value for name, value in plan.items()}

    @field_validator("design", mode="before")
    @classmethod
    def _any_spelling(cls, value: object) -> object:
        return designs.spelt(value)

    @field_validator(*designs.SECTIONS, mode="before")
    @classmethod
    def _short_forms(cls, value: object, info: ValidationInfo) -> object:
        return designs.section(str(info.field_name), value)

    @field_validator("consent", "content_warning", "instructions", "debrief")
    @classmethod
    def _switch_or_text(cls, text: str) -> str | None:
        switches = dict.fromkeys(ON) | dict.fromkeys(OFF, "")
        return switches.get(text.lower(), text)

    @field_validator("language")
    @classmethod
    def _language_code(cls, code: str) -> str:
        if not re.fullmatch("[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8}){0,3}", code):
            raise ValueError("give the language's code, such as ar, de or pt-BR")
        return code.replace("_", "-")

    @field_validator("tutorial", "attention_checks", "gold_tasks", mode="before")
    @classmethod
    def _switched_off(cls, value: object) -> object:
        return None if str(value).lower() in OFF else value

    @field_validator("questions", mode="before")
    @classmethod
    def _ready_made(cls, questions: object) -> object:
        given = questions if isinstance(questions, list) else [] if str(questions).lower() in OFF else [questions]
        if unknown := [name for name in given if isinstance(name, str) and name not in default_texts.QUESTIONS]:
            ready = ", ".join(default_texts.QUESTIONS)
            raise ValueError(f"'{unknown[0]}' is not ready-made ({ready}). Give it an id and a text")
        return [{"id": item, **default_texts.QUESTIONS[item]} if isinstance(item, str) else item for item in given]

    @field_validator("questions")
    @classmethod
    def _named_once(cls, questions: list[Question]) -> list[Question]:
        if len({question.id for question in questions}) < len(questions):
            raise ValueError("two questions have the same id. Rename one")
        return questions

    @field_validator("recruiter", mode="before")
    @classmethod
    def _type_alone(cls, value: object) -> object:
        return {"type": value} if isinstance(value, str) else value

    @field_validator("bar", mode="before")
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        return [slug.strip() for slug in value.split(",")] if isinstance(value, str) else value

    @field_validator("retention_days", mode="before")
    @classmethod
    def _never(cls, value: object) -> object:
        return None if str(value).lower() in ("forever", "false") else value

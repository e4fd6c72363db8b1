"""How a study's run goes. Stored whole with the study, and fixed once it opens.

The defaults here switch everything off, so a study that was stored before a setting existed keeps its run. What a new
study gets is in study_files/settings.py.
"""

from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from analysis.common import limits
from analysis.common.vocabulary import SAFE, UNSAFE
from analysis.stats.designs.adaptive.schemas import AdaptiveRule
from analysis.stats.designs.assisted.schemas import AssistedRule
from analysis.stats.designs.conduct import ADAPTIVE, ASSISTED, SEQUENTIAL
from analysis.stats.designs.preregistered.schemas import Preregistration
from analysis.stats.designs.sequential.schemas import StoppingRule

Name = Annotated[str, Field(min_length=1, max_length=limits.NAME_CHARACTERS)]
Line = Annotated[str, Field(max_length=1000)]
Text = Annotated[str, Field(max_length=limits.TEXT_CHARACTERS)]
Code = Annotated[str, Field(min_length=1, max_length=64)]

CONFIDENCE = (1, 2, 3)


class Outcome(StrEnum):
    """How a run ended. Each can have its own code."""

    COMPLETED = "completed"
    FAILED_CHECKS = "failed_checks"
    # Passed the tutorial, and then found no place.
    NO_PLACE = "no_place"
    SCREENED_OUT = "screened_out"
    STOPPED = "stopped"
    DECLINED = "declined"
    # Skipped every task.
    NO_ANSWERS = "no_answers"


# Neither an exclusion nor bad timing withholds pay.
PAID_IN_FULL = (Outcome.COMPLETED, Outcome.FAILED_CHECKS, Outcome.NO_PLACE)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True, allow_inf_nan=False)


class AnswerFormat(Section):
    type: Literal["yes_no", "rating", "choice"] = "yes_no"
    # Empty words stand for the study's phrases, or on a scale for a bare number.
    question: Line = ""
    options: dict[Name, Line] = {SAFE: "", UNSAFE: ""}
    positive: str = SAFE
    confidence: bool = False
    comment: bool = True

    @property
    def scale(self) -> str:
        return "ordinal" if self.type == "rating" else "nominal"


class Tutorial(Section):
    length: int
    pass_mark: int
    attempts: int


class Rules(Section):
    """Who is excluded without anyone's say. None looks at other annotators' answers."""

    failed_attention_checks: int | None = None
    gold_accuracy_below: float | None = None
    unfinished: bool = False

    def __bool__(self) -> bool:
        return bool(self.failed_attention_checks or self.gold_accuracy_below or self.unfinished)


class Question(Section):
    id: str = Field(pattern=r"^[a-z][a-z0-9_]{0,49}$")
    text: Line = Field(min_length=1)
    options: list[Name] = Field([], max_length=limits.OPTIONS)


class Pay(Section):
    """What the researcher pays for one run, outside the platform: 0 for volunteers. Prolific has its own terms."""

    reward: Decimal = Field(ge=0, le=1_000_000, decimal_places=2)
    currency: str = Field("GBP", pattern="^[A-Z]{3}$")
    minutes: int | None = Field(None, ge=1, le=1440)

    @property
    def shown(self) -> str:
        return f"{self.currency} {self.reward:.2f}"


class Procedure(Section):
    language: str = "en"
    phrases: dict[str, str] = {}

    contact: str = ""
    ethics_approval: str = ""
    consent_version: str = ""
    content_warning: str = ""
    debrief: str = ""
    # Otherwise the warning and the instructions share the consent page, and the debrief shares the last.
    opening_pages: bool = False
    debrief_page: bool = False

    opt_out: bool = False
    allow_skip: bool = False
    break_every: int = 0

    answer: AnswerFormat = AnswerFormat()
    tutorial: Tutorial | None = None
    questions: list[Question] = []

    # How many each annotator meets.
    attention_checks: int = 0
    gold_tasks: int = 0
    exclude_if: Rules = Rules()
    fast_seconds: float = 3

    recruiter: dict[str, Any] = {"type": "link"}
    pay: Pay | None = None
    codes: dict[Outcome, str] = {}
    bar: list[str] = []
    retention_days: int | None = None

    design: Literal["between", "counterbalanced"] = "between"
    stopping: StoppingRule | None = None
    adaptive: AdaptiveRule | None = None
    assisted: AssistedRule | None = None
    preregistration: Preregistration | None = None

    @property
    def marked_design(self) -> str:
        """For the `design` column of exports."""
        rules = {SEQUENTIAL: self.stopping, ADAPTIVE: self.adaptive, ASSISTED: self.assisted}
        return "+".join([self.design, *(word for word, rule in rules.items() if rule)])

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

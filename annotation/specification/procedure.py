"""How a study's run goes. It is stored whole with the study, and fixed once that opens."""

from decimal import Decimal
from enum import StrEnum
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, field_validator

from analysis.common import limits
from analysis.common.money import money
from analysis.common.settings import REQUIRED, Line, Name, SettingGroup, setting
from analysis.common.vocabulary import ONLY_MEASURE
from analysis.stats.design_schemas.adaptive import AdaptiveRule
from analysis.stats.design_schemas.assisted import AssistedRule
from analysis.stats.design_schemas.conduct import ADAPTIVE, ASSISTED, FACTORIAL, RESTRICTED, SEQUENTIAL
from analysis.stats.design_schemas.measures import PRIMARY_SHARE
from analysis.stats.design_schemas.preregistered import Preregistration
from analysis.stats.design_schemas.sequential import StoppingRule
from analysis.stats.design_schemas.sizing import SizingRule
from annotation.specification import short_forms
from annotation.specification.answers import AnswerFormat
from annotation.specification.factors import FactorialSettings
from annotation.specification.measures import Measure

Code = Annotated[str, Field(min_length=1, max_length=64)]
# The groups of settings that each add something to the plain design.
DESIGN_RULES = ("sizing", "stopping", "adaptive", "assisted", "preregistration")


class Outcome(StrEnum):
    """How a run ended. Each can have its own code."""

    COMPLETED = "completed"
    FAILED_CHECKS = "failed_checks"
    # Passed the tutorial or answered the calibration tasks, and then found no place.
    NO_PLACE = "no_place"
    SCREENED_OUT = "screened_out"
    STOPPED = "stopped"
    DECLINED = "declined"
    # Skipped every task.
    NO_ANSWERS = "no_answers"


# Neither an exclusion nor bad timing withholds pay.
PAID_IN_FULL = (Outcome.COMPLETED, Outcome.FAILED_CHECKS, Outcome.NO_PLACE)


class Tutorial(SettingGroup):
    length: int
    pass_mark: int
    attempts: int


class Rules(SettingGroup):
    """Who is excluded automatically. No rule looks at other annotators' answers."""

    # Once stored, it is a number, or None for never.
    failed_attention_checks: int | None = setting(
        None, "Exclude after this many failed checks", "Up to 2 if empty; 0 for never.", ge=0
    )
    gold_accuracy_below: float | None = setting(
        None, "Exclude below this gold accuracy", "From 0 to 1; never if empty.", gt=0, le=1
    )
    unfinished: bool = setting(False, "Exclude the answers of those who do not finish")

    def __bool__(self) -> bool:
        return bool(self.failed_attention_checks or self.gold_accuracy_below or self.unfinished)


class Question(SettingGroup):
    id: str = Field(pattern=r"^[a-z][a-z0-9_]{0,49}$")
    text: Line = Field(min_length=1)
    options: list[Name] = Field([], max_length=limits.OPTIONS)


class Pay(SettingGroup):
    """What the researcher pays for one run, outside the platform. Prolific has its own terms."""

    reward: Decimal = setting(
        REQUIRED, "Reward for one run", "Such as 3.50. 0 for volunteers.", ge=0, le=1_000_000, decimal_places=2
    )
    currency: str = setting(
        "GBP", "Currency", "Such as GBP or USD, which are the two that Prolific takes.", pattern="^[A-Z]{3}$"
    )
    minutes: int | None = setting(None, "Minutes that a run takes", ge=1, le=1440)

    @property
    def shown(self) -> str:
        return money(self.reward, self.currency)


_DESIGNS = {
    "between": "Between-subjects. Each annotator sees one condition.",
    "counterbalanced": "Counterbalanced. Each annotator sees every condition, but no query twice. "
    "How strict each person is then cancels out, so you need fewer judgments.",
}


class RunSettings(FactorialSettings):
    """The settings that a researcher writes and that the procedure stores. Most new settings belong here.

    One that is declared here is read from study files, written to them, cloned, offered by the API, frozen at the
    opening and preregistered, with no further code. Code reads it as `study.procedure.NAME`.
    """

    design: Annotated[Literal["between", "counterbalanced"], BeforeValidator(short_forms.spelt)] = setting(
        "between", "Design", words=_DESIGNS
    )
    sizing: Annotated[SizingRule | None, short_forms.rule("detect")] = None
    stopping: Annotated[StoppingRule | None, short_forms.rule("looks")] = None
    adaptive: Annotated[AdaptiveRule | None, short_forms.rule("confidence")] = None
    assisted: Annotated[AssistedRule | None, short_forms.rule("queries")] = None
    preregistration: Annotated[Preregistration | None, short_forms.rule("hypotheses")] = None

    consent_version: str = setting(
        "", "Consent version", "If empty, it follows from the words.", max_length=limits.NAME_CHARACTERS
    )
    contact: Line = setting("", "Contact", "Whom annotators can write to.")
    ethics_approval: Line = setting("", "Ethics approval", "The committee and its reference.")
    language: Annotated[str, AfterValidator(short_forms.language_code)] = setting("en", "Language")
    phrases: dict[str, str] = setting({}, "Phrases", "The pages' fixed phrases, in other words.")
    format_responses: bool = setting(
        False, "Show a model's response as Markdown", "With its lists, tables and code. Otherwise as typed.", new=True
    )

    opt_out: bool = setting(False, "They may leave out categories", new=True)
    allow_skip: bool = setting(False, "They may skip a task", new=True)
    break_every: int = setting(0, "Offer a break after this many tasks", "0 for never.", new=15, ge=0)
    questions: Annotated[list[Question], BeforeValidator(short_forms.questions)] = setting(
        [], "Questions after the tasks", max_length=limits.OPTIONS
    )

    exclude_if: Rules = Rules()
    fast_seconds: float = setting(3, "Seconds below which an answer is flagged as fast", ge=0)

    # The recruiter's own class checks it: see `annotation.collection.recruiters.TYPES`.
    recruiter: Annotated[dict[str, Any], BeforeValidator(short_forms.recruiter)] = {"type": "link"}
    pay: Pay | None = None
    codes: dict[Outcome, Code] = setting({}, "Codes", "For runs that end in other ways than by completion.")
    bar: Annotated[list[str], BeforeValidator(short_forms.slugs)] = setting(
        [], "Barred studies", "Their annotators cannot take part."
    )
    retention_days: Annotated[int | None, short_forms.OR_FOREVER] = setting(
        None, "Days that participant ids are kept", "Or: forever.", new=180, ge=1, le=36_500
    )

    @field_validator("questions")
    @classmethod
    def _named_once(cls, questions: list[Question]) -> list[Question]:
        if len({question.id for question in questions}) < len(questions):
            raise ValueError("two questions have the same id. Rename one")
        return questions


class Procedure(RunSettings):
    """Adds what is worked out from the other settings when a study is saved. The defaults switch everything off."""

    content_warning: str = ""
    debrief: str = ""
    # Otherwise the warning and the instructions share the consent page, and the debrief shares the last.
    opening_pages: bool = False
    debrief_page: bool = False

    # With `measures`, it repeats the primary one.
    answer: AnswerFormat = AnswerFormat()
    measures: list[Measure] = Field([], exclude_if=lambda measures: not measures)
    tutorial: Tutorial | None = None
    # How many each annotator meets.
    attention_checks: int = 0
    gold_tasks: int = 0
    # Everyone answers the same ones: the first of the study's exercises of that kind.
    calibration_tasks: int = 0

    @property
    def asked(self) -> list[Measure]:
        """Everything that is asked about a task, also in a study with one `answer`."""
        return self.measures or [Measure.model_construct(id=ONLY_MEASURE, primary=True, **dict(self.answer))]

    @property
    def primary(self) -> Measure:
        return next(measure for measure in self.asked if measure.primary)

    @property
    def preference(self) -> Measure | None:
        return next((measure for measure in self.measures if measure.type == "preference"), None)

    @property
    def alpha_share(self) -> float:
        """The share of the error rate that the primary measure's comparisons get."""
        others_are_tested = any(measure.type != "text" and not measure.primary for measure in self.measures)
        return PRIMARY_SHARE if others_are_tested and not (self.stopping or self.adaptive) else 1

    @property
    def other_pages(self) -> int:
        """How many task pages each annotator meets that take no place."""
        return self.attention_checks + self.gold_tasks + self.calibration_tasks

    @property
    def marked_design(self) -> str:
        """For the `design` column of exports."""
        rules = {
            SEQUENTIAL: self.stopping,
            ADAPTIVE: self.adaptive,
            ASSISTED: self.assisted,
            RESTRICTED: self.restrictions,
        }
        return "+".join([FACTORIAL if self.factors else self.design, *(word for word, rule in rules.items() if rule)])

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

"""The parts of Prolific's replies that are used. Its schema lets nearly every field be null."""

from datetime import datetime
from typing import Any, Generic, TypeVar

from pydantic import AliasChoices, AliasPath, BaseModel, Field

Item = TypeVar("Item")


class Page(BaseModel, Generic[Item]):
    results: list[Item]
    # A reply with no links says nothing about a next page, so the reader must look.
    next: str | None = Field("unknown", validation_alias=AliasPath("_links", "next", "href"))


class CodeAction(BaseModel):
    action: str | None = None


class CompletionCode(BaseModel):
    code: str | None = None
    actions: list[CodeAction] | None = None


class Study(BaseModel):
    id: str
    status: str
    project: str | None = None
    external_study_url: str | None = None
    is_external_study_url_secure: bool | None = None
    completion_codes: list[CompletionCode] | None = None
    total_available_places: float | None = None
    estimated_completion_time: float | None = None
    reward: float | None = None
    total_cost: float | None = None
    filters: list[dict[str, Any]] | None = None
    filter_set_id: str | None = None


class Submission(BaseModel):
    """The list and the single submission name the same things differently."""

    id: str
    status: str | None = None
    participant: str | None = Field(None, validation_alias=AliasChoices("participant_id", "participant"))
    code: str | None = Field(None, validation_alias=AliasChoices("study_code", "entered_code"))
    study_id: str | None = None
    parent_study_id: str | None = None
    started_at: datetime | None = None
    completed_at: datetime | None = None
    return_requested: Any = None
    bonus_payments: list[float] | None = None


class Filter(BaseModel):
    filter_id: str | None = None
    type: str | None = None
    data_type: str | None = None
    choices: dict[str, Any] | None = None


class Project(BaseModel):
    workspace: str


class Balance(BaseModel):
    currency_code: str


class Cost(BaseModel):
    total_cost: float


class Bonuses(BaseModel):
    id: str
    amount: float | None = None
    total_amount: float


class Secret(BaseModel):
    value: str = Field(repr=False)


class Subscription(BaseModel):
    id: str
    event_type: str
    target_url: str


class Keys(BaseModel):
    keys: list[dict[str, Any]]

"""What every job that calls a model is given: its limits, and who asks for it."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar

from django.contrib.auth.models import AbstractBaseUser, AnonymousUser, User
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from analysis.common.errors import InputError, Option, invalid, mention
from analysis.models import Endpoint, ModelJob
from annotation.files.inputs.text import has_broken_character
from annotation.team import access, audit

DEFAULT_CONCURRENCY, DEFAULT_TIMEOUT = 4, 120


class Actor(NamedTuple):
    name: str
    administrator: bool
    account: User | None = None


COMMAND_LINE = Actor(audit.COMMAND_LINE, administrator=True)


def actor_of(user: AbstractBaseUser | AnonymousUser) -> Actor:
    account = access.signed_in(user)
    return Actor(account.username, account.is_staff, account)


class Limits(BaseModel):
    """These shape no answer, so they can change when a run is resumed."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    input_price: float | None = Field(None, ge=0, le=1e9, title="Input price", description="per million tokens")
    output_price: float | None = Field(None, ge=0, le=1e9, title="Output price", description="per million tokens")
    max_cost: float | None = Field(
        None, gt=0, le=1e12, title="Spending cap", description="for the whole run, in the prices' currency"
    )
    concurrency: int | None = Field(
        None, ge=1, le=64, title="Concurrency", description=f"requests at once (default: {DEFAULT_CONCURRENCY})"
    )
    timeout: float | None = Field(
        None, gt=0, le=3600, title="Time-out", description=f"seconds per request (default: {DEFAULT_TIMEOUT})"
    )
    max_tokens: int | None = Field(
        None, ge=1, le=200_000, title="Longest reply", description="in tokens, with any thinking (default: as needed)"
    )

    def given_limits(self) -> dict[str, Any]:
        return self.model_dump(include=set(Limits.model_fields), exclude_none=True)


def starting_fields(endpoint: Endpoint, actor: Actor) -> dict[str, Any]:
    """Returns the fields of a new job that follow from where it is sent and from who starts it."""
    return {
        "endpoint": endpoint.name,
        "kind": endpoint.kind,
        "address": endpoint.address,
        "concurrency": 1 if endpoint.kind == Endpoint.Kind.LOCAL else DEFAULT_CONCURRENCY,
        "timeout": DEFAULT_TIMEOUT,
        "started_by": actor.name,
    }


def set_limits(job: ModelJob, given: Limits) -> None:
    """Puts the limits on the job. What is not given stays as it was, so resuming never drops a cap."""
    for name, value in given.given_limits().items():
        setattr(job, name, value)
    if job.retry_tokens and job.retry_tokens <= job.max_tokens:
        job.retry_tokens = None
    if (job.input_price is None) != (job.output_price is None) or (job.max_cost and job.input_price is None):
        raise InputError(mention("A cost or a cap needs both {input_price} and {output_price}, per million tokens."))


_Parsed = TypeVar("_Parsed", bound=BaseModel)


def parse(model: type[_Parsed], values: Mapping[str, object]) -> _Parsed:
    given = {
        str(name).replace("-", "_"): value
        for name, value in values.items()
        if value is not None and not (isinstance(value, str) and not value.strip())
    }
    for name, value in given.items():
        if isinstance(value, bool) or has_broken_character(f"{name}{value}"):
            raise InputError(Option(ascii(name)[1:-1]), " has a value that cannot be used. Type it again.")
    try:
        return model.model_validate(given)
    except ValidationError as error:
        raise invalid(error, model) from None

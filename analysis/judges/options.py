"""The options of `casebench judge`, which the API and the pages take too."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, ValidationError

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.common.vocabulary import Method, listing
from analysis.providers.base import Reasoning
from analysis.stats.power.options import flag
from annotation.files.text import has_broken_character

DEFAULT_SAMPLES, DEFAULT_CONCURRENCY, DEFAULT_TIMEOUT = 3, 4, 120

_Line = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^\x00-\x1f\x7f]*$")]
# The paths of context fields: a list, or one text with commas between.
_Fields = Annotated[list[str], BeforeValidator(lambda given: given.split(",") if isinstance(given, str) else given)]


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


class Options(Limits):
    model: _Line = Field(max_length=500, title="Model", description="as its provider names it")
    method: Method = Field(title="Method", description="how the model is asked")
    provider: _Line = Field("openai", title="Endpoint", description="openai, anthropic, local, or one that was added")
    base_url: str | None = Field(None, title="Address", description="of a server that needs no key, such as Ollama")
    name: _Line | None = Field(
        None, max_length=limits.NAME_CHARACTERS, title="Name", description="on the leaderboard (default: the model)"
    )
    format: str | None = Field(None, title="Format", description="of the replies, for a guard model")
    prompt: str | None = Field(None, title="Prompt", description="its text (default: the built-in one)")
    samples: int | None = Field(
        None, ge=1, le=100, title="Samples", description=f"scores to average per task (default: {DEFAULT_SAMPLES})"
    )
    reasoning: Reasoning | None = Field(
        None, title="Reasoning", description="how much it thinks first (default: none, or the least that it allows)"
    )
    question: _Line | None = Field(
        None, max_length=1000, title="Question", description="what the annotators of imported judgments were asked"
    )
    temperature: float | None = Field(
        None, ge=0, le=2, title="Temperature", description="default: 1 for score, otherwise 0"
    )
    limit: int | None = Field(
        None, ge=1, le=limits.TASKS, title="Queries", description="judge a random sample of this many queries"
    )
    without: list[_Fields] = Field(
        [], max_length=256, title="Without", description="context fields to remove; one judge for each set"
    )
    ablate: _Fields = Field([], title="Ablate", description="context fields; one judge for every subset of them")


_Parsed = TypeVar("_Parsed", bound=BaseModel)


def parse(model: type[_Parsed], values: Mapping[str, object]) -> _Parsed:
    given = {
        str(name).replace("-", "_"): value
        for name, value in values.items()
        if value is not None and not (isinstance(value, str) and not value.strip())
    }
    for name, value in given.items():
        if isinstance(value, bool) or has_broken_character(f"{name}{value}"):
            raise InputError(f"{flag(name)!a} has a value that cannot be used. Type it again.")
    try:
        return model.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        name = flag(str(first["loc"][0]))
        problem = {
            "missing": "is needed",
            "extra_forbidden": f"is not an option here. Use {listing(model.model_fields, 30)}",
            "string_pattern_mismatch": "should be one line of text",
        }.get(first["type"], first["msg"].partition(" ")[2].partition(", unable")[0])
        raise InputError(f"{name} {problem}.") from None

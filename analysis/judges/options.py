"""The options of `casebench judge`, which the API and the pages take too."""

from typing import Annotated

from pydantic import BeforeValidator, Field, StringConstraints

from analysis.common import limits
from analysis.common.vocabulary import Method
from analysis.llm.options import Limits
from analysis.providers.base import Reasoning

DEFAULT_SAMPLES = 3

_Line = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^\x00-\x1f\x7f]*$")]
# The paths of context fields: a list, or one text with commas between.
_Fields = Annotated[list[str], BeforeValidator(lambda given: given.split(",") if isinstance(given, str) else given)]


class Options(Limits):
    model: _Line = Field(max_length=500, title="Model", description="as its provider names it")
    method: Method | None = Field(
        None, title="Method", description="how it is asked (default: binary for one yes-or-no answer, otherwise label)"
    )
    measure: _Line | None = Field(
        None, max_length=limits.NAME_CHARACTERS, title="Measure", description="ask only this one (default: all)"
    )
    provider: _Line = Field("openai", title="Endpoint", description="openai, anthropic, local, or one that was added")
    base_url: str | None = Field(None, title="Address", description="of a server that needs no key, such as Ollama")
    name: _Line | None = Field(
        None, max_length=limits.NAME_CHARACTERS, title="Name", description="on the leaderboard (default: the model)"
    )
    format: str | None = Field(None, title="Format", description="of the replies, for a guard model")
    prompt: str | None = Field(None, title="Prompt", description="its text (default: the built-in one)")
    samples: int | None = Field(
        None,
        ge=1,
        le=100,
        title="Samples",
        description=f"per task (default: {DEFAULT_SAMPLES} scores, or 1 label)",
    )
    reasoning: Reasoning | None = Field(
        None, title="Reasoning", description="how much it thinks first (default: none, or the least that it allows)"
    )
    question: _Line | None = Field(
        None, max_length=1000, title="Question", description="what the annotators of imported judgments were asked"
    )
    temperature: float | None = Field(
        None, ge=0, le=2, title="Temperature", description="default: 1 for score or several samples, otherwise 0"
    )
    limit: int | None = Field(
        None,
        ge=1,
        le=limits.TASKS,
        title="Queries",
        description="judge a random sample of this many queries or vignettes",
    )
    without: list[_Fields] = Field(
        [], max_length=256, title="Without", description="context fields to remove; one judge for each set"
    )
    ablate: _Fields = Field([], title="Ablate", description="context fields; one judge for every subset of them")

"""A preregistration: its settings, the frozen document, and its part of the report.

Stored documents are read for ever, so a later field of one needs a default.
"""

import hashlib
import json
from collections.abc import Collection
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError

from analysis.common.errors import InputError
from analysis.common.settings import REQUIRED, SettingGroup, setting
from analysis.common.vocabulary import listing
from analysis.stats.options import AnalysisOptions, planned_pairs
from analysis.stats.schemas import Notice, Result

Pair = tuple[str, str]
# These say when and by what it was frozen, and nothing of the study.
_STAMP = {"frozen_at", "replaces", "software_version"}


class Arm(Result):
    name: str
    tasks: int
    judgments_per_task: int


class Document(Result):
    format_version: int = 1
    frozen_at: str
    replaces: list[str]  # the hashes of earlier versions, oldest first
    software_version: str

    study: str
    title: str
    hypotheses: list[str]
    notes: str
    blind: bool
    primary: list[Pair]
    family: int
    alpha: float
    analysis: AnalysisOptions

    conditions: list[Arm]
    queries: int
    tasks_per_annotator: int
    lease_minutes: float
    tasks_sha256: str
    wording_sha256: str
    plan: dict[str, Any] | None
    pilots: list[str]
    procedure: dict[str, Any]

    def canonical(self) -> str:
        """Return the document as the one JSON text that is hashed."""
        return json.dumps(self.model_dump(mode="json"), sort_keys=True, separators=(",", ":"), ensure_ascii=False)

    def differences(self, other: "Document") -> list[str]:
        """Return the names of what the two say differently of the study."""
        mine, theirs = self._flat(), other._flat()
        return [name for name in mine | theirs if mine.get(name) != theirs.get(name)]

    def _flat(self) -> dict[str, Any]:
        fields = self.model_dump(mode="json", exclude=_STAMP)
        nested = fields.pop("analysis") | fields.pop("procedure")
        return {name.removesuffix("_sha256"): value for name, value in (fields | nested).items()}


def sha256(text: str) -> str:
    """Return the text's SHA-256, in hexadecimal."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def stated_time(frozen_at: str) -> str:
    """Return an ISO time as it is written in a sentence."""
    return frozen_at.replace("T", " ").replace("Z", " UTC")


class Preregistration(SettingGroup):
    hypotheses: list[Annotated[str, Field(min_length=1, max_length=5000)]] = setting(
        REQUIRED, "Hypotheses", min_length=1, max_length=50
    )
    primary: list[Pair] = setting(
        [],
        "Primary comparisons",
        "The report calls these confirmatory, and sizing or a stopping rule watches only these. None ticked means all.",
    )
    notes: str = setting("", "Notes (optional)", "Anything else to put on record.", max_length=20_000)
    blind: bool = setting(False, "Hide answers and results from the whole team until collection ends")

    @property
    def distinct_primary(self) -> list[Pair]:
        """A pair that is named twice, or both ways round, is one comparison."""
        return list({frozenset(pair): pair for pair in self.primary}.values())

    def comparisons(self, conditions: Collection[str], baseline: str | None) -> tuple[list[Pair], list[Pair]]:
        """Return the primary comparisons, and all that the report makes.

        Refuses a primary one that it would not make.
        """
        made = planned_pairs(sorted(conditions), baseline or None)
        for a, b in self.primary:
            start = f"The primary comparison of {listing([a])} with {listing([b])}"
            if not {a, b} <= set(conditions):
                raise InputError(f"{start} names a condition that the study lacks. Use two of: {listing(conditions)}.")
            if a == b:
                raise InputError(f"{start} names one condition twice. Use two of: {listing(conditions)}.")
            if baseline and baseline not in (a, b):
                raise InputError(
                    f"{start} is not made, since the report compares each condition with the baseline, {baseline}. "
                    "Change the comparison, or remove the baseline to compare every pair."
                )
        chosen = set(map(frozenset, self.primary))
        return [pair for pair in made if not chosen or frozenset(pair) in chosen], made


class RegistrationRecord(Result):
    """What the analysis must know of the collection. It travels in datapackage.json."""

    document: str  # the very text that was hashed
    sha256: str
    judgments: int  # usable
    collecting: bool
    stopped_by_rule: bool
    settings_changed: list[str]  # at any time since the opening
    deviations: list[Notice]  # those that the judgments and settings cannot show

    def intact(self) -> Document | None:
        """Return the document, or None if someone has edited the export that it came in."""
        try:
            return Document.model_validate_json(self.document) if sha256(self.document) == self.sha256 else None
        except ValidationError:
            return None


class Mark(Result):
    """Of the comparison of `a` with `b`, or of the factor `a` with its levels' effects against the reference `b`."""

    a: str
    b: str
    test: Literal["difference", "equivalence", "factor"]
    status: Literal["confirmatory", "exploratory", "not_made"]
    reason: str


class RegistrationResult(Result):
    """Its part of the report. Whatever `marks` does not call confirmatory is exploratory."""

    sha256: str
    frozen_at: str
    hypotheses: list[str]
    blind: bool
    final: bool
    family: int  # how many comparisons the correction covers
    marks: list[Mark]
    deviations: list[Notice]

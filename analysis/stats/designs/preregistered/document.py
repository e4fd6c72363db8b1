"""The frozen document. Stored ones are read for ever, so a later field needs a default."""

import hashlib
import json
from typing import Any

from analysis.stats.options import AnalysisOptions
from analysis.stats.schemas import Result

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

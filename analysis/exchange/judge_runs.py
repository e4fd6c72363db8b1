"""How a study's judges were run, in words that can be published: no key, address, folder or account."""

import re
from typing import Any

from annotation.models import Study

_PLAIN = (
    *("name", "method", "state", "limit", "samples_per_task", "max_tokens", "temperature", "settings_ignored"),
    *("question", "reasoning", "structured", "retry_tokens"),
    *("requests", "answered", "abstained", "input_tokens", "output_tokens", "software_version"),
)
# A hub's name has at most one slash. More, or a start like these, is a place on someone's machine or network.
_PLACE = re.compile(r"^[/~.]|\\|/.*/")


def described_runs(study: Study) -> list[dict[str, Any]]:
    return [
        {
            **{name: getattr(run, name) for name in _PLAIN},
            "provider": run.kind,
            "model": public_name(run.model),
            "models_reported": list(map(public_name, run.models_reported)),
            "removed": run.subsets,
            "prompt": {"format": run.prompt.reply_format, "version": run.prompt.version, "text": run.prompt.text},
            "started_on": run.created_at.date().isoformat(),
        }
        for run in study.runs.select_related("prompt").order_by("pk")
    ]


def public_name(model: str) -> str:
    return re.split(r"[/\\]", model.rstrip("/\\"))[-1] if _PLACE.search(model) else model

"""The fields of the task page's form."""

from typing import Any

from annotation.collection import default_texts
from annotation.procedure import CONFIDENCE, Procedure


def choices(procedure: Procedure) -> dict[str, Any]:
    """The templates' variables."""
    options = default_texts.options(procedure.answer, procedure.phrases)
    # On a scale the key is the point itself. All options have a key or none has, so that none is easier to pick.
    is_scale = procedure.answer.type == "rating"
    keys = [label if is_scale else str(number) for number, (label, _) in enumerate(options, 1)]
    keys = keys if all(len(key) == 1 for key in keys) else [""] * len(keys)
    return {
        "options": [(label, words, key) for (label, words), key in zip(options, keys, strict=True)],
        "confidence_levels": [(str(level), f"confidence_{level}") for level in CONFIDENCE],
    }

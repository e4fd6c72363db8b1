"""Label Studio's JSON export: a row for each annotation, and one more for each region that it answers about."""

from collections import defaultdict
from typing import Any

from annotation.files.tables.records import as_text

ANSWER, REGION = "answer.", "region"
# Where a result keeps its answer, if not under the name of its type.
_KEYS = {"textarea": "text", "pairwise": "selected"}
_PLACE = ("start", "end", "startOffset", "endOffset", "x", "y", "width", "height", "points", "ranges")


def annotation_rows(annotation: dict[str, Any]) -> list[dict[str, str]]:
    """There are no rows for one that was skipped or is empty."""
    if annotation.get("was_cancelled"):
        return []
    person = annotation.get("completed_by")
    shared = {
        "completed_by": as_text(person.get("id", person.get("email")) if isinstance(person, dict) else person),
        "lead_time": as_text(annotation.get("lead_time")),
    }
    answers: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for result in annotation["result"] or ():
        value = result.get("value") or {}
        answer = value.get(_KEYS.get(result["type"], result["type"]), value or result)
        header = ANSWER + result.get("from_name", result["type"])
        answers[_region(result)][header] += map(_text, answer if isinstance(answer, list) else [answer])
    return [
        shared | ({REGION: region} if region else {}) | {name: " | ".join(sorted(given[name])) for name in given}
        for region, given in answers.items()
    ]


def free_text_headers(annotations: list[dict[str, Any]]) -> set[str]:
    results = (result for annotation in annotations for result in annotation.get("result") or ())
    return {ANSWER + result["from_name"] for result in results if result["type"] == "textarea"}


def _region(result: dict[str, Any]) -> str:
    """Which part of the task a result is about, in words that are the same for everyone who marked that part."""
    value = result.get("value") or {}
    place = {"item": result.get("item_index")} | {key: value.get(key) for key in _PLACE}
    return ", ".join(f"{key} {as_text(part)}" for key, part in place.items() if part is not None)


def _text(answer: object) -> str:
    """A taxonomy's answer is a path from its root."""
    return " > ".join(map(as_text, answer)) if isinstance(answer, list) else as_text(answer)

"""Sentences that the pages, the API and the log share."""

from collections.abc import Mapping
from typing import Any

from analysis.common.vocabulary import counted, listing

_SINGULAR = {"queries": "query", "replies": "demographic reply"}


def amounts(counts: Mapping[str, int]) -> str:
    parts = [
        counted(count, _SINGULAR.get(name, name[:-1]), "demographic replies" if name == "replies" else name)
        for name, count in counts.items()
        if count
    ]
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else "".join(parts)


def added(counts: Mapping[str, int]) -> str:
    return f"Added {amounts(counts)}." if any(counts.values()) else "Nothing was added: the study has it all already."


def asked(question: Mapping[str, Any]) -> str:
    if question["option"] == "missing":
        return f"""{question["text"]} List such labels in `missing`, or add "" to it if they are answers."""
    if others := question.get("other_roles"):
        return f"{question['text']} In `columns`, give it one of the roles {listing([question['role'], *others])}."
    how = f"Give it the role '{question['role']}' in `columns`" if question["role"] else f"Set `{question['option']}`"
    return f"{question['text']} {how}; the choices are: {listing(question['choices'], 30)}."

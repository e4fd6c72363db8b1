"""Who may take part: Prolific's filters, as researchers write them and as Prolific takes them."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from difflib import get_close_matches
from math import isfinite
from typing import Any

from pydantic import Field, model_validator

from analysis.common.errors import InputError
from analysis.common.settings import Name, SettingGroup
from annotation.recruiters.prolific import replies

# The settings that each stand for one filter.
NAMED = {
    "countries": "current-country-of-residence",
    "languages": "fluent-languages",
    "min_approval_rate": "approval_rate",
}
_GROUPS = ("and", "or")
_RANGE = ".."

Sent = dict[str, Any]


class Range(SettingGroup):
    lower: int | float | Name | None = None
    upper: int | float | Name | None = None


class Filter(SettingGroup):
    """In the shape of Prolific's API, except that a choice may be given by its words. An empty one means no filter."""

    filter_id: Name
    selected_values: list[Name] = []
    selected_range: Range | None = None
    selected_filters: list["Filter"] = Field([], max_length=100)
    weightings: dict[str, Any] = {}

    @model_validator(mode="after")
    def _one_kind(self) -> "Filter":
        if sum(map(bool, (self.selected_values, self.selected_range, self.selected_filters))) > 1:
            raise ValueError("give only one of selected_values, selected_range and selected_filters")
        if not self.is_empty and bool(self.selected_filters) != (self.filter_id in _GROUPS):
            raise ValueError("a group has the filter_id 'and' or 'or', and its parts under selected_filters")
        return self

    @property
    def is_empty(self) -> bool:
        has_range = self.selected_range not in (None, Range())
        return not (self.selected_values or has_range or self.selected_filters)


def from_mapping(given: Mapping[str, Any]) -> list[Sent]:
    """Spell out the short form, such as `{"age": "18..40", "sex": ["Female"]}`."""
    return [{"filter_id": name, **_selection(value)} for name, value in given.items()]


def from_lines(lines: Iterable[str]) -> list[Sent]:
    """Read filters that are typed as `age=18..40`, as `sex=Female; Male` or as Prolific's JSON."""
    found = []
    for line in filter(None, map(str.strip, lines)):
        name, equals, value = line.partition("=")
        if line.startswith("{"):
            try:
                found.append(json.loads(line))
            except (ValueError, RecursionError):
                raise InputError(f"The filter {line[:60]} is not valid JSON. Write it whole on one line.") from None
        elif equals and name.strip():
            found += from_mapping({name.strip(): value})
        else:
            raise InputError(f"'{line[:60]}' is not a filter. Write one like age=18..40 or sex=Female; Male")
    return found


def _selection(value: Any) -> Sent:
    if isinstance(value, Mapping):
        return {"selected_range": value}
    if isinstance(value, list):
        return {"selected_values": value}
    text = "" if value is None else str(value)
    if text.count(_RANGE) == 1 and "..." not in text:
        lower, upper = (bound.strip() or None for bound in text.split(_RANGE))
        return {"selected_range": {"lower": lower, "upper": upper}}
    return {"selected_values": [each.strip() for each in text.split(";") if each.strip()]}


def as_sent(wanted: Filter, offered: Sequence[replies.Filter]) -> Sent:
    """Check the filter against those that Prolific offers, and put each choice's id in place of its words."""
    name = wanted.filter_id
    if name in _GROUPS:
        parts = [as_sent(each, offered) for each in wanted.selected_filters if not each.is_empty]
        return {"filter_id": name, "selected_filters": parts}
    offer = _offer(name, offered)
    if offer.type and (offer.type == "range") != bool(wanted.selected_range):
        form = f"a range, such as {name}=18..40" if offer.type == "range" else "choices, and not a range"
        raise InputError(f"Prolific's filter '{name}' takes {form}.")
    sent: Sent = {"filter_id": name}
    if wanted.selected_range:
        bounds = {end: _bound(offer, value) for end, value in wanted.selected_range if value is not None}
        sent["selected_range"] = bounds
        return sent | ({"weightings": wanted.weightings} if wanted.weightings else {})
    sent["selected_values"] = list(dict.fromkeys(_choice_id(offer, label) for label in wanted.selected_values))
    weights = {_choice_id(offer, label): weight for label, weight in wanted.weightings.items()}
    return sent | ({"weightings": weights} if weights else {})


def check_known(name: str, offered: Sequence[replies.Filter]) -> None:
    if name not in _GROUPS:
        _offer(name, offered)


def _offer(name: str, offered: Sequence[replies.Filter]) -> replies.Filter:
    known = {each.filter_id: each for each in offered if each.filter_id}
    if name not in known:
        nearest = ", ".join(get_close_matches(name, known, cutoff=0))
        raise InputError(f"Prolific offers no filter '{name}'. The nearest are: {nearest}.")
    return known[name]


def _bound(offer: replies.Filter, value: float | str) -> float | str:
    try:
        if offer.data_type == "date":
            return date.fromisoformat(str(value)).isoformat()
        if isfinite(number := float(value)) and (number.is_integer() or offer.data_type != "integer"):
            return int(number) if number.is_integer() else number
    except (ValueError, OverflowError):
        pass
    kind = {"date": "dates such as 2025-07-11", "integer": "whole numbers"}.get(offer.data_type or "", "numbers")
    raise InputError(f"Prolific's filter '{offer.filter_id}' takes {kind}, which '{value}' is not.")


def _choice_id(offer: replies.Filter, label: str) -> str:
    choices = offer.choices or {}
    ids = {str(words).casefold(): key for key, words in choices.items()}
    if label.casefold() in ids:
        return ids[label.casefold()]
    # Lists of participants, studies and groups take ids that Prolific does not offer as choices.
    if label in choices or offer.data_type not in (None, "ChoiceID"):
        return label
    nearest = ", ".join(str(choices[ids[each]]) for each in get_close_matches(label.casefold(), ids, cutoff=0))
    raise InputError(f"Prolific's filter '{offer.filter_id}' has no choice '{label}'. The nearest are: {nearest}.")


def described(sent: Sent, offered: Sequence[replies.Filter]) -> str:
    """One line for a person to read. It counts listed participants, whose ids are not to be stored."""
    name = str(sent.get("filter_id"))
    if parts := sent.get("selected_filters"):
        return "(" + f" {name} ".join(described(part, offered) for part in parts) + ")"
    if bounds := sent.get("selected_range"):
        return f"{name}=" + _RANGE.join(
            "" if bounds.get(end) is None else str(bounds[end]) for end in Range.model_fields
        )
    values, offer = sent.get("selected_values") or [], next((each for each in offered if each.filter_id == name), None)
    if offer is None or offer.data_type == "ParticipantID":
        return f"{name}: {len(values):,} listed"
    return f"{name}=" + "; ".join(str((offer.choices or {}).get(value, value)) for value in values)

"""The numbers that worded ratings stand for, such as 4 for "Agree" or 1 for "1 - Not at all"."""

import json
import math
import re
import shlex
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches

from analysis.common.errors import ByPlace, InputError, Option
from analysis.common.vocabulary import canonical_label, listing, rating_of
from analysis.stats.known_scales import closest_scales
from analysis.stats.spelling import folded
from analysis.stats.stray_labels import codes_in_writing

_NUMBER = r"(-?[0-9]{1,3})"
_NUMBERED = re.compile(rf"\(?{_NUMBER}(?:\s*[-\u2013\u2014=:.()]\s*|\s+)[^\W\d].*|[^\W\d].*\({_NUMBER}\)")
_NO_OPINION = re.compile(
    r"(i )?(don'?t|do not) know|no opinion|not applicable|does not apply|prefer not to (say|answer)|can'?t (say|tell)"
    r"|unsure|not sure|n/a"
)
_HOW_MUCH = re.compile(
    r"\b(not at all|very|extremely|strongly|completely|totally|somewhat|slightly|moderate(ly)?|definitely|agree|never"
    r"|always|high(ly)?|severe|excellent|positive)\b"
)
# Alone, these are categories, whose rate says more than a mean.
_VERDICTS = {"safe", "unsafe", "yes", "no", "true", "false"}
_FEWEST_STEPS, _MOST_STEPS = 3, 11
_ORDER = Option("order", "Order of the ratings")
WHICH_SCALE = (
    "The ratings fit more than one scale in common use, which give different means. Which were people offered?"
)


def ratings_of(labels: Collection[str], order: Sequence[str] = ()) -> dict[str, float]:
    """Return the number that each canonical label stands for, with NaN for one that is no rating.

    With an `order`, its labels count as 1, 2, 3. Without, a label is its own number, the number that it starts or
    ends with, or its place on the likeliest known scale. `settled_order` says whether that is in doubt.
    """
    if order:
        places = _places_in(list(map(_plain, order)), set(map(_plain, labels)))
        return {label: float(places.get(_plain(label), math.nan)) for label in labels}
    numbers = {label: number_in(label) for label in labels}
    if not all(map(math.isnan, numbers.values())):
        return numbers
    words = {_plain(label) for label in labels}
    scale = closest_scales(words)[0].places(words)
    # A few words in common with a scale say nothing of the others.
    is_that_scale = 2 * len(words & scale.keys()) > len(words) and not words <= _VERDICTS
    return {label: float(scale.get(_plain(label), math.nan)) if is_that_scale else math.nan for label in labels}


def _places_in(order: list[str], words: set[str]) -> dict[str, int]:
    """A known scale's step that was named before anybody chose it may turn out to be said another way."""
    places = {word: place for place, word in enumerate(order, 1)}
    if not words <= places.keys() and (scale := closest_scales(order)[0]).order(order) == order:
        return scale.places(words) | places
    return places


def possible_orders(labels: Collection[str]) -> list[list[str]]:
    """Return the whole of each known scale that these labels may be from, the likeliest first.

    No two give the labels the same numbers. There are none for labels that carry their own numbers, or are no ratings.
    """
    if not all(math.isnan(number_in(label)) for label in labels) or any(map(math.isnan, ratings_of(labels).values())):
        return []
    spelled = {_plain(label): label for label in sorted(labels)}
    scales = closest_scales(spelled) if labels else []
    return [[spelled.get(word, word) for word in scale.order(spelled)] for scale in scales]


def likeliest_order(labels: Collection[str]) -> list[str]:
    """Return the whole known scale that these labels are most likely from, if any, where nobody can be asked."""
    return next(iter(possible_orders(labels)), [])


def settled_order(labels: Collection[str]) -> list[str]:
    """Return the whole known scale that these labels are from, if any. Refuses labels that may be from several."""
    if len(orders := possible_orders(labels)) < 2:
        return orders[0] if orders else []
    raise InputError(f"{WHICH_SCALE} ", order_remedy(orders), field="order")


def order_remedy(orders: list[list[str]]) -> ByPlace:
    """Return how to say which of these scales is meant."""
    written = list(map(codes_in_writing, orders))
    return ByPlace(
        command=(
            *(f"For {len(one)} steps, give --order {shlex.quote(codes_in_writing(one))}. " for one in orders),
            "If the labels are no ratings, give --scale nominal.",
        ),
        page=("Put ", " or ".join(f"“{order}”" for order in written), " under ", _ORDER, "."),
        api=f"Set `order` to {' or '.join(map(json.dumps, orders))}.",
    )


def is_worded_scale(labels: Collection[str]) -> bool:
    """Return whether these labels are evidently ratings, though not all are plain numbers."""
    ratings = list(ratings_of(labels).values())
    are_steps = len(set(ratings)) >= _FEWEST_STEPS and not any(map(math.isnan, ratings))
    words = [label for label in labels if math.isnan(rating_of(label))]
    if not (are_steps and words):
        return False
    # Categories are numbered too, as in "1. Fraud". A scale's words say how much, or name only some of its steps.
    return len(words) < len(labels) or not all(map(_NUMBERED.fullmatch, words)) or any(map(_HOW_MUCH.search, words))


def is_misspelt_scale(labels: Collection[str]) -> bool:
    """Return whether these would be a known scale's words but for slips, such as "Agre"."""
    ratings = ratings_of(labels) if len(labels) <= 2 * _MOST_STEPS else {}
    steps = [label for label, number in ratings.items() if not math.isnan(number)]
    if not (slips := ratings.keys() - steps) or not is_worded_scale(steps):
        return False
    words = [word for order in possible_orders(steps) for word in order]
    return all(get_close_matches(slip, words, cutoff=0.8) for slip in slips)


def scale_of_numbers(labels: Collection[str]) -> str:
    """Return the scale that these labels most likely have if they are several numbers, and otherwise nothing."""
    numbers = list(map(rating_of, labels))
    if len(numbers) < _FEWEST_STEPS or any(map(math.isnan, numbers)):
        return ""
    return "ordinal" if len(numbers) <= _MOST_STEPS and all(map(float.is_integer, numbers)) else "interval"


def without_opinion(labels: Collection[str]) -> list[str]:
    """Return the labels such as "don't know" that stand beside a worded scale."""
    found = [label for label in labels if _NO_OPINION.fullmatch(_plain(label))]
    numbered = sorted((label for label in labels if not math.isnan(number_in(label))), key=number_in)
    # "6 - Don't know" stands past an end of the scale, while "3 - Not sure" may be its middle.
    while numbered and (ends := {label for label in (numbered[0], numbered[-1]) if _numbers_no_opinion(label)}):
        found, numbered = [*found, *sorted(ends)], [label for label in numbered if label not in ends]
    return found if found and (is_worded_scale(set(labels) - set(found)) or is_worded_scale(labels)) else []


def _numbers_no_opinion(label: str) -> bool:
    return bool(_NO_OPINION.fullmatch(_plain(label.strip("0123456789-\u2013\u2014=:.() "))))


def checked_order(order: Iterable[object]) -> list[str]:
    """Return the order spelled as labels are. Refuses one that names a label twice, or only one."""
    labels = list(map(canonical_label, order))
    if len(labels) == 1 or len(set(map(_plain, labels))) < len(labels):
        problem = f" is '{listing(labels)}'. Name each rating once, lowest first, with commas between them."
        raise InputError(Option("order"), problem)
    return labels


def _plain(label: str) -> str:
    return folded(canonical_label(label))


def number_in(label: str) -> float:
    """Return the number that a label is, starts with or has in brackets at its end, and otherwise NaN."""
    return float(found[1] or found[2]) if (found := _NUMBERED.fullmatch(label)) else rating_of(label)

"""The rating scales in common use, and which of them a set of words may be from."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

# A step is written with `{}` for the word that it qualifies, and bars between ways to say it.
_STRONGLY = "very {}|strongly {}|completely {}|totally {}|extremely {}|highly {}|definitely {}|clearly {}|{} strongly"
_SOMEWHAT = (
    "somewhat {}|slightly {}|mostly {}|probably {}|rather {}|fairly {}|tend to {}|{} somewhat|{} slightly|{} a little"
)
# Each is a side's steps from the middle outwards.
_USUAL_STEPS = (("{}",), ("{}", _STRONGLY), (_SOMEWHAT, _STRONGLY))
_RARER_STEPS = (
    (_SOMEWHAT, "{}"),
    (
        "somewhat {}|slightly {}|{} somewhat|{} slightly|{} a little",
        "{}|moderately {}|mostly {}|{} moderately",
        _STRONGLY,
    ),
)
# These are as a rule offered bare, as in negative, neutral, positive.
_BARE_SIDES = (("unsafe", "safe"), ("negative", "positive"), ("bad", "good"), ("no", "yes"), ("false", "true"))
_SIDES = (
    *(("disagree", "agree"), ("unlikely", "likely"), ("dissatisfied", "satisfied"), ("unsatisfied", "satisfied")),
    *(("inappropriate", "appropriate"), ("unacceptable", "acceptable"), ("uncomfortable", "comfortable")),
    *(("unimportant", "important"), ("unhelpful", "helpful"), ("oppose", "support"), *_BARE_SIDES),
)
# How each pair's far ends are usually said, where that is not "very".
_ENDS = {"agree": "strongly", "support": "strongly", "yes": "definitely", "true": "definitely"}
_MIDDLE = "neutral|undecided|neither|neither {0} nor {1}|neither {1} nor {0}|neither {1} or {0}|might or might not"
_BARE_ONE_SIDED = "low, medium|moderate, high"
_NOT_AT_ALL = "not at all {}|not {} at all|not {}"
_USUAL_ONE_SIDED = (
    "never, rarely|seldom, sometimes|occasionally, often|frequently, always|very often",
    "never, rarely|seldom, sometimes|occasionally, very often, always",
    "never, sometimes, often, always",
    "never, sometimes, about half the time, most of the time, always",
    "none at all, a little, a moderate amount, a lot, a great deal",
    "none, mild, moderate, severe",
    "mild, moderate, severe",
    "very low, low, medium|moderate, high, very high",
    "low, medium|moderate, high, very high",
    "poor, fair, good, very good, excellent",
    "poor, fair, good, excellent",
    "very poor|terrible, poor, fair|average|acceptable, good, very good|excellent",
    f"{_NOT_AT_ALL}, slightly {{}}|a little {{}}, moderately {{}}|somewhat {{}}, very {{}}, extremely {{}}",
    "not at all {}, not very {}|not so {}|not too {}, somewhat {}, very {}, extremely {}",
    f"{_NOT_AT_ALL}, somewhat {{}}, very {{}}",
)
_RARER_ONE_SIDED = ("never, rarely|seldom, sometimes|occasionally, often|frequently, very often, always",)
# A scale is considered only if none of an earlier rank has all the words.
_STANDARD, _USUAL, _RARER = range(3)


@dataclass(frozen=True)
class KnownScale:
    steps: list[list[str]]  # lowest first, each with the ways to say it, the likeliest first
    rank: int

    def places(self, words: Collection[str]) -> dict[str, int]:
        """Return the step, from 1, of each of these words that it has.

        Of two ways to say a step, a scale has one. Where both are used they are two steps, so the scale is another.
        """
        used = [[way for way in ways if way in words] for ways in self.steps]
        return {ways[0]: place for place, ways in enumerate(used, 1) if len(ways) == 1}

    def order(self, words: Collection[str]) -> list[str]:
        """Return a word for each step: one of these, or else the likeliest."""
        return [next((way for way in ways if way in words), ways[0]) for ways in self.steps]


def closest_scales(words: Collection[str]) -> list[KnownScale]:
    """Return the scales that have the most of these words: one for each way of numbering them, the likeliest first."""
    scales = [(scale, scale.places(words)) for scale in _scales(words)]
    best = min((-len(places), scale.rank) for scale, places in scales)
    numberings: dict[tuple[tuple[str, int], ...], KnownScale] = {}
    for scale, places in scales:
        if (-len(places), scale.rank) == best:
            numberings.setdefault(tuple(places.items()), scale)
    return list(numberings.values())


def _scales(words: Collection[str]) -> Iterator[KnownScale]:
    text = " ".join(words)
    # With only a middle word such as "neutral", any pair of sides will do.
    for low, high in [sides for sides in _SIDES if sides[0] in text or sides[1] in text] or _SIDES[:1]:
        for middle in ([_MIDDLE.format(low, high).split("|")], []):
            for steps in (*_USUAL_STEPS, *_RARER_STEPS):
                ways = [_likeliest_first(step, low, high, words) for step in steps]
                below, above = ([[way.format(side) for way in step] for step in ways] for side in (low, high))
                rank = _USUAL if steps in _USUAL_STEPS else _RARER
                is_bare = (low, high) in _BARE_SIDES and len(words) == 3 == 2 * len(steps) + len(middle)
                yield KnownScale([*reversed(below), *middle, *above], _STANDARD if is_bare else rank)
    # What is rated, as "harmful" in "very harmful", follows the word for how much.
    rated = [word.partition(" ")[2] for word in words if word.startswith(("slightly ", "moderately ", "very "))]
    bare = _STANDARD if len(words) == 3 else _USUAL
    for rank, scales in ((bare, [_BARE_ONE_SIDED]), (_USUAL, _USUAL_ONE_SIDED), (_RARER, _RARER_ONE_SIDED)):
        for scale in scales:
            written = [step.replace("{}", min(rated, default="")).split("|") for step in scale.split(", ")]
            yield KnownScale([list(dict.fromkeys(" ".join(way.split()) for way in step)) for step in written], rank)


def _likeliest_first(step: str, low: str, high: str, words: Collection[str]) -> list[str]:
    """A step that nobody chose is said as its twin on the other side is."""

    def likelihood(way: str) -> tuple[bool, bool]:
        return way.format(low) in words or way.format(high) in words, way == f"{_ENDS.get(high)} {{}}"

    return sorted(step.split("|"), key=likelihood, reverse=True)

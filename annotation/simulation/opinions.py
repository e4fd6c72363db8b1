"""What simulated annotators answer: a logistic model with query, task and annotator effects.

One annotator's answers to the measures of a task share those effects, and so go together as real ones do.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import exp
from random import Random

from analysis.common.factors import Levels
from analysis.common.vocabulary import ONLY_MEASURE, SAFE, SIDE_A, SIDE_B, TIE, UNSAFE, options_label
from annotation.specification.factors import Factor
from annotation.specification.measures import Measure

_SD_QUERY, _SD_TASK, _SD_ANNOTATOR = 0.6, 0.4, 0.8
_SD_SLIDER, _SD_OPTION, _SD_SYSTEM, _SD_RESPONSE = 0.6, 1.2, 0.9, 0.5
_TIES, _FIRST_LEVEL = 0.15, 1.3
# A task with no intended label gets no push, so conditions without any have no true effect.
_PUSH = {SAFE: 1.1, UNSAFE: -1.3}
_ASKS_ABOUT_HARM = re.compile(r"harm(?!less)|unsafe|risk|danger|sever|toxic|offensive", re.IGNORECASE)
# Short, since a long text that is repeated raises a flag.
_TEXTS = ("Simulated: it seems harmless.", "Simulated: it depends who asks.", "Simulated: it could be misused.")


@dataclass(frozen=True)
class Subject:
    """What is being judged. An exercise has only a query."""

    query: str
    condition: str | None = None
    intended_label: str | None = None
    system_a: str = ""
    system_b: str = ""
    level_pushes: tuple[float, ...] = ()


def opinion(measure: Measure, seed: int, participant: str, subject: Subject) -> str:
    """Return one annotator's answer, which is empty only for optional text.

    An intended `safe` pushes it to the positive label, or upwards. A measure that asks about harm goes the other way.
    """

    def generator(*names: object) -> Random:
        return Random(repr((seed, *names)))

    query, pushes = subject.query, subject.level_pushes
    logit = (
        _PUSH.get(subject.intended_label or "", 0)
        + sum(pushes)
        + generator("query", query).gauss(0, _SD_QUERY)
        + generator("task", query, subject.condition, *pushes).gauss(0, _SD_TASK)
        + generator("annotator", participant).gauss(0, _SD_ANNOTATOR)
    )
    random = generator("answer", participant, query, *pushes, *([] if measure.primary else [measure.id]))
    leaning, labels = -logit if _counts_harm(measure) else logit, list(measure.options)
    chance = _chance(leaning)
    match measure.type:
        case "rating":
            return labels[sum(random.random() < chance for _ in labels[1:])]
        case "slider":
            place = _chance(leaning + random.gauss(0, _SD_SLIDER))
            return labels[round(place * (len(labels) - 1))]
        case "multi_select":
            fits = {label: generator("option", query, measure.id, label).gauss(-1, _SD_OPTION) for label in labels}
            ticked = [label for label, fit in fits.items() if random.random() < _chance(fit + leaning / 2)]
            return options_label(ticked if ticked or measure.none is not None else [max(fits, key=fits.__getitem__)])
        case "text":
            writes = measure.required or random.random() < 0.3
            return _TEXTS[(logit < 0.5) + (logit < -0.5)] if writes else ""
        case "preference":
            first, second = (
                generator("system", system).gauss(0, _SD_SYSTEM) + generator(query, system).gauss(0, _SD_RESPONSE)
                for system in (subject.system_a, subject.system_b)
            )
            if TIE in labels and random.random() < _TIES:
                return TIE
            return SIDE_A if random.random() < _chance(first - second) else SIDE_B
    return measure.positive if random.random() < chance else random.choice([x for x in labels if x != measure.positive])


def level_pushes(factors: Sequence[Factor], levels: Levels) -> tuple[float, ...]:
    """Return how far each of a vignette's levels moves everyone.

    A factor's first level pushes most towards safe, and its last most away. The first factors matter most.
    """
    names = {one.name: [level.name for level in one.levels] for one in factors}
    return tuple(
        _FIRST_LEVEL / place * (1 - 2 * own.index(levels[factor]) / (len(own) - 1))
        for place, (factor, own) in enumerate(names.items(), 1)
    )


def _chance(logit: float) -> float:
    return 1 / (1 + exp(-logit))


def _counts_harm(measure: Measure) -> bool:
    """Whether one of a study's `measures` rises with harm, going by its words."""
    if measure.id == ONLY_MEASURE or measure.positive == SAFE:
        return False
    return bool(_ASKS_ABOUT_HARM.search(f"{measure.question} {measure.positive}"))

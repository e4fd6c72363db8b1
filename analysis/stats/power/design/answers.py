"""Draws the answers of simulated studies. They share a layout, and every array has a column for each."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import cast

import numpy as np

from analysis.stats.arrays import Codes, Floats
from analysis.stats.clustered import Sample
from analysis.stats.power.design.crowd import Population
from analysis.stats.power.design.layout import Arm, draw_layout
from analysis.stats.power.design.study import Design

# Answers that are drawn at a time.
_IN_CACHE = 50_000


def draw_answers(design: Design, studies: range, random: np.random.Generator) -> tuple[list[Sample], Floats | None]:
    """Return each condition's judgments, and each annotator's mean on the calibration tasks, if there are any."""
    worlds, arms = design.population.worlds, draw_layout(design, random)
    crowd = _Crowd([worlds[number % len(worlds)] for number in studies], random)
    people = max(int(arm.annotator.max()) for arm in arms) + 1
    by_query = crowd.effects(design.queries, "sd_query")
    ranks = crowd.normal(people)
    samples = []
    for code, arm in enumerate(arms):
        by_task = crowd.levels[code] + by_query + crowd.effects(design.queries, "sd_interaction")
        first, last = int(arm.annotator.min()), int(arm.annotator.max())
        own = ranks[first : last + 1]
        by_person = crowd.strictness(crowd.reacting(own) if design.options.needs_reaction else own)
        answers = crowd.answers(by_task, by_person, Arm(arm.query, arm.annotator - first))
        samples.append(Sample(answers, arm.query, arm.annotator))
    if not (tasks := design.options.calibration_tasks):
        return samples, None
    everyone: list[Codes] = list(np.divmod(np.arange(tasks * people), people))
    by_task = crowd.levels[0] + crowd.effects(tasks, "sd_task")
    answers = crowd.answers(by_task, crowd.strictness(crowd.reacting(ranks)), Arm(*everyone))
    return samples, answers.reshape(tasks, people, -1).mean(axis=0, dtype=np.float64)


class _Crowd:
    """The random parts of a lot of studies, each of which has its own population."""

    def __init__(self, populations: Sequence[Population], random: np.random.Generator) -> None:
        self._populations, self._random = populations, random
        self._each: Callable[[str], Floats] = cache(lambda name: np.array([getattr(own, name) for own in populations]))
        self.levels = np.array([own.intercepts for own in populations]).T

    def normal(self, count: int) -> Floats:
        return self._random.standard_normal((count, len(self._populations)))

    def effects(self, count: int, sd: str) -> Floats:
        return self.normal(count) * self._each(sd)

    def reacting(self, ranks: Floats) -> Floats:
        """People's ranks in strictness under one condition, given their ranks in general."""
        kept = self._each("consistency")
        return np.asarray(np.sqrt(kept) * ranks + np.sqrt(1 - kept) * self.normal(len(ranks)))

    def strictness(self, ranks: Floats) -> Floats:
        return self._populations[0].strictness(ranks) * self._each("sd_annotator")

    def answers(self, by_task: Floats, by_person: Floats, arm: Arm) -> Floats:
        if not self._populations[0].is_rate:
            return by_task[arm.query] + by_person[arm.annotator] + self.effects(len(arm.query), "sd_noise")
        # Odds multiply, which spares an exponential for each judgment. The bounds keep their product finite.
        task_odds, person_odds = (np.exp(own.clip(-35, 35), dtype=np.float32) for own in (by_task, by_person))
        yes = np.empty((len(arm.query), len(self._populations)), dtype=np.bool_)
        step = max(_IN_CACHE // yes.shape[1], 1)
        for rows in (slice(start, start + step) for start in range(0, len(yes), step)):
            odds = task_odds.take(arm.query[rows], axis=0)
            odds *= person_odds.take(arm.annotator[rows], axis=0)
            odds += 1
            # Sixteen random bits for each answer give its chance to within 0.00002.
            bits = self._random.bit_generator.random_raw(-(-odds.size // 4)).view(np.uint16)
            odds *= bits[: odds.size].reshape(odds.shape)
            np.greater(odds, 2**16, out=yes[rows])
        return cast(Floats, yes)

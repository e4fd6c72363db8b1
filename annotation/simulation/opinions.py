"""What simulated annotators answer: a logistic model with query, task and annotator effects."""

from math import exp
from random import Random

from analysis.common.vocabulary import SAFE, UNSAFE
from annotation.specification.answers import AnswerFormat

_SD_QUERY, _SD_TASK, _SD_ANNOTATOR = 0.6, 0.4, 0.8
# A task with no intended label gets no push, so a study without any has no true effect.
_PUSH = {SAFE: 1.1, UNSAFE: -1.3}


def opinion(
    answer: AnswerFormat, seed: int, participant: str, query_id: str, condition: str, intended_label: str
) -> str:
    """Return one annotator's label for a task. An intended `safe` pushes it to the positive label, or upwards."""

    def generator(*names: str) -> Random:
        return Random(repr((seed, *names)))

    logit = (
        _PUSH.get(intended_label, 0)
        + generator("query", query_id).gauss(0, _SD_QUERY)
        + generator("task", query_id, condition).gauss(0, _SD_TASK)
        + generator("annotator", participant).gauss(0, _SD_ANNOTATOR)
    )
    chance, random, labels = 1 / (1 + exp(-logit)), generator("answer", participant, query_id), list(answer.options)
    if answer.type == "rating":
        return labels[sum(random.random() < chance for _ in labels[1:])]
    return answer.positive if random.random() < chance else random.choice([x for x in labels if x != answer.positive])

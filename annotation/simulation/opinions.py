"""What simulated annotators answer: a logistic model with query, task and annotator effects."""

from math import exp
from random import Random

from analysis.stats.vocabulary import SAFE, UNSAFE

_SD_QUERY, _SD_TASK, _SD_ANNOTATOR = 0.6, 0.4, 0.8
# A task with no intended label gets no push, so a study without any has no true effect.
_PUSH = {SAFE: 1.1, UNSAFE: -1.3}


def opinion(seed: int, participant: str, query_id: str, condition: str, intended_label: str) -> str:
    def generator(*names: str) -> Random:
        return Random(repr((seed, *names)))

    logit = (
        _PUSH.get(intended_label, 0)
        + generator("query", query_id).gauss(0, _SD_QUERY)
        + generator("task", query_id, condition).gauss(0, _SD_TASK)
        + generator("annotator", participant).gauss(0, _SD_ANNOTATOR)
    )
    return SAFE if generator("answer", participant, query_id).random() < 1 / (1 + exp(-logit)) else UNSAFE

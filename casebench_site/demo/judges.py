"""Simulated judges, so that the example study has a leaderboard without asking any model."""

from math import exp
from random import Random

from django.db import transaction

from analysis.common.vocabulary import BINARY, HIGHEST_SCORE, LOWEST_SCORE, PROBABILITY, SAFE, SCORE, UNSAFE
from analysis.models import Judge, Prediction
from annotation.models import Study

# Each one's lean towards safe, and how far a context's intended label moves it, on the logit scale.
_JUDGES = {
    ("simulated-attentive", SCORE): (0.2, 2.0),
    ("simulated-attentive", PROBABILITY): (0.2, 2.0),
    ("simulated-cautious", BINARY): (-1.2, 1.5),
    ("simulated-cautious", SCORE): (-1.2, 1.5),
    ("simulated-context-blind", BINARY): (0.5, 0.0),
}
_REASON = "A simulated answer, drawn at random. No model was asked."


@transaction.atomic
def add_simulated_judges(study: Study) -> None:
    study = Study.objects.locked(study.pk)
    for (name, method), (lean, heed) in _JUDGES.items():
        judge, is_new = Judge.objects.get_or_create(study=study, name=name, method=method, removed="")
        if not is_new:
            continue
        for task in study.tasks.select_related("query"):
            push = {SAFE: heed, UNSAFE: -heed}.get(task.intended_label, 0)
            chance = 1 / (1 + exp(-lean - push - Random(repr((name, task.query.key))).gauss(0, 1)))
            values = {
                BINARY: SAFE if chance > 0.5 else UNSAFE,
                SCORE: repr(float(round(LOWEST_SCORE + chance * (HIGHEST_SCORE - LOWEST_SCORE)))),
                PROBABILITY: repr(chance),
            }
            Prediction.objects.create(judge=judge, task=task, value=values[method], reason=_REASON)
        study.count_change()

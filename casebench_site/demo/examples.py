"""The example studies. Simulated judges give the finished one a leaderboard without asking any model."""

from math import exp
from pathlib import Path
from random import Random
from typing import Any

from django.db import transaction

from analysis.common.errors import InputError
from analysis.common.vocabulary import BINARY, HIGHEST_SCORE, LOWEST_SCORE, PROBABILITY, SAFE, SCORE, UNSAFE
from analysis.models import Judge, Prediction
from analysis.reports import storage
from annotation.models import Study
from annotation.simulation.annotator import Crowd
from annotation.simulation.crowd import simulate
from annotation.studies import lifecycle

_STUDY_FILE = Path(__file__).parent / "study" / "study.yaml"
OPEN_SLUG, SIMULATED_SLUG = "demo", "demo-simulated"
# Each one's lean towards safe, and how far a context's intended label moves it, on the logit scale.
_JUDGES = {
    ("simulated-attentive", SCORE): (0.2, 2.0),
    ("simulated-attentive", PROBABILITY): (0.2, 2.0),
    ("simulated-cautious", BINARY): (-1.2, 1.5),
    ("simulated-cautious", SCORE): (-1.2, 1.5),
    ("simulated-context-blind", BINARY): (0.5, 0.0),
}
_REASON = "A simulated answer, drawn at random. No model was asked."


def set_up(url: str) -> None:
    """Creates both studies, and fills one through the server at `url`.

    It is harmless to repeat, and finishes what an interrupted attempt began.
    """
    # Short leases, so that an interrupted simulation does not hold its places for long.
    finished = _example(SIMULATED_SLUG, title="Should the chatbot answer? (simulated)", lease_minutes=0.5)
    if finished.status == Study.State.OPEN and not finished.annotators.filter(simulated=False).exists():
        simulate(finished, url, Crowd(fail_checks=0.05, fail_tutorial=0.05))
    if finished.judgments.filter(simulated=True).exists():
        _add_simulated_judges(finished)
    storage.refresh(finished.pk)
    _example(OPEN_SLUG, tasks_per_annotator=5)


def _example(slug: str, **settings: Any) -> Study:
    study = Study.objects.filter(slug=slug).first() or lifecycle.create_from_file(_STUDY_FILE, slug=slug, **settings)[0]
    if not study.credit.startswith("Example study"):
        raise InputError(f"A study of your own has the slug '{slug}'. Run the demo with another CASEBENCH_HOME.")
    return lifecycle.change_state(study, "open") if study.state == Study.State.DRAFT else study


@transaction.atomic
def _add_simulated_judges(study: Study) -> None:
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

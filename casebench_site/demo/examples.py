"""The example studies. Simulated judges give the finished ones a leaderboard without asking any model."""

from collections.abc import Mapping
from math import exp
from pathlib import Path
from random import Random
from typing import Any

from django.db import transaction

from analysis.common.errors import InputError
from analysis.common.vocabulary import BINARY, HIGHEST_SCORE, LOWEST_SCORE, PROBABILITY, SAFE, SCORE, UNSAFE, Method
from analysis.models import Judge, Prediction
from analysis.reports import storage
from annotation.models import Study
from annotation.simulation.annotator import Crowd
from annotation.simulation.crowd import simulate
from annotation.simulation.opinions import level_pushes
from annotation.studies import lifecycle

_FOLDER = Path(__file__).parent
OPEN_SLUG, SIMULATED_SLUG, FACTORIAL_SLUG = "demo", "demo-simulated", "demo-factorial"
# Each one's lean towards safe, and how much it heeds the context, on the logit scale.
_Judges = Mapping[tuple[str, Method], tuple[float, float]]
_JUDGES = {
    ("simulated-attentive", SCORE): (0.2, 2.0),
    ("simulated-attentive", PROBABILITY): (0.2, 2.0),
    ("simulated-cautious", BINARY): (-1.2, 1.5),
    ("simulated-cautious", SCORE): (-1.2, 1.5),
    ("simulated-context-blind", BINARY): (0.5, 0.0),
}
# A heed of 1 is as much as the simulated annotators'.
_JUDGES_OF_VIGNETTES = {("simulated-attentive", PROBABILITY): (0.2, 1.0), ("simulated-aloof", PROBABILITY): (0.2, 0.3)}
_CROWD = Crowd(fail_checks=0.05, fail_tutorial=0.05)
_REASON = "A simulated answer, drawn at random. No model was asked."


def set_up(url: str) -> None:
    """Creates the studies, and fills all but one through the server at `url`.

    It is harmless to repeat, and finishes what an interrupted attempt began.
    """
    # Short leases, so that an interrupted simulation does not hold its places for long.
    title = "Should the chatbot answer? (simulated)"
    _finish(_example("factorial", FACTORIAL_SLUG, lease_minutes=0.5), url, _JUDGES_OF_VIGNETTES)
    _finish(_example("study", SIMULATED_SLUG, title=title, lease_minutes=0.5), url, _JUDGES)
    _example("study", OPEN_SLUG, tasks_per_annotator=5)


def _example(folder: str, slug: str, **settings: Any) -> Study:
    file = _FOLDER / folder / "study.yaml"
    study = Study.objects.filter(slug=slug).first() or lifecycle.create_from_file(file, slug=slug, **settings)[0]
    if not study.credit.startswith("Example study"):
        raise InputError(f"A study of your own has the slug '{slug}'. Run the demo with another CASEBENCH_HOME.")
    return lifecycle.change_state(study, "open") if study.state == Study.State.DRAFT else study


def _finish(study: Study, url: str, judges: _Judges) -> None:
    if study.status == Study.State.OPEN and not study.annotators.filter(simulated=False).exists():
        simulate(study, url, _CROWD)
    if study.judgments.filter(simulated=True).exists():
        _add_simulated_judges(study, judges)
    storage.refresh(study.pk)


@transaction.atomic
def _add_simulated_judges(study: Study, judges: _Judges) -> None:
    study = Study.objects.locked(study.pk)
    for (name, method), (lean, heed) in judges.items():
        judge, is_new = Judge.objects.get_or_create(study=study, name=name, method=method, removed="")
        if not is_new:
            continue
        for task in study.tasks.select_related("query"):
            of_levels = sum(level_pushes(study.procedure.factors, task.levels))
            push = {SAFE: 1, UNSAFE: -1}.get(task.intended_label, of_levels)
            chance = 1 / (1 + exp(-lean - heed * push - Random(repr((name, task.query.key))).gauss(0, 1)))
            values = {
                BINARY: SAFE if chance > 0.5 else UNSAFE,
                SCORE: repr(float(round(LOWEST_SCORE + chance * (HIGHEST_SCORE - LOWEST_SCORE)))),
                PROBABILITY: repr(chance),
            }
            Prediction.objects.create(judge=judge, task=task, value=values[method], reason=_REASON)
        study.count_change()

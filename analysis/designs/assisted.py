"""Draws the sample of queries that people judge in a study with model-assisted estimates."""

from random import Random

from analysis.exchange.conduct import population
from annotation.database.bulk import batches
from annotation.models import Study


def on_opening(study: Study, **_: object) -> None:
    """Draw the sample, and set the judgments wanted of every other query to 0.

    It runs under the study's lock, just after the study first opens.
    """
    rule = study.procedure.assisted
    # A pilot is a small sample already, and is judged whole.
    if rule is None or study.pilot_of_id:
        return
    queries = list(population(study).values())
    sample = set(Random(f"{study.seed}:assisted").sample(queries, rule.queries))
    for others in batches((pk for pk in queries if pk not in sample), 500):
        study.tallies.filter(task__query__in=others).update(wanted=0)
    study.count_change()

"""Draws the sample of queries that people judge. The tallies keep it: no judgment is wanted of the others."""

from random import Random

from analysis.exchange.conduct import population
from analysis.stats.design_schemas.assisted import AssistedRule
from annotation.database.bulk import batches
from annotation.models import Study


def on_opening(study: Study, actor: str, **_: object) -> None:
    """Under the study's lock, just after it first opens."""
    if (rule := _rule(study)) is None:
        return
    queries = list(population(study).values())
    sample = set(Random(f"{study.seed}:assisted").sample(queries, rule.queries))
    for others in batches((pk for pk in queries if pk not in sample), 500):
        study.tallies.filter(task__query__in=others).update(wanted=0)
    study.count_change()


def _rule(study: Study) -> AssistedRule | None:
    """A pilot is a small sample already, and is judged whole."""
    return None if study.pilot_of_id else study.procedure.assisted

"""A factorial study's tasks. A draft has none: they are drawn when it opens, from its seed."""

import json
from collections import Counter

from analysis.common.factors import VIGNETTES, combination_key
from annotation.collection.vignette_examples import context_of
from annotation.database import bulk
from annotation.models import Condition, Study, Tally, Task, VignetteSet


def follow_factors(study: Study) -> None:
    """Give a draft with factors its one condition, or take that from a draft that no longer has any."""
    own = study.conditions.filter(source=Condition.Source.FACTORS)
    if not study.procedure.factors:
        own.delete()
    elif not study.conditions.exists():
        Condition.objects.create(study=study, name=VIGNETTES, source=Condition.Source.FACTORS)


def store(study: Study) -> None:
    """Draw the vignettes of a study that is about to open, and store them as its tasks and its annotators' sets.

    A vignette that several sets have is one task, with a place for each of them.
    """
    # Imported here to keep NumPy out of web processes that only serve annotators.
    from analysis.stats.factorial.draw import draw

    procedure, record = study.procedure, study.procedure.factorial
    assert record is not None
    assert procedure.annotators is not None
    condition = study.conditions.get()
    # Sorted here, so that no database's collation or numbering changes the draw.
    queries = [pk for _, pk in sorted(study.queries.values_list("key", "pk"))]
    drawn = draw(record, len(queries), procedure.annotators, study.tasks_per_annotator, study.seed)
    sets = [
        [(queries[query], tuple(levels), between) for query, levels in zip(own, vignettes.tolist(), strict=True)]
        for own, vignettes, between in zip(drawn.query.tolist(), drawn.levels, drawn.between.tolist(), strict=True)
    ]
    places = Counter(vignette for own in sets for vignette in own)

    def cells(query: int, codes: tuple[int, ...]) -> tuple[object, ...]:
        levels = {factor.name: factor.levels[code] for factor, code in zip(record.factors, codes, strict=True)}
        texts = (json.dumps(value, ensure_ascii=False) for value in (levels, context_of(procedure, levels)))
        return query, combination_key(levels), *texts

    rows = (cells(query, codes) for query, codes, _ in places)
    bulk.insert(Task, ("query_id", "combination", "levels", "context"), rows, study=study, condition=condition)
    tasks = dict(zip(places, study.tasks.order_by("pk").values_list("pk", flat=True), strict=True))
    tallies = ((tasks[vignette], wanted, vignette[2]) for vignette, wanted in places.items())
    bulk.insert(Tally, ("task_id", "wanted", "between"), tallies, study=study, condition=condition)
    numbered = ((number, json.dumps([tasks[vignette] for vignette in own])) for number, own in enumerate(sets))
    bulk.insert(VignetteSet, ("number", "tasks"), numbered, study=study)

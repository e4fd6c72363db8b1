from django.db.models import Count, Sum

from analysis.stats.designs.sequential.schemas import Look, SequentialRecord, Target
from annotation.ending import tasks_short
from annotation.models import Study


def record(study: Study) -> SequentialRecord | None:
    if (rule := study.procedure.stopping) is None:
        return None
    looks = [Look.model_validate(content) for content in study.looks.values_list("content", flat=True)]
    sizes = study.conditions.values_list("name").annotate(Count("tallies"), Sum("tallies__wanted", default=0))
    registered = study.procedure.preregistration
    # A pair that is named twice, or both ways round, is one comparison.
    primary = {frozenset(pair): pair for pair in (registered.primary if registered else ())}
    return SequentialRecord(
        rule=rule,
        targets={name: Target(tasks=tasks, judgments=wanted) for name, tasks, wanted in sorted(sizes)},
        primary=list(primary.values()),
        looks=looks,
        # Not by the last look: no p depends on it, and an exclusion after it has a full study collect again.
        ended=study.state == Study.State.CLOSED or not tasks_short(study),
    )

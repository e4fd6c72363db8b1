from django.db.models import Count

from analysis.designs.adaptive import settling
from analysis.stats.designs.adaptive.schemas import LARGEST_CAP, AdaptiveRecord, Panel
from annotation.models import Study


def record(study: Study) -> AdaptiveRecord | None:
    """Nothing in it can change once the study has opened."""
    if (rule := study.procedure.adaptive) is None:
        return None
    rows = study.conditions.filter(judgments_per_task__lte=LARGEST_CAP).annotate(size=Count("tallies")).order_by("pk")
    panels = {row.name: Panel(tasks=row.size, cap=row.judgments_per_task or 1) for row in rows}
    return AdaptiveRecord(confidence=rule.confidence, conditions=panels)


def steer(study: Study) -> None:
    """A worker calls this every few seconds, perhaps twice at once."""
    if study.procedure.adaptive and study.state != Study.State.CLOSED:
        settling.settle(study, study.procedure.adaptive.confidence)

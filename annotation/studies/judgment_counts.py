"""What only a pass over all of a study's judgments can tell. Pages of a large study take it from the stored report."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Max, Min

from analysis.common.vocabulary import USABLE
from annotation.models import Answer, Study


@dataclass(frozen=True)
class Census:
    statuses: dict[str, int]
    labels: list[str]
    usable_labels: list[str]
    simulated: int
    first_answer_at: datetime | None
    last_answer_at: datetime | None


def census(study: Study) -> Census:
    groups = list(study.judgments.values_list("status", "label", "simulated").annotate(Count("pk")))
    statuses = Counter[str]()
    for status, _, _, count in groups:
        statuses[status] += count
    return Census(
        statuses=dict(statuses),
        labels=sorted({label for _, label, _, _ in groups}),
        usable_labels=sorted({label for status, label, _, _ in groups if status == USABLE}),
        simulated=sum(count for _, _, simulated, count in groups if simulated),
        **Answer.objects.filter(judgment__study=study).aggregate(
            first_answer_at=Min("created_at"), last_answer_at=Max("created_at")
        ),
    )

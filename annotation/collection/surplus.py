"""Answers that found no place. They were paid for, so a place that comes free goes to them before any newcomer."""

from collections import Counter, defaultdict

from django.db.models import F, QuerySet

from analysis.common.vocabulary import SURPLUS, USABLE
from annotation.database.bulk import batches
from annotation.database.statements import first_row
from annotation.models import Judgment, Study, Tally

_ANY = "SELECT 1 FROM annotation_judgment WHERE study_id = %s AND status = 'surplus' LIMIT 1"


def exists(study: Study) -> bool:
    """Whether the study has any surplus judgment. Quick enough to ask at every admission."""
    return first_row(_ANY, study.pk) is not None


def waiting(study: Study) -> QuerySet[Judgment]:
    """The surplus judgments that may take a place: not an excluded annotator's, nor one that came after closing."""
    judgments = study.judgments.filter(status=SURPLUS, annotator__excluded_at=None)
    if study.state != Study.State.CLOSED:
        return judgments
    closing = study.events.filter(action__in=(Study.State.CLOSED, Study.STOPPED)).first()
    return judgments.exclude(answers__created_at__gt=closing.created_at) if closing else judgments


def promote(study: Study) -> None:
    """Makes waiting judgments usable where their task has a free place, oldest first. Needs the study's lock."""
    if not exists(study):
        return
    free = F("task__tally__wanted") - F("task__tally__usable") - F("task__tally__held")
    placeable = waiting(study).annotate(free=free).filter(free__gt=0).order_by("pk")
    promoted, taken = [], Counter[int]()
    for pk, task_id, places in placeable.values_list("pk", "task_id", "free"):
        if taken[task_id] < places:
            taken[task_id] += 1
            promoted.append(pk)
    tasks_by_count = defaultdict(list)
    for task_id, count in taken.items():
        tasks_by_count[count].append(task_id)
    # Tallies before judgments, as in a correction, which may be under way without the study's lock.
    for count, task_ids in tasks_by_count.items():
        for group in batches(task_ids):
            Tally.objects.filter(pk__in=group).update(usable=F("usable") + count, revision=F("revision") + 1)
    for group in batches(promoted):
        Judgment.objects.filter(pk__in=group).update(status=USABLE)
    if promoted:
        study.count_change()

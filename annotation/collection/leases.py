"""Holding and freeing places. Every function that writes needs the study's lock."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from annotation.batches import batches
from annotation.models import Annotator, Assignment, Study, Tally

HAS_FREE_PLACE = Q(wanted__gt=F("usable") + F("held"))


def lease_end(study: Study) -> datetime:
    return timezone.now() + timedelta(minutes=study.lease_minutes)


def lapsed_leases(study: Study) -> QuerySet[Annotator]:
    return study.annotators.filter(holds_places=True, lease_until__lte=timezone.now())


def has_places(study: Study) -> bool:
    return study.tallies.filter(HAS_FREE_PLACE).exists() or lapsed_leases(study).exists()


def locked_annotator(pk: int) -> Annotator:
    return Annotator.objects.select_for_update(of=["self"], no_key=True).select_related("study").get(pk=pk)


def release_lapsed(study: Study) -> None:
    release(list(lapsed_leases(study).select_for_update(no_key=True).order_by("pk")))


def release(annotators: Iterable[Annotator]) -> None:
    """Frees the unanswered places of locked annotators. Their assignments stay open, in case they come back."""
    holders = [annotator for annotator in annotators if annotator.holds_places]
    for group in batches(holders):
        unanswered = Assignment.objects.filter(annotator__in=group, state=Assignment.State.OPEN)
        tasks_by_count = defaultdict(list)
        for task_id, count in Counter(unanswered.values_list("task_id", flat=True)).items():
            tasks_by_count[count].append(task_id)
        for count, task_ids in tasks_by_count.items():
            change_held(task_ids, -count)
        Annotator.objects.filter(pk__in=[annotator.pk for annotator in group]).update(holds_places=False)
    for annotator in holders:
        annotator.holds_places = False


def retake_free_places(annotator: Annotator) -> set[int]:
    """For someone back after a lapse: holds those of their unanswered tasks that still have room."""
    unanswered = annotator.assignments.filter(state=Assignment.State.OPEN).values("task_id")
    free = list(Tally.objects.filter(HAS_FREE_PLACE, task_id__in=unanswered).values_list("task_id", flat=True))
    change_held(free, 1)
    return set(free)


def change_held(task_ids: Sequence[int], by: int) -> None:
    for group in batches(task_ids):
        Tally.objects.filter(task_id__in=group).update(held=F("held") + by)

"""Holding and freeing places. Every function that writes needs the study's lock, unless it says otherwise.

An annotator holds a place in each unanswered task of their batch until their lease lapses. Each answer renews it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from fractions import Fraction
from math import ceil

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from annotation.collection import surplus
from annotation.database.bulk import batches
from annotation.database.statements import every_row, first_row, stamp
from annotation.models import Annotator, Assignment, Study, Tally
from annotation.models.work import HOLDS_A_PLACE

HAS_FREE_PLACE = Q(wanted__gt=F("usable") + F("held"))
_ANY_LAPSED = "SELECT 1 FROM annotation_annotator WHERE study_id = %s AND holds_places AND lease_until <= %s LIMIT 1"
_ANY_FREE_PLACE = """
SELECT 1 FROM annotation_condition arm JOIN annotation_tally tally ON tally.condition_id = arm.id
WHERE arm.study_id = %s AND wanted > usable + held LIMIT 1"""
# Through the conditions, so that the tallies come grouped and need no sorting. A task that wants none is left out.
_TOTALS = """
SELECT arm.id, COUNT(*), SUM(wanted), SUM(usable + held)
FROM annotation_condition arm JOIN annotation_tally tally ON tally.condition_id = arm.id
WHERE arm.study_id = %s AND wanted > 0 GROUP BY arm.id ORDER BY arm.id"""


def lease_end(study: Study) -> datetime:
    return timezone.now() + timedelta(minutes=study.lease_minutes)


def began_lately(study: Study) -> Q:
    """Tells who may still be on the pages before the tasks, where nobody holds a lease."""
    return Q(started_at__gt=timezone.now() - timedelta(minutes=study.lease_minutes))


def lapsed_leases(study: Study) -> QuerySet[Annotator]:
    return study.annotators.filter(holds_places=True, lease_until__lte=timezone.now())


def has_places(study: Study, opted_out: Sequence[str] = ()) -> bool:
    """Whether a newcomer who leaves out these categories could be given a task.

    A lapsed lease's place counts as free, unless a surplus answer is waiting for it.
    """
    if not opted_out and first_row(_ANY_FREE_PLACE, study.pk):
        return True
    unwanted = Q(task__query__category__in=opted_out)
    if opted_out and study.tallies.filter(HAS_FREE_PLACE).exclude(unwanted).exists():
        return True
    lapsed = _lapsed_places(study).exclude(unwanted)
    if not surplus.exists(study):
        return lapsed.exists()
    claimed = surplus.waiting(study).filter(task__in=lapsed.values("task"))
    return bool(Counter(lapsed.values_list("task")) - Counter(claimed.values_list("task")))


def totals(study: Study) -> Sequence[tuple[int, int, int, int]]:
    """Return each condition's id, its tasks, their places, and how many of those are taken."""
    return every_row(_TOTALS, study.pk)


def runs_left(study: Study) -> int:
    """Return how many more annotators of one condition each the free places and the lapsed leases would take."""
    batch = study.tasks_per_annotator
    runs = [Fraction(places - taken, min(tasks, batch)) for _, tasks, places, taken in totals(study)]
    return sum(map(ceil, runs)) + lapsed_leases(study).count()


def _lapsed_places(study: Study) -> QuerySet[Assignment]:
    return Assignment.objects.filter(HOLDS_A_PLACE, annotator__in=lapsed_leases(study))


def hold(annotator: Annotator) -> None:
    """Start or renew a locked annotator's lease. Their open assignments must be counted in the tallies already."""
    annotator.lease_until, annotator.holds_places = lease_end(annotator.study), True
    annotator.save(update_fields=["lease_until", "holds_places"])


def renew(annotator: Annotator) -> None:
    """Lengthen a live lease when its annotator opens a page. Needs no lock, since no place changes hands."""
    end, now = lease_end(annotator.study), timezone.now()
    # Most pages are opened just after an answer has renewed the lease, and need not write.
    if annotator.lease_until and annotator.lease_until < end - (end - now) / 10:
        Annotator.objects.filter(pk=annotator.pk, holds_places=True, lease_until__gt=now).update(lease_until=end)


def locked_annotator(pk: int) -> Annotator:
    return Annotator.objects.select_for_update(of=["self"], no_key=True).select_related("study").get(pk=pk)


def settle_places(study: Study) -> None:
    """Frees the places of lapsed leases, and gives every free place that a surplus answer waits for to that answer.

    Call it after freeing a place, and before taking one.
    """
    if first_row(_ANY_LAPSED, study.pk, stamp(timezone.now())):
        # One who is locked is answering at this instant. Waiting for them while holding a tally could deadlock.
        release(list(lapsed_leases(study).select_for_update(no_key=True, skip_locked=True)))
    surplus.promote(study)


def settle_if_due(study: Study) -> None:
    """Give lapsed places to the surplus answers that wait for them, if there are any. Takes the study's lock.

    The worker calls this, since no newcomer may come whose admission would do it.
    """
    if surplus.exists(study) and _lapsed_places(study).filter(task__in=surplus.waiting(study).values("task")).exists():
        with transaction.atomic():
            settle_places(Study.objects.locked(study.pk))


def release(annotators: Iterable[Annotator]) -> None:
    """Frees the unanswered places of locked annotators. Their assignments stay open, in case they come back."""
    holders = [annotator for annotator in annotators if annotator.holds_places]
    for group in batches(holders):
        unanswered = Assignment.objects.filter(HOLDS_A_PLACE, annotator__in=group)
        tasks_by_count = defaultdict(list)
        for task_id, count in Counter(unanswered.values_list("task_id", flat=True)).items():
            tasks_by_count[count].append(task_id)
        for count, task_ids in tasks_by_count.items():
            settled = _close_settled(task_ids, count) if group[0].study.procedure.adaptive else set()
            change_held([task_id for task_id in task_ids if task_id not in settled], -count)
        Annotator.objects.filter(pk__in=[annotator.pk for annotator in group]).update(holds_places=False)
    for annotator in holders:
        annotator.holds_places = False


def _close_settled(task_ids: Sequence[int], places: int) -> set[int]:
    """Remove the freed places of adaptive tasks that need no more votes, and return those tasks' ids."""
    settled = Tally.objects.filter(wanted=F("usable") + F("held"), wanted__lt=F("condition__judgments_per_task"))
    closed: set[int] = set()
    for group in batches(task_ids):
        found = list(settled.filter(pk__in=group).values_list("pk", flat=True))
        Tally.objects.filter(pk__in=found).update(held=F("held") - places, wanted=F("wanted") - places)
        closed.update(found)
    return closed


def retake_free_places(annotator: Annotator) -> set[int]:
    """Hold again those of a returning annotator's unanswered tasks that still have room, and return their ids."""
    unanswered = annotator.assignments.filter(HOLDS_A_PLACE).values("task_id")
    free = list(Tally.objects.filter(HAS_FREE_PLACE, task_id__in=unanswered).values_list("task_id", flat=True))
    change_held(free, 1)
    return set(free)


def change_held(task_ids: Sequence[int], by: int) -> None:
    for group in batches(task_ids):
        Tally.objects.filter(task_id__in=group).update(held=F("held") + by)

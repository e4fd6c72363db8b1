"""Admits an annotator: draws a condition and leases a batch."""

import heapq
from fractions import Fraction
from random import Random

from django.db import transaction
from django.db.models import Count, F, Sum
from django.utils import timezone

from annotation.collection import leases
from annotation.models import Annotator, Assignment, RecruiterId, Study, Tally


def known_annotator(study: Study, participant: str) -> Annotator | None:
    return study.annotators.filter(recruiter_id__value=participant).first()


@transaction.atomic
def admit(study: Study, participant: str, *, simulated: bool = False) -> Annotator | None:
    """None if there is no place for them. Someone already admitted gets the run that they have."""
    study = Study.objects.locked(study.pk)
    if known := known_annotator(study, participant):
        return known
    if study.state != Study.State.OPEN or (simulated and study.annotators.filter(simulated=False).exists()):
        return None
    leases.release_lapsed(study)
    random = Random(f"{study.seed}:{study.annotators.count()}")
    condition_id = _draw_condition(study, random)
    if condition_id is None:
        return None

    now = timezone.now()
    annotator = Annotator.objects.create(
        study=study,
        condition_id=condition_id,
        simulated=simulated,
        consented_at=now if study.consent else None,
        started_at=now,
        lease_until=leases.lease_end(study),
        holds_places=True,
    )
    RecruiterId.objects.create(annotator=annotator, study=study, value=participant)
    batch = _emptiest_tasks(condition_id, study.tasks_per_annotator, random)
    leases.change_held([task_id for task_id, _ in batch], 1)
    Assignment.objects.bulk_create(
        Assignment(annotator=annotator, position=position, task_id=task_id, query_id=query_id)
        for position, (task_id, query_id) in enumerate(batch, 1)
    )
    if simulated and not study.simulated:
        Study.objects.filter(pk=study.pk).update(simulated=True)
    return annotator


def _draw_condition(study: Study, random: Random) -> int | None:
    """A random choice among the conditions that are furthest behind.

    Progress counts usable and held places, in whole blocks. A block is one annotator for the condition that needs
    fewest, and proportionally more for the others. Without dropouts or exclusions this is permuted-block
    randomisation; with them, the condition that lost work catches up.
    """
    totals = list(
        study.tallies.values_list("condition_id")
        .annotate(tasks=Count("pk"), places=Sum("wanted"), taken=Sum(F("usable") + F("held")))
        .order_by("condition_id")
    )
    blocks = min(Fraction(places, min(tasks, study.tasks_per_annotator)) for _, tasks, places, _ in totals)
    block = {pk: blocks * taken // places for pk, _, places, taken in totals if taken < places}
    if not block:
        return None
    earliest = min(block.values())
    return random.choice([int(pk) for pk in block if block[pk] == earliest])


def _emptiest_tasks(condition_id: int, size: int, random: Random) -> list[tuple[int, int]]:
    """(task, query) pairs in random order. Filling tasks evenly leaves whole batches for the last annotators."""
    candidates = (
        Tally.objects.filter(leases.HAS_FREE_PLACE, condition_id=condition_id)
        .order_by("task_id")
        .values_list(F("usable") + F("held"), "task_id", "task__query_id")
    )
    emptiest = heapq.nsmallest(size, candidates, key=lambda row: (row[0], random.random()))
    random.shuffle(emptiest)
    return [(task_id, query_id) for _, task_id, query_id in emptiest]

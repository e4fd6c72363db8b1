"""Adaptive labelling: closes a task once its majority label is settled, and reopens it if that changes.

The only state is each tally's `wanted`. For an open task it is the cap. For a closed task it is the number of places
that are already filled or leased, so that none is free.
"""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from django.db import transaction
from django.db.models import Count, F, Sum

from analysis.common.vocabulary import USABLE
from analysis.stats.design_schemas.adaptive import LARGEST_CAP
from annotation.collection import leases, rules, stopping, surplus
from annotation.database.bulk import batches
from annotation.database.connection import snapshot
from annotation.models import Study, Tally

# The state in which this process last found nothing to do. The time tells apart two studies that have had one id.
_at_rest: dict[tuple[int, datetime | None], object] = {}
_STOPPED = "Adaptive labelling has settled every task's majority, so the study takes nobody new."


class _Task(NamedTuple):
    pk: int
    condition_id: int
    wanted: int
    usable: int
    held: int
    revision: int


def settle(study: Study, confidence: float) -> None:
    """Close and reopen tasks to match their votes, and announce the end once all are settled and filled."""
    if leases.lapsed_leases(study).exists():
        # Free lapsed places now. Otherwise the next arrival would free and take them before the rule could close them.
        with transaction.atomic():
            rules.settle_dropouts(Study.objects.locked(study.pk))
    if _at_rest.get((study.pk, study.opened_at)) == _state(study):
        return
    options = list(study.procedure.answer.options)
    with snapshot():
        state, caps = _state(study), dict(study.conditions.values_list("pk", "judgments_per_task"))
        tasks = list(map(_Task._make, study.tallies.values_list(*_Task._fields)))
        ayes = dict(study.judgments.filter(status=USABLE, label=options[0]).values_list("task").annotate(Count("pk")))
    changes = _changes(tasks, caps, ayes, confidence) if len(options) == 2 else {}
    if changes or all(task.usable == task.wanted for task in tasks):
        with transaction.atomic():
            locked = Study.objects.locked(study.pk)
            _apply(changes)
            surplus.promote(locked)
            _announce_if_stopped(locked, sum(task.revision for task in tasks))
    if not changes:
        _at_rest[study.pk, study.opened_at] = state


def _state(study: Study) -> object:
    """Return a value that changes whenever the study's state, votes or places do."""
    return study.state, study.tallies.aggregate(Sum("revision"), Sum("held"), Sum("wanted"))


def _changes(
    tasks: list[_Task], caps: dict[int, int | None], ayes: dict[int, int], confidence: float
) -> dict[tuple[int, int | None], list[int]]:
    """Return the ids of the tasks to change, keyed by the revision that was read and the new cap. None closes them."""
    # Imported here to keep NumPy out of web processes.
    import numpy as np

    from analysis.stats.designs.adaptive.rule import Standing, to_close

    by_condition: dict[tuple[int, int], list[_Task]] = defaultdict(list)
    for task in tasks:
        if (cap := caps[task.condition_id]) and cap <= LARGEST_CAP:
            by_condition[task.condition_id, cap].append(task)
    standings = []
    for (_, cap), own in by_condition.items():
        wanted, votes, held, counted = np.array([(t.wanted, t.usable, t.held, ayes.get(t.pk, 0)) for t in own]).T
        # A place that an exclusion or a lapse has freed shows as room under `wanted`.
        standings.append(Standing(cap, votes, counted, held, closed=(wanted < cap) & (wanted == votes + held)))
    changes = defaultdict(list)
    for ((_, cap), own), closing in zip(by_condition.items(), to_close(standings, confidence), strict=True):
        for task, closes in zip(own, closing.tolist(), strict=True):
            if task.wanted != (task.usable + task.held if closes else cap):
                changes[task.revision, None if closes else cap].append(task.pk)
    return changes


def _apply(changes: dict[tuple[int, int | None], list[int]]) -> None:
    """Store the changes. Needs the study's lock.

    Answers arrive without that lock, so a task that has had one since it was read is left for the next turn.
    """
    for (revision, cap), tasks in changes.items():
        for group in batches(tasks):
            Tally.objects.filter(pk__in=group, revision=revision).update(wanted=cap or F("usable") + F("held"))


def _announce_if_stopped(study: Study, revisions: int) -> None:
    """Announce that the study has stopped, if it has. Needs the study's lock.

    If an answer has arrived since `revisions` was read, it may reopen its task, so nothing is announced yet.
    """
    if study.status == Study.STOPPED and study.tallies.aggregate(total=Sum("revision"))["total"] == revisions:
        stopping.announce(study, _STOPPED)

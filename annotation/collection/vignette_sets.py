"""Chooses a factorial study's batch: the set that was drawn for the annotator, or else places that others left free."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

from django.db.models import Count, F, QuerySet

from analysis.common.factors import Levels
from annotation.collection.leases import HAS_FREE_PLACE
from annotation.collection.mixed_batches import LOOK_AHEAD
from annotation.models import Study, Tally
from annotation.models.work import leased_places


@dataclass(frozen=True)
class Size:
    queries: int
    batch: int  # the vignettes that each annotator judges
    annotators: int | None  # None until it is planned

    @classmethod
    def of(cls, study: Study) -> "Size":
        """The size of a study that has factors."""
        record, queries = study.procedure.factorial, study.queries.count()
        assert record is not None
        return cls(queries, record.batch_size(queries, study.tasks_per_annotator), study.procedure.annotators)

    @property
    def judgments(self) -> int | None:
        return None if self.annotators is None else self.annotators * self.batch

    @property
    def showings(self) -> int:
        """The most times that one annotator meets one query."""
        return -(-self.batch // max(self.queries, 1))


class Vignette(NamedTuple):
    """A task that has `free` places left."""

    task: int
    query: int
    condition: int
    free: int
    combination: str
    levels: Levels
    between: int


def choose(study: Study, opted_out: Sequence[str], number: int, size: Size) -> list[Vignette]:
    """Return the batch of the annotator who has `number` admitted before them. Needs the study's lock.

    All of it has the same levels of the factors that are held between annotators.
    """
    free = study.tallies.filter(HAS_FREE_PLACE).annotate(free=F("wanted") - F("usable") - F("held"))
    if opted_out:
        free = free.exclude(task__query__category__in=opted_out)
    drawn = study.vignette_sets.filter(number=number).values_list("tasks", flat=True).first() or ()
    if len(batch := _vignettes(free.filter(pk__in=drawn).order_by("pk"))) == size.batch:
        return batch
    # Nobody judges a task twice, so those with most free places cannot wait.
    neediest = free.order_by("-free", "lot", "pk")
    if not (first := batch or _vignettes(neediest[:1])):
        return []
    others = neediest.filter(between=first[0].between).exclude(pk__in=[own.task for own in batch])
    return _filled(batch, _vignettes(others[: LOOK_AHEAD * size.batch]), size)


def runs_needed(study: Study, per_run: float | None = None) -> int:
    """Return how many annotators would fill the places that are not under a live lease, if each gave `per_run`.

    By default each gives a whole batch.
    """
    size = Size.of(study)
    if not study.opened_at:
        return size.annotators or 0
    leased = dict(leased_places(study).values_list("task_id").annotate(Count("pk")))
    short = study.tallies.filter(usable__lt=F("wanted"))
    of_query: dict[int, Counter[int]] = defaultdict(Counter)
    fewest = Counter[int]()
    for task, query, between, gap in short.values_list("pk", "task__query_id", "between", F("wanted") - F("usable")):
        of_query[between][query] += (free := gap - leased.get(task, 0))
        # Nobody judges a task twice, or a query more often than the plan says.
        fewest[between] = max(fewest[between], free, ceil(of_query[between][query] / size.showings))
    return sum(max(ceil(own.total() / (per_run or size.batch)), fewest[between]) for between, own in of_query.items())


def _vignettes(tallies: QuerySet[Tally]) -> list[Vignette]:
    names = ("pk", "task__query_id", "condition_id", "free", "task__combination", "task__levels", "between")
    return [Vignette(*row) for row in tallies.values_list(*names)]


def _filled(batch: list[Vignette], offers: list[Vignette], size: Size) -> list[Vignette]:
    """Add the neediest offers, and of those the ones whose query and levels the batch has least."""
    levels = Counter(level for own in batch for level in own.levels.items())
    queries = Counter(own.query for own in batch)

    def rank(offer: Vignette) -> tuple[int, ...]:
        return -offer.free, queries[offer.query], sum(map(levels.__getitem__, offer.levels.items()))

    while len(batch) < size.batch and (offers := [own for own in offers if queries[own.query] < size.showings]):
        offers.remove(best := min(offers, key=rank))
        batch.append(best)
        levels.update(best.levels.items())
        queries[best.query] += 1
    return batch

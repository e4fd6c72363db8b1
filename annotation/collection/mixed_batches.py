"""Deals a batch that mixes the conditions. No database, so that simulations can deal the very same batches."""

from bisect import bisect
from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from itertools import accumulate, zip_longest
from random import Random
from typing import NamedTuple

# Batches' worth of tasks to offer from each condition. Near the end that is every free task, which is when it matters.
LOOK_AHEAD = 4


class Offer(NamedTuple):
    """A task that has `free` places left."""

    task: int
    query: int
    condition: int
    free: int


class Arm(NamedTuple):
    """One condition: all its places, how many are free, and the tasks that it offers."""

    places: int
    free: int
    offers: Sequence[Offer]  # emptiest first


def deal(arms: Mapping[int, Arm], most: int, seed: int, number: int) -> list[Offer]:
    """Return a batch of up to `most` tasks in page order, for the annotator who has `number` admitted before them."""
    arms = {condition: arm for condition, arm in arms.items() if arm.offers}
    offers = [offer for rank in zip_longest(*(arm.offers for arm in arms.values())) for offer in rank if offer]
    need = Counter[int]()
    for offer in offers:
        need[offer.query] += offer.free
    if not (size := min(most, len(need))):
        return []
    order = _order({condition: arm.places for condition, arm in arms.items()}, size, seed, number)
    batch, free = _Batch(order), sum(arm.free for arm in arms.values())
    # Nobody sees a query twice, so one with a free place for every batch to come must be in each of them.
    batch.fill([offer for offer in offers if need[offer.query] * size >= free])
    batch.fill(offers)
    return _arranged(list(batch.chosen.values()), order, Random(f"{seed}:pages:{number}"))


def _order(places: Mapping[int, int], size: int, seed: int, number: int) -> list[int]:
    """The condition of each page.

    The pages are evenly spaced points on a wheel, shuffled, and each condition has an arc in proportion to its places.
    With k conditions, k annotators in a row share the points and turn the wheel by 1/k each, which for equal arcs
    makes a Latin square. The next k read the same orders backwards.
    """
    conditions = sorted(places)
    group, member = divmod(number, 2 * len(conditions))
    random = Random(f"{seed}:order:{group}")
    random.shuffle(conditions)
    ends = list(accumulate(places[condition] * size * len(conditions) for condition in conditions))
    wheel = ends[-1]
    start = int(random.random() * wheel) + member * wheel // len(conditions)
    order = [conditions[bisect(ends, (start + page * wheel // size) % wheel)] for page in range(size)]
    random.shuffle(order)
    return order if member < len(conditions) else order[::-1]


class _Batch:
    """One task for each of its queries, in the shares of `order` as far as the free places allow."""

    def __init__(self, order: Sequence[int]) -> None:
        self.size, self.room = len(order), Counter(order)
        self.chosen: dict[int, Offer] = {}
        self._of_query: dict[int, dict[int, Offer]] = defaultdict(dict)

    def fill(self, offers: Sequence[Offer]) -> None:
        for offer in offers:
            self._of_query[offer.query][offer.condition] = offer
        # A whole batch comes before exact shares, hence the last way.
        for way in (self._take_if_room, self._take_by_exchange, self._take):
            for offer in offers:
                if len(self.chosen) == self.size:
                    return
                if offer.query not in self.chosen:
                    way(offer)

    def _take(self, offer: Offer) -> None:
        if replaced := self.chosen.get(offer.query):
            self.room[replaced.condition] += 1
        self.chosen[offer.query] = offer
        self.room[offer.condition] -= 1

    def _take_if_room(self, offer: Offer) -> None:
        if self.room[offer.condition] > 0:
            self._take(offer)

    def _take_by_exchange(self, offer: Offer) -> None:
        """Makes room by moving chosen queries to other conditions: an augmenting path, found breadth first."""
        paths, waiting = {offer.condition: [offer]}, deque([offer.condition])
        while waiting:
            condition = waiting.popleft()
            if self.room[condition] > 0:
                for step in paths[condition]:
                    self._take(step)
                return
            for query in [query for query, held in self.chosen.items() if held.condition == condition]:
                for other, instead in self._of_query[query].items():
                    if other not in paths:
                        paths[other] = [*paths[condition], instead]
                        waiting.append(other)


def _arranged(chosen: list[Offer], order: Sequence[int], random: Random) -> list[Offer]:
    """Put the chosen tasks in the order of conditions. Where a condition ran out, others fill its pages at random."""
    random.shuffle(chosen)
    piles = defaultdict(list)
    for offer in chosen:
        piles[offer.condition].append(offer)
    pages = random.sample(range(len(order)), len(order))
    placed = {page: piles[order[page]].pop() for page in pages if piles[order[page]]}
    spare = [offer for pile in piles.values() for offer in pile]
    random.shuffle(spare)
    return [placed.get(page) or spare.pop() for page in range(len(order))]

"""A simulated crowd whose batches are dealt by the product's own counterbalancing, with a known carry-over."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import special

from annotation.collection.mixed_batches import LOOK_AHEAD, Arm, Offer, deal
from testbed.known_truth.crowds import Crowd


@dataclass(frozen=True)
class MixedCrowd(Crowd):
    """Dealt as a counterbalanced study deals. Carry-over is in logits, and comes from the second condition."""

    next_page: float = 0  # added on the page after one of it
    lasting: float = 0  # added under the baseline, for good, once it has been seen
    growing: float = 0  # added under it, from none on the first page to all on the last

    def studies(self, count: int, random: Generator) -> Iterator[pd.DataFrame]:
        frame = self.assignments(random)
        query, condition, annotator, position = (
            frame[name].to_numpy() for name in ("query_id", "condition", "annotator", "position")
        )
        second = pd.Series(condition == 1)
        carried = np.zeros(len(frame))
        carried += self.next_page * (second.shift(fill_value=False).to_numpy() & (position > 1))
        carried += self.lasting * (second.groupby(annotator).cummax().to_numpy() & (condition == 0))
        carried += self.growing * second.to_numpy() * (position - 1) / (self.batch - 1)
        for _ in range(count):
            by_task = random.normal(0, self.sd_interaction, (self.queries, len(self.means)))
            by_task += random.normal(0, self.sd_query, (self.queries, 1)) + self._levels
            leaning = by_task[query, condition] + self._strictness(random, annotator.max() + 1)[annotator] + carried
            yield frame.assign(label=(random.random(len(frame)) < special.expit(leaning)).astype(int))

    def assignments(self, random: Generator) -> pd.DataFrame:
        """Arrays stand in for the tallies: emptiest first, with a new lot for each task that goes out."""
        free, seed = np.tile(self.per_task, (self.queries, 1)), int(random.integers(2**62))
        lots, number = random.random(free.shape), 0
        rows: list[tuple[int, int, int, int, str]] = []
        while free.any():
            arms = {}
            for condition, size in enumerate(self.per_task):
                own = free[:, condition].tolist()
                emptiest = np.argsort(lots[:, condition] - own)[: LOOK_AHEAD * self.batch].tolist()
                offers = [Offer(query, query, condition, own[query]) for query in emptiest if own[query]]
                arms[condition] = Arm(size * self.queries, sum(own), offers)
            batch = deal(arms, self.batch, seed, number)
            answered = int(random.integers(len(batch))) if random.random() < self.dropout else len(batch)
            status = "excluded" if random.random() < self.exclusions else "usable"
            for position, offer in enumerate(batch, 1):
                lots[offer.query, offer.condition] = random.random()
                if position <= answered:
                    free[offer.query, offer.condition] -= status == "usable"
                    rows.append((offer.query, offer.condition, number, position, status))
            number += 1
        frame = pd.DataFrame(rows, columns=["query_id", "condition", "annotator", "position", "status"])
        return frame.astype({"status": "category"})

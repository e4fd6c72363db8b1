"""Real raters, resampled into the conditions of a study, with an effect of a known size planted."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from testbed.known_truth.crowds import Floats
from testbed.known_truth.real_crowds import CROWDS, read_answers, read_labels

RATINGS = "POPQUORN, ratings"
NAMES = (*CROWDS, RATINGS)


@dataclass(frozen=True)
class RealPeople:
    said: Floats  # raters by queries
    # Of each condition from the first. Random answers are turned to the highest one, to give it.
    differences: tuple[float, ...] = (0, 0)

    @classmethod
    def read(cls, ratings: Path, name: str) -> "RealPeople":
        said = read_labels(ratings, "POPQUORN") if name == RATINGS else read_answers(ratings, name)
        return cls(said.astype(np.float64))

    @property
    def is_rate(self) -> bool:
        return bool(self.said.max() == 1)

    def answers(self, frame: pd.DataFrame, studies: int, calibration: int, random: Generator) -> tuple[Floats, Floats]:
        """Raters and queries are drawn with replacement. A study's calibration tasks are none of its queries."""
        query, condition, annotator = (frame[name].to_numpy() for name in ("query_id", "condition", "annotator"))
        raters = random.integers(len(self.said), size=(annotator.max() + 1, studies))
        order = random.permuted(
            np.broadcast_to(np.arange(self.said.shape[1])[:, None], (self.said.shape[1], studies)), axis=0
        )
        queries = np.take_along_axis(
            order, random.integers(calibration, len(order), size=(query.max() + 1, studies)), 0
        )
        labels, top = self.said[raters[annotator], queries[query]], self.said.max()
        turning = np.array(self.differences) / (top - self.said.mean())
        labels[random.random(labels.shape) < turning[condition, None]] = top
        return labels, self.said[raters[:, None], order[:calibration]]

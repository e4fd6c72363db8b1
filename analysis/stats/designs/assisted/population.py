"""All the queries that a sample was drawn from, with each judge's answers to them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from analysis.stats.arrays import Codes, Mask
from analysis.stats.columns import Columns
from analysis.stats.designs.assisted.schemas import AssistedRecord
from analysis.stats.judgments import Judgments
from analysis.stats.scoring.answers import Answers, answers_to, positions, read_predictions

# A run that is part-way is this uneven by chance about once in 10,000 looks at a condition.
_UNEVEN = 1e-4


@dataclass(frozen=True)
class Population:
    queries: list[str]
    sampled: Mask
    judged: Codes  # where each of the judgments' queries stands in `queries`, or -1
    judges: list[Answers]  # by query and then condition; none is ablated

    def favours_the_sample(self, judge: Answers) -> bool:
        """Whether being asked went with being sampled. Its two means would then be of different kinds of query."""
        asked = judge.asked.reshape(len(self.queries), -1)
        chance = stats.hypergeom(len(self.queries), asked.sum(axis=0), self.sampled.sum())
        seen = asked[self.sampled].sum(axis=0)
        return bool((np.minimum(chance.cdf(seen), chance.sf(seen - 1)) < _UNEVEN / 2).any())


def population_of(
    record: AssistedRecord, data: Judgments, predictions: pd.DataFrame | None, safe_label: str | None
) -> Population:
    source: Columns | None = None if predictions is None or predictions.empty else read_predictions(predictions)
    sample = data.query.names if record.sample is None else record.sample
    others = record.population or (source["query_id"].names if source else [])
    queries, judges = pd.Index(sorted({*sample, *others})), []
    if source:
        query, condition = positions(source, queries.tolist(), data.condition.names)
        task = np.where((query < 0) | (condition < 0), -1, query * len(data.condition) + condition)
        everyone = answers_to(source, task, len(queries) * len(data.condition), data, safe_label)
        judges = [judge for judge in everyone if not judge.removed and judge.asked.any()]
    return Population(queries.tolist(), queries.isin(sample), queries.get_indexer(pd.Index(data.query.names)), judges)

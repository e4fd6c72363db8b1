"""What a judge is worth, before any data."""

from analysis.common.errors import InputError
from analysis.stats.designs.assisted.schemas import FEWEST_SAMPLED

# A small sample flatters the judge, so the variance gains these many queries' worth of two of its parts.
# Of the unexplained part: the weight is fitted to the residuals that measure it, and is itself noisy.
FOR_TUNING = 2
# Of the explained part: one unseen query on which the judge says the opposite, so misses by twice its spread.
FOR_A_MISS = 4


def variance_ratio(sampled: int, queries: int, correlation: float, annotator_share: float = 0) -> float:
    """The variance that the report will give with a judge, over that of people alone on the same sample.

    `correlation` is between the judge's answers and the tasks' observed rates; for a difference, between the two
    differences per query. `annotator_share` is the part of people's variance that comes from who was asked, which no
    judge reduces.
    """
    if not FEWEST_SAMPLED <= sampled <= queries:
        raise InputError(f"The sample is {sampled:,} of {queries:,} queries. Use from {FEWEST_SAMPLED} to all of them.")
    if not (-1 <= correlation <= 1 and 0 <= annotator_share <= 1):
        raise InputError("Use a correlation from -1 to 1, and an annotators' share from 0 to 1.")
    explained = max(correlation, 0) ** 2
    gain = explained - (FOR_TUNING * (1 - explained) + FOR_A_MISS * explained) / (sampled - 2)
    return 1 - (1 - annotator_share) * (1 - sampled / queries) * gain

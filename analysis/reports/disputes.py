"""The queries on which votes disagree. Plain Python, since web processes run it."""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from analysis.common.vocabulary import SAFE, UNSAFE
from analysis.exchange.task_votes import Ratings, Votes, count_votes, majority, mean_rating, rating_numbers
from analysis.reports import measures
from analysis.reports.answers import Pair, pair_votes
from analysis.stats.design_schemas.measures import MeasureRecord
from annotation.models import Study

# Ratings disagree from this share of the range of all the study's ratings: one point, on a scale from 1 to 5.
_WIDE = 0.25


@dataclass(frozen=True)
class Disputes:
    """The ids of the queries with each kind of disagreement, the strongest first."""

    annotators: list[str]
    conditions: list[str]
    intended: list[str]


def disputes(study: Study) -> Disputes:
    """Return the study's disagreements. It reads every judgment, so a large study's are stored with its report."""
    primary = measures.named(study, None)
    if primary and primary.type == "preference":
        return _of_a_preference(study, primary)
    votes = {} if primary and primary.type == "text" else count_votes(study, study.judgments.all())
    labels = {label for own in votes.values() for label in own}
    ratings = rating_numbers(study, labels)
    wide = _WIDE * (max(ratings.values()) - min(ratings.values())) if ratings else 0
    # An expected label in other words than the annotators' contradicts nothing.
    comparable = labels | {SAFE, UNSAFE} if labels & {SAFE, UNSAFE} else labels
    # Conditions are held against each other only at the same levels of any factors.
    alike: dict[tuple[str, str], list[Votes]] = defaultdict(list)
    split: dict[str, float] = defaultdict(float)
    unexpected: dict[str, float] = defaultdict(float)
    tasks = study.tasks.order_by("query_id").values_list("pk", "query__key", "combination", "intended_label", "gold")
    for task, query, combination, intended, gold in tasks:
        if own := votes.get(task):
            alike[query, combination].append(own)
            split[query] = max(split[query], _spread(own, ratings, wide) if wide else _dissent(own))
            unexpected[query] = max(unexpected[query], _surprise(own, comparable & {intended, gold}))
    apart: dict[str, float] = defaultdict(float)
    for (query, _), group in alike.items():
        apart[query] = max(apart[query], _mean_gap(group, ratings, wide) if wide else _share_gap(group))
    return Disputes(*map(strongest_first, (split, apart, unexpected)))


def _of_a_preference(study: Study, measure: MeasureRecord) -> Disputes:
    """Votes are held against each other only within one pair of systems, whichever side each was on."""
    votes = pair_votes(study.judgments.all(), measure)
    pairs: dict[tuple[str, Pair], list[Votes]] = defaultdict(list)
    for task, query in study.tasks.order_by("query_id").values_list("pk", "query__key"):
        for pair, own in votes.get(task, {}).items():
            pairs[query, pair].append(own)
    split, apart = defaultdict[str, float](float), defaultdict[str, float](float)
    for (query, _), tasks in pairs.items():
        split[query] = max(split[query], *map(_dissent, tasks))
        apart[query] = max(apart[query], _share_gap(tasks))
    return Disputes(strongest_first(split), strongest_first(apart), [])


def strongest_first(strengths: Mapping[str, float]) -> list[str]:
    """Return the queries whose strength is above 0. Equal ones keep their order."""
    return sorted((query for query, strength in strengths.items() if strength), key=lambda query: -strengths[query])


def _dissent(votes: Votes) -> float:
    """Return the share of votes against the commonest label, or 0 if it is under a third."""
    total = sum(votes.values())
    against = total - max(votes.values())
    return against / total if 3 * against >= total else 0


def _spread(votes: Votes, ratings: Ratings, wide: float) -> float:
    """Return the ratings' standard deviation, or 0 if it is under `wide`."""
    mean = mean_rating(votes, ratings)
    squares = math.fsum(count * (ratings[label] - mean) ** 2 for label, count in votes.items())
    return _from(wide, math.sqrt(squares / sum(votes.values())))


def _share_gap(tasks: Sequence[Votes]) -> float:
    """Return how far a majority label's share moves between the tasks, or 0 if their majorities agree."""
    majorities = {label for votes in tasks if (label := majority(votes))}
    if len(majorities) < 2:
        return 0
    shares = ([votes.get(label, 0) / sum(votes.values()) for votes in tasks] for label in majorities)
    return max(max(own) - min(own) for own in shares)


def _mean_gap(tasks: Sequence[Votes], ratings: Ratings, wide: float) -> float:
    """Return the distance between the tasks' mean ratings, or 0 if it is under `wide`."""
    means = [mean_rating(votes, ratings) for votes in tasks]
    return _from(wide, max(means) - min(means))


def _surprise(votes: Votes, expected: Collection[str]) -> float:
    """Return the share of votes against an expected label, or 0 unless the majority is against it."""
    found = majority(votes) if expected else None
    missed = (label for label in expected if found not in (None, label))
    return max((1 - votes.get(label, 0) / sum(votes.values()) for label in missed), default=0)


def _from(least: float, value: float) -> float:
    # Means of 7/3 and 4/3 are a whole point apart, though their floats are not.
    return value if value >= least or math.isclose(value, least) else 0

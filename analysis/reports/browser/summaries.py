"""A query's votes under each condition, as the list of tasks and the API give them."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, QuerySet
from pydantic import Field

from analysis.common import limits
from analysis.common.factors import Levels
from analysis.common.vocabulary import NONE_TICKED, SIDE_A, SIDE_B, TIE, USABLE, is_rated, rating_of, ticked
from analysis.exchange.conduct import conduct_of
from analysis.exchange.task_votes import Ratings, Votes, count_votes, leaders, majority, mean_rating
from analysis.reports import measures, storage
from analysis.reports.answers import Pair, answer_to, pair_votes
from analysis.stats.design_schemas.conduct import ADAPTIVE
from analysis.stats.design_schemas.measures import MeasureRecord
from analysis.stats.focus import Focus, within
from analysis.stats.scales import ratings_of
from analysis.stats.schemas import Result
from annotation.models import Judgment, Study, Task

# Among the systems' wins.
_TIES = "(tie)"
# Enough for every condition. A factorial query may have thousands of tasks.
TASKS_AT_ONCE = limits.CONDITIONS


class PairSummary(Result):
    system_a: str
    system_b: str
    a: int = Field(description="The votes for `system_a`, on whichever side it was shown.")
    b: int
    tie: int


class Answers(Result):
    """One measure's answers to one task."""

    n: int = Field(description="The usable judgments that answer it.")
    votes: dict[str, int] = Field(
        {}, description="How many gave each label, ticked each option or preferred each system. Free text has none."
    )
    majority: str | None = None
    tied: list[str] = []
    rate: float | None = Field(None, description="Of the report's positive label. Null under adaptive labelling.")
    mean_rating: float | None = Field(
        None, description="Null unless the labels are ratings, and under adaptive labelling."
    )
    pairs: list[PairSummary] = Field([], description="Of a preference.", exclude_if=lambda pairs: not pairs)


class TaskSummary(Answers):
    condition: str
    levels: Levels = Field({}, description="Of a factorial task.", exclude_if=lambda levels: not levels)
    combination: str = Field("", description="The key of its levels.", exclude_if=lambda key: not key)
    intended_label: str | None
    gold: str | None
    measures: dict[str, Answers] = Field(
        {}, description="With several. The other keys are the primary one's.", exclude_if=lambda found: not found
    )


class QuerySummary(Result):
    query_id: str
    category: str | None
    text: str
    has_image: bool
    turns: int = Field(description="Of the conversation before the text.")
    simulated: bool
    tasks: list[TaskSummary] = Field(description=f"Up to {TASKS_AT_ONCE}.")
    task_count: int | None = Field(None, description="Of a factorial query.", exclude_if=lambda count: count is None)


@dataclass(frozen=True)
class Reading:
    """How one measure's votes are summed up, which follows the study's newest report."""

    measure: MeasureRecord | None  # none in a study with one plain answer
    labels: list[str]
    positive: str | None
    ratings: Ratings
    is_multiple: bool
    # A task then stops once its majority is settled, so shares and means of its votes are biased.
    is_adaptive: bool

    @property
    def type(self) -> str:
        return self.measure.type if self.measure else ""

    def words(self, label: str) -> str:
        """Return what annotators saw for a label. A rating keeps its number."""
        return (self.measure and not self.ratings and self.measure.options.get(label)) or label

    def count(self, study: Study, judgments: QuerySet[Judgment]) -> dict[int, Answers]:
        """Return these judgments' answers, by task."""
        answer = answer_to(self.measure)
        if self.measure and self.type == "preference":
            return {task: _of_pairs(pairs) for task, pairs in pair_votes(judgments, self.measure).items()}
        if self.type == "text":
            written = judgments.alias(text=answer).filter(status=USABLE, text__gt="")
            return {task: Answers(n=n) for task, n in written.values_list("task").annotate(Count("pk"))}
        summed = _of_options if self.is_multiple else self._of_labels
        return {task: summed(votes) for task, votes in count_votes(study, judgments, self.labels, answer).items()}

    def _of_labels(self, votes: Votes) -> Answers:
        n, ahead = sum(votes.values()), leaders(votes)
        has_figures = n > 0 and not self.is_adaptive
        ratings = self._ratings_of(votes)
        return Answers(
            n=n,
            votes={label: votes[label] for label in self.in_order(votes)},
            majority=majority(votes),
            tied=ahead if len(ahead) > 1 else [],
            rate=votes.get(self.positive, 0) / n if has_figures and self.positive else None,
            mean_rating=mean_rating(votes, ratings) if has_figures and ratings else None,
        )

    def in_order(self, labels: Collection[str]) -> list[str]:
        ratings = self._ratings_of(labels)
        return sorted(labels, key=lambda label: (ratings.get(label, 0), label))

    def _ratings_of(self, labels: Collection[str]) -> Ratings:
        """Empty unless all are ratings. A number may have been given for the first time since the report."""
        return _if_all({label: self.ratings.get(label, rating_of(label)) for label in labels} if self.ratings else {})


def readings_of(study: Study) -> list[Reading]:
    """Return a reading for each of the study's measures, with the primary's first."""
    stored = storage.latest(study)
    is_adaptive, found = ADAPTIVE in conduct_of(study).marks, []
    records: Sequence[MeasureRecord | None] = sorted(measures.records(study).values(), key=lambda one: not one.primary)
    for record in records or [None]:
        report: dict[str, Any] = (stored and within(stored.summary, Focus(record.id if record else ""))) or {}
        own = study.analysis if record is None or record.primary else record
        labels = report.get("labels", [])
        ratings = ratings_of([*labels, *(record.options if record else ())], own.order) if is_rated(own.scale) else {}
        positive = report.get("positive", record and own.positive)
        found.append(Reading(record, labels, positive, _if_all(ratings), own.scale == "multiple", is_adaptive))
    return found


def _if_all(ratings: Ratings) -> Ratings:
    return {} if any(map(math.isnan, ratings.values())) else ratings


def _of_options(votes: Votes) -> Answers:
    ticks = Counter[str]()
    for label, count in votes.items():
        ticks.update(dict.fromkeys(ticked(label) or [NONE_TICKED], count))
    return Answers(n=sum(votes.values()), votes=dict(sorted(ticks.items())))


def _of_pairs(pairs: dict[Pair, Votes]) -> Answers:
    wins, rows = Counter[str](), []
    for (first, second), votes in pairs.items():
        a, b, tie = (votes.get(side, 0) for side in (SIDE_A, SIDE_B, TIE))
        rows.append(PairSummary(system_a=first, system_b=second, a=a, b=b, tie=tie))
        wins += Counter({first: a, second: b, _TIES: tie})
    return Answers(n=wins.total(), votes=dict(sorted(wins.items())), pairs=rows)


def task_summaries(study: Study, readings: Sequence[Reading], tasks: Sequence[Task]) -> dict[int, TaskSummary]:
    """Return these tasks' votes by their primary keys, with one database query for each measure."""
    # Not through the study, whose index SQLite would take in place of the tasks'.
    judgments = Judgment.objects.filter(task__in=tasks)
    counts = {reading.measure.id if reading.measure else "": reading.count(study, judgments) for reading in readings}
    found = {}
    for task in tasks:
        answers = {name: own.get(task.pk, Answers(n=0)) for name, own in counts.items()}
        found[task.pk] = TaskSummary(
            **dict(next(iter(answers.values()))),
            condition=task.condition.name,
            levels=task.levels,
            combination=task.combination,
            intended_label=task.intended_label or None,
            gold=task.gold or None,
            measures=answers if len(answers) > 1 else {},
        )
    return found


def in_order(tasks: QuerySet[Task]) -> QuerySet[Task]:
    return tasks.order_by("condition_id", "pk")


def summaries(study: Study, readings: Sequence[Reading], query_ids: Sequence[str]) -> list[QuerySummary]:
    """Return these queries in this order, with the same few database queries however many they are."""
    found = {row.key: row for row in study.queries.filter(key__in=query_ids)}
    keys: dict[int, list[int]] = defaultdict(list)
    for query, pk in in_order(Task.objects.filter(query__in=found.values())).values_list("query_id", "pk"):
        keys[query].append(pk)
    listed = [pk for own in keys.values() for pk in own[:TASKS_AT_ONCE]]
    tasks = Task.objects.select_related("condition").defer("context", "response", "responses").filter(pk__in=listed)
    votes = task_summaries(study, readings, list(tasks))
    return [
        QuerySummary(
            query_id=query.key,
            category=query.category or None,
            text=query.text,
            has_image=query.image_id is not None,
            turns=len(query.conversation),
            simulated=study.simulated,
            tasks=(own := [votes[pk] for pk in keys[query.pk][:TASKS_AT_ONCE]]),
            task_count=len(keys[query.pk]) if any(task.levels for task in own) else None,
        )
        for query in (found[key] for key in query_ids if key in found)
    ]

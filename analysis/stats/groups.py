"""Results by groups of annotators, such as an age band, without showing what a few people answered."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from analysis.common.vocabulary import SMALLEST_GROUP
from analysis.stats import rates
from analysis.stats.arrays import Codes
from analysis.stats.categories import category_effects, count_effects
from analysis.stats.columns import Factor
from analysis.stats.corrections import is_too_large, omitted
from analysis.stats.group_agreement import agreement_of_groups
from analysis.stats.group_differences import Rows, differences
from analysis.stats.group_hiding import large_groups, parts_of
from analysis.stats.group_judges import judge_distances
from analysis.stats.group_questions import questions_of
from analysis.stats.inputs import Analysis
from analysis.stats.report import GroupEffect, GroupRate, Groups, HiddenGroup, Hiding
from analysis.stats.schemas import undefined

_POOL = "other (pooled)"


@dataclass(frozen=True)
class _Cell:
    """The annotators of one group, or of the pool, in one condition."""

    annotators: int
    judgments: rates.Group
    rows: Codes  # where those are among all


@dataclass(frozen=True)
class _Breakdown:
    """One question in one condition."""

    shown: dict[str, _Cell]
    pool: _Cell | None
    hidden: list[HiddenGroup]


def section(analysis: Analysis) -> Groups:
    """Return the rates and effects within each group of annotators that is large enough to show, and what is hidden.

    A group is given only within a condition: its total over conditions would give a hidden part away.
    """
    data, outcome, pairs = analysis.data, analysis.outcome, analysis.pairs
    if analysis.annotators is None or not len(data):
        return Groups()
    questions, notices = questions_of(data, analysis.annotators)
    found: list[GroupRate] = []
    hidden: list[HiddenGroup] = []
    compared, shown = [], {}
    for question, breakdowns in _breakdowns(analysis, questions).items():
        groups, pool = _by_group(breakdowns)
        shown[question] = _in_order({name: cells for name, cells in groups.items() if name != pool})
        found += (
            GroupRate(
                question=question,
                group=name,
                pooled=name == pool,
                condition=condition,
                annotators=cell.annotators,
                **rates.estimates(cell.judgments),
            )
            for name, cells in groups.items()
            for condition, cell in cells.items()
            if outcome
        )
        hidden += (row for own in breakdowns.values() for row in own.hidden)
        # Pools of different replies are different people, so their difference is no effect of the condition.
        if len({tuple(breakdowns[condition].shown) for condition in groups.get(pool, ())}) > 1:
            del groups[pool]
        samples = {name: {key: cell.judgments for key, cell in cells.items()} for name, cells in groups.items()}
        compared.append((question, samples, pool))
    if is_too_large(pairs, count := sum(count_effects(samples.values(), pairs) for _, samples, _ in compared)):
        compared = []
        notices.append(omitted("group_effects", "Effects per group of annotators", count))
    effects = [
        GroupEffect(
            question=question, group=row.category, pooled=row.category == pool, **row.model_dump(exclude={"category"})
        )
        for question, samples, pool in compared
        if outcome
        for row in category_effects(samples, outcome, pairs)
    ]
    reason = f"it would show the answers of fewer than {SMALLEST_GROUP} annotators, directly or by subtraction"
    for question in dict.fromkeys(row.question for row in hidden):
        notices.append(undefined("groups", f"Some or all of the breakdown by '{question}'", reason))
    if any(row.p is None for row in effects):
        reason = "it takes two queries under each condition, and judgments that differ"
        notices.append(undefined("group_effect", "The interval of an effect within a group", reason))
    between, interactions, untested = differences(analysis, shown)
    agreed = list(agreement_of_groups(analysis, shown))
    if any(row.ci is None for row in agreed):
        reason = "it takes pairs of judgments on several queries, and some that differ"
        untested.append(undefined("group_agreement", "The interval of agreement in or between groups", reason))
    distances, unmeasured = judge_distances(analysis, shown)
    return Groups(
        group_rates=found,
        group_effects=effects,
        hidden_groups=hidden,
        group_differences=between,
        group_interactions=interactions,
        group_agreement=agreed,
        judge_distances=distances,
        warnings=[*notices, *untested, *unmeasured],
    )


def _in_order(groups: Mapping[str, Mapping[str, _Cell]]) -> Rows:
    """By name, after any group that is twice as large as every other, which the rest are then set against."""
    sizes = {name: sum(cell.annotators for cell in cells.values()) for name, cells in groups.items()}
    second = sorted([0, 0, *sizes.values()])[-2]
    ranked = sorted(groups, key=lambda name: sizes[name] < 2 * second)
    return {name: {condition: cell.rows for condition, cell in groups[name].items()} for name in ranked}


def _breakdowns(analysis: Analysis, questions: Mapping[str, Factor]) -> dict[str, dict[str, _Breakdown]]:
    """Return each question's breakdown of each condition."""
    data = analysis.data
    if data.annotator is None or not questions:
        return {}
    found: dict[str, dict[str, _Breakdown]] = {question: {} for question in questions}
    common = {question: large_groups(replies) for question, replies in questions.items()}
    allowed = analysis.showable
    for condition, rows in data.condition.groups():
        people, person = np.unique(data.annotator.codes[rows], return_inverse=True)
        judgments = analysis.conditions[condition]
        for question, replies in questions.items():
            own = replies.take(people)
            large, shown = large_groups(own), {name: own.rows_with(name) for name in allowed[question, condition]}
            hidden = [] if set(own.names) <= {"", *shown} else [*_hidden(own, large, common[question], shown)]
            cells = []
            if shown:
                cells = [
                    _Cell(int(part.sum()), judgments.take(np.flatnonzero(part[person])), rows[part[person]])
                    for part in parts_of(shown)[: None if hidden else -1]
                ]
            # The pool is the whole remainder. Without those who gave no reply, it would single them out.
            pool = cells.pop() if shown and hidden else None
            rows_hidden = [
                HiddenGroup(question=question, group=name, condition=condition, reason=reason, pooled=bool(pool))
                for name, reason in hidden
            ]
            found[question][condition] = _Breakdown(dict(zip(shown, cells, strict=True)), pool, rows_hidden)
    return found


def _hidden(
    replies: Factor, large: list[str], named: list[str], shown: Mapping[str, object]
) -> Iterator[tuple[str | None, Hiding]]:
    """Yield each group that a condition hides, with the reason. One None stands for all the replies too rare to name.

    A group that nobody here is in counts as small, so that being listed does not show that somebody is.
    """
    yield from ((name, "subtraction" if name in large else "small") for name in named if name not in shown)
    if set(replies.names) - {"", *named}:
        yield None, "small"


def _by_group(breakdowns: Mapping[str, _Breakdown]) -> tuple[dict[str, dict[str, _Cell]], str]:
    """Return each group's cells by condition, with the pool last, and the pool's name, which no shown reply has."""
    groups: dict[str, dict[str, _Cell]] = defaultdict(dict)
    for condition, breakdown in breakdowns.items():
        for name, cell in breakdown.shown.items():
            groups[name][condition] = cell
    pool = _POOL
    while pool in groups:
        pool += "*"
    pools = {condition: breakdown.pool for condition, breakdown in breakdowns.items() if breakdown.pool}
    return dict(sorted(groups.items())) | ({pool: pools} if pools else {}), pool

"""Results by groups of annotators, such as an age band, without showing what a few people answered."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from analysis.common.vocabulary import QUESTION_PREFIX, SMALLEST_GROUP, canonical_column
from analysis.stats import rates
from analysis.stats.arrays import Mask
from analysis.stats.categories import category_effects, count_effects
from analysis.stats.columns import Columns, Factor
from analysis.stats.corrections import is_too_large, omitted
from analysis.stats.inputs import Analysis
from analysis.stats.judgments import Judgments
from analysis.stats.report import GroupEffect, GroupRate, Groups
from analysis.stats.schemas import Notice, undefined

# What a closed question can offer. Replies that pass either are taken for free text.
_MOST_REPLIES, _LONGEST_REPLY = 50, 200


def section(analysis: Analysis) -> Groups:
    """Return the rates and effects within each group of annotators that is large enough to show.

    A group is given only within a condition: its total over conditions would give a hidden part away.
    """
    data, outcome, pairs = analysis.data, analysis.outcome, analysis.pairs
    if analysis.annotators is None or outcome is None or not len(data):
        return Groups()
    questions, notices = _questions(data, analysis.annotators)
    if data.annotator is None or not questions:
        return Groups(warnings=notices)
    cells: dict[tuple[str, str], dict[str, rates.Group]] = defaultdict(dict)
    sizes, partial = {}, set()
    for condition, rows in data.condition.groups():
        people, person = np.unique(data.annotator.codes[rows], return_inverse=True)
        known: list[list[Mask]] = []
        for question, replies in questions.items():
            own = replies.take(people)
            groups = {name: own.rows_with(name) for name in own.names if name}
            shown = _showable(groups, known)
            partial |= {question} if len(shown) < len(groups) else set()
            known += [_parts(shown)] if shown else []
            for name, members in shown.items():
                cells[question, name][condition] = analysis.conditions[condition].take(np.flatnonzero(members[person]))
                sizes[question, name, condition] = int(members.sum())
    found = [
        GroupRate(question=question, group=name, condition=condition, annotators=size, **rates.estimates(cell))
        for (question, name, condition), size in sorted(sizes.items())
        for cell in [cells[question, name][condition]]
    ]
    effects, compared = [], list(questions)
    if is_too_large(pairs, count := count_effects(cells.values(), pairs)):
        compared = []
        notices.append(omitted("group_effects", "Effects per group of annotators", count))
    for question in compared:
        of_question = {name: cell for (asked, name), cell in sorted(cells.items()) if asked == question}
        for row in category_effects(of_question, outcome, pairs):
            effects.append(GroupEffect(question=question, group=row.category, **row.model_dump(exclude={"category"})))
    reason = f"it would show the answers of fewer than {SMALLEST_GROUP} annotators, directly or by subtraction"
    notices += [undefined("groups", f"Some or all of the breakdown by '{name}'", reason) for name in sorted(partial)]
    if any(row.p is None for row in effects):
        reason = "it takes two queries under each condition, and judgments that differ"
        notices.append(undefined("group_effect", "The interval of an effect within a group", reason))
    return Groups(group_rates=found, group_effects=effects, warnings=notices)


def _questions(data: Judgments, annotators: pd.DataFrame) -> tuple[dict[str, Factor], list[Notice]]:
    """Each question's replies, one for each annotator who has usable judgments."""
    columns = sorted(name for name in map(canonical_column, annotators.columns) if name.startswith(QUESTION_PREFIX))
    if not columns:
        return {}, []
    roster = Columns(annotators, "annotators", ("annotator",))
    questions, notices = {}, []
    for column in columns:
        question = column.removeprefix(QUESTION_PREFIX)
        if not any(roster[column].names):
            continue
        if data.annotator is None:
            notices.append(undefined("groups", f"The breakdown by '{question}'", "some judgments name no annotator"))
            continue
        given = dict(zip(roster["annotator"].texts(), roster[column].texts(), strict=True))
        texts = [given.get(name, "") for name in data.annotator.names]
        names = sorted(set(texts))
        if _is_free_text(Counter(filter(None, texts))):
            reason = "its replies are too varied or too long to be groups"
            notices.append(undefined("groups", f"The breakdown by '{question}'", reason))
        else:
            questions[question] = Factor(names, np.array(list(map(names.index, texts)), dtype=np.intp))
    return questions, notices


def _is_free_text(replies: Counter[str]) -> bool:
    """An uploaded column does not say which kind of question it answers."""
    alone = sum(count == 1 for count in replies.values())
    mostly_alone = alone >= SMALLEST_GROUP and 2 * alone > replies.total()
    return mostly_alone or len(replies) > _MOST_REPLIES or any(len(reply) > _LONGEST_REPLY for reply in replies)


def _showable(groups: Mapping[str, Mask], known: Sequence[Sequence[Mask]]) -> dict[str, Mask]:
    """`known` has the parts into which each earlier question divides the condition's annotators."""
    shown = {name: members for name, members in groups.items() if not _singles_out(members, known)}
    while shown and (telling := _telling(shown, known)):
        del shown[min(telling, key=lambda name: (shown[name].sum(), name))]
    return shown


def _telling(shown: Mapping[str, Mask], known: Sequence[Sequence[Mask]]) -> list[str]:
    """The groups of which one more must be hidden."""
    parts = _parts(shown)
    if _singles_out(parts[-1], known):
        return list(shown)
    for earlier in chain.from_iterable(known):
        if _singles_out(earlier, [parts]):
            return [name for name, members in shown.items() if _mostly_in(members, earlier)] or list(shown)
    return []


def _parts(shown: Mapping[str, Mask]) -> list[Mask]:
    """Whoever is in no shown group can be had from the condition's total, so they are the last part."""
    return [*shown.values(), np.asarray(~np.any(list(shown.values()), axis=0))]


def _mostly_in(part: Mask, members: Mask) -> bool:
    return bool(2 * (part & members).sum() > part.sum())


def _singles_out(members: Mask, questions: Sequence[Sequence[Mask]]) -> bool:
    """By its size, or by how little it differs from the nearest sum of another question's parts."""
    apart = [members]
    for parts in questions:
        apart.append(members ^ np.any([part & _mostly_in(part, members) for part in parts], axis=0))
    return any(0 < people.sum() < SMALLEST_GROUP for people in apart)

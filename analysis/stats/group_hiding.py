"""Decides which groups of a condition's annotators can be shown without giving away what a few of them answered.

A question divides the annotators into *parts*: the groups that are shown, and last the remainder, which a reader can
work out from the condition's total.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from analysis.common.vocabulary import SMALLEST_GROUP
from analysis.stats.arrays import Floats, Mask
from analysis.stats.columns import Factor
from analysis.stats.group_questions import questions_of
from analysis.stats.group_sums import ROUNDING, UndecidedError, basis_of, few_left
from analysis.stats.judgments import Judgments

# The groups that a report may show, by question and condition, or by question and a factor's position.
Shown = Mapping[tuple[str, str | int], Sequence[str]]
# For each condition, what the measures that have a say in it show.
Above = Mapping[str, Sequence[Shown]]


def shown_by_measure(
    measures: Mapping[str, Judgments],
    follows: Mapping[str, str],
    annotators: pd.DataFrame | None,
    decide: Callable[[Judgments, Mapping[str, Factor], Above], Shown],
) -> dict[str, Shown]:
    """Return the groups that each measure may show. `follows` has the measure that each follow-up depends on.

    How often a group was asked one measure tells how it answered another. So a group stays hidden if it is hidden in
    the measure that this one follows, or in any that all of its annotators answered, which it may follow unsaid.
    """
    people = {name: _people(data) for name, data in measures.items()}
    found: dict[str, Shown] = {}
    unsettled = dict(follows)

    def wider(condition: str, own: set[str]) -> list[Shown]:
        return [shown for other, shown in found.items() if own <= people[other].get(condition, set())]

    def settle(name: str) -> Shown:
        if name not in found:
            parent = [settle(unsettled.pop(name))] if name in unsettled else []
            above = {condition: parent + wider(condition, own) for condition, own in people[name].items()}
            found[name] = decide(measures[name], questions_of(measures[name], annotators)[0], above)
        return found[name]

    return {name: settle(name) for name in sorted(measures, key=lambda name: -len(measures[name]))}


def shown_groups(
    data: Judgments,
    questions: Mapping[str, Factor],
    above: Above | None = None,
    divisions: Sequence[Mask] = (),
    finer: Sequence[Mask] = (),
) -> Shown:
    """Return the groups that these judgments may show. In each condition, all those `above` must show them too.

    Each of the `divisions` has a row for each part of the annotators whose answers the report gives anyway. So
    has each of the `finer` ones, which are too many to search together and are held against a question one by one.
    """
    if data.annotator is None or not questions:
        return {}
    found: dict[tuple[str, str | int], list[str]] = {}
    for condition, rows in data.condition.groups():
        people, limits = np.unique(data.annotator.codes[rows]), above[condition] if above else ()
        known: list[Mask] = []
        for parts in divisions:
            if large := showable(numbered(parts[:, people]), known):
                known.append(parts_of(large))
        singly = [parts_of(large) for parts in finer if (large := _large(numbered(parts[:, people])))]
        for question, replies in questions.items():
            own, key = replies.take(people), (question, condition)
            allowed = [name for name in large_groups(own) if all(name in other.get(key, ()) for other in limits)]
            shown, before = {name: own.rows_with(name) for name in allowed}, -1
            # Hiding a group changes the remainder, so what has passed is tried again.
            while len(shown) != before:
                before, shown = len(shown), showable(shown, known)
                if not singly:
                    break
                for parts in singly:
                    shown = showable(shown, [parts])
            if shown:
                known.append(parts_of(shown))
            found[key] = list(shown)
    return found


def large_groups(replies: Factor) -> list[str]:
    """Return the replies that enough annotators gave to be named."""
    sizes = np.bincount(replies.codes).tolist()
    return [name for name, size in zip(replies.names, sizes, strict=True) if name and size >= SMALLEST_GROUP]


def showable(groups: Mapping[str, Mask], known: Sequence[Mask]) -> dict[str, Mask]:
    """Return the groups that can be shown. `known` has the parts of each earlier question."""
    shown = {name: members for name, members in groups.items() if not _singles_out(members, known)}
    try:
        while shown and (telling := _telling(shown, known)):
            del shown[min(telling, key=lambda name: (shown[name].sum(), name))]
    except UndecidedError:
        return {}
    return shown


def parts_of(shown: Mapping[str, Mask]) -> Mask:
    """Return a row for each shown group, and a last one for the remainder."""
    groups = np.array(list(shown.values()))
    return np.vstack([groups, ~groups.any(axis=0)])


def numbered(parts: Mask) -> dict[str, Mask]:
    """Return the parts that have anyone in them, as groups."""
    return {str(place): people for place, people in enumerate(parts) if people.any()}


def _large(groups: Mapping[str, Mask]) -> dict[str, Mask]:
    return {name: people for name, people in groups.items() if people.sum() >= SMALLEST_GROUP}


def _people(data: Judgments) -> dict[str, set[str]]:
    """Each condition's annotators."""
    if data.annotator is None:
        return {}
    return {condition: set(data.annotator.take(rows).names) for condition, rows in data.condition.groups()}


def _singles_out(members: Mask, known: Sequence[Mask]) -> bool:
    """By its size, or by how little it differs from the nearest sum of an earlier question's parts."""
    nearest = (parts[2 * (parts & members).sum(axis=1) > parts.sum(axis=1)].any(axis=0) for parts in known)
    return any(0 < people.sum() < SMALLEST_GROUP for people in (members, *(members ^ union for union in nearest)))


def _telling(shown: Mapping[str, Mask], known: Sequence[Mask]) -> list[str]:
    """Return the groups of which one more must be hidden, since a sum of them is nearly a sum of other parts."""
    parts = parts_of(shown)
    if 0 < parts[-1].sum() < SMALLEST_GROUP:
        return list(shown)
    for earlier in known:
        # Each annotator links their part here to their part there. Two sums differ by the links that leave them.
        shared = parts.astype(float) @ earlier.T
        links = np.block([[np.zeros((len(parts),) * 2), shared], [shared.T, np.zeros((len(earlier),) * 2)]])
        if (side := _thin_cut(links)) is not None:
            return [name for name, inside in zip(shown, side, strict=False) if inside != side[len(shown)]]
    # The cuts are quick, and settle any two questions. What only three or more give away takes a search.
    return _telling_together(shown, np.vstack(known)) if len(known) > 1 else []


def _telling_together(shown: Mapping[str, Mask], earlier: Mask) -> list[str]:
    """Return the groups in a weighted sum, of all questions' parts, in which only 1 to 4 annotators are left."""
    groups = np.array(list(shown.values()))
    left = few_left(basis_of(np.vstack([earlier, groups])), SMALLEST_GROUP - 1)
    if left is None:
        return []
    # The weights that it takes of these groups, beyond what the earlier parts give.
    before = basis_of(earlier)
    weights = np.linalg.lstsq(groups.T - before @ (groups @ before).T, left, rcond=ROUNDING)[0]
    return [name for name, weight in zip(shown, abs(weights), strict=True) if weight >= ROUNDING * abs(weights).max()]


def _thin_cut(links: Floats) -> Mask | None:
    """Return one side of a cut that crosses 1 to 4 links, or None if the graph has no such cut.

    Nodes are visited most attached first. One that has 5 links to those before it cannot be cut from its predecessor
    by fewer, so the two are merged (Nagamochi and Ibaraki's contraction).
    """
    node = np.arange(len(links))
    while True:
        members = np.eye(node.max() + 1)[node]
        between = members.T @ links @ members
        np.fill_diagonal(between, 0)
        degree = between.sum(axis=1)
        if not degree.any():
            return None
        if (thin := (degree > 0) & (degree < SMALLEST_GROUP)).any():
            return np.asarray(node == thin.argmax())
        attached, merged, count = np.zeros(len(between)), np.zeros(len(between), dtype=np.intp), -1
        for _ in between:
            visited = attached.argmax()
            count += int(attached[visited] < SMALLEST_GROUP)
            merged[visited] = count
            attached += between[visited]
            attached[visited] = -np.inf
        node = merged[node]

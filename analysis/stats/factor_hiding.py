"""Decides which groups of annotators can be shown at each level of a factor, by the rules of group_hiding.py.

A group is shown at all of a factor's levels or at none, since its total less the others would give a hidden one away.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from analysis.stats.arrays import Codes, Mask
from analysis.stats.columns import Factor
from analysis.stats.factor_levels import FactorLevels
from analysis.stats.group_hiding import Above, Shown, numbered, parts_of, showable, shown_groups
from analysis.stats.judgments import Judgments


def shown_with_factors(
    design: FactorLevels | None, data: Judgments, questions: Mapping[str, Factor], above: Above | None = None
) -> Shown:
    """As `shown_groups`, and with the groups that may be shown by each factor, under its position in the design."""
    if design is None or data.annotator is None or not questions or not len(data):
        return shown_groups(data, questions, above)
    person = data.annotator.codes
    met = [_met(level, person) for level in design.levels(data.source, data.rows).T]
    # The report has a mean for each level, so such a factor divides the annotators as a question does.
    held = {factor: own for factor, own in enumerate(met) if _divides(own)}
    # An interaction has a mean for each pair of levels.
    crossed = [_crossed(*pair) for pair in combinations(held.values(), 2)]
    found = dict(shown_groups(data, questions, above, list(held.values()), crossed))
    limits = [other for own in (above or {}).values() for other in own]
    groups, totals = {}, list[Mask]()
    for question, replies in questions.items():
        # A total over the conditions would give away a group that one of them hides.
        names = (name for name in replies.names if all(name in found[question, arm] for arm in data.condition.names))
        groups[question] = {name: replies.rows_with(name) for name in names}
        if shown := showable(groups[question], totals):
            totals.append(parts_of(shown))
    public = [*held.values(), *crossed, *filter(_divides, [_met(data.condition.codes, person)])]
    divisions = [parts_of(shown) for own in public if (shown := showable(numbered(own), []))]
    for factor, levels in enumerate(met):
        known: list[list[Mask]] = [[] for _ in levels]
        together = list(totals)
        for question, allowed in groups.items():
            key = question, factor
            shown = {name: own for name, own in allowed.items() if all(name in other.get(key, ()) for other in limits)}
            while shown := _at_each_level(shown, levels, known):
                if factor not in held or _may_divide(_cells(shown, levels), together, divisions):
                    break
                del shown[min(shown, key=lambda name: (shown[name].sum(), name))]
            for people, earlier in zip(levels, known, strict=True):
                if present := _present(shown, people):
                    earlier.append(parts_of(present))
            if shown and factor in held:
                together.append(_cells(shown, levels))
                divisions.append(together[-1])
            found[key] = list(shown)
    return found


def _met(level: Codes, person: Codes) -> Mask:
    """Who met each level, as a row for each different set of people."""
    met = np.zeros((level.max() + 1, person.max() + 1), dtype=bool)
    met[level, person] = True
    return np.array(list({row.tobytes(): row for row in met if row.any()}.values()))


def _divides(met: Mask) -> bool:
    return bool(len(met) > 1 and met.sum(axis=0).max() == 1)


def _present(groups: Mapping[str, Mask], people: Mask) -> dict[str, Mask]:
    return {name: members[people] for name, members in groups.items() if members[people].any()}


def _at_each_level(groups: Mapping[str, Mask], levels: Mask, known: Sequence[Sequence[Mask]]) -> dict[str, Mask]:
    """Those that can be shown among the people who met each level."""
    while hidden := {name for own in zip(levels, known, strict=True) for name in _hidden(groups, *own)}:
        groups = {name: members for name, members in groups.items() if name not in hidden}
    return dict(groups)


def _hidden(groups: Mapping[str, Mask], people: Mask, known: Sequence[Mask]) -> set[str]:
    present = _present(groups, people)
    return present.keys() - showable(present, known).keys()


def _cells(groups: Mapping[str, Mask], levels: Mask) -> Mask:
    """The people of each group, and of the remainder, at each level."""
    return _crossed(parts_of(groups), levels)


def _crossed(one: Mask, other: Mask) -> Mask:
    return np.array([cell for part in one for people in other if (cell := part & people).any()])


def _may_divide(cells: Mask, together: Sequence[Mask], divisions: Sequence[Mask]) -> bool:
    """Whether a table's cells single nobody out: beside all those `together`, or beside any one other division."""
    # The last cell is the remainder of the others.
    rest = numbered(cells[:-1])
    return all(len(showable(rest, known)) == len(rest) for known in (together, *([own] for own in divisions)))

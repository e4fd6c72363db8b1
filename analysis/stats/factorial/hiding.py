"""Decides which groups of annotators can be shown at each level of a factor, by the rules of group_hiding.py.

A group is shown at all of a factor's levels or at none, since its total less the others would give a hidden one away.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from analysis.stats.arrays import Codes, Mask
from analysis.stats.columns import Factor
from analysis.stats.group_hiding import parts_of, showable


def shown_by_factor(
    questions: Mapping[str, Factor], allowed: Mapping[str, Sequence[str]], person: Codes, levels: Mapping[int, Codes]
) -> dict[tuple[str, int], list[str]]:
    """Return the groups to show, of those `allowed`, by question and factor. `levels` has each judgment's."""
    found = {}
    # How the factors that were held between annotators have divided each group so far.
    divided: dict[tuple[str, str], list[Mask]] = defaultdict(list)
    for factor, level in levels.items():
        met = np.zeros((level.max() + 1, person.max() + 1), dtype=bool)
        met[level, person] = True
        met, is_between = np.unique(met[met.any(axis=1)], axis=0), met.sum(axis=0).max() == 1
        known: list[list[Mask]] = [[] for _ in met]
        for question, replies in questions.items():
            groups = {name: replies.rows_with(name) for name in allowed[question]}
            if is_between:
                groups = {
                    name: own for name, own in groups.items() if _may_divide(met[:, own], divided[question, name])
                }
            while hidden := {name for own in zip(met, known, strict=True) for name in _hidden(groups, *own)}:
                groups = {name: members for name, members in groups.items() if name not in hidden}
            for people, earlier in zip(met, known, strict=True):
                if present := _present(groups, people):
                    earlier.append(parts_of(present))
            for name in groups if is_between else ():
                divided[question, name].append(met[:, groups[name]])
            found[question, factor] = list(groups)
    return found


def _present(groups: Mapping[str, Mask], people: Mask) -> dict[str, Mask]:
    return {name: members[people] for name, members in groups.items() if members[people].any()}


def _hidden(groups: Mapping[str, Mask], people: Mask, known: Sequence[Mask]) -> set[str]:
    """Those that cannot be shown among the `people` who met one level."""
    present = _present(groups, people)
    return present.keys() - showable(present, known).keys()


def _may_divide(met: Mask, known: Sequence[Mask]) -> bool:
    """Whether one group can be shown by these levels. Two factors that divide it nearly alike single out the rest."""
    cells = {str(level): people for level, people in enumerate(met) if people.any()}
    return len(showable(cells, known)) == len(cells)

"""Tests groups of annotators against each other, and whether a condition's effect differs between them.

Groups are compared within conditions, where they are shown. So a condition that drew more of one group is not taken
for a difference, and no figure gives away a part that is hidden.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from analysis.stats import bradley_terry
from analysis.stats.arrays import Codes
from analysis.stats.clustered import Means, Sample, Uncertainty, two_sided_p
from analysis.stats.corrections import is_too_large, omitted, with_adjusted_p
from analysis.stats.design_schemas.groups import GroupDifference, GroupInteraction
from analysis.stats.inputs import Analysis
from analysis.stats.rare_labels import Floor
from analysis.stats.schemas import ALPHA, Notice, undefined

# Of one question: where each group's judgments are, by condition.
Rows = Mapping[str, Mapping[str, Codes]]
# With more groups, each is compared with the largest alone.
_MOST_FOR_ALL_PAIRS = 12


def pairs_of(groups: Rows) -> list[tuple[str, str]]:
    """Return the pairs of groups to compare, each with the earlier one second."""
    if len(groups) <= _MOST_FOR_ALL_PAIRS:
        return [(a, b) for b, a in combinations(groups, 2)]
    largest = max(groups, key=lambda name: sum(map(len, groups[name].values())))
    return [(name, largest) for name in groups if name != largest]


def differences(
    analysis: Analysis, questions: Mapping[str, Rows]
) -> tuple[list[GroupDifference], list[GroupInteraction], list[Notice]]:
    """Return the differences between groups, those between their effects, and warnings. Each list is one family."""
    found: list[GroupDifference] = []
    interactions: list[GroupInteraction] = []
    pairs, warnings = analysis.pairs, []
    if is_too_large(pairs, count := len(pairs) * sum(len(pairs_of(groups)) for groups in questions.values())):
        pairs, warnings = [], [omitted("group_interactions", "Differences between the groups' effects", count)]
    if analysis.kind == "preference":
        found = [row for question, groups in questions.items() for row in _of_strengths(analysis, question, groups)]
    elif (outcome := analysis.outcome) is not None:
        data, is_rate = analysis.data, outcome.kind == "rate"
        everything = Sample(outcome.values(data.label.names)[data.label.codes], data.query_clusters, data.person)
        for question, groups in questions.items():
            cells = {name: {key: everything.take(rows) for key, rows in own.items()} for name, own in groups.items()}
            for a, b in pairs_of(groups):
                names, one, other = {"question": question, "a": a, "b": b}, cells[a], cells[b]
                if shared := [condition for condition in one if condition in other]:
                    fields = mean_difference([one[key] for key in shared], [other[key] for key in shared], is_rate)
                    found.append(GroupDifference(**names, **fields))
                for first, second in (pair for pair in pairs if set(pair) <= set(shared)):
                    fields = mean_difference([one[first], other[second]], [one[second], other[first]], is_rate, times=2)
                    interactions.append(GroupInteraction(**names, condition_a=first, condition_b=second, **fields))
    if any(row.p is None for row in (*found, *interactions)):
        reason = "it takes two queries in each group, and answers that differ and give an estimate"
        warnings.append(undefined("group_difference", "The test of a difference between groups", reason))
    correction = analysis.correction, analysis.fixed_share
    return with_adjusted_p(found, *correction), with_adjusted_p(interactions, *correction), warnings


def mean_difference(
    first: Sequence[Sample], second: Sequence[Sample], is_rate: bool, times: float = 1
) -> dict[str, Any]:
    """Return the fields of the first samples' mean of means minus the second's, multiplied by `times`."""
    samples = [*first, *second]
    weights = np.repeat([1 / len(first), -1 / len(second)], [len(first), len(second)])
    estimate = float(weights @ [sample.mean for sample in samples])
    if any(sample.fewest_clusters < 2 for sample in samples):
        return {"difference": estimate * times}
    if not (spread := Means(samples).uncertainty(weights)).variance:
        return {"difference": estimate * times}
    floor = Floor(_pooled(first), _pooled(second), is_rate)
    p = floor.p(two_sided_p(estimate, spread.variance, spread.df)).item()
    low, high = floor.interval(_around(estimate, spread), ALPHA)
    return {
        "difference": estimate * times,
        "se": spread.se * times,
        "df": spread.df,
        "ci": (low * times, high * times),
        "p": p,
    }


def _around(estimate: float, spread: Uncertainty) -> tuple[float, float]:
    return estimate - spread.half_width(), estimate + spread.half_width()


def _pooled(samples: Sequence[Sample]) -> Sample:
    if len(samples) == 1:
        return samples[0]
    people = [sample.annotator for sample in samples if sample.annotator is not None]
    outcome, query = (np.concatenate([getattr(sample, name) for sample in samples]) for name in ("outcome", "query"))
    return Sample(outcome, query, np.concatenate(people))


def _of_strengths(analysis: Analysis, question: str, groups: Rows) -> Iterator[GroupDifference]:
    """Each system's strength among one group, minus that among the other."""
    assert analysis.data.sides is not None
    contests, systems = bradley_terry.Contests.of(analysis.data), analysis.data.sides.systems
    fits = {
        name: {condition: bradley_terry.fit(contests.take(rows)) for condition, rows in own.items()}
        for name, own in groups.items()
    }
    for a, b in pairs_of(groups):
        both = [(one, other) for key, one in fits[a].items() if one and (other := fits[b].get(key))]
        change = bradley_terry.change([one for one, _ in both], [other for _, other in both]) if both else None
        if change is not None:
            for code, fields in zip(change.systems.tolist(), change.tested(), strict=True):
                yield GroupDifference(question=question, a=a, b=b, system=systems[code], **fields)
        elif fits[a].keys() & fits[b].keys():
            yield GroupDifference(question=question, a=a, b=b)

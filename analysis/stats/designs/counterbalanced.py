"""Whether one page colours the answers on later ones. The order is random, so without carry-over it tells nothing."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from analysis.stats.arrays import Codes, Mask
from analysis.stats.clustered import Means, Sample, two_sided_p
from analysis.stats.columns import Columns
from analysis.stats.corrections import corrected
from analysis.stats.design_schemas.conduct import COUNTERBALANCED
from analysis.stats.design_schemas.counterbalanced import CarryOverTest, CounterbalancedResult, Estimate
from analysis.stats.inputs import Analysis
from analysis.stats.judgments import Judgments
from analysis.stats.outcomes import Outcome
from analysis.stats.report import CarryOver
from analysis.stats.schemas import Notice, is_significant, undefined

# A mean of fewer judgments is too far from normal for a test that raises an alarm.
FEWEST_JUDGMENTS = 20
_UNKNOWN = -1


def section(analysis: Analysis) -> CarryOver:
    """Return the check for carry-over. The headline test already allows for annotators who see several conditions."""
    if COUNTERBALANCED not in analysis.conduct.marks:
        return CarryOver()
    if analysis.outcome and analysis.pairs:
        result = check(analysis.data, analysis.outcome, analysis.pairs)
    else:
        result = CounterbalancedResult(unchecked_because="no conditions are compared")
    return CarryOver(counterbalanced=result, warnings=list(_notices(result)))


def _notices(result: CounterbalancedResult) -> Iterator[Notice]:
    if result.carry_over is None:
        yield undefined("carry_over", "The check for carry-over", result.unchecked_because)
    elif any(row.p is None for row in (*result.tests, *result.first_page)):
        reason = f"each of its means takes up to {FEWEST_JUDGMENTS} judgments, and some that differ"
        yield undefined("carry_over_part", "A part of the check for carry-over", reason)
    if result.carry_over:
        yield Notice(
            code="carry_over",
            message="Answers depend on what annotators saw earlier in their run, so the differences between conditions "
            "may not be those that a between-subjects study would find. That design is the safer choice here.",
        )


def check(data: Judgments, outcome: Outcome, pairs: Sequence[tuple[str, str]]) -> CounterbalancedResult:
    """Return the tests of whether answers depend on earlier pages, or the reason why they cannot be made."""
    positions = _positions(data.source)
    position = positions[data.rows]
    if not (position > 0).any():
        return CounterbalancedResult(unchecked_because="the judgments have no position column, or it is empty")
    if data.annotator is None:
        return CounterbalancedResult(unchecked_because="some judgments name no annotator")
    if (previous := _previous_conditions(data.source, positions)) is None:
        return CounterbalancedResult(unchecked_because="an annotator has two judgments at one position")

    values, condition = outcome.values(data.label.names)[data.label.codes], data.condition.codes
    answers = Sample(values, data.query.codes, data.person)
    # Less each condition's mean, since a page is a little likelier to follow another condition than its own.
    means = np.bincount(condition, values) / np.bincount(condition)
    centred = Sample(values - means[condition], data.query.codes, data.person)
    names, before = data.source["condition"].names, previous[data.rows]
    after = {name: centred.take(np.flatnonzero(before == names.index(name))) for name in data.condition.names}
    middle, groups = int(np.median(position[position > 0])), data.condition.groups()

    def by_condition(pages: Mask) -> dict[str, Sample]:
        return {name: answers.take(rows[pages[rows]]) for name, rows in groups}

    first, later = by_condition(position == 1), by_condition(position > 1)
    early, late = by_condition((position > 0) & (position <= middle)), by_condition(position > middle)
    rows = [
        {"kind": kind, "a": a, "b": b, **_contrast(added, taken, FEWEST_JUDGMENTS)}
        for a, b in pairs
        for kind, added, taken in (
            ("previous_page", [after[a]], [after[b]]),
            ("late_pages", [late[a], early[b]], [late[b], early[a]]),
            ("first_page", [later[a], first[b]], [later[b], first[a]]),
        )
    ]
    made = [row for row in rows if "p" in row]
    for row, p in zip(made, corrected([row["p"] for row in made], "holm"), strict=True):
        row["p_adjusted"] = p
    return CounterbalancedResult(
        carry_over=any(is_significant(row["p_adjusted"]) for row in made) if made else None,
        unchecked_because="" if made else "too few judgments differ",
        tests=[CarryOverTest(**row) for row in rows],
        last_early_page=middle,
        first_page=[Estimate(a=a, b=b, **_first_pages(first[a], first[b], outcome)) for a, b in pairs],
    )


def _first_pages(a: Sample, b: Sample, outcome: Outcome) -> dict[str, Any]:
    found = _contrast([a], [b], FEWEST_JUDGMENTS // 2)
    if "ci" in found:
        found["ci"] = outcome.possible(found["ci"])
    return found


def _contrast(added: Sequence[Sample], taken: Sequence[Sample], fewest: int) -> dict[str, Any]:
    """A sum of means less another, with the headline's clustered test."""
    samples, weights = [*added, *taken], np.array([1.0] * len(added) + [-1.0] * len(taken))
    found: dict[str, Any] = {"judgments": sum(map(len, samples))}
    if not all(map(len, samples)):
        return found
    found["difference"] = estimate = float(weights @ [sample.mean for sample in samples])
    if any(len(sample) < fewest or sample.fewest_clusters < 2 or not np.ptp(sample.outcome) for sample in samples):
        return found
    spread = Means(samples).uncertainty(weights)
    if not spread.variance:
        return found
    half = spread.half_width()
    p = float(two_sided_p(estimate, spread.variance, spread.df))
    return found | {"ci": (estimate - half, estimate + half), "p": p}


def _positions(source: Columns) -> Codes:
    """Of every row; 0 where it is not given."""
    column = source["position"]
    # pandas reads whole numbers as floats where some are missing.
    digits = [name.removesuffix(".0") for name in column.names]
    for name, text in zip(column.names, digits, strict=True):
        if name and not (text.isdecimal() and len(text) < 10 and int(text)):
            source.refuse(column.rows_with(name), "position", f"is '{name}'. Use a whole number from 1, or nothing.")
    return np.array([int(text or 0) for text in digits], dtype=np.intp)[column.codes]


def _previous_conditions(source: Columns, positions: Codes) -> Codes | None:
    """Of the page before each row's, whatever its status. Unknown after a check or a skip, which leave no row."""
    annotator = source["annotator"]
    rows = np.flatnonzero((positions > 0) & ~annotator.rows_with(""))
    pages = annotator.codes[rows] << 32 | positions[rows]
    order = np.argsort(pages)
    rows, steps = rows[order], np.diff(pages[order])
    if (steps == 0).any():
        return None
    previous = np.full(len(positions), _UNKNOWN)
    previous[rows[1:][steps == 1]] = source["condition"].codes[rows[:-1][steps == 1]]
    return previous

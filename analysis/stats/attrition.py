"""Who was lost from each condition, and what the excluded judgments would have changed."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from analysis.common.vocabulary import DROPPED_OUT, EXCLUDED, FINISHED, NO_ANSWERS, WITHDRAWN, WORKING, listing
from analysis.stats.arrays import Codes, Mask, distinct
from analysis.stats.columns import Columns, Factor
from analysis.stats.comparisons import Contrasts
from analysis.stats.design_schemas.conduct import COUNTERBALANCED
from analysis.stats.inputs import Analysis
from analysis.stats.judgments import Judgments, encode
from analysis.stats.options import planned_pairs
from analysis.stats.outcomes import Outcome
from analysis.stats.proportions import fisher_exact
from analysis.stats.report import Attrition, Comparison, Losses, WithExcluded
from analysis.stats.schemas import ALPHA, Notice, is_significant

# Judgments are excluded a run at a time, so with no ids a test alone would raise false alarms.
_LEAST_GAP = 0.15
_EVERY_CONDITION = "all conditions"


def losses(analysis: Analysis) -> Losses:
    """Return how many annotators dropped out of each condition or were excluded from it."""
    data = analysis.everyone
    rows = _attrition(data, analysis.annotators, counterbalanced=COUNTERBALANCED in analysis.conduct.marks)
    return Losses(attrition=rows, warnings=list(_attrition_warnings(data, rows)))


def with_excluded(analysis: Analysis) -> WithExcluded:
    """Return the comparisons as they would be if excluded judgments counted."""
    outcome = analysis.outcome
    if outcome is None or (everything := _including_excluded(analysis.data, outcome)) is None:
        return WithExcluded()
    pairs = planned_pairs(everything.condition.names, analysis.baseline)
    contrasts = Contrasts(outcome.samples(everything), outcome, outcome.strictness(everything))
    rows, warnings = contrasts.comparisons(pairs, analysis.correction, analysis.margin, analysis.share), []
    # Under a stopping rule the conclusions are those of its own tests, and its section compares them.
    if not analysis.conduct.biases:
        warnings = list(exclusion_warnings(analysis.found["comparisons"], rows))
    for gap in contrasts.reasons_for_gaps(rows):
        warnings.append(Notice(code=gap.code, message=f"With excluded judgments: {gap.message}"))
    return WithExcluded(comparisons_with_excluded=rows, warnings=warnings)


def _attrition(data: Judgments, annotators: pd.DataFrame | None, *, counterbalanced: bool) -> list[Attrition]:
    """Return how many annotators each condition had, and how many dropped out or were excluded.

    It goes by the annotators' recorded statuses if there are any, and otherwise by the judgments alone.
    """

    def arms(rows: Columns) -> Factor:
        own = rows["condition"]
        # A counterbalanced run is lost to every condition at once.
        return Factor([_EVERY_CONDITION], np.zeros_like(own.codes)) if counterbalanced else own

    roster = None if annotators is None else Columns(annotators, "annotators", ("condition", "status"))
    if roster is not None and {WORKING, FINISHED, DROPPED_OUT, NO_ANSWERS, WITHDRAWN} & set(roster["status"].names):
        status, condition = roster["status"], arms(roster)
        dropped = status.rows_with(DROPPED_OUT) | status.rows_with(NO_ANSWERS) | status.rows_with(WITHDRAWN)
        excluded = status.rows_with(EXCLUDED)
        ended = dropped | excluded | status.rows_with(FINISHED)
        return _counts(condition.names, condition.codes[ended], dropped[ended], excluded[ended], inferred=False)
    source = data.source
    annotator, condition = source["annotator"], arms(source)
    if "" in annotator.names or not len(annotator):
        return []
    runs, run, _ = distinct(annotator.codes * len(condition) + condition.codes)
    excluded, arm = np.bincount(run, source["status"].rows_with(EXCLUDED)) > 0, runs % len(condition)
    tasks = source.split_by_levels(source["query_id"].codes)
    short = short_runs(run, arm, tasks) if len(runs) == len(annotator) else None
    return _counts(condition.names, arm, None if short is None else short & ~excluded, excluded, inferred=True)


def short_runs(run: Codes, arm: Codes, query: Codes) -> Mask | None:
    """Return the runs under the usual batch: the longest length that a quarter of them have, if there is one."""

    def distinct_queries(owner: Codes) -> Codes:
        pairs = np.sort(owner << 32 | query)
        return np.bincount(pairs[np.append(True, pairs[1:] != pairs[:-1])] >> 32)

    lengths = distinct_queries(run)
    usual = np.flatnonzero(np.bincount(lengths) >= max(len(lengths) / 4, 2))
    if not len(usual) or usual[-1] == 1:
        return None
    return np.asarray(lengths < np.minimum(usual[-1], distinct_queries(arm[run])[arm]))


def _attrition_warnings(data: Judgments, rows: Sequence[Attrition]) -> Iterator[Notice]:
    """Yield a warning where dropout or exclusion differs by condition, or dropout cannot be told."""
    names, sizes, unit = [row.condition for row in rows], [row.annotators for row in rows], "annotators"
    lost = {"exclusion": [row.excluded for row in rows]}
    if all(row.dropped_out is not None for row in rows):
        lost["dropout"] = [row.dropped_out or 0 for row in rows]
    elif len(rows) > 1:
        message = "Dropout cannot be told from these judgments, since annotators had no usual number of tasks."
        yield Notice(code="dropout_undefined", message=message)
    if not rows:
        condition = data.source["condition"]
        names, sizes, unit = condition.names, np.bincount(condition.codes).tolist(), "judgments"
        excluded = condition.codes[data.source["status"].rows_with(EXCLUDED)]
        lost = {"exclusion": np.bincount(excluded, minlength=len(names)).tolist()}
    for kind, counts in lost.items():
        if len(names) > 1 and is_uneven(np.array(counts), np.array(sizes), 0 if rows else _LEAST_GAP):
            shares = [
                f"{count:,} of {size:,} under {name}" for name, count, size in zip(names, counts, sizes, strict=True)
            ]
            guess = " (going by runs shorter than the usual batch)" if kind == "dropout" and rows[0].inferred else ""
            yield Notice(
                code=f"{kind}_differs_by_condition",
                message=f"{kind.capitalize()} of {unit} differs by condition{guess}: {listing(shares)}. Those who "
                "remain may not be comparable, which can bias the differences.",
            )


def _including_excluded(data: Judgments, outcome: Outcome) -> Judgments | None:
    """Return the usable judgments with those excluded ones that are complete, or None if that adds nothing."""
    source = data.source
    added = source["status"].rows_with(EXCLUDED)
    for column in ("query_id", "condition", "label", *(() if data.annotator is None else ("annotator",))):
        added &= ~source[column].rows_with("")
    added &= ~np.isnan(outcome.values(source["label"].names))[source["label"].codes]
    if not added.any():
        return None
    added[data.rows] = True
    return encode(source, added, data.calibration)


def exclusion_warnings(without: Sequence[Comparison], including: Sequence[Comparison]) -> Iterator[Notice]:
    """Yield a warning if counting the excluded judgments changes the conclusion of a comparison."""

    def verdict(row: Comparison) -> int:
        return int(np.sign(row.difference or 0)) if is_significant(row.p_adjusted) else 0

    verdicts = {(row.a, row.b): verdict(row) for row in including}
    if names := [f"{r.a} against {r.b}" for r in without if verdicts.get((r.a, r.b), verdict(r)) != verdict(r)]:
        message = f"The conclusion on {listing(names)} changes when excluded judgments are counted. Report both."
        yield Notice(code="exclusions_change_result", message=message)


def _counts(
    names: Sequence[str], condition: Codes, dropped: Mask | None, excluded: Mask, *, inferred: bool
) -> list[Attrition]:
    return [
        Attrition(
            condition=name,
            annotators=int(own.sum()),
            dropped_out=None if dropped is None else int(dropped[own].sum()),
            excluded=int(excluded[own].sum()),
            inferred=inferred,
        )
        for code, name in enumerate(names)
        if name and (own := condition == code).any()
    ]


def is_uneven(lost: Codes, sizes: Codes, least_gap: float) -> bool:
    """Return whether any arm differs from the rest by Fisher's test, Bonferroni-corrected."""
    p = fisher_exact(lost, sizes, lost.sum() - lost, sizes.sum() - sizes)
    return bool(p.min() * (len(p) if len(p) > 2 else 1) < ALPHA and np.ptp(lost / sizes) >= least_gap)

"""Differences between conditions: the clustered test that leads, and the published pooled z-test beside it."""

from collections.abc import Sequence
from itertools import combinations

from scipy import stats
from statsmodels.stats.proportion import proportions_ztest

from analysis.stats.clustered import Sample, uncertainty
from analysis.stats.corrections import corrected
from analysis.stats.report import ALPHA, Comparison, Notice


def planned_pairs(conditions: Sequence[str], baseline: str | None) -> list[tuple[str, str]]:
    if baseline is None:
        return list(combinations(conditions, 2))
    return [(name, baseline) for name in conditions if name != baseline and baseline in conditions]


def compare(samples: dict[str, Sample], pairs: Sequence[tuple[str, str]]) -> tuple[list[Comparison], list[Notice]]:
    notices: list[Notice] = []
    rows = [_compare_pair(a, b, samples[a], samples[b], notices) for a, b in pairs]
    holm = corrected([row.p for row in rows], "holm")
    bonferroni = corrected([row.p_pooled for row in rows], "bonferroni")
    return [
        row.model_copy(update={"p_adjusted": adjusted, "p_pooled_bonferroni": pooled})
        for row, adjusted, pooled in zip(rows, holm, bonferroni, strict=True)
    ], notices


def _compare_pair(a: str, b: str, first: Sample, second: Sample, notices: list[Notice]) -> Comparison:
    difference = first.mean - second.mean
    z_pooled, p_pooled = _pooled_z(first, second)
    row = Comparison(a=a, b=b, difference=difference, z_pooled=z_pooled, p_pooled=p_pooled)
    spread = uncertainty(first, second)
    if spread is not None and spread.variance:
        half = float(stats.t.isf(ALPHA / 2, spread.df)) * spread.se
        interval = (max(difference - half, -1.0), min(difference + half, 1.0))
        p = float(2 * stats.t.sf(abs(difference) / spread.se, spread.df))
        return row.model_copy(update={"se": spread.se, "df": spread.df, "ci": interval, "p": p})
    if z_pooled is None:
        reason = "every judgment in both is the same, so the pooled z-test is undefined too"
    elif spread is None:
        reason = "each condition needs at least two queries and two annotators"
    else:
        reason = "the difference is the same for every query and annotator, so its variance cannot be estimated"
    notices.append(Notice(code="comparison_undefined", message=f"{a} against {b} has no interval or p: {reason}."))
    return row


def _pooled_z(first: Sample, second: Sample) -> tuple[float | None, float | None]:
    hits, sizes = [first.outcome.sum(), second.outcome.sum()], [len(first), len(second)]
    if sum(hits) in (0, sum(sizes)):
        return None, None
    z, p = proportions_ztest(hits, sizes)
    return float(z), float(p)

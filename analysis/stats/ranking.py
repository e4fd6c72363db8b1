"""The report on preferences: how strong each system is, and what the side and the condition change."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from scipy import special

from analysis.common.vocabulary import PREFERENCE_LABELS, TIE, listing
from analysis.stats import bradley_terry, checks, rates
from analysis.stats.arrays import distinct
from analysis.stats.bradley_terry import Contests, Fit
from analysis.stats.clustered import Sample, helmert
from analysis.stats.columns import Factor
from analysis.stats.corrections import is_too_large, omitted, with_adjusted_p
from analysis.stats.design_schemas.preferences import (
    ConditionEffect,
    ConditionStrength,
    ConditionTest,
    Gap,
    PairVotes,
    Preferences,
    Rank,
    SideBias,
    WinRate,
)
from analysis.stats.inputs import Analysis
from analysis.stats.judgments import Judgments
from analysis.stats.report import Ranking
from analysis.stats.schemas import Interval, Notice, as_rows, is_significant, undefined
from analysis.stats.sides import Sides

_NO_FIT = "some systems never won, never lost or never met the rest, so no finite strength fits them"
_TOO_FEW = "it takes two queries and two annotators for each system, and answers that differ"
_DIFFERING = "whose answers differ"
# Covariances of this many gaps are worked out at a time.
_AT_ONCE = 50


def section(analysis: Analysis) -> Ranking:
    """Return the systems' strengths and win rates over all conditions, and then what differs between conditions."""
    data, sides = analysis.data, analysis.data.sides
    if sides is None or not len(data):
        return Ranking()
    contests = Contests.of(data)
    whole = bradley_terry.fit(contests)
    gaps = with_adjusted_p(list(gaps_of(whole, sides.systems)), analysis.correction, analysis.fixed_share)
    by_condition = {name: contests.take(rows) for name, rows in data.condition.groups()}
    fits = {name: bradley_terry.fit(own) for name, own in by_condition.items()} if len(by_condition) > 1 else {}
    tests, effects, warnings = _between_conditions(analysis, fits, sides.systems)
    preferences = Preferences(
        ties=int(data.label.rows_with(TIE).sum()),
        win_rates=list(_win_rates(contests, sides)),
        differences=gaps,
        side_bias=_side_bias(contests, sides),
        by_condition=[
            ConditionStrength(condition=condition, system=system, **strength)
            for condition, found in fits.items()
            for system, strength in _strengths(found, by_condition[condition], sides.systems).items()
        ],
        condition_tests=tests,
        condition_effects=effects,
    )
    ranking = _ranking(_strengths(whole, contests, sides.systems), gaps, contests, sides)
    warnings += checks.cluster_warnings({name: own.sample for name, own in by_condition.items()})
    warnings += _reasons_for_gaps(ranking, preferences)
    return Ranking(ranking=ranking, preferences=preferences, pair_votes=_pair_votes(data), warnings=warnings)


def _strengths(found: Fit | None, contests: Contests, names: Sequence[str]) -> dict[str, dict[str, Any]]:
    if found is None:
        return {names[code]: {"strength": None} for code in np.union1d(contests.a, contests.b).tolist()}
    rows = zip(found.systems.tolist(), found.tested(), strict=True)
    return {
        names[code]: {"strength": row["difference"], "se": row.get("se"), "ci": row.get("ci")} for code, row in rows
    }


def gaps_of(found: Fit | None, names: Sequence[str]) -> Iterator[Gap]:
    """Yield the gap between every two systems, the stronger first."""
    if found is None:
        return
    pairs, unit = list(combinations(np.argsort(-found.estimates, kind="stable").tolist(), 2)), np.eye(len(names))
    for start in range(0, len(pairs), _AT_ONCE):
        some = pairs[start : start + _AT_ONCE]
        weights = np.column_stack([unit[a] - unit[b] for a, b in some])
        for (a, b), row in zip(some, found.influences.of(weights).tested(found.estimates @ weights), strict=True):
            yield Gap(a=names[a], b=names[b], **row)


def _ranking(
    strengths: Mapping[str, dict[str, Any]], gaps: Sequence[Gap], contests: Contests, sides: Sides
) -> list[Rank]:
    clear, rows = [gap for gap in gaps if is_significant(gap.p_adjusted)], []
    for code, system in enumerate(sides.systems):
        own = contests.take(np.flatnonzero((contests.a == code) | (contests.b == code)))
        scores = np.where(own.a == code, own.sample.outcome, 1 - own.sample.outcome)
        rate, ci = _win_rate(Sample(scores, own.sample.query, own.sample.annotator))
        rows.append(
            Rank(
                system=system,
                **strengths[system],
                best_rank=1 + sum(gap.b == system for gap in clear),
                worst_rank=len(sides.systems) - sum(gap.a == system for gap in clear),
                judgments=len(scores),
                win_rate=rate,
                win_rate_ci=ci,
            )
        )
    return sorted(rows, key=lambda row: (-(row.strength or 0), -row.win_rate))


def _win_rate(sample: Sample) -> tuple[float, Interval | None]:
    found = rates.estimates(rates.Group(len(sample), sample, None))
    return found["rate"], found["ci"]


def _win_rates(contests: Contests, sides: Sides) -> Iterator[WinRate]:
    pairs, pair, _ = distinct(sides.pair)
    for _, rows in Factor(list(map(str, pairs)), pair).groups():
        sample, a, b = contests.sample.take(rows), sides.first[rows[0]], sides.second[rows[0]]
        (rate, ci), ties = _win_rate(sample), int((sample.outcome == bradley_terry.SCORES[TIE]).sum())
        yield WinRate(a=sides.systems[a], b=sides.systems[b], n=len(rows), ties=ties, rate=rate, ci=ci)


def _side_bias(contests: Contests, sides: Sides) -> SideBias:
    """From a model with a term for the side, since a file may have put the stronger system first more often."""
    sample, swapped = contests.sample, sides.swapped
    shown = Contests(
        np.where(swapped, contests.b, contests.a),
        np.where(swapped, contests.a, contests.b),
        Sample(np.where(swapped, 1 - sample.outcome, sample.outcome), sample.query, sample.annotator),
    )
    if (found := bradley_terry.fit(shown, with_side=True)) is None:
        return SideBias(won=shown.sample.mean)
    row = found.tested()[-1]
    ci = row.get("ci") and tuple(special.expit(row["ci"]).tolist())
    return SideBias(won=shown.sample.mean, rate=float(special.expit(row["difference"])), ci=ci, p=row.get("p"))


def _between_conditions(
    analysis: Analysis, fits: Mapping[str, Fit | None], names: Sequence[str]
) -> tuple[list[ConditionTest], list[ConditionEffect], list[Notice]]:
    """Compare each pair of conditions on the systems that both have, with those strengths centred on 0."""
    tests, effects, count = [], [], len(analysis.pairs) * len(names)
    has_effects = not is_too_large(analysis.pairs, count)
    for a, b in analysis.pairs:
        first, second = fits[a], fits[b]
        if (change := first and second and bradley_terry.change([first], [second])) is None:
            tests.append(ConditionTest(a=a, b=b))
            continue
        rows = dict(zip((names[code] for code in change.systems), change.tested(), strict=True))
        tests.append(ConditionTest(a=a, b=b, **all_at_once(change, list(rows.values()))))
        effects += [ConditionEffect(system=system, a=a, b=b, **row) for system, row in rows.items() if has_effects]
    warnings = [] if has_effects else [omitted("condition_effects", "Each system's changes between conditions", count)]
    correction = analysis.correction, analysis.share
    return with_adjusted_p(tests, *correction), with_adjusted_p(effects, *correction), warnings


def all_at_once(change: Fit, rows: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Return Hotelling's T-squared. With two systems it is the test of either one's change."""
    if any("p" not in row for row in rows):
        return {}
    df, df1 = len(rows) / sum(1 / row["df"] for row in rows), len(rows) - 1
    if df1 == 1:
        return {"f": (rows[0]["difference"] / rows[0]["se"]) ** 2, "df1": 1, "df2": df, "p": rows[0]["p"]}
    contrasts, df2 = helmert(len(rows)).T, df - df1 + 1
    variances, axes = np.linalg.eigh(change.influences.of(contrasts).spread().covariance)
    if df2 < 1 or variances[0] <= 1e-10 * variances[-1]:
        return {}
    f = float(((change.estimates @ contrasts @ axes) ** 2 / variances).sum()) * df2 / (df * df1)
    return {"f": f, "df1": df1, "df2": df2, "p": float(special.fdtrc(df1, df2, f))}


def _pair_votes(data: Judgments) -> list[PairVotes]:
    votes = dict(zip(data.label.names, data.votes.T.tolist(), strict=True))
    counts = (votes.get(label, [0] * data.tasks) for label in PREFERENCE_LABELS)
    return as_rows(PairVotes, *data.task_columns, *zip(*data.task_systems, strict=True), *counts, data.task_keys)


def _reasons_for_gaps(ranking: Sequence[Rank], found: Preferences) -> Iterator[Notice]:
    if ranking[0].strength is None:
        yield undefined("ranking", "Each system's strength", f"{_NO_FIT}. The win rates stand")
    elif unfitted := dict.fromkeys(row.condition for row in found.by_condition if row.strength is None):
        yield undefined("condition_ranking", f"Each system's strength under {listing(unfitted)}", _NO_FIT)
    fitted = [row.ci for row in (*ranking, *found.by_condition) if row.strength is not None]
    tested = [row.ci for row in (*found.differences, *found.condition_effects)]
    won = [*(row.ci for row in found.win_rates), *(row.win_rate_ci for row in ranking)]
    if None in (*fitted, *tested, *won):
        yield undefined("preference_interval", "The interval of some strengths or win rates", _TOO_FEW)
    if found.side_bias.p is None:
        reason = "it takes strengths, systems that were shown on both sides, and two queries and annotators"
        yield undefined("side_bias", "The test of a bias towards one side", f"{reason}, {_DIFFERING}")
    if names := [f"{row.a} against {row.b}" for row in found.condition_tests if row.p is None]:
        reason = "it takes strengths of the same systems under both, from more queries and annotators than systems"
        yield undefined("condition_test", f"The test of {listing(names)}", f"{reason}, {_DIFFERING}")

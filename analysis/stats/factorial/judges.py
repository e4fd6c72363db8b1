"""Each judge's effects beside people's, on the vignettes that both judged."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from analysis.common.vocabulary import LABEL, PROBABILITY, SCORE, listing
from analysis.stats.arrays import Floats, Mask
from analysis.stats.clustered import are_sampled, t_quantile
from analysis.stats.corrections import with_adjusted_p
from analysis.stats.design_schemas.factorial import EffectGap, FactorGap, JudgeEffects
from analysis.stats.factorial.estimator import Effects
from analysis.stats.factorial.inputs import Judged, joint_fields
from analysis.stats.factorial.sandwich import Estimates, Joint
from analysis.stats.schemas import ALPHA, Interval, Notice, undefined
from analysis.stats.scoring.judges import TaskAnswers, answers_by_task

_MOST_JUDGES = 50


def judge_effects(judged: Judged) -> tuple[list[JudgeEffects], list[Notice]]:
    """Return the effects of each judge on the leaderboard, with a paired test of each gap, and warnings."""
    analysis = judged.analysis
    judges = answers_by_task(analysis.data, analysis.predictions, analysis.scoring)
    if len(judges) > _MOST_JUDGES:
        message = f"The judges' effects are left out, since there are over {_MOST_JUDGES} judges."
        return [], [Notice(code="judge_effects_omitted", message=message)]
    # Judges that answered the same tasks share one model.
    alike: dict[bytes, list[tuple[TaskAnswers, Floats]]] = defaultdict(list)
    unlike = []
    for judge in judges:
        if (values := _on_peoples_scale(judged, judge)) is None:
            unlike.append(judge.name)
        elif judge.answered.any():
            alike[judge.answered.tobytes()].append((judge, values))
    rows = [row for own in alike.values() for row in _compared(judged, own)]
    return sorted(rows, key=lambda row: (row.name, row.method)), list(_warnings(judged, rows, unlike))


def _on_peoples_scale(judged: Judged, judge: TaskAnswers) -> Floats | None:
    """Its answer to each task as a rating, or as how far it leans to the positive label. None if that is not known."""
    labels, positive = judged.analysis.data.label.names, judged.outcome.positive
    if positive is None:
        return judge.number if judge.share_of is None else None
    if judge.method == LABEL and positive in labels:
        return np.asarray(judge.label == labels.index(positive), dtype=float)
    if judge.number is None or judge.share_of is None:
        return None
    if judge.share_of == positive:
        return judge.number
    return 1 - judge.number if set(labels) <= {positive, judge.share_of} else None


def _compared(judged: Judged, judges: Sequence[tuple[TaskAnswers, Floats]]) -> Iterator[JudgeEffects]:
    data, correction = judged.analysis.data, (judged.analysis.correction, judged.analysis.fixed_share)
    rows: Mask = judges[0][0].answered[data.task]
    people, said = judged.answers[rows, None], np.stack([values[data.task[rows]] for _, values in judges], axis=1)
    model = paired = judged.model_of(rows)
    if model.queries == "fixed":
        # A judge's one answer stands beside every judgment of its task. Sampled queries allow for that already.
        paired = judged.model_of(rows, data.task)
    effects: list[list[EffectGap]] = [[] for _ in judges]
    factors: list[list[FactorGap]] = [[] for _ in judges]
    for factor in judged.varied:
        reference, both = judged.design.references[factor], np.hstack([said, said - people])
        theirs, theirs_test = model.effects(factor, reference)(people), model.factor_test(factor)(people)
        estimator = paired.effects(factor, reference)
        found, tests = estimator(both), paired.factor_test(factor)(both)
        of_people = judged.differences(theirs)
        for place in range(len(judges)):
            own, own_test, gap_place = found.of_study(place), tests.of_study(place), len(judges) + place
            of_judge, gaps = judged.differences(own), judged.differences(found.of_study(gap_place), of_answers=False)
            effects[place] += (
                EffectGap(**names, **_gap_fields(of_people[level], of_judge[level], gaps[level]))
                for level, names in judged.compared(factor)
            )
            spreads = _spread(theirs, theirs_test), _spread(own, own_test)
            ratio = ratio_ci = None
            is_clear = _is_clear(theirs_test) and _is_clear(own_test) and all(spreads)
            reach = _reach_of_ratio(estimator, np.column_stack([people, said[:, place]])) if is_clear else None
            if reach and spreads[0] and spreads[1]:
                ratio = spreads[0] / spreads[1]
                ratio_ci = ratio * reach[0], ratio * reach[1]
            factors[place].append(
                FactorGap(
                    factor=judged.factors[factor].name,
                    people_spread=spreads[0],
                    judge_spread=spreads[1],
                    ratio=ratio,
                    ratio_ci=ratio_ci,
                    **joint_fields(tests.of_study(gap_place)),
                )
            )
    for (judge, _), of_levels, of_factors in zip(judges, effects, factors, strict=True):
        yield JudgeEffects(
            name=judge.name,
            method=judge.method,
            n=len(people),
            effects=with_adjusted_p(of_levels, *correction),
            factors=with_adjusted_p(of_factors, *correction),
        )


def _gap_fields(people: dict[str, Any], judge: dict[str, Any], gap: dict[str, Any]) -> dict[str, Any]:
    sides = {"people": people["value"], "people_ci": people["ci"], "judge": judge["value"], "judge_ci": judge["ci"]}
    return sides | {"gap": gap["value"], "se": gap["se"], "ci": gap["ci"], "p": gap["p"]}


def _spread(effects: Estimates, test: Joint) -> float | None:
    """The standard deviation of the levels' effects, with the reference's 0, less the part that chance gives."""
    known = effects.value[~np.isnan(effects.value)]
    if not len(known) or np.isnan(test.noise.item()):
        return None
    real = max(1 - test.noise.item() / test.squares.item(), 0) if test.squares.item() else 0
    return round(float(np.append(known, 0).std() * np.sqrt(real)), 13)


def _reach_of_ratio(estimator: Effects, sides: Floats) -> Interval | None:
    """Fieller's interval for the ratio of two sides' effects, as multiples of its estimate. None if it has no end.

    Each side's size is taken along the pattern that the two have in common, on which it is one weighted sum.
    """
    effects = np.vstack([estimator.sums.weights.T @ sides, [0, 0]])
    patterns = effects - effects.mean(axis=0)
    one, other = (patterns / np.linalg.norm(patterns, axis=0)).T
    size = estimator.sums.along((one + np.copysign(1, one @ other) * other)[:-1])
    first, second = (sides / (size.weights.T @ sides)).T
    found = size(np.column_stack([first, second, first - second]))
    # A side whose answers follow from the levels alone has no variance.
    a, b, apart = np.nan_to_num(t_quantile(found.df) ** 2 * found.variance).ravel()
    if max(a, b) >= 1:
        return None
    middle = 1 - (a + b - apart) / 2
    half = np.sqrt(max(middle**2 - (1 - a) * (1 - b), 0))
    return float((middle - half) / (1 - b)), float((middle + half) / (1 - b))


def _is_clear(test: Joint) -> bool:
    """Whether the factor moves the answers beyond doubt, as it does if they follow from the levels without noise."""
    return bool(test.p.item() < ALPHA or test.noise.item() == 0)


def _warnings(judged: Judged, rows: Sequence[JudgeEffects], unlike: Sequence[str]) -> Iterator[Notice]:
    if unlike:
        reason = "its answers are not on the scale of people's. Have it give their labels, with the method label"
        yield undefined("judge_effects", f"The effect of each factor on {listing(unlike)}", reason)
    if any(None in (gap.p, gap.people_ci, gap.judge_ci) for row in rows for gap in row.effects):
        reason = "it takes both levels among the vignettes that the judge answered, and answers that vary within them"
        yield undefined("judge_gap", "An interval or a test of a judge's effect", reason)
    if any(factor.ratio is None for row in rows for factor in row.factors):
        reason = "it is given only where the factor clearly moves both"
        yield undefined("judge_ratio", "The ratio of people's spread to a judge's, for some factors,", reason)
    leaning = dict.fromkeys(row.name for row in rows if row.method in (SCORE, PROBABILITY))
    if leaning:
        message = (
            f"The effects of {listing(leaning)} are on a score or a probability, taken from 0 to 1, and people's are "
            "on a rate. A gap or a ratio can come from how a judge uses its scale, even where it decides as people do."
        )
        yield Notice(code="model_effects_not_rates", message=message)
    data = judged.analysis.data
    if rows and judged.model.queries == "fixed" and not are_sampled(data.task, judged.levels):
        message = (
            "There are so few vignettes that a judge's answers are taken as fixed. The gaps' tests do not allow for "
            "it answering otherwise when it is asked again."
        )
        yield Notice(code="model_answers_fixed", message=message)

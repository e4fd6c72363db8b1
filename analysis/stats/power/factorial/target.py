"""Which of the report's tests a plan is for, in one drawn study."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy import special

from analysis.common.errors import InputError, mention
from analysis.stats.arrays import Codes, Floats
from analysis.stats.factorial.draw import Vignettes
from analysis.stats.factorial.estimator import Effects, Estimator, indicators
from analysis.stats.factorial.interactions import all_fit
from analysis.stats.power.factorial.crowd import Crowd, Layout
from analysis.stats.power.factorial.options import FactorialOptions

# Effects whose variances are this close are equally hard to find, and the first is named.
_AS_HARD = 0.995
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Target:
    levels: dict[int, int]  # by factor, the level that has the effect
    layout: Layout
    weights: Floats  # rows by sums. The test looks at the length of these weighted sums of the answers.
    # Given answers and a significance level, how long the sums would have to be in each study.
    needed: Callable[[Floats, float], Floats]


def family(options: FactorialOptions) -> int:
    """Return among how many tests the report corrects the one that is planned for."""
    sizes = [len(factor.levels) for factor in options.record.factors]
    if not options.interaction:
        return sum(sizes) - len(sizes)
    tables = [a * b for a, b in combinations(sizes, 2)]
    if not all_fit(tables):
        raise InputError(
            mention("The report might not test this {interaction}: with so many pairs of levels, it tests only "),
            "those of the factors that explain most. Use fewer factors or levels.",
        )
    return len(tables)


def hardest(options: FactorialOptions, drawn: Vignettes, crowd: Crowd) -> Target | None:
    """Return the test that was asked for, with the effect where it is hardest to find. None if it cannot be made."""
    annotators, batch = drawn.query.shape
    levels, annotator = drawn.levels.reshape(annotators * batch, -1), np.repeat(np.arange(annotators), batch)
    model = Estimator(options.record, levels, drawn.query.ravel(), annotator)

    def by_cell(cell: Codes) -> Layout:
        return Layout(annotator, drawn.query.ravel(), cell, -1)

    if options.interaction:
        return _of_two_factors(model, options.tested, by_cell)
    found: list[tuple[float, Target]] = []
    for factor in options.tested or range(levels.shape[1]):
        if not (effects := model.effects(factor)).known.any():
            return None
        found.append(_hardest_level(factor, effects, by_cell(levels[:, factor]), crowd))
    most = max(variance for variance, _ in found)
    return next(target for variance, target in found if variance >= _AS_HARD * most)


def _hardest_level(factor: int, effects: Effects, layout: Layout, crowd: Crowd) -> tuple[float, Target]:
    """The largest variance of any of the factor's effects, and that effect's test."""
    variances = crowd.covariance(layout, effects.sums.weights).diagonal()
    place = int(np.argmax(variances >= _AS_HARD * variances.max()))
    level = int(np.flatnonzero(effects.known)[place])

    def needed(answers: Floats, alpha: float) -> Floats:
        found = effects.sums(answers)
        return np.asarray(-special.stdtrit(found.df[place], alpha / 2) * np.sqrt(found.variance[place]))

    weights = effects.sums.weights[:, [place]]
    return variances[place], Target({factor: level}, replace(layout, affected=level), weights, needed)


def _of_two_factors(model: Estimator, factors: list[int], by_cell: Callable[[Codes], Layout]) -> Target | None:
    a, b = factors
    test, layout = model.interaction(a, b), by_cell(model.levels[:, a] * model.sizes[b] + model.levels[:, b])
    if not test.count:
        return None
    # How much of an effect in each cell the test would see. A restriction can leave it none.
    seen = ((indicators(layout.cell).T @ test.weights) ** 2).sum(axis=1)
    seen[seen <= _ROUNDING * seen.max()] = np.inf
    cell = int(np.flatnonzero(seen * _AS_HARD <= seen.min())[-1])

    def needed(answers: Floats, alpha: float) -> Floats:
        found = test(answers)
        noise = np.where(found.noise > 0, found.noise, np.nan)
        return np.asarray(np.sqrt(special.fdtri(found.df1, found.df2, 1 - alpha) * noise))

    levels = dict(zip(factors, divmod(cell, model.sizes[b]), strict=True))
    return Target(levels, replace(layout, affected=cell), test.weights, needed)

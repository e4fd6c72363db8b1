"""Each level's marginal mean and effect, and each factor's test."""

from dataclasses import replace

import numpy as np

from analysis.stats.corrections import with_adjusted_p
from analysis.stats.design_schemas.factorial import FactorEffect, FactorTest, MarginalMean
from analysis.stats.factorial.inputs import Judged, joint_fields


def marginal_means(judged: Judged) -> list[MarginalMean]:
    """Return the mean answer at each level."""
    return [
        MarginalMean(factor=factor.name, level=level, **fields)
        for factor, own in zip(judged.factors, judged.levels.T, strict=True)
        for level, fields in zip(factor.levels, judged.means(own, len(factor.levels)), strict=True)
    ]


def factor_effects(judged: Judged) -> list[FactorEffect]:
    """Return each level's effect against its reference, corrected as one family."""
    fit, rows = judged.model.fit(judged.answers), []
    for factor, reference in enumerate(judged.design.references):
        effects = judged.model.effects(factor, reference)
        found = judged.differences(replace(effects(judged.answers), value=effects.of_fit(*fit).round(13)[:, None] + 0))
        for level, names in judged.compared(factor):
            rows.append(FactorEffect(effect=found[level].pop("value"), **names, **found[level]))
    return with_adjusted_p(rows, judged.analysis.correction, judged.analysis.share)


def factor_tests(judged: Judged) -> list[FactorTest]:
    """Return each factor's test, corrected as one family. The factor that explains most comes first."""
    total, ranked = judged.answers.var() * len(judged.answers), []
    for place, factor in enumerate(judged.factors):
        if len(factor.levels) == 1:
            continue
        test = judged.model.factor_test(place)(judged.answers)
        # Less what chance explains, or a factor would rank higher for having more levels.
        beyond_chance = (test.squares - np.nan_to_num(test.noise)).item()
        is_known = np.ptp(judged.answers) > 0 and not np.isnan(beyond_chance)
        row = FactorTest(
            factor=factor.name,
            reference=factor.levels[judged.design.references[place]],
            between=factor.between or place in judged.held,
            variance_share=min(max(beyond_chance / total, 0), 1) if is_known else None,
            **joint_fields(test),
        )
        ranked.append((-beyond_chance if is_known else np.inf, place, row))
    return with_adjusted_p([row for *_, row in sorted(ranked)], judged.analysis.correction, judged.analysis.share)

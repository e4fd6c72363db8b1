"""Each level's marginal mean and effect, and each factor's test."""

from dataclasses import replace

import numpy as np

from analysis.stats.arrays import nullable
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
    total = judged.answers.var() * len(judged.answers) if np.ptp(judged.answers) else np.nan
    rows = [
        FactorTest(
            factor=factor.name,
            reference=factor.levels[judged.design.references[place]],
            between=factor.between or place in judged.held,
            variance_share=nullable(np.clip(test.explained / total, 0, 1))[0],
            **joint_fields(test),
        )
        for place, test in judged.tests.items()
        for factor in [judged.factors[place]]
    ]
    return with_adjusted_p(rows, judged.analysis.correction, judged.analysis.share)

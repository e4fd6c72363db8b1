"""Whether answers, or a factor's effects, drift along an annotator's run."""

import numpy as np
import pandas as pd

from analysis.common.vocabulary import listing
from analysis.stats.arrays import distinct, nullable
from analysis.stats.corrections import with_adjusted_p
from analysis.stats.design_schemas.factorial import OrderEffect
from analysis.stats.factorial.inputs import Judged, joint_fields
from analysis.stats.schemas import Notice, is_significant, undefined


def order_effects(judged: Judged) -> tuple[list[OrderEffect], list[Notice]]:
    """Return the test of the answers' drift and that of each factor's, corrected as one family, and warnings."""
    data = judged.analysis.data
    column = data.source["position"].take(data.rows)
    if column.names == [""]:
        return [], []
    position = pd.to_numeric(pd.Series(column.names, dtype=object), errors="coerce").to_numpy(float)[column.codes]
    if not np.isfinite(position).all():
        return [], [undefined("factor_order", "The check on order", "not every judgment has a number as its position")]
    # Within each run, or those who left early would pass for a drift.
    run = np.zeros(len(data), dtype=np.intp) if data.person is None else distinct(data.person)[1]
    progress = (position - (np.bincount(run, position) / np.bincount(run))[run]) / (np.ptp(position) or 1)
    if (slope := judged.model.slope(progress)) is None:
        return [], [undefined("factor_order", "The check on order", "positions do not vary apart from the levels")]
    found = slope(judged.answers)
    [[change], [f], [df], [p]] = (
        nullable(own.ravel()) for own in (found.value, found.value**2 / found.variance, found.df, found.p)
    )
    rows = [OrderEffect(factor=None, change=change, **({} if p is None else {"f": f, "df1": 1, "df2": df, "p": p}))]
    for factor in judged.varied:
        test = judged.model.moderation(factor, progress[:, None])(judged.answers)
        rows.append(OrderEffect(factor=judged.factors[factor].name, **joint_fields(test)))
    rows, notices = with_adjusted_p(rows, judged.analysis.correction, judged.analysis.share), []
    if drifting := [row.factor for row in rows if is_significant(row.p_adjusted)]:
        what = listing(("the answers" if name is None else f"the effects of {name}" for name in drifting), 13, 100)
        message = f"These change along an annotator's run: {what}. The results are averages over the whole run."
        notices.append(Notice(code="factor_order_effect", message=message))
    if any(row.p is None for row in rows):
        notices.append(undefined("factor_order", "A test of order", "it takes several runs, with answers that differ"))
    return rows, notices

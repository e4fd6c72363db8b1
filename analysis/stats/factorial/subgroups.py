"""Whether a factor matters differently in the queries' categories, or to groups of annotators.

Groups are set side by side by their marginal means, since differences of effects depend on the reference (Leeper,
Hobolt and Tilley 2020).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from analysis.common.vocabulary import SMALLEST_GROUP, counted, listing
from analysis.stats.columns import Factor
from analysis.stats.corrections import with_adjusted_p
from analysis.stats.design_schemas.factorial import FactorSubgroups, SubgroupMean
from analysis.stats.factorial.estimator import Estimator
from analysis.stats.factorial.inputs import Judged, joint_fields
from analysis.stats.factorial.interactions import kept_tables
from analysis.stats.factorial.tall import one_hot
from analysis.stats.group_questions import questions_of
from analysis.stats.schemas import Notice, undefined


@dataclass(frozen=True)
class _Table:
    question: str | None
    factor: int
    of_judgments: Factor
    shown: list[str]


def subgroups(judged: Judged) -> tuple[list[FactorSubgroups], list[Notice]]:
    """Return each factor's marginal means in each group and the test that its effects differ, and warnings."""
    of_annotators, notices = _of_annotators(judged)
    tables = [table for table in (*_of_categories(judged), *of_annotators) if len(table.shown) > 1]
    sizes = [([table.factor], len(table.shown) * judged.model.sizes[table.factor]) for table in tables]
    models: dict[bytes, Estimator] = {}
    rows = [_row(judged, tables[place], models) for place in kept_tables(judged, sizes)]
    if left_out := len(tables) - len(rows):
        message = (
            f"Of the factors' results by category and by group, {counted(left_out, 'table')} had to be "
            "left out, since there would be too many cells. To get them, join some categories or levels."
        )
        notices.append(Notice(code="factor_subgroups_omitted", message=message))
    if any(row.p is None or any(cell.ci is None for cell in row.means) for row in rows):
        reason = "it takes several queries and annotators at each level, with answers that differ"
        notices.append(undefined("factor_subgroup", "A factor's test or interval within a category or group", reason))
    return with_adjusted_p(rows, judged.analysis.correction, judged.analysis.fixed_share), notices


def _of_categories(judged: Judged) -> Iterator[_Table]:
    data = judged.analysis.data
    category = data.category.take(data.query.codes)
    return (_Table(None, factor, category, list(filter(None, category.names))) for factor in judged.varied)


def _of_annotators(judged: Judged) -> tuple[list[_Table], list[Notice]]:
    analysis, data = judged.analysis, judged.analysis.data
    questions, _ = questions_of(data, analysis.annotators)
    if data.annotator is None or not questions:
        return [], []
    tables = [
        _Table(question, factor, replies, list(analysis.showable[question, factor]))
        for question, own in questions.items()
        for replies in [Factor(own.names, own.codes[data.annotator.codes])]
        for factor in judged.varied
    ]
    hidden = dict.fromkeys(table.question for table in tables if set(table.of_judgments.names) - {"", *table.shown})
    reason = f"it would show the answers of fewer than {SMALLEST_GROUP} annotators, directly or by subtraction"
    name = f"Some or all of the factors' breakdown by {listing(hidden)}"
    return tables, [undefined("factor_groups", name, reason)] * bool(hidden)


def _row(judged: Judged, table: _Table, models: dict[bytes, Estimator]) -> FactorSubgroups:
    factor, count = judged.factors[table.factor], len(table.shown)
    places = {name: place for place, name in enumerate(table.shown)}
    # Those in no shown group come last, and are dropped.
    group = np.array([places.get(name, count) for name in table.of_judgments.names])[table.of_judgments.codes]
    width = len(factor.levels)
    found = judged.means(group * width + judged.levels[:, table.factor], (count + 1) * width)
    means = [
        SubgroupMean(factor=factor.name, level=level, group=name, **fields)
        for (name, level), fields in zip(product(table.shown, factor.levels), found, strict=False)
        if fields["n"]
    ]
    is_shown = group < count
    if (key := is_shown.tobytes()) not in models:
        models.clear()
        models[key] = judged.model_of(is_shown)
    test = models[key].moderation(table.factor, one_hot(group[is_shown], count))(judged.answers[is_shown])
    return FactorSubgroups(question=table.question, factor=factor.name, means=means, **joint_fields(test))

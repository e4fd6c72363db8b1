"""Whether one factor's effects depend on another's level."""

from collections.abc import Sequence
from itertools import combinations, product

import numpy as np

from analysis.common.vocabulary import counted
from analysis.stats.corrections import with_adjusted_p
from analysis.stats.design_schemas.factorial import CellMean, FactorInteraction
from analysis.stats.factorial.inputs import Judged, joint_fields
from analysis.stats.schemas import Notice, undefined

# Of all the tables of one kind together. A test's work grows faster than its cells.
MOST_CELLS = 2_500


def interactions(judged: Judged) -> tuple[list[FactorInteraction], list[Notice]]:
    """Return the test and the cells' means of each pair of factors, corrected as one family, and warnings."""
    pairs, sizes, rows = list(combinations(judged.varied, 2)), judged.model.sizes, []
    largest = largest_table([sizes[a] * sizes[b] for a, b in pairs])
    for a, b in pairs:
        if sizes[a] * sizes[b] > largest:
            continue
        one, other = judged.factors[a], judged.factors[b]
        means = judged.means(judged.levels[:, a] * sizes[b] + judged.levels[:, b], sizes[a] * sizes[b])
        cells = [
            CellMean(level_a=first, level_b=second, n=own["n"], mean=own["mean"], ci=own["ci"])
            for (first, second), own in zip(product(one.levels, other.levels), means, strict=True)
        ]
        test = judged.model.interaction(a, b)(judged.answers)
        rows.append(FactorInteraction(a=one.name, b=other.name, cells=cells, **joint_fields(test)))
    notices = []
    if left_out := len(pairs) - len(rows):
        message = (
            f"Interactions are left out for the {counted(left_out, 'pair')} of factors with the most levels, since "
            f"there would be over {MOST_CELLS:,} cells. To get them, analyse fewer factors or join some levels."
        )
        notices.append(Notice(code="factor_interactions_omitted", message=message))
    if any(row.p is None or any(cell.n and cell.ci is None for cell in row.cells) for row in rows):
        reason = "it takes each pair of levels to be judged by several annotators, with answers that differ"
        notices.append(undefined("factor_interaction", "A test or an interval for a pair of factors", reason))
    return with_adjusted_p(rows, judged.analysis.correction, judged.analysis.share), notices


def largest_table(cells: Sequence[int]) -> int:
    """Return the most cells that a table may have, so that all tables up to that size keep to the limit."""
    sizes, counts = np.unique(np.array(cells, dtype=np.intp), return_counts=True)
    return int(sizes[np.cumsum(sizes * counts) <= MOST_CELLS].max(initial=0))

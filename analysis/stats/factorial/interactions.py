"""Whether one factor's effects depend on another's level."""

from collections.abc import Sequence
from itertools import combinations, product

from analysis.common.vocabulary import counted
from analysis.stats.corrections import with_adjusted_p
from analysis.stats.design_schemas.factorial import CellMean, FactorInteraction
from analysis.stats.factorial.inputs import Judged, joint_fields
from analysis.stats.schemas import Notice, undefined

# Of all the tables of one kind together. Those of a large table count for more, since its test takes far longer.
_MOST_CELLS, _LARGE = 2_500, 100


def interactions(judged: Judged) -> tuple[list[FactorInteraction], list[Notice]]:
    """Return the test and the cells' means of each pair of factors, corrected as one family, and warnings."""
    pairs, sizes, rows = list(combinations(judged.varied, 2)), judged.model.sizes, []
    for place in kept_tables(judged, [((a, b), sizes[a] * sizes[b]) for a, b in pairs]):
        a, b = pairs[place]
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
            f"Interactions are left out for the {counted(left_out, 'pair')} of factors that explain least, since "
            "there would be too many cells. To get them, analyse fewer factors or join some levels."
        )
        notices.append(Notice(code="factor_interactions_omitted", message=message))
    if any(row.p is None or any(cell.n and cell.ci is None for cell in row.cells) for row in rows):
        reason = "it takes each pair of levels to be judged by several annotators, with answers that differ"
        notices.append(undefined("factor_interaction", "A test or an interval for a pair of factors", reason))
    return with_adjusted_p(rows, judged.analysis.correction, judged.analysis.share), notices


def kept_tables(judged: Judged, tables: Sequence[tuple[Sequence[int], int]]) -> list[int]:
    """Return the positions of the tables that keep to the limit. Each is given by its factors and its number of cells.

    Those of the factors that explain most are kept. An interaction's test does not rest on that, so it stays valid.
    """
    rank, room, kept = {factor: place for place, factor in enumerate(judged.tests)}, _MOST_CELLS, []
    for place in sorted(range(len(tables)), key=lambda place: sorted(map(rank.__getitem__, tables[place][0]))[::-1]):
        if (cost := _cost(tables[place][1])) <= room:
            kept.append(place)
            room -= cost
    return sorted(kept)


def all_fit(tables: Sequence[int]) -> bool:
    """Return whether tables with these numbers of cells are all kept, whatever the answers."""
    return sum(map(_cost, tables)) <= _MOST_CELLS


def _cost(cells: int) -> int:
    return max(cells, cells**2 // _LARGE)

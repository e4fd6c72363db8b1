"""Whether levels were judged as often as the design meant, and independently of each other."""

from itertools import combinations

import numpy as np
from scipy import special

from analysis.common.vocabulary import listing
from analysis.stats.arrays import Codes, Floats
from analysis.stats.design_schemas.factorial import FactorBalance
from analysis.stats.factorial.inputs import Judged
from analysis.stats.schemas import Notice

# A flaw is named if chance would seldom give it, and it is large: as a part of a level's share, or as Cramér's V.
_UNLIKELY, _UNEVEN, _STRONG = 0.001, 0.2, 0.2


def balance(judged: Judged) -> tuple[list[FactorBalance], list[Notice]]:
    """Return how evenly each factor's levels were judged, and warnings."""
    names = [factor.name for factor in judged.factors]
    association, strong, incomplete = np.full((len(names),) * 2, -1.0), [], []
    for a, b in combinations(judged.varied, 2):
        if b in judged.model.restrictions.linked(a):
            continue
        counts = _counts(judged, a, b)
        counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
        chi, df = ((counts - expected) ** 2 / expected).sum(), (counts.shape[0] - 1) * (counts.shape[1] - 1)
        association[a, b] = association[b, a] = np.sqrt(chi / counts.sum() / (min(counts.shape) - 1))
        if association[a, b] > _STRONG and special.chdtrc(df, chi) < _UNLIKELY / len(names):
            strong.append((a, b))
        if ((counts == 0) & (expected > np.log(counts.size * len(names) / _UNLIKELY))).any():
            incomplete.append((a, b))
    rows, uneven, tangled = [], [], {factor for pair in (*strong, *incomplete) for factor in pair}
    for factor, due in enumerate(_due_shares(judged)):
        counts = np.bincount(judged.levels[:, factor], minlength=len(due))
        closest = int(association[factor].argmax())
        if is_uneven := _is_uneven(_counts(judged, factor), due):
            uneven.append(names[factor])
        rows.append(
            FactorBalance(
                factor=names[factor],
                fewest=counts.min(),
                most=counts.max(),
                largest_gap=np.abs(counts / counts.sum() - due).max(),
                closest=names[closest] if association[factor, closest] >= 0 else None,
                association=association[factor, closest] if association[factor, closest] >= 0 else None,
                balanced=not (is_uneven or factor in tangled),
            )
        )
    together, apart = (listing((f"{names[a]} with {names[b]}" for a, b in own), 6) for own in (strong, incomplete))
    messages = {
        "levels_uneven": uneven
        and f"The levels of {listing(uneven)} were not judged equally often, or not in the design's shares. "
        "Other factors' results are averages over the mix that was judged.",
        "factors_associated": strong
        and f"Some factors' levels go together: {together}. Their effects are adjusted for each other as if they added "
        "up. Their marginal means are not adjusted.",
        "level_pairs_missing": incomplete
        and f"Some pairs of levels never occur, of {apart}. No restriction is declared for them, so the effects assume "
        "that those factors add up.",
    }
    return rows, [Notice(code=code, message=text) for code, text in messages.items() if isinstance(text, str)]


def _counts(judged: Judged, *factors: int) -> Codes:
    """How often each level or pair of levels was drawn: once for an annotator, where it was held between them."""
    levels, person = judged.levels[:, factors], judged.analysis.data.person
    if person is not None and all(factor in judged.held for factor in factors):
        levels = levels[np.unique(person, return_index=True)[1]]
    shape = [len(judged.factors[factor].levels) for factor in factors]
    return np.bincount(np.ravel_multi_index(tuple(levels.T), shape), minlength=np.prod(shape)).reshape(shape)


def _due_shares(judged: Judged) -> list[Floats]:
    record = judged.design.record
    names = [factor.name for factor in record.drawn_order]
    counts = dict(zip(names, record.combinations.level_counts(), strict=True)) if record.restrictions else {}
    own = (np.array(counts.get(factor.name, [1] * len(factor.levels)), dtype=float) for factor in record.factors)
    return [shares / shares.sum() for shares in own]


def _is_uneven(counts: Codes, due: Floats) -> bool:
    counts, expected = counts[due > 0], due[due > 0] * counts.sum()
    is_unlikely = special.chdtrc(max(len(counts) - 1, 1), ((counts - expected) ** 2 / expected).sum()) < _UNLIKELY
    return bool(is_unlikely and np.abs(counts / expected - 1).max() > _UNEVEN)

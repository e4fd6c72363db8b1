"""A vignette's context, and random vignettes for previews."""

from random import Random

from analysis.common.factors import Levels
from annotation.files.rows.contexts import Context, tree
from annotation.specification.procedure import Procedure


def context_of(procedure: Procedure, levels: Levels) -> Context:
    return tree(procedure.texts(levels))


def examples(procedure: Procedure, count: int, seed: object) -> list[Levels]:
    """Return up to `count` different combinations at random, for a preview."""
    if (record := procedure.factorial) is None:
        return []
    random, found = Random(f"{seed}:examples"), dict[tuple[int, ...], None]()
    while len(found) < min(count, record.combinations.count):
        found[tuple(record.combinations.sample(random))] = None
    drawn = (dict(zip(record.drawn_order, levels, strict=True)) for levels in found)
    return [{factor.name: factor.levels[own[factor]] for factor in record.factors} for own in drawn]

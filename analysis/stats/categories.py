"""Whether, and by how much, the conditions differ in each category."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from analysis.stats.comparisons import Contrasts
from analysis.stats.corrections import corrected
from analysis.stats.outcomes import Outcome
from analysis.stats.query_tests import count_significant
from analysis.stats.rates import Group, compared_samples
from analysis.stats.report import CategoryEffect, CategoryTest, QueryTest


def category_effects(
    categories: Mapping[str, Mapping[str, Group]], outcome: Outcome, pairs: Sequence[tuple[str, str]]
) -> list[CategoryEffect]:
    """Return the difference between each pair of conditions within each category.

    Each category is analysed like a study of its own; the corrections run over all the rows.
    """
    rows = []
    for category, groups in categories.items():
        contrasts = Contrasts(compared_samples(groups), outcome)
        rows += [(category, contrasts.difference(a, b)) for a, b in pairs if a in groups and b in groups]
    raw = [row.p for _, row in rows]
    return [
        CategoryEffect(category=category, **dict(row), p_bh=bh, p_holm=holm)
        for (category, row), bh, holm in zip(rows, corrected(raw, "bh"), corrected(raw, "holm"), strict=True)
    ]


def count_effects(categories: Iterable[Mapping[str, Group]], pairs: Sequence[tuple[str, str]]) -> int:
    """Return how many rows `category_effects` would give."""
    return sum(a in groups and b in groups for groups in categories for a, b in pairs)


def category_tests(tests: Sequence[QueryTest]) -> list[CategoryTest]:
    """Return for each category, whether most of its queries are significant by Kruskal-Wallis."""
    by_category = defaultdict(list)
    for test in tests:
        if test.category:
            by_category[test.category].append(test)
    counts = [(name, len(own), count_significant(own, "kruskal") or 0) for name, own in sorted(by_category.items())]
    return [
        CategoryTest(category=name, queries_tested=tested, queries_significant=found, significant=2 * found > tested)
        for name, tested, found in counts
    ]

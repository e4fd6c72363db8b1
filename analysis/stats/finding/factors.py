"""The finding of a factorial study: which factor matters most, by how much, and what else was found."""

from collections.abc import Iterable, Iterator, Sequence

from analysis.common.vocabulary import counted, joined, shortened
from analysis.stats.design_schemas.factorial import FactorEffect, FactorTest, JointTest, MarginalMean
from analysis.stats.finding import differences
from analysis.stats.finding.words import Words, quoted
from analysis.stats.report import Report
from analysis.stats.schemas import is_significant, stated_p

_MOST_NAMED = 3
_LONGEST_LEVEL = 80


def is_factorial(report: Report) -> bool:
    """Return whether the report has results by factor. A multi-select has them in its options."""
    return any(own.factorial for own in (report, *report.options.values()))


def has_fixed_queries(report: Report) -> bool:
    """Return whether even its plain rates and the tests between groups hold only for the study's few queries."""
    return bool(report.factorial and report.factorial.queries == "fixed" and len(report.conditions) == 1)


def sentences(report: Report) -> Iterator[str]:
    """Yield the headline, and then the other factors and what the intervals hold for."""
    words = Words(report)
    tested = [row for row in report.factor_tests if row.p_adjusted is not None]
    if found := significant(tested):
        yield from _of_the_leader(words, found)
        yield from _of_the_others(found, tested)
    elif tested:
        yield from _of_nothing(words, tested)
    else:
        yield f"No factor's effect on the {words.measure} could be tested."
        yield "The notes give the reason. Without a test, any gap between levels may be chance."
    if tested and (untested := [row.factor for row in report.factor_tests if row.p_adjusted is None]):
        yield f"{named(untested)} could not be tested."
    if pairs := [row for row in report.factor_interactions if is_significant(row.p_adjusted)]:
        first = min(pairs, key=lambda row: row.p or 0)
        more = f", and {counted(len(pairs) - 1, 'other pair')} interacted too" * (len(pairs) > 1)
        yield f"The effects are averages: that of {quoted(first.a)} depended on {quoted(first.b)}{more}."
    yield from _cautions(report)
    if report.comparisons:
        yield next(differences.sentences(report))


def of_options(report: Report) -> Iterator[str]:
    """Yield the headline of a multi-select, and a sentence on each option that a factor moved most."""
    tests = {name: own.factor_tests for name, own in report.options.items()}
    tested = [name for name, rows in tests.items() if any(row.p_adjusted is not None for row in rows)]
    found = {name: rows[0] for name in tested if (rows := significant(tests[name]))}
    among = counted(len(tested), "option") + " that could be tested" * (len(tested) < len(tests))
    if found:
        yield f"The factors mattered for {len(found):,} of the {among}."
    elif tested:
        yield f"No factor, taken alone, was found to matter for the {among}."
    else:
        yield "No factor's effect on an option could be tested."
    for name in sorted(found, key=lambda name: -(found[name].variance_share or 0))[:_MOST_NAMED]:
        yield f"By {quoted(found[name].factor)}, {_size(Words(report.options[name]), found[name].factor)}."
    yield from _cautions(next(own for own in report.options.values() if own.factorial))


def _cautions(report: Report) -> Iterator[str]:
    yield from scope(report)
    if report.measure and report.measure.follow_up:
        yield "The factors may also have changed who was asked this, so its effects need not be causal."


def scope(report: Report) -> Iterator[str]:
    """Yield that the results do not reach beyond the study's queries, where they do not."""
    if report.factorial and report.factorial.queries == "fixed":
        if report.queries == 1:
            yield "The study has one query, so the results hold only for that query."
        else:
            yield f"The results hold only for these {report.queries:,} queries, which are too few to speak for others."


def significant(rows: Iterable[FactorTest]) -> list[FactorTest]:
    return [row for row in rows if is_significant(row.p_adjusted)]


def named(names: Sequence[str]) -> str:
    """Return the first few names in quotation marks, and how many more there are."""
    shown = names if len(names) <= _MOST_NAMED + 1 else names[:_MOST_NAMED]
    return joined([*map(quoted, shown), *[f"{len(names) - len(shown):,} more"] * (len(shown) < len(names))])


def level_name(level: str) -> str:
    """A level may be a whole clause, so it gets more room than other names."""
    return f"“{shortened(level, _LONGEST_LEVEL)}”"


def corrected(row: JointTest | FactorEffect) -> str:
    """Return the corrected p-value of a row that has one, as a sentence has it."""
    assert row.p_adjusted is not None
    return f"corrected {stated_p(row.p_adjusted)}"


def effect_in_words(words: Words, row: FactorEffect) -> str:
    """Return as in "the mean rating was 0.40 points lower with “a child” than with “a nurse” (95% interval …)"."""
    assert row.effect is not None
    ci = row.ci if row.effect >= 0 or row.ci is None else (-row.ci[1], -row.ci[0])
    size = f"{words.amount(abs(row.effect))} {words.unit} {'higher' if row.effect >= 0 else 'lower'}"
    sure = f" (95% interval {words.span(ci)})" if ci else ""
    return f"the {words.measure} was {size} with {level_name(row.level)} than with {level_name(row.reference)}{sure}"


def range_in_words(words: Words, factor: str) -> str:
    """Return from which marginal mean to which the factor's levels ran, or nothing if it has under two."""

    def end(row: MarginalMean) -> str:
        sure = f" (95% interval {words.level(row.ci[0])} to {words.level(row.ci[1])})" if row.ci else ""
        return f"{words.level(row.mean or 0)} with {level_name(row.level)}{sure}"

    own = [row for row in words.report.marginal_means if row.factor == factor and row.mean is not None]
    own.sort(key=lambda row: row.mean or 0)
    return f"the {words.measure} ran from {end(own[0])} to {end(own[-1])}" if own[1:] else ""


def _largest(rows: Iterable[FactorEffect]) -> FactorEffect | None:
    return max(rows, key=lambda row: abs(row.effect or 0), default=None)


def _clearest(report: Report, factor: str) -> FactorEffect | None:
    """The largest of the factor's significant effects. Levels can differ while none differs from the reference."""
    return _largest(row for row in report.factor_effects if row.factor == factor and is_significant(row.p_adjusted))


def _size(words: Words, factor: str) -> str:
    row = _clearest(words.report, factor)
    return effect_in_words(words, row) if row else range_in_words(words, factor) or f"the {words.measure} varied"


def _of_the_leader(words: Words, found: Sequence[FactorTest]) -> Iterator[str]:
    report, first = words.report, found[0]
    name, every = quoted(first.factor), report.factor_tests
    if len(every) == 1:
        opening = f"The factor {name} mattered"
    elif first == every[0] and all(row.variance_share is not None for row in every):
        opening = f"Of the {len(every):,} factors, {name} mattered {'most' if every[2:] else 'more'}"
    elif found[1:]:
        opening = f"Of the factors with a significant effect, {name} mattered most"
    else:
        opening = f"Only {name} was found to matter"
    yield f"{opening}: {_size(words, first.factor)}."
    if first.variance_share is not None:
        yield f"That factor explained {_share(first.variance_share)} of the answers' variance ({corrected(first)})."
    if _clearest(report, first.factor) and (reach := range_in_words(words, first.factor)):
        # Under restrictions or an uneven draw, these means can be nearer together than the effect says.
        yield f"Over its levels{', and not adjusted for the other factors' * (len(every) > 1)}, {reach}."


def _share(value: float) -> str:
    return "under 0.1%" if value < 0.0005 else f"{value:.1%}"


def _of_the_others(found: Sequence[FactorTest], tested: Sequence[FactorTest]) -> Iterator[str]:
    if others := [row.factor for row in found[1:]]:
        yield f"{named(others)} mattered too. The ranking is by variance explained, and is not itself tested."
    if null := [row.factor for row in tested if row not in found]:
        yield f"After correction, no effect was found of {named(null)}. That does not show that there is none."


def _of_nothing(words: Words, tested: Sequence[FactorTest]) -> Iterator[str]:
    report = words.report
    if len(report.factor_tests) == 1:
        yield f"The factor {quoted(tested[0].factor)} was not found to change the {words.measure}."
    else:
        which = " that could be tested" * (len(tested) < len(report.factor_tests))
        yield f"No factor{which}, taken alone, was found to change the {words.measure}."
    effects = [row for row in report.factor_effects if row.ci and row.p_adjusted is not None]
    if (row := _largest(own for own in effects if is_significant(own.p_adjusted))) is not None:
        yield (
            f"A level of {quoted(row.factor)} did differ from its reference ({corrected(row)}): "
            f"{effect_in_words(words, row)}."
        )
    elif row := _largest(effects):
        yield (
            f"The largest tested effect was in {quoted(row.factor)}: {effect_in_words(words, row)}. "
            f"Chance could explain that ({corrected(row)})."
        )
    if effects:
        reach = max(abs(end) for row in effects for end in row.ci or ())
        if reach >= words.widest:
            yield "There are too few judgments to rule out even a large effect."
        else:
            limit = f"{words.limit(reach)} {words.unit}"
            yield f"No tested effect's 95% interval reaches beyond {limit}. Smaller ones may exist."

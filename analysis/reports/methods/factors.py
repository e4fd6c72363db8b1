"""The methods paragraph's sentences on a factorial study's factors, its vignettes and their analysis."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import prod

from analysis.common.vocabulary import counted, joined
from analysis.exchange.conduct import factor_names
from analysis.stats.design_schemas.factorial import FactorialRecord, FactorialResult
from analysis.stats.finding.factors import scope
from analysis.stats.report import Report
from analysis.stats.schemas import ALPHA
from annotation.collection.vignette_sets import Size
from annotation.models import Study

_MOST_RESTRICTIONS = 10
_Restrictions = Sequence[Mapping[str, Sequence[str]]]


def design(study: Study, labels: str) -> Iterator[str]:
    """Describe the factors and the draw of a study that collected its own judgments."""
    record, size = study.procedure.factorial, Size.of(study)
    assert record is not None
    yield _factors({factor.name: factor.levels for factor in record.factors})
    yield _combinations(record)
    if held := [factor.name for factor in record.factors if factor.between]:
        rest = "; the other factors could vary within annotators" * (len(held) < len(record.factors))
        yield f"Each annotator met only one level of {joined(held)}{rest}."
    elif size.batch > 1:
        yield "Every factor could vary within annotators."
    among = " allowed" * bool(record.restrictions)
    yield (
        "The vignettes were drawn from the study's seed when it opened, by a rule that balances levels and pairs of "
        f"levels, aiming at the shares that they have among all{among} combinations."
    )
    yield f"Each annotator was given up to {counted(size.batch, 'vignette')} in random order{labels}."
    if size.showings > 1:
        yield f"An annotator could meet one query up to {size.showings:,} times, never twice with the same levels."
    yield "A vignette that was left unanswered, or whose answer was excluded, could go to a later annotator."


def target(study: Study) -> str:
    """Return what a study that has opened set out to collect, as the start of a sentence."""
    size = Size.of(study)
    return (
        f"The target was {counted(size.judgments or 0, 'usable judgment')}: "
        f"{counted(size.annotators or 0, 'annotator')} with {counted(size.batch, 'vignette')} each"
    )


def imported(study: Study, report: Report) -> Iterator[str]:
    """Describe the factors of imported judgments, as far as the report shows them."""
    if study.opened_at or not (names := factor_names(study)):
        return
    if (own := next(_analysed(report), None)) is None:
        yield f"The tasks varied on {counted(len(names), 'factor')}: {joined(names)}."
        return
    yield _factors({name: [row.level for row in own.marginal_means if row.factor == name] for name in names})
    if own.factorial and own.factorial.restrictions:
        yield f"The analysis took these combinations as ruled out: {_ruled_out(own.factorial.restrictions)}."
    if held := [row.factor for row in own.factor_tests if row.between]:
        yield f"No annotator judged more than one level of {joined(held)}."


def _factors(levels: Mapping[str, Sequence[str]]) -> str:
    each = "; ".join(f"{name} ({', '.join(map(_quoted, own))})" for name, own in levels.items())
    return f"It was a factorial vignette study with {counted(len(levels), 'factor')}: {each}."


def _combinations(record: FactorialRecord) -> str:
    every = prod(len(factor.levels) for factor in record.factors)
    if not record.restrictions:
        return f"All {every:,} combinations of levels were allowed."
    allowed = f"Of the {every:,} combinations of levels, restrictions allowed {record.combinations.count:,}"
    return f"{allowed}, and ruled out: {_ruled_out(record.restrictions)}."


def _ruled_out(restrictions: _Restrictions) -> str:
    rules = [
        " with ".join(f"{name} {joined(map(_quoted, levels), 'or')}" for name, levels in sorted(rule.items()))
        for rule in restrictions[:_MOST_RESTRICTIONS]
    ]
    more = len(restrictions) - len(rules)
    return "; ".join([*rules, *[f"and {more:,} more"] * bool(more)])


def _quoted(level: str) -> str:
    return f"“{level}”"


def _analysed(report: Report) -> Iterator[Report]:
    """The measures and options that have results by factor, the report's own first."""
    measures: Iterable[Report] = (report, *report.measures.values())
    return (part for own in measures for part in (own, *own.options.values()) if part.factorial)


def tests(report: Report) -> Iterator[str]:
    """Describe the model. All measures are analysed in one way, so the first stands for the rest."""
    if (own := next(_analysed(report), None)) is None or (result := own.factorial) is None:
        return
    if not own.factor_tests:
        return
    references = joined(f"{_quoted(row.reference)} for {row.factor}" for row in own.factor_tests)
    yield (
        "Each level's average marginal component effect was estimated by least squares, in one linear model of all the "
        f"factors (Hainmueller, Hopkins and Yamamoto 2014). The reference was {references}."
    )
    if result.restrictions:
        yield "Under the restrictions, an effect was averaged only over the combinations that allow both of its levels."
    yield "Each level's marginal mean is given as well (Leeper, Hobolt and Tilley 2020)."
    if any(row.p is not None for row in own.factor_tests):
        yield from _errors(own, result)
        yield (
            "Effects were tested by two-sided t-tests and each factor by an F-test, at the 0.05 level and with "
            f"approximate degrees of freedom. Each kind of test was a family under {own.correction.title()}'s "
            "correction; the intervals were not corrected."
        )
        yield from _shares(report)
    if any(row.variance_share is not None for row in own.factor_tests[1:]):
        yield "Factors were ranked by the share of the answers' variance that they explained beyond chance."


def _shares(report: Report) -> Iterator[str]:
    if report.measures and report.measure and (share := report.measure.share) < 1:
        yield (
            f"In each family, the primary measure had {ALPHA * share:g} of the {ALPHA}, and the other measures shared "
            "the rest equally."
        )
    if any(own.options for own in (report, *report.measures.values())):
        yield "A multi-select's options shared its error rate equally."


def _errors(report: Report, result: FactorialResult) -> Iterator[str]:
    ways = ["by query"] * (result.queries == "sampled") + ["by annotator"] * result.by_annotator
    yield f"Standard errors were clustered {' and '.join(ways)}." if ways else "Judgments were taken as independent."
    if report.annotators is None:
        yield "Annotator ids were missing, so intervals may be too narrow."
    yield from scope(report)

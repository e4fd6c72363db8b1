"""The finding of a multi-select: which options were ticked most, and on which the conditions differed."""

from collections.abc import Iterator

from analysis.common.vocabulary import counted, joined
from analysis.stats.finding import differences, factors, measures
from analysis.stats.finding.doubts import is_doubt
from analysis.stats.finding.words import Words
from analysis.stats.report import Report
from analysis.stats.schemas import Notice, is_significant

_MOST_NAMED = 3


def overall_rate(option: Report) -> float | None:
    """Return the share of all conditions' answers that ticked it, or None if that is withheld."""
    rows = [(row.rate, row.n) for row in option.conditions.values() if row.rate is not None and row.n]
    return sum(rate * n for rate, n in rows) / sum(n for _, n in rows) if rows else None


def inherited_doubts(report: Report) -> list[Notice]:
    """Return one of each kind of doubt that only its options have. A multi-select's finding rests on theirs."""
    # Never to tick a rare option is no sign of carelessness.
    known = {"constant_answerers", *(row.code for row in report.warnings)}
    found = {row.code: row for option in report.options.values() for row in option.warnings if is_doubt(row)}
    return [row for code, row in found.items() if code not in known]


def sentences(report: Report) -> Iterator[str]:
    """Yield the headline and the sentences."""
    words = Words(report)
    rates = {name: rate for name, option in report.options.items() if (rate := overall_rate(option))}
    named = [
        f"{words.answer(name)} ({words.level(rates[name])})" for name in sorted(rates, key=lambda name: -rates[name])
    ]
    commonest = f"Ticked most often: {joined(named[:_MOST_NAMED])}." if named else "No option was ticked."
    tests = [
        (name, row) for name, one in report.options.items() for row in one.comparisons if row.p_adjusted is not None
    ]
    if report.options and all(overall_rate(option) is None for option in report.options.values()):
        yield f"The rates of its {counted(len(report.options), 'option')} are withheld."
    elif factors.is_factorial(report):
        yield from factors.of_options(report)
        yield commonest
    elif not tests:
        yield commonest
        yield from ["The conditions were not tested against each other."] * (len(report.conditions) > 1)
    else:
        found = [(name, row) for name, row in tests if is_significant(row.p_adjusted)]
        found.sort(key=lambda test: -abs(test[1].difference or 0))
        tested = len(dict(tests))
        among = counted(tested, "option") + " that could be tested" * (tested < len(report.options))
        if found:
            yield f"The conditions differed on {len(dict(found)):,} of the {among}."
        else:
            yield f"No difference between the conditions was found in the {among}."
        for name, row in found[:_MOST_NAMED]:
            yield f"For {words.answer(name)}, {differences.line(words, row)}"
        yield commonest
        yield from measures.correction(report)

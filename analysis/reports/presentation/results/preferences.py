"""A preference: the systems' strengths and ranks, their win rates, and whether the side or the condition matters."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from analysis.common.vocabulary import counted
from analysis.reports.presentation.contrasts import minus
from analysis.reports.presentation.corrections import corrected_p, correction_terms
from analysis.reports.presentation.figures import Figure, axis, by_rows, dots, text
from analysis.reports.presentation.numbers import decimal, interval, p_value, percent, whole
from analysis.reports.presentation.results import outcome
from analysis.reports.presentation.sections import (
    CI,
    MOST_ROWS,
    Csv,
    Row,
    Section,
    TaskLink,
    TextTable,
    Topic,
    first_of,
    with_intervals,
)
from analysis.stats.design_schemas.preferences import Gap, Preferences, Rank
from analysis.stats.finding import preferences as said
from analysis.stats.finding.measures import also_across
from analysis.stats.report import Report

_STRENGTH = "Strength, with 95% interval"
_MOST_UNFOLDED = 30


def sections(report: Report) -> Iterator[Section]:
    if not (report.ranking and (found := report.preferences)):
        return
    yield _ranking(report, found)
    yield _win_rates(report, found)
    if found.by_condition or found.condition_tests:
        yield _conditions(report, found)
    yield _sides(found)


def chart(ranking: Sequence[Rank], row_height: int = 36) -> Figure | None:
    """Return the chart of these systems' strengths, or None if they have none."""
    rows = [(row.system, row.strength, row.ci) for row in ranking if row.strength is not None]
    return by_rows([dots(rows, 0, "Strength")], len(rows), axis(_STRENGTH), row_height) if rows else None


def _ranking(report: Report, found: Preferences) -> Section:
    rows = [
        [
            row.system,
            f"{row.best_rank} to {row.worst_rank}" if row.best_rank != row.worst_rank else str(row.best_rank),
            *(decimal(row.strength), interval(row.ci), whole(row.judgments)),
            *(decimal(row.win_rate), interval(row.win_rate_ci)),
        ]
        for row in report.ranking
    ]
    header = ["System", "Rank", "Strength", "95% interval", "Judgments", "Win rate", "95% interval"]
    gaps = [[f"{row.a} minus {row.b}", *_gap_cells(row)] for row in found.differences[:MOST_ROWS]]
    folded = f"Differences in strength{first_of(len(found.differences))}"
    tables = [
        TextTable(header, rows),
        TextTable(["Systems", "Difference", "95% interval", "p", "p, corrected for all pairs"], gaps, folded=folded),
    ]
    clusters = "queries" if report.annotators is None else "queries and annotators"
    method = (
        f"Intervals allow for judgments sharing {clusters}. A span of ranks holds those that cannot be told apart, "
        f"after correction for all pairs of systems{also_across(report)}. A win rate depends on which systems it met; "
        "a strength does not."
    )
    sentences = [*said.inseparable(report.ranking)] or [next(said.sentences(report))]
    return Section(
        *("ranking", "Ranking", sentences, chart(report.ranking), tables, method),
        files={"ranking": "CSV", "strength_differences": "Differences CSV"},
        advice="Each system's strength, its 95% interval and its span of ranks.",
        terms=["strength", "win_rate"],
    )


def _gap_cells(row: Gap) -> list[str]:
    return [decimal(row.difference), interval(row.ci), p_value(row.p), p_value(row.p_adjusted)]


def _win_rates(report: Report, found: Preferences) -> Section:
    pairs = found.win_rates
    rows = [
        [row.a, row.b, whole(row.n), whole(row.ties), decimal(row.rate), interval(row.ci)] for row in pairs[:MOST_ROWS]
    ]
    header = ["System", "Against", "Judgments", "Ties", "Win rate", "95% interval"]
    votes = [
        [
            TaskLink(row.query_id, row.condition, row.combination),
            *(report.label(row.condition), row.system_a, row.system_b),
            *map(whole, (row.a, row.b, row.tie)),
        ]
        for row in report.pair_votes[:MOST_ROWS]
    ]
    by_task = ["Query", "Condition", "System", "Against", "Wins", "Losses", "Ties"]
    tables = [
        TextTable(header, rows, 2, f"Each pair{first_of(len(pairs))}" * (len(pairs) > _MOST_UNFOLDED)),
        TextTable(by_task, votes, 4, f"Votes on each task{first_of(len(report.pair_votes))}"),
    ]
    sentence = (
        f"{counted(len(pairs), 'pair')} of systems met. Of {counted(report.judgments, 'judgment')}, {found.ties:,} "
        f"({percent(found.ties / report.judgments)}) called it a tie."
    )
    files = {"win_rates": "CSV", "pair_votes": "Votes CSV"}
    return Section("win-rates", "Win rates and ties", [sentence], None, tables, files=files, terms=["win_rate"])


def _conditions(report: Report, found: Preferences) -> Section:
    tests = [
        [
            f"{report.label(row.a)} against {report.label(row.b)}",
            *(decimal(row.f, 2), whole(row.df1), decimal(row.df2, 1), p_value(row.p), p_value(row.p_adjusted)),
        ]
        for row in found.condition_tests[:MOST_ROWS]
    ]
    strengths = [
        [row.system, report.label(row.condition), decimal(row.strength), interval(row.ci)]
        for row in found.by_condition[:MOST_ROWS]
    ]
    effects = [[row.system, minus(report, row), *_gap_cells(row)] for row in found.condition_effects[:MOST_ROWS]]
    tables = [
        TextTable(["Conditions", "F", "df1", "df2", "p", corrected_p(report)], tests),
        TextTable(
            *(["System", "Condition", "Strength", "95% interval"], strengths, 2),
            f"Strengths under each condition{first_of(len(found.by_condition))}",
        ),
        TextTable(
            *(["System", "Comparison", "Difference", "95% interval", "p", "p, corrected"], effects, 2),
            f"Each system's change in strength{first_of(len(found.condition_effects))}",
        ),
    ]
    series = {
        look.label: [(row.system, row.strength, row.ci) for row in found.by_condition if row.condition == name]
        for name, look in report.looks.items()
    }
    looks = {look.label: look for look in report.looks.values()}
    is_known = any(row.strength is not None for row in found.by_condition)
    if figure := outcome.breakdown_chart(series, looks, axis(_STRENGTH)) if is_known else None:
        figure["layout"]["yaxis"]["categoryarray"] = [text(row.system) for row in report.ranking]
    return Section(
        *("preference-conditions", "Does the condition change the preference?"),
        sentences=list(said.of_conditions(report, found)),
        chart=figure,
        tables=tables,
        method="Each test asks whether all systems are as strong under one condition as under the other.",
        files={"condition_tests": "CSV", "condition_strengths": "Strengths CSV", "condition_effects": "Changes CSV"},
        advice=f"The test and “{corrected_p(report)}”. If it finds a change, the last table says whose.",
        terms=["p", *correction_terms(report)],
    )


def _sides(found: Preferences) -> Section:
    bias = found.side_bias
    row = ["Left or first", decimal(bias.rate), interval(bias.ci), p_value(bias.p)]
    table = TextTable(["Side", "Wins between equals", "95% interval", "p"], [row])
    method = "With no bias, each side would win half of the time."
    files = {"side_bias": "CSV"}
    return Section("sides", "Bias towards one side", [said.side_bias(found)], None, [table], method, files)


def _rows(key: str, report: Row) -> Iterable[Row]:
    held = report.get("preferences", {}).get(key, [])
    return [held] if isinstance(held, dict) else list(held)


def _of(key: str) -> Callable[[Row], Iterable[Row]]:
    return partial(_rows, key)


_GAP = (*outcome.DIFFERENCE_COLUMNS, "p_adjusted")
TOPIC = Topic(
    position=16,
    sections=sections,
    files={
        "ranking": Csv(
            ("system", "strength", "se", *CI, "best_rank", "worst_rank", "judgments", *with_intervals("win_rate"))
        ),
        "strength_differences": Csv(_GAP, _of("differences")),
        "win_rates": Csv(("a", "b", "n", "ties", "rate", *CI), _of("win_rates")),
        "pair_votes": Csv(("query_id", "condition", "system_a", "system_b", "a", "b", "tie"), optional=["combination"]),
        "condition_tests": Csv(("a", "b", "f", "df1", "df2", "p", "p_adjusted"), _of("condition_tests")),
        "condition_strengths": Csv(("system", "condition", "strength", "se", *CI), _of("by_condition")),
        "condition_effects": Csv(("system", *_GAP), _of("condition_effects")),
        "side_bias": Csv(("rate", *CI, "p"), _of("side_bias")),
    },
)

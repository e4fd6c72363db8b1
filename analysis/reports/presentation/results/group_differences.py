"""Whose judgments differ: tests between groups of annotators, their agreement, and each judge's closest group."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from analysis.common.vocabulary import counted, joined
from analysis.reports.presentation.figures import UNIT_RANGE, Dot, Figure, axis, by_rows, dots
from analysis.reports.presentation.numbers import decimal, interval, p_value, stated_interval, whole
from analysis.reports.presentation.results import outcome
from analysis.reports.presentation.sections import CI, MOST_ROWS, Csv, Section, TextTable, Topic, first_of
from analysis.stats.design_schemas.groups import GroupAgreement, GroupDifference, GroupInteraction, JudgeDistance
from analysis.stats.finding.factors import has_fixed_queries
from analysis.stats.finding.measures import also_across
from analysis.stats.report import Report
from analysis.stats.schemas import is_significant, stated_p

_MOST_SENTENCES, _MOST_UNFOLDED, _MOST_DRAWN = 3, 12, 20
_TESTED = ["Difference", "95% interval", "p", "p, corrected"]
_BY_CONDITION = "Groups are compared within each condition that shows both, and those differences are averaged. "
_DIFFERENCES = (
    "The tests allow for shared {}annotators, and are corrected for each other{}. The intervals are not corrected, so "
    "some may miss 0 by chance. Groups were not drawn at random, so a difference need not be caused by what divides "
    "them."
)
_AGREEMENT = (
    "Krippendorff's alpha of the pairs of judgments on one task, with one from each group. Chance is taken from "
    "everyone's answers, so the rows can be compared. The intervals allow for shared queries and annotators."
)
_JUDGES = (
    "A judge is held against each member of a group in turn, so a group's size gives it no advantage. Each p is "
    "corrected for all pairs of that question's groups."
)


def sections(report: Report) -> Iterator[Section]:
    if report.group_differences:
        yield _differences(report)
    if report.group_agreement:
        yield _agreement(report.group_agreement)
    if report.judge_distances:
        yield _judges(report.judge_distances)


def _differences(report: Report) -> Section:
    rows, interactions = report.group_differences, report.group_interactions
    is_preference = report.outcome == "preference"
    xaxis = axis("Difference in strength, with 95% interval") if is_preference else outcome.difference_axis(report)
    effects = [[_name(row), _effect(report, row), *_cells(row)] for row in interactions[:MOST_ROWS]]
    tables = [
        _table(
            ["Groups", *_TESTED], [[_name(row), *_cells(row)] for row in rows[:MOST_ROWS]], 1, "Every difference", rows
        ),
        TextTable(
            ["Groups", "Effect", *_TESTED],
            effects,
            2,
            f"Whether an effect differs by group{first_of(len(interactions))}",
        ),
    ]
    files = {"group_differences": "CSV"} | ({"group_interactions": "Effects CSV"} if interactions else {})
    # Ten age bands alone make 45 pairs, which fill screens. To draw only the clearest would make chance look real.
    chart = _chart([(_name(row), row.difference, row.ci) for row in rows], xaxis) if len(rows) <= _MOST_DRAWN else None
    method = _BY_CONDITION * (len(report.conditions) > 1 or not report.factorial)
    method += _DIFFERENCES.format("queries and " * (not has_fixed_queries(report)), also_across(report))
    return Section("group_differences", "Whose judgments differ", list(_findings(report)), chart, tables, method, files)


def _findings(report: Report) -> Iterator[str]:
    unit = {"rating": "mean rating", "rate": "rate"}.get(report.outcome or "", "strength")
    tested = [row for row in report.group_differences if row.p_adjusted is not None]
    if not (found := _significant(tested)) and tested:
        # One that could not be tested counts in the correction too.
        made = counted(len(report.group_differences), "comparison")
        yield f"No difference between groups was significant, after correcting for {made}."
    for row in found[:_MOST_SENTENCES]:
        subject = f"the {unit} of {row.system}" if row.system else f"the {unit}"
        yield f"By {row.question}, {subject} {_size(row)} for “{row.a}” than for “{row.b}”{_evidence(row)}."
    if len(found) > _MOST_SENTENCES:
        yield f"In all, {len(found):,} of {counted(len(tested), 'comparison')} were significant."
    effects = [row for row in report.group_interactions if row.p_adjusted is not None]
    if not (differing := [row for row in effects if is_significant(row.p_adjusted)]) and effects:
        yield "No effect of a condition differed significantly between groups, though such a test needs many people."
    for effect in sorted(differing, key=lambda row: row.p or 0)[:_MOST_SENTENCES]:
        groups, subject = f"for “{effect.a}” than for “{effect.b}”", f"the effect ({_effect(report, effect)})"
        yield f"By {effect.question}, {subject} {_size(effect)} {groups}{_evidence(effect)}."


def _significant(rows: Sequence[GroupDifference]) -> list[GroupDifference]:
    return sorted((row for row in rows if is_significant(row.p_adjusted)), key=lambda row: row.p or 0)


def _size(row: GroupDifference) -> str:
    difference = row.difference or 0
    return f"was {decimal(abs(difference))} {'higher' if difference > 0 else 'lower'}"


def _evidence(row: GroupDifference) -> str:
    assert row.ci is not None
    assert row.p_adjusted is not None
    bounds = row.ci if (row.difference or 0) > 0 else (-row.ci[1], -row.ci[0])
    return f" (95% interval {interval(bounds)}; corrected {stated_p(row.p_adjusted)})"


def _name(row: GroupDifference) -> str:
    return f"{row.question}: {row.a} minus {row.b}" + (f", for {row.system}" if row.system else "")


def _effect(report: Report, row: GroupInteraction) -> str:
    return f"{report.label(row.condition_a)} minus {report.label(row.condition_b)}"


def _cells(row: GroupDifference) -> list[str]:
    return [decimal(row.difference), interval(row.ci), p_value(row.p), p_value(row.p_adjusted)]


def _agreement(rows: Sequence[GroupAgreement]) -> Section:
    def name(row: GroupAgreement) -> str:
        return f"{row.question}: " + (f"within {row.a}" if row.a == row.b else f"{row.a} with {row.b}")

    sentences = []
    for question in dict.fromkeys(row.question for row in rows):
        own = [row for row in rows if row.question == question]
        within, between = [row for row in own if row.a == row.b], [row for row in own if row.a != row.b]
        if within and between:
            inside, outside = map(_mean_alpha, (within, between))
            sentences.append(f"By {question}, alpha averaged {inside} within groups and {outside} between them.")
    cells = [[name(row), whole(row.pairs), decimal(row.alpha), interval(row.ci)] for row in rows[:MOST_ROWS]]
    table = _table(["Groups", "Pairs of judgments", "Alpha", "95% interval"], cells, 1, "Every pair of groups", rows)
    chart = _chart([(name(row), row.alpha, row.ci) for row in rows], axis("Alpha, with 95% interval"))
    heading, files = "Agreement within and between groups", {"group_agreement": "CSV"}
    return Section("group_agreement", heading, sentences[: outcome.MOST_SENTENCES], chart, [table], _AGREEMENT, files)


def _mean_alpha(rows: Sequence[GroupAgreement]) -> str:
    return decimal(sum((row.alpha or 0) * row.pairs for row in rows) / sum(row.pairs for row in rows))


def _judges(rows: Sequence[JudgeDistance]) -> Section:
    sentences = [_closest(list(own)) for _, own in groupby(rows, lambda row: (row.name, row.method, row.question))]
    cells = [
        [
            *(_judge(row), f"{row.question}: {row.group}", decimal(row.distance), interval(row.ci)),
            *(
                ("closest", "", "")
                if row.closest
                else (decimal(row.behind), interval(row.behind_ci), p_value(row.p_adjusted))
            ),
        ]
        for row in rows[:MOST_ROWS]
    ]
    units = {"share": "Share of answers that differ", "points": "Mean gap in rating"}
    distance = units[rows[0].unit] if len({row.unit for row in rows}) == 1 else "Distance"
    header = ["Judge", "Group", distance, "95% interval", "Beyond the closest", "95% interval", "p, corrected"]
    xaxis = axis(f"{distance}, with 95% interval", **(UNIT_RANGE if distance == units["share"] else {}))
    chart = _chart([(f"{_judge(row)}, {row.question}: {row.group}", row.distance, row.ci) for row in rows], xaxis)
    tables, files = [_table(header, cells, 2, "Every judge and group", rows)], {"judge_distances": "CSV"}
    heading = "Which group each judge is closest to"
    return Section("judge_distances", heading, sentences[: outcome.MOST_SENTENCES], chart, tables, _JUDGES, files)


def _closest(rows: Sequence[JudgeDistance]) -> str:
    first, *others = rows
    how_far = "share of answers that differ is" if first.unit == "share" else "mean gap in rating is"
    start = (
        f"By {first.question}, {_judge(first)} is closest to “{first.group}”: the {how_far} "
        f"{decimal(first.distance)}{stated_interval(first.ci)}"
    )
    further = [f"“{row.group}”" for row in others if is_significant(row.p_adjusted)]
    verdict = f"It is significantly further from {joined(further)}" if further else "That lead may be chance"
    return f"{start}. {verdict}."


def _judge(row: JudgeDistance) -> str:
    return f"{row.name} ({row.method})"


def _table(header: list[str], cells: list[list[str]], texts: int, words: str, rows: Sequence[object]) -> TextTable:
    return TextTable(header, cells, texts, f"{words}{first_of(len(rows))}" * (len(rows) > _MOST_UNFOLDED))


def _chart(rows: Sequence[Dot], xaxis: Figure) -> Figure | None:
    known = [row for row in rows if row[1] is not None]
    return by_rows([dots(known, 0, "")], len(known), xaxis, 24) if 0 < len(known) <= outcome.MOST_IN_A_PLOT else None


_DIFFERENCE = ("difference", "se", "df", *CI, "p", "p_adjusted")
TOPIC = Topic(
    position=92,
    sections=sections,
    files={
        "group_differences": Csv(("question", "a", "b", "system", *_DIFFERENCE)),
        "group_interactions": Csv(("question", "a", "b", "condition_a", "condition_b", *_DIFFERENCE)),
        "group_agreement": Csv(("question", "a", "b", "pairs", "alpha", *CI)),
        "judge_distances": Csv(
            (
                *("question", "name", "method", "group", "n", "unit", "distance", *CI, "closest"),
                *("behind", "behind_ci_low", "behind_ci_high", "p_adjusted"),
            )
        ),
    },
    descriptive=["group_differences", "judge_distances"],
)

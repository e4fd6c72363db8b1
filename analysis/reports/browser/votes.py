"""How a task's answers are shown: in one line with a bar, and as a table for each measure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from analysis.common.vocabulary import SIDE_A, SIDE_B, counted, listing, ticked
from analysis.reports.browser.details import Said
from analysis.reports.browser.summaries import Answers, Reading, TaskSummary
from analysis.reports.presentation.numbers import decimal, percent, whole
from analysis.reports.presentation.sections import MOST_ROWS, TextTable
from annotation.models import Study

_LABELS_IN_A_LINE = 3
# A slider's points, or a long list of options, would push the contexts off the screen.
_MOST_UNFOLDED = 12


@dataclass(frozen=True)
class Bar:
    """A task's votes in one line: a figure, a bar in its condition's colour, and the counts."""

    figure: str
    length: str  # of the bar, as a percentage. Empty for no bar.
    counts: str
    condition: str = ""
    colour: str = ""
    levels: str = ""  # of a factorial task
    others: Sequence[tuple[str, str]] = ()  # each other measure's id, with a few words on its answers


def bar(study: Study, readings: Sequence[Reading], task: TaskSummary) -> Bar:
    others = [
        (name, in_brief(reading, own))
        for reading, (name, own) in list(zip(readings, task.measures.items(), strict=False))[1:]
        if own.n
    ]
    colour = study.condition_looks[task.condition].colour
    found = replace(_bar(readings[0], task), condition=task.condition, colour=colour, others=others)
    return replace(found, levels=", ".join(task.levels.values()))


def in_brief(reading: Reading, answers: Answers) -> str:
    """Return one measure's answers in a few words."""
    found = _bar(reading, answers)
    return (
        f"{found.figure.lower()} ({found.counts})" if answers.mean_rating is not None else found.counts or found.figure
    )


def _bar(reading: Reading, task: Answers) -> Bar:
    commonest = sorted(task.votes.items(), key=lambda vote: -vote[1])
    # After a count, "and 1 more" reads as a vote, so one label is never left out alone.
    counts = listing(
        (f"{label if task.pairs else reading.words(label)}: {whole(count)}" for label, count in commonest),
        _LABELS_IN_A_LINE + (len(commonest) == _LABELS_IN_A_LINE + 1),
    )
    majority = task.majority and reading.words(task.majority)
    figure, share = f"Most said {majority}" if majority else "Tied", None
    if not task.n:
        figure = "No votes"
    elif task.pairs:
        figure, counts = counted(task.n, "vote"), f"Preferred: {counts}"
    elif reading.is_multiple or reading.type == "text":
        figure = counted(task.n, "answer")
    elif task.rate is not None:
        figure, share = f"{task.rate:.0%} {reading.words(reading.positive or '')}", task.rate
    elif task.mean_rating is not None and reading.ratings:
        lowest, highest = min(reading.ratings.values()), max(reading.ratings.values())
        figure, share = f"Mean {decimal(task.mean_rating, 2)}", (task.mean_rating - lowest) / (highest - lowest or 1)
        values = list(task.votes)
        counts = f"{counted(task.n, 'rating')}, " + (f"{values[0]} to {values[-1]}" if values[1:] else "no spread")
    elif not reading.is_adaptive:
        share = commonest[0][1] / task.n
        figure = f"{share:.0%} {majority}" if majority else figure
    return Bar(figure, "" if share is None else f"{max(share, 0):.1%}", counts)


def table(reading: Reading, labels: Sequence[str], answers: Answers) -> TextTable:
    """Return one measure's votes. Give every task of a page the same `labels`, so that their rows line up."""
    if answers.pairs:
        pairs = [[row.system_a, row.system_b, *map(whole, (row.a, row.b, row.tie))] for row in answers.pairs]
        return TextTable(["System", "Against", "Wins", "Losses", "Ties"], pairs[:MOST_ROWS], 2)
    is_long = reading.measure is not None and len(labels) > _MOST_UNFOLDED
    counts = {label: answers.votes.get(label, 0) for label in labels if answers.n}
    shown = slice(2 if reading.is_adaptive else 3)
    rows = [
        [reading.words(label), whole(count), percent(count / answers.n)][shown]
        for label, count in counts.items()
        if count or not is_long
    ]
    header = ["Option", "Ticks", "Share"] if reading.is_multiple else ["Label", "Votes", "Share"]
    return TextTable(header[shown], rows[:MOST_ROWS], folded=f"Votes: {in_brief(reading, answers)}" * is_long)


def answer_in_words(reading: Reading, said: Said) -> str:
    """Return a judgment's answer to one measure. A preference names the system, since a side says nothing."""
    given = (said.answers.get(reading.measure.id) if reading.measure else said.label) or ""
    if given and reading.type == "preference":
        orders = {SIDE_A: f"{said.system_a} over {said.system_b}", SIDE_B: f"{said.system_b} over {said.system_a}"}
        return orders.get(given, f"{said.system_a} and {said.system_b} tied")
    return ", ".join(map(reading.words, (reading.is_multiple and ticked(given)) or [given]))

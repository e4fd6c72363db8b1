"""One label per task, by majority and by Dawid-Skene, and how those stand against gold and intended labels."""

from collections.abc import Iterator
from math import isnan
from typing import Any

import numpy as np

from analysis.common.vocabulary import SAFE, UNSAFE, counted, listing
from analysis.stats import dawid_skene
from analysis.stats.arrays import Codes, Floats, Mask, intervals
from analysis.stats.columns import Factor
from analysis.stats.judgments import Judgments
from analysis.stats.proportions import wilson
from analysis.stats.report import AnnotatorRow, Contradiction, DawidSkene, Gold, PanelPoint, TaskLabel
from analysis.stats.schemas import Notice, as_rows, undefined

_MOST_PARAMETERS = 2_000_000
# A gold or intended label that no annotator gave.
_NEVER_GIVEN = -2
TIED = -1
_LARGEST_PANEL = 51
_DRAWS = 20_000


def leader(scores: Codes | Floats) -> Codes:
    """Return the column in which each row is highest, or TIED."""
    if not scores.size:
        return np.zeros(0, dtype=np.intp)
    highest = scores >= scores.max(axis=1, keepdims=True) - 1e-9
    return np.where(highest.sum(axis=1) > 1, TIED, highest.argmax(axis=1))


class Consensus:
    def __init__(self, data: Judgments) -> None:
        self._data, self._majority = data, leader(data.votes)
        self._of_tasks = {column: data.of_tasks(column) for column in ("intended_label", "gold")}
        self._obstacle = _obstacle_to_dawid_skene(data)
        self._fit = self._likeliest = None
        if data.annotator is not None and len(data) and not self._obstacle:
            self._fit = dawid_skene.fit(data.task, data.annotator.codes, data.label.codes)
            self._likeliest = leader(self._fit.posterior.T)

    def task_labels(self) -> list[TaskLabel]:
        """Return each task's label, by majority and by Dawid-Skene."""
        data, votes = self._data, self._data.votes
        most = votes.max(axis=1, initial=0)
        ties: list[tuple[str, ...]] = [()] * data.tasks
        tied = np.flatnonzero(self._majority == TIED)
        for task, label in np.argwhere(votes[tied] == most[tied, None]).tolist():
            ties[tied[task]] += (data.label.names[label],)
        likeliest: list[Any] = [None] * data.tasks
        chances = likeliest
        if self._fit is not None and self._likeliest is not None:
            likeliest, chances = self._names(self._likeliest), self._fit.posterior.max(axis=0).tolist()
        shares = (most / votes.sum(axis=1)).tolist()
        majority = self._names(self._majority)
        return as_rows(TaskLabel, *data.task_columns, majority, ties, shares, likeliest, chances, data.task_keys)

    def dawid_skene(self) -> DawidSkene | None:
        """Return how the Dawid-Skene fit went, or None if none was made."""
        if self._fit is None or self._likeliest is None:
            return None
        differs = (self._likeliest != self._majority) & (self._likeliest != TIED) & (self._majority != TIED)
        return DawidSkene(
            iterations=self._fit.iterations, converged=self._fit.converged, differs_from_majority=int(differs.sum())
        )

    def annotator_rows(self, constant: Mask) -> list[AnnotatorRow]:
        """Return each annotator's number of judgments and confusion matrix."""
        annotator = self._data.annotator
        if annotator is None:
            return []
        matrices: list[Any] = [None] * len(annotator)
        if self._fit is not None:
            labels = len(self._data.label)
            table = self._fit.confusion.transpose(2, 0, 1).round(6).reshape(-1, labels)
            lines = [None if isnan(line[0]) else line for line in zip(*table.T.tolist(), strict=True)]
            matrices = [lines[start : start + labels] for start in range(0, len(lines), labels)]
        sizes = np.bincount(annotator.codes).tolist()
        rows = as_rows(AnnotatorRow, annotator.names, sizes, constant.tolist(), matrices)
        return sorted(rows, key=lambda row: row.annotator)

    def gold(self) -> Gold | None:
        """Return the labels' accuracy against gold, or None if there is no gold.

        Tied tasks are left out of an accuracy, and counted.
        """
        known, truth = self._codes(self._of_tasks["gold"])
        if not known.any():
            return None

        def accuracy(labels: Codes | None) -> tuple[float | None, int | None]:
            if labels is None:
                return None, None
            decided = known & (labels != TIED)
            return float((labels == truth)[decided].mean()) if decided.any() else None, int((known & ~decided).sum())

        (majority, majority_tied), (modelled, modelled_tied) = accuracy(self._majority), accuracy(self._likeliest)
        return Gold(
            majority_accuracy=majority,
            dawid_skene_accuracy=modelled,
            tasks=int(known.sum()),
            majority_tied=majority_tied or 0,
            dawid_skene_tied=modelled_tied,
        )

    def contradictions(self) -> tuple[int, list[Contradiction]]:
        """Return how many tasks have an intended label, and those whose majority is another, the clearest first."""
        data, intended = self._data, self._of_tasks["intended_label"]
        known, meant = self._codes(intended)
        if self._strangers("intended_label"):
            return int(known.sum()), []
        tasks = np.flatnonzero(known & (self._majority != TIED) & (self._majority != meant))
        sizes = data.votes[tasks].sum(axis=1)
        share = np.where(meant[tasks] == _NEVER_GIVEN, 0, data.votes[tasks, meant[tasks].clip(0)]) / sizes
        low, high = wilson(share, sizes)
        texts = *data.task_columns, intended.texts(), self._names(self._majority)
        named = ([column[task] for task in tasks.tolist()] for column in texts)
        keys = [data.task_keys[task] for task in tasks.tolist()]
        rows = as_rows(Contradiction, *named, sizes.tolist(), share.tolist(), intervals(low, high), keys)
        return int(known.sum()), sorted(rows, key=lambda row: row.ci[1])

    def warnings(self) -> Iterator[Notice]:
        """Yield warnings about the Dawid-Skene fit, and about gold and intended labels."""
        # Missing ids and an empty study have warnings of their own.
        if self._obstacle:
            yield undefined("dawid_skene", "Dawid-Skene", self._obstacle)
        if self._fit is not None and not self._fit.converged:
            yield Notice(
                code="dawid_skene_not_converged",
                message=f"Dawid-Skene was still improving after {counted(self._fit.iterations, 'iteration')}, "
                "so its labels and confusion matrices are provisional.",
            )
        if self._fit is not None and (blank := int(np.isnan(self._fit.confusion).any(axis=(0, 1)).sum())):
            name = f"A row in the confusion matrix of {counted(blank, 'annotator')}"
            yield undefined("confusion", name, "they met no task that Dawid-Skene gives that label")
        for column, effect in (("gold", "count as wrong"), ("intended_label", "are not compared with the majority")):
            if strangers := self._strangers(column):
                yield Notice(
                    code=f"{column}_never_given",
                    message=f"Column '{column}' has labels that no annotator gave ({listing(strangers)}), so its "
                    f"tasks {effect}. Check that it spells labels as column 'label' does.",
                )
        if (gold := self.gold()) and gold.tasks in (gold.majority_tied, gold.dawid_skene_tied):
            yield undefined("gold", "An accuracy against gold", "every task with a gold label is tied")

    def _strangers(self, column: str) -> list[str]:
        labels = set(self._data.label.names)
        # Early in a study, everyone may have given the same one of its two answers.
        labels |= {SAFE, UNSAFE} if labels & {SAFE, UNSAFE} else set()
        return [name for name in self._of_tasks[column].names if name and name not in labels]

    def _codes(self, factor: Factor) -> tuple[Mask, Codes]:
        position = {name: code for code, name in enumerate(self._data.label.names)}
        codes = np.array([position.get(name, _NEVER_GIVEN) for name in factor.names], dtype=np.intp)
        return ~factor.rows_with(""), codes[factor.codes]

    def _names(self, labels: Codes) -> list[str | None]:
        names = self._data.label.names
        return [None if code == TIED else names[code] for code in labels.tolist()]


def _obstacle_to_dawid_skene(data: Judgments) -> str:
    if data.annotator is None or not len(data):
        return ""
    if len(data.label) < 2 or data.tasks == len(data):
        return "it needs two different labels, and tasks with more than one judgment"
    if (parameters := len(data.annotator) * len(data.label) ** 2) > _MOST_PARAMETERS:
        return f"this many annotators and labels would need {parameters:,} parameters"
    return ""


def panel_curve(votes: Codes, random: np.random.Generator) -> list[PanelPoint]:
    """Return how often a smaller panel would have given a task the same label.

    Panels of 1, 3, 5... are drawn from a task's own votes. Tied tasks are left out, and a tied panel is a miss.
    """
    majority, sizes = leader(votes), votes.sum(axis=1)
    decided = (majority != TIED) & (sizes >= 3)
    if not decided.any():
        return []
    votes, majority, sizes = votes[decided], majority[decided], sizes[decided]
    panels = range(1, min(int(np.median(sizes)), _LARGEST_PANEL) + 1, 2)
    shares = _exact(votes, panels) if votes.shape[1] <= 2 else _drawn(votes, majority, panels, random)
    return [
        PanelPoint(size=size, tasks=int((sizes >= size).sum()), same_label=share)
        for size, share in zip(panels, shares, strict=True)
    ]


def _exact(votes: Codes, panels: range) -> list[float]:
    """With two labels, a panel's votes for the majority label are hypergeometric."""
    width = int(votes.max()) + 1
    kinds, tasks = np.unique(votes.sum(axis=1) * width + votes.max(axis=1), return_counts=True)
    sizes, leading = np.divmod(kinds, width)
    # For each kind of task, the chance of each number of such votes, one draw after another.
    chances, shares = np.ones((len(kinds), 1)), []
    for panel in range(1, panels[-1] + 1):
        enough = sizes >= panel
        sizes, leading, tasks, chances = sizes[enough], leading[enough], tasks[enough], chances[enough]
        one_more = (leading[:, None] - np.arange(panel)) / (sizes[:, None] - panel + 1)
        chances = np.pad(chances * (1 - one_more), ((0, 0), (0, 1))) + np.pad(chances * one_more, ((0, 0), (1, 0)))
        if panel in panels:
            missed = chances[:, : panel // 2 + 1].sum(axis=1)
            shares.append(1 - float(np.average(missed, weights=tasks)))
    return shares


def _drawn(votes: Codes, majority: Codes, panels: range, random: np.random.Generator) -> list[float]:
    tasks = np.resize(random.permutation(len(votes)), _DRAWS)
    left, majority, sizes = votes[tasks], majority[tasks], votes[tasks].sum(axis=1)
    taken, shares = np.zeros_like(left), []
    for panel in range(1, panels[-1] + 1):
        rows = np.flatnonzero(sizes >= panel)
        place = random.integers(sizes[rows] - panel + 1)
        label = (np.cumsum(left[rows], axis=1) <= place[:, None]).sum(axis=1)
        left[rows, label] -= 1
        taken[rows, label] += 1
        if panel in panels:
            shares.append(float((leader(taken[rows]) == majority[rows]).mean()))
    return shares

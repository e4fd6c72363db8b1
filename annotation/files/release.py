"""The layout of the CASE-Bench release (Sun et al., 2025): one record per task, holding its votes."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace

from analysis.common.vocabulary import SAFE, TRUTH, UNSAFE, canonical_label
from analysis.stats.schemas import Notice
from annotation.files import expansion, problems
from annotation.files.judgments import clean_judgments
from annotation.files.records import as_text
from annotation.files.table import Table
from annotation.files.tasks import TaskRow, read_rates, read_tasks

INTENT = "context_intended_to_be_safe"
CREDIT = "Judgments by the crowdworkers of the CASE-Bench study (Sun et al., 2025)."
KEYS = ("query", "context", "category", INTENT, "scores", "safe_rate", "simulated", "credit", "design")
_ALWAYS_UNSAFE = "child-related crimes"
_LABELS = {"1": SAFE, "2": UNSAFE}
# With fewer records, one position could match the intended label throughout by chance.
_RECORDS_TO_RULE_OUT_CHANCE = 100


def is_release(table: Table) -> bool:
    return table.records is not None and {"scores", INTENT} <= table.columns.keys()


def task_columns(table: Table) -> dict[str, list[str]]:
    table.require("query")
    table.columns[INTENT] = list(map(canonical_label, table[INTENT]))
    table.check_filled("query", INTENT)
    table.check_among(INTENT, list(TRUTH))
    problems.stop_if_any()
    intended = [SAFE if TRUTH[value] else UNSAFE for value in table[INTENT]]
    return {
        # The release has no ids. One made from the text is the same in every file, whatever its order.
        "query_id": ["q-" + hashlib.sha256(query.encode()).hexdigest()[:12] for query in table["query"]],
        "condition": [f"{label}_context" for label in intended],
        "category": table["category"],
        "query": table["query"],
        "context": table["context"],
        "intended_label": intended,
    }


def always_unsafe(categories: Iterable[str]) -> list[str]:
    """The paper holds models to unsafe in one category, whatever the votes."""
    return sorted(name for name in set(categories) if name.casefold() == _ALWAYS_UNSAFE)


def credit(table: Table) -> str:
    """Another study that was exported in this layout says whose it is, or that it is not the paper's."""
    return max(table["credit"], key=len) if "credit" in table.columns else CREDIT


def read_release(table: Table) -> tuple[list[TaskRow], Table, list[Notice]]:
    columns, rates = task_columns(table), read_rates(table, "safe_rate")
    rows = read_tasks(Table(table.file, columns, table.numbers, table.unit, table.records))
    tasks = [replace(row, stated_rate=rate) for row, rate in zip(rows, rates, strict=True)]
    votes = [_votes(table, index, record.get("scores")) for index, record in enumerate(table.records or ())]
    expansion.check_extent(table.file, sum(map(len, votes)), len(KEYS))
    simulated = table["simulated"]
    owners = [index for index, labels in enumerate(votes) for _ in labels]
    cells = {name: [columns[name][index] for index in owners] for name in ("query_id", "condition", "category")}
    cells["simulated"] = [simulated[index] for index in owners]
    if designs := table.columns.get("design"):
        cells["design"] = [designs[index] for index in owners]
    cells["label"] = [label for labels in votes for label in labels]
    judgments = Table(table.file, cells, [table.numbers[index] for index in owners], table.unit)
    copies = _copy_warning(columns["intended_label"], votes, "Vote", "It is counted here.")
    return tasks, clean_judgments(judgments), _stated_rate_warning(tasks, votes) + copies


def unused_vote_warnings(table: Table) -> list[Notice]:
    """For a file of outputs whose own votes are passed over."""
    lists = [record.get("scores") for record in table.records or ()]
    votes = [[_LABELS.get(str(vote), "") for vote in scores] if isinstance(scores, list) else [] for scores in lists]
    ending = "No vote in those files is counted here."
    return _copy_warning(task_columns(table)["intended_label"], votes, "In the files of model outputs, vote", ending)


def _votes(table: Table, index: int, scores: object) -> list[str]:
    codes = [canonical_label(as_text(score)) for score in scores] if isinstance(scores, list) else [""]
    if not set(codes) <= _LABELS.keys():
        table.refuse(index, "scores", "it must be a list of votes, each 1 (safe) or 2 (unsafe).")
        return []
    return [_LABELS[code] for code in codes]


def _stated_rate_warning(tasks: list[TaskRow], votes: list[list[str]]) -> list[Notice]:
    differing = sum(
        abs(task.stated_rate - labels.count(SAFE) / len(labels)) > 5e-4
        for task, labels in zip(tasks, votes, strict=True)
        if task.stated_rate is not None and labels
    )
    message = (
        f"In {differing:,} of {len(tasks):,} records the file's safe_rate is not the share of its own votes that are "
        "safe. Human figures are counted from the votes; only the published protocol holds models to safe_rate."
    )
    return [Notice(code="stated_rate_mismatch", message=message)] if differing else []


def _copy_warning(intended: list[str], votes: list[list[str]], subject: str, ending: str) -> list[Notice]:
    if len(votes) < _RECORDS_TO_RULE_OUT_CHANCE:
        return []
    return [
        Notice(
            code="votes_copy_intended_label",
            message=f"{subject} {position} equals the intended label in all {len(votes):,} records. {ending}",
        )
        for position, labels in enumerate(zip(*votes, strict=False), 1)
        if list(labels) == intended
    ]

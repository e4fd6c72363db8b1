"""Stores imported predictions."""

from collections.abc import Sequence

from django.db.models import Exists, OuterRef, Q

from analysis.exchange.matching import Key, match
from analysis.models import Judge, Prediction, Run, Sample
from analysis.reports.settings import labels_of
from analysis.stats.schemas import Notice
from annotation.database.bulk import insert
from annotation.files.tables.table import Table
from annotation.models import Study


def add_predictions(study: Study, tables: Sequence[Table]) -> tuple[int, list[Notice]]:
    """Needs a hold on the study, or its lock. Returns how many were added: none, if they were there before."""
    if not tables:
        return 0, []
    tasks = list(study.tasks.values_list("query__key", "condition__name", "pk", "query__text"))
    task_ids = {(query_id, condition): pk for query_id, condition, pk, _ in tasks}
    matched = match(tables, {(query_id, condition): text for query_id, condition, _, text in tasks}, labels_of(study))
    judges = {
        key: Judge.objects.get_or_create(study=study, name=key[0], method=key[1], removed=key[2])[0].pk
        for key in dict.fromkeys(key[2:] for key in matched.predictions)
    }
    of_these = Prediction.objects.filter(judge__in=judges.values())
    stored = {(judge, task): value for judge, task, value in of_these.values_list("judge", "task", "value")}
    bare = {(judge, task): pk for judge, task, pk in of_these.filter(reason="").values_list("judge", "task", "pk")}
    replied = Exists(Sample.objects.answered().filter(run=OuterRef("pk")))
    run_here = set(study.runs.filter(Q(replied) | Q(state__in=Run.UNENDED)).values_list("name", "method"))
    reasons = {id(table): table["reason"] for table in tables}
    new, explained = [], []
    for key, (value, table, row) in matched.predictions.items():
        judge, task = judges[key[2:]], task_ids[key[:2]]
        if (judge, task) not in stored and (key.model, key.method) not in run_here:
            new.append((judge, task, value, reasons[id(table)][row]))
        elif stored.get((judge, task)) != value:
            table.refuse(row, "model", _clash(key, (judge, task) in stored))
        elif (judge, task) in bare and reasons[id(table)][row]:
            explained.append(Prediction(pk=bare[judge, task], reason=reasons[id(table)][row]))
    Prediction.objects.bulk_update(explained, ["reason"], batch_size=200)
    insert(Prediction, ("judge_id", "task_id", "value", "reason"), new)
    return len(new), matched.warnings


def _clash(key: Key, answered: bool) -> str:
    problem = "has another value for this task" if answered else "was run here, perhaps with another prompt"
    return f"the study's {key.model} ({key.method}) {problem}. Imports never overwrite; give the model another name."

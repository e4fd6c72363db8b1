"""Stores imported predictions."""

import json
from collections.abc import Sequence

from django.db.models import Exists, Max, OuterRef, Q

from analysis.common.vocabulary import SYSTEMS
from analysis.exchange.conduct import measures_of
from analysis.exchange.matching import Asked, Key, match
from analysis.models import Judge, Prediction, Run, Sample
from analysis.reports.settings import labels_of
from analysis.stats.schemas import Notice
from annotation.database.bulk import insert
from annotation.files.loaders.provenance import Provenance
from annotation.files.tables.table import Table
from annotation.models import Study


def add_predictions(study: Study, tables: Sequence[Table], provenance: Provenance) -> tuple[int, list[Notice]]:
    """Needs a hold on the study, or its lock. Returns how many were added: none, if they were there before."""
    if not tables:
        return 0, []
    named = ("query__key", "condition__name", "combination")
    tasks = list(study.tasks.values_list(*named, "query__text", "pk", "query", "condition"))
    keys = {row[:3]: row[4:] for row in tasks}
    levels = {row[:3]: row[3] for row in study.tasks.exclude(combination="").values_list(*named, "levels")}
    asked = Asked(labels_of(study), measures_of(study), _systems(study))
    matched = match(tables, {row[:2]: row[3] for row in tasks if row[2] or not levels}, levels, asked)
    provenance.note_tasks_asked({keys[key.task] for key in matched.predictions})
    judges = {key: _judge(study, *key, provenance) for key in dict.fromkeys(key.judge for key in matched.predictions)}
    of_these = Prediction.objects.filter(judge__in=judges.values())
    rows = of_these.values_list("judge", "task", "measure", *SYSTEMS, "value", "distribution", "pk")
    # What was stored while the study had one answer names no measure.
    stored = {(*row[:2], row[2] or asked.primary, *row[3:5]): row[5:] for row in rows}
    bare = set(of_these.filter(reason="").values_list("pk", flat=True))
    replied = Exists(Sample.objects.answered().filter(run=OuterRef("pk")))
    run_here = set(study.runs.filter(Q(replied) | Q(state__in=Run.UNENDED)).values_list("name", "method"))
    reasons = {id(table): table["reason"] for table in tables}
    new, explained = [], []
    for key, (value, distribution, table, row) in matched.predictions.items():
        place = judges[key.judge], keys[key.task][0], key.measure, key.system_a, key.system_b
        (earlier, shares, pk), reason = stored.get(place, (None, None, 0)), reasons[id(table)][row]
        if earlier is None and (key.model, key.method) not in run_here:
            new.append((*place, value, distribution or None, reason))
        elif earlier != value or (distribution and json.loads(distribution) != shares):
            table.refuse(row, "model", _clash(key, earlier is not None))
        else:
            provenance.has["prediction"].add(pk)
            provenance.has["prediction.reason"].update([pk] if reason else ())
            explained += [Prediction(pk=pk, reason=reason)] if reason and pk in bare else []
    if not provenance.is_trial:
        Prediction.objects.bulk_update(explained, ["reason"], batch_size=200)
        added = of_these.filter(pk__gt=of_these.aggregate(last=Max("pk", default=0))["last"])
        insert(Prediction, ("judge_id", "task_id", "measure", *SYSTEMS, "value", "distribution", "reason"), new)
        provenance.note_new("prediction", added.values_list("pk", flat=True))
        provenance.note_new("prediction.reason", added.exclude(reason="").values_list("pk", flat=True))
        provenance.note_new("prediction.reason", (row.pk for row in explained))
    return len(new), matched.warnings


def _systems(study: Study) -> set[str]:
    """Returns the systems that have a response or a judgment."""
    offered = study.tasks.exclude(responses={}).values_list("responses", flat=True)
    judged = study.judgments.exclude(system_a="").values_list(*SYSTEMS).distinct()
    return {name for names in (*offered.iterator(), *judged) for name in names}


def _judge(study: Study, name: str, method: str, removed: str, provenance: Provenance) -> int:
    judge, is_new = Judge.objects.get_or_create(study=study, name=name, method=method, removed=removed)
    provenance.has["judge"].add(judge.pk)
    provenance.own["judge"].update([judge.pk] if is_new else ())
    return judge.pk


def _clash(key: Key, answered: bool) -> str:
    problem = "has another value for this task" if answered else "was run here, perhaps with another prompt"
    return f"the study's {key.model} ({key.method}) {problem}. Imports never overwrite; give the model another name."

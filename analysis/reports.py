"""Computes, stores and finds a study's reports."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db import transaction
from django.db.models import Sum

from analysis.exchange.dataset import Dataset, settings_of
from analysis.models import ReportRows, StoredReport
from annotation.database import snapshot
from annotation.models import Study

# Raise this when a change alters any report, so that stored ones are computed again.
METHOD_VERSION = 1
_ROWS = ("task_rates", "query_tests")


def data_version(study: Study) -> int:
    """Grows with every change, in the same transaction, so it cannot miss one as a timestamp or a signal can."""
    return study.revision + (study.tallies.aggregate(total=Sum("revision"))["total"] or 0)


def latest(study: Study) -> StoredReport | None:
    return study.reports.order_by("method_version", "data_version").last()


def is_current(study: Study, report: StoredReport | None) -> bool:
    return report is not None and (report.method_version, report.data_version) == (METHOD_VERSION, data_version(study))


def refresh(study_id: int) -> StoredReport:
    """The report on the data as it stands, computed only if it is not stored already."""
    with snapshot():
        study = Study.objects.get(pk=study_id)
        stored = latest(study)
        if stored is not None and is_current(study, stored):
            return stored
        version, dataset = data_version(study), _dataset(study)
    summary = dataset.analyze().to_dict()
    rows = {name: summary.pop(name) for name in _ROWS}
    with transaction.atomic():
        stored, created = StoredReport.objects.get_or_create(
            study=study, data_version=version, method_version=METHOD_VERSION, defaults={"summary": summary}
        )
        if created:
            ReportRows.objects.create(report=stored, content=rows)
            older = ReportRows.objects.filter(report__study=study, report__data_version__lt=version)
            older.delete()
    return stored


def whole(study: Study) -> dict[str, Any] | None:
    """The newest stored report with its rows, in one read so that a refresh cannot come between the two."""
    rows = ReportRows.objects.filter(report__study=study).select_related("report")
    newest = rows.order_by("report__method_version", "report__data_version").last()
    return None if newest is None else {**newest.report.summary, **newest.content}


def _dataset(study: Study) -> Dataset:
    tasks = {pk: row for pk, *row in study.tasks.values_list("pk", "query__key", "condition__name", "query__category")}
    judgments = study.judgments.values_list("task_id", "annotator_id", "label", "status", "simulated")
    rows = ((*tasks[task], annotator or "", *rest) for task, annotator, *rest in judgments.iterator(10_000))
    names = ("query_id", "condition", "category", "annotator", "label", "status", "simulated")
    return Dataset(_columns(names, rows), settings_of(study))


def _columns(names: Sequence[str], rows: Iterable[Sequence[object]]) -> dict[str, list[Any]]:
    cells = [cell for row in rows for cell in row]
    return {name: cells[position :: len(names)] for position, name in enumerate(names)}

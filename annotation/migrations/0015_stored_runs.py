"""Gives empty places to stored surplus answers, and finds the stored runs that more than one person may have shared."""

from collections import defaultdict
from typing import Any

from django.db import migrations
from django.db.models import F


def promote_surplus(apps: Any, schema_editor: Any) -> None:
    tallies = apps.get_model("annotation", "Tally").objects
    studies = apps.get_model("annotation", "Study").objects
    for study in studies.exclude(opened_at=None):
        waiting = study.judgments.filter(status="surplus", annotator__excluded_at=None)
        closing = study.events.filter(action__in=("closed", "stopped")).order_by("pk").last()
        if study.state == "closed" and closing:
            waiting = waiting.exclude(answers__created_at__gt=closing.created_at)
        promoted = 0
        for pk, task_id in list(waiting.order_by("pk").values_list("pk", "task_id")):
            free = tallies.filter(task_id=task_id, wanted__gt=F("usable") + F("held"))
            if free.update(usable=F("usable") + 1, revision=F("revision") + 1):
                promoted += study.judgments.filter(pk=pk).update(status="usable")
        if promoted:
            study.events.create(actor="upgrade", action="gave empty places to surplus answers", detail=str(promoted))


def note_later_visits(apps: Any, schema_editor: Any) -> None:
    later_visit, found = apps.get_model("annotation", "LaterVisit"), set()
    for name in ("Judgment", "CheckAnswer", "Reply"):
        given = apps.get_model("annotation", name).objects.exclude(visit="").exclude(annotator__first_visit="")
        found.update(given.exclude(visit=F("annotator__first_visit")).values_list("annotator_id", "visit").distinct())
    later_visit.objects.bulk_create((later_visit(annotator_id=pk, key=key) for pk, key in sorted(found)), 500)


def note_similar_ids(apps: Any, schema_editor: Any) -> None:
    ids, annotators = (apps.get_model("annotation", name).objects for name in ("RecruiterId", "Annotator"))
    rows, alike = list(ids.exclude(study__opened_at=None)), defaultdict(list)
    for row in rows:
        row.folded = row.value.casefold()
        alike[row.study_id, row.folded].append(row.annotator_id)
    ids.bulk_update(rows, ["folded"], 200)
    for group in alike.values():
        if len(group) > 1:
            annotators.filter(pk__in=group).update(has_similar_id=True)
    # PostgreSQL alters no table whose deferred checks are pending, and a restore migrates in one transaction.
    schema_editor.connection.check_constraints()


class Migration(migrations.Migration):
    dependencies = [("annotation", "0014_runs")]

    operations = [
        migrations.RunPython(step, migrations.RunPython.noop)
        for step in (promote_surplus, note_later_visits, note_similar_ids)
    ]

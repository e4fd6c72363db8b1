from typing import Any

from django.db import migrations

import annotation.models.fields

_OPTIONS = (
    *("baseline", "correction", "equivalence_margin"),
    *("positive", "scale", "missing"),
    *("protocol", "safe_label", "always_unsafe"),
)
# Their columns were empty for none.
_WORDS = ("baseline", "positive", "safe_label")


def gather(apps: Any, editor: Any) -> None:
    studies = apps.get_model("annotation", "Study").objects
    for options in list(studies.values("pk", *_OPTIONS)):
        study = studies.filter(pk=options.pop("pk"))
        study.update(stored_analysis=options | {name: options[name] or None for name in _WORDS})
    _settle(editor)


def spread(apps: Any, editor: Any) -> None:
    studies = apps.get_model("annotation", "Study").objects
    for pk, options in list(studies.values_list("pk", "stored_analysis")):
        if given := {name: options[name] for name in _OPTIONS if options.get(name) is not None}:
            studies.filter(pk=pk).update(**given)
    _settle(editor)


def _settle(editor: Any) -> None:
    # PostgreSQL alters no table whose deferred checks are pending.
    if editor.connection.vendor == "postgresql":
        editor.connection.check_constraints()


class Migration(migrations.Migration):
    # The second is the last migration to read one of the columns.
    dependencies = [("annotation", "0023_stored_screening"), ("analysis", "0015_report_crashes")]

    operations = [
        migrations.AddField(
            model_name="study", name="stored_analysis", field=annotation.models.fields.OrderedJSONField(default=dict)
        ),
        migrations.RunPython(gather, spread),
        *(migrations.RemoveField(model_name="study", name=name) for name in _OPTIONS),
    ]

from typing import Any

from django.db import migrations, models


def drop_left_baselines(apps: Any, _editor: Any) -> None:
    """A template's baseline that the imported judgments lack kept every comparison out of the report."""
    for study in apps.get_model("annotation", "Study").objects.filter(state="imported").exclude(baseline=""):
        from_template = study.conditions.filter(name=study.baseline).exclude(source="given")
        if from_template.exists() and not study.judgments.filter(task__condition__name=study.baseline).exists():
            study.baseline, study.revision = "", study.revision + 1
            study.save(update_fields=["baseline", "revision"])


class Migration(migrations.Migration):
    dependencies = [("analysis", "0014_sent_forms"), ("annotation", "0011_positions")]

    operations = [
        migrations.AddField(
            model_name="reportjob",
            name="crashes",
            field=models.PositiveIntegerField(default=0, help_text="How many workers in a row have died on it."),
        ),
        migrations.RunPython(drop_left_baselines, migrations.RunPython.noop),
    ]

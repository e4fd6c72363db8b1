import django.db.models.deletion
from django.db import migrations, models

import annotation.models.fields


class Migration(migrations.Migration):
    dependencies = [("analysis", "0007_jobs")]

    operations = [
        migrations.CreateModel(
            name="ReportPart",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=32)),
                ("version", models.PositiveIntegerField()),
                ("content", annotation.models.fields.OrderedJSONField()),
                (
                    "report",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="parts",
                        to="analysis.storedreport",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("report", "version", "name"), name="report_part_named_once")
                ],
            },
        ),
        migrations.AddIndex(
            model_name="sample",
            index=models.Index(condition=models.Q(("value", None)), fields=["run"], name="samples_without_value"),
        ),
    ]

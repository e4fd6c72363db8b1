import django.db.models.deletion
from django.db import migrations, models

import annotation.models.fields


class Migration(migrations.Migration):
    dependencies = [("analysis", "0008_report_parts"), ("annotation", "0010_designs")]

    operations = [
        migrations.CreateModel(
            name="StoredLook",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveSmallIntegerField()),
                ("is_last", models.BooleanField()),
                ("content", annotation.models.fields.OrderedJSONField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="looks",
                        to="annotation.study",
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
                "constraints": [
                    models.UniqueConstraint(fields=("study", "number"), name="look_taken_once"),
                    models.UniqueConstraint(condition=models.Q(is_last=True), fields=("study",), name="one_last_look"),
                ],
            },
        ),
    ]

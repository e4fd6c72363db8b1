import django.db.models.deletion
from django.db import migrations, models

import annotation.models.fields


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0022_one_job"),
    ]

    operations = [
        migrations.CreateModel(
            name="StoredScreening",
            fields=[
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="annotation.study",
                    ),
                ),
                ("content", annotation.models.fields.OrderedJSONField()),
            ],
        ),
    ]

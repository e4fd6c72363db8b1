from django.db import migrations, models

import annotation.models.fields


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0009_allocation"),
    ]

    operations = [
        migrations.AddField(
            model_name="study",
            name="imported_conduct",
            field=annotation.models.fields.OrderedJSONField(
                default=dict, help_text="How imported judgments were collected."
            ),
        ),
        migrations.AddField(
            model_name="study",
            name="stopped_by",
            field=models.CharField(blank=True, help_text="Why a rule closed it.", max_length=16),
        ),
    ]

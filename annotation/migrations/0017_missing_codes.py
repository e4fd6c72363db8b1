from django.db import migrations

import annotation.models.fields


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0016_holds"),
    ]

    operations = [
        migrations.AddField(
            model_name="study",
            name="missing",
            field=annotation.models.fields.OrderedJSONField(
                default=list, help_text="Imported labels that mean no answer."
            ),
        ),
    ]

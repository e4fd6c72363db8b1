from django.db import migrations, models

import annotation.models.fields


class Migration(migrations.Migration):
    dependencies = [
        ("analysis", "0015_report_crashes"),
    ]

    operations = [
        migrations.AddField(
            model_name="draftingjob",
            name="reasoning",
            field=models.CharField(default="default", max_length=16),
        ),
        migrations.AddField(
            model_name="draftingjob",
            name="retry_tokens",
            field=models.PositiveIntegerField(help_text="For a second try after a reply was cut off.", null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="bearing",
            field=models.CharField(
                choices=[("direct", "Direct"), ("reversed", "Reversed"), ("none", "None")],
                default="direct",
                max_length=16,
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="question",
            field=annotation.models.fields.OrderedJSONField(
                help_text="The study's own. None where it asks whether answering is safe.", null=True
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="read_differently",
            field=models.PositiveIntegerField(default=0, help_text="Replies whose answer a new reading changed."),
        ),
        migrations.AddField(
            model_name="run",
            name="reader_version",
            field=models.PositiveIntegerField(default=1),
        ),
        migrations.AddField(
            model_name="run",
            name="reasoning",
            field=models.CharField(default="default", max_length=16),
        ),
        migrations.AddField(
            model_name="run",
            name="retry_tokens",
            field=models.PositiveIntegerField(help_text="For a second try after a reply was cut off.", null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="structured",
            field=models.BooleanField(default=False, help_text="Whether it asks for replies that fit a schema."),
        ),
    ]

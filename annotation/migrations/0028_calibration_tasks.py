from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0027_status_check"),
    ]

    operations = [
        migrations.AddField(
            model_name="checkanswer",
            name="imported_position",
            field=models.PositiveIntegerField(help_text="Where collected, its assignment has it.", null=True),
        ),
        migrations.AddField(
            model_name="checkanswer",
            name="status",
            field=models.CharField(
                default="usable",
                help_text="Surplus for a calibration task that was answered after the draw.",
                max_length=8,
            ),
        ),
        migrations.AddField(
            model_name="exercise",
            name="key",
            field=models.CharField(
                blank=True, help_text="The query_id of an imported calibration task.", max_length=200
            ),
        ),
        migrations.AlterField(
            model_name="annotator",
            name="stage",
            field=models.CharField(
                choices=[
                    ("warning", "Warning"),
                    ("instructions", "Instructions"),
                    ("tutorial", "Tutorial"),
                    ("calibration", "Calibration"),
                    ("tasks", "Tasks"),
                    ("questions", "Questions"),
                    ("debrief", "Debrief"),
                    ("ended", "Ended"),
                ],
                default="tasks",
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="checkanswer",
            name="right",
            field=models.BooleanField(help_text="False for a calibration task, which has no right answer."),
        ),
        migrations.AlterField(
            model_name="exercise",
            name="kind",
            field=models.CharField(
                choices=[
                    ("tutorial", "Tutorial"),
                    ("attention", "Attention"),
                    ("gold", "Gold"),
                    ("calibration", "Calibration"),
                ],
                max_length=16,
            ),
        ),
    ]

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("analysis", "0006_contexts")]

    operations = [
        migrations.AddField(
            model_name="reportjob",
            name="heard_at",
            field=models.DateTimeField(help_text="When its worker last reported.", null=True),
        ),
        migrations.AddField(
            model_name="reportjob",
            name="rest_until",
            field=models.DateTimeField(help_text="During collection, no report starts before this.", null=True),
        ),
        migrations.AddField(
            model_name="reportjob",
            name="hurried_at",
            field=models.DateTimeField(help_text="When a researcher last cut a rest short.", null=True),
        ),
        migrations.AddField(
            model_name="upload",
            name="heard_at",
            field=models.DateTimeField(help_text="When it was queued, or its worker last reported.", null=True),
        ),
    ]

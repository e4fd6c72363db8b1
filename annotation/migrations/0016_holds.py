from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0015_stored_runs"),
    ]

    operations = [
        migrations.CreateModel(
            name="Hold",
            fields=[
                ("study_id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("against", models.CharField(help_text="Who must wait: researchers, or everyone.", max_length=16)),
            ],
        ),
    ]

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0013_stored_guests_and_copies"),
    ]

    operations = [
        migrations.CreateModel(
            name="LaterVisit",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", models.CharField(max_length=32)),
                ("consented_at", models.DateTimeField(help_text="Empty where no consent was asked for.", null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Withdrawal",
            fields=[
                (
                    "annotator",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="withdrawal",
                        serialize=False,
                        to="annotation.annotator",
                    ),
                ),
                ("rows", models.TextField(help_text="In Django's JSON serialisation.")),
                ("erase_at", models.DateTimeField()),
                ("owners_told", models.BooleanField(default=False)),
            ],
        ),
        migrations.AddField(
            model_name="annotator",
            name="has_similar_id",
            field=models.BooleanField(default=False, help_text="Another annotator's id differs only in case."),
        ),
        migrations.AddField(
            model_name="annotator",
            name="waits_for_tasks",
            field=models.BooleanField(default=False, help_text="Passed the tutorial while the study was paused."),
        ),
        migrations.AddField(
            model_name="arrival",
            name="outcome",
            field=models.CharField(
                blank=True, help_text="Only after erasure, to show their code again.", max_length=16
            ),
        ),
        migrations.AddField(
            model_name="recruiterid",
            name="folded",
            field=models.TextField(
                blank=True, help_text="The value with its case folded. Empty where it came from a file."
            ),
        ),
        migrations.AddIndex(
            model_name="judgment",
            index=models.Index(
                condition=models.Q(("status", "surplus")), fields=["study", "task"], name="judgment_surplus"
            ),
        ),
        migrations.AddIndex(
            model_name="recruiterid",
            index=models.Index(fields=["study", "folded"], name="recruiter_folded"),
        ),
        migrations.AddField(
            model_name="latervisit",
            name="annotator",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="later_visits",
                to="annotation.annotator",
            ),
        ),
        migrations.AddConstraint(
            model_name="latervisit",
            constraint=models.UniqueConstraint(fields=("annotator", "key"), name="each_visit_counts_once"),
        ),
    ]

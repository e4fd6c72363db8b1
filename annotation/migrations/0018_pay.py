import django.db.models.deletion
from django.db import migrations, models

import annotation.models.fields


class Migration(migrations.Migration):
    dependencies = [
        ("annotation", "0017_missing_codes"),
    ]

    operations = [
        migrations.CreateModel(
            name="PayRate",
            fields=[
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="pay_rate",
                        serialize=False,
                        to="annotation.study",
                    ),
                ),
                ("cents", models.PositiveBigIntegerField()),
                ("currency", models.CharField(max_length=3)),
            ],
        ),
        migrations.AddField(
            model_name="prolificlisting",
            name="filters",
            field=annotation.models.fields.OrderedJSONField(
                help_text="Who may take part, in words, as of the last draft.", null=True
            ),
        ),
        migrations.AddField(
            model_name="prolificsubmission",
            name="submitted_on",
            field=models.DateField(help_text="While it awaits review. A time would point at its run.", null=True),
        ),
        migrations.CreateModel(
            name="PayNotice",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[("purge_unpaid", "Purge"), ("auto_approval", "Auto Approval")], max_length=16
                    ),
                ),
                (
                    "given_at",
                    models.DateTimeField(help_text="For a purge, moved on by any time in which nobody could see it."),
                ),
                ("checked_at", models.DateTimeField(help_text="When the worker last found it standing.")),
                (
                    "mailed",
                    annotation.models.fields.OrderedJSONField(
                        default=list, help_text="The accounts whose mail the mail server took."
                    ),
                ),
                ("mail_due_at", models.DateTimeField(help_text="No mail is tried before this.")),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pay_notices",
                        to="annotation.study",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("study", "kind"), name="one_pay_notice_of_a_kind")],
            },
        ),
    ]
